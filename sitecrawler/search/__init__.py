"""Provides full-text search: queries, the embedded and the server index, and their synchronisation with the store."""
