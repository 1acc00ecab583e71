"""What the routes read from."""

import re
import uuid
from collections.abc import Mapping
from dataclasses import astuple, dataclass
from datetime import date, datetime, timedelta
from pathlib import Path
from typing import Any, cast

from flask import Blueprint, Flask, Response, abort, current_app, render_template, request, send_file

from sitecrawler.images import queries
from sitecrawler.images.storage import get_similar_folder
from sitecrawler.lists import list_queries
from sitecrawler.runs.status import gather_status, sort_worst_first
from sitecrawler.search.index import MAX_RESULT_WINDOW, SearchHit, SearchIndex, SearchResults
from sitecrawler.search.query import SearchFilters, SearchQuery, SortOrder
from sitecrawler.store import failures, pages
from sitecrawler.store.database import Database
from sitecrawler.web.parameters import (
    BadParameterError,
    ResultPage,
    read_filters,
    read_number,
    read_paging,
    read_query,
    typed_query,
)


@dataclass(frozen=True, slots=True)
class Backends:
    database: Database
    index: SearchIndex
    settings: Mapping[Any, Any]

    def attach_to(self, app: Flask) -> None:
        app.extensions["sitecrawler"] = self


def get_backends() -> Backends:
    return cast(Backends, current_app.extensions["sitecrawler"])


# MERGED web.search: The search page, its API, and the stored text of a hit.


search_routes = Blueprint("search", __name__)

_HITS = 10
_MOST_HITS = 100
_PERIODS = {"week": 7, "month": 30, "year": 365}


@search_routes.get("/")
def search_page() -> str:
    query, paging, filters = read_query(), read_paging(_HITS, MAX_RESULT_WINDOW), read_filters()
    return render_template(
        "search.html",
        typed=typed_query(),
        query=query,
        filters=filters,
        is_filtered=filters != SearchFilters(),
        periods={name: (date.today() - timedelta(days)).isoformat() for name, days in _PERIODS.items()},
        paging=paging,
        results=_search(query, paging),
    )


@search_routes.get("/api/search")
def search_api() -> dict[str, Any]:
    results = _search(
        read_query(), read_paging(read_number("limit", default=_HITS, most=_MOST_HITS), MAX_RESULT_WINDOW)
    )
    return {
        "total": results.total,
        "hits": [_record(hit) for hit in results.hits],
        "sites": [{"site": name, "total": total} for name, total in results.sites.items()],
        "lists": [{"list": name, "total": total} for name, total in results.lists.items()],
    }


@search_routes.get("/page")
def stored_page() -> str:
    if not (url := request.args.get("url")):
        raise BadParameterError("url", "url")
    with get_backends().database.reading() as connection:
        page = pages.find(connection, url) or abort(404)
    return render_template("page.html", page=page)


def _search(query: SearchQuery | None, paging: ResultPage) -> SearchResults:
    return get_backends().index.search(query, paging.size, paging.offset) if query else SearchResults()


def _record(hit: SearchHit) -> dict[str, Any]:
    plain = {name: getattr(hit, name) for name in ("url", "title", "site", "published", "score")}
    return plain | {"snippet": str(hit.snippet), "snippet_parts": hit.snippet.pieces}


# MERGED web.feed: An Atom feed of any list or query.


feed_routes = Blueprint("feed", __name__)

_ENTRIES = 50
_MOST_ENTRIES = 500
_NEVER = "1970-01-01T00:00:00+00:00"


@feed_routes.get("/feed.xml")
def feed() -> Response:
    # A mistake must not look like a list with no news.
    if not (query := read_query(SortOrder.ARRIVAL)):
        raise BadParameterError("q", "words")
    limit = read_number("limit", default=_ENTRIES, most=_MOST_ENTRIES)
    with get_backends().database.reading() as connection:
        if query.filters.on_list and query.filters.on_list not in list_queries.get_list_names(connection):
            raise BadParameterError("list", "list")
        hits = get_backends().index.search(query, limit).hits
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
    return bool(get_backends().index.search(SearchQuery(filters=SearchFilters(site=site)), 0).total)


def _id_of(query: SearchQuery) -> str:
    """The same under whatever address the server is reached."""
    return uuid.uuid5(uuid.NAMESPACE_URL, repr((query.required, query.excluded, astuple(query.filters)))).urn


