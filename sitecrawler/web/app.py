"""Builds the Flask application from the views, and adds the security headers and error pages that they share."""

import hashlib
from base64 import b64encode
from pathlib import Path

from flask import Flask, Response, jsonify, make_response, render_template, request
from werkzeug.exceptions import HTTPException

from sitecrawler.exceptions import StorageError
from sitecrawler.formatting import print_message
from sitecrawler.i18n import N_, Translator
from sitecrawler.search.collection import Collection
from sitecrawler.search.fact_filters import FactFilterError
from sitecrawler.search.query_parser import QueryTooLongError
from sitecrawler.web import downloads, feeds, file_views, gallery_views, history, search_views, status_views
from sitecrawler.web.access import AccessPolicy, block_private_pages, require_password
from sitecrawler.web.collection import MissingStoreError, register_collection
from sitecrawler.web.language import _, get_language
from sitecrawler.web.parameters import EXPECTED_VALUES, BadParameterError, describe_long_query
from sitecrawler.web.templating import configure_jinja

# The pages need no JavaScript, so the policy forbids it, and an injected script would not run.
_CONTENT_SECURITY_POLICY = "default-src 'none'; style-src 'self'; img-src 'self'; form-action 'self'; base-uri 'none'"
# The search page may run these event handlers, by their hashes.
_HANDLERS = {
    # Back restores a page from memory as it was left, with the later words over the earlier hits. In Chrome neither an
    # attribute nor `Cache-Control: no-store` prevents that.
    "onpageshow": "if (event.persisted) document.forms.search.reset()",
    # A filter is a link, so that it can be copied or opened in a tab. `data-keeps` names the fields that go with it.
    "onclick": """
        const link = event.target.closest("a[data-keeps]");
        if (!link) return;
        const url = new window.URL(link.dataset.href ??= link.href);
        for (const name of link.dataset.keeps.split(" ")) {
            const field = document.forms.search.elements[name];
            if (field && field.value != field.defaultValue) url.searchParams.set(name, field.value);
        }
        link.href = url;
    """,
}
_HANDLER_HASHES = " ".join(
    f"'sha256-{b64encode(hashlib.sha256(script.encode()).digest()).decode()}'" for script in _HANDLERS.values()
)
_SEARCH_PAGE_POLICY = f"{_CONTENT_SECURITY_POLICY}; script-src 'unsafe-hashes' {_HANDLER_HASHES}"
_ERROR_MESSAGES = {
    401: N_("This collection needs its password. Any user name will do."),
    404: N_("There is no such page."),
    413: N_("That is too much to send at once. Go back, and send less."),
    429: N_("There have been too many wrong passwords. Please try again in a moment."),
    503: N_("Search is not available just now. Please try again in a moment."),
}
_LANDING_PAGES = ("search.search_page", "gallery.gallery", "status.status_page")


def create_app(collection: Collection, access: AccessPolicy, public_url: str | None = None) -> Flask:
    """Build the Flask application, with the Host check and the password that `access` requires.

    A public server (one that other machines can read with no password) has no status page, and answers 503 while the
    store holds pages that were read with a login. `public_url` is where visitors reach the front page, if a proxy
    stands between.
    """
    app = create_open_app(collection, public_url)
    app.before_request(lambda: _check_host(access))
    if access.password:
        require_password(app, access.password)
    if access.is_public:
        block_private_pages(app)
    else:
        app.register_blueprint(status_views.routes)
    return app


def create_open_app(collection: Collection, public_url: str | None) -> Flask:
    """Build an application with the read-only pages, except the status page. The caller adds the access control."""
    app = Flask(__name__, root_path=str(Path(__file__).parent))
    app.json.ensure_ascii = app.json.sort_keys = False  # type: ignore[attr-defined]
    app.url_map.merge_slashes = False  # The redirect that merges slashes would lose a proxy's path prefix.
    app.config["PUBLIC_URL"] = public_url
    register_collection(app, collection)
    configure_jinja(app)
    app.jinja_env.globals["event_handlers"] = _HANDLERS
    for views in (search_views, gallery_views, file_views, feeds, downloads, history):
        app.register_blueprint(views.routes)
    app.after_request(_add_headers)
    app.register_error_handler(HTTPException, _handle_http_error)
    app.register_error_handler(BadParameterError, _handle_bad_parameter)
    app.register_error_handler(QueryTooLongError, _handle_long_query)
    app.register_error_handler(FactFilterError, _handle_bad_filter)
    app.register_error_handler(StorageError, _handle_storage_error)
    app.register_error_handler(MissingStoreError, _handle_missing_store)
    return app


def get_content_policy() -> str:
    """Return the Content-Security-Policy of the requested read-only page."""
    return _SEARCH_PAGE_POLICY if request.endpoint == "search.search_page" else _CONTENT_SECURITY_POLICY


def _add_headers(response: Response) -> Response:
    response.headers.setdefault("Content-Security-Policy", get_content_policy())
    response.headers["X-Content-Type-Options"] = "nosniff"
    # A Referer would tell the crawled sites what the user searched for.
    response.headers.setdefault("Referrer-Policy", "no-referrer")
    return response


def _handle_http_error(error: HTTPException) -> Response:
    code = error.code or 500
    response = build_error_response(code, _(_ERROR_MESSAGES[code]) if code in _ERROR_MESSAGES else error.name)
    response.headers.extend((name, value) for name, value in error.get_headers() if name != "Content-Type")
    return response


def _check_host(access: AccessPolicy) -> Response | None:
    if access.allows_host(request.headers.get("Host", "")):
        return None
    message = _(
        "This server answers only to its own address and to localhost. A proxy must send one as the Host header."
    )
    return build_error_response(400, message)


def _handle_bad_parameter(error: BadParameterError) -> Response:
    expected = _(EXPECTED_VALUES[error.expected], maximum=error.maximum)
    message = _("Bad parameter “{name}”: expected {expected}.", name=error.name, expected=expected)
    return build_error_response(400, message, parameter=error.name)


def _handle_long_query(_error: QueryTooLongError) -> Response:
    return build_error_response(400, describe_long_query(), parameter="q")


def _handle_bad_filter(error: FactFilterError) -> Response:
    return build_error_response(400, error.describe(Translator(get_language())), parameter="q")


def _handle_storage_error(error: StorageError) -> Response:
    print_message(str(error))  # The details name paths and addresses, which visitors must not see.
    return build_error_response(503, _("Search is not available just now. Please try again in a moment."))


def _handle_missing_store(_error: MissingStoreError) -> Response:
    """Say how to start a collection. A feed or the API gets a 503, which no program takes for an empty result."""
    if request.path.startswith("/api/"):
        return build_error_response(503, _("There is no collection yet"))
    return make_response(render_template("no_store.html"), 200 if request.endpoint in _LANDING_PAGES else 503)


def build_error_response(code: int, message: str, **details: str) -> Response:
    """Build an error response: JSON for the API, and an HTML page for everything else."""
    if request.path.startswith("/api/"):
        return make_response(jsonify(error=message, **details), code)
    return make_response(render_template("error.html", message=message, **details), code)
