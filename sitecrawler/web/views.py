"""Defines the routes: the search page and API, the Atom feed, the gallery, stored files and the status page."""

import re
import uuid
from collections.abc import Mapping
from dataclasses import astuple, dataclass
from datetime import date, datetime, timedelta
from pathlib import Path
from typing import Any, cast

from flask import Blueprint, Response, abort, current_app, render_template, request, send_file

from sitecrawler.images import queries
from sitecrawler.images.storage import get_similar_folder
from sitecrawler.lists import list_queries
from sitecrawler.runs.status import gather_status, sort_worst_first
from sitecrawler.search.index import (
    MAX_RESULT_WINDOW,
    SearchFilters,
    SearchHit,
    SearchIndex,
    SearchQuery,
    SearchResults,
    SortOrder,
)
from sitecrawler.store import failures, pages
from sitecrawler.store.database import Database
from sitecrawler.web.parameters import (
    BadParameterError,
    ResultPage,
    read_filters,
    read_number,
    read_paging,
    read_query,
    read_text,
)

routes = Blueprint("main", __name__)
# The status page has its own blueprint, because a public server does not register it.
status_routes = Blueprint("status", __name__)

_HITS_PER_PAGE = 10
_MAX_API_HITS = 100
_DAYS_IN_PERIOD = {"week": 7, "month": 30, "year": 365}
_FEED_ENTRIES = 50
_MAX_FEED_ENTRIES = 500
_EMPTY_FEED_UPDATED = "1970-01-01T00:00:00+00:00"
_IMAGES_PER_PAGE = 48
_LINKS_PER_CARD = 5
_LINKS_PER_PAGE = 200
_FAILURES_PER_PAGE = 100
# An image's file name is the hash of its content, so it can be cached for a year.
_IMAGE_MAX_AGE = 365 * 24 * 3600
# Stored files come from other sites. Under this policy an SVG gets its own origin, no scripts and no network access.
_FILE_POLICY = "sandbox; default-src 'none'; style-src 'unsafe-inline'; img-src data:"
# This matches the folders of an absolute path, which may have spaces, or of a config's relative path, but not of a URL.
_FOLDERS = re.compile(r"""(?<![^\s'(])(?:/[\w.][^\n":]*/|[^\s":]*/(?=[^\s/]+\.(?:ya?ml|xml)\b))""", re.IGNORECASE)


@dataclass(frozen=True, slots=True)
class Backends:
    """Holds the database, the search index and the settings that the views read from."""

    database: Database
    index: SearchIndex
    settings: Mapping[Any, Any]


@routes.get("/")
def search_page() -> str:
    """Render the search form with its results, or with the newest pages if there is no query."""
    query, paging, filters = read_query(), read_paging(_HITS_PER_PAGE, MAX_RESULT_WINDOW), read_filters()
    return render_template(
        "search.html",
        typed=read_text("q"),
        query=query,
        filters=filters,
        is_filtered=filters != SearchFilters(),
        periods={name: (date.today() - timedelta(days)).isoformat() for name, days in _DAYS_IN_PERIOD.items()},
        paging=paging,
        results=_search(query, paging),
    )


@routes.get("/api/search")
def search_api() -> dict[str, Any]:
    """Return one page of search results as JSON, with the number of matches for each site and list."""
    query, limit = read_query(), read_number("limit", default=_HITS_PER_PAGE, maximum=_MAX_API_HITS)
    results = _search(query, read_paging(limit, MAX_RESULT_WINDOW))
    return {
        "total": results.total,
        "hits": [_serialize_hit(hit) for hit in results.hits],
        "sites": [{"site": name, "total": total} for name, total in results.sites.items()],
        "lists": [{"list": name, "total": total} for name, total in results.lists.items()],
    }


@routes.get("/page")
def stored_page() -> str:
    """Render the stored text of the page that the `url` parameter names, or answer 404."""
    if not (url := request.args.get("url")):
        raise BadParameterError("url", "url")
    with _get_backends().database.reading() as connection:
        page = pages.find(connection, url) or abort(404)
    return render_template("page.html", page=page)


@routes.get("/feed.xml")
def feed() -> Response:
    """Return an Atom feed of the most recently found pages that match the query and filters, or 304 if unchanged.

    An unknown list or site gives a 400, because an empty feed would look like one with no new pages.
    """
    if not (query := read_query(SortOrder.ARRIVAL)):
        raise BadParameterError("q", "words")
    limit = read_number("limit", default=_FEED_ENTRIES, maximum=_MAX_FEED_ENTRIES)
    index, site, list_name = _get_backends().index, query.filters.site, query.filters.on_list
    with _get_backends().database.reading() as connection:
        if list_name and list_name not in list_queries.get_list_names(connection):
            raise BadParameterError("list", "list")
        hits = index.search(query, limit).hits
        if not hits and site and not index.search(SearchQuery(filters=SearchFilters(site=site)), 0).total:
            raise BadParameterError("site", "stored_site")
        entries = [(hit, page) for hit in hits if (page := pages.find(connection, hit.url))]
    body = render_template(
        "feed.xml",
        id=_make_feed_id(query),
        subjects=[subject for subject in (list_name, site, read_text("q")) if subject],
        updated=max((page.changed_at for _, page in entries), default=_EMPTY_FEED_UPDATED),
        entries=entries,
        atom_time=_format_atom_time,
    )
    response = Response(body, mimetype="application/atom+xml")
    response.add_etag()
    response.make_conditional(request)
    return response


