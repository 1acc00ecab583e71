"""Moved to list_queries.py."""

from sitecrawler.lists.list_queries import DAYS_CONSIDERED, ListHealth, has_gone_quiet

__all__ = ["DAYS_CONSIDERED", "ListHealth", "has_gone_quiet"]
