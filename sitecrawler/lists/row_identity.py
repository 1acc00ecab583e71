"""Recognises the rows of a list page among those that the list has stored, so that no old row is taken for a new one.

A row is known by the best identity that it has: its guid, else its URL without volatile tokens, else its title and
date. Taking two rows for one would lose a notice in silence, so each weaker rule needs evidence from the whole page.
"""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple
from urllib.parse import urlsplit

import sqlalchemy
from sqlalchemy import ColumnElement, Connection, bindparam, func, or_, select

from sitecrawler.extract.urls import get_site, strip_origin
from sitecrawler.items import Novelty, Row
from sitecrawler.lists.row_urls import has_shared_link, make_shared_link_url
from sitecrawler.store.bulk import batched
from sitecrawler.store.schema import list_rows, make_key

KnownRow = sqlalchemy.Row[*tuple[Any, ...]]
# A URL without its origin: the path with any fragment, and the `name=value` pairs of the query.
StrippedUrl = tuple[str, frozenset[str]]

# A site is taken to have changed all its links if this many rows of a page are known only by their title and date.
_MIN_RELINKED_ROWS = 3
# A parameter may be volatile if it has one of these names, or a value as long as a timestamp.
_TOKEN_NAME = re.compile(
    r"_\w?|[rtv]|ts|rnd|p|pn|.*(?:time|stamp|rand|token|sign|nonce|cache|expire|page|from).*", re.I
)
_MIN_TOKEN_LENGTH = 10
_SHORT_NUMBER = re.compile(r"(?<!\d)\d{1,9}(?!\d)")

_LATEST_LINK = func.coalesce(list_rows.c.link, list_rows.c.url)
_SELECT = select(
    *list_rows.c["id", "key", "url", "guid_key", "title", "published", "state", "stored_at", "novelty"],
    _LATEST_LINK.label("link"),
).where(list_rows.c.list_id == bindparam("list"))
_SELECT_BY = {
    name: _SELECT.where(list_rows.c[name].in_(bindparam("values", expanding=True)))
    for name in ("key", "guid_key", "title")
}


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
        self._titles_by_url: dict[frozenset[str], dict[StrippedUrl, set[str]]] = {}

    def get_result(self) -> list[MatchedRow]:
        """Return the page's rows with their stored forms, leaving out those that only repeat another."""
        kept = sorted(self._known.keys() | self.unknown.keys())
        return [MatchedRow(self._rows[position], self._known.get(position)) for position in kept]

    def match_guids(self) -> None:
        """Pair the rows that have the same guid, unless all else differs, as when a feed numbers its items from 1."""
        found = {known.guid_key: known for known in self._find("guid_key", map(make_guid_key, self._rows))}
        for position, row in list(self.unknown.items()):
            known = found.get(make_guid_key(row))
            if not known:
                continue
            if (
                row.title == known.title
                or row.published == known.published
                or _split_url(row.url) == _split_url(known.link)
            ):
                self._claim(position, known)

    def match_urls(self) -> None:
        """Pair the rows that have the same URL, unless their guids show them to be different items."""
        found = {known.url: known for known in self._find("key", (make_key(row.url) for row in self.unknown.values()))}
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

    def find_by_title(self) -> dict[str, list[KnownRow]]:
        """Return the stored rows that have the title of an unknown row, grouped by title, in the order found."""
        by_title = defaultdict(list)
        for known in sorted(self._find("title", (row.title for row in self.unknown.values())), key=lambda row: row.id):
            by_title[known.title].append(known)
        return by_title

    def match_urls_without_tokens(self, same_titled: dict[str, list[KnownRow]]) -> None:
        """Pair the rows whose URLs differ only in their origin, as after a move, or in volatile query parameters.

        Rows that have kept their title and day show what varies. That is then ignored in the page's other rows too,
        which finds a row that was retitled meanwhile.
        """
        volatile_names, old_sites = set[str](), set[str]()
        for position, row in list(self.unknown.items()):
            for known in same_titled.get(row.title, ()):
                names = None if _is_other_item(row, known) else self._find_volatile_names(row, known.link, known)
                if names is not None and self._claim(position, known):
                    volatile_names |= names
                    old_sites.add(get_site(known.link))
                    break
        self._drop_repeats()
        if old_sites:
            self._match_retitled(volatile_names, old_sites)

    def match_titles_and_dates(self, same_titled: dict[str, list[KnownRow]], relinked_through: int) -> bool:
        """Pair the rows that have the same title and day, if their site has changed its links, and return if it has.

        Notices may share a title and a day. So it takes several rows with titles of their own to show such a change,
        and they must outnumber the rows that have kept their links.
        """
        candidates = {
            position: [known for known in same_titled.get(row.title, ()) if _may_be_relinked(row, known)]
            for position, row in self.unknown.items()
        }
        evidence = {
            found[0].id
            for position, found in candidates.items()
            if len(found) == 1 and found[0].id not in self._claimed_ids and self._has_own_title(position)
        }
        is_relinked = len(evidence) >= _MIN_RELINKED_ROWS and len(evidence) > len(self._known)
        # Of several rows with one title and day, the lower ones on the page are the older.
        for position in sorted(candidates, reverse=True):
            for known in candidates[position]:
                if (is_relinked or known.id <= relinked_through) and self._claim(position, known):
                    break
        return is_relinked

    def _drop_repeats(self) -> None:
        """Leave out each unknown row that is another row of the page with other tokens, as a pinned row may be."""
        earlier: dict[tuple[str, str | None], list[Row]] = defaultdict(list)
        for position in (*self._known, *self.unknown):
            row = self._rows[position]
            namesakes = earlier[row.title, row.guid]
            if position in self.unknown and any(self._find_volatile_names(row, old.url, old) for old in namesakes):
                del self.unknown[position]
            elif "?" in row.url:
                namesakes.append(row)

    def _match_retitled(self, volatile_names: set[str], old_sites: set[str]) -> None:
        """Pair the rows whose URLs equal those stored from `old_sites` but for the origin and the volatile names."""
        for batch in batched(list(self.unknown.items()), 50):
            paths = {urlsplit(row.url).path for _, row in batch}
            has_path = or_(*(_LATEST_LINK.contains(path, autoescape=True) for path in paths))
            found = {
                _strip_url(known.link, volatile_names): known
                for known in self._select(has_path)
                if get_site(known.link) in old_sites
            }
            for position, row in batch:
                retitled = found.get(_strip_url(row.url, volatile_names))
                if retitled and not _is_other_item(row, retitled) and _have_same_day(row, retitled):
                    self._claim(position, retitled)

    def _find_volatile_names(self, row: Row, other_url: str, other: Row | KnownRow) -> set[str] | None:
        """Return the volatile parameters in which the URLs of two rows with one title differ, or None if more differs.

        A parameter is volatile if it looks like a token, and if the page's URLs that have it differ without it too.
        """
        (path, parameters), (other_path, other_parameters) = _split_url(row.url), _split_url(other_url)
        if path != other_path or not _have_same_day(row, other):
            return None
        differing = [parameter.partition("=") for parameter in parameters ^ other_parameters]
        if not all(_TOKEN_NAME.fullmatch(name) or len(value) >= _MIN_TOKEN_LENGTH for name, _, value in differing):
            return None
        names = {name for name, _, _ in differing}
        if not names:
            return names
        if (volatile := frozenset(names)) not in self._titles_by_url:
            self._titles_by_url[volatile] = _group_titles_by_url(self._rows, names)
        titles_by_url, own = self._titles_by_url[volatile], _strip_url(row.url, names)
        # A row that is alone needs something left in its URL to identify it.
        can_identify = len(titles_by_url) > 1 or (len(self._rows) == 1 and (own[1] or re.search(r"\d", path)))
        # A pinned row may be on the page twice, under two titles.
        are_distinct = (
            2 * len(titles_by_url) > sum(map(len, titles_by_url.values())) and len(titles_by_url.get(own, ())) <= 1
        )
        return names if can_identify and are_distinct else None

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
        batches = ({"list": self._list_id, "values": batch} for batch in batched(set(filter(None, values))))
        return [known for batch in batches for known in self._connection.execute(_SELECT_BY[column], batch)]

    def _select(self, condition: ColumnElement[bool]) -> Sequence[KnownRow]:
        return self._connection.execute(_SELECT.where(condition), {"list": self._list_id}).all()


