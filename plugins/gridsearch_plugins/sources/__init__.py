"""Sources: the pictures inside a file."""
