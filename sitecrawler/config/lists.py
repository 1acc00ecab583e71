"""Defines the model of a list config, which both YAML files and XML tasks are read into.

The fields are the YAML keys. The docstrings of the models and of their fields become the descriptions in
configs/list.schema.json.
"""

import dataclasses
import hashlib
import json
import re
from dataclasses import dataclass, replace
from typing import Annotated, Any, Self

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    InstanceOf,
    ValidationInfo,
    field_validator,
    model_validator,
)
from pydantic.json_schema import SkipJsonSchema

from sitecrawler import __version__
from sitecrawler.config.fields import FieldsValue, SelectorValue, check_field_templates, parse_types
from sitecrawler.config.list_values import (
    KNOWN_PLACEHOLDERS_ONLY,
    PAGINATION_PLACEHOLDERS,
    REQUEST_PLACEHOLDERS,
    ROW_PLACEHOLDERS,
    EncodingValue,
    FormValue,
    HeadersValue,
    PeriodValue,
    TextsValue,
    TimezoneValue,
    UnwrapValue,
    UrlValue,
    parse_url,
)
from sitecrawler.config.loading import ConfigSource
from sitecrawler.config.secrets import Secrets
from sitecrawler.config.values import parse_image_choice
from sitecrawler.extract.facts.model import FactType
from sitecrawler.extract.links.images import NO_IMAGES
from sitecrawler.extract.selection.selectors import PLACEHOLDER, FieldTemplate
from sitecrawler.extract.text import normalize_space
from sitecrawler.extract.urls import get_site, join_url, parse_typed_url

# These fields of a row are parts of its record, and do not go into the record's `fields`.
BUILT_IN_FIELDS = ("url", "title", "published")
# These fields go into the config hash.
_HASHED_KEYS = {"start", "pages", "unwrap", "items", "fields", "detail", "types", "encoding", "render", "task"}


@dataclass(frozen=True, slots=True)
class XmlTaskOptions:
    """Holds the options that only an XML task can set. The defaults are the behaviour of a YAML list."""

    # If set, the links of rows are resolved against this URL and not against the list page's.
    link_base: str | None = None
    # True if page 1 is requested by POST, like the later pages.
    post_start_url: bool = False
    # The value of {page} on the first page.
    first_page: int = 1
    # True if {end} on the last page is lowered to the total number of rows.
    cap_end_at_total: bool = False
    # True if the list's `encoding` also applies to its detail pages.
    shares_encoding: bool = True
    # True if each detail page's body is saved as a file.
    save_raw_pages: bool = False
    # True if each row's page is stored and indexed.
    save_text: bool = True


class _Model(BaseModel):
    # The build is deferred because the sandbox only unpickles these models, and validates none.
    model_config = ConfigDict(frozen=True, extra="forbid", defer_build=True)


