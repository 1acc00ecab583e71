"""Turns the addresses of a list's pages into a template."""

import re
from collections.abc import Iterator, Mapping
from typing import Any

from sitecrawler.extract.urls import join_url
from sitecrawler.lists.infer.draft import literal

PAGE_PARAMETER = re.compile(
    r"(?:cur(?:r|rent)?|to|go|now)?_?page_?(?:d|no|num(?:ber)?|index|now|id)?|p[gn]?", re.IGNORECASE
)
_NUMBER = re.compile(r"(?<!%)(?<!%\d)(\d+)")


def template_of(addresses: Mapping[int, str]) -> dict[str, Any] | None:
    """`url`, and `size` if it counts rows, such that each page's number gives its address."""
    number, address = min(addresses.items())
    parts = _NUMBER.split(literal(address))
    origin = len(_NUMBER.split("/".join(address.split("/", 3)[:3])))
    for at in reversed(range(origin, len(parts), 2)):
        size = int(parts[at]) // max(number - 1, 1)
        for name, first, step in (("page", 1, 1), ("page0", 0, 1), *[("offset", 0, size)] * (size >= 5)):
            before, after = "".join(parts[:at]), "".join(parts[at + 1 :])
            if all(f"{before}{first + step * (each - 1)}{after}" == literal(url) for each, url in addresses.items()):
                return {"url": f"{before}{{{name}}}{after}"} | ({"size": size} if step > 1 else {})
    return None


def with_parameter(url: str, name: str, placeholder: str) -> str:
    path, _, query = literal(url).partition("?")
    parts = [part for part in query.split("&") if part]
    names, given = [part.partition("=")[0] for part in parts], f"{name}={placeholder}"
    parts = [given if each == name else part for each, part in zip(names, parts, strict=True)]
    return f"{path}?{'&'.join(parts + [given] * (name not in names))}"


def own_page_templates(url: str) -> Iterator[str]:
    """If `url` says that it is page 1, or page 0."""
    for name, value in re.findall(r"[?&](\w+)=([01])(?=&|$)", url):
        if PAGE_PARAMETER.fullmatch(name):
            yield with_parameter(url, name, "{page}" if value == "1" else "{page0}")


def joined(base: str, template: str) -> str:
    """A template's address, from a page at `base`."""
    url = join_url(base, re.sub(r"\{(\w+)\}", r"~~\1~~", template)) or ""
    return re.sub(r"~~(\w+)~~", r"{\1}", literal(url))


def shortened(template: str, start: str) -> str:
    """Relative to `start`, as a person would write it."""
    path = start.partition("#")[0].partition("?")[0]
    if template.startswith(f"{path}?"):
        return template.removeprefix(path)
    rest = template.removeprefix(path[: path.rindex("/") + 1])
    if rest != template and re.match(r"[\w{][^:/]*(?:/|$)", rest):
        return rest
    rest = template.removeprefix("/".join(path.split("/", 3)[:3]))
    return rest if re.match("/[^/]", rest) else template
