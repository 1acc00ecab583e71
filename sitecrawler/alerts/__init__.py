"""Tells a receiver of new list items, at least once."""
