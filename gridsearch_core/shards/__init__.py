"""Searching several indexes as one, whether they are folders or servers."""
