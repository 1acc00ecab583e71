"""Sets `duplicate_of`, which nothing else writes."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from heapq import nlargest
from itertools import groupby
from typing import Any
from zlib import crc32

from sqlalchemy import Connection, Row, bindparam, delete, func, or_, select, update

from sitecrawler.extract.boilerplate import strip_boilerplate
from sitecrawler.extract.file_types import may_be_file_url
from sitecrawler.extract.urls import strip_origin
from sitecrawler.search.near_duplicates.content import PageContent, extract_content
from sitecrawler.search.near_duplicates.matching import find_duplicates
from sitecrawler.search.near_duplicates.urls import comparable
from sitecrawler.store import duplicate_buckets, outbox, outlinks, runs
from sitecrawler.store.bulk import batched, stream_rows
from sitecrawler.store.database import Database
from sitecrawler.store.pages import LIST_NAMES, row_to_page
from sitecrawler.store.schema import make_key, page_families, pages, unsorted_families

_AT_ONCE = 200
_MEMBERS = page_families.join(pages, pages.c.key == page_families.c.key)
_READ = select(pages, LIST_NAMES, page_families.c.canonical, duplicate_buckets.REFERENCES_COLUMN).select_from(_MEMBERS)
_SET = update(pages).where(pages.c.key == bindparam("wanted"))


def mark_duplicates(database: Database) -> None:
    """For the holder of the index's lock. A page that changes meanwhile leaves a later mark, for the next time."""
    with database.reading() as connection:
        older = _without_family(connection)
    for keys in batched(older, _AT_ONCE):
        with database.writing() as connection:
            _give_families(connection, keys)

    with database.reading() as connection:
        if (last_mark := connection.scalar(select(func.max(unsorted_families.c.id)))) is None:
            return
        changes: dict[str, str | None] = {}
        crawls = [run.crawl for run in runs.latest(connection)]
        for family, size in _worth_sorting(connection, last_mark):
            for members in _members_of(connection, family, size):
                changes |= _changes_among(connection, members, crawls)
    with database.writing() as connection:
        if changes:
            connection.execute(_SET, [{"wanted": make_key(url), "duplicate_of": changes[url]} for url in changes])
        outbox.add(connection, list(changes))
        connection.execute(delete(unsorted_families).where(unsorted_families.c.id <= last_mark))


def count_duplicates(connection: Connection, sites: Iterable[str] | None = None) -> int:
    query = select(func.count(pages.c.duplicate_of))
    return connection.execute(query if sites is None else query.where(pages.c.site.in_(sites))).scalar_one()


def _without_family(connection: Connection) -> list[str]:
    """The keys of pages that an earlier release stored."""
    has_one = select(page_families.c.key).where(page_families.c.key == pages.c.key).exists()
    return list(connection.scalars(select(pages.c.key).where(~has_one)))


def _give_families(connection: Connection, keys: Sequence[str]) -> None:
    rows = connection.execute(select(pages, duplicate_buckets.CANONICAL_COLUMN).where(pages.c.key.in_(keys)))
    duplicate_buckets.assign_buckets(connection, [row_to_page(row) for row in rows.mappings()])


def _worth_sorting(connection: Connection, last_mark: int) -> Sequence[Row[str, int]]:
    """Most families have one page, or only pages of lists, and no text of theirs is read."""
    family, size = page_families.c.family, func.count()
    marked = select(unsorted_families.c.family).where(unsorted_families.c.id <= last_mark)
    query = select(family, size).select_from(_MEMBERS).where(family.in_(marked)).group_by(family)
    may_gain_a_copy = (size > 1) & (size > func.count(pages.c.list))
    return connection.execute(query.having(or_(may_gain_a_copy, func.count(pages.c.duplicate_of) > 0))).all()


def _members_of(connection: Connection, family: str, size: int) -> Iterator[Iterable[Row[*tuple[Any, ...]]]]:
    """The pages that are to be compared with each other: all of them, or branch by branch."""
    is_a_member = page_families.c.family == family
    if size <= MAX_GROUP_SIZE:
        yield stream_rows(connection, _READ.where(is_a_member), buffer_size=20)
        return
    outlines, copies = [], set()
    texts = select(*pages.c["id", "text", "duplicate_of"]).select_from(_MEMBERS).where(is_a_member)
    for id_, text, original in stream_rows(connection, texts, buffer_size=20):
        outlines.append((outline_of(text), id_))
        if original:
            copies.add(id_)
    for ids in _split_bucket(sorted(outlines)):
        if len(ids) > 1 or ids[0] in copies:
            queries = (_READ.where(pages.c.id.in_(batch)) for batch in batched(ids))
            yield (row for query in queries for row in stream_rows(connection, query, buffer_size=20))


def _changes_among(
    connection: Connection, members: Iterable[Row[*tuple[Any, ...]]], crawls: Sequence[str]
) -> dict[str, str | None]:
    before, wordings = {}, []
    for row in members:
        before[row.url] = row.duplicate_of
        wordings.append(extract_content(row_to_page(row._mapping)))
    after = find_duplicates([_with_references(connection, crawls, each) for each in wordings])
    return {url: after.get(url) for url in before if after.get(url) != before[url]}


def _with_references(connection: Connection, crawls: Sequence[str], page: PageContent) -> PageContent:
    """Give a page that release 0.1 stored, and so has no references yet, the files among its links."""
    if page.references is not None or (clicks := outlinks.first_clicks(connection, crawls, page.url)) is None:
        return page
    files = (each for each in clicks if each != page.url and may_be_file_url(strip_origin(each)))
    return replace(page, references=comparable(files))


# MERGED copies.branches: Splits a family that is too large to hold in memory, as when a disclaimer is the longest
# line of every page.


MAX_GROUP_SIZE = 2000
_LINES = 32
_BYTES_A_LINE = 4


def outline_of(text: str) -> bytes:
    """A hash of each of its longest lines, the longest first."""
    lines = nlargest(_LINES, filter(None, map(strip_boilerplate, text.split("\n"))), key=len)
    return b"".join(crc32(line.encode()).to_bytes(_BYTES_A_LINE) for line in lines)


def _split_bucket(pages: Sequence[tuple[bytes, int]], lines: int = 1) -> Iterator[list[int]]:
    """Takes outlines with their pages' ids, sorted. Those of a branch share as few longest lines as keeps it small."""
    for _, group in groupby(pages, lambda page: page[0][: lines * _BYTES_A_LINE]):
        if len(branch := list(group)) > MAX_GROUP_SIZE and lines < _LINES:
            yield from _split_bucket(branch, lines + 1)
        else:
            yield [id_ for _, id_ in branch]
