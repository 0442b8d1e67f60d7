"""Scorers: cell scores and matches from a query."""
