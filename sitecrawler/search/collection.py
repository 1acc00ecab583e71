"""Opens the store anew for each request to a server, since it may have been replaced, and searches only its pages."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from sitecrawler.config.environment import get_data_folder
from sitecrawler.config.folder import DataFolder
from sitecrawler.exceptions import StorageError
from sitecrawler.formatting import print_message
from sitecrawler.search import searcher
from sitecrawler.search.backends import open_index
from sitecrawler.search.embedded.index import EmbeddedIndex
from sitecrawler.search.query import SearchQuery
from sitecrawler.search.results import SearchResults
from sitecrawler.search.sync import sync_index
from sitecrawler.store import outbox, pages
from sitecrawler.store.database import Database, has_store


class Collection:
    """Opens the store and searches the index that the settings name, for as long as the server runs."""

    def __init__(self, settings: Mapping[Any, Any], *, is_public: bool) -> None:
        self.settings = settings
        self.folder = get_data_folder(settings)
        self.index = open_index(settings)
        self._is_public = is_public
        self._is_missing = False

    def open_store(self) -> Database | None:
        """Open the store for the caller to close. If there is none, return None, and say so once in the terminal."""
        was_missing, self._is_missing = self._is_missing, not has_store(self.folder)
        if not self._is_missing:
            return Database(self.folder)
        if not was_missing:
            print_message(describe_missing_store(self.folder))
        return None

    def upgrade_index(self, database: Database) -> None:
        """Rebuild an embedded index that another version built, since this version cannot search it."""
        if isinstance(self.index, EmbeddedIndex) and self.index.has_other_layout:
            sync_index(database, self.index, print_message)

    def search(
        self, database: Database, query: SearchQuery, limit: int, offset: int = 0, *, relax: bool = False
    ) -> SearchResults:
        """Search the index, and return no page that it has kept from a store that `database` has replaced.

        Raise StorageError if the index is another store's. A public server also refuses one that is out of sync, since
        the store cannot tell whether the extra pages in it are private.
        """
        self.upgrade_index(database)
        # The valid stamps are read before and after the index's, because a running crawl changes them all the time.
        valid_stamps = database.read(outbox.get_valid_stamps)
        stamp = self._read_stamp()
        valid_stamps |= database.read(outbox.get_valid_stamps)
        if stamp in valid_stamps:
            return searcher.search(self.index, query, limit, offset, relax=relax)
        if not database.read(pages.count):
            return SearchResults(query=query)
        if stamp and (self._is_public or not outbox.is_own_stamp(stamp, valid_stamps)):
            raise StorageError(
                f"{self.index} does not match the pages in {self.folder.store_location}. "
                "Bring it up to date with: sitecrawler index sync"
            )
        results = searcher.search(self.index, query, limit, offset, relax=relax)
        missing = database.read(pages.filter_missing, [hit.url for hit in results.hits])
        hits = [hit for hit in results.hits if hit.url not in missing]
        return replace(results, total=results.total - len(missing), hits=hits)

    def _read_stamp(self) -> str | None:
        """Return the index's sync token, also from a server index of another version, which can still be searched."""
        writes = self.index.get_last_writes()
        return writes[0].stamp if writes else self.index.get_stamp()


def describe_missing_store(folder: DataFolder) -> str:
    """Return where the store was looked for, and how to make one or to name another place."""
    if folder.database_url:
        place, advice = folder.store_location, "SITECRAWLER_DATABASE to its database"
    else:
        place, advice = str(folder.path.absolute()), "SITECRAWLER_DATA to its folder"
    return (
        f"Nothing has been crawled into {place}. Pages will appear after: sitecrawler crawl URL, or sitecrawler "
        f"collect URL\nIf your data is elsewhere, set {advice}."
    )
