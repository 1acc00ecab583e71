"""Recognizes a host's "unavailable" picture, which it sends in place of pictures that are removed or refused.

Equal bytes alone prove nothing, since a site may hold one picture under many names.
"""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import PurePosixPath
from typing import Any
from urllib.parse import urlsplit

from sqlalchemy import Connection, select

from sitecrawler.exceptions import PageError
from sitecrawler.extract.links.images import is_image_url
from sitecrawler.extract.responses.file_types import get_extension
from sitecrawler.images.info import ImageInfo
from sitecrawler.items import Failure
from sitecrawler.store.schema import images, make_key, page_images, pages

REASON = "the site sent a placeholder in place of the picture"

_MIN_PICTURES = 3
_MAX_DOWNLOADS = 50
_PLACEHOLDER_NAME = re.compile(
    r"(?:(?:image|img|photo|pic|picture)[-_]?)?(?:unavailable|not[-_]?(?:found|available)|removed|deleted|missing"
    r"|forbidden|placeholder|(?:no[-_]?|anti[-_]?)?hotlink(?:ing)?|no[-_]?(?:image|img|photo|pic|picture)|daolian)"
    r"(?:[-_](?:image|img|photo|pic|picture))?"
)
# A store that names files by their content sends all uploads of one picture to one URL.
_CONTENT_HASH = re.compile("[0-9a-f]{32}")
_SIZE_SUFFIX = re.compile(r"[-_@](?:\d+x\d*|thumb\w*|small|medium|large)$")


class PlaceholderError(PageError):
    """Fails an image that is a placeholder. `earlier` holds the failures of URLs that had passed for pictures."""

    def __init__(self, earlier: Sequence["Download"]) -> None:
        super().__init__(REASON)
        self.earlier = [Failure(each.url, REASON, None, each.page, is_transient=False) for each in earlier]


@dataclass(frozen=True, slots=True)
class Download:
    """Holds an image URL that gave certain bytes, with the evidence on whether they are its own picture."""

    url: str
    redirected_to: str | None = None
    is_placeholder: bool = False
    # The hash of another file that this URL gave before.
    old_sha256: str | None = None
    # One page that shows the URL, and its alt text and caption there.
    page: str | None = None
    description: str = ""


def find_placeholders(connection: Connection, url: str, redirected_to: str | None, info: ImageInfo) -> list[Download]:
    """Return this download and the earlier ones of the same bytes, if they are placeholders, or else nothing."""
    columns = images.c["url", "redirected_to", "is_placeholder", "old_sha256"]
    query = select(*columns).where(images.c.sha256 == info.sha256, images.c.replaced_by.is_(None), images.c.url != url)
    rows: list[Sequence[Any]] = list(connection.execute(query.order_by(images.c.id.desc()).limit(_MAX_DOWNLOADS)))
    own = connection.execute(select(images).where(images.c.key == make_key(url))).first()
    is_same = own is not None and own.sha256 == info.sha256
    old_sha256 = own and (own.old_sha256 if is_same else own.sha256)
    rows.insert(0, (url, redirected_to, own and is_same and own.is_placeholder, old_sha256))
    if len(rows) == 1 and not redirected_to and not rows[0][2]:
        return []
    if redirected_to and not _has_placeholder_name(redirected_to) and _find_use(connection, redirected_to)[0]:
        return []  # A page shows the target under its own URL, so it is a picture.
    downloads = [Download(row[0], row[1], bool(row[2]), row[3], *_find_use(connection, row[0])) for row in rows]
    placeholders = pick_placeholders(downloads, info.format)
    return placeholders if placeholders and placeholders[0].url == url else []


def pick_placeholders(downloads: Sequence[Download], format_: str) -> list[Download]:
    """Return those downloads of one file that got it in place of their own pictures."""
    targets = {download.redirected_to for download in downloads}
    # The file's own URL, and those that redirect to a file of their own name, did get what they asked for.
    suspects = [
        each
        for each in downloads
        if each.url not in targets
        and not _has_placeholder_name(each.url)
        and not (each.redirected_to and _get_file_name(each.url) == _get_file_name(each.redirected_to))
    ]
    if any(each.is_placeholder or _has_placeholder_name(each.redirected_to or "") for each in suspects):
        return suspects
    # Each set holds the different pictures that were asked for, by one kind of evidence.
    asked_for: dict[object, set[str]] = defaultdict(set)
    for each in suspects:
        if each.redirected_to and not _CONTENT_HASH.search(_get_file_name(each.redirected_to).partition("?")[0]):
            asked_for["target", each.redirected_to.partition("?")[0]].add(_get_name(each.url))
        if each.old_sha256:
            asked_for["earlier file"].add(each.old_sha256)
        if each.page and (words := re.sub(r"[\W\d]", "", each.description.casefold())):
            asked_for["description", each.page].add(words)
        if each.page and format_ in ("gif", "png", "svg") and get_extension(each.url) in ("jpg", "jpeg"):
            asked_for["format", each.page].add(_get_name(each.url))
    has_many_names = len({_get_name(each.url) for each in suspects}) >= _MIN_PICTURES
    is_named = any(_has_placeholder_name(each.url) for each in downloads)
    has_evidence = is_named or any(len(pictures) >= _MIN_PICTURES for pictures in asked_for.values())
    return suspects if has_many_names and has_evidence else []


def _find_use(connection: Connection, url: str) -> tuple[str | None, str]:
    """Return the URL of one page that shows an image, and the image's alt text and caption there."""
    query = select(pages.c.url, *page_images.c["alt", "caption"]).where(page_images.c.image_key == make_key(url))
    row = connection.execute(
        query.join_from(page_images, pages, pages.c.key == page_images.c.page_key).limit(1)
    ).first()
    return (row.url, f"{row.alt or ''} {row.caption or ''}") if row else (None, "")


def _get_name(url: str) -> str:
    """Return what tells the picture at a URL from others: its path and query, without a size or a version."""
    parts = urlsplit(url)
    if is_image_url(url):
        return _SIZE_SUFFIX.sub("", parts.path.rpartition(".")[0].lower())
    query = [pair for pair in parts.query.split("&") if not re.match("(?:w|h|v|q|width|height|size|format)=", pair)]
    return f"{parts.path}?{'&'.join(query)}"


def _get_file_name(url: str) -> str:
    return _get_name(url).rpartition("/")[2]


def _has_placeholder_name(url: str) -> bool:
    return _PLACEHOLDER_NAME.fullmatch(PurePosixPath(urlsplit(url).path).stem.lower()) is not None
