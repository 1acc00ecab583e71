"""Reads written dates, and finds the publication date of a page or of a list's row."""
