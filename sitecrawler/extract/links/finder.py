"""Finds the URLs that a page leads to: by anchors, frames, embedded files, refreshes, scripts and <link> elements."""

import math
import re
from collections.abc import Iterable, Iterator
from urllib.parse import unquote

from selectolax.lexbor import LexborHTMLParser

from sitecrawler.extract.element_index import ElementIndex, IndexedElement
from sitecrawler.extract.lazy_regex import lazy_regex
from sitecrawler.extract.links.embedded_files import find_script_embeds, get_embedded_href, unwrap_viewer
from sitecrawler.extract.urls import resolve_url
from sitecrawler.items import Outlinks

# A delayed refresh counts as a link, except on a nearly empty page, where up to this delay it is a redirect.
_STUB_REFRESH_SECONDS = 10

# Cloudflare turns each mailto: link into this, and a script turns it back. The URL itself gives an error.
EMAIL_PROTECTION_PATH = "/cdn-cgi/l/email-protection"

_ANCHORS = '[href]:is(a, area, link[rel~="next" i]):not([rel~="nofollow" i])'
_CODE_BLOCK = lazy_regex(r"^(```|~~~).*?(?:^\1|\Z)", re.MULTILINE | re.DOTALL)
_MARKDOWN_LINK = lazy_regex(
    r"""\]\(\s*(?:<([^<>\n]+)>|((?:[^\s()]|\([^\s()]*\))+))  # [text](url)
        | ^\[[^]^\n]+]:\ *<?([^\s<>]*[./][^\s<>]*)  # [label]: url
        | (https?://(?:[^\s<>()\[\]"`，。；（）]|\([^\s()]*\))+)(?<![.,;:!?*'])
    """,
    re.MULTILINE | re.VERBOSE,
)
_MARKDOWN_IMAGE = lazy_regex(r"!\[[^][]*]\([^()]*\)")
_CANONICAL_HEADER = lazy_regex(r'<([^<>]*)>[^<>]*?;\s*rel\s*=\s*(?:"[^"<>]*?)?\bcanonical\b', re.IGNORECASE)
_FRAME_TAG = re.compile(rb"<(/?)frame(set)?(?=[\s/>])", re.IGNORECASE)
_REFRESH = lazy_regex(
    r"""\s*(?P<seconds>[\d.]*)\s*[;,\s]\s*(?:url\s*=\s*)?(?:'(?P<single>[^']*)|"(?P<double>[^"]*)|(?P<bare>.+))""",
    re.IGNORECASE | re.DOTALL,
)
_SCRIPT_TARGET = lazy_regex(
    r"""(?<![\w$.-])(?<!var\ )(?<!let\ )(?<!const\ )
        (?:(?:(?:window|document|top|self|parent|this|opener)\.(?:[\w$\[\]'"]{1,40}\.){0,3})?
           location(?:(?:\.href)?\s*=|\.(?:replace|assign)\s*\()
          |window\.navigate\s*\(
          |(?P<popup>window\.open)\s*\()
        \s*(?P<quote>["'`])(?P<target>(?:(?!(?P=quote)|\$\{).){1,2000})(?P=quote)
        (?!\s*[+.])  # Skip a string that is only the start of a computed URL.
    """,
    re.VERBOSE,
)
# A script with a target matches one of these. `re` finds a pattern that starts with a literal many times faster.
_SCRIPT_TARGET_HINTS = (
    lazy_regex(r"""location(?:(?:\.href)?\s*=|\.(?:replace|assign)\s*\()\s*["'`]"""),
    lazy_regex(r"""window\.(?:navigate|open)\s*\(\s*["'`]"""),
)
_NAMED_FUNCTION = lazy_regex(r"\bfunction\s+[\w$]")
_SCRIPT_ESCAPE = lazy_regex(r"\\(?:u([0-9a-fA-F]{4})|x([0-9a-fA-F]{2})|(.))")
_SCRIPT_COMMENT = lazy_regex(r"^[ \t]*(?://.*|/\*(?s:.*?)(?:\*/|\Z))", re.MULTILINE)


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
    """Return the absolute URLs of the links inside `regions`, and of the page's redirects by refresh or script.

    Links to `url` itself and rel=nofollow ones are left out. A delayed refresh or a script that sets `location` counts
    as a link, unless `is_stub` says that the page has almost no text. Then a refresh within 10 seconds is a redirect.
    So is the script, if the page has no other links and the script defines no named function, which might never run.
    """

    def resolve_all(hrefs: Iterable[str]) -> dict[str, None]:
        distinct = {href.partition("#")[0]: None for href in hrefs}
        return {target: None for href in distinct if (target := resolve_link(base, href, encoding))}

    links = [href for region in regions for href in _find_hrefs(region)]
    links += filter(None, [unwrap_viewer(url, url, encoding)])  # The page may itself be a viewer.
    redirects: list[str] = []
    for href, delay in _iter_refreshes(page, refresh_header):
        if delay <= (_STUB_REFRESH_SECONDS if is_stub else 0):
            redirects.append(href)
        else:
            links.append(href)
    if is_stub:
        scripts = (code for code in map(_get_load_time_code, page.elements) if not _NAMED_FUNCTION.search(code))
        by_script = [href for code in scripts for href, is_popup in find_script_targets(code) if not is_popup]
        if resolve_all(_find_hrefs(page)).keys() <= {url, *resolve_all([*by_script, *redirects])}:
            redirects += by_script
    return Outlinks(tuple(target for target in resolve_all(links) if target != url), tuple(resolve_all(redirects)))


