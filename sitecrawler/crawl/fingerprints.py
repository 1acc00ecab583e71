"""Tells whether a page says anything that no earlier page of the crawl has said. `traps.py` acts on the answer.

A page has three fingerprints: of its whole content, of that without dates, and of that without the words of its URLs.
"""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from enum import IntEnum
from itertools import takewhile
from typing import NamedTuple
from urllib.parse import unquote

from sitecrawler.extract.dates.formats import MONTH
from sitecrawler.extract.keywords import ENGLISH_WEEKDAY
from sitecrawler.extract.links.images import is_image_url
from sitecrawler.extract.responses.file_types import get_extension
from sitecrawler.extract.urls import get_site, strip_origin

# When the fingerprints are forgotten, pages only seem newer than they are, which loses none.
_MAX_FINGERPRINTS = 300_000
# A page with more text than this is compared only as it stands.
_MAX_TEXT_LENGTH = 20_000
_MEDIA_EXTENSIONS = frozenset("flv m4a mov mp3 mp4 ogg wav webm".split())
_WORD = re.compile(r"[0-9a-z]+|[^\W0-9a-z_]+")
_DATE_NAME = re.compile(rf"{MONTH}|{ENGLISH_WEEKDAY}")
_ORDINAL = re.compile(r"(?<=\d)(?:st|nd|rd|th)\b|(?<=\d-)w(?=\d)")
_CLOCK = re.compile(r"\b\d\d?:\d\d:\d\d\b")
_DATE_UNITS = frozenset("年 月 日 week year".split())
_MAX_WEEK = 53


class Originality(IntEnum):
    """Enumerates how much of a page is new to the crawl, from least to most."""

    COPY = 0
    # It differs from an earlier page only in dates, as the empty pages of a calendar do.
    DATES = 1
    # It differs from an earlier page only in words and numbers that are in its URL or its links, such as "Page 7".
    URL_WORDS = 2
    NEW = 3


class PageParts(NamedTuple):
    """Holds the parts of a page that are compared, whether it has just been parsed or is read from the store."""

    title: str
    text: str
    other_text: str
    hrefs: Sequence[str]
    images: Sequence[str]
    references: Sequence[str]


class Comparison(NamedTuple):
    """Holds what a page adds to the crawl, and what it repeats."""

    originality: Originality
    # The URL of the page with the shortest path that has the same fingerprint, which may be this page.
    original: str
    fingerprint: int = 0


class FingerprintIndex:
    """Remembers the fingerprints of the pages that one worker has compared in one run."""

    def __init__(self) -> None:
        self._originals: dict[int, str] = {}
        self._outlines: set[int] = set()

    def compare(self, url: str, page: PageParts, *, is_in_loop: bool = False) -> Comparison:
        """Return how the page differs from those before it, and remember it.

        If its URL `is_in_loop`, a number or a picture's query is taken for a counter or a captcha, and not for content.
        """
        if len(self._originals) > _MAX_FINGERPRINTS:
            self._originals.clear()
            self._outlines.clear()
        site, media = get_site(url), _find_media(url, page)
        # Outside the main text, a number is likely to be a clock or a visitor counter.
        other_text = page.other_text.encode(errors="ignore").translate(None, b"0123456789")
        exact = hash((site, media, page.title, page.text, other_text))
        if original := self._find_original(exact, url):
            return Comparison(Originality.COPY, original, exact)
        # Reading all of a page's words is slow, and a new title or number of lines shows as well that it is new.
        title_words, own_words = _split_words(page.title), _find_url_words([url])
        title = (word for word in title_words if word not in own_words and not _may_be_date(word))
        outline = hash((*title, page.text.count("\n")))
        if outline not in self._outlines or len(page.text) > _MAX_TEXT_LENGTH:
            self._outlines.add(outline)
            return Comparison(Originality.NEW, url)

        lines = [title_words, *map(_split_words, _CLOCK.sub("", page.text).splitlines())]
        other_words = [word for word in _split_words(page.other_text) if not _may_be_date(word)]
        undated = hash((Originality.DATES, site, media, *_remove_dates(lines, own_words), *other_words))
        url_words = own_words | _find_url_words(page.hrefs)
        words = [word for line in (*lines, other_words) for word in line if word not in url_words]
        if is_in_loop:
            words, media = [word for word in words if word.isalpha()], frozenset(m.partition("?")[0] for m in media)
        plain = hash((Originality.URL_WORDS, site, media, *words))
        undated_original, plain_original = self._find_original(undated, url), self._find_original(plain, url)
        if undated_original:
            return Comparison(Originality.DATES, undated_original, undated)
        return (
            Comparison(Originality.URL_WORDS, plain_original, plain)
            if plain_original
            else Comparison(Originality.NEW, url)
        )

    def _find_original(self, fingerprint: int, url: str) -> str | None:
        """Return the URL with the shortest path that has this fingerprint, or None if only `url` has had it."""
        original = self._originals.setdefault(fingerprint, url)
        if original == url:
            return None
        if count_segments(url) < count_segments(original):
            original = self._originals[fingerprint] = url
        return original


