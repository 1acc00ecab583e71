"""Opens the search back end that the settings select: a search server, or else the embedded index."""

from collections.abc import Callable, Mapping
from typing import Any

from sitecrawler.config.environment import get_data_folder, get_index_alias, get_search_server
from sitecrawler.search.embedded.index import EmbeddedIndex
from sitecrawler.search.index import SearchIndex
from sitecrawler.store.format_check import check_format


def open_index(settings: Mapping[Any, Any]) -> SearchIndex:
    """Return the index that the settings select. No file is read and no server is contacted until it is used."""
    if endpoint := get_search_server(settings):
        from sitecrawler.search.server.index import ServerIndex

        return ServerIndex(endpoint, get_index_alias(settings))
    folder = get_data_folder(settings)
    return EmbeddedIndex(folder.index, use_wal=not folder.database_url)


def open_for_searching(settings: Mapping[Any, Any], notify: Callable[[str], None]) -> SearchIndex:
    """Return the index for a search. An embedded index that another version built is rebuilt first.

    `notify` receives the message about that rebuild. For an embedded index, raise StorageError if the store is missing
    or has a format that this version cannot read.
    """
    index = open_index(settings)
    if isinstance(index, EmbeddedIndex):
        folder = get_data_folder(settings)
        check_format(folder)
        if index.has_other_layout:
            # These are imported here because SQLAlchemy would double the time of every search.
            from sitecrawler.search.sync import sync_index
            from sitecrawler.store.database import Database

            with Database(folder) as database:
                sync_index(database, index, notify)
    return index
