"""Implements the search index on Elasticsearch or OpenSearch, as an alias that points to one index.

We own an index only if its `_meta` holds its own name. A user's clone or renamed copy fails that test.
"""

import secrets
from collections.abc import Callable, Container, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import asdict, replace
from datetime import UTC, datetime
from itertools import chain
from typing import Any

from sitecrawler.config.services import Endpoint
from sitecrawler.exceptions import MisconfiguredIndexError, StorageError
from sitecrawler.items import Page
from sitecrawler.search.index import LastWrite, Matches, Rejections, StoreLocation
from sitecrawler.search.indexed_page import IndexedPage
from sitecrawler.search.query import SearchQuery, SortOrder, Term
from sitecrawler.search.server.analysis import Json
from sitecrawler.search.server.bulk import BulkWriter
from sitecrawler.search.server.client import SearchClient, SearchServerError
from sitecrawler.search.server.fact_fields import FactFields, build_fact_properties
from sitecrawler.search.server.field_names import FieldNames, build_field_properties
from sitecrawler.search.server.mapping import LAYOUT, build_document, build_index_definition
from sitecrawler.search.server.queries import FACETS, QueryBuilder, build_suggestions, read_page

# Hits are fetched in small batches, because each comes with its whole text.
_HITS_PER_REQUEST = 100
_IDS_PER_REQUEST = 2000

# Maps the names of indices to their `_meta`.
IndexMetas = dict[str, Json]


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
            meta = self._build_meta(name, stamp, version)
            self._client.call("indices.create", index=name, body=build_index_definition(meta))
            bulk = BulkWriter(self._client, version, index=name)
            rejections = bulk.send(self._build_documents(pages, name, meta))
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
        return bulk.send(self._build_documents(changes.items(), name, meta))

    def find(self, query: SearchQuery, limit: int, offset: int = 0) -> Matches:
        if (query.required_facts or query.excluded_facts) and self._is_outdated():
            raise StorageError(f"{self} is from a version without facts. Rebuild it with: sitecrawler index sync")
        matches = self._find(QueryBuilder().build_search(query), limit, offset)
        if not matches.total and self._is_outdated():
            return self._find(QueryBuilder(is_outdated=True).build_search(query), limit, offset)
        return matches

    def find_ids(self, query: SearchQuery) -> list[int]:
        if self._is_outdated():
            raise StorageError(f"{self} is from an earlier version. Rebuild it with: sitecrawler index sync")
        body = QueryBuilder().build_search(replace(query, order=SortOrder.NEWEST))
        body |= {"_source": ["page_id"], "size": _IDS_PER_REQUEST}
        page_ids: list[int] = []
        while hits := self._search(body)["hits"]["hits"]:
            page_ids += (hit["_source"]["page_id"] for hit in hits)
            body["search_after"] = hits[-1]["sort"]
        return page_ids

    def count_pages(self, terms: Sequence[Term]) -> tuple[int, list[int]]:
        total, counts = self._count(QueryBuilder().build_counts(terms))
        if not any(counts) and self._is_outdated():
            return self._count(QueryBuilder(is_outdated=True).build_counts(terms))
        return total, counts

    def find_similar_words(self, word: str) -> list[str]:
        if self._is_outdated():
            return []
        entries = chain.from_iterable(self._search(build_suggestions(word))["suggest"].values())
        return list(dict.fromkeys(option["text"] for entry in entries for option in entry["options"]))

    def _find(self, body: Json, limit: int, offset: int) -> Matches:
        first = self._search(body | FACETS | {"from": offset, "size": min(limit, _HITS_PER_REQUEST)})
        total, facets = first["hits"]["total"]["value"], first["aggregations"]
        pages = self._read_pages(body, first["hits"]["hits"], min(limit, total - offset))
        return Matches(total, pages, _parse_facet(facets["sites"]), _parse_facet(facets["lists"]))

    def _read_pages(self, body: Json, hits: list[Json], count: int) -> Iterator[tuple[IndexedPage, float]]:
        """Yield `count` pages with their scores: those of `hits`, and then those that further requests return."""
        while hits:
            yield from ((read_page(hit["_source"]), hit["_score"] or 0.0) for hit in hits)
            if (count := count - len(hits)) <= 0:
                return
            following = {"search_after": hits[-1]["sort"], "size": min(count, _HITS_PER_REQUEST)}
            hits = self._search(body | following)["hits"]["hits"]

    def _count(self, body: Json) -> tuple[int, list[int]]:
        response = self._search(body)
        buckets = response["aggregations"]["terms"]["buckets"] if "aggs" in body else []
        return response["hits"]["total"]["value"], [bucket["doc_count"] for bucket in buckets]

    def _is_outdated(self) -> bool:
        """Return True if the index has an earlier layout, in which the fields that are searched now match nothing."""
        return any(meta.get("layout", 0) < LAYOUT for meta in self._get_aliased().values())

    def _build_documents(
        self, changes: Iterable[tuple[int, Page | None]], name: str, meta: Json
    ) -> Iterator[tuple[int, Json | None]]:
        """Yield each page's document, after adding the new names of its fields and facts to the mapping of `name`."""
        field_names, fact_fields = FieldNames(meta.get("field_names", {})), FactFields(meta.get("fact_types", {}))
        for page_id, page in changes:
            properties: Json = {}
            if page and (added := field_names.add(page)):
                properties |= build_field_properties(added)
            if page and (added_types := fact_fields.add(page.facts)):
                properties |= build_fact_properties(added_types)
            if properties:
                meta = meta | {"field_names": field_names.sources_by_name, "fact_types": fact_fields.added_types}
                self._client.call("indices.put_mapping", index=name, body={"_meta": meta, "properties": properties})
            yield page_id, build_document(page_id, page, field_names, fact_fields) if page else None

    def _search(self, body: Json, *, may_retry: bool = True) -> Any:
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

    def _build_meta(self, name: str, stamp: str, version: int) -> Json:
        return self._build_identity(name) | {"layout": LAYOUT, "stamp": stamp, "last_write": version}

    def _build_identity(self, name: str) -> Json:
        return {"made_by": "sitecrawler", "index": name, "alias": self._alias}


def _get_stamp(metas: IndexMetas) -> str | None:
    """Return the last write's sync token, or None unless `metas` has exactly one index, with the current LAYOUT."""
    meta = next(iter(metas.values())) if len(metas) == 1 else {}
    return meta["stamp"] if meta.get("layout") == LAYOUT else None


def _next_version(metas: IndexMetas) -> int:
    """Return the document version for the next write. It is a counter that survives rebuilds, as clocks can go back."""
    return 1 + max((int(meta.get("last_write", 0)) for meta in metas.values()), default=0)


def _parse_facet(aggregation: Mapping[str, Any]) -> dict[str, int]:
    return {bucket["key"]: bucket["doc_count"] for bucket in aggregation["buckets"]}
