"""Implements the read-only Flask application behind `sitecrawler serve`: search, API, feeds, gallery and status."""
