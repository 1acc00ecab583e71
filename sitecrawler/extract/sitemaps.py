"""Reads a sitemap or a sitemap index: XML or plain text, gzipped or not."""

import gzip
import io
import re
import zlib
from collections.abc import Iterator
from dataclasses import dataclass, field

from lxml import etree
from w3lib.encoding import read_bom

from sitecrawler.exceptions import PageError
from sitecrawler.extract.urls import resolve_url

# The protocol's own limit.
_MOST_BYTES = 50 * 2**20

_GZIP = b"\x1f\x8b"
_ROOT = re.compile(rb"<(?:\w+:)?(?:urlset|sitemapindex)\b")
_END = re.compile(rb"</(?:\w+:)?(?:urlset|sitemapindex)\s*>|<(?:\w+:)?(?:urlset|sitemapindex)\b[^>]*/>")
# Hand-made sitemaps leave a query's & as it is, and a forgiving parser would drop it with what follows.
_BARE_AMPERSAND = re.compile(rb"(<!\[CDATA\[[^<]*?\]\]>)|&(?!#?\w+;)")


@dataclass(slots=True)
class Sitemap:
    # Each with its lastmod, as written.
    pages: dict[str, str | None] = field(default_factory=dict)
    sitemaps: list[str] = field(default_factory=list)
    is_truncated: bool = False


def may_be_sitemap(body: bytes) -> bool:
    head = _without_bom(body[:4096]).lstrip()
    return head.startswith((_GZIP, b"http://", b"https://")) or bool(_ROOT.search(head))


def parse_sitemap(fetched: tuple[str, bytes]) -> Sitemap:
    """It runs in the sandbox. Raises PageError."""
    url, body = fetched
    body = _without_bom(_unzipped(body) if body.startswith(_GZIP) else body).lstrip()
    if body.startswith(b"http"):
        urls = (
            resolve_url(url, line) for line in body.decode(errors="replace").splitlines() if line.startswith("http")
        )
        return Sitemap(dict.fromkeys(filter(None, urls)))
    if not _ROOT.search(body):
        raise PageError("not a sitemap")
    sitemap = Sitemap(is_truncated=not _END.search(body))
    for kind, values in _entries(_BARE_AMPERSAND.sub(lambda found: found[1] or b"&amp;", body)):
        if target := values.get("loc") and resolve_url(url, values["loc"]):
            if kind == "sitemap":
                sitemap.sitemaps.append(target)
            else:
                sitemap.pages[target] = values.get("lastmod")
    return sitemap


def _entries(xml: bytes) -> Iterator[tuple[str, dict[str, str]]]:
    tags = ("{*}url", "{*}sitemap")
    for _, entry in etree.iterparse(io.BytesIO(xml), tag=tags, recover=True, resolve_entities=False):
        children = entry.iterchildren("{*}loc", "{*}lastmod")
        yield (
            etree.QName(entry).localname,
            {etree.QName(each).localname: (each.text or "").strip() for each in children},
        )
        entry.clear()


def _unzipped(body: bytes) -> bytes:
    try:
        plain = gzip.GzipFile(fileobj=io.BytesIO(body)).read(_MOST_BYTES + 1)
    except (OSError, EOFError, zlib.error) as error:
        raise PageError(f"a damaged gzip file: {error}") from error
    if len(plain) > _MOST_BYTES:
        raise PageError(f"larger than {_MOST_BYTES // 2**20} MiB when unzipped")
    return plain


def _without_bom(body: bytes) -> bytes:
    """What has one is made UTF-8, without the declaration that may say otherwise."""
    encoding, mark = read_bom(body)
    if not (encoding and mark):
        return body
    return re.sub(r"^\s*<\?xml[^>]*>", "", body[len(mark) :].decode(encoding, "replace")).encode()
