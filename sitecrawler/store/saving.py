"""Saves the pages of crawls and lists: reads, merges, compares and writes them in the caller's transaction."""

import json
import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from difflib import SequenceMatcher

from sqlalchemy import Connection, update

from sitecrawler.extract.changes.comparison import (
    NO_HINTS,
    WITHDRAWN,
    Change,
    Hints,
    compare_headings,
    find_change,
    is_read_alike,
)
from sitecrawler.extract.main_text.layout import PERMALINK_SIGNS
from sitecrawler.extract.text import MIN_EDIT_OVERLAP, has_most_title_words, measure_overlap
from sitecrawler.items import Page, PageChange, RowState, utc_timestamp
from sitecrawler.store import outbox, page_pictures, pages
from sitecrawler.store.columns import dump_json, sanitize_text
from sitecrawler.store.schema import list_rows, make_key

# A list's page has this for its extractor once another source has reported an edit of it. The list then compares as it
# does after an upgrade, and so does not report the same edit again.
_OTHER_SOURCE = "other"
_SPACE_OR_PERMALINK = re.compile(rf"[\s{''.join(PERMALINK_SIGNS)}]+")


@dataclass(slots=True)
class SavedPages:
    """Holds how many of a batch of pages were new, changed and unchanged, and the URLs that deserve an event."""

    counts: Counter[PageChange] = field(default_factory=Counter)
    new_urls: list[str] = field(default_factory=list)
    # What the sites have changed, by URL. Pages that differ only in a counter, or in how they were read, are left out.
    changes: dict[str, Change] = field(default_factory=dict)


def save_pages(connection: Connection, batch: Sequence[Page], hints: Mapping[str, Hints] | None = None) -> SavedPages:
    """Merge each page with the one stored under its URL, and write and queue for the index those that differ.

    Write transactions are serialized, so no other crawl or list can store the same URL between the read and the write.
    `hints` are keyed by URL.
    """
    stored = pages.find_all(connection, [page.url for page in batch])
    saved, to_write, unchanged = SavedPages(), dict[str, Page](), dict[str, Page]()
    for page in batch:
        old = stored.get(page.url)
        merged, change, is_updated = _merge(page, old, hints.get(page.url, NO_HINTS) if hints else NO_HINTS)
        stored[page.url] = merged
        if old is None:
            saved.counts[PageChange.NEW] += 1
            saved.new_urls.append(page.url)
            to_write[page.url] = merged
            continue
        is_same = _get_content(old) == _get_content(merged)
        saved.counts[PageChange.CHANGED if is_updated else PageChange.UNCHANGED] += 1
        if change:
            saved.changes[page.url] = change
        if is_same and _get_metadata(old) == _get_metadata(merged):
            unchanged[page.url] = merged
        else:
            to_write[page.url] = merged
        if old.list and not page.list and (is_updated or old.withdrawn_at or _find_missing_lines(old, page)):
            refetch_rows(connection, page.url)
    pages.save(connection, list(to_write.values()))
    outbox.add(connection, list(to_write))
    pages.touch(connection, {url: page.depth for url, page in unchanged.items()})
    page_pictures.update(connection, {url: page.page_images for url, page in unchanged.items() if page.page_images})
    return saved


def merge_page(page: Page, old: Page | None) -> Page:
    """Return the record that results when `page` is saved over the stored page `old`, which is None for a new URL.

    `page` wins, unless `old` was changed by a later response. But a URL may be crawled and also be on several lists,
    and each source removes nothing of another's: the first list keeps its date and fields, and a crawl only edits a
    list's text. `changed_at` advances only if the title, text, date, fields or files change in more than a counter.
    """
    return _merge(page, old, NO_HINTS)[0]


def describe_change(old: Page, new: Page, hints: Hints = NO_HINTS) -> Change:
    """Return what the site has changed between two versions of a page. A return after a withdrawal is a change."""
    change = Change() if _is_only_reread(old, new) and not hints.amended else find_change(old, new, hints)
    if old.withdrawn_at and not new.withdrawn_at:
        return Change({WITHDRAWN: [True, False], **change.values}, change.diff)
    return change


