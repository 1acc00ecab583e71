"""Moved to new_items.py."""

from sitecrawler.lists.new_items import NEWS, SENT

__all__ = ["NEWS", "SENT"]
