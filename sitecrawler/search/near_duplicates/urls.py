"""What two URLs say about whether they are of one page."""

import re
from collections import Counter
from collections.abc import Iterable
from urllib.parse import unquote

from sitecrawler.extract.file_types import may_be_file_url
from sitecrawler.extract.images import is_image_url
from sitecrawler.extract.urls import get_site, strip_origin

_INDEX = re.compile(r"(?:^|/)(?:(?:index|default)\.(?:s?html?|php|aspx?|jsp))?$", re.IGNORECASE)
_PRINT_PARAMETER = re.compile(r"(?:is_?)?print(?:able)?(?:=(?:1|true|yes)?)?|(?:view|mode|format|action)=print")
_PRINT_WORD = re.compile(r"(?<![a-z])(?:is|do)?(?:print(?:able|view|page|preview)?|dayin)(?![a-z])", re.IGNORECASE)
_NUMBER = re.compile(r"\d+")


def plain(url: str) -> str:
    """The same for `/a`, `/a/` and `/a/index.html`, with parameters in any order, and with `print=1`."""
    path, parameters = _split(url)
    return f"{_INDEX.sub('', path)}?{'&'.join(parameters)}"


def says_print(url: str) -> bool:
    return bool(_PRINT_WORD.search(strip_origin(url)))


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
    path, _, query = strip_origin(url).partition("?")
    return path, sorted(each for each in query.split("&") if each and not _PRINT_PARAMETER.fullmatch(each.lower()))


# MERGED copies.references: Compares the links and pictures of two pages. Any that only one has may be its attachment
# or its scan.


_CACHE_BUSTER = re.compile(r"\?(?:(?:_|t|ts|time|timestamp|v|r|rnd|rand|random)=\d{9,}|(?:\w+=)?0\.\d{6,})$")


def comparable(references: Iterable[str]) -> frozenset[str]:
    """Return them without what differs between two variants of a page: the scheme, www, and a picture's timestamp."""
    return frozenset(_comparable(each) if "://" in each else each for each in references)


def has_reference_of_its_own(url: str, references: frozenset[str], other_url: str, others: frozenset[str]) -> bool:
    """Return whether the page at `url` shows or links to something that the page at `other_url` does not."""
    return any(
        "://" not in each or not (_is_about_the_page(each, url, other_url) or _moved(each, url, other_url) in others)
        for each in references - others
    )


def _comparable(url: str) -> str:
    address = strip_origin(url)
    return f"http://{get_site(url)}/{_CACHE_BUSTER.sub('', address) if is_image_url(url) else address}"


def _is_about_the_page(reference: str, url: str, other_url: str) -> bool:
    """Return whether it only leads to one of the two pages, home, to a print view, or to sharing or logging in."""
    address, is_on_site = strip_origin(reference), get_site(reference) == get_site(url)
    if is_on_site and (not address or plain(reference) in (plain(url), plain(other_url))):
        return True
    if may_be_file_url(address):
        return False
    query = unquote(address.partition("?")[2])
    names_the_page = query.endswith(f"/{unquote(strip_origin(url))}") or f"/{unquote(strip_origin(url))}&" in query
    return names_the_page or (is_on_site and says_print(reference))


def _moved(reference: str, url: str, other_url: str) -> str:
    """Return what the same link would be on the page at `other_url`.

    Sites pass a parameter such as `from=menu` on to their links, and `/a` and `/a/` resolve relative links apart.
    """
    path, _, query = reference.partition("?")
    if plain(url) == plain(other_url):
        path = path.replace(_folder(url), _folder(other_url), 1)
    ours, theirs = (set(each.partition("?")[2].split("&")) for each in (url, other_url))
    their_names = {each.partition("=")[0] for each in theirs}
    passed_on = {each for each in ours if each.partition("=")[0] not in their_names}
    query = "&".join(each for each in query.split("&") if each not in passed_on)
    return f"{path}?{query}" if query else path


def _folder(url: str) -> str:
    return f"http://{get_site(url)}/{strip_origin(url)}".partition("?")[0].rpartition("/")[0] + "/"