@routes.get("/images")
def gallery() -> str:
    """Render one page of the stored images that match the request's site and list filters, newest first."""
    paging, filters = read_paging(_IMAGES_PER_PAGE), read_filters()
    with _get_backends().database.reading() as connection:
        total, hashes = queries.find_newest(connection, filters.site, filters.on_list, paging.size, paging.offset)
        images = [
            image for sha256 in hashes if (image := queries.get_image_detail(connection, sha256, _LINKS_PER_CARD))
        ]
    return render_template("gallery.html", images=images, total=total, paging=paging, filters=filters)


@routes.get("/images/<sha256>")
def image_page(sha256: str) -> str:
    """Render one image with its URLs, the pages that show it and the files that are similar to it."""
    paging = read_paging(_LINKS_PER_PAGE)
    with _get_backends().database.reading() as connection:
        image = queries.get_image_detail(connection, sha256, paging.size, paging.offset) or abort(404)
        similar = queries.get_similar_files(connection, image.file.id, paging.size, paging.offset)
    return render_template("image.html", image=image, similar=similar, paging=paging)


@routes.get("/images/<folder>/<name>")
def image_file(folder: str, name: str) -> Response:
    """Send a stored image from the data folder's `images/`, or answer 404."""
    return _send_image(_resolve_file(_get_backends().database.folder.images, f"{folder}/{name}"))


@routes.get("/similar/<folder>/<name>")
def similar_image_file(folder: str, name: str) -> Response:
    """Send an image from the data folder's `similar/`, which keeps the near-duplicates of images, or answer 404."""
    return _send_image(_resolve_file(get_similar_folder(_get_backends().database.folder), f"{folder}/{name}"))


@routes.get("/files/<path:name>")
def attachment(name: str) -> Response:
    """Send a saved attachment as a download, so that a browser never runs it as a part of this site."""
    path = _resolve_file(_get_backends().database.folder.files, name)
    response = send_file(path, "application/octet-stream", as_attachment=True)
    response.headers["Content-Security-Policy"] = _FILE_POLICY
    return response


@status_routes.get("/status")
def status_page() -> str:
    """Render the health of the lists, the last run of each crawl, and one page of the failed URLs."""
    paging, backends = read_paging(_FAILURES_PER_PAGE), _get_backends()
    status = gather_status(backends.database, backends.index, backends.settings)
    status["lists"] = sort_worst_first(status["lists"])
    with backends.database.reading() as connection:
        failed = list(failures.stream(connection, limit=paging.size, offset=paging.offset))
    return render_template("status.html", status=status, failures=failed, paging=paging)


@status_routes.app_template_filter()
def strip_folders(message: str) -> str:
    """Reduce each file path in an error message to its file name, so that visitors do not see the server's folders."""
    return _FOLDERS.sub("", message)


def _get_backends() -> Backends:
    return cast(Backends, current_app.extensions["sitecrawler"])


def _search(query: SearchQuery | None, paging: ResultPage) -> SearchResults:
    return _get_backends().index.search(query, paging.size, paging.offset) if query else SearchResults()


def _serialize_hit(hit: SearchHit) -> dict[str, Any]:
    record = {name: getattr(hit, name) for name in ("url", "title", "site", "published", "score")}
    return record | {"snippet": str(hit.snippet), "snippet_parts": hit.snippet.pieces}


def _make_feed_id(query: SearchQuery) -> str:
    """Derive a feed's id from its query alone, so that the id is the same at any address of the server."""
    return uuid.uuid5(uuid.NAMESPACE_URL, repr((query.required, query.excluded, astuple(query.filters)))).urn


def _format_atom_time(published: str | None) -> str | None:
    """Return a publication date with the time and zone that Atom requires, or None if it is missing or invalid.

    A date with no time gets noon UTC, which falls on the same day in nearly every zone. A time with no zone is taken as
    this machine's local time.
    """
    if not published:
        return None
    try:
        moment = datetime.fromisoformat(f"{published}T12:00Z" if len(published) == 10 else published)
    except ValueError:
        return None
    return (moment if moment.tzinfo else moment.astimezone()).isoformat(timespec="seconds")


def _send_image(path: Path) -> Response:
    subtype = {".svg": "svg+xml", ".jpg": "jpeg"}.get(path.suffix, path.suffix[1:])
    response = send_file(path, f"image/{subtype}", as_attachment=path.suffix == ".svg", max_age=_IMAGE_MAX_AGE)
    response.cache_control.public = False  # A shared cache must not keep what was fetched with a password.
    response.headers["Content-Security-Policy"] = _FILE_POLICY
    return response


def _resolve_file(folder: Path, name: str) -> Path:
    """Return the path of the file `name` in `folder`. Aborts with 404 if it is missing or leads outside `folder`."""
    try:
        path = (folder / name).resolve()  # This resolves symbolic links too, so that none can lead outside.
        is_valid = path.is_relative_to(folder.resolve()) and path.is_file()
    except (OSError, ValueError):  # The name is too long, or contains a NUL.
        abort(404)
    return path if is_valid else abort(404)
