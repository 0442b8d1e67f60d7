"""Rerankers: a better order, tighter boxes and the verdict."""
