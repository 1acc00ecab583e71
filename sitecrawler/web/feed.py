"""An Atom feed of any list or query."""

import uuid
from dataclasses import astuple
from datetime import datetime

from flask import Blueprint, Response, render_template, request

from sitecrawler.search.query import Filters, Order, Query
from sitecrawler.store import lists, pages
from sitecrawler.web.parameters import BadParameterError, read_number, read_query, typed_query
from sitecrawler.web.sources import sources

routes = Blueprint("feed", __name__)

_ENTRIES = 50
_MOST_ENTRIES = 500
_NEVER = "1970-01-01T00:00:00+00:00"


@routes.get("/feed.xml")
def feed() -> Response:
    # A mistake must not look like a list with no news.
    if not (query := read_query(Order.ARRIVAL)):
        raise BadParameterError("q", "words")
    limit = read_number("limit", default=_ENTRIES, most=_MOST_ENTRIES)
    with sources().database.reading() as connection:
        if query.filters.on_list and query.filters.on_list not in lists.names(connection):
            raise BadParameterError("list", "list")
        hits = sources().index.search(query, limit).hits
        if not hits and (site := query.filters.site) and not _has_pages(site):
            raise BadParameterError("site", "stored_site")
        entries = [(hit, page) for hit in hits if (page := pages.find(connection, hit.url))]
    body = render_template(
        "feed.xml",
        id=_id_of(query),
        subjects=[each for each in (query.filters.on_list, query.filters.site, typed_query()) if each],
        updated=max((page.changed_at for _, page in entries), default=_NEVER),
        entries=entries,
        moment=_moment,
    )
    response = Response(body, mimetype="application/atom+xml")
    response.add_etag()
    response.make_conditional(request)
    return response


def _has_pages(site: str) -> bool:
    return bool(sources().index.search(Query(filters=Filters(site=site)), 0).total)


def _id_of(query: Query) -> str:
    """The same under whatever address the server is reached."""
    return uuid.uuid5(uuid.NAMESPACE_URL, repr((query.wanted, query.unwanted, astuple(query.filters)))).urn


def _moment(published: str | None) -> str | None:
    """Atom insists on a time and a zone. Noon in UTC is the same day nearly everywhere."""
    try:
        moment = datetime.fromisoformat(f"{published}T12:00Z" if len(published or "") == 10 else published or "")
    except ValueError:
        return None
    return (moment if moment.tzinfo else moment.astimezone()).isoformat(timespec="seconds")
