"""Reads a page: its URLs, links, text and date."""
