"""Reads a list page by page, and decides from its checkpoint where to stop."""
