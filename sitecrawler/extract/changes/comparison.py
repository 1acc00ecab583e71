"""Decides whether a site has changed a page, and describes the change: its old and new values, and a diff."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from datetime import datetime
from pathlib import PurePosixPath

from sitecrawler.extract.changes import volatile
from sitecrawler.extract.changes.diff import format_diff
from sitecrawler.extract.changes.link_lines import find_file_links
from sitecrawler.extract.changes.text_edits import (
    MAX_SEARCHED_LENGTH,
    diff_texts,
    differs,
    find_edits,
    is_similar,
    measure_similarity,
    to_letters,
)
from sitecrawler.extract.lazy_regex import lazy_regex
from sitecrawler.extract.text import MIN_EDIT_OVERLAP, measure_overlap
from sitecrawler.items import ATTACHMENT_MARK, FactValue, Page

# These names in `changes` are the page's own. A field or fact that has one is given as `fields.NAME`.
TITLE, PUBLISHED, FILES, WITHDRAWN = _OWN_NAMES = ("title", "published", "files", "withdrawn")

ValueChanges = dict[str, list[FactValue | None]]

_NUMBER = lazy_regex(r"\d[\d,]*")


@dataclass(frozen=True, slots=True)
class Change:
    """Describes what a site has changed on a page. It is false if that is nothing."""

    # Maps the name of each changed value to `[old, new]`, where None means that there was or is none.
    values: ValueChanges = field(default_factory=dict)
    # This is a unified diff of the text, and then of the attachments' texts.
    diff: str = ""

    def __bool__(self) -> bool:
        return bool(self.values or self.diff)


@dataclass(frozen=True, slots=True)
class Hints:
    """Holds what a list knows about two versions of a page that they do not show themselves."""

    # The names of the values that the page's row has changed since `extractor` read the page.
    amended: Sequence[str] = ()
    extractor: str | None = None
    # The row's date is an age, such as "2 weeks ago", so the day that is worked out from it drifts.
    has_relative_date: bool = False
    # One of the versions lacks a file or, if the article may have further pages, one of those.
    is_partial: bool = False
    has_later_parts: bool = False


NO_HINTS = Hints()


def find_change(old: Page, new: Page, hints: Hints = NO_HINTS) -> Change:
    """Return what the site has changed between two versions of a page."""
    if hints.is_partial:
        old, new = _keep_shared_parts(old, new, hints), _keep_shared_parts(new, old, hints)
    if hints.has_relative_date:
        new = replace(new, published=old.published)
    # If another source has updated the page since, then it has reported this amendment.
    amended = hints.amended if hints.extractor in (None, old.extractor) else ()
    old_labels, new_labels = _get_labels(old), _get_labels(new)
    values: ValueChanges = {
        name: [old_labels.get(name), new_labels.get(name)]
        for name in amended
        if old_labels.get(name) != new_labels.get(name)
    }
    return (_compare_versions if is_read_alike(old, new) else _compare_readings)(old, new, values)


def is_read_alike(old: Page, new: Page) -> bool:
    """Return True if one config and one release have read both versions of a page."""
    return (old.extractor, old.list) == (new.extractor, new.list)


def _keep_shared_parts(page: Page, other: Page, hints: Hints) -> Page:
    urls = {file["url"] for file in other.files}
    text = other.text if hints.has_later_parts and page.text.startswith(other.text) else page.text
    return replace(page, text=text, files=[file for file in page.files if file["url"] in urls])


def _get_labels(page: Page) -> dict[str, str | None]:
    return {TITLE: page.title, PUBLISHED: page.published} | {_qualify(name): text for name, text in page.fields.items()}


def _compare_versions(old: Page, new: Page, row_changes: ValueChanges) -> Change:
    """Return what the site has changed between two versions of a page that were read in the same way."""
    diff = diff_texts(old, new)
    values = compare_headings(old, new) | compare_labels(old, new) | row_changes
    files, files_diff = _compare_files(old, new)
    if diff or values or files:  # Facts are read from these, so they do not change alone.
        values |= _compare_facts(old, new, values)
    return Change(values | files, "\n".join(filter(None, (diff, files_diff))))


def _compare_readings(old: Page, new: Page, row_changes: ValueChanges) -> Change:
    """Return what the site has surely changed between two versions that different extractors or configs have read.

    Either may take other parts of the page for its text. So a line counts only if it is nowhere on the other version,
    and a value only if both versions have one and the page itself has changed.
    """
    if "html" not in new.content_type and _get_digests(old) == _get_digests(new) and old.references == new.references:
        return Change(row_changes)
    old_visible, new_visible = _get_visible(old), _get_visible(new)
    if (old_visible, old.files) == (new_visible, new.files) and not row_changes:
        return Change()
    is_same_page = (
        min(measure_overlap(old.text, new_visible), measure_overlap(new.text, old_visible)) >= MIN_EDIT_OVERLAP
    )
    old_words, new_words = to_letters(old_visible), to_letters(new_visible)
    diff = diff_texts(old, new, (old_words, new_words)) if old.text and new.text and is_same_page else ""
    values = dict(row_changes)
    for name, (before, after) in compare_labels(old, new).items():
        before_words, after_words = to_letters(str(before or "")), to_letters(str(after or ""))
        was_shown, is_shown = before_words and before_words in old_words, after_words and after_words in new_words
        if was_shown and is_shown and after_words not in old_words and (diff or before_words not in new_words):
            values[name] = [before, after]
    old_digests, new_digests = _get_digests(old), _get_digests(new)
    if any(new_digests.get(url, digest) != digest for url, digest in old_digests.items()):
        files, files_diff = _compare_files(old, new)
        values, diff = values | files, "\n".join(filter(None, (diff, files_diff)))
    if diff or values:
        values |= {name: pair for name, pair in _compare_facts(old, new, values).items() if None not in pair}
    return Change(values, diff)


def compare_labels(old: Page, new: Page) -> ValueChanges:
    """Return the changes to a page's title, date and fields, which a list's row shows too."""
    values: ValueChanges = {}
    titles = volatile.remove_badges(old.title), volatile.remove_badges(new.title)
    if differs(old, new, *titles) and not volatile.differs_in_view_count(*titles):
        values[TITLE] = [old.title, new.title]
    if _has_new_date(old, new):
        values[PUBLISHED] = [old.published, new.published]
    for name in old.fields | new.fields:
        before, after = old.fields.get(name, ""), new.fields.get(name, "")
        if before == after or volatile.is_counter_name(name):
            continue
        old_text, new_text = ("".join(volatile.remove_volatile_lines([name, text])) for text in (before, after))
        is_counter = _is_shown_as_volatile(before, old) and _is_shown_as_volatile(after, new)
        if differs(old, new, old_text, new_text, name) and not is_counter:
            values[_qualify(name)] = [before or None, after or None]
    return values


def compare_headings(old: Page, new: Page) -> ValueChanges:
    """Return the change of title that only the heading of a list's page shows, as the page keeps its row's title."""
    if not (old.list and old.title == new.title and is_read_alike(old, new)) or old.other_text == new.other_text:
        return {}
    old_lines, new_lines = (
        dict.fromkeys(map(volatile.remove_badges, page.other_text.partition(ATTACHMENT_MARK)[0].split("\n")))
        for page in (old, new)
    )
    title = volatile.remove_badges(old.title)
    before = min((line for line in old_lines if title in line and is_similar(title, line)), key=len, default=None)
    if before is None or before in new_lines or title in old.text.split("\n"):
        return {}
    added = [line for line in new_lines if line not in old_lines and (title in line or is_similar(before, line))]
    after = max(added, key=lambda line: (title in line, measure_similarity(before, line)), default=before)
    is_changed = differs(old, new, before, after) and not volatile.differs_in_view_count(before, after)
    return {TITLE: [before, after]} if is_changed else {}


def _has_new_date(old: Page, new: Page) -> bool:
    """Return True if the page's date has changed, and is not read from a clock or from an age such as "3 hours ago"."""
    if not (old.published and new.published) or not differs(old, new, old.published[:19], new.published[:19]):
        return False
    if old.published[:10] == new.published[:10] and min(len(old.published), len(new.published)) == len("YYYY-MM-DD"):
        return False
    # A time since 1970 is written with this machine's offset, which daylight saving time changes.
    with suppress(ValueError):
        if datetime.fromisoformat(old.published) == datetime.fromisoformat(new.published):
            return False
    for page, day in ((old, old.published), (new, new.published)):
        visible = _get_visible(page)[:MAX_SEARCHED_LENGTH]
        stable = "\n".join(volatile.remove_volatile_lines(visible.split("\n")))
        if not volatile.mentions_day(stable, day) and (
            volatile.has_age(visible) or volatile.mentions_day(visible, day)
        ):
            return False
    return True


