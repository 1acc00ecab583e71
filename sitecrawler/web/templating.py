"""What the templates may use, and the guard on all that they print."""

import re
import tomllib
from pathlib import Path
from urllib.parse import unquote, urlencode

from flask import Flask, request
from markupsafe import Markup

from sitecrawler.formatting import format_size
from sitecrawler.items import Page

# What XML forbids, and what would reorder the text around it.
_UNFIT = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]")
_KEPT_PARAMETERS = ("q", "site", "list", "since", "until", "sort")


def set_up(app: Flask) -> None:
    app.jinja_options = {"autoescape": True, "finalize": _printable, "trim_blocks": True, "lstrip_blocks": True}
    app.jinja_env.globals.update(_=translate, language=language, link=link, varied=varied)
    app.jinja_env.filters.update(
        body=_body, web_url=_web_url, readable_url=_readable_url, size=format_size, number="{:,}".format
    )


def link(path: str, **parameters: object) -> str:
    """Relative, so that it holds behind a proxy and under any prefix."""
    given = {name: value for name, value in parameters.items() if value}
    return ("../" * (request.path.count("/") - 1) or "./") + path + f"?{urlencode(given)}" * bool(given)


def varied(path: str | None = None, **changes: object) -> str:
    """This request's link with some parameters changed, and back on the first page."""
    kept = {name: request.args.get(name) for name in _KEPT_PARAMETERS}
    return link(request.path[1:] if path is None else path, **kept | changes)


def _printable(value: object) -> object:
    if isinstance(value, str) and not isinstance(value, Markup):
        return _UNFIT.sub(" ", value)
    return "" if value is None else value


def _body(page: Page) -> str:
    """The title stands above it already."""
    return page.text.removeprefix(f"{page.title}\n")


def _web_url(url: str) -> str:
    """A user's pipeline may have put any URL in the store."""
    return url if url.startswith(("http://", "https://")) else "#"


def _readable_url(url: str) -> str:
    try:
        return unquote(url.partition("://")[2] or url, errors="strict")
    except UnicodeDecodeError:  # GBK, most likely
        return url.partition("://")[2]


# MERGED web.language: The words of the pages, in the browser's language.


WORDS = {path.stem: tomllib.loads(path.read_text("utf-8")) for path in Path(__file__).parent.glob("languages/*.toml")}


def language() -> str:
    # Not best_match(), which prefers an exact "en" to a "zh-CN" that comes before it.
    wishes = sorted(request.accept_languages, key=lambda wish: -wish[1])
    return next((tag[:2].lower() for tag, weight in wishes if weight and tag[:2].lower() in WORDS), "en")


def translate(key: str, **values: object) -> str:
    """In the words, {s} is the plural ending for {n}."""
    section, name = key.split(".")
    return str(WORDS[language()][section][name].format(s="s" * (values.get("n") != 1), **values))
