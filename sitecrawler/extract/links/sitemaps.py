"""Parses sitemaps and sitemap indexes, in XML, RSS, Atom or plain text, gzipped or not."""

import codecs
import gzip
import io
import re
import zlib
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

from frostwork.encoding import codec_name, detect_encoding
from lxml import etree

from sitecrawler.exceptions import PageError
from sitecrawler.extract.lazy_regex import lazy_regex
from sitecrawler.extract.urls import resolve_url

# The sitemap protocol sets this limit.
_MAX_BYTES = 50 * 2**20
_BLOCK_BYTES = 2**20
# Python's codec for GBK is narrower than the browsers', and it has none for the encodings that they refuse.
_CODECS = {"GBK": "gb18030", "replacement": "utf-8"}

_GZIP_SIGNATURE = b"\x1f\x8b"
_ROOT_START = re.compile(rb"<(?:\w+:)?(?:(urlset|sitemapindex)|rss|feed|channel)(?![\w:-])")
_ROOT_NAME = rb"(?:\w+:)?(?:urlset|sitemapindex|rss|feed|RDF)"
_ROOT_END = re.compile(rb"</%b\s*>|<%b\b[^>]*/>" % (_ROOT_NAME, _ROOT_NAME))
_ENTRY_START = re.compile(rb"(?s)<!--.*?(?:-->|$)|<(url|sitemap)>")
_XML_DECLARATION = lazy_regex(r"<\?xml\s[^<>]*>")
# XML forbids these.
_CONTROL_CHARACTERS = bytes(code for code in range(32) if code not in b"\t\n\r")
# Hand-written sitemaps leave the & in a query unescaped, and lxml's recovery would drop it with the text after it.
_BARE_AMPERSAND = re.compile(rb"(<!\[CDATA\[[^<]*?\]\]>)|&(?!#?\w+;)")


@dataclass(slots=True)
class Sitemap:
    """Holds the page URLs and the nested sitemap URLs that one sitemap file lists."""

    # Each URL maps to its <lastmod> as written, or to None.
    pages: dict[str, str | None] = field(default_factory=dict)
    sitemaps: list[str] = field(default_factory=list)
    is_truncated: bool = False


def may_be_sitemap(body: bytes) -> bool:
    """Return whether the first bytes of `body` look like gzip, a list of URLs, sitemap XML or a feed."""
    _, head = _convert_to_utf8(body[:4096])
    return (
        body.startswith(_GZIP_SIGNATURE) or head.startswith((b"http://", b"https://")) or bool(_ROOT_START.search(head))
    )


def parse_sitemap(fetched: tuple[str, bytes]) -> Sitemap:
    """Parse a sitemap, given as its URL and its body. This runs in the sandbox. Raises PageError if it is invalid."""
    url, body = fetched
    encoding, body = _convert_to_utf8(_decompress(body) if body.startswith(_GZIP_SIGNATURE) else body)
    if body.startswith(b"http"):
        lines = map(bytes.lstrip, body.splitlines())
        return _list_pages(url, (line.decode() for line in lines if line.startswith(b"http")), encoding)
    if not (root := _ROOT_START.search(body)):
        raise PageError("not a sitemap")
    xml = _BARE_AMPERSAND.sub(lambda match: match[1] or b"&amp;", body)
    sitemap = _parse_xml(url, xml, encoding) if root[1] else _list_pages(url, _iter_feed_links(xml), encoding)
    sitemap.is_truncated |= not _ROOT_END.search(body)
    return sitemap


def _convert_to_utf8(body: bytes) -> tuple[str, bytes]:
    """Return a file's encoding, and its text in UTF-8, without the XML declaration and without control characters.

    GB2312 is read as its superset, as in browsers. lxml would stop at the first character that GB2312 lacks.
    """
    body = body.lstrip()
    name, output = detect_encoding(body), io.BytesIO()
    encoding = _CODECS.get(name) or codec_name(name) or "utf-8"
    # It is converted in blocks, because the sandbox has no room for the largest sitemap as one string.
    blocks = (body[start : start + _BLOCK_BYTES] for start in range(0, len(body), _BLOCK_BYTES))
    for text in codecs.iterdecode(blocks, encoding, "replace"):
        if not output.tell():
            text = _XML_DECLARATION.sub("", text.removeprefix("\ufeff"), count=1).lstrip()
        output.write(text.encode().translate(None, _CONTROL_CHARACTERS))
    return encoding, output.getvalue()


def _list_pages(url: str, links: Iterable[str], encoding: str) -> Sitemap:
    return Sitemap(dict.fromkeys(filter(None, (resolve_url(url, link, encoding) for link in links))))


def _parse_xml(url: str, xml: bytes, encoding: str) -> Sitemap:
    """Parse a <urlset> or a <sitemapindex>. It counts as truncated if lxml gives up before the last entry."""
    sitemap, entry_count = Sitemap(), sum(bool(match[1]) for match in _ENTRY_START.finditer(xml))
    for tag, values in _iter_entries(xml):
        entry_count -= 1
        if values.get("loc") and (target := resolve_url(url, values["loc"], encoding)):
            if tag == "sitemap":
                sitemap.sitemaps.append(target)
            else:
                sitemap.pages[target] = values.get("lastmod")
    sitemap.is_truncated = entry_count > 0
    return sitemap


def _iter_feed_links(xml: bytes) -> Iterator[str]:
    """Yield the links of a feed's items. Their dates are not used, since an edit seldom changes them."""
    import feedparser  # It is slow to import, and most sitemaps are not feeds.

    try:
        # Only a stream is safe to pass. A string or bytes may be opened as a URL or a path.
        feed = feedparser.parse(io.BytesIO(xml), resolve_relative_uris=False, sanitize_html=False)
    except (ValueError, LookupError, TypeError, AttributeError, AssertionError) as error:
        raise PageError("a damaged feed") from error
    for entry in feed.entries:
        links = [link["href"] for link in entry.get("links", ()) if link.get("rel") == "alternate" and link.get("href")]
        # Without a link, feedparser gives the item's id as one, whatever it is.
        yield from links or [link for link in [entry.get("link", "")] if link.startswith("http")]


def _iter_entries(xml: bytes) -> Iterator[tuple[str, dict[str, str]]]:
    """Yield the tag name of each <url> and <sitemap> element, with its `loc` and `lastmod` values."""
    tags = ("{*}url", "{*}sitemap")
    for _, entry in etree.iterparse(io.BytesIO(xml), tag=tags, recover=True, resolve_entities=False):
        children = entry.iterchildren("{*}loc", "{*}lastmod")
        values = {etree.QName(child).localname: (child.text or "").strip() for child in children}
        yield etree.QName(entry).localname, values
        entry.clear()


def _decompress(body: bytes) -> bytes:
    try:
        plain = gzip.GzipFile(fileobj=io.BytesIO(body)).read(_MAX_BYTES + 1)
    except (OSError, EOFError, zlib.error) as error:
        raise PageError(f"a damaged gzip file: {error}") from error
    if len(plain) > _MAX_BYTES:
        raise PageError(f"larger than {_MAX_BYTES // 2**20} MiB when unzipped")
    return plain