def _is_shown_as_volatile(value: str, page: Page) -> bool:
    """Return True if a field's value is a number that the page shows as a counter or a countdown."""
    if not _NUMBER.fullmatch(value):
        return False
    return value in _NUMBER.findall(" ".join(volatile.find_volatile(_get_visible(page))))


def _compare_facts(old: Page, new: Page, label_changes: ValueChanges) -> ValueChanges:
    """Return the changed facts. One that is a typed field counts only if that field has changed."""
    names = (name for name in old.facts | new.facts if old.facts.get(name) != new.facts.get(name))
    return {
        _qualify(name): [old.facts.get(name), new.facts.get(name)]
        for name in names
        if _qualify(name) in label_changes or name not in old.fields or name not in new.fields
    }


def _compare_files(old: Page, new: Page) -> tuple[ValueChanges, str]:
    """Return the names of the files that are gone and of those that are new, and a diff of their texts.

    Files are compared by content, since their links may hold tokens. Some sites stamp each download, so two files with
    the same text are equal too.
    """
    if not (old.files or new.files):
        return _compare_file_links(old, new), ""
    old_files, new_files = _describe_attachments(old), _describe_attachments(new)
    removed = [file for digest, file in old_files.items() if digest not in new_files]
    added = [file for digest, file in new_files.items() if digest not in old_files]
    old_lines, new_lines = (
        [line for _, text in files for line in text.split("\n") if line] for files in (removed, added)
    )
    hunks = list(find_edits(old, new, old_lines, new_lines)) if old_lines and new_lines else []
    have_texts = len(removed) == len(added) and all(text for _, text in (*removed, *added))
    if have_texts and not hunks:
        return {}, ""
    return {FILES: [[name for name, _ in removed], [name for name, _ in added]]}, format_diff(
        old_lines, new_lines, hunks
    )


