"""Defines the types of the values in a list config, each with the validator that pydantic runs on it.

A validator raises ValueError with a reason, to which the config's reader adds the file, the line and the key.
"""

import json
import re
from collections.abc import Iterable
from dataclasses import replace
from datetime import timedelta, timezone, tzinfo
from typing import Annotated, Any
from zoneinfo import ZoneInfo

from pydantic import AfterValidator, BeforeValidator, Field, PlainValidator

from sitecrawler.config.fields import build_label, parse_config_selector
from sitecrawler.config.values import parse_encoding, suggest_name
from sitecrawler.extract.selection.selectors import PLACEHOLDER, Selector, SelectorLanguage
from sitecrawler.extract.urls import add_default_scheme, parse_typed_url

_PERIOD_UNITS = {unit[0]: timedelta(**{unit: 1}) for unit in ("seconds", "minutes", "hours", "days", "weeks")}
# These placeholders count rows, and so need the page size.
ROW_PLACEHOLDERS = frozenset({"offset", "start", "end"})
# These placeholders have another value on each page.
PAGINATION_PLACEHOLDERS = ROW_PLACEHOLDERS | {"page", "page0", "next"}
# These placeholders get their values when a request is made.
REQUEST_PLACEHOLDERS = frozenset({"today", "now", "token"})

CDATA = Selector(SelectorLanguage.REGEX, r"(?s)<!\[CDATA\[(.*?)\]\]>", group=1)
# Extracts the JSON from `callback({…});` or `var data = {…};`, also inside try and catch.
_JSONP = Selector(
    SelectorLanguage.REGEX, r"(?s)\A(?:\s*try\s*\{)?[^\[{]*+(.*?[\]}])\s*\)?[\s;]*(?:\}\s*catch.*)?\Z", group=1
)
NAMED_UNWRAPS = {"cdata": CDATA, "jsonp": _JSONP}

_UTC_OFFSET = re.compile(r"(?:UTC|GMT)?([+-])(\d\d?):?(\d\d)?", re.IGNORECASE)
_HEADER_NAME = re.compile(r"[\w!#$%&'*+.^`|~-]+", re.ASCII)


def parse_url(text: str) -> str:
    """Return a URL or a URL template with `http://` added if it has no scheme. Raise ValueError if it is invalid.

    The URL is not escaped here, because its query must be sent in the site's encoding.
    """
    if not parse_typed_url(PLACEHOLDER.sub("1", text)):
        raise ValueError("not an http or https address")
    return add_default_scheme(text)


def has_pagination_placeholder(text: str) -> bool:
    return not PAGINATION_PLACEHOLDERS.isdisjoint(PLACEHOLDER.findall(text))


def suggest_placeholder(wrong: str, names: Iterable[str]) -> str:
    """Return a sentence that suggests the placeholder closest to `wrong`, or else lists them all."""
    return suggest_name(f"{{{wrong}}}", (f"{{{name}}}" for name in names), "placeholders")


def _parse_unwrap(text: object) -> Selector:
    named = NAMED_UNWRAPS.get(str(text).lower())
    return replace(named, label=build_label(text)) if named else parse_config_selector(text)


def _parse_timezone(text: object) -> tzinfo:
    try:
        if match := _UTC_OFFSET.fullmatch(str(text)):
            offset = timedelta(hours=int(match[2]), minutes=int(match[3] or 0))
            return timezone(-offset if match[1] == "-" else offset)
        return ZoneInfo(str(text))
    except (KeyError, ValueError, OSError):
        raise ValueError("not a time zone, such as Asia/Shanghai or +08:00") from None


def _parse_headers(headers: dict[str, str]) -> dict[str, str]:
    for name, value in headers.items():
        if not _HEADER_NAME.fullmatch(name) or not value.isprintable():
            # A missing space after the colon puts the value, which may be a secret, into the name.
            shown = re.split(r"[:=\s]", name)[0]
            raise ValueError(f'"{shown}" is not a header name followed by ": ", or its value has a line break')
    return {name.title(): value for name, value in headers.items()}


def _check_placeholders(value: Any) -> Any:
    known = sorted({*PAGINATION_PLACEHOLDERS, *REQUEST_PLACEHOLDERS, "size"})
    for name in PLACEHOLDER.findall(json.dumps(value, ensure_ascii=False)):
        if name not in known:
            raise ValueError(f"there is no placeholder {{{name}}}. {suggest_placeholder(name, known)}")
    return value


def _parse_period(text: object) -> timedelta:
    written = str(text).lower().replace(" ", "")
    if written in ("0", "off", "no", "false"):
        return timedelta()
    if not re.fullmatch(r"(?:\d{1,4}[smhdw])+", written):
        raise ValueError('expected a period with its unit, such as 30d or 8w, or "off"')
    return sum((int(count) * _PERIOD_UNITS[unit] for count, unit in re.findall(r"(\d+)(\w)", written)), timedelta())


def _wrap_in_list(value: object) -> object:
    return value if isinstance(value, list) else [value]


_Scalar = str | float | bool | None
UrlValue = Annotated[str, AfterValidator(parse_url)]
EncodingValue = Annotated[str, AfterValidator(parse_encoding)]
UnwrapValue = Annotated[Selector, PlainValidator(_parse_unwrap, json_schema_input_type=str)]
TimezoneValue = Annotated[tzinfo, PlainValidator(_parse_timezone, json_schema_input_type=str)]
PeriodValue = Annotated[timedelta, PlainValidator(_parse_period, json_schema_input_type=str | bool)]
HeadersValue = Annotated[dict[str, str], AfterValidator(_parse_headers)]
FormValue = dict[
    str, Annotated[list[str], BeforeValidator(_wrap_in_list, json_schema_input_type=_Scalar | list[_Scalar])]
]
TextsValue = Annotated[
    tuple[Annotated[str, Field(min_length=1)], ...],
    BeforeValidator(lambda value: [value] if isinstance(value, str) else value, json_schema_input_type=str | list[str]),
]
KNOWN_PLACEHOLDERS_ONLY = AfterValidator(_check_placeholders)
