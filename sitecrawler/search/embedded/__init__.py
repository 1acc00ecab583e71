"""Implements the search index that needs no server, on SQLite."""
