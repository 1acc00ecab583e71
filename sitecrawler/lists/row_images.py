"""Moved to row_files.py."""

_REMEMBERED_URLS = 0
