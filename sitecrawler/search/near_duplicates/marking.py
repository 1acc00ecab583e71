"""Marks near-duplicates in the store by setting their `duplicate_of`.

Pages are compared only within a bucket (a site's pages that have the same longest line), and only in buckets that have
changed. See `store.duplicate_buckets`.
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from heapq import nlargest
from itertools import groupby
from typing import Any
from zlib import crc32

from sqlalchemy import Connection, Row, bindparam, delete, func, or_, select, update

from sitecrawler.extract.boilerplate import strip_boilerplate
from sitecrawler.extract.responses.file_types import may_be_file_url
from sitecrawler.extract.urls import strip_origin
from sitecrawler.search.near_duplicates.content import PageContent, extract_content
from sitecrawler.search.near_duplicates.matching import find_duplicates
from sitecrawler.search.near_duplicates.urls import normalize_references
from sitecrawler.store import outbox, outlinks, runs
from sitecrawler.store.bulk import batched, stream_rows
from sitecrawler.store.database import Database
from sitecrawler.store.duplicate_buckets import REFERENCES_COLUMN
from sitecrawler.store.pages import LIST_NAMES, row_to_page
from sitecrawler.store.schema import make_key, page_families, pages, unsorted_families

# A larger bucket is split so that it fits in memory. One arises when a disclaimer is the longest line of every page.
MAX_GROUP_SIZE = 2000
# With more flags than this, the buckets are checked in 16 passes, by the first digit of their keys, to save memory.
_MAX_FLAGS_IN_ONE_PASS = 50_000
_SIGNATURE_LINES = 32
_HASH_BYTES = 4

_MEMBERS = page_families.join(pages, pages.c.key == page_families.c.key)
_SELECT_MEMBERS = select(pages, LIST_NAMES, page_families.c.canonical, REFERENCES_COLUMN).select_from(_MEMBERS)
_UPDATE_PAGE = update(pages).where(pages.c.key == bindparam("page_key"))


def mark_duplicates(database: Database) -> None:
    """Set or clear `duplicate_of` on stored pages, and queue those where it changes for the search index.

    Only the buckets (a site's pages that have the same longest line) that are flagged as changed are compared. The
    caller must hold the index's lock. A page that changes meanwhile flags its bucket again, for the next call.
    """
    with database.reading() as connection:
        last_flag, flag_count = connection.execute(select(func.max(unsorted_families.c.id), func.count())).one()
        if not flag_count:
            return
    crawls: list[str] = []
    prefixes = list("0123456789abcdef") if flag_count > _MAX_FLAGS_IN_ONE_PASS else [""]
    for prefix in prefixes:
        changes: dict[str, str | None] = {}
        with database.reading() as connection:
            for bucket, size in _find_buckets_to_check(connection, last_flag, prefix):
                crawls = crawls or runs.find_crawls(connection)
                for members in _iter_groups(connection, bucket, size):
                    changes |= _find_changes(connection, members, crawls)
        with database.writing() as connection:
            if changes:
                values = [{"page_key": make_key(url), "duplicate_of": original} for url, original in changes.items()]
                connection.execute(_UPDATE_PAGE, values)
            outbox.add(connection, list(changes))
            if prefix == prefixes[-1]:
                connection.execute(delete(unsorted_families).where(unsorted_families.c.id <= last_flag))


def count_duplicates(connection: Connection, sites: Iterable[str] | None = None) -> int:
    """Return the number of pages that are marked as near-duplicates, on these sites or on all."""
    query = select(func.count(pages.c.duplicate_of))
    return connection.execute(query if sites is None else query.where(pages.c.site.in_(sites))).scalar_one()


def _find_buckets_to_check(connection: Connection, last_flag: int, prefix: str) -> Sequence[Row[str, int]]:
    """Return the key and size of each changed bucket with this `prefix` that has a duplicate or could gain one.

    A bucket is a site's pages that have the same longest line, and changes up to the id `last_flag` count. Most buckets
    have one page, or only pages of lists, which are never duplicates. Skipping them here avoids reading their texts.
    """
    bucket, size = page_families.c.family, func.count()
    flagged = select(unsorted_families.c.family).where(unsorted_families.c.id <= last_flag)
    flagged = flagged.where(unsorted_families.c.family.startswith(prefix))
    query = select(bucket, size).select_from(_MEMBERS).where(bucket.in_(flagged)).group_by(bucket)
    may_gain_duplicate = (size > 1) & (size > func.count(pages.c.list))
    return connection.execute(query.having(or_(may_gain_duplicate, func.count(pages.c.duplicate_of) > 0))).all()


def _iter_groups(connection: Connection, bucket: str, size: int) -> Iterator[Iterable[Row[*tuple[Any, ...]]]]:
    """Yield the pages of `bucket` (a site's pages that have the same longest line) in groups to compare.

    The bucket is one group, unless its `size` is over MAX_GROUP_SIZE. Then it is split by the next longest lines.
    """
    in_bucket = page_families.c.family == bucket
    if size <= MAX_GROUP_SIZE:
        yield stream_rows(connection, _SELECT_MEMBERS.where(in_bucket), buffer_size=20)
        return
    signatures, duplicate_ids = [], set()
    texts = select(*pages.c["id", "text", "duplicate_of"]).select_from(_MEMBERS).where(in_bucket)
    for page_id, text, original in stream_rows(connection, texts, buffer_size=20):
        signatures.append((_compute_signature(text), page_id))
        if original:
            duplicate_ids.add(page_id)
    for ids in _split_bucket(sorted(signatures)):
        if len(ids) > 1 or ids[0] in duplicate_ids:
            queries = (_SELECT_MEMBERS.where(pages.c.id.in_(batch)) for batch in batched(ids))
            yield (row for query in queries for row in stream_rows(connection, query, buffer_size=20))


def _find_changes(
    connection: Connection, members: Iterable[Row[*tuple[Any, ...]]], crawls: Sequence[str]
) -> dict[str, str | None]:
    """Compare `members` with each other, and map each URL whose `duplicate_of` changes to its new original, or None."""
    before, contents = {}, []
    for row in members:
        before[row.url] = row.duplicate_of
        contents.append(extract_content(row_to_page(row._mapping)))
    after = find_duplicates([_fill_missing_references(connection, crawls, content) for content in contents])
    return {url: after.get(url) for url in before if after.get(url) != before[url]}


def _fill_missing_references(connection: Connection, crawls: Sequence[str], page: PageContent) -> PageContent:
    """Return `page`, with the file URLs among its stored links as its `references` if those are unknown.

    Release 0.1 stored no references (a page's link and image URLs). The links are those that one of `crawls` stored.
    """
    if page.references is not None or (links := outlinks.find_hrefs(connection, crawls, page.url)) is None:
        return page
    files = (url for url in links if url != page.url and may_be_file_url(strip_origin(url)))
    return replace(page, references=normalize_references(files))


def _compute_signature(text: str) -> bytes:
    """Return the concatenated hashes of the 32 longest lines of `text`, the longest first."""
    lines = nlargest(_SIGNATURE_LINES, filter(None, map(strip_boilerplate, text.split("\n"))), key=len)
    return b"".join(crc32(line.encode()).to_bytes(_HASH_BYTES) for line in lines)


def _split_bucket(signatures: Sequence[tuple[bytes, int]], lines: int = 1) -> Iterator[list[int]]:
    """Split sorted (line hashes, page id) pairs into groups of ids whose first `lines` hashes are equal.

    A group that is still larger than MAX_GROUP_SIZE is split again by one more line.
    """
    for _, group in groupby(signatures, lambda pair: pair[0][: lines * _HASH_BYTES]):
        if len(members := list(group)) > MAX_GROUP_SIZE and lines < _SIGNATURE_LINES:
            yield from _split_bucket(members, lines + 1)
        else:
            yield [page_id for _, page_id in members]
