"""Naming known objects in pictures that are in no index."""
