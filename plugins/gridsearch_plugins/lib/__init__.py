"""What several methods share. Nothing here is registered, and nothing here imports a method."""
