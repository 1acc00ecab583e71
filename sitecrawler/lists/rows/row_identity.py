"""Recognises the rows of a list page among those that the list has stored, so that no old row is taken for a new one.

A row is known by the best identity that it has: its guid, else its URL without volatile tokens, else its title and
date. Taking two rows for one would lose a notice in silence, so each weaker rule needs evidence from the whole page.
"""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from datetime import timedelta
from typing import Any, NamedTuple
from urllib.parse import urlsplit

import sqlalchemy
from sqlalchemy import ColumnElement, Connection, Executable, bindparam, func, or_, select, union

from sitecrawler.extract.urls import get_site, strip_origin
from sitecrawler.items import Novelty, Row, utc_timestamp
from sitecrawler.lists.rows.row_urls import has_shared_link, is_unlinked, make_shared_link_url
from sitecrawler.lists.rows.volatile_tokens import TokenJudge, find_differing_names, strip_possible_tokens, strip_url
from sitecrawler.store.bulk import batched
from sitecrawler.store.columns import sanitize_text
from sitecrawler.store.schema import list_rows, make_key

KnownRow = sqlalchemy.Row[*tuple[Any, ...]]

# A site is taken to have changed all its links if this many rows of a page are known only by their title and date.
_MIN_RELINKED_ROWS = 3
# A title that more stored rows than this share, on one day or undated, says nothing about which row it is.
_MAX_NAMESAKES = 50
_FRESH_TIME = timedelta(days=2)
_SHORT_NUMBER = re.compile(r"(?<!\d)\d{1,9}(?!\d)")

_LATEST_LINK = func.coalesce(list_rows.c.link, list_rows.c.url)
_SELECT = select(
    *list_rows.c["id", "key", "url", "guid_key", "title", "published", "fields", "state", "stored_at", "novelty"],
    *list_rows.c["link_key", "recheck_state"],
    _LATEST_LINK.label("link"),
).where(list_rows.c.list_id == bindparam("list"))
_SELECT_BY = {
    name: _SELECT.where(list_rows.c[name].in_(bindparam(name, expanding=True)))
    for name in ("key", "link_key", "guid_key", "title")
}
_SELECT_BY_ANY = union(*_SELECT_BY.values())


class MatchedRow(NamedTuple):
    """Pairs a row as the list page shows it with the same row in the store, or with None if it is unknown."""

    row: Row
    known: KnownRow | None

    @property
    def key(self) -> str:
        """Return the key under which the row is stored from now on."""
        return str(self.known.key) if self.known and not self.takes_new_url else make_key(self.row.url)

    @property
    def takes_new_url(self) -> bool:
        """Return True if a known row has moved to another origin before anything was stored or sent under its URL."""
        known = self.known
        if not known or known.stored_at or known.novelty == Novelty.ANNOUNCED or self.row.guid:
            return False
        return urlsplit(str(known.url))[:2] != urlsplit(self.row.url)[:2]


@dataclass(frozen=True, slots=True)
class MatchedPage:
    """Holds the rows of a list page, each with its stored form, in the page's order."""

    rows: list[MatchedRow]
    # True if the site has changed the links of its rows, so that they were recognised by title and date.
    is_relinked: bool


def match_rows(connection: Connection, list_id: int, rows: Sequence[Row], relinked_through: int = 0) -> MatchedPage:
    """Find the rows of a list page among the list's stored rows.

    `relinked_through` is the highest id among the rows whose links the site is already known to have changed.
    """
    matcher = _Matcher(connection, list_id, rows)
    if connection.dialect.name != "sqlite":
        matcher.prefetch()
    matcher.match_guids()
    matcher.match_urls()
    if matcher.separate_shared_links():
        matcher.match_urls()
    is_relinked = False
    if matcher.unknown:
        same_titled = matcher.find_by_title()
        matcher.match_urls_without_tokens(same_titled)
        is_relinked = matcher.match_titles_and_dates(same_titled, relinked_through)
    return MatchedPage(matcher.get_result(), is_relinked)


def make_guid_key(row: Row) -> str | None:
    """Return the form in which a row's guid is stored, or None if it has none. A guid may hold a secret."""
    return make_key(row.guid) if row.guid else None


