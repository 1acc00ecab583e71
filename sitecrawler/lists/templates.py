"""Fills {placeholders}, so that a value stays a value in an address, a form or JSON."""

import json
import re
from collections.abc import Iterable, Mapping
from typing import Any
from urllib.parse import quote, urlencode

from sitecrawler.config.list_values import PLACEHOLDER
from sitecrawler.lists.messages import HttpRequest

TemplateValues = Mapping[str, str | int]

_ESCAPED = re.compile(r"(?:[^%]|%[0-9A-Fa-f]{2})*")
_ADDRESS = re.compile(r"https?://|[\w./~%-]*\?\w+=")


def fill_template(template: str, values: TemplateValues) -> str:
    return PLACEHOLDER.sub(lambda found: str(values.get(found[1], found[0])), template)


def fill_url_template(template: str, values: TemplateValues, encoding: str) -> str:
    def escaped(found: re.Match[str]) -> str:
        value, is_in_query = str(values.get(found[1], found[0])), "?" in template[: found.start()]
        if not is_in_query and (found[0] == template or _ADDRESS.match(value)):
            return value
        # What was cut out of a link is escaped already.
        safe = ("" if is_in_query else "/") + ("%" if _ESCAPED.fullmatch(value) else "")
        return quote(value, safe, encoding if is_in_query else "utf-8", "xmlcharrefreplace")

    return PLACEHOLDER.sub(escaped, template)


def build_form_request(url: str, fields: Iterable[tuple[str, str]], encoding: str, referrer: str | None) -> HttpRequest:
    body = urlencode(list(fields), encoding=encoding, errors="xmlcharrefreplace")
    return HttpRequest(url, "application/x-www-form-urlencoded", body.encode(), referrer)


def build_json_request(url: str, template: Any, values: TemplateValues, referrer: str | None) -> HttpRequest:
    return HttpRequest(url, "application/json", json.dumps(_fill_json(template, values)).encode(), referrer)


def _fill_json(template: Any, values: TemplateValues) -> Any:
    match template:
        case dict():
            return {key: _fill_json(value, values) for key, value in template.items()}
        case list():
            return [_fill_json(value, values) for value in template]
        case str() if alone := PLACEHOLDER.fullmatch(template):
            return values[alone[1]]
        case str():
            return fill_template(template, values)
    return template
