"""Defines the types of the values in a list config, each with the validator that pydantic runs on it.

A validator raises ValueError with a reason, to which the config's reader adds the file, the line and the key.
"""

import json
import re
from collections.abc import Iterable
from dataclasses import dataclass, replace
from datetime import timedelta, timezone, tzinfo
from typing import Annotated, Any
from zoneinfo import ZoneInfo

from pydantic import AfterValidator, BeforeValidator, Field, PlainValidator

from sitecrawler.config.reader import LocatedText
from sitecrawler.config.values import check_selector_quotes, parse_encoding, suggest_name
from sitecrawler.extract.selectors import Selector, SelectorLanguage, parse_selector
from sitecrawler.extract.urls import add_default_scheme, parse_typed_url

PLACEHOLDER = re.compile(r"\{(\w+)\}")
# These placeholders count rows, and so need the page size.
ROW_PLACEHOLDERS = frozenset({"offset", "start", "end"})
# These placeholders have another value on each page.
PAGINATION_PLACEHOLDERS = ROW_PLACEHOLDERS | {"page", "page0", "next"}

CDATA = Selector(SelectorLanguage.REGEX, r"(?s)<!\[CDATA\[(.*?)\]\]>", group=1)
# Extracts the JSON from `callback({…});` or `var data = {…};`, also inside try and catch.
_JSONP = Selector(
    SelectorLanguage.REGEX, r"(?s)\A(?:\s*try\s*\{)?[^\[{]*+(.*?[\]}])\s*\)?[\s;]*(?:\}\s*catch.*)?\Z", group=1
)
NAMED_UNWRAPS = {"cdata": CDATA, "jsonp": _JSONP}

_UTC_OFFSET = re.compile(r"(?:UTC|GMT)?([+-])(\d\d?):?(\d\d)?", re.IGNORECASE)
_HEADER_NAME = re.compile(r"[\w!#$%&'*+.^`|~-]+", re.ASCII)


@dataclass(frozen=True, slots=True)
class FieldTemplate:
    """Defines a field that is built from other fields, as in "/view/{id}"."""

    text: str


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


def check_field_templates(fields: dict[str, Selector | FieldTemplate], inherited: Iterable[str]) -> None:
    """Raise ValueError if a template uses a field that will have no value when the template is filled.

    A template may use `url`, `title`, the `inherited` names, any selected field and any earlier template.
    """
    known = {"url", "title", *inherited} | {name for name, field in fields.items() if isinstance(field, Selector)}
    for name, field in fields.items():
        if isinstance(field, FieldTemplate):
            for used in PLACEHOLDER.findall(field.text):
                if used not in known:
                    raise ValueError(f'the template of "{name}" has {{{used}}}, but there is no such field')
        known.add(name)


def _build_label(text: object) -> str:
    """Return a selector in quotes for error messages, with its file, line and config key if it carries them."""
    return f'{text.location}: "{text.key}: {text}"' if isinstance(text, LocatedText) else f'"{text}"'


def _parse_selector(text: object) -> Selector:
    if not isinstance(text, str):
        raise ValueError("expected a selector")
    selector = parse_selector(str(text), _build_label(text))
    if selector.language is SelectorLanguage.CSS:
        check_selector_quotes(text)
    return selector


def _parse_unwrap(text: object) -> Selector:
    named = NAMED_UNWRAPS.get(str(text).lower())
    return replace(named, label=_build_label(text)) if named else _parse_selector(text)


def _parse_field(value: object) -> Selector | FieldTemplate:
    if not isinstance(value, dict):
        return _parse_selector(value)
    if value.keys() != {"template"} or not isinstance(value["template"], str):
        raise ValueError("expected a selector, or {template: '/view/{id}'}")
    return FieldTemplate(str(value["template"]))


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
    known = sorted({*PAGINATION_PLACEHOLDERS, "size"})
    for name in PLACEHOLDER.findall(json.dumps(value, ensure_ascii=False)):
        if name not in known:
            raise ValueError(f"there is no placeholder {{{name}}}. {suggest_placeholder(name, known)}")
    return value


def _wrap_in_list(value: object) -> object:
    return value if isinstance(value, list) else [value]


_Scalar = str | float | bool | None
UrlValue = Annotated[str, AfterValidator(parse_url)]
EncodingValue = Annotated[str, AfterValidator(parse_encoding)]
SelectorValue = Annotated[Selector, PlainValidator(_parse_selector, json_schema_input_type=str)]
UnwrapValue = Annotated[Selector, PlainValidator(_parse_unwrap, json_schema_input_type=str)]
TimezoneValue = Annotated[tzinfo, PlainValidator(_parse_timezone, json_schema_input_type=str)]
HeadersValue = Annotated[dict[str, str], AfterValidator(_parse_headers)]
FieldsValue = dict[
    str, Annotated[Selector | FieldTemplate, PlainValidator(_parse_field, json_schema_input_type=str | dict[str, str])]
]
FormValue = dict[
    str, Annotated[list[str], BeforeValidator(_wrap_in_list, json_schema_input_type=_Scalar | list[_Scalar])]
]
TextsValue = Annotated[
    tuple[Annotated[str, Field(min_length=1)], ...],
    BeforeValidator(lambda value: [value] if isinstance(value, str) else value, json_schema_input_type=str | list[str]),
]
KNOWN_PLACEHOLDERS_ONLY = AfterValidator(_check_placeholders)
