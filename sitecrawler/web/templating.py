"""Sets up Jinja for the web pages: translation, relative links, filters, and the sanitizing of all output."""

import re
from collections.abc import Callable, Iterable
from datetime import datetime
from typing import Any
from urllib.parse import unquote, urlencode

from flask import Flask, current_app, request
from markupsafe import Markup

from sitecrawler.extract.facts import display
from sitecrawler.formatting import format_size
from sitecrawler.i18n import Translator
from sitecrawler.runs.advice import ACTION_LABELS
from sitecrawler.web.labels import ENDING_LABELS, HEALTH_LABELS, SEVERITY_LABELS
from sitecrawler.web.language import get_language, pgettext, register_languages

# These characters are forbidden in XML, or are bidirectional controls that would reorder the text around them.
_UNSAFE_CHARACTERS = re.compile(
    "[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]"
)
_KEPT_PARAMETERS = ("q", "site", "list", "since", "until", "sort", "fuzzy")


def configure_jinja(app: Flask) -> None:
    """Make the app's templates escape HTML and replace control characters, and register their globals and filters."""
    app.jinja_options = {"autoescape": True, "finalize": _sanitize, "trim_blocks": True, "lstrip_blocks": True}
    register_languages(app)
    app.jinja_env.globals.update(
        link=build_link,
        link_with=_build_modified_link,
        action_labels=ACTION_LABELS,
        ending_labels=ENDING_LABELS,
        health_labels=HEALTH_LABELS,
        severity_labels=SEVERITY_LABELS,
    )
    app.jinja_env.filters.update(
        web_url=_get_safe_href,
        readable_url=_format_url,
        size=format_size,
        local_time=_format_local_time,
        number="{:,}".format,
        quoted=_format_quoted,
        describe_facts=_in_language(display.describe_facts),
        summarize_facts=_in_language(display.summarize_facts),
        fact_line=_in_language(display.format_summary),
        days_left=_in_language(display.format_days_left),
    )


def _in_language(format_value: Callable[[Any, Translator], object]) -> Callable[[Any], object]:
    """Return a filter that calls `format_value` with a translator for the request's language."""
    return lambda value: format_value(value, Translator(get_language()))


def build_link(path: str, **parameters: object) -> str:
    """Return a link to `path` with the non-empty `parameters`. It is relative, so it works under a proxy's prefix."""
    if path == "feed.xml" and (get_token := current_app.extensions.get("feed_tokens")):
        parameters["token"] = get_token(parameters)
    depth = request.path.count("/") - 1
    root = "../" * depth if depth else "./"
    query = urlencode({name: value for name, value in parameters.items() if value})
    return f"{root}{path}?{query}" if query else f"{root}{path}"


def _build_modified_link(path: str | None = None, **changes: object) -> str:
    """Return a link to `path`, or to the current route, with the current search parameters and these `changes`.

    The page number is not carried over.
    """
    kept = {name: request.args.get(name) for name in _KEPT_PARAMETERS}
    return build_link(request.path[1:] if path is None else path, **kept | changes)


def _sanitize(value: object) -> object:
    """Replace control characters with spaces in a string that a template prints, unless it is Markup. None gives ""."""
    if isinstance(value, str) and not isinstance(value, Markup):
        return _UNSAFE_CHARACTERS.sub(" ", value)
    return "" if value is None else value


def _get_safe_href(url: str) -> str:
    """Return `url` if it is HTTP(S), and "#" otherwise. A user's pipeline may have put any URL in the store."""
    return url if url.startswith(("http://", "https://")) else "#"


def _format_local_time(timestamp: str, pattern: str = "%Y-%m-%d %H:%M") -> str:
    """Return a stored timestamp in the server's time zone."""
    return datetime.fromisoformat(timestamp).astimezone().strftime(pattern)


def _format_quoted(words: Iterable[object]) -> str:
    """Return words or terms as a list in the request's language, each in quotation marks."""
    comma = pgettext("between the items of a list", ", ")
    return comma.join("“{}”".format(str(word).strip('"')) for word in words)


def _format_url(url: str) -> str:
    """Return `url` for display, without its scheme and with its UTF-8 escapes decoded."""
    try:
        return unquote(url.partition("://")[2] or url, errors="strict")
    except UnicodeDecodeError:  # The escapes are in another encoding, probably GBK.
        return url.partition("://")[2]
