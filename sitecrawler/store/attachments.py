"""Reads which attachments of a list's page could not be downloaded."""

from dataclasses import dataclass
from urllib.parse import unquote

from selectolax.lexbor import LexborHTMLParser
from sqlalchemy import Connection, select

from sitecrawler.extract.responses.file_types import WEB_PAGE_URL, may_be_file_url
from sitecrawler.extract.text import normalize_space
from sitecrawler.extract.urls import strip_origin
from sitecrawler.items import Page
from sitecrawler.store.schema import failures, make_key, page_images, sources
from sitecrawler.store.sources import SourceKind

_MAX_LINKS = 500


@dataclass(frozen=True, slots=True)
class FailedAttachment:
    """Describes a file that a page links to, and says why its download failed."""

    url: str
    title: str
    reason: str


def find_failed(connection: Connection, page: Page) -> list[FailedAttachment]:
    """Return the attachments of `page` that a list failed to download, in order of URL.

    A failure names only the last page that met it, so the links in the page's markup are looked up too. They also give
    the titles. A file that is linked from outside the main content has the name in its URL as its title.
    """
    if not page.list:
        return []
    anchors = LexborHTMLParser(page.markup or "").css("a[href]")
    titles = {anchor.attrs.sget("href"): normalize_space(anchor.text()) for anchor in reversed(anchors)}
    linked_keys = [make_key(url) for url in titles if may_be_file_url(strip_origin(url))][:_MAX_LINKS]
    query = select(failures.c.url, failures.c.reason).where(
        (failures.c.referrer == page.url) | failures.c.key.in_(linked_keys),
        failures.c.crawl.in_(select(sources.c.key).where(sources.c.kind == SourceKind.LIST)),
        failures.c.key.not_in(select(page_images.c.image_key).where(page_images.c.page_key == make_key(page.url))),
    )
    saved = {file["url"] for file in page.files}  # One of these has a failure if it could not be read.
    return [
        FailedAttachment(url, titles.get(url) or unquote(url.rstrip("/").rpartition("/")[2]), reason)
        for url, reason in connection.execute(query.order_by(failures.c.url))
        # The further pages of an article fail in the same way as its files.
        if url not in saved and (may_be_file_url(strip_origin(url)) or not WEB_PAGE_URL.search(url))
    ]
