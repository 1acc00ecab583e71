"""Parses the query of a command, in which the name of any fact in the store may start a filter."""

import argparse

from sitecrawler.commands.options import load_data_folder
from sitecrawler.search.query import SearchFilters, SearchQuery, SortOrder
from sitecrawler.search.query_parser import may_have_filters, parse_query


def parse_typed_query(
    options: argparse.Namespace, text: str, limits: SearchFilters, order: SortOrder = SortOrder.RELEVANCE
) -> SearchQuery | None:
    """Return what `parse_query` does with the store's facts. Opening the store is slow, so plain words skip that."""
    if not may_have_filters(text):
        return parse_query(text, limits, order)
    from sitecrawler.store.database import Database, has_store
    from sitecrawler.store.fact_types import get_types_in_use

    if not has_store(folder := load_data_folder(options)):
        return parse_query(text, limits, order)
    with Database(folder) as database:
        return parse_query(text, limits, order, database.read(get_types_in_use))
