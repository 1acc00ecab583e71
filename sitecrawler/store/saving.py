"""The one way in which pages enter the store: read, merge, compare and write, in the caller's transaction."""

import json
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from difflib import SequenceMatcher

from sqlalchemy import Connection, update

from sitecrawler.extract.text import MIN_EDIT_OVERLAP, contains_title, measure_overlap
from sitecrawler.items import Page, PageChange, RowState, utc_timestamp
from sitecrawler.store import outbox, pages
from sitecrawler.store.columns import dump_json, sanitize_text
from sitecrawler.store.schema import list_rows, make_key


def save_pages(connection: Connection, batch: Sequence[Page]) -> Counter[PageChange]:
    """Merge each page with what is stored under its URL, write what differs, and count the changes.

    Writers take turns, so no other crawl or list can store the same URL between the read and the write.
    """
    stored = pages.find_all(connection, [page.url for page in batch])
    changes, to_write, unchanged = Counter[PageChange](), dict[str, Page](), dict[str, Page]()
    for page in batch:
        old = stored.get(page.url)
        merged = stored[page.url] = merge_page(page, old)
        is_same = old is not None and _content(old) == _content(merged)
        changes[PageChange.UNCHANGED if is_same else PageChange.CHANGED if old else PageChange.NEW] += 1
        if old and is_same and _context(old) == _context(merged):
            unchanged[page.url] = merged
        else:
            to_write[page.url] = merged
        if old and old.list and not page.list and (not is_same or _lost_lines(old, page)):
            _refetch_rows(connection, page.url)
    pages.save(connection, list(to_write.values()))
    outbox.add(connection, list(to_write))
    pages.touch(connection, {url: page.depth for url, page in unchanged.items()})
    pages.save_page_images(connection, {url: page.page_images for url, page in unchanged.items() if page.page_images})
    return changes


def merge_page(page: Page, old: Page | None) -> Page:
    """Return the record that results when `page` is saved over `old`.

    A URL may be crawled and be on several lists. Each adds to the record, and none takes away what another found.
    """
    if old is None:
        return replace(page, first_seen=page.fetched_at, changed_at=page.fetched_at, duplicate_of=None)
    if page.list == old.list and page.fetched_at < old.changed_at <= utc_timestamp():
        return replace(old, depth=page.depth)  # another run has stored a later reply
    merged = replace(page, first_seen=old.first_seen, changed_at=old.changed_at, duplicate_of=old.duplicate_of)
    if page.references is None:
        merged.references = old.references
    if old.text and old.list and not page.list:
        merged.title = old.title
        merged.text, merged.other_text = _with_edits(old, page)
    elif old.text and page.list and not page.text and page.list != old.list:
        merged.title, merged.text, merged.other_text = old.title, old.text, old.other_text
    if old.list and page.list != old.list:
        merged.list, merged.published = old.list, old.published or page.published
        merged.fields, merged.files = page.fields | old.fields, page.files or old.files
        if old.files and not page.files:
            merged.other_text = old.other_text  # it has the files' text
    if _content(merged) != _content(old):
        merged.changed_at, merged.duplicate_of = page.fetched_at, None
    return merged


def _with_edits(listed: Page, crawled: Page) -> tuple[str, str]:
    """Apply to a list's text the edits that a crawl has found, and return the main and the other text.

    The list's config picked that text, and may have joined it from several pages. The crawl's text would undo both.
    """
    visible = f"{crawled.title}\n{crawled.text}\n{crawled.other_text}"
    had_its_title = contains_title(listed.title, f"{listed.text}\n{listed.other_text}")
    if (
        had_its_title
        and not contains_title(listed.title, visible)
        and measure_overlap(listed.text, visible) < MIN_EDIT_OVERLAP
    ):
        return listed.text, listed.other_text  # no edit, but another page. The list judges it when it reads it again
    before, lost = listed.text.split("\n"), set(_lost_lines(listed, crawled))
    own, outside = set(before), {_without_digits(line) for line in (listed.title, *listed.other_text.split("\n"))}
    # A line outside the list's text stays outside it when its view counter moves.
    after = [line for line in crawled.text.split("\n") if line in own or _without_digits(line) not in outside]
    lines = []
    for _, start, end, new_start, new_end in SequenceMatcher(None, before, after).get_opcodes():
        removed, added = before[start:end], after[new_start:new_end]
        if removed == added or (end == len(before) and start > 0 and not added):  # the end may be from later pages
            lines += removed
        else:
            lines += [line for line in removed if line not in lost] + [line for line in added if line not in own]
    if (text := "\n".join(filter(None, lines))) == listed.text or not text:
        return listed.text, listed.other_text
    taken = set(lines)
    return text, "\n".join(line for line in f"{crawled.text}\n{crawled.other_text}".split("\n") if line not in taken)


def _lost_lines(listed: Page, crawled: Page) -> list[str]:
    visible = "".join(f"{crawled.title}{crawled.text}{crawled.other_text}".split())
    return [line for line in listed.text.split("\n") if "".join(line.split()) not in visible]


def _without_digits(line: str) -> str:
    return "".join(char for char in line if not char.isdigit())


def _refetch_rows(connection: Connection, url: str) -> None:
    """Have the lists read an edited page again. Only their configs can update its fields and attachments."""
    is_stored = (list_rows.c.key == make_key(url)) & (list_rows.c.state == RowState.STORED)
    connection.execute(update(list_rows).where(is_stored).values(due_at=utc_timestamp(), attempts=0))


def _context(page: Page) -> tuple[object, ...]:
    """Return what is stored when it changes, but does not move `changed_at`. A list reads no rel=canonical."""
    return (
        sanitize_text(page.other_text),
        page.list,
        page.content_type,
        None if page.list else page.canonical,
        page.references,
    )


def _content(page: Page) -> tuple[object, ...]:
    """Return what moves `changed_at`, in the form in which it is stored."""
    return (
        sanitize_text(page.title),
        sanitize_text(page.text),
        page.published,
        json.loads(dump_json([page.fields, page.files])),
    )
