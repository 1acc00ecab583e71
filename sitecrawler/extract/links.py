"""Finds every way that a page leads a browser to another."""

import math
import re
from collections.abc import Iterable, Iterator
from urllib.parse import unquote

from selectolax.lexbor import LexborHTMLParser

from sitecrawler.extract.element_index import ElementIndex, IndexedElement
from sitecrawler.extract.urls import resolve_url
from sitecrawler.items import Outlinks

# A refresh that leaves time to read the page counts as a click. A stub may take this long.
STUB_REFRESH_SECONDS = 10

_ANCHORS = ':is(a, area)[href]:not([rel~="nofollow" i])'
_FRAME_TAG = re.compile(rb"<(/?)frame(set)?(?=[\s/>])", re.IGNORECASE)
_REFRESH = re.compile(
    r"""\s*(?P<seconds>[\d.]*)\s*[;,\s]\s*(?:url\s*=\s*)?(?:'(?P<single>[^']*)|"(?P<double>[^"]*)|(?P<bare>.+))""",
    re.IGNORECASE | re.DOTALL,
)
_SCRIPT_TARGET = re.compile(
    r"""(?<![\w$.-])(?<!var\ )(?<!let\ )(?<!const\ )
        (?:(?:(?:window|document|top|self|parent|this|opener)\.(?:[\w$\[\]'"]{1,40}\.){0,3})?
           location(?:(?:\.href)?\s*=|\.(?:replace|assign)\s*\()
          |window\.navigate\s*\(
          |(?P<popup>window\.open)\s*\()
        \s*(?P<quote>["'`])(?P<target>(?:(?!(?P=quote)|\$\{).){1,2000})(?P=quote)
        (?!\s*[+.])  # only the start of an address that the script builds
    """,
    re.VERBOSE,
)
_NAMED_FUNCTION = re.compile(r"\bfunction\s+[\w$]")
_SCRIPT_ESCAPE = re.compile(r"\\(?:u([0-9a-fA-F]{4})|x([0-9a-fA-F]{2})|(.))")
_SCRIPT_COMMENT = re.compile(r"^[ \t]*(?://.*|/\*(?s:.*?)(?:\*/|\Z))", re.MULTILINE)


def preserve_frames(html: bytes) -> bytes:
    """Respell frames as tags that survive parsing. HTML drops a frame that follows any content."""
    if b"<frame" not in html.lower():
        return html
    return _FRAME_TAG.sub(lambda tag: b"<" + tag[1] + (b"div" if tag[2] else b"embed frame"), html)


def find_links(
    page: ElementIndex,
    url: str,
    encoding: str,
    *,
    base: str,
    regions: list[ElementIndex],
    refresh_header: str,
    is_stub: bool,
) -> Outlinks:
    """The links inside `regions`, and wherever the page goes by itself.

    A script may set the location in a handler that never runs. So that is a redirect only on a stub, a page
    with nothing to read, and only if it has no other way on and names no function. Elsewhere it is one more link.
    """

    def resolve_all(hrefs: Iterable[str]) -> dict[str, None]:
        distinct = {href.partition("#")[0]: None for href in hrefs}
        return {found: None for href in distinct if (found := resolve_url(base, href, encoding))}

    clicks = [href for region in regions for href in _clickable(region)]
    forwards: list[str] = []
    for href, seconds in _refreshes(page, refresh_header):
        is_prompt = seconds <= (STUB_REFRESH_SECONDS if is_stub else 0)
        (forwards if is_prompt else clicks).append(href)
    if is_stub:
        scripts = (code for code in map(_code_run_at_once, page.elements) if not _NAMED_FUNCTION.search(code))
        jumps = [href for code in scripts for href, is_popup in find_script_targets(code) if not is_popup]
        if resolve_all(_clickable(page)).keys() <= {url, *resolve_all([*jumps, *forwards])}:
            forwards += jumps
    return Outlinks(tuple(found for found in resolve_all(clicks) if found != url), tuple(resolve_all(forwards)))


def find_base_url(page: ElementIndex, url: str, encoding: str) -> str:
    hrefs = [base.get("href") for base in page.find_by_tag("base") if "href" in base.attributes]
    return (resolve_url(url, hrefs[0], encoding) if hrefs else None) or url


def _clickable(region: ElementIndex) -> list[str]:
    hrefs = []
    for anchor in region.root.css(_ANCHORS):
        href = anchor.attrs.sget("href").lstrip()
        if ":" in href and href[:11].lower() == "javascript:":
            hrefs += [target for target, _ in find_script_targets(unquote(href))]
        else:
            hrefs.append(href)
    for each in region.elements:
        if "src" in each.attributes and (each.tag == "iframe" or (each.tag == "embed" and "frame" in each.attributes)):
            hrefs.append(each.get("src"))
        on_click = "" if "nofollow" in each.get("rel").lower().split() else each.get("onclick")
        for code in filter(None, (_code_run_at_once(each), on_click)):
            hrefs += [target for target, _ in find_script_targets(code)]
    return hrefs


def _code_run_at_once(element: IndexedElement) -> str:
    if element.tag == "script" and "src" not in element.attributes and "json" not in element.get("type").lower():
        return element.node.text()
    return element.get("onload") if element.tag == "body" else ""


def _refreshes(page: ElementIndex, header: str) -> Iterator[tuple[str, float]]:
    """Each refresh's target, and after how many seconds a browser goes there."""
    values = [(header, True)]
    values += [
        (meta.get("content"), not meta.has_parent("noscript")) for meta in page.find_metas("http-equiv", "refresh")
    ]
    for value, is_obeyed in values:
        if found := _REFRESH.match(value):
            seconds = float(found["seconds"].partition(".")[0] or 0)
            yield found["single"] or found["double"] or found["bare"] or "", seconds if is_obeyed else math.inf


def find_script_targets(code: str) -> Iterator[tuple[str, bool]]:
    """Each address that `code` goes to as a plain string, and whether in a new window."""
    if "location" in code or "window." in code:
        for found in _SCRIPT_TARGET.finditer(_SCRIPT_COMMENT.sub("", code)):
            yield _unescape(found["target"]), bool(found["popup"])


def _unescape(literal: str) -> str:
    units = _SCRIPT_ESCAPE.sub(lambda code: code[3] or chr(int(code[1] or code[2], 16)), literal)
    return units.encode("utf-16", "surrogatepass").decode("utf-16", "replace")


# MERGED extract.canonical: Finds the URL that a page gives as its own, by rel=canonical.


_IN_HEADER = re.compile(r'<([^<>]*)>[^<>]*?;\s*rel\s*=\s*(?:"[^"<>]*?)?\bcanonical\b', re.IGNORECASE)


def find_canonical(tree: LexborHTMLParser, link_header: str, url: str, base: str, encoding: str) -> str | None:
    """A page that gives two different ones gives none."""
    tags = tree.head.css('link[rel~="canonical" i][href]') if tree.head else []
    found = {resolve_url(base, tag.attrs.sget("href"), encoding) for tag in tags}
    found |= {resolve_url(url, href) for href in _IN_HEADER.findall(link_header)}
    return found.pop() if len(found) == 1 else None
