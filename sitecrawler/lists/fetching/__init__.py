"""Sends a list's requests: fills their templates, follows redirects, and keeps a login or a visitor's session."""
