"""What two URLs say about whether they are of one page."""

import re
from collections import Counter

from sitecrawler.extract.urls import after_host

_INDEX = re.compile(r"(?:^|/)(?:(?:index|default)\.(?:s?html?|php|aspx?|jsp))?$", re.IGNORECASE)
_PRINT_PARAMETER = re.compile(r"(?:is_?)?print(?:able)?(?:=(?:1|true|yes)?)?|(?:view|mode|format|action)=print")
_PRINT_WORD = re.compile(r"(?<![a-z])(?:is|do)?(?:print(?:able|view|page|preview)?|dayin)(?![a-z])", re.IGNORECASE)
_NUMBER = re.compile(r"\d+")


def plain(url: str) -> str:
    """The same for `/a`, `/a/` and `/a/index.html`, with parameters in any order, and with `print=1`."""
    path, parameters = _split(url)
    return f"{_INDEX.sub('', path)}?{'&'.join(parameters)}"


def says_print(url: str) -> bool:
    return bool(_PRINT_WORD.search(after_host(url)))


def adds_a_number(url: str, other: str) -> bool:
    """As `/print?id=7` does to `/2026/8.html`, and `/list?page=2` to `/list`."""
    return not Counter(_NUMBER.findall(plain(url))) <= Counter(_NUMBER.findall(plain(other)))


def are_siblings(one: str, other: str) -> bool:
    """Whether they look like two records of one kind: `/n7` and `/n8`, `/staff/li` and `/staff/wu`."""
    return plain(one) != plain(other) and _shape(one) == _shape(other)


def may_be_siblings(one: str, other: str) -> bool:
    """As `/li/profile` and `/wu/profile` may, which no number shows to be one record."""
    ours, theirs = plain(one), plain(other)
    return ours != theirs and ours.count("/") == theirs.count("/") and not _NUMBER.search(ours)


def _shape(url: str) -> tuple[str, list[str]]:
    path, parameters = _split(url)
    folder, _, name = _NUMBER.sub("0", _INDEX.sub("", path)).rpartition("/")
    return f"{folder}/" if folder else name, [each.partition("=")[0] for each in parameters]


def _split(url: str) -> tuple[str, list[str]]:
    path, _, query = after_host(url).partition("?")
    return path, sorted(each for each in query.split("&") if each and not _PRINT_PARAMETER.fullmatch(each.lower()))
