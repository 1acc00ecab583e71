"""Defines the routes of the search page, today's arrivals, the search API, and the stored copy that a hit links to."""

from dataclasses import asdict, replace
from datetime import date, timedelta
from functools import partial
from typing import Any
from urllib.parse import quote

from flask import Blueprint, abort, current_app, render_template, request
from markupsafe import Markup
from sqlalchemy import Connection

from sitecrawler.extract.markup.content import build_attachment_html, build_content_html
from sitecrawler.images import queries
from sitecrawler.search.highlighter import Highlighter
from sitecrawler.search.index import MAX_RESULT_WINDOW
from sitecrawler.search.ordering import is_dated
from sitecrawler.search.query import SearchFilters, SearchQuery, Term
from sitecrawler.search.results import SearchHit, SearchResults
from sitecrawler.store import attachments, changes, outbox, pages, sources
from sitecrawler.store.arrivals import MAX_ARRIVALS
from sitecrawler.web import status_views
from sitecrawler.web.collection import get_database, has_no_pages, search
from sitecrawler.web.fact_choices import list_chosen, offer_choices
from sitecrawler.web.highlighting import mark_matches
from sitecrawler.web.parameters import (
    BadParameterError,
    ResultPage,
    read_filters,
    read_number,
    read_paging,
    read_query,
    read_switch,
    read_text,
)
from sitecrawler.web.today import find_today

routes = Blueprint("search", __name__)

_HITS_PER_PAGE = 10
_MAX_API_HITS = 100
# The front page shows this many of today's arrivals, and counts and sorts no more than that many.
_SHOWN_ARRIVALS, _COUNTED_ARRIVALS = 10, 2000
_ARRIVALS_PER_PAGE = 100
_DAYS_IN_PERIOD = {"week": 7, "month": 30, "year": 365}


@routes.get("/")
def search_page() -> str:
    """Render the search form with its results, or with today's arrivals and the newest pages if there is no query."""
    query, paging, filters = read_query(), read_paging(_HITS_PER_PAGE, MAX_RESULT_WINDOW), read_filters()
    may_relax = read_switch("fuzzy", default=True)
    results, database = _search(query, paging, relax=may_relax), get_database()
    sites, lists = _count_choices(results) if query else ({}, {})
    is_front_page = not read_text("q") and filters == SearchFilters() and paging.number == 1
    has_status_page = status_views.routes.name in current_app.blueprints
    return render_template(
        "search.html",
        today=database.read(find_today, _SHOWN_ARRIVALS, reach=_COUNTED_ARRIVALS) if is_front_page else None,
        broken_count=database.read(sources.count_broken) if is_front_page and has_status_page else 0,
        pending_count=database.read(outbox.count_pages),
        has_status_page=has_status_page,
        typed=read_text("q"),
        query=query,
        may_relax=may_relax,
        filters=filters,
        is_filtered=filters != SearchFilters() or bool(query and (query.required_facts or query.excluded_facts)),
        is_dated=is_dated,
        periods={name: (date.today() - timedelta(days)).isoformat() for name, days in _DAYS_IN_PERIOD.items()},
        paging=paging,
        results=results,
        sites=sites,
        lists=lists,
        fact_choices=offer_choices(query, results) if query else {},
        chosen_facts=list(list_chosen(query)) if query else [],
        words=str(replace(query, required_facts=(), excluded_facts=())) if query and query.required else "",
        highlighter=Highlighter(results.query.terms),
        is_empty=not results.total and has_no_pages(),
    )


@routes.get("/today")
def today_page() -> str:
    """Render one page of all that has arrived today."""
    paging = read_paging(_ARRIVALS_PER_PAGE, MAX_ARRIVALS)
    today = get_database().read(find_today, paging.size, paging.offset)
    return render_template("today.html", today=today, paging=paging)


@routes.get("/api/search")
def search_api() -> dict[str, Any]:
    """Return one page of search results as JSON, with the number of matches for each site and list."""
    query, limit = read_query(), read_number("limit", default=_HITS_PER_PAGE, maximum=_MAX_API_HITS)
    results = _search(query, read_paging(limit, MAX_RESULT_WINDOW), relax=read_switch("fuzzy", default=False))
    return {
        "total": results.total,
        "hits": [_serialize_hit(hit) for hit in results.hits],
        "sites": [{"site": name, "total": total} for name, total in results.sites.items()],
        "lists": [{"list": name, "total": total} for name, total in results.lists.items()],
        "relaxation": asdict(results.relaxation) if results.relaxation else None,
    }


@routes.get("/page")
def stored_page() -> str:
    """Render the stored copy of the page that the `url` parameter names, with the query's matches marked."""
    if not (url := request.args.get("url")):
        raise BadParameterError("url", "url")
    query = read_query()
    with get_database().reading() as connection:
        page = pages.find(connection, url) or abort(404)
        list_names = pages.get_list_names(connection, url)
        change_count = changes.count_history(connection, url)
        failed_files = attachments.find_failed(connection, page)
        content = build_content_html(page, with_title=False, find_images=partial(_find_stored_images, connection))
    if query and read_switch("fuzzy", default=False):
        query = search(query, 0, relax=True).query
    return render_template(
        "page.html",
        page=page,
        list_names=list_names or list(filter(None, [page.list])),
        content=Markup(content),
        attachment_texts=Markup(build_attachment_html(page)),
        failed_files=failed_files,
        change_count=change_count,
        mark_matches=partial(mark_matches, terms=query.terms if query else (), section=read_text("section")),
    )


@routes.app_template_filter()
def without_exclusions(query: SearchQuery) -> str:
    """Return the text of a query with its excluded words left out."""
    return str(replace(query, excluded=()))


@routes.app_template_filter()
def with_exclusions_as_words(query: SearchQuery) -> str:
    """Return the text of a query that requires what `query` excludes, as someone who typed `psql -c` may have meant."""
    terms = (term if term.is_exact or term.in_title else Term(f"-{term.text}", True) for term in query.excluded)
    return " ".join([without_exclusions(query), *map(str, terms)])


def _search(query: SearchQuery | None, paging: ResultPage, *, relax: bool) -> SearchResults:
    return search(query, paging.size, paging.offset, relax=relax) if query else SearchResults()


def _count_choices(results: SearchResults) -> tuple[dict[str, int], dict[str, int]]:
    """Return the matches for each site and each list. Each count ignores its own filter, so that the others stay."""
    query, sites, lists = results.query, results.sites, results.lists
    if query.filters.site:
        sites = search(replace(query, filters=replace(query.filters, site=None)), 0).sites
    if query.filters.on_list:
        lists = search(replace(query, filters=replace(query.filters, on_list=None)), 0).lists
    return sites, lists


def _serialize_hit(hit: SearchHit) -> dict[str, Any]:
    record = {
        name: getattr(hit, name) for name in ("url", "title", "site", "published", "first_seen", "lists", "score")
    }
    section = {"title": hit.section.title, "url": hit.section.url} if hit.section else None
    return record | {
        "section": section,
        "facts": hit.facts,
        "withdrawn_at": hit.withdrawn_at,
        "snippet": str(hit.snippet),
        "snippet_parts": hit.snippet.pieces,
    }


def _find_stored_images(connection: Connection, urls: list[str]) -> dict[str, str]:
    """Map each of `urls` that was downloaded to its file, relative to /page. An icon has no file, and gets ""."""
    return {url: quote(paths[-1]) if paths else "" for url, paths in queries.get_file_paths(connection, urls).items()}