def _moment(published: str | None) -> str | None:
    """Atom insists on a time and a zone. Noon in UTC is the same day nearly everywhere."""
    try:
        moment = datetime.fromisoformat(f"{published}T12:00Z" if len(published or "") == 10 else published or "")
    except ValueError:
        return None
    return (moment if moment.tzinfo else moment.astimezone()).isoformat(timespec="seconds")


# MERGED web.gallery: The kept pictures, each with its copies and pages.


gallery_routes = Blueprint("gallery", __name__)

_PICTURES = 48
_LINKS_ON_A_CARD = 5
_LINKS_ON_A_PAGE = 200


@gallery_routes.get("/images")
def all_pictures() -> str:
    paging, filters = read_paging(_PICTURES), read_filters()
    with get_backends().database.reading() as connection:
        total, names = queries.find_newest(connection, filters.site, filters.on_list, paging.size, paging.offset)
        shown = [each for name in names if (each := queries.get_image_detail(connection, name, _LINKS_ON_A_CARD))]
    return render_template("gallery.html", exhibits=shown, total=total, paging=paging, filters=filters)


@gallery_routes.get("/images/<sha256>")
def one_picture(sha256: str) -> str:
    paging = read_paging(_LINKS_ON_A_PAGE)
    with get_backends().database.reading() as connection:
        exhibit = queries.get_image_detail(connection, sha256, paging.size, paging.offset) or abort(404)
        similar = queries.get_similar_files(connection, exhibit.file.id, paging.size, paging.offset)
    return render_template("picture.html", exhibit=exhibit, similar=similar, paging=paging)


# MERGED web.downloads: Files from the data folder. Strangers wrote them, so none may run as part of this site.


download_routes = Blueprint("downloads", __name__)

# Opened by itself, an SVG gets an origin of its own, no script, and nothing from the network.
_POLICY = "sandbox; default-src 'none'; style-src 'unsafe-inline'; img-src data:"
# A picture's name is its hash.
_A_YEAR = 365 * 24 * 3600


@download_routes.get("/images/<folder>/<name>")
def picture(folder: str, name: str) -> Response:
    return _send_picture(_inside(get_backends().database.folder.images, f"{folder}/{name}"))


@download_routes.get("/similar/<folder>/<name>")
def similar_picture(folder: str, name: str) -> Response:
    return _send_picture(_inside(get_similar_folder(get_backends().database.folder), f"{folder}/{name}"))


@download_routes.get("/files/<path:name>")
def attachment(name: str) -> Response:
    path = _inside(get_backends().database.folder.files, name)
    return _harmless(send_file(path, "application/octet-stream", as_attachment=True))


def _send_picture(path: Path) -> Response:
    kind = {".svg": "svg+xml", ".jpg": "jpeg"}.get(path.suffix, path.suffix[1:])
    response = send_file(path, f"image/{kind}", as_attachment=path.suffix == ".svg", max_age=_A_YEAR)
    response.cache_control.public = False  # it would let a shared cache keep what was fetched with a password
    return _harmless(response)


def _inside(folder: Path, name: str) -> Path:
    """Links are resolved first, so that not even one of those leads out."""
    try:
        path = (folder / name).resolve()
        is_there = path.is_relative_to(folder.resolve()) and path.is_file()
    except (OSError, ValueError):  # too long a name, or one with a NUL
        abort(404)
    return path if is_there else abort(404)


def _harmless(response: Response) -> Response:
    response.headers["Content-Security-Policy"] = _POLICY
    return response


# MERGED web.status: Runs, failures, and the lists that need a look.


status_routes = Blueprint("status", __name__)

_FAILURES = 100
# Those of an absolute path, which may have spaces, or of a config's relative one. A URL has a colon before them.
_FOLDERS = re.compile(r"""(?<![^\s'(])(?:/[\w.][^\n":]*/|[^\s":]*/(?=[^\s/]+\.(?:ya?ml|xml)\b))""", re.IGNORECASE)


@status_routes.get("/status")
def status_page() -> str:
    paging = read_paging(_FAILURES)
    status = gather_status(get_backends().database, get_backends().index, get_backends().settings)
    status["lists"] = sort_worst_first(status["lists"])
    with get_backends().database.reading() as connection:
        failed = list(failures.stream(connection, limit=paging.size, offset=paging.offset))
    return render_template("status.html", status=status, failures=failed, paging=paging)


@status_routes.app_template_filter()
def without_folders(problem: str) -> str:
    """A file's name is enough for the owner, and where it lies is nobody else's business."""
    return _FOLDERS.sub("", problem)
