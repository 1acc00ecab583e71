"""Parses the selectors of a user's config, and applies them to HTML, XML, JSON and plain text."""