def _is_other_item(row: Row, known: KnownRow) -> bool:
    """Return True if two rows have different guids, unless equal titles and dates show that guids keep changing."""
    has_other_guid = row.guid and known.guid_key and known.guid_key != make_guid_key(row)
    return bool(has_other_guid) and not (row.published and (row.title, row.published) == (known.title, known.published))


def _have_same_day(row: Row, known: Row | KnownRow) -> bool:
    """Return True unless both rows have a date, and the days differ."""
    return not (row.published and known.published) or row.published[:10] == known.published[:10]


def _may_be_relinked(row: Row, known: KnownRow) -> bool:
    """Return True if two rows with one title may be the same row under different links.

    They must have the same day, or be undated and on different sites. Links that differ only in a number, on one site,
    are those of two articles.
    """
    is_same_site = get_site(row.url) == get_site(known.link)
    if _is_other_item(row, known) or not _have_same_day(row, known):
        return False
    if is_same_site and not (row.published and known.published):
        return False
    return _SHORT_NUMBER.sub("0", strip_origin(row.url)) != _SHORT_NUMBER.sub("0", strip_origin(known.link))


def _group_titles_by_url(rows: Sequence[Row], names: set[str]) -> dict[StrippedUrl, set[str]]:
    """Return the titles of the rows that have any of these parameters, grouped by their URLs without them.

    If no row has one, as when a site has dropped them, all rows count.
    """
    having = [row for row in rows if _strip_url(row.url, names) != _split_url(row.url)]
    titles = defaultdict(set)
    for row in having or rows:
        titles[_strip_url(row.url, names)].add(row.title)
    return titles


def _split_url(url: str) -> StrippedUrl:
    """Return a URL's path with any fragment that names a page, and the `name=value` pairs of its query."""
    parts = urlsplit(url)
    fragment = "" if has_shared_link(url) else parts.fragment
    return f"{parts.path}#{fragment}", frozenset(filter(None, parts.query.split("&")))


def _strip_url(url: str, names: set[str]) -> StrippedUrl:
    """Return what identifies a row in its URL: the path, and the query's parameters except those in `names`."""
    path, parameters = _split_url(url)
    return path, frozenset(parameter for parameter in parameters if parameter.partition("=")[0] not in names)