def count_segments(url: str) -> int:
    return url.partition("?")[0].count("/") - 2


def is_date_name(word: str) -> bool:
    """Return whether a word in lower case is the English name of a month or a weekday.

    Other languages need no list, since a calendar soon runs out of new names.
    """
    return _DATE_NAME.fullmatch(word) is not None


def find_fresh_parameters(url: str, hrefs: Sequence[str]) -> set[str]:
    """Return each `name=value` that is not in `url` but in most of its page's queries, as a new session id is."""
    queries = [href.partition("?")[2] for href in hrefs if "?" in href]
    counts = Counter(parameter for query in queries for parameter in query.split("&"))
    common = {parameter for parameter, count in counts.items() if count > max(len(queries) / 2, 1)}
    return common.difference(url.partition("?")[2].split("&"))


def _may_be_date(word: str) -> bool:
    return word.isdigit() or is_date_name(word)


def _split_words(text: str) -> list[str]:
    return _WORD.findall(_ORDINAL.sub("", text.lower()))


def _find_url_words(urls: Iterable[str]) -> set[str]:
    """Return the words in the URLs' paths and queries, as they stand and after each round of decoding."""
    text = " ".join(map(strip_origin, urls))
    words = set(_split_words(text))
    while (decoded := unquote(text)) != text:
        text = decoded
        words.update(_split_words(text))
    return words


def _remove_dates(lines: list[list[str]], url_words: set[str]) -> tuple[str, ...]:
    """Return a page's words without years, months, weekdays, and the numbers of days and weeks.

    A small number counts as a day only beside a date, in the URL, or in a run such as a month's grid. So a price or a
    temperature stays.
    """
    years: set[int] = set()
    numbered: list[tuple[str, int | None, bool]] = []
    for line in lines:
        has_date_word = any(word in _DATE_UNITS or is_date_name(word) for word in line)
        numbers = [int(word) if word.isascii() and word.isdigit() and len(word) <= 4 else None for word in line]
        for index, number in enumerate(numbers):
            if number is not None and len(line[index]) >= 3 and _is_year(line, index):
                years.update((number - 1, number, number + 1))
        has_date = has_date_word or not years.isdisjoint(numbers)
        numbered += ((word, number, has_date) for word, number in zip(line, numbers, strict=True))
    url_numbers = {int(word) for word in url_words if word.isdecimal() and len(word) <= 2}
    sequence = [-9, *(number for _, number, _ in numbered if number is not None), -9]
    words, position = [], 0
    for word, number, has_date in numbered:
        if number is None:
            if not is_date_name(word):
                words.append(word)
            continue
        position += 1
        before, after = sequence[position - 1], sequence[position + 1]
        is_in_run = number in (before + 1, after - 1) or (number >= 28 and after == 1) or (before >= 28 and number == 1)
        if not (number in years or (number <= _MAX_WEEK and (has_date or is_in_run or number in url_numbers))):
            words.append(word)
    return tuple(words)


def _is_year(line: list[str], index: int) -> bool:
    """Return whether the number at `index` is a recent year, or stands beside a month, a day or a word for a year."""
    if 1900 <= int(line[index]) <= 2099:
        return True
    before, after = line[max(index - 2, 0) : index], line[index + 1 : index + 3]
    if any(word in _DATE_UNITS or is_date_name(word) for word in (*before, *after[:1])):
        return True
    return any(len(pair) == 2 and all(word.isdigit() and len(word) <= 2 for word in pair) for pair in (before, after))


def _find_media(url: str, page: PageParts) -> frozenset[str]:
    """Return the page's pictures, recordings and links to other sites, since it may differ in nothing else.

    They are written so that they stay the same if the page is served under another path or with another session id.
    """
    site = get_site(url)
    host = site.partition(":")[0]
    media = {*page.images}
    if not page.hrefs:  # A document's only reference is the digest of its bytes, since it may be a scan.
        media.update(page.references)
    for reference in page.references:
        if host not in reference:  # A share button has the page's own address in it.
            if reference.startswith("http"):
                media.add(reference)
        elif is_image_url(reference) or get_extension(reference) in _MEDIA_EXTENSIONS:
            media.add(reference)
    volatile = find_fresh_parameters(url, page.hrefs) if any("?" in each for each in media) else set()
    folders = url.partition("?")[0].split("/")[:-1]
    return frozenset(_make_relative(each, folders, volatile) for each in media)


def _make_relative(url: str, folders: list[str], volatile: set[str]) -> str:
    """Return `url` without the `volatile` parameters, and without those of the leading `folders` that lack digits."""
    path, _, query = url.partition("?")
    segments = path.split("/")
    shared = len(list(takewhile(lambda pair: pair[0] == pair[1], zip(segments, folders, strict=False))))
    numbered = [segment for segment in segments[:shared] if any(map(str.isdigit, segment))]
    parameters = [parameter for parameter in query.split("&") if parameter not in volatile]
    return "/".join([*sorted(set(numbered)), *segments[shared:]]) + "?" + "&".join(parameters)