class Paging(_Model):
    """Describes how to request each page of a list: by following a link, or by filling in templates."""

    next: SelectorValue | None = None
    """Selector of the next page's link or, with a template, of the {next} token."""
    url: Annotated[str, KNOWN_PLACEHOLDERS_ONLY] | None = None
    """Template of a page's URL, relative to start."""
    form: Annotated[FormValue, KNOWN_PLACEHOLDERS_ONLY] | None = None
    """Body of a POST, as a form. Its values are templates."""
    json_body: Annotated[dict[str, Any] | list[Any], KNOWN_PLACEHOLDERS_ONLY] | None = Field(default=None, alias="json")
    """Body of a POST, as JSON. A value that is only a numeric placeholder is sent as a number."""
    body: Annotated[str, KNOWN_PLACEHOLDERS_ONLY] | None = None
    """Body of a POST, written out as a template. It is sent as JSON if it starts with a bracket, or else as a form."""
    first: str | None = None
    """Value of {next} on page 1, such as 0 or null. Default: empty."""
    press: int | None = Field(default=None, ge=1, le=250)
    """Maximum number of clicks on "next" or "load more", or of scrolls, in one run. Needs render."""
    submit: SelectorValue | None = None
    """Selector of a form in the previous page. It is posted with the values in `form` replacing its own."""
    size: int | None = Field(default=None, ge=1)
    """Number of rows on a page, for {size}, {offset}, {start} and {end}."""
    total: SelectorValue | None = None
    """Selector of the total number of pages."""
    total_items: SelectorValue | None = None
    """Selector of the total number of rows."""

    @property
    def placeholders(self) -> set[str]:
        """Return the names of the placeholders that the URL and body templates use."""
        return set(PLACEHOLDER.findall(json.dumps([self.url, self.form, self.json_body, self.body])))

    @property
    def uses_templates(self) -> bool:
        """Return True if requests are built from templates, and not by following a link."""
        return any(part is not None for part in (self.url, self.form, self.json_body, self.body, self.submit))

    @property
    def is_constant(self) -> bool:
        """Return True if requests are built from templates, but no placeholder or form varies them between pages."""
        return self.uses_templates and not self.submit and not self.placeholders & PAGINATION_PLACEHOLDERS

    @property
    def has_several(self) -> bool:
        """Return True if the rules can lead to a second page."""
        return self.next is not None or (self.uses_templates and not self.is_constant)

    @model_validator(mode="after")
    def _check_consistency(self) -> Self:
        used = self.placeholders
        if self.json_body is not None and (self.form is not None or self.submit):
            raise ValueError('a request has one body: give "json", or "form" and "submit"')
        if self.body is not None and (self.json_body is not None or self.form is not None or self.submit):
            raise ValueError('a request has one body: give "body" without "json", "form" and "submit"')
        if self.press and (self.uses_templates or self.next):
            raise ValueError('"press" turns the pages by itself, and takes no "next" and no template')
        if not self.size and (need_size := used & {*ROW_PLACEHOLDERS, "size"}):
            raise ValueError(f'{{{min(need_size)}}} needs "size", the number of rows a page')
        if "next" in used and not self.next:
            raise ValueError('{next} needs "next", the selector of its value')
        if self.next and self.is_constant:
            raise ValueError('"next" is a token here, but no template has {next}')
        if not self.uses_templates and not self.next and (self.total or self.total_items):
            raise ValueError('a total says how many pages there are, but not where: add "next" or "url"')
        return self


class Detail(_Model):
    """Describes how to read a detail page, which is the page that a row links to."""

    url: str | None = None
    """Template, over the row's fields, of the address that gives the text, if that is not the row's own link."""
    body: str | None = None
    """Template of a body to POST there. It is sent as JSON if it starts with a bracket, or else as a form."""
    render: bool = False
    """Run the scripts of detail pages in Chromium, though not those of list pages."""
    title: SelectorValue | None = None
    """Selector of the title. Default: the row's title, in full."""
    content: SelectorValue | None = None
    """Selector of the text. Default: found automatically."""
    published: SelectorValue | None = None
    """Selector of the date. Default: the row's date, or else found automatically."""
    fields: FieldsValue = {}
    """Extra fields by name. Each is a selector, or a {template: ...} that uses other fields."""
    encoding: EncodingValue | None = None
    """Encoding of detail pages, if it differs from that of the list pages."""
    next: SelectorValue | None = None
    """Selector of the link to the article's next page."""
    files: bool = False
    """Save the attachments of detail pages."""
    images: Annotated[str, AfterValidator(parse_image_choice)] = NO_IMAGES
    """Images to collect: all, none, or a CSS selector of the images or of their container."""


class Session(_Model):
    """Describes the request by which any visitor gets the cookies or the {token} that the site's API wants."""

    url: UrlValue
    """URL of the page or call that hands them out. It is requested first, and again each minute."""
    body: str | None = None
    """Body to POST there."""
    token: SelectorValue | None = None
    """Selector of the value of {token}."""
    cookie: str | None = None
    """Name of the cookie whose value is {token}."""