def _merge(page: Page, old: Page | None, hints: Hints) -> tuple[Page, Change, bool]:
    """Return the merged page, what its site has changed, and whether its `changed_at` has been advanced."""
    if old is None:
        return replace(page, first_seen=page.fetched_at, changed_at=page.fetched_at, duplicate_of=None), Change(), True
    if page.list == old.list and page.fetched_at < old.changed_at <= utc_timestamp():
        return replace(old, depth=page.depth), Change(), False  # Another run has stored a later response.
    merged = _combine(page, old)
    is_same = _get_content(merged) == _get_content(old) and merged.withdrawn_at == old.withdrawn_at
    if is_same and not compare_headings(old, page):
        return merged, Change(), False
    if old.list and page.list != old.list:
        # Another source may fill in a list's missing date, fields and files, and that is no change.
        seen = replace(merged, list=old.list, published=old.published, fields=old.fields, markup=page.markup)
        seen.files = merged.files if old.files else []
        change = describe_change(old, seen, replace(hints, amended=()))
        is_noise = not change and _get_content(seen) == _get_content(merged) and merged.extractor == old.extractor
        if change and old.extractor:
            merged.extractor = _OTHER_SOURCE
    else:
        change = describe_change(old, merged, hints)
        is_noise = not (change or hints.is_partial) and is_read_alike(old, merged)
    if is_updated := bool(change) or not (is_noise or _is_only_reread(old, page)):
        merged.changed_at, merged.duplicate_of = page.fetched_at, None
    return merged, change, is_updated


def _combine(page: Page, old: Page) -> Page:
    """Return `page` with all that it must keep of the stored page."""
    merged = replace(page, first_seen=old.first_seen, changed_at=old.changed_at, duplicate_of=old.duplicate_of)
    if page.references is None:
        merged.references = old.references
    if old.text and old.list and not page.list:
        merged.title, merged.extractor = old.title, old.extractor
        is_reread = _is_only_reread(old, page)
        text, merged.other_text = (old.text, old.other_text) if is_reread else _apply_edits(old, page)
        # Neither markup fits a text that is made of both. The list then fetches the page again.
        markups = {page.text: page.markup} | ({old.text: old.markup} if old.markup else {})
        merged.set_content(text, markups.get(text))
    elif old.text and page.list and not page.text and page.list != old.list:
        merged.title, merged.other_text = old.title, old.other_text
        merged.set_content(old.text, old.markup)
    if old.list and page.list != old.list:
        merged.list, merged.published = old.list, old.published or page.published
        merged.fields, merged.files = page.fields | old.fields, page.files or old.files
        merged.title = old.title if old.text else merged.title
        merged.withdrawn_at = None if page.list else old.withdrawn_at
        _merge_facts(merged, old, page)
        if old.files and not page.files:
            merged.other_text = old.other_text  # It includes the text of the attachments.
    return merged


def _merge_facts(merged: Page, listed: Page, page: Page) -> None:
    """Give a list's page the facts of both sources. The list's win, unless they are read from a text now edited."""
    is_edited = merged.text != listed.text
    kept = [name for name in listed.facts if not is_edited or name in listed.fields or name not in page.facts]
    merged.facts = page.facts | {name: listed.facts[name] for name in kept}
    quotes = {name: listed.fact_quotes[name] for name in kept if name in listed.fact_quotes}
    merged.fact_quotes = {name: quote for name, quote in page.fact_quotes.items() if name not in kept} | quotes


def _is_only_reread(old: Page, page: Page) -> bool:
    """Return True if `old` is of format 4, and the site has not edited it, however differently `page` reads now.

    That is so if each one's main text is somewhere on the other, or if they are one document by its digest.
    """
    if old.extractor or not page.extractor:
        return False
    if page.references and page.references == old.references and "html" not in page.content_type:
        return True
    return not _find_missing_lines(old, page) and (
        bool(old.list and not page.list) or not _find_missing_lines(page, old)
    )