def resolve_link(base: str, href: str, encoding: str) -> str | None:
    """Return the URL to fetch for a link, or None if there is none. For a document's viewer, that is the document's."""
    if EMAIL_PROTECTION_PATH in href:
        return None
    return resolve_url(base, ("?" in href and unwrap_viewer(base, href, encoding)) or href, encoding)


def find_markdown_links(url: str, text: str) -> tuple[str, ...]:
    """Return the absolute URLs of the links and bare URLs in Markdown or plain text, outside code blocks."""
    matches = _MARKDOWN_LINK.finditer(_MARKDOWN_IMAGE.sub("", _CODE_BLOCK.sub("", text)))
    targets = (resolve_link(url, "".join(match.groups("")), "utf-8") for match in matches)
    return tuple(target for target in dict.fromkeys(targets) if target and target != url)


def find_base_url(page: ElementIndex, url: str, encoding: str) -> str:
    """Return the URL against which a page's links are resolved: that of its first <base href>, or else its own."""
    for base in page.find_by_tag("base"):
        if "href" in base.attributes:
            return resolve_url(url, base.get("href"), encoding) or url
    return url


def find_canonical(tree: LexborHTMLParser, link_header: str, url: str, base: str, encoding: str) -> str | None:
    """Return the rel=canonical URL from a page's <head> and Link header, or None if it has none or several."""
    tags = tree.head.css('link[rel~="canonical" i][href]') if tree.head else []
    targets = {resolve_url(base, tag.attrs.sget("href"), encoding) for tag in tags}
    targets |= {resolve_url(url, href) for href in _CANONICAL_HEADER.findall(link_header)}
    return targets.pop() if len(targets) == 1 else None


def find_script_targets(code: str) -> Iterator[tuple[str, bool]]:
    """Yield each literal URL that a piece of JavaScript navigates to, with True if it opens in a new window."""
    if not ("location" in code or "window.open" in code or "window.navigate" in code):
        return
    code = _SCRIPT_COMMENT.sub("", code)
    if any(hint.search(code) for hint in _SCRIPT_TARGET_HINTS):
        for match in _SCRIPT_TARGET.finditer(code):
            yield _unescape_script_string(match["target"]), bool(match["popup"])


def preserve_frames(html: bytes) -> bytes:
    """Rewrite <frameset> as <div> and <frame> as <embed frame>, since parsers drop frames that follow any content."""
    if b"<fram" not in html.lower():  # Without the common letter "e" at its end, this is found twice as fast.
        return html
    return _FRAME_TAG.sub(lambda tag: b"<" + tag[1] + (b"div" if tag[2] else b"embed frame"), html)


def _find_hrefs(region: ElementIndex) -> list[str]:
    """Return the unresolved targets of the links, frames, embedded documents and scripts in `region`."""
    hrefs = []
    for anchor in region.root.css(_ANCHORS):
        href = anchor.attrs.sget("href").lstrip()
        if ":" in href and href[:11].lower() == "javascript:":
            hrefs += [target for target, _ in find_script_targets(unquote(href))]
        else:
            hrefs.append(href)
    hrefs += filter(None, [get_embedded_href(element.tag, element.attributes.get) for element in region.embedding])
    for element in region.elements:
        is_frame = element.tag == "iframe" or (element.tag == "embed" and "frame" in element.attributes)
        if is_frame and "src" in element.attributes:
            hrefs.append(element.get("src"))
        if code := _get_load_time_code(element):
            hrefs += _find_script_hrefs(code)
        if "onclick" in element.attributes and "nofollow" not in element.get("rel").lower().split():
            hrefs += _find_script_hrefs(element.get("onclick"))
    return hrefs


def _find_script_hrefs(code: str) -> list[str]:
    return [target for target, _ in find_script_targets(code)] + find_script_embeds(code)


def _get_load_time_code(element: IndexedElement) -> str:
    """Return the JavaScript that an element runs on page load (an inline script, or <body onload>), or ""."""
    if element.tag == "script" and "src" not in element.attributes and "json" not in element.get("type").lower():
        return element.node.text()
    return element.get("onload") if element.tag == "body" else ""


def _iter_refreshes(page: ElementIndex, header: str) -> Iterator[tuple[str, float]]:
    """Yield (href, seconds of delay) for the Refresh `header` and each <meta> refresh. In <noscript> it is infinite."""
    metas = page.find_metas("http-equiv", "refresh")
    for value, is_noscript in [
        (header, False),
        *((meta.get("content"), meta.has_parent("noscript")) for meta in metas),
    ]:
        if match := _REFRESH.match(value):
            delay = math.inf if is_noscript else float(match["seconds"].partition(".")[0] or 0)
            yield match["single"] or match["double"] or match["bare"] or "", delay


def _unescape_script_string(literal: str) -> str:
    code_units = _SCRIPT_ESCAPE.sub(lambda escape: escape[3] or chr(int(escape[1] or escape[2], 16)), literal)
    # The round trip through UTF-16 joins surrogate pairs.
    return code_units.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
