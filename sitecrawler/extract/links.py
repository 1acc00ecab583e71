"""Finds every way that a page leads a browser to another."""

import math
import re
from collections.abc import Iterable, Iterator
from urllib.parse import unquote

from selectolax.lexbor import LexborHTMLParser, LexborNode

from sitecrawler.extract.urls import resolve, without_shared_session
from sitecrawler.items import Links

# A refresh that leaves time to read the page counts as a click. A stub may take this long.
STUB_REFRESH_SECONDS = 10

_SCRIPTS = 'script:not([src], [type*="json"]), body[onload]'
_FRAME_TAG = re.compile(r"<(/?)frame(set)?(?=[\s/>])", re.IGNORECASE)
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


def keep_frames(html: str) -> str:
    """Respell frames as tags that survive parsing. HTML drops a frame that follows any content."""
    return _FRAME_TAG.sub(lambda tag: f"<{tag[1]}div" if tag[2] else f"<{tag[1]}embed frame", html)


def find_links(
    tree: LexborHTMLParser,
    url: str,
    encoding: str,
    *,
    base: str,
    regions: list[LexborNode],
    refresh_header: str,
    is_stub: bool,
) -> Links:
    """The links inside `regions`, and wherever the page goes by itself.

    A script may set the location in a handler that never runs. So that is a redirect only on a stub, a page
    with nothing to read, and only if it has no other way on and names no function. Elsewhere it is one more link.
    """

    def resolve_all(hrefs: Iterable[str]) -> dict[str, None]:
        distinct = dict.fromkeys(href.partition("#")[0] for href in hrefs)
        urls = [found for href in distinct if (found := resolve(base, href, encoding))]
        return dict.fromkeys(without_shared_session(urls, url))

    clicks = [href for region in regions for href in _clickable(region)]
    forwards: list[str] = []
    for href, seconds in _refreshes(tree, refresh_header):
        is_prompt = seconds <= (STUB_REFRESH_SECONDS if is_stub else 0)
        (forwards if is_prompt else clicks).append(href)
    if is_stub and tree.root:
        scripts = (code for node in tree.css(_SCRIPTS) if not _NAMED_FUNCTION.search(code := _code_of(node)))
        jumps = [href for code in scripts for href, is_popup in script_targets(code) if not is_popup]
        if resolve_all(_clickable(tree.root)).keys() <= {url, *resolve_all([*jumps, *forwards])}:
            forwards += jumps
    return Links(tuple(found for found in resolve_all(clicks) if found != url), tuple(resolve_all(forwards)))


def base_of(tree: LexborHTMLParser, url: str, encoding: str) -> str:
    tag = tree.css_first("base[href]")
    return (tag and resolve(url, tag.attrs.sget("href"), encoding)) or url


def _clickable(region: LexborNode) -> Iterator[str]:
    for anchor in region.css('a[href]:not([rel~="nofollow" i]), area[href]:not([rel~="nofollow" i])'):
        href = anchor.attrs.sget("href").lstrip()
        if href[:11].lower() == "javascript:":
            yield from (target for target, _ in script_targets(unquote(href)))
        else:
            yield href
    for node in region.css(f'iframe[src], embed[frame], [onclick]:not([rel~="nofollow" i]), {_SCRIPTS}'):
        if node.tag in ("iframe", "embed"):
            yield node.attrs.sget("src")
        yield from (target for target, _ in script_targets(_code_of(node)))


def _code_of(node: LexborNode) -> str:
    return node.text() if node.tag == "script" else node.attrs.sget("onload" if node.tag == "body" else "onclick")


def _refreshes(tree: LexborHTMLParser, header: str) -> Iterator[tuple[str, float]]:
    """Each refresh's target, and after how many seconds a browser goes there."""
    values = [(header, True)]
    for meta in tree.css('meta[http-equiv="refresh" i]'):
        values.append((meta.attrs.sget("content"), meta.parent is None or meta.parent.tag != "noscript"))
    for value, is_obeyed in values:
        if found := _REFRESH.match(value):
            seconds = float(found["seconds"].partition(".")[0] or 0)
            yield found["single"] or found["double"] or found["bare"] or "", seconds if is_obeyed else math.inf


def script_targets(code: str) -> Iterator[tuple[str, bool]]:
    """Each address that `code` goes to as a plain string, and whether in a new window."""
    if "location" in code or "window." in code:
        for found in _SCRIPT_TARGET.finditer(_SCRIPT_COMMENT.sub("", code)):
            yield _unescape(found["target"]), bool(found["popup"])


def _unescape(literal: str) -> str:
    units = _SCRIPT_ESCAPE.sub(lambda code: code[3] or chr(int(code[1] or code[2], 16)), literal)
    return units.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
