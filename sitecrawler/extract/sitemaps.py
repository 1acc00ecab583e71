"""Parses sitemaps and sitemap indexes, in XML or plain text, gzipped or not."""

import gzip
import io
import re
import zlib
from collections.abc import Iterator
from dataclasses import dataclass, field

from lxml import etree
from w3lib.encoding import html_to_unicode, read_bom

from sitecrawler.exceptions import PageError
from sitecrawler.extract.urls import resolve_url

# The sitemap protocol sets this limit.
_MAX_BYTES = 50 * 2**20

_GZIP_SIGNATURE = b"\x1f\x8b"
_ROOT_START = re.compile(rb"<(?:\w+:)?(?:urlset|sitemapindex)\b")
_ROOT_END = re.compile(rb"</(?:\w+:)?(?:urlset|sitemapindex)\s*>|<(?:\w+:)?(?:urlset|sitemapindex)\b[^>]*/>")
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
    """Return whether the first bytes of `body` look like gzip, a list of URLs or sitemap XML."""
    head = _remove_bom(body[:4096]).lstrip()
    return head.startswith((_GZIP_SIGNATURE, b"http://", b"https://")) or bool(_ROOT_START.search(head))


def parse_sitemap(fetched: tuple[str, bytes]) -> Sitemap:
    """Parse a sitemap, given as its URL and its body. This runs in the sandbox. Raises PageError if it is invalid."""
    url, body = fetched
    body = _remove_bom(_decompress(body) if body.startswith(_GZIP_SIGNATURE) else body).lstrip()
    if body.startswith(b"http"):
        _, text = html_to_unicode(None, body)
        urls = (resolve_url(url, line) for line in text.splitlines() if line.startswith("http"))
        return Sitemap(dict.fromkeys(filter(None, urls)))
    if not _ROOT_START.search(body):
        raise PageError("not a sitemap")
    sitemap = Sitemap(is_truncated=not _ROOT_END.search(body))
    for tag, values in _iter_entries(_BARE_AMPERSAND.sub(lambda match: match[1] or b"&amp;", body)):
        if values.get("loc") and (target := resolve_url(url, values["loc"])):
            if tag == "sitemap":
                sitemap.sitemaps.append(target)
            else:
                sitemap.pages[target] = values.get("lastmod")
    return sitemap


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


def _remove_bom(body: bytes) -> bytes:
    """Convert a body that has a byte order mark to plain UTF-8, and return any other body unchanged.

    The converted body loses its XML declaration, which may name another encoding.
    """
    if read_bom(body)[0] is None:
        return body
    _, text = html_to_unicode(None, body)
    return re.sub(r"^\s*<\?xml[^>]*>", "", text).encode()
