"""Puts the routes together, with the headers and error pages that they share."""

from pathlib import Path

from flask import Flask, Response, jsonify, make_response, render_template, request
from werkzeug.exceptions import HTTPException

from sitecrawler.exceptions import StorageError
from sitecrawler.formatting import print_message
from sitecrawler.web import templating, views
from sitecrawler.web.access import AccessPolicy, block_private_pages, require_password
from sitecrawler.web.parameters import BadParameterError
from sitecrawler.web.templating import translate
from sitecrawler.web.views import Backends

# The pages have no script, so none that slipped into one would run.
_POLICY = "default-src 'none'; style-src 'self'; img-src 'self'; form-action 'self'; base-uri 'none'"
_MESSAGES = {401: "error.password", 404: "error.not_found", 429: "error.too_many_guesses", 503: "error.unavailable"}


def create_app(sources: Backends, access: AccessPolicy) -> Flask:
    """Build the application, with the routes and checks that `access` calls for."""
    app = Flask(__name__, root_path=str(Path(__file__).parent))
    app.json.ensure_ascii = app.json.sort_keys = False  # type: ignore[attr-defined]
    app.url_map.merge_slashes = False  # its redirect would lose a proxy's prefix
    sources.attach_to(app)
    templating.set_up(app)
    for routes in (views.search_routes, views.feed_routes, views.gallery_routes, views.download_routes):
        app.register_blueprint(routes)
    app.before_request(lambda: _check_host(access))
    if access.password:
        require_password(app, access.password)
    if access.is_public:
        block_private_pages(app, sources.database)
    else:
        app.register_blueprint(views.status_routes)
    app.after_request(_add_headers)
    app.register_error_handler(HTTPException, _http_error)
    app.register_error_handler(BadParameterError, _bad_parameter)
    app.register_error_handler(StorageError, _unavailable)
    return app


def _add_headers(response: Response) -> Response:
    response.headers.setdefault("Content-Security-Policy", _POLICY)
    response.headers["X-Content-Type-Options"] = "nosniff"
    # A crawled site has no business knowing what was searched for.
    response.headers["Referrer-Policy"] = "no-referrer"
    if response.mimetype != "text/css" and not response.cache_control.max_age:
        response.vary.add("Accept-Language")
    return response


def _http_error(error: HTTPException) -> Response:
    code = error.code or 500
    response = _error(code, translate(_MESSAGES[code]) if code in _MESSAGES else error.name)
    response.headers.extend((name, value) for name, value in error.get_headers() if name != "Content-Type")
    return response


def _check_host(access: AccessPolicy) -> Response | None:
    if access.allows_host(request.headers.get("Host", "")):
        return None
    return _error(400, translate("error.untrusted_host"))


def _bad_parameter(error: BadParameterError) -> Response:
    expected = translate(f"expected.{error.expected}", most=error.most)
    return _error(400, translate("error.bad_parameter", name=error.name, expected=expected), parameter=error.name)


def _unavailable(error: StorageError) -> Response:
    print_message(str(error))  # paths and addresses are for the owner, not for visitors
    return _error(503, translate("error.unavailable"))


def _error(code: int, message: str, **details: str) -> Response:
    if request.path.startswith("/api/"):
        return make_response(jsonify(error=message, **details), code)
    return make_response(render_template("error.html", message=message), code)
