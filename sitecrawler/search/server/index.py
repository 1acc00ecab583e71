"""An alias on a server, and the index behind it.

An index is ours if its `_meta` holds its own name, which that of a user's clone or restored copy does not.
"""

import secrets
from collections.abc import Iterable, Mapping
from contextlib import closing, suppress
from datetime import UTC, datetime
from typing import Any

from sitecrawler.config.server import Address
from sitecrawler.errors import MisconfiguredIndexError, StorageError
from sitecrawler.items import Page
from sitecrawler.search.highlighter import Highlighter
from sitecrawler.search.index import Hit, Refusals, Results
from sitecrawler.search.query import Query
from sitecrawler.search.server.bulk import Bulk
from sitecrawler.search.server.connection import Connection, ServerError
from sitecrawler.search.server.mapping import definition
from sitecrawler.search.server.queries import COUNTS, search_body
from sitecrawler.search.tokens import mark

# Each comes with its whole text.
_HITS_AT_ONCE = 100


class ServerIndex:
    is_shared = True

    def __init__(self, address: Address, alias: str) -> None:
        self._url = address.url
        self._alias = alias
        self._connection = Connection(address)
        self._call = self._connection.call

    def __str__(self) -> str:
        return f'The index "{self._alias}" at {self._url}'

    def stamp(self) -> str | None:
        return next(iter(self._current().values()), None)

    def rebuild(self, pages: Iterable[tuple[int, Page]], stamp: str) -> Refusals:
        self._current()  # before any work, it raises if the alias is not ours
        name = f"{self._alias}-{datetime.now(UTC):%Y%m%d%H%M%S}-{secrets.token_hex(3)}"
        try:
            self._call("indices.create", index=name, body=definition(self._meta(name, stamp)))
            bulk = Bulk(self._connection, index=name)
            refusals = bulk.send(pages)
            if len(refusals) > bulk.accepted:
                raise ServerError(f"{self} stays as it was. The server refused most pages: {refusals.popitem()[1]}")
            if self._stamps(name) != {name: stamp}:
                raise ServerError(f"{self} stays as it was. Its successor, {name}, was deleted while it was filled.")
            self._call("indices.refresh", index=name)
            actions = [{"remove": {"index": old, "alias": self._alias}} for old in self._current()]
            actions.append({"add": {"index": name, "alias": self._alias}})
            self._call("indices.update_aliases", body={"actions": actions})
        except BaseException:
            with suppress(StorageError):  # the next rebuild tries again
                self._delete_unused()
            raise
        self._delete_unused()
        return refusals

    def write(self, changes: Mapping[int, Page | None], stamp: str) -> Refusals:
        for name in self._current():
            self._call("indices.put_mapping", index=name, body={"_meta": self._meta(name, stamp)})
        # Without require_alias, a write to an index that was just deleted would make a new one with no mapping.
        return Bulk(self._connection, index=self._alias, require_alias="true", refresh="true").send(changes.items())

    def search(self, query: Query, limit: int, offset: int = 0) -> Results:
        body = search_body(query)
        first = self._search(body | COUNTS | {"from": offset, "size": min(limit, _HITS_AT_ONCE)})
        total, found = first["hits"]["total"]["value"], first["hits"]["hits"]
        hits: list[Hit] = []
        with closing(Highlighter(query.wanted)) as highlighter:
            while found:
                hits += (_hit(each, highlighter) for each in found)
                if (size := min(min(limit, total - offset) - len(hits), _HITS_AT_ONCE)) <= 0:
                    break
                found = self._search(body | {"search_after": found[-1]["sort"], "size": size})["hits"]["hits"]
        sites, lists = (_counts(first["aggregations"][name]) for name in ("sites", "lists"))
        return Results(total, hits, sites, lists)

    def _search(self, body: dict[str, Any], *, may_retry: bool = True) -> Any:
        try:
            return self._call("search", index=self._alias, body=body, allow_partial_search_results="false")
        except ServerError as error:
            if error.status is None:
                raise
            if not self._current():
                raise StorageError(f"{self} does not exist. Fill it with: sitecrawler index sync") from error
            if not may_retry:
                raise
        # A rebuild may have deleted the index under a search that had begun on it.
        return self._search(body, may_retry=False)

    def _current(self) -> dict[str, str]:
        """The index behind the alias, if there is one, with its stamp."""
        stamps = self._stamps(self._alias)
        if foreign := [name for name, stamp in stamps.items() if not stamp]:
            raise MisconfiguredIndexError(
                f'At {self._url}, "{self._alias}" leads to an index that sitecrawler did not make: {foreign[0]}. '
                "Set SITECRAWLER_INDEX to a name that is free."
            )
        return stamps

    def _delete_unused(self) -> None:
        """The one that was replaced, and any that a failed or killed rebuild left."""
        current = self._current()
        for name, stamp in self._stamps(f"{self._alias}-*").items():
            if stamp and name not in current:
                self._call("indices.delete", index=name)

    def _stamps(self, pattern: str) -> dict[str, str]:
        """Those of indices that are not this alias's own are empty."""
        stamps = {}
        for name, index in self._call("indices.get_mapping", index=pattern, ignore_unavailable="true").items():
            meta = index["mappings"].get("_meta", {})
            stamp = str(meta.get("stamp"))
            stamps[name] = stamp if self._meta(name, stamp).items() <= meta.items() else ""
        return stamps

    def _meta(self, name: str, stamp: str) -> dict[str, Any]:
        return {"made_by": "sitecrawler", "index": name, "alias": self._alias, "stamp": stamp}


def _hit(found: Mapping[str, Any], highlighter: Highlighter) -> Hit:
    page = found["_source"]
    snippet = highlighter.snippet(*(mark(page[name]) for name in ("title", "text", "other_text")))
    return Hit(page["url"], page["title"], page["site"], page["published"], snippet, found["_score"] or 0.0)


def _counts(aggregation: Mapping[str, Any]) -> dict[str, int]:
    return {bucket["key"]: bucket["doc_count"] for bucket in aggregation["buckets"]}
