"""The model of a list config. Its fields are the YAML keys, and their descriptions go into the JSON Schema."""

import hashlib
import json
import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from datetime import timedelta, timezone, tzinfo
from typing import Annotated, Any, Self
from zoneinfo import ZoneInfo

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    InstanceOf,
    PlainValidator,
    ValidationInfo,
    field_validator,
    model_validator,
)
from pydantic.json_schema import SkipJsonSchema

from sitecrawler.config.secrets import hide
from sitecrawler.config.values import did_you_mean, encoding_named
from sitecrawler.extract.layout import tidy
from sitecrawler.extract.selectors import Language, Selector, parse_selector
from sitecrawler.extract.urls import absolute, from_typed, site_of, with_scheme

PLACEHOLDER = re.compile(r"\{(\w+)\}")
BY_ROW_NUMBER = frozenset({"offset", "start", "end"})
TURNING = BY_ROW_NUMBER | {"page", "page0", "next"}

_OFFSET = re.compile(r"(?:UTC|GMT)?([+-])(\d\d?):?(\d\d)?", re.IGNORECASE)
_HEADER_NAME = re.compile(r"[\w!#$%&'*+.^`|~-]+", re.ASCII)

_WRAPPINGS = {
    "cdata": r"(?s)<!\[CDATA\[(.*?)\]\]>",
    "jsonp": r"(?s)\A(?:\s*try\s*\{)?[^\[{]*?[(=]?\s*(?=[\[{])(.*?[\]}])\s*\)?[\s;]*(?:\}\s*catch.*)?\Z",
}


class Written(str):
    """A value that knows where it stands in its file."""

    place = ""
    key = ""


@dataclass(frozen=True, slots=True)
class Template:
    """A field that is built from other fields."""

    text: str


@dataclass(frozen=True, slots=True)
class TaskOptions:
    """What only an XML task can say."""

    link_base: str | None = None
    posts_the_start: bool = False
    first_page: int = 1
    ends_at_the_total: bool = False
    shares_encoding: bool = True
    keeps_bytes: bool = False
    keeps_text: bool = True


@dataclass(frozen=True, slots=True)
class Origin:
    path: str = ""
    secrets: dict[str, str] = field(default_factory=dict, repr=False)


def address(text: str) -> str:
    """It stays as typed, because its query is sent in the site's encoding."""
    if not from_typed(PLACEHOLDER.sub("1", text)):
        raise ValueError("not an http or https address")
    return with_scheme(text)


def _label(text: object) -> str:
    return f'{text.place}: "{text.key}: {text}"' if isinstance(text, Written) else f'"{text}"'


def _selector(text: object) -> Selector:
    if not isinstance(text, str):
        raise ValueError("expected a selector")
    return parse_selector(str(text), _label(text))


def _unwrap(text: object) -> Selector:
    pattern = _WRAPPINGS.get(str(text).lower())
    return Selector(Language.REGEX, pattern, group=1, label=_label(text)) if pattern else _selector(text)


def _field(value: object) -> Selector | Template:
    if not isinstance(value, dict):
        return _selector(value)
    if value.keys() != {"template"} or not isinstance(value["template"], str):
        raise ValueError("expected a selector, or {template: '/view/{id}'}")
    return Template(str(value["template"]))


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


def _check_placeholders(value: Any) -> Any:
    for name in PLACEHOLDER.findall(json.dumps(value, ensure_ascii=False)):
        if name not in (names := sorted({*TURNING, "size"})):
            raise ValueError(f"there is no placeholder {{{name}}}. {did_you_mean(name, names, 'placeholders')[:-1]}")
    return value


Address = Annotated[str, AfterValidator(address)]
Encoding = Annotated[str, AfterValidator(encoding_named)]
Selects = Annotated[Selector, PlainValidator(_selector, json_schema_input_type=str)]
Fields = dict[str, Annotated[Selector | Template, PlainValidator(_field, json_schema_input_type=str | dict[str, str])]]
_Scalar = str | float | bool | None
Form = dict[
    str,
    Annotated[
        list[str],
        BeforeValidator(
            lambda value: value if isinstance(value, list) else [value], json_schema_input_type=_Scalar | list[_Scalar]
        ),
    ],
]
_Templated = AfterValidator(_check_placeholders)


