"""The search page, its API, and the stored text of a hit."""

from datetime import date, timedelta
from typing import Any

from flask import Blueprint, abort, render_template, request

from sitecrawler.search.index import DEEPEST_HIT, Hit, Results
from sitecrawler.search.query import Filters, Query
from sitecrawler.store import pages
from sitecrawler.web.paging import Paging, read_paging
from sitecrawler.web.parameters import BadParameterError, read_filters, read_number, read_query, typed_query
from sitecrawler.web.sources import sources

routes = Blueprint("search", __name__)

_HITS = 10
_MOST_HITS = 100
_PERIODS = {"week": 7, "month": 30, "year": 365}


@routes.get("/")
def search_page() -> str:
    query, paging, filters = read_query(), read_paging(_HITS, DEEPEST_HIT), read_filters()
    return render_template(
        "search.html",
        typed=typed_query(),
        query=query,
        filters=filters,
        is_filtered=filters != Filters(),
        periods={name: (date.today() - timedelta(days)).isoformat() for name, days in _PERIODS.items()},
        paging=paging,
        results=_search(query, paging),
    )


@routes.get("/api/search")
def search_api() -> dict[str, Any]:
    results = _search(read_query(), read_paging(read_number("limit", default=_HITS, most=_MOST_HITS), DEEPEST_HIT))
    return {
        "total": results.total,
        "hits": [_record(hit) for hit in results.hits],
        "sites": [{"site": name, "total": total} for name, total in results.sites.items()],
        "lists": [{"list": name, "total": total} for name, total in results.lists.items()],
    }


@routes.get("/page")
def stored_page() -> str:
    if not (url := request.args.get("url")):
        raise BadParameterError("url", "url")
    with sources().database.reading() as connection:
        page = pages.find(connection, url) or abort(404)
    return render_template("page.html", page=page)


def _search(query: Query | None, paging: Paging) -> Results:
    return sources().index.search(query, paging.size, paging.offset) if query else Results()


def _record(hit: Hit) -> dict[str, Any]:
    plain = {name: getattr(hit, name) for name in ("url", "title", "site", "published", "score")}
    return plain | {"snippet": str(hit.snippet), "snippet_parts": hit.snippet.pieces}
