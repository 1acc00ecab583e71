"""Builds URL templates, such as "?page={page}", from example URLs and common conventions."""

import re
from collections.abc import Iterator, Mapping
from typing import Any

from sitecrawler.config.origins import get_origin
from sitecrawler.extract.urls import join_url
from sitecrawler.lists.infer.draft import escape_braces

PAGE_PARAMETER = re.compile(
    r"(?:cur(?:r|rent)?|to|go|now)?_?page_?(?:d|no|num(?:ber)?|index|now|id)?|p[gn]?", re.IGNORECASE
)
# The groups are a folder, and optionally a file's stem, the suffix "_1" and its extension.
STATIC_PAGE_URL = re.compile(r"(.*/)(?:([\w-]+?)(_1)?\.([sj]?html?))?")

_NUMBER = re.compile(r"(?<!%)(?<!%\d)(\d+)")
_MIN_PAGE_SIZE = 5
_COMMON_PARAMETERS = ("page", "pageNo", "pageNum", "currentPage", "pageIndex", "p")


def derive_template(urls: Mapping[int, str]) -> dict[str, Any] | None:
    """Return the `pages` config keys that produce each of `urls` from its page number, or None if no template does.

    The keys are `url`, and `size` if the URLs count rows and not pages.
    """
    first_number, first_url = min(urls.items())
    pieces = _NUMBER.split(escape_braces(first_url))
    origin_pieces = len(_NUMBER.split(get_origin(first_url)))
    for index in reversed(range(origin_pieces, len(pieces), 2)):
        before, after = "".join(pieces[:index]), "".join(pieces[index + 1 :])
        size = int(pieces[index]) // max(first_number - 1, 1)
        counters = [("page", 1, 1), ("page0", 0, 1)]
        if size >= _MIN_PAGE_SIZE:
            counters.append(("offset", 0, size))
        for name, start, step in counters:
            if all(f"{before}{start + step * (page - 1)}{after}" == escape_braces(url) for page, url in urls.items()):
                return {"url": f"{before}{{{name}}}{after}"} | ({"size": size} if step > 1 else {})
    return None


def iter_parameter_templates(url: str) -> Iterator[str]:
    """Yield `url` with "{page}" for each page parameter that is 1 in it, or "{page0}" for each that is 0."""
    for name, value in re.findall(r"[?&](\w+)=([01])(?=&|$)", url):
        if PAGE_PARAMETER.fullmatch(name):
            yield set_parameter(url, name, "{page}" if value == "1" else "{page0}")


def iter_common_templates(url: str, *, has_pager: bool) -> Iterator[str]:
    """Yield the templates that sites commonly use for the pages after `url`.

    Each costs a request to test, so few are given unless the page `has_pager`. Without a pager, a name such as
    list_1.html may mean category 1 and not page 1.
    """
    yield from iter_parameter_templates(url)
    if match := STATIC_PAGE_URL.fullmatch(url):
        folder, stem, is_numbered = escape_braces(match[1]), match[2] or "index", bool(match[3])
        extension = match[4] or "html"
        if has_pager or (stem == "index" and not is_numbered):
            if not is_numbered:
                yield f"{folder}{stem}_{{page0}}.{extension}"
            yield f"{folder}{stem}_{{page}}.{extension}"
            if stem == "index":
                yield f"{folder}page/{{page}}/"
        if has_pager:
            yield from (f"{folder}{prefix}{{page}}.{extension}" for prefix in (stem, f"{stem}-", ""))
    if has_pager:
        yield from (set_parameter(url, name, "{page}") for name in _COMMON_PARAMETERS)


def set_parameter(url: str, name: str, placeholder: str) -> str:
    """Return `url` as a template in which the query parameter `name` is `placeholder`. A missing one is appended."""
    path, _, query = escape_braces(url).partition("?")
    new = f"{name}={placeholder}"
    parameters = [
        new if parameter.partition("=")[0] == name else parameter for parameter in query.split("&") if parameter
    ]
    return f"{path}?{'&'.join(parameters if new in parameters else [*parameters, new])}"


def resolve_template(base_url: str, template: str) -> str:
    """Make a relative URL template absolute, keeping its placeholders unescaped."""
    url = join_url(base_url, re.sub(r"\{(\w+)\}", r"~~\1~~", template)) or ""
    return re.sub(r"~~(\w+)~~", r"{\1}", escape_braces(url))


def shorten_template(template: str, start_url: str) -> str:
    """Make an absolute URL template relative to `start_url` where possible, as a person would write it."""
    url = start_url.partition("#")[0].partition("?")[0]
    if template.startswith(f"{url}?"):
        return template.removeprefix(url)
    from_folder = template.removeprefix(url[: url.rindex("/") + 1])
    if from_folder != template and re.match(r"[\w{][^:/]*(?:/|$)", from_folder):
        return from_folder
    from_root = template.removeprefix(get_origin(url))
    return from_root if re.match("/[^/]", from_root) else template
