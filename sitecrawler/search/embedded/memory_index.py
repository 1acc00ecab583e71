"""Matches a few pages against queries in a throwaway copy of the embedded index, which lives in memory."""

import sqlite3
from collections.abc import Mapping, Sequence
from contextlib import closing
from dataclasses import replace

from sitecrawler.items import Page
from sitecrawler.search.embedded.found_pages import FoundPages
from sitecrawler.search.embedded.index import apply_changes, create_tables
from sitecrawler.search.query import SearchQuery


def find_in_memory(pages: Mapping[int, Page], queries: Sequence[SearchQuery]) -> list[set[int]]:
    """Return for each query the keys of the pages that match it.

    A withdrawn page matches as it did before, so that an alert for open tenders hears of its withdrawal.
    """
    needs_facts = any(query.required_facts or query.excluded_facts for query in queries)  # Their keys are costly.
    copies = (replace(page, withdrawn_at=None, facts=page.facts if needs_facts else {}) for page in pages.values())
    found = []
    with closing(sqlite3.connect(":memory:", isolation_level=None)) as database:
        database.execute("PRAGMA temp_store = MEMORY")
        database.execute("BEGIN")
        create_tables(database)
        apply_changes(database, zip(pages, copies, strict=True), "")
        database.commit()
        for query in queries:
            database.execute("BEGIN")
            found.append(set(FoundPages(database, query, needs_scores=False).list_newest_first()))
            database.rollback()  # This drops the search's temporary tables.
    return found
