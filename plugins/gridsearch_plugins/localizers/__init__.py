"""Localizers: the best boxes from cell scores."""