def _compare_file_links(old: Page, new: Page) -> ValueChanges:
    """Return the labels of the links that lead to another file than before, for pages whose files are not saved."""
    old_links, new_links = (find_file_links(page.markup) if old.markup != new.markup else {} for page in (old, new))
    replaced = [label for label, names in old_links.items() if new_links.get(label, names) != names]
    return {FILES: [replaced, replaced]} if replaced else {}


def _describe_attachments(page: Page) -> dict[str, tuple[str, str]]:
    """Return the name and text of each file by its digest. A page that is itself a file is compared by its text.

    Files may share a name, such as "Download". If only some of those were read, it is unknown whose texts these are.
    """
    urls_by_name, texts_by_name = defaultdict(list), defaultdict(list)
    names = {file["url"]: file.get("title") or PurePosixPath(file["path"]).name for file in page.files}
    for url, name in names.items():
        urls_by_name[name].append(url)
    for name, text in page.attachment_texts:
        texts_by_name[name].append(text)
    texts: dict[str, str] = {}
    for name, urls in urls_by_name.items():
        if len(urls) == len(texts_by_name[name]):
            texts.update(zip(urls, texts_by_name[name], strict=True))
    digests = _get_digests(page)
    return {digests[url]: (name, texts.get(url, "")) for url, name in names.items() if url != page.url or not page.text}


def _get_digests(page: Page) -> Mapping[str, str]:
    """Return the folder of each file by its URL. That folder is named by a hash of the file's content."""
    return {file["url"]: file["path"].rpartition("/")[0] or file["path"] for file in page.files}


def _get_visible(page: Page) -> str:
    return f"{page.text}\n{page.other_text}"


def _qualify(name: str) -> str:
    return f"fields.{name}" if name in _OWN_NAMES else name
