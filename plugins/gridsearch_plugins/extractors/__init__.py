"""Extractors: local features from pixels."""
