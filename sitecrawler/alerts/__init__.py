"""Delivers new list items to a webhook, each at least once."""
