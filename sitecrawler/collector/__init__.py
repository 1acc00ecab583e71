"""Collects lists: logs in, walks them, and fetches what is owed, over any transport."""