def _apply_edits(listed: Page, crawled: Page) -> tuple[str, str]:
    """Apply the edits that a crawl has found to the text that a list stored, and return `(text, other_text)`.

    The list's config selected that text, and may have joined it from several pages. Overwriting would undo both. If the
    crawl found a wholly different page, the list's texts are returned unchanged.
    """
    if _is_different_page(listed, crawled):
        return listed.text, listed.other_text  # The list checks for an error page when it fetches this again.
    old_lines = listed.text.split("\n")
    old_set, missing = set(old_lines), set(_find_missing_lines(listed, crawled))
    # Digits are ignored, so that a line outside the list's text stays outside it when its view counter changes.
    outside = {_strip_digits(line) for line in (listed.title, *listed.other_text.split("\n"))}
    new_lines = [line for line in crawled.text.split("\n") if line in old_set or _strip_digits(line) not in outside]
    lines = []
    for _, start, end, new_start, new_end in SequenceMatcher(None, old_lines, new_lines).get_opcodes():
        removed, added = old_lines[start:end], new_lines[new_start:new_end]
        may_be_from_later_pages = start > 0 and end == len(old_lines) and not added
        if removed == added or may_be_from_later_pages:
            lines += removed
        else:
            added = [line for line in added if line not in old_set]
            # A line that has only been extended still appears on the page, but its new form replaces it.
            lines += [line for line in removed if line not in missing and not any(line in new for new in added)]
            lines += added
    text = "\n".join(filter(None, lines))
    if not text or text == listed.text:
        return listed.text, listed.other_text
    used = set(lines)
    return text, "\n".join(line for line in f"{crawled.text}\n{crawled.other_text}".split("\n") if line not in used)


def _is_different_page(listed: Page, crawled: Page) -> bool:
    """Return True if the crawled page is no edit of the list's page, since the title and most of the text are gone."""
    visible = f"{crawled.title}\n{crawled.text}\n{crawled.other_text}"
    had_title = has_most_title_words(listed.title, f"{listed.text}\n{listed.other_text}")
    lost_title = had_title and not has_most_title_words(listed.title, visible)
    return lost_title and measure_overlap(listed.text, visible) < MIN_EDIT_OVERLAP


def _find_missing_lines(page: Page, other: Page) -> list[str]:
    """Return the lines of a page's text that appear nowhere on `other`, ignoring whitespace and permalink signs."""
    visible = f"{other.title}\n{other.text}\n{other.other_text}"
    same_lines, unspaced = set(visible.split("\n")), _strip_whitespace(visible)
    lines = (line for line in page.text.split("\n") if line not in same_lines)
    return [line for line in lines if any(_strip_whitespace(cell) not in unspaced for cell in line.split("\t"))]


def _strip_whitespace(text: str) -> str:
    return _SPACE_OR_PERMALINK.sub("", text)


def _strip_digits(line: str) -> str:
    return "".join(char for char in line if not char.isdigit())


def refetch_rows(connection: Connection, url: str) -> None:
    """Make every list fetch the page at `url` again. Only a list can update its fields and files, or withdraw it."""
    is_stored = (list_rows.c.key == make_key(url)) & (list_rows.c.state == RowState.STORED)
    connection.execute(update(list_rows).where(is_stored).values(due_at=utc_timestamp(), attempts=0))


def _get_content(page: Page) -> tuple[object, ...]:
    """Return a page's title, text, date, fields and files as they are stored. Changing one updates `changed_at`."""
    files = [{key: value for key, value in file.items() if key != "title"} for file in page.files]
    fields_and_files = json.loads(dump_json([page.fields, files]))
    return sanitize_text(page.title), sanitize_text(page.text), page.published, fields_and_files


def _get_metadata(page: Page) -> tuple[object, ...]:
    """Return the values whose change is stored but does not update `changed_at`."""
    canonical = None if page.list else page.canonical  # A list does not read rel=canonical.
    texts = [sanitize_text(text) for text in (page.other_text, *(file.get("title", "") for file in page.files))]
    facts = json.loads(dump_json([page.facts, page.fact_quotes]))
    read_as = page.list, page.content_type, page.extractor
    return texts, facts, page.markup, read_as, canonical, page.references, page.withdrawn_at
