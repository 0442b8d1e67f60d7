"""From vectors to words and codes."""
