"""Quantizers: terms and payloads from vectors."""
