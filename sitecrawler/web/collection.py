"""Opens the collection's store for each request, and closes it afterwards.

No connection outlives its request. One that did would go on reading a deleted file, would keep PostgreSQL from
dropping the database, and on closing would delete the write-ahead log of a store that was copied over its own.
"""

from typing import cast

from flask import Flask, current_app, g

from sitecrawler.search.collection import Collection
from sitecrawler.search.query import SearchQuery
from sitecrawler.search.results import SearchResults
from sitecrawler.store import pages
from sitecrawler.store.database import Database


class MissingStoreError(Exception):
    """Raised when a request needs the store, and there is none. The application answers with how to make one."""


def register_collection(app: Flask, collection: Collection) -> None:
    """Make `collection` the one that the app's views read, and close its store after each request."""
    app.extensions["sitecrawler"] = collection
    app.teardown_appcontext(lambda _error: close_database())


def get_collection() -> Collection:
    return cast(Collection, current_app.extensions["sitecrawler"])


def get_database() -> Database:
    """Return the current request's store, opening it at its first use. Raise MissingStoreError if there is none."""
    if "database" not in g:
        if not (database := get_collection().open_store()):
            raise MissingStoreError
        g.database = database
    return cast(Database, g.database)


def close_database() -> None:
    """Close the current request's store, so that the next `get_database` opens the one that is there by then."""
    if database := g.pop("database", None):
        database.close()


def has_no_pages() -> bool:
    return not get_database().read(pages.count)


def search(query: SearchQuery, limit: int, offset: int = 0, *, relax: bool = False) -> SearchResults:
    """Return the pages of the current request's store that match `query`, or with `relax` a looser one if need be."""
    return get_collection().search(get_database(), query, limit, offset, relax=relax)
