"""Learns which part of a site's URLs is a session id, whatever its name, from pages that come again with another value.

An id is a parameter of the query or a folder of the path. A folder is named by the path before it, such as "/shop/".
"""

import re
from collections import defaultdict
from collections.abc import Container, Sequence

from sitecrawler.crawl.fingerprints import Comparison, Originality, find_fresh_parameters
from sitecrawler.extract.urls import get_site, strip_origin

# A token mixes letters and digits, unlike a date or "page1234".
TOKEN = re.compile(r"(?<![A-Za-z\d%])(?=[A-Za-z\d]*\d[A-Za-z])(?!\d{8}T\d)[A-Za-z\d]{8,}")
_DATE_VALUE = re.compile(r"(?:19|20)\d\d(?:\D|\d{0,4}$)")
_FOLDER = re.compile(r"[^/]+(?=/)")
_MAY_BE_ID = re.compile(r"\d|.{16}")
# An id is proved once this many different pages have each come again with another value.
_PAGES_TO_PROVE = 5
# A pager also changes a value in its links, but not in those to so many other pages.
_MIN_LINKED_PAGES = 3
_MAX_REMEMBERED_COPIES = 10_000


class SessionIds:
    """Keeps the evidence for each site's session ids, and the pages that have been fetched with one."""

    def __init__(self) -> None:
        # For each site and name, the fingerprint of each URL that another value has made no difference to.
        self._evidence: defaultdict[tuple[str, str], dict[str, int]] = defaultdict(dict)
        # For each site, the names that are likely to be ids.
        self._names: dict[str, set[str]] = {}
        # For each name, URL without it and fingerprint, the values in the links of the last such copy.
        self._linked_values: dict[tuple[str, str, int], set[str]] = {}
        self._fetched: set[str] = set()

    def learn(self, url: str, comparison: Comparison, hrefs: Sequence[str]) -> None:
        """Note each part of a repeated page's URL to which the page gives new values in its links."""
        site = get_site(url)
        for name in _find_fresh_ids(url, comparison, hrefs):
            self._names.setdefault(site, set()).add(name)
            if _replace_values(url, {name}) == _replace_values(comparison.original, {name}):
                self._add_evidence(url, name, comparison.fingerprint)
        if comparison.originality is Originality.COPY:
            for name, value in _get_values(url).items():
                is_changed = self._has_changed_links(url, name, value, comparison.fingerprint, hrefs)
                if is_changed and self._add_evidence(url, name, comparison.fingerprint) > 1:
                    self._names.setdefault(site, set()).add(name)
            if (masked := self.mask(url, "")) != url and masked == self.mask(comparison.original, ""):
                self._fetched.add(masked)

    def mask(self, url: str, placeholder: str) -> str:
        """Return `url` with the placeholder for the value of each likely id."""
        names = self._names.get(get_site(url)) if self._names else None
        return _replace_values(url, names, placeholder) if names else url

    def add_fetched(self, url: str) -> None:
        """Note a page with an id in its query. A folder may be a real one, so its page must first come as a copy."""
        if (masked := self.mask(url, "")) != url and masked.partition("?")[0] == url.partition("?")[0]:
            self._fetched.add(masked)

    def was_fetched(self, url: str) -> bool:
        """Return whether the page has been fetched under a URL that differs only in ids that are proved."""
        if not self._fetched:
            return False
        site = get_site(url)
        proved = {name for name in self._names.get(site, ()) if len(self._evidence[site, name]) >= _PAGES_TO_PROVE}
        masked = _replace_values(url, proved)
        return masked != url and masked in self._fetched

    def _add_evidence(self, url: str, name: str, fingerprint: int) -> int:
        """Note a page that has come again with another value for `name`, and return how many different ones have."""
        evidence = self._evidence[get_site(url), name]
        if len(evidence) < _PAGES_TO_PROVE and fingerprint not in evidence.values():
            evidence[_replace_values(url, {name})] = fingerprint
        return len(evidence)

    def _has_changed_links(self, url: str, name: str, value: str, fingerprint: int, hrefs: Sequence[str]) -> bool:
        """Return whether a copy's links share no value of `name` with its own URL or with those of the last copy."""
        linked = {href: each for href in hrefs if (each := _get_values(href).get(name))}
        values = set(linked.values())
        if value in values or len({_replace_values(href, {name}) for href in linked}) < _MIN_LINKED_PAGES:
            return False
        if len(self._linked_values) > _MAX_REMEMBERED_COPIES:
            self._linked_values.clear()
        key = (name, _replace_values(url, {name}), fingerprint)
        earlier, self._linked_values[key] = self._linked_values.get(key), values
        return earlier is not None and earlier.isdisjoint(values)


def _find_fresh_ids(url: str, comparison: Comparison, hrefs: Sequence[str]) -> list[str]:
    """Return the URL's parameters to which its page gives one new value, which looks like an id, in most links."""
    names, own_values = [], _get_values(url)
    for parameter in find_fresh_parameters(url, hrefs):
        name, _, value = parameter.partition("=")
        # A number may be that of the next page or day, to which a page has only a link or two.
        is_everywhere = sum(parameter in href for href in hrefs) >= _MIN_LINKED_PAGES and not _DATE_VALUE.match(value)
        is_random = TOKEN.search(value) or (comparison.originality is Originality.COPY and is_everywhere)
        if name in own_values and is_random and _get_values(comparison.original).get(name) != value:
            names.append(name)
    return names


def _get_values(url: str) -> dict[str, str]:
    """Return the URL's parameters, and those of its folders that could be ids, by name."""
    path, _, query = f"/{strip_origin(url)}".partition("?")
    folders = {path[: match.start()]: match[0] for match in _FOLDER.finditer(path)}
    values = {
        name: value for name, value in folders.items() if _MAY_BE_ID.search(value) and not _DATE_VALUE.match(value)
    }
    return values | {name: value for name, _, value in (each.partition("=") for each in query.split("&")) if value}


def _replace_values(url: str, names: Container[str], replacement: str = "") -> str:
    """Return `url` with the replacement for the value of each of these parameters and folders that it has."""
    replaced = {name for name in _get_values(url) if name in names}
    path, mark, query = f"/{strip_origin(url)}".partition("?")
    new_path = _FOLDER.sub(lambda match: replacement if path[: match.start()] in replaced else match[0], path)
    parameters = [(each.partition("=")[0], each) for each in query.split("&")]
    new_query = "&".join(f"{name}={replacement}" if name in replaced else each for name, each in parameters)
    return url.removesuffix(path + mark + query) + new_path + mark + new_query
