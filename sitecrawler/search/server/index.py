"""An alias on a server, and the index behind it.

An index is ours if its `_meta` holds its own name, which that of a user's clone or restored copy does not.
"""

import secrets
from collections.abc import Callable, Container, Iterable, Mapping
from contextlib import closing, suppress
from dataclasses import asdict
from datetime import UTC, datetime
from typing import Any

from sitecrawler.config.services import Endpoint
from sitecrawler.exceptions import MisconfiguredIndexError, StorageError
from sitecrawler.items import Page
from sitecrawler.search.index import LastWrite, Rejections, SearchHit, SearchResults, StoreLocation
from sitecrawler.search.query import SearchQuery
from sitecrawler.search.server.client import BulkWriter, SearchClient, SearchServerError
from sitecrawler.search.server.mapping import FACETS, LAYOUT, build_index_definition, build_search_body
from sitecrawler.search.snippets import Highlighter
from sitecrawler.search.tokens import add_separators

# Each comes with its whole text.
_HITS_AT_ONCE = 100

# The `_meta` of indices, by their names.
Metas = dict[str, dict[str, Any]]


class ServerIndex:
    def __init__(self, address: Endpoint, alias: str) -> None:
        self._url = address.url
        self._alias = alias
        self._connection = SearchClient(address)
        self._call = self._connection.call

    def __str__(self) -> str:
        return f'The index "{self._alias}" at {self._url}'

    def get_stamp(self) -> str | None:
        return _stamp_of(self._current())

    def get_last_writes(self) -> list[LastWrite]:
        return [
            LastWrite(meta["stamp"], StoreLocation(**meta["store"]) if "store" in meta else None)
            for meta in self._current().values()
        ]

    def set_owner(self, location: StoreLocation) -> None:
        store = {key: value for key, value in asdict(location).items() if value is not None}
        for name, meta in self._current().items():
            if meta.get("store") != store:
                self._call("indices.put_mapping", index=name, body={"_meta": meta | {"store": store}})

    def rebuild(self, pages: Iterable[tuple[int, Page]], stamp: str, on_refusal: Callable[[Rejections], None]) -> None:
        version = _next_version(self._current())  # before any work, it raises if the alias is not ours
        name = f"{self._alias}-{datetime.now(UTC):%Y%m%d%H%M%S}-{secrets.token_hex(3)}"
        try:
            self._call("indices.create", index=name, body=build_index_definition(self._meta(name, stamp, version)))
            bulk = BulkWriter(self._connection, version, index=name)
            refusals = bulk.send(pages)
            if len(refusals) > bulk.accepted:
                raise SearchServerError(
                    f"{self} stays as it was. The server refused most pages: {refusals.popitem()[1]}"
                )
            if _stamp_of(self._metas(name)) != stamp:
                raise SearchServerError(
                    f"{self} stays as it was. Its successor, {name}, was deleted while it was filled."
                )
            if refusals:
                on_refusal(refusals)
            self._call("indices.refresh", index=name)
            actions = [{"remove": {"index": old, "alias": self._alias}} for old in self._current()]
            actions.append({"add": {"index": name, "alias": self._alias}})
            self._call("indices.update_aliases", body={"actions": actions})
        finally:
            with suppress(StorageError):  # as during a snapshot; the next rebuild tries again
                self._delete_unused()

    def write(self, changes: Mapping[int, Page | None], stamp: str, known: Container[str]) -> Rejections:
        current = self._current()
        if not (last := _stamp_of(current)) or last not in known:
            raise StorageError(f"{self} was deleted or replaced while pages were sent to it.")
        (name,), version = current, _next_version(current)
        self._call("indices.put_mapping", index=name, body={"_meta": current[name] | self._meta(name, stamp, version)})
        # Without require_alias, a write to an index that was just deleted would make a new one with no mapping.
        bulk = BulkWriter(self._connection, version, index=self._alias, require_alias="true", refresh="true")
        return bulk.send(changes.items())

    def search(self, query: SearchQuery, limit: int, offset: int = 0) -> SearchResults:
        body = build_search_body(query)
        first = self._search(body | FACETS | {"from": offset, "size": min(limit, _HITS_AT_ONCE)})
        total, found = first["hits"]["total"]["value"], first["hits"]["hits"]
        hits: list[SearchHit] = []
        with closing(Highlighter(query.required)) as highlighter:
            while found:
                hits += (_hit(each, highlighter) for each in found)
                if (size := min(min(limit, total - offset) - len(hits), _HITS_AT_ONCE)) <= 0:
                    break
                found = self._search(body | {"search_after": found[-1]["sort"], "size": size})["hits"]["hits"]
        sites, lists = (_counts(first["aggregations"][name]) for name in ("sites", "lists"))
        return SearchResults(total, hits, sites, lists)

    def _search(self, body: dict[str, Any], *, may_retry: bool = True) -> Any:
        try:
            return self._call("search", index=self._alias, body=body, allow_partial_search_results="false")
        except SearchServerError as error:
            if error.status is None:
                raise
            if not self._current():
                raise StorageError(f"{self} does not exist. Fill it with: sitecrawler index sync") from error
            if not may_retry:
                raise
        # A rebuild may have deleted the index under a search that had begun on it.
        return self._search(body, may_retry=False)

    def _current(self) -> Metas:
        """What is behind the alias. A restored snapshot can put a second index there."""
        metas = self._metas(self._alias)
        if foreign := [name for name, meta in metas.items() if not meta]:
            raise MisconfiguredIndexError(
                f'At {self._url}, "{self._alias}" leads to an index that sitecrawler did not make: {foreign[0]}. '
                "Set SITECRAWLER_INDEX to a name that is free."
            )
        return metas

    def _delete_unused(self) -> None:
        """The one that was replaced, and any that a failed or killed rebuild left."""
        current = self._current()
        for name, meta in self._metas(f"{self._alias}-*").items():
            if meta and name not in current:
                self._call("indices.delete", index=name)

    def _metas(self, pattern: str) -> Metas:
        """Those of indices that are not this alias's own are empty."""
        metas = {}
        for name, index in self._call("indices.get_mapping", index=pattern, ignore_unavailable="true").items():
            meta = index["mappings"].get("_meta", {})
            metas[name] = meta if self._identity(name).items() <= meta.items() and "stamp" in meta else {}
        return metas

    def _meta(self, name: str, stamp: str, version: int) -> dict[str, Any]:
        return self._identity(name) | {"layout": LAYOUT, "stamp": stamp, "last_write": version}

    def _identity(self, name: str) -> dict[str, Any]:
        return {"made_by": "sitecrawler", "index": name, "alias": self._alias}


def _stamp_of(metas: Metas) -> str | None:
    """None unless they are one index, of today's layout."""
    meta = next(iter(metas.values())) if len(metas) == 1 else {}
    return meta["stamp"] if meta.get("layout") == LAYOUT else None


def _next_version(metas: Metas) -> int:
    """Writes are counted on the server, and across rebuilds, because a clock can be set back."""
    return 1 + max((int(meta.get("last_write", 0)) for meta in metas.values()), default=0)


def _hit(found: Mapping[str, Any], highlighter: Highlighter) -> SearchHit:
    page = found["_source"]
    snippet = highlighter.snippet(*(add_separators(page[name]) for name in ("title", "text", "other_text")))
    return SearchHit(page["url"], page["title"], page["site"], page["published"], snippet, found["_score"] or 0.0)


def _counts(aggregation: Mapping[str, Any]) -> dict[str, int]:
    return {bucket["key"]: bucket["doc_count"] for bucket in aggregation["buckets"]}
