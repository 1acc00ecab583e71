"""Finds every way that a page leads a browser to another."""

import re
from collections.abc import Iterable, Iterator
from urllib.parse import unquote

from selectolax.lexbor import LexborHTMLParser, LexborNode

from sitecrawler.extract.urls import resolve
from sitecrawler.items import Links

# A slower refresh leaves time to read the page, so it counts as a click.
PROMPT_REFRESH_SECONDS = 10

_SCRIPTS = 'script:not([src], [type*="json"]), body[onload]'
_FRAME_TAG = re.compile(r"<(/?)frame(set)?(?=[\s/>])", re.IGNORECASE)
_REFRESH = re.compile(
    r"""\s*(?P<seconds>[\d.]*)\s*[;,\s]\s*(?:url\s*=\s*)?(?:'(?P<single>[^']*)|"(?P<double>[^"]*)|(?P<bare>.+))""",
    re.IGNORECASE | re.DOTALL,
)
_SCRIPT_TARGET = re.compile(
    r"""(?<![\w$.])(?<!var\ )(?<!let\ )(?<!const\ )
        (?:(?:(?:window|document|top|self|parent)\.)*location(?:(?:\.href)?\s*=|\.(?:replace|assign)\s*\()
          |(?P<popup>window\.open)\s*\()
        \s*(?P<quote>["'`])(?P<target>(?:(?!(?P=quote)|\$\{).){1,2000})(?P=quote)
        (?!\s*[+.])  # only the start of an address that the script builds
    """,
    re.VERBOSE,
)
_SCRIPT_ESCAPE = re.compile(r"\\(?:u([0-9a-fA-F]{4})|x([0-9a-fA-F]{2})|(.))")
_SCRIPT_LINE_COMMENT = re.compile(r"^[ \t]*//.*", re.MULTILINE)


def keep_frames(html: str) -> str:
    """Respell frames as tags that survive parsing. HTML drops a frame that follows any content."""
    return _FRAME_TAG.sub(lambda tag: f"<{tag[1]}div" if tag[2] else f"<{tag[1]}embed frame", html)


def find_links(
    tree: LexborHTMLParser,
    url: str,
    encoding: str,
    *,
    regions: list[LexborNode],
    refresh_header: str,
    is_stub: bool,
) -> Links:
    """The links inside `regions`, and wherever the page goes by itself.

    A script may set the location in a handler that never runs, so that is a redirect only on a stub: a page
    with nothing to read. Elsewhere it is one more link.
    """
    clicks = [href for region in regions for href in _clickable(region)]
    forwards: list[str] = []
    for href, is_prompt in _refreshes(tree, refresh_header):
        (forwards if is_prompt else clicks).append(href)
    if is_stub:
        for script in tree.css(_SCRIPTS):
            forwards += (href for href, is_popup in _script_targets(_code_of(script)) if not is_popup)

    base_tag = tree.css_first("base[href]")
    base = (base_tag and resolve(url, base_tag.attrs.sget("href"), encoding)) or url
    return Links(_resolve_all(clicks, base, encoding, url), _resolve_all(forwards, base, encoding, url))


def _clickable(region: LexborNode) -> Iterator[str]:
    for anchor in region.css('a[href]:not([rel~="nofollow" i]), area[href]:not([rel~="nofollow" i])'):
        href = anchor.attrs.sget("href")
        if href[:11].lower() == "javascript:":
            yield from (target for target, _ in _script_targets(unquote(href)))
        else:
            yield href
    for node in region.css(f'iframe[src], embed[frame], [onclick]:not([rel~="nofollow" i]), {_SCRIPTS}'):
        if node.tag in ("iframe", "embed"):
            yield node.attrs.sget("src")
        yield from (target for target, _ in _script_targets(_code_of(node)))


def _code_of(node: LexborNode) -> str:
    return node.text() if node.tag == "script" else node.attrs.sget("onload" if node.tag == "body" else "onclick")


def _refreshes(tree: LexborHTMLParser, header: str) -> Iterator[tuple[str, bool]]:
    """Each refresh's target, and whether a browser goes there at once."""
    values = [(header, True)]
    for meta in tree.css('meta[http-equiv="refresh" i]'):
        values.append((meta.attrs.sget("content"), meta.parent is None or meta.parent.tag != "noscript"))
    for value, is_obeyed in values:
        if found := _REFRESH.match(value):
            seconds = int(found["seconds"].partition(".")[0][:9] or 0)
            href = found["single"] or found["double"] or found["bare"] or ""
            yield href, is_obeyed and seconds <= PROMPT_REFRESH_SECONDS


def _script_targets(code: str) -> Iterator[tuple[str, bool]]:
    """Each address that `code` goes to as a plain string, and whether in a new window."""
    if "location" in code or "window.open" in code:
        for found in _SCRIPT_TARGET.finditer(_SCRIPT_LINE_COMMENT.sub("", code)):
            yield _unescape(found["target"]), bool(found["popup"])


def _unescape(literal: str) -> str:
    units = _SCRIPT_ESCAPE.sub(lambda code: code[3] or chr(int(code[1] or code[2], 16)), literal)
    return units.encode("utf-16", "surrogatepass").decode("utf-16", "replace")


def _resolve_all(hrefs: Iterable[str], base: str, encoding: str, own_url: str) -> tuple[str, ...]:
    distinct = dict.fromkeys(href.partition("#")[0] for href in hrefs)
    urls = dict.fromkeys(resolve(base, href, encoding) for href in distinct)
    return tuple(url for url in urls if url and url != own_url)
