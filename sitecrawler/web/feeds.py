"""Serves the Atom feed (RFC 4287) of a list, a site, a query or the whole collection."""

import re
import uuid
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta

from flask import Blueprint, Response, abort, current_app, render_template, request

from sitecrawler.items import Page
from sitecrawler.lists import list_queries
from sitecrawler.search.index import SearchFilters, SearchQuery, SortOrder
from sitecrawler.search.ordering import parse_moment
from sitecrawler.store import pages
from sitecrawler.web.collection import get_database, search
from sitecrawler.web.iri import to_iri
from sitecrawler.web.parameters import BadParameterError, read_number, read_query, read_text

routes = Blueprint("feeds", __name__)

_DEFAULT_ENTRIES = 50
_MAX_ENTRIES = 500
_EMPTY_FEED_UPDATED = "1970-01-01T00:00:00+00:00"
_HOST = re.compile(r"(?:[\w.-]+|\[[0-9a-f:.]+\])(?::[0-9]+)?", re.ASCII | re.IGNORECASE)


@dataclass(frozen=True, slots=True)
class FeedEntry:
    """Holds a page with the values of its Atom entry. `link` is None unless the page has an HTTP(S) URL."""

    page: Page
    id: str
    link: str | None
    published: str
    updated: str
    summary: str


@routes.get("/feed.xml")
def feed() -> Response:
    """Return an Atom feed of the most recently found pages that match the query and filters, or 304 if unchanged."""
    if not (query := read_query(SortOrder.ARRIVAL)):
        raise BadParameterError("q", "words")
    limit = read_number("limit", default=_DEFAULT_ENTRIES, maximum=_MAX_ENTRIES)
    entries = _find_entries(query, limit)
    if not entries:
        _check_filters(query.filters)
    response = Response(_render_feed(query, entries), mimetype="application/atom+xml")
    response.add_etag()
    response.make_conditional(request)
    return response


def build_entry(page: Page, summary: str) -> FeedEntry:
    """Return the entry for a page. Its id is the page's URL, so a reader knows it again in any feed."""
    iri = to_iri(page.url)
    return FeedEntry(
        page=page,
        id=iri or uuid.uuid5(uuid.NAMESPACE_URL, page.url).urn,
        link=iri if page.url.startswith(("http://", "https://")) else None,
        published=_format_published(page),
        updated=page.changed_at,
        summary=summary,
    )


def _find_entries(query: SearchQuery, limit: int) -> list[FeedEntry]:
    hits = search(query, limit).hits
    stored = get_database().read(pages.find_all, [hit.url for hit in hits])
    return [build_entry(stored[hit.url], str(hit.snippet)) for hit in hits if hit.url in stored]


def _check_filters(filters: SearchFilters) -> None:
    """Raise BadParameterError for an unknown list or site, whose empty feed would look like one with no new pages."""
    if filters.on_list and filters.on_list not in get_database().read(list_queries.get_list_names):
        raise BadParameterError("list", "list")
    if filters.site and not search(SearchQuery(filters=SearchFilters(site=filters.site)), 0).total:
        raise BadParameterError("site", "stored_site")


def _render_feed(query: SearchQuery, entries: Sequence[FeedEntry]) -> str:
    return render_template(
        "feed.xml",
        id=_make_feed_id(query),
        root=_get_root_url(),
        subjects=[subject for subject in (query.filters.on_list, query.filters.site, read_text("q")) if subject],
        updated=max((entry.updated for entry in entries), default=_EMPTY_FEED_UPDATED),
        entries=entries,
    )


def _make_feed_id(query: SearchQuery) -> str:
    """Derive a feed's id from its query alone, so that the id is the same at any address of the server."""
    filters = (query.filters.site, query.filters.on_list, query.filters.since, query.filters.until)
    return uuid.uuid5(uuid.NAMESPACE_URL, repr((query.required, query.excluded, filters))).urn


def _get_root_url() -> str:
    """Return the absolute URL of the front page: the value of --public-url, or else the request's own host.

    X-Forwarded-* headers are not read. Any client can send them, and a cache would pass the result on to others.
    """
    if public_url := current_app.config["PUBLIC_URL"]:
        return str(public_url)
    if not _HOST.fullmatch(request.host):
        abort(400)
    return f"{request.scheme}://{request.host}/"


def _format_published(page: Page) -> str:
    """Return when a page was published, or else first seen, in RFC 3339. It is never after the page's last change."""
    moment = parse_moment(page.published) or datetime.fromisoformat(page.first_seen)
    moment = min(moment, datetime.fromisoformat(page.changed_at))
    if (moment.utcoffset() or timedelta()) % timedelta(minutes=1):  # RFC 3339 has no seconds in a zone's offset.
        moment = moment.astimezone(UTC)
    return moment.isoformat(timespec="seconds")
