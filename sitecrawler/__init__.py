"""Turns websites into a searchable collection."""

__version__ = "0.1.0"
