"""Fills a config's {placeholders}, and escapes each value for the URL, form or JSON body that it goes into."""

import json
import re
from collections.abc import Iterable, Mapping
from datetime import datetime, tzinfo
from typing import Any
from urllib.parse import quote, urlencode

from sitecrawler.config.clock import CLOCK_PLACEHOLDER, DATE_PLACEHOLDER, fill_clock
from sitecrawler.extract.dates.list_dates import get_local_now, parse_list_date
from sitecrawler.extract.selection.selectors import PLACEHOLDER, fill_template
from sitecrawler.lists.adapter import HttpRequest

TemplateValues = Mapping[str, str | int]

# This stands for {token} until a request is sent, since the token may be renewed meanwhile. No escaping changes it.
TOKEN_MARK = "SITECRAWLER_TOKEN"

_ONLY_VALID_ESCAPES = re.compile(r"(?:[^%]|%[0-9A-Fa-f]{2})*")
_URL_START = re.compile(r"https?://|[\w./~%-]*\?\w+=")


def fill_url_template(template: str, values: TemplateValues, encoding: str, zone: tzinfo | None = None) -> str:
    """Replace the placeholders in a URL with percent-escaped `values`. Those in the query use `encoding`.

    A value before the query is not escaped if it is the whole template, or is itself a URL.
    """
    template = fill_dates(template, values, zone)

    def escape(match: re.Match[str]) -> str:
        value, is_in_query = str(values.get(match[1], match[0])), "?" in template[: match.start()]
        if not is_in_query and (match[0] == template or _URL_START.match(value)):
            return value
        # A value that was cut out of a link is escaped already.
        safe = ("" if is_in_query else "/") + ("%" if _ONLY_VALID_ESCAPES.fullmatch(value) else "")
        return quote(value, safe, encoding if is_in_query else "utf-8", "xmlcharrefreplace")

    return PLACEHOLDER.sub(escape, template)


def build_form_request(url: str, fields: Iterable[tuple[str, str]], encoding: str, referrer: str | None) -> HttpRequest:
    """Return a POST request whose body is `fields`, URL-encoded in `encoding`."""
    body = urlencode(list(fields), encoding=encoding, errors="xmlcharrefreplace")
    return HttpRequest(url, "application/x-www-form-urlencoded", body.encode(), referrer)


def build_json_request(url: str, template: Any, values: Mapping[str, Any], referrer: str | None) -> HttpRequest:
    """Return a POST request whose body is the JSON `template` with its placeholders filled."""
    return HttpRequest(url, "application/json", json.dumps(_fill_json(template, values)).encode(), referrer)


def guess_content_type(body: str) -> str:
    return "application/json" if body.lstrip().startswith(("{", "[")) else "application/x-www-form-urlencoded"


def build_body_request(url: str, template: str, values: TemplateValues, referrer: str | None) -> HttpRequest:
    """Return a POST request whose body is written out in `template`. Values are escaped for JSON or for a form."""
    content_type = guess_content_type(template)
    escaped = {
        name: json.dumps(str(value))[1:-1] if "json" in content_type else quote(str(value), "")
        for name, value in values.items()
    }
    return HttpRequest(url, content_type, fill_template(template, escaped).encode(), referrer)


def fill_dates(template: str, values: TemplateValues, zone: tzinfo | None = None) -> str:
    """Replace each placeholder such as {created:%Y%m%d} with that value's day. One that has no date stays as it is."""

    def format_day(match: re.Match[str]) -> str:
        moment = parse_list_date(str(values.get(match[1], "")), get_local_now(zone), zone)
        return datetime.fromisoformat(moment).strftime(match[2]) if moment else match[0]

    return DATE_PLACEHOLDER.sub(format_day, template)


def fill_times(template: Any, now: datetime, *, is_json: bool = False) -> Any:
    """Fill the dates and times in a text, or in a form or JSON. In JSON, a lone numeric one becomes a number."""
    match template:
        case dict():
            return {key: fill_times(value, now, is_json=is_json) for key, value in template.items()}
        case list():
            return [fill_times(value, now, is_json=is_json) for value in template]
        case str():
            text = fill_clock(template, now)
            return int(text) if is_json and text.isdecimal() and CLOCK_PLACEHOLDER.fullmatch(template) else text
    return template


def _fill_json(template: Any, values: TemplateValues) -> Any:
    """Fill every string in a JSON value. A string that is only a placeholder takes the value's type, such as int."""
    match template:
        case dict():
            return {key: _fill_json(value, values) for key, value in template.items()}
        case list():
            return [_fill_json(value, values) for value in template]
        case str() if placeholder := PLACEHOLDER.fullmatch(template):
            return values[placeholder[1]]
        case str():
            return fill_template(template, values)
    return template
