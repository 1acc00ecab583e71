"""Finds which pages and events match queries, by indexing a few of them in memory just as the search does.

So an alert agrees with a search on either back end, and loses nothing while the real index lags or is down. It can also
match a page that the index no longer has: one that was withdrawn, or one as it was before a change.
"""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from sqlalchemy import Connection, Row, select

from sitecrawler.extract.changes.comparison import FILES, PUBLISHED, TITLE, WITHDRAWN
from sitecrawler.items import Page
from sitecrawler.search import menus
from sitecrawler.search.embedded.memory_index import find_in_memory
from sitecrawler.search.query import SearchQuery
from sitecrawler.store.changes import Event
from sitecrawler.store.events import EventKind
from sitecrawler.store.page_pictures import add_alt_texts, find_alt_texts
from sitecrawler.store.schema import events, make_key


def find_matching_pages(connection: Connection, batch: Mapping[int, Page], query: SearchQuery) -> set[int]:
    """Return the keys of those pages of `batch` that match the query."""
    return find_in_memory(_remove_menus(connection, batch), [query])[0]


def find_matching_events(
    connection: Connection, batch: Sequence[Event], queries: Sequence[SearchQuery]
) -> list[set[int]]:
    """Return for each query the ids of the events whose page matches it, now or at any time since just before them."""
    pages = _remove_menus(connection, {event.id: event.page for event in batch if event.page})
    if not pages:
        return [set() for _ in queries]
    changes = _load_changes(connection, pages)
    versions: list[tuple[int, Page]] = []
    for event_id, page in pages.items():
        versions.append((event_id, page))
        for change in changes[make_key(page.url)]:
            if change.id >= event_id:
                page = undo_change(page, change.changes or {}, change.diff or "")
                versions.append((event_id, page))
    found = find_in_memory({number: page for number, (_, page) in enumerate(versions)}, queries)
    return [{versions[number][0] for number in numbers} for numbers in found]


def undo_change(page: Page, changes: Mapping[str, Sequence[Any]], diff: str) -> Page:
    """Return the page with the values and the lines that it had before a change, though not in their old order."""
    old = replace(page, fields=dict(page.fields), facts=dict(page.facts), markup=None)
    for name, (before, after) in changes.items():
        if name == TITLE:
            old.title = before or ""
        elif name not in (PUBLISHED, FILES, WITHDRAWN):
            _undo_value(old, name.removeprefix("fields."), before, after)
    lines = diff.split("\n")
    added, removed = ([line[1:] for line in lines if line.startswith(sign)] for sign in "+-")
    kept, other_kept = old.text.split("\n"), old.other_text.split("\n")
    for line in added:
        if line in kept:
            kept.remove(line)
        elif line in other_kept:  # It is a line of an attachment.
            other_kept.remove(line)
    old.text, old.other_text = "\n".join(kept + removed), "\n".join(other_kept)
    return old


def _undo_value(page: Page, name: str, before: Any, after: Any) -> None:
    """Put the old value back in the fact or the field of this name. One that is gone may have been either."""
    is_field = name in page.fields or after is None
    if name in page.facts or not is_field or after is None:
        page.facts.pop(name, None)
        page.facts |= {} if before is None else {name: before}
    if is_field:
        page.fields[name] = "" if before is None else str(before)


def _remove_menus(connection: Connection, batch: Mapping[int, Page]) -> dict[int, Page]:
    """Return the pages as an index gets them. A page with several events counts once, or it would pass for a menu."""
    by_key = {make_key(page.url): page for page in batch.values()}
    alt_texts = find_alt_texts(connection, by_key)
    distinct = {
        number: replace(page, other_text=add_alt_texts(page.other_text, alt_texts.get(key, ())))
        for number, (key, page) in enumerate(by_key.items())
    }
    known = menus.read_menus(connection, {page.site for page in distinct.values()})
    by_url = {page.url: page for page in menus.remove_menus(distinct, known).values()}
    return {key: by_url[page.url] for key, page in batch.items()}


def _load_changes(connection: Connection, pages: Mapping[int, Page]) -> dict[str, list[Row[*tuple[Any, ...]]]]:
    """Return by key the changes to these pages from the first of their events on, latest first."""
    keys = {make_key(page.url) for page in pages.values()}
    query = select(*events.c["id", "key", "changes", "diff"]).where(events.c.kind == EventKind.CHANGED)
    query = query.where(events.c.key.in_(keys), events.c.id >= min(pages)).order_by(events.c.id.desc())
    changes = defaultdict(list)
    for row in connection.execute(query):
        changes[row.key].append(row)
    return changes
