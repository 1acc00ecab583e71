"""Implements the search index on Elasticsearch or OpenSearch, as an alias that points to one index.

We own an index only if its `_meta` holds its own name. A user's clone or renamed copy fails that test.
"""

import secrets
from collections.abc import Callable, Container, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import asdict
from datetime import UTC, datetime
from typing import Any

from sitecrawler.config.services import Endpoint
from sitecrawler.exceptions import MisconfiguredIndexError, StorageError
from sitecrawler.items import Page
from sitecrawler.search.index import LastWrite, Matches, Rejections, StoreLocation
from sitecrawler.search.indexed_page import IndexedPage
from sitecrawler.search.query import SearchQuery, Term
from sitecrawler.search.server.client import BulkWriter, SearchClient, SearchServerError
from sitecrawler.search.server.mapping import FACETS, LAYOUT, build_index_definition, build_search_body

# Hits are fetched in small batches, because each comes with its whole text.
_HITS_PER_REQUEST = 100

# Maps the names of indices to their `_meta`.
IndexMetas = dict[str, dict[str, Any]]


class ServerIndex:
    """Implements `SearchIndex` on a search server. A rebuild fills a new index, and then moves the alias to it."""

    def __init__(self, endpoint: Endpoint, alias: str) -> None:
        self._url = endpoint.url
        self._alias = alias
        self._client = SearchClient(endpoint, alias)

    def __str__(self) -> str:
        return f'The index "{self._alias}" at {self._url}'

    def get_stamp(self) -> str | None:
        return _get_stamp(self._get_aliased())

    def get_last_writes(self) -> list[LastWrite]:
        return [
            LastWrite(meta["stamp"], StoreLocation(**meta["store"]) if "store" in meta else None)
            for meta in self._get_aliased().values()
        ]

    def set_owner(self, location: StoreLocation) -> None:
        store = {key: value for key, value in asdict(location).items() if value is not None}
        for name, meta in self._get_aliased().items():
            if meta.get("store") != store:
                self._client.call("indices.put_mapping", index=name, body={"_meta": meta | {"store": store}})

    def rebuild(self, pages: Iterable[tuple[int, Page]], stamp: str, on_reject: Callable[[Rejections], None]) -> None:
        version = _next_version(self._get_aliased())  # This raises early if the alias is not ours.
        name = f"{self._alias}-{datetime.now(UTC):%Y%m%d%H%M%S}-{secrets.token_hex(3)}"
        try:
            definition = build_index_definition(self._build_meta(name, stamp, version))
            self._client.call("indices.create", index=name, body=definition)
            bulk = BulkWriter(self._client, version, index=name)
            rejections = bulk.send(pages)
            if len(rejections) > bulk.accepted:
                _, reason = rejections.popitem()
                raise SearchServerError(f"{self} is unchanged. The server refused most pages: {reason}")
            if _get_stamp(self._get_metas(name)) != stamp:
                raise SearchServerError(f"{self} is unchanged. The new index {name} was deleted while being filled.")
            if rejections:
                on_reject(rejections)
            self._client.call("indices.refresh", index=name)
            actions = [{"remove": {"index": old, "alias": self._alias}} for old in self._get_aliased()]
            actions.append({"add": {"index": name, "alias": self._alias}})
            self._client.call("indices.update_aliases", body={"actions": actions})
        finally:
            with suppress(StorageError):  # Deleting fails during a snapshot. The next rebuild tries again.
                self._delete_unused()

    def write(self, changes: Mapping[int, Page | None], stamp: str, valid_stamps: Container[str]) -> Rejections:
        current = self._get_aliased()
        if not (last_stamp := _get_stamp(current)) or last_stamp not in valid_stamps:
            raise StorageError(f"{self} was deleted or replaced while pages were sent to it.")
        (name,) = current
        version = _next_version(current)
        meta = current[name] | self._build_meta(name, stamp, version)
        self._client.call("indices.put_mapping", index=name, body={"_meta": meta})
        # Without require_alias, a write to an index that was just deleted would create a new one with no mapping.
        bulk = BulkWriter(self._client, version, index=self._alias, require_alias="true", refresh="true")
        return bulk.send(changes.items())

    def find(self, query: SearchQuery, limit: int, offset: int = 0) -> Matches:
        body = build_search_body(query)
        first = self._search(body | FACETS | {"from": offset, "size": min(limit, _HITS_PER_REQUEST)})
        total, raw_hits = first["hits"]["total"]["value"], first["hits"]["hits"]
        hits: list[tuple[IndexedPage, float]] = []
        while raw_hits:
            hits += map(_parse_hit, raw_hits)
            if (size := min(min(limit, total - offset) - len(hits), _HITS_PER_REQUEST)) <= 0:
                break
            raw_hits = self._search(body | {"search_after": raw_hits[-1]["sort"], "size": size})["hits"]["hits"]
        facets = first["aggregations"]
        return Matches(total, hits, _parse_facet(facets["sites"]), _parse_facet(facets["lists"]))

    def count_pages(self, terms: Sequence[Term]) -> tuple[int, list[int]]:
        return self.find(SearchQuery(), 0).total, [self.find(SearchQuery(((term,),)), 0).total for term in terms]

    def find_similar_words(self, word: str) -> list[str]:
        return []

    def _search(self, body: dict[str, Any], *, may_retry: bool = True) -> Any:
        try:
            return self._client.call("search", index=self._alias, body=body, allow_partial_search_results="false")
        except SearchServerError as error:
            if error.status is None:
                raise
            if not self._get_aliased():
                raise StorageError(f"{self} does not exist. Fill it with: sitecrawler index sync") from error
            if not may_retry:
                raise
        # A rebuild may have deleted the old index while the search was running on it.
        return self._search(body, may_retry=False)

    def _get_aliased(self) -> IndexMetas:
        """Return the `_meta` of each index behind the alias, by name. Raise if sitecrawler did not make one of them.

        There is normally one. There are several after a snapshot is restored, and none before the first build.
        """
        metas = self._get_metas(self._alias)
        if foreign := [name for name, meta in metas.items() if not meta]:
            raise MisconfiguredIndexError(
                f'At {self._url}, "{self._alias}" leads to an index that sitecrawler did not make: {foreign[0]}. '
                "Set SITECRAWLER_INDEX to a name that is free."
            )
        return metas

    def _delete_unused(self) -> None:
        """Delete our indices that the alias does not point to: the replaced one, and any left by a failed rebuild."""
        current = self._get_aliased()
        for name, meta in self._get_metas(f"{self._alias}-*").items():
            if meta and name not in current:
                self._client.call("indices.delete", index=name)

    def _get_metas(self, pattern: str) -> IndexMetas:
        """Return the `_meta` of each index that matches `pattern`. It is empty for an index not made for this alias."""
        metas = {}
        for name, index in self._client.call("indices.get_mapping", index=pattern, ignore_unavailable="true").items():
            meta = index["mappings"].get("_meta", {})
            is_ours = self._build_identity(name).items() <= meta.items() and "stamp" in meta
            metas[name] = meta if is_ours else {}
        return metas

    def _build_meta(self, name: str, stamp: str, version: int) -> dict[str, Any]:
        return self._build_identity(name) | {"layout": LAYOUT, "stamp": stamp, "last_write": version}

    def _build_identity(self, name: str) -> dict[str, Any]:
        return {"made_by": "sitecrawler", "index": name, "alias": self._alias}


def _get_stamp(metas: IndexMetas) -> str | None:
    """Return the last write's sync token, or None unless `metas` has exactly one index, with the current LAYOUT."""
    meta = next(iter(metas.values())) if len(metas) == 1 else {}
    return meta["stamp"] if meta.get("layout") == LAYOUT else None


def _next_version(metas: IndexMetas) -> int:
    """Return the document version for the next write. It is a counter that survives rebuilds, as clocks can go back."""
    return 1 + max((int(meta.get("last_write", 0)) for meta in metas.values()), default=0)


def _parse_hit(raw_hit: Mapping[str, Any]) -> tuple[IndexedPage, float]:
    page = raw_hit["_source"]
    metadata = page["page_id"], page["url"], page["site"], page["published"], "", ()
    return IndexedPage(*metadata, page["title"], page["text"], page["other_text"], "", "[]"), raw_hit["_score"] or 0.0


def _parse_facet(aggregation: Mapping[str, Any]) -> dict[str, int]:
    return {bucket["key"]: bucket["doc_count"] for bucket in aggregation["buckets"]}
