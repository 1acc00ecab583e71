"""Reduces a URL to the pattern that it shares with the others of a possible trap, and writes a regex to deny that."""

import re
from collections import Counter
from enum import Enum, auto
from typing import NamedTuple

from sitecrawler.crawl.fingerprints import is_date_name
from sitecrawler.crawl.session_ids import TOKEN
from sitecrawler.extract.urls import get_site, strip_origin

NESTED_QUERY = re.compile(r"\?|%(?:25)*3[Ff]")
_NUMBER = re.compile(r"(?:(?<=[=/])-)?\d+")
_LETTERS = re.compile(r"[A-Za-z]{3,9}")
# This stands for the part of a URL that varies. A normalized URL has no such character.
ANY = "\0"


class TrapKind(Enum):
    """Enumerates the kinds of trap. runs/summary.py has a message for each."""

    GROWING_PATH = auto()
    GROWING_QUERY = auto()
    SESSION_ID = auto()
    COPIES = auto()
    CALENDAR = auto()
    NUMBERED_PAGES = auto()


class UrlPattern(NamedTuple):
    """Names the URLs that share a budget."""

    kind: TrapKind
    site: str
    shape: str


def get_last_name(url: str) -> str:
    """Return the last segment of a URL's path, with its folder if it is only that folder's index page."""
    segments = url.partition("?")[0].split("/")[3:]
    is_index = segments[-1].partition(".")[0].lower() in ("", "index", "default")
    return "/".join(segments[-2:]) if is_index else segments[-1]


def find_repeated_folder(url: str) -> str:
    """Return the name of a folder that is in a URL's path twice and is no number, or "" if there is none."""
    folders = Counter(url.partition("?")[0].split("/")[3:-1])
    return next((name for name, count in folders.items() if count > 1 and name and not name.isdigit()), "")


def mask_numbers(url: str) -> str:
    """Return a URL's path and query with a placeholder for each number, token, and name of a month or weekday."""
    shape = _NUMBER.sub(ANY, TOKEN.sub(ANY, strip_origin(url)))
    return _LETTERS.sub(lambda word: ANY if is_date_name(word[0].lower()) else word[0], shape)


def find_growing_query(url: str) -> UrlPattern | None:
    """Return the pattern of a URL whose query holds another query, or one parameter three times or more."""
    path, _, query = strip_origin(url).partition("?")
    parameters = [parameter.partition("=") for parameter in query.split("&")]
    # A filter such as color=red&color=blue has a name twice, and is no loop.
    names = [name for name, count in Counter(name for name, _, _ in parameters).items() if name and count > 2]
    if names:
        return UrlPattern(TrapKind.GROWING_QUERY, get_site(url), f"{path}?{names[0]}=&")
    names = [name for name, _, value in parameters if NESTED_QUERY.search(value)]
    return UrlPattern(TrapKind.GROWING_QUERY, get_site(url), f"{path}?{names[0]}=?") if names else None


def build_deny(pattern: UrlPattern, url: str) -> str | None:
    """Return a `deny` regex for a skipped URL, or None if it would match real pages, as one for a session id would."""
    match pattern.kind:
        case TrapKind.SESSION_ID:
            return None
        case TrapKind.GROWING_PATH:
            name = _escape(find_repeated_folder(url))
            return f"/{name}/(.*/)?{name}/" if name else None
        case TrapKind.GROWING_QUERY:
            name = _escape(pattern.shape.partition("?")[2].partition("=")[0])
            if pattern.shape.endswith("&"):
                return f"([?&]{name}=.*){{3}}"
            return rf"[?&]{name}=[^&]*(\?|%(25)*3[Ff])"
        case _:
            return "/" + r"[-\w]+".join(map(_escape, pattern.shape.split(ANY))) + "$"


def _escape(text: str) -> str:
    """Escape only what a regex or the check of a `deny` argument would misread, so that the result stays readable."""
    return re.sub(r"[.^$*+?{}\[\]\\|(),;]", r"\\\g<0>", text)