class _Matcher:
    """Pairs the rows of one page with stored rows, one to one, by rules that are applied from strongest to weakest."""

    def __init__(self, connection: Connection, list_id: int, rows: Sequence[Row]) -> None:
        self._connection = connection
        self._list_id = list_id
        self._rows = list(rows)
        # Both are keyed by a row's position on the page.
        self.unknown = dict(enumerate(rows))
        self._known: dict[int, KnownRow] = {}
        self._claimed_ids: set[int] = set()
        self._taken_urls: set[str] = set()
        self._judge = TokenJudge(rows)
        # For each column, this has the values that have been looked up, each with the stored rows that have it.
        self._found: dict[str, dict[str, list[KnownRow]]] = {column: {} for column in _SELECT_BY}

    def prefetch(self) -> None:
        """Look the rows up in all ways with one query, which spares a server's round trips."""
        for rows in batched(self._rows, 100):
            keys = [make_key(row.url) for row in rows]
            guid_keys = list(filter(None, map(make_guid_key, rows)))
            titles = [row.title for row in rows if row.title]
            self._look_up(_SELECT_BY_ANY, {"key": keys, "link_key": keys, "guid_key": guid_keys, "title": titles})

    def get_result(self) -> list[MatchedRow]:
        """Return the page's rows with their stored forms, leaving out those that only repeat another."""
        kept = sorted(self._known.keys() | self.unknown.keys())
        return [MatchedRow(self._rows[position], self._known.get(position)) for position in kept]

    def match_guids(self) -> None:
        """Pair the rows that have the same guid, unless all else differs, as when a feed numbers its items from 1."""
        found = {known.guid_key: known for known in self._find("guid_key", map(make_guid_key, self._rows))}
        for position, row in list(self.unknown.items()):
            if not (known := found.get(make_guid_key(row))):
                continue
            has_same_time = row.published == known.published and row.published not in (None, row.day)
            if has_same_time or row.title == known.title or strip_url(row.url) == strip_url(known.link):
                self._claim(position, known)

    def match_urls(self) -> None:
        """Pair the rows whose URL is a stored row's first or latest, unless their guids show different items."""
        for column, field in (("key", "url"), ("link_key", "link")):
            keys = (make_key(row.url) for row in self.unknown.values())
            found = {getattr(known, field): known for known in self._find(column, keys)}
            self._taken_urls.update(found)
            for position, row in list(self.unknown.items()):
                if (known := found.get(row.url)) and (has_shared_link(row.url) or not _is_other_item(row, known)):
                    self._claim(position, known)

    def separate_shared_links(self) -> bool:
        """Give a URL of its own to each unknown row whose link belongs to a stored row. Return True if there is one."""
        sharing = {position: row for position, row in self.unknown.items() if row.url in self._taken_urls}
        for position, row in sharing.items():
            url = make_shared_link_url(row.url, row.guid or row.title)
            self._rows[position] = self.unknown[position] = replace(row, url=url)
        return bool(sharing)

    def find_by_title(self) -> list[KnownRow]:
        """Return the stored rows that have the title of an unknown row, in the order found."""
        return self._find("title", (row.title for row in self.unknown.values()))

    def match_urls_without_tokens(self, same_titled: list[KnownRow]) -> None:
        """Pair the rows whose URLs differ only in their origin, as after a move, or in volatile query parameters.

        Rows that have kept their title and day show what varies. That is then ignored in the page's other rows too,
        which finds a row that was retitled meanwhile.
        """
        similar = defaultdict(list)
        for known in same_titled:
            similar[known.title, strip_possible_tokens(known.link)].append(known)
        volatile_names, old_sites = set[str](), set[str]()
        for position, row in list(self.unknown.items()):
            for known in similar[row.title, strip_possible_tokens(row.url)]:
                is_same = not _is_other_item(row, known) and self._differ_in_tokens_only(row, known.link, known)
                if is_same and self._claim(position, known):
                    volatile_names |= find_differing_names(row.url, known.link)
                    old_sites.add(get_site(known.link))
                    break
        self._drop_repeats()
        if old_sites:
            self._match_retitled(volatile_names, old_sites)

    def match_titles_and_dates(self, same_titled: list[KnownRow], relinked_through: int) -> bool:
        """Pair the rows that have the same title and day, if their site has changed its links, and return if it has.

        Notices may share a title and a day. So it takes several rows with titles of their own to show such a change,
        and they must outnumber the rows that have kept their links.
        """
        by_title_and_day = defaultdict(list)
        for known in same_titled:
            by_title_and_day[known.title, (known.published or "")[:10]].append(known)
        candidates = {}
        for position, row in self.unknown.items():
            namesakes = by_title_and_day[row.title, row.day] or by_title_and_day[row.title, ""]
            if len(namesakes) <= _MAX_NAMESAKES:
                candidates[position] = [known for known in namesakes if _may_be_relinked(row, known)]
        evidence = {
            found[0].id
            for position, found in candidates.items()
            if len(found) == 1 and found[0].id not in self._claimed_ids and self._has_own_title(position)
        }
        is_relinked = len(evidence) >= _MIN_RELINKED_ROWS and len(evidence) > len(self._known)
        # Of several rows with one title and day, the lower ones on the page are the older.
        for position in sorted(candidates, reverse=True):
            for known in candidates[position]:
                # A row may also gain a link or lose it, while the others keep theirs.
                lacks_link = is_unlinked(known.link) != is_unlinked(self._rows[position].url) and known.id in evidence
                if (is_relinked or lacks_link or known.id <= relinked_through) and self._claim(position, known):
                    break
        return is_relinked

    def _drop_repeats(self) -> None:
        """Leave out each unknown row that is another row of the page with other tokens, as a pinned row may be."""
        earlier: dict[tuple[str, str | None], list[Row]] = defaultdict(list)
        for position in (*self._known, *self.unknown):
            row = self._rows[position]
            namesakes = earlier[row.title, row.guid]
            if position in self.unknown and any(self._differ_in_tokens_only(row, old.url, old) for old in namesakes):
                del self.unknown[position]
            elif "?" in row.url:
                namesakes.append(row)

    def _match_retitled(self, volatile_names: set[str], old_sites: set[str]) -> None:
        """Pair the rows whose URLs equal those stored from `old_sites` but for the origin and the volatile names."""
        for batch in batched(list(self.unknown.items()), 50):
            paths = {urlsplit(row.url).path for _, row in batch}
            has_path = or_(*(_LATEST_LINK.contains(path, autoescape=True) for path in paths))
            found = {
                strip_url(known.link, volatile_names): known
                for known in self._select(has_path)
                if get_site(known.link) in old_sites
            }
            for position, row in batch:
                retitled = found.get(strip_url(row.url, volatile_names))
                if retitled and not _is_other_item(row, retitled) and _have_same_day(row, retitled):
                    self._claim(position, retitled)

    def _differ_in_tokens_only(self, row: Row, other_url: str, other: Row | KnownRow) -> bool:
        """Return True if two rows have the same day, and URLs that differ at most in origin and volatile parameters."""
        if strip_possible_tokens(row.url) != strip_possible_tokens(other_url) or not _have_same_day(row, other):
            return False
        names = find_differing_names(row.url, other_url)
        return not names or self._judge.are_volatile(row.url, names)

    def _has_own_title(self, position: int) -> bool:
        return sum(row.title == self._rows[position].title for row in self._rows) == 1

    def _claim(self, position: int, known: KnownRow) -> bool:
        """Pair a row with a stored row, and return True, unless another row of the page has been paired with that."""
        if known.id in self._claimed_ids:
            return False
        self._claimed_ids.add(known.id)
        self._known[position] = known
        del self.unknown[position]
        return True

    def _find(self, column: str, values: Iterable[str | None]) -> list[KnownRow]:
        wanted, found = set(map(sanitize_text, filter(None, values))), self._found[column]
        for batch in batched(wanted - found.keys()):
            self._look_up(_SELECT_BY[column], {column: batch})
        return sorted((known for value in wanted for known in found[value]), key=lambda known: known.id)

    def _look_up(self, query: Executable, values_by_column: dict[str, list[str]]) -> None:
        stored = self._connection.execute(query, {"list": self._list_id, **values_by_column}).all()
        for column, values in values_by_column.items():
            found: dict[str, list[KnownRow]] = {sanitize_text(value): [] for value in values}
            for known in stored:
                found.get(getattr(known, column), []).append(known)
            self._found[column] |= found

    def _select(self, condition: ColumnElement[bool]) -> Sequence[KnownRow]:
        return self._connection.execute(_SELECT.where(condition), {"list": self._list_id}).all()