def _parse_login_url(url: str) -> str:
    return url if url.startswith(("/", "./", "../")) else parse_url(url)


class Login(_Model):
    """Describes how to log in to the list's site through a form."""

    url: Annotated[str, AfterValidator(_parse_login_url)]
    """URL of the page with the login form, or the URL that the form posts to. It may be relative to start."""
    form: FormValue = Field(repr=False)
    """The fields to fill in. Write a password as ${NAME}, to read it from the environment."""
    ok: str | None = None
    """Text that the site shows after a successful login."""


def _parse_detail_switch(value: object) -> object:
    """Turn `detail: true` into the default section and `detail: false` into None, and pass anything else on."""
    switches: dict[str, object] = {"true": {}, "yes": {}, "on": {}, "false": None, "no": None, "off": None}
    return switches.get(value.lower(), value) if isinstance(value, str) else value


class ListConfig(_Model):
    """Describes one list to collect: where its pages are, how to find its rows, and what to read from each."""

    name: Annotated[str, AfterValidator(normalize_space)]
    """The list's name in records and commands. Default: the file's stem."""
    start: UrlValue | None = None
    """URL of page 1. Without it, `pages` builds page 1 too."""
    pages: Paging = Field(default_factory=Paging)
    """Rules for getting from one page to the next."""
    unwrap: UnwrapValue | None = None
    """Part of the response to parse in place of the whole: cdata, jsonp, or a selector."""
    items: SelectorValue | None = None
    """Selector of the rows."""
    fields: FieldsValue = {}
    """Row fields, each a selector or {template: ...}. url and title default to the first link; published is a date."""
    detail: Annotated[Detail | None, BeforeValidator(_parse_detail_switch, json_schema_input_type=Detail | bool)] = (
        Field(default_factory=Detail)
    )
    """Rules for reading the page that a row links to. With false, each row is stored as a page with no text."""
    types: dict[str, FactType] = {}
    """The type of each field, of a row or of its page, that is to be a fact: number, money, date or text."""
    login: Login | None = None
    """Log in first, and again when the session expires."""
    session: Session | None = None
    """Get a visitor's cookies or token first."""
    encoding: EncodingValue | None = None
    """Encoding of the site's pages, forms and queries. It overrides what the pages declare."""
    headers: HeadersValue = Field(default={}, repr=False)
    """HTTP headers to send with every request to this site."""
    render: bool = False
    """Run the scripts of list pages and detail pages in Chromium."""
    insecure: bool = False
    """Skip the verification of TLS certificates, for this list only."""
    delay: float | None = Field(default=None, ge=0, le=3600)
    """Seconds between requests to a host."""
    ban_marker: TextsValue = ()
    """Text that only the site's captcha or block notice has, or a list of such texts."""
    timezone: TimezoneValue | None = None
    """Time zone of the site's dates, such as Asia/Shanghai or +08:00. Default: this machine's."""
    max_items: int | None = Field(default=None, ge=0)
    """Maximum number of new items in one run; the next run continues from there. 0 means no limit."""
    recheck: PeriodValue | None = None
    """How long to fetch each item again daily, such as 30d, or off. Default: 30d, for procurement notices only."""
    skip: bool = False
    """Leave this list out."""
    reset: bool = False
    """Collect the whole list again, on every run while this is set."""

    task: SkipJsonSchema[InstanceOf[XmlTaskOptions]] = XmlTaskOptions()
    source: SkipJsonSchema[InstanceOf[ConfigSource]] = ConfigSource()

    @model_validator(mode="after")
    def _check_consistency(self) -> Self:
        is_absolute = "://" in (self.pages.url or "") and parse_typed_url(PLACEHOLDER.sub("1", self.pages.url or ""))
        if not self.start and (self.pages.submit or not is_absolute):
            raise ValueError('missing "start", the address of page 1')
        if self.start and (match := PLACEHOLDER.search(self.start)) and match[1] in PAGINATION_PLACEHOLDERS:
            raise ValueError(f'"start" is page 1 alone. An address with {match[0]} belongs in "pages.url"')
        if self.start and self.pages.is_constant:
            raise ValueError('"pages" would ask for the same page every time: it needs a placeholder such as {page}')
        if self.pages.press and not self.render:
            raise ValueError('"pages.press" needs "render: true"')
        if "token" in self.pages.placeholders and not (self.session and (self.session.token or self.session.cookie)):
            raise ValueError('{token} needs "session", with the "token" or the "cookie" that gives it')
        if not self.items:
            raise ValueError('missing "items", the selector of the rows')
        return self

    @field_validator("fields")
    @classmethod
    def _check_row_templates(cls, fields: FieldsValue) -> FieldsValue:
        check_field_templates(fields, ())
        return fields

    @field_validator("detail")
    @classmethod
    def _check_detail_templates(cls, detail: Detail | None, info: ValidationInfo) -> Detail | None:
        if detail:
            check_field_templates(detail.fields, info.data.get("fields", ()))
            known = {"url", "title", *REQUEST_PLACEHOLDERS, *info.data.get("fields", ())}
            if unknown := set(PLACEHOLDER.findall(f"{detail.url} {detail.body}")) - known:
                raise ValueError(f"its request has {{{min(unknown)}}}, but the rows have no such field")
        return detail

    @field_validator("types", mode="before")
    @classmethod
    def _parse_types(cls, types: object, info: ValidationInfo) -> dict[str, FactType]:
        detail = info.data.get("detail")
        return parse_types(types, get_field_names(info.data.get("fields", {}), detail))

    @property
    def base_url(self) -> str:
        """Return the URL of page 1, or else the template with 1 for each placeholder. It defines the list's site."""
        url = parse_typed_url(PLACEHOLDER.sub("1", self.start or self.pages.url or ""))
        assert url is not None
        return url

    @property
    def detail_encoding(self) -> str | None:
        """Return the encoding that is forced on detail pages, or None to use the one that each page declares."""
        if self.detail and self.detail.encoding:
            return self.detail.encoding
        return self.encoding if self.task.shares_encoding else None

    @property
    def fixed_headers(self) -> dict[str, str]:
        """Return the headers without those that carry the {token} which any visitor gets."""
        return {name: value for name, value in self.headers.items() if "{token}" not in value}

    @property
    def needs_browser(self) -> bool:
        return self.render or bool(self.detail and self.detail.render)

    @property
    def site(self) -> str:
        return get_site(self.base_url)

    @property
    def credential_urls(self) -> list[str]:
        """Return the URLs whose sites get credentials: of page 1, later pages, the login and an XML task's links."""
        pages_url = join_url(self.base_url, PLACEHOLDER.sub("1", self.pages.url or ""))
        link_base = self.task.link_base and parse_typed_url(self.task.link_base)
        session_url = self.session and self.session.url
        return [url for url in (self.base_url, pages_url, self.login_url, link_base, session_url) if url]

    @property
    def login_url(self) -> str:
        """Return the absolute URL of the login, or "" if the list has none."""
        if not self.login:
            return ""
        return join_url(self.base_url, self.login.url, self.encoding or "utf-8") or ""

    @property
    def address(self) -> str:
        """Return the URL of page 1 with placeholders for its secrets, by which the store knows where the list is."""
        return self.secrets.mask(self.base_url)

    @property
    def config_hash(self) -> str:
        """Return a hash of the keys that decide which rows are found and how they are read.

        A list whose hash has changed is read to its end again. The hash is taken over canonical JSON without default
        values, so it survives a renamed class and a new optional key.
        """
        return self._hash(self._to_json(_HASHED_KEYS))

    @property
    def rows_hash(self) -> str:
        """Return a hash of the keys that decide which rows are found, without the site, so that it survives a move."""
        url_rule = json.dumps(self.fields.get("url"), default=_get_non_default_fields, ensure_ascii=False)
        text = self._to_json({"start", "pages", "unwrap", "items", "task"}) + url_rule
        return self._hash(re.sub(rf"(?:https?://)?(?:www\.)?{re.escape(self.site)}", "", text))

    @property
    def detail_hash(self) -> str:
        """Return a hash of the keys that decide what is read for a row. A full run refetches rows of another hash."""
        return self._hash(self._to_json({"fields", "detail", "types", "encoding", "render"}))

    @property
    def row_fields_hash(self) -> str:
        """Return a hash of the keys that decide a row's title, date and fields, to tell our edits from the site's."""
        return self._hash(self._to_json({"items", "fields", "encoding", "render"}) + str(self.timezone))

    @property
    def extractor(self) -> str:
        """Return a hash of the program's version and `detail_hash`, either of which may change how a page reads."""
        return self._hash(__version__ + self.detail_hash)

    @property
    def saved_parts(self) -> frozenset[str]:
        """Return the names of what is saved for each row, such as "text". They are stored, so must not change."""
        parts = set()
        if self.task.save_text:
            parts |= {"row", "text", "documents"} if self.detail else {"row"}
        if self.task.save_raw_pages:
            parts.add("bytes")
        if self.detail and self.detail.files:
            parts.add("files")
        if self.detail and self.detail.images != NO_IMAGES:
            parts.add(f"images:{hashlib.sha256(self.detail.images.encode()).hexdigest()[:8]}")
        return frozenset(parts)

    @property
    def secrets(self) -> Secrets:
        return self.source.secrets

    def redact(self, text: str) -> str:
        """Replace the list's secrets in a message with their placeholders."""
        return self.secrets.redact(text)

    def with_url_secrets(self, *, tagged: bool = False) -> Self:
        """Return a copy that counts the credentials written in its URLs as secrets, and has stars for them in its name.

        With `tagged`, each secret's placeholder ends in a hash of its value, to keep this list apart from one whose URL
        differs only in credentials.
        """
        secrets = self.secrets
        templates = (value.text for value in self.fields.values() if isinstance(value, FieldTemplate))
        for written in filter(None, (self.start, self.pages.url, self.login_url, *templates)):
            # Placeholders such as {page} are removed, because they would be taken for values.
            if url := join_url(self.base_url, PLACEHOLDER.sub("", written)):
                secrets = secrets.with_url(url, tagged=tagged)
        name = secrets.mask_name(self.name)
        source = replace(self.source, secrets=secrets, unmasked_name=self.name if name != self.name else "")
        return self.model_copy(update={"name": name, "source": source})

    def _to_json(self, keys: set[str]) -> str:
        values = {key: value for key, value in _get_non_default_fields(self).items() if key in keys}
        return json.dumps(values, default=_get_non_default_fields, ensure_ascii=False, sort_keys=True)

    def _hash(self, text: str) -> str:
        """Hash `text` with the config's secrets left out, so that a new token does not change the hash."""
        unhashed = self.source.unhashed
        for value in sorted(unhashed, key=len, reverse=True):
            text = text.replace(value, unhashed[value])
        return hashlib.sha256(text.encode()).hexdigest()[:16]


def get_field_names(row_fields: FieldsValue, detail: Detail | None) -> list[str]:
    """Return the names in the `fields` of a list's records. A row's URL, title and date are not among them."""
    return [*(name for name in row_fields if name not in BUILT_IN_FIELDS), *(detail.fields if detail else ())]


def _get_non_default_fields(part: Any) -> dict[str, Any]:
    """Return the fields of a model or dataclass that differ from their defaults, except labels for messages."""
    if isinstance(part, BaseModel):
        declared = type(part).model_fields
        defaults = {name: info.get_default(call_default_factory=True) for name, info in declared.items()}
    else:
        defaults = {info.name: info.default for info in dataclasses.fields(part) if info.repr}
    return {name: getattr(part, name) for name, default in defaults.items() if getattr(part, name) != default}
