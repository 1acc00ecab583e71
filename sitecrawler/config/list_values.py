"""The kinds of value in a list config, each checked as it is read."""

import json
import re
from collections.abc import Iterable
from dataclasses import dataclass, replace
from datetime import timedelta, timezone, tzinfo
from typing import Annotated, Any
from zoneinfo import ZoneInfo

from pydantic import AfterValidator, BeforeValidator, Field, PlainValidator

from sitecrawler.config.values import check_selector_quotes, encoding_named, suggest_name
from sitecrawler.extract.selectors import Selector, SelectorLanguage, parse_selector
from sitecrawler.extract.urls import add_default_scheme, parse_typed_url

PLACEHOLDER = re.compile(r"\{(\w+)\}")
ROW_PLACEHOLDERS = frozenset({"offset", "start", "end"})
PAGINATION_PLACEHOLDERS = ROW_PLACEHOLDERS | {"page", "page0", "next"}

_OFFSET = re.compile(r"(?:UTC|GMT)?([+-])(\d\d?):?(\d\d)?", re.IGNORECASE)
_HEADER_NAME = re.compile(r"[\w!#$%&'*+.^`|~-]+", re.ASCII)

CDATA = Selector(SelectorLanguage.REGEX, r"(?s)<!\[CDATA\[(.*?)\]\]>", group=1)
# callback({…}); or var data = {…}; perhaps inside try and catch.
_JSONP = Selector(
    SelectorLanguage.REGEX, r"(?s)\A(?:\s*try\s*\{)?[^\[{]*+(.*?[\]}])\s*\)?[\s;]*(?:\}\s*catch.*)?\Z", group=1
)
NAMED_UNWRAPS = {"cdata": CDATA, "jsonp": _JSONP}


class LocatedText(str):
    """A value that knows where it stands in its file."""

    place = ""
    key = ""


@dataclass(frozen=True, slots=True)
class FieldTemplate:
    """A field that is built from other fields."""

    text: str


def address(text: str) -> str:
    """It stays as typed, because its query is sent in the site's encoding."""
    if not parse_typed_url(PLACEHOLDER.sub("1", text)):
        raise ValueError("not an http or https address")
    return add_default_scheme(text)


def _label(text: object) -> str:
    return f'{text.place}: "{text.key}: {text}"' if isinstance(text, LocatedText) else f'"{text}"'


def _selector(text: object) -> Selector:
    if not isinstance(text, str):
        raise ValueError("expected a selector")
    selector = parse_selector(str(text), _label(text))
    if selector.language is SelectorLanguage.CSS:
        check_selector_quotes(text)
    return selector


def _unwrap(text: object) -> Selector:
    named = NAMED_UNWRAPS.get(str(text).lower())
    return replace(named, label=_label(text)) if named else _selector(text)


def _field(value: object) -> Selector | FieldTemplate:
    if not isinstance(value, dict):
        return _selector(value)
    if value.keys() != {"template"} or not isinstance(value["template"], str):
        raise ValueError("expected a selector, or {template: '/view/{id}'}")
    return FieldTemplate(str(value["template"]))


def _zone(text: object) -> tzinfo:
    try:
        if offset := _OFFSET.fullmatch(str(text)):
            return timezone(int(f"{offset[1]}1") * timedelta(hours=int(offset[2]), minutes=int(offset[3] or 0)))
        return ZoneInfo(str(text))
    except (KeyError, ValueError, OSError):
        raise ValueError("not a time zone, such as Asia/Shanghai or +08:00") from None


def _headers(headers: dict[str, str]) -> dict[str, str]:
    for name, value in headers.items():
        if not _HEADER_NAME.fullmatch(name) or not value.isprintable():
            raise ValueError(f'"{name}" is not a header name, or its value has a line break')
    return {name.title(): value for name, value in headers.items()}


def nearest_placeholder(wrong: str, names: Iterable[str]) -> str:
    return suggest_name(f"{{{wrong}}}", (f"{{{name}}}" for name in names), "placeholders")


def _check_placeholders(value: Any) -> Any:
    for name in PLACEHOLDER.findall(json.dumps(value, ensure_ascii=False)):
        if name not in (names := sorted({*PAGINATION_PLACEHOLDERS, "size"})):
            raise ValueError(f"there is no placeholder {{{name}}}. {nearest_placeholder(name, names)}")
    return value


UrlValue = Annotated[str, AfterValidator(address)]
Encoding = Annotated[str, AfterValidator(encoding_named)]
Selects = Annotated[Selector, PlainValidator(_selector, json_schema_input_type=str)]
Fields = dict[
    str, Annotated[Selector | FieldTemplate, PlainValidator(_field, json_schema_input_type=str | dict[str, str])]
]
_Scalar = str | float | bool | None
FormValue = dict[
    str,
    Annotated[
        list[str],
        BeforeValidator(
            lambda value: value if isinstance(value, list) else [value], json_schema_input_type=_Scalar | list[_Scalar]
        ),
    ],
]
Texts = Annotated[
    tuple[Annotated[str, Field(min_length=1)], ...],
    BeforeValidator(lambda value: [value] if isinstance(value, str) else value, json_schema_input_type=str | list[str]),
]
Templated = AfterValidator(_check_placeholders)


def check_templates(fields: dict[str, Selector | FieldTemplate], given: Iterable[str]) -> None:
    known = {"url", "title", *given} | {name for name, how in fields.items() if isinstance(how, Selector)}
    for name, how in fields.items():
        for used in PLACEHOLDER.findall(how.text) if isinstance(how, FieldTemplate) else ():
            if used not in known:
                raise ValueError(f'the template of "{name}" has {{{used}}}, but there is no such field')
        known.add(name)


Unwrap = Annotated[Selector, PlainValidator(_unwrap, json_schema_input_type=str)]
Zone = Annotated[tzinfo, PlainValidator(_zone, json_schema_input_type=str)]
HeadersValue = Annotated[dict[str, str], AfterValidator(_headers)]
