"""Picks the index that the settings name."""

from collections.abc import Callable, Mapping
from typing import Any

from sitecrawler.config.environment import data_folder, index_alias, search_server
from sitecrawler.search.embedded import EmbeddedIndex
from sitecrawler.search.index import Index


def open_index(settings: Mapping[Any, Any]) -> Index:
    """Nothing is read, and no server is asked, until it is used."""
    if address := search_server(settings):
        from sitecrawler.search.server.index import ServerIndex

        return ServerIndex(address, index_alias(settings))
    folder = data_folder(settings)
    return EmbeddedIndex(folder.index, is_for_one_machine=not folder.database_url)


def open_for_searching(settings: Mapping[Any, Any], tell: Callable[[str], None]) -> Index:
    """An embedded index that another version wrote is rebuilt first, and `tell` hears of it."""
    index = open_index(settings)
    if isinstance(index, EmbeddedIndex):
        folder = data_folder(settings)
        folder.check()
        if index.is_of_another_version:
            # Not at the top: the store's imports would double the time of a search.
            from sitecrawler.search.sync import sync
            from sitecrawler.store.database import Database

            with Database(folder) as database:
                sync(database, index, tell)
    return index
