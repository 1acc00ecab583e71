"""Compares the URLs of two pages, and the URLs that they refer to, to judge whether they can be the same page."""

import re
from collections import Counter
from collections.abc import Iterable
from urllib.parse import unquote

from sitecrawler.extract.links.images import is_image_url
from sitecrawler.extract.responses.file_types import may_be_file_url
from sitecrawler.extract.urls import get_site, strip_origin

_INDEX_PAGE = re.compile(r"(?:^|/)(?:(?:index|default)\.(?:s?html?|php|aspx?|jsp))?$", re.IGNORECASE)
_PRINT_PARAMETER = re.compile(r"(?:is_?)?print(?:able)?(?:=(?:1|true|yes)?)?|(?:view|mode|format|action)=print")
_PRINT_WORD = re.compile(r"(?<![a-z])(?:is|do)?(?:print(?:able|view|page|preview)?|dayin)(?![a-z])", re.IGNORECASE)
_CACHE_BUSTER = re.compile(r"\?(?:(?:_|t|ts|time|timestamp|v|r|rnd|rand|random)=\d{9,}|(?:\w+=)?0\.\d{6,})$")
_NUMBER = re.compile(r"\d+")


def get_variant_key(url: str) -> str:
    """Return a key that is equal for different spellings of one URL. It ignores the scheme and the host.

    It is equal for `/a`, `/a/` and `/a/index.html`, for any order of the parameters, and with or without `print=1`.
    """
    path, parameters = _split_url(url)
    return f"{_INDEX_PAGE.sub('', path)}?{'&'.join(parameters)}"


def is_print_url(url: str) -> bool:
    """Return whether the path or query of `url` has a word, such as "print", that marks a print view."""
    return bool(_PRINT_WORD.search(strip_origin(url)))


def has_extra_number(url: str, other: str) -> bool:
    """Return whether the path or query of `url` has a number that `other` lacks, as in `/list?page=2` and `/list`."""
    return not Counter(_NUMBER.findall(get_variant_key(url))) <= Counter(_NUMBER.findall(get_variant_key(other)))


def are_siblings(first: str, second: str) -> bool:
    """Return whether two URLs look like different records of one kind: `/n7` and `/n8`, `/staff/li` and `/staff/wu`.

    Numbers aside, they must have the same folder (or file name, at the top level) and the same parameter names.
    """
    return get_variant_key(first) != get_variant_key(second) and _get_shape(first) == _get_shape(second)


def are_unnumbered_at_same_depth(first: str, second: str) -> bool:
    """Return whether two different URLs have the same path depth, and `first` has no number in its path or query.

    They could then be two records of one kind that are told apart by name, such as `/li/profile` and `/wu/profile`.
    """
    first_key, second_key = get_variant_key(first), get_variant_key(second)
    return first_key != second_key and first_key.count("/") == second_key.count("/") and not _NUMBER.search(first_key)


def normalize_references(references: Iterable[str]) -> frozenset[str]:
    """Return a page's link and image URLs without differences of scheme, www and image cache busters."""
    return frozenset(_normalize_reference(reference) if "://" in reference else reference for reference in references)


def has_extra_reference(url: str, references: frozenset[str], other_url: str, other_references: frozenset[str]) -> bool:
    """Return whether the page at `url` has a link or image (in `references`) that the page at `other_url` lacks.

    Any such one may be the page's own attachment or scan. Links to either page, the home page, a print view, sharing or
    a login do not count, nor do links that differ only because the two pages' URLs do.
    """
    for reference in references - other_references:
        if "://" not in reference:  # A hash stands for content with no URL, and is compared as it is.
            return True
        is_ignored = _is_page_control(reference, url, other_url)
        if not is_ignored and _rebase_reference(reference, url, other_url) not in other_references:
            return True
    return False


def _get_shape(url: str) -> tuple[str, list[str]]:
    """Return a URL's folder (or its file name, at the top level) with numbers masked, and its parameters' names."""
    path, parameters = _split_url(url)
    folder, _, name = _NUMBER.sub("0", _INDEX_PAGE.sub("", path)).rpartition("/")
    return f"{folder}/" if folder else name, [parameter.partition("=")[0] for parameter in parameters]


def _split_url(url: str) -> tuple[str, list[str]]:
    """Return a URL's path, and its sorted parameters without those that ask for a print view."""
    path, _, query = strip_origin(url).partition("?")
    return path, sorted(pair for pair in query.split("&") if pair and not _PRINT_PARAMETER.fullmatch(pair.lower()))


def _normalize_reference(url: str) -> str:
    target = strip_origin(url)
    return f"http://{get_site(url)}/{_CACHE_BUSTER.sub('', target) if is_image_url(url) else target}"


def _is_page_control(reference: str, url: str, other_url: str) -> bool:
    """Return whether `reference` only leads to one of the two pages, the home page, a print view, sharing or a login.

    Share and login links are recognized by having the page's own URL in their query.
    """
    target, is_on_site = strip_origin(reference), get_site(reference) == get_site(url)
    if is_on_site and (not target or get_variant_key(reference) in (get_variant_key(url), get_variant_key(other_url))):
        return True
    if may_be_file_url(target):
        return False
    query, own_path = unquote(target.partition("?")[2]), f"/{unquote(strip_origin(url))}"
    return query.endswith(own_path) or f"{own_path}&" in query or (is_on_site and is_print_url(reference))


def _rebase_reference(reference: str, url: str, other_url: str) -> str:
    """Return the URL that a link on the page at `url` would have on the page at `other_url`.

    Sites copy a parameter such as `from=menu` into their links, and `/a` and `/a/` resolve relative links differently.
    """
    path, _, query = reference.partition("?")
    if get_variant_key(url) == get_variant_key(other_url):
        path = path.replace(_get_folder(url), _get_folder(other_url), 1)
    other_names = {pair.partition("=")[0] for pair in other_url.partition("?")[2].split("&")}
    copied = {pair for pair in url.partition("?")[2].split("&") if pair.partition("=")[0] not in other_names}
    query = "&".join(pair for pair in query.split("&") if pair not in copied)
    return f"{path}?{query}" if query else path


def _get_folder(url: str) -> str:
    return f"http://{get_site(url)}/{strip_origin(url)}".partition("?")[0].rpartition("/")[0] + "/"