class _Model(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", use_attribute_docstrings=True)


class Paging(_Model):
    next: Selects | None = None
    """Selector of the next page's link or, with a template, of the {next} token."""
    url: Annotated[str, _Templated] | None = None
    """Template of a page's URL, relative to start."""
    form: Annotated[Form, _Templated] | None = None
    """Body of a POST, as a form. Its values are templates."""
    json_body: Annotated[dict[str, Any] | list[Any], _Templated] | None = Field(default=None, alias="json")
    """Body of a POST, as JSON. A value that is only a numeric placeholder is sent as a number."""
    submit: Selects | None = None
    """Selector of a form in the previous page, to post with `form` over its fields."""
    size: int | None = Field(default=None, ge=1)
    """Rows a page, for {size}, {offset}, {start} and {end}."""
    total: Selects | None = None
    """Selector of the count of pages."""
    total_items: Selects | None = None
    """Selector of the count of rows."""

    @property
    def placeholders(self) -> set[str]:
        return set(PLACEHOLDER.findall(json.dumps([self.url, self.form, self.json_body])))

    @property
    def is_built(self) -> bool:
        """Whether requests are made from templates, and not by following a link."""
        return any(part is not None for part in (self.url, self.form, self.json_body, self.submit))

    @model_validator(mode="after")
    def _hangs_together(self) -> Self:
        used = self.placeholders
        if self.json_body is not None and (self.form is not None or self.submit):
            raise ValueError('a request has one body: give "json", or "form" and "submit"')
        if not self.size and (needy := used & {*BY_ROW_NUMBER, "size"}):
            raise ValueError(f'{{{min(needy)}}} needs "size", the number of rows a page')
        if "next" in used and not self.next:
            raise ValueError('{next} needs "next", the selector of its value')
        if self.next and self.is_built and not self.submit and not used & TURNING:
            raise ValueError('"next" is a token here, but no template has {next}')
        if not self.is_built and not self.next and (self.total or self.total_items):
            raise ValueError('a total says how many pages there are, but not where: add "next" or "url"')
        return self


class Detail(_Model):
    title: Selects | None = None
    """Selector of the title. Default: the row's, in full."""
    content: Selects | None = None
    """Selector of the text. Default: found automatically."""
    published: Selects | None = None
    """Selector of the date. Default: the row's, else found automatically."""
    fields: Fields = {}
    """Name to selector, or to {template: ...} over other fields."""
    encoding: Encoding | None = None
    """Of detail pages, if it is not that of the list."""
    next: Selects | None = None
    """Selector of the link to the article's next page."""
    files: bool = False
    """Save attachments."""
    images: str = "none"
    """all, none, or a CSS selector. It has no effect in this version."""


class Login(_Model):
    url: Address
    """The page with the login form, or the address that it posts to."""
    form: Form = Field(repr=False)
    """The fields to fill in. Write a password as ${NAME}, to read it from the environment."""
    ok: str | None = None
    """Text that shows once logged in."""


def _detail(value: object) -> object:
    switch: dict[str, object] = {"true": {}, "yes": {}, "on": {}, "false": None, "no": None, "off": None}
    return switch.get(value.lower(), value) if isinstance(value, str) else value


class ListConfig(_Model):
    name: Annotated[str, AfterValidator(tidy)]
    """The list's name in records and commands. Default: the file's stem."""
    start: Address | None = None
    """Page 1. Without it, `pages` builds page 1 too."""
    pages: Paging = Paging()
    """How to get from one page to the next."""
    unwrap: Annotated[Selector, PlainValidator(_unwrap, json_schema_input_type=str)] | None = None
    """cdata, jsonp, or a selector. What it yields is parsed in place of the response."""
    items: Selects | None = None
    """Selector of the rows."""
    fields: Fields = {}
    """Name to selector, or to {template: ...}. url and title default to the row's first link; published is a date."""
    detail: Annotated[Detail | None, BeforeValidator(_detail, json_schema_input_type=Detail | bool)] = Detail()
    """How to read the page that a row links to. With false, each row is stored as a page with no text."""
    login: Login | None = None
    """Log in first, and again when the session expires."""
    encoding: Encoding | None = None
    """Of the site's pages, forms and queries, whatever the pages declare."""
    headers: Annotated[dict[str, str], AfterValidator(_headers)] = Field(default={}, repr=False)
    """Sent with every request to this site."""
    render: bool = False
    """It has no effect in this version."""
    delay: float | None = Field(default=None, ge=0, le=3600)
    """Seconds between requests to a host."""
    timezone: Annotated[tzinfo, PlainValidator(_zone, json_schema_input_type=str)] | None = None
    """Of the site's dates, such as Asia/Shanghai or +08:00. Default: this machine's."""
    max_items: int | None = Field(default=None, ge=0)
    """New items a run; the next run continues. 0 is no limit."""
    skip: bool = False
    """Leave this list out."""
    reset: bool = False
    """Collect it all again, on every run while this is set."""

    task: SkipJsonSchema[InstanceOf[TaskOptions]] = TaskOptions()
    origin: SkipJsonSchema[InstanceOf[Origin]] = Origin()

    @model_validator(mode="after")
    def _hangs_together(self) -> Self:
        is_absolute = "://" in (self.pages.url or "") and from_typed(PLACEHOLDER.sub("1", self.pages.url or ""))
        if not self.start and (self.pages.submit or not is_absolute):
            raise ValueError('missing "start", the address of page 1')
        if self.start and (found := PLACEHOLDER.search(self.start)) and found[1] in TURNING:
            raise ValueError(f'"start" is page 1 alone. An address with {found[0]} belongs in "pages.url"')
        if self.start and self.pages.is_built and not self.pages.submit and not self.pages.placeholders & TURNING:
            raise ValueError('"pages" would ask for the same page every time: it needs a placeholder such as {page}')
        if not self.items:
            raise ValueError('missing "items", the selector of the rows')
        return self

    @field_validator("fields")
    @classmethod
    def _fields_can_be_filled(cls, fields: Fields) -> Fields:
        _check_templates(fields, ())
        return fields

    @field_validator("detail")
    @classmethod
    def _details_can_be_filled(cls, detail: Detail | None, info: ValidationInfo) -> Detail | None:
        if detail:
            _check_templates(detail.fields, info.data.get("fields", ()))
        return detail

    @property
    def home(self) -> str:
        """An address on the list's own site."""
        home = from_typed(PLACEHOLDER.sub("1", self.start or self.pages.url or ""))
        assert home is not None
        return home

    @property
    def detail_encoding(self) -> str | None:
        return (self.detail and self.detail.encoding) or (self.encoding if self.task.shares_encoding else None)

    @property
    def site(self) -> str:
        return site_of(self.home)

    @property
    def own_addresses(self) -> list[str]:
        """Credentials go to the sites of these alone."""
        built = absolute(self.home, PLACEHOLDER.sub("1", self.pages.url or ""))
        given = (from_typed(url) for url in (self.login and self.login.url, self.task.link_base) if url)
        return [url for url in (self.home, built, *given) if url]

    @property
    def list_id(self) -> str:
        """Two sites may each have a list called 通知公告. Stored lists depend on this recipe."""
        return hashlib.sha256(json.dumps(["list", self.name, self.site]).encode()).hexdigest()[:16]

    @property
    def recipe(self) -> str:
        """Changes when the config does in a way that may find other rows, or read a failed one."""
        parts = (self.start, self.pages, self.unwrap, self.items, self.fields, self.detail, self.encoding, self.task)
        return hashlib.sha256(self.hide(repr(parts)).encode()).hexdigest()[:16]

    @property
    def asked_in_vain(self) -> list[str]:
        wanted = {"render": self.render, "detail.images": self.detail and self.detail.images != "none"}
        return [name for name, is_on in wanted.items() if is_on]

    def hide(self, text: str) -> str:
        return hide(text, self.origin.secrets)


def _check_templates(fields: dict[str, Selector | Template], given: Iterable[str]) -> None:
    known = {"url", "title", *given} | {name for name, how in fields.items() if isinstance(how, Selector)}
    for name, how in fields.items():
        for used in PLACEHOLDER.findall(how.text) if isinstance(how, Template) else ():
            if used not in known:
                raise ValueError(f'the template of "{name}" has {{{used}}}, but there is no such field')
        known.add(name)
