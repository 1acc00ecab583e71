"""Serves lookups of single records from one query for a whole group, which spares a round trip for each."""

import time
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from itertools import takewhile
from typing import Generic, TypeVar

from sqlalchemy import Connection, bindparam, func, select

from sitecrawler.items import Page
from sitecrawler.store import duplicate_buckets
from sitecrawler.store.database import Database
from sitecrawler.store.pages import row_to_page
from sitecrawler.store.schema import make_key, pages

Key = TypeVar("Key", bound=Hashable)
Value = TypeVar("Value")

# A lookup may miss what another process has written within this time.
_MAX_AGE_SECONDS = 10
_MAX_RECORDS = 1000
_MAX_EXPECTED_KEYS = 10_000
# A longer page is read only when it is needed, so that a group of long documents does not fill the memory.
_MAX_PAGE_LENGTH = 50_000

_KEYS = pages.alias()
_IS_SHORT = func.length(pages.c.text) + func.length(pages.c.other_text) <= bindparam("max_length")
_FIND_PAGES = (
    select(_KEYS.c.key.label("wanted"), pages, duplicate_buckets.CANONICAL_COLUMN, duplicate_buckets.REFERENCES_COLUMN)
    .outerjoin_from(_KEYS, pages, (pages.c.id == _KEYS.c.id) & ((_KEYS.c.key == bindparam("first")) | _IS_SHORT))
    .where(_KEYS.c.key.in_(bindparam("keys", expanding=True)))
)


class Prefetcher(Generic[Key, Value]):
    """Looks up records by key. The first lookup in a group of expected keys reads them all.

    `read_all` must return a value for its first key, and may leave out any other. A group is read only once, and its
    values expire after some seconds. A key that was left out or has expired costs a query of its own.
    """

    def __init__(
        self, database: Database, read_all: Callable[[Connection, Sequence[Key]], Mapping[Key, Value]]
    ) -> None:
        self._database = database
        self._read_all = read_all
        self._groups: dict[Key, Sequence[Key]] = {}
        # Each value is kept with the time of its reading, oldest first.
        self._found: dict[Key, tuple[float, Value]] = {}

    def expect(self, keys: Sequence[Key]) -> None:
        """Note a group of at most a few hundred keys that may soon be looked up."""
        if len(self._groups) > _MAX_EXPECTED_KEYS:
            self._groups.clear()
        self._groups.update(dict.fromkeys(keys, keys))

    def get(self, key: Key) -> Value:
        oldest = time.monotonic() - _MAX_AGE_SECONDS
        self.forget(list(takewhile(lambda each: self._found[each][0] < oldest, self._found)))
        if key in self._found:
            return self._found[key][1]
        has_room = len(self._found) < _MAX_RECORDS
        group = self._groups.get(key, ()) if has_room else ()
        others = [each for each in group if self._groups.pop(each, None) and each != key]
        found, now = self._database.read(self._read_all, [key, *others]), time.monotonic()
        if others:
            self.forget(found)
            self._found.update((each, (now, value)) for each, value in found.items())
        return found[key]

    def forget(self, keys: Iterable[Key]) -> None:
        """Drop what was read for these keys. Call this after writing their records."""
        for key in keys:
            self._found.pop(key, None)


class StoredPages(Prefetcher[str, Page | None]):
    """Looks up the page that is stored under a URL, or None. Callers share the pages, and must not edit them.

    A page may be some seconds old, so it must never be written back.
    """

    def __init__(self, database: Database) -> None:
        super().__init__(database, _read_pages)


def _read_pages(connection: Connection, urls: Sequence[str]) -> dict[str, Page | None]:
    by_key = {make_key(url): url for url in urls}
    found: dict[str, Page | None] = dict.fromkeys(urls)
    values = {"keys": list(by_key), "first": next(iter(by_key)), "max_length": _MAX_PAGE_LENGTH}
    for row in connection.execute(_FIND_PAGES, values).mappings():
        if row["id"] is None:
            del found[by_key[row["wanted"]]]
        else:
            found[by_key[row["wanted"]]] = row_to_page(row)
    return found
