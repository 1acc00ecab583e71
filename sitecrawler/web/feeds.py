"""Serves the Atom feed (RFC 4287) of a list, a site, a query or the whole collection."""

import re
import uuid
from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime, timedelta

from flask import Blueprint, Response, abort, current_app, render_template, request

from sitecrawler.items import Page
from sitecrawler.search.index import is_on_site
from sitecrawler.search.news import MAX_ENTRIES, FeedBuilder
from sitecrawler.search.ordering import parse_moment
from sitecrawler.search.query import SearchQuery, SortOrder
from sitecrawler.store import pages, sources
from sitecrawler.web.collection import get_database, search
from sitecrawler.web.iri import to_iri
from sitecrawler.web.parameters import BadParameterError, read_number, read_query, read_text

routes = Blueprint("feeds", __name__)

_EMPTY_FEED_UPDATED = "1970-01-01T00:00:00+00:00"
_HOST = re.compile(r"(?:[\w.-]+|\[[0-9a-f:.]+\])(?::[0-9]+)?", re.ASCII | re.IGNORECASE)


@dataclass(frozen=True, slots=True)
class AtomEntry:
    """Holds a page with the values of its Atom entry. `link` is None unless the page has an HTTP(S) URL."""

    page: Page
    id: str
    link: str | None
    published: str
    updated: str
    summary: str


@routes.get("/feed.xml")
def feed() -> Response:
    """Return an Atom feed of the news that matches the query and filters, or 304 if it is unchanged."""
    if not (query := read_query(SortOrder.NEWEST)):
        raise BadParameterError("q", "words")
    limit = read_number("limit", default=0, maximum=MAX_ENTRIES) or None
    feed_id, lists = _make_feed_id(query), _find_lists(query.filters.on_list)
    # The list may have been renamed since the feed was subscribed to.
    query = replace(query, filters=replace(query.filters, on_list=next(iter(lists.values()), None)))
    items = FeedBuilder(get_database(), search, query, list(lists)).find_items(limit)
    if not items:
        _check_site(query.filters.site)
    entries = [build_entry(item.page, item.summary, item.arrived_at) for item in items]
    response = Response(_render_feed(feed_id, query, entries), mimetype="application/atom+xml")
    response.add_etag()
    response.make_conditional(request)
    return response


def build_entry(page: Page, summary: str, arrived_at: str | None = None) -> AtomEntry:
    """Return the entry for a page. Its id is the page's URL, so a reader knows it again in any feed.

    An arrival counts as an update, because the page may have been stored long before, from another list.
    """
    iri = to_iri(page.url)
    return AtomEntry(
        page=page,
        id=iri or uuid.uuid5(uuid.NAMESPACE_URL, page.url).urn,
        link=iri if page.url.startswith(("http://", "https://")) else None,
        published=_format_published(page),
        updated=max(page.changed_at, arrived_at or ""),
        summary=summary,
    )


def _find_lists(name: str | None) -> dict[int, str]:
    """Return the present names, by id, of the lists that have or had `name`. Raise BadParameterError if none does."""
    lists = get_database().read(sources.find_lists, name) if name else {}
    if name and not lists:
        raise BadParameterError("list", "list")
    return lists


def _check_site(wanted: str | None) -> None:
    """Raise BadParameterError for an unknown site, whose empty feed would look like one with no new pages."""
    if wanted and not any(is_on_site(site, wanted) for site in get_database().read(pages.get_sites)):
        raise BadParameterError("site", "stored_site")


def _render_feed(feed_id: str, query: SearchQuery, entries: Sequence[AtomEntry]) -> str:
    return render_template(
        "feed.xml",
        id=feed_id,
        list_name=query.filters.on_list,
        root=_get_root_url(),
        subjects=[subject for subject in (query.filters.on_list, query.filters.site, read_text("q")) if subject],
        updated=max((entry.updated for entry in entries), default=_EMPTY_FEED_UPDATED),
        entries=entries,
    )


def _make_feed_id(query: SearchQuery) -> str:
    """Derive a feed's id from its query alone, so that the id is the same at any address of the server."""
    filters = (query.filters.site, query.filters.on_list, query.filters.since, query.filters.until)
    required = tuple(" OR ".join(map(str, group)).replace('"', "") for group in query.required)
    excluded = tuple(str(term).replace('"', "") for term in query.excluded)
    required += tuple(" OR ".join(map(str, group)) for group in query.required_facts)
    excluded += tuple(map(str, query.excluded_facts))
    return uuid.uuid5(uuid.NAMESPACE_URL, repr((required, excluded, filters))).urn


def _get_root_url() -> str:
    """Return the absolute URL of the front page: the value of --public-url, or else the request's own host.

    X-Forwarded-* headers are not read. Any client can send them, and a cache would pass the result on to others.
    """
    if public_url := current_app.config["PUBLIC_URL"]:
        return str(public_url)
    # Werkzeug's `request.host` is empty for a name with an underscore, such as a container's.
    if not _HOST.fullmatch(host := request.headers.get("Host", request.host)):
        abort(400)
    return f"{request.scheme}://{host}/"


def _format_published(page: Page) -> str:
    """Return when a page was published, or else first seen, in RFC 3339. It is never after the page's last change."""
    moment = parse_moment(page.published) or datetime.fromisoformat(page.first_seen)
    moment = min(moment, datetime.fromisoformat(page.changed_at))
    if (moment.utcoffset() or timedelta()) % timedelta(minutes=1):  # RFC 3339 has no seconds in a zone's offset.
        moment = moment.astimezone(UTC)
    return moment.isoformat(timespec="seconds")