def _is_other_item(row: Row, known: KnownRow) -> bool:
    """Return True if two rows have different guids, unless they are so alike that the feed's guids must have changed.

    They are so alike if they have the same title and date. Items that share a link must have a date for that.
    """
    if not (row.guid and known.guid_key) or known.guid_key == make_guid_key(row):
        return False
    is_alike = (row.title, row.published) == (known.title, known.published)
    return not is_alike or (not row.published and has_shared_link(row.url))


def _have_same_day(row: Row, other: Row | KnownRow) -> bool:
    """Return True unless both rows have a date, and the days differ."""
    return not (row.day and other.published) or row.day == other.published[:10]


def _may_be_relinked(row: Row, known: KnownRow) -> bool:
    """Return True if two rows with one title, and with the same day if both are dated, may be one under two links.

    Undated rows must be on different sites. A site may issue a report anew under the same title and the next number, so
    a fresh or undated row is another one if its link differs only in numbers.
    """
    is_dated = row.day and known.published
    if _is_other_item(row, known) or (not is_dated and get_site(row.url) == get_site(known.link)):
        return False
    is_renumbered = _SHORT_NUMBER.sub("0", strip_origin(row.url)) == _SHORT_NUMBER.sub("0", strip_origin(known.link))
    return not is_renumbered or bool(is_dated and row.day < utc_timestamp(-_FRESH_TIME)[:10])
