"""Stores everything that was crawled, in SQLite, PostgreSQL or MySQL. Any search index can be rebuilt from it."""
