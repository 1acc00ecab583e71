"""The model of a list config. Its fields are the YAML keys, and their descriptions go into the JSON Schema."""

import dataclasses
import hashlib
import json
from dataclasses import dataclass, field, replace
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

from sitecrawler.config.list_values import (
    PAGINATION_PLACEHOLDERS,
    PLACEHOLDER,
    ROW_PLACEHOLDERS,
    Encoding,
    Fields,
    FieldTemplate,
    FormValue,
    HeadersValue,
    Selects,
    Templated,
    Texts,
    Unwrap,
    UrlValue,
    Zone,
    address,
    check_templates,
)
from sitecrawler.config.secrets import Secrets
from sitecrawler.config.values import which_images
from sitecrawler.extract.images import NO_IMAGES
from sitecrawler.extract.text import normalize_space
from sitecrawler.extract.urls import get_site, join_url, parse_typed_url

_HASHED_KEYS = {"start", "pages", "unwrap", "items", "fields", "detail", "encoding", "render", "task"}


@dataclass(frozen=True, slots=True)
class XmlTaskOptions:
    """What only an XML task can say."""

    link_base: str | None = None
    post_start_url: bool = False
    first_page: int = 1
    cap_end_at_total: bool = False
    shares_encoding: bool = True
    save_raw_pages: bool = False
    save_text: bool = True


@dataclass(frozen=True, slots=True)
class ConfigSource:
    path: str = ""
    secrets: Secrets = field(default_factory=Secrets, repr=False)
    # The values that the config's hash leaves out, each with what stands in for it.
    unhashed: dict[str, str] = field(default_factory=dict, repr=False)
    # The list's name as it is written, if that holds a secret.
    unmasked_name: str = field(default="", repr=False)


@dataclass(frozen=True, slots=True)
class SkippedList:
    name: str


class _Model(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", use_attribute_docstrings=True)


class Paging(_Model):
    next: Selects | None = None
    """Selector of the next page's link or, with a template, of the {next} token."""
    url: Annotated[str, Templated] | None = None
    """Template of a page's URL, relative to start."""
    form: Annotated[FormValue, Templated] | None = None
    """Body of a POST, as a form. Its values are templates."""
    json_body: Annotated[dict[str, Any] | list[Any], Templated] | None = Field(default=None, alias="json")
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
    def uses_templates(self) -> bool:
        """Whether requests are made from templates, and not by following a link."""
        return any(part is not None for part in (self.url, self.form, self.json_body, self.submit))

    @property
    def is_constant(self) -> bool:
        """Whether its templates give the same request for every page."""
        return self.uses_templates and not self.submit and not self.placeholders & PAGINATION_PLACEHOLDERS

    @model_validator(mode="after")
    def _hangs_together(self) -> Self:
        used = self.placeholders
        if self.json_body is not None and (self.form is not None or self.submit):
            raise ValueError('a request has one body: give "json", or "form" and "submit"')
        if not self.size and (needy := used & {*ROW_PLACEHOLDERS, "size"}):
            raise ValueError(f'{{{min(needy)}}} needs "size", the number of rows a page')
        if "next" in used and not self.next:
            raise ValueError('{next} needs "next", the selector of its value')
        if self.next and self.is_constant:
            raise ValueError('"next" is a token here, but no template has {next}')
        if not self.uses_templates and not self.next and (self.total or self.total_items):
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
    images: Annotated[str, AfterValidator(which_images)] = NO_IMAGES
    """all, none, or a CSS selector of the images to collect, or of what holds them."""


class Login(_Model):
    url: Annotated[str, AfterValidator(lambda url: url if url.startswith(("/", "./", "../")) else address(url))]
    """The page with the login form, or the address that it posts to. It may be relative to start."""
    form: FormValue = Field(repr=False)
    """The fields to fill in. Write a password as ${NAME}, to read it from the environment."""
    ok: str | None = None
    """Text that shows once logged in."""


def _detail(value: object) -> object:
    switch: dict[str, object] = {"true": {}, "yes": {}, "on": {}, "false": None, "no": None, "off": None}
    return switch.get(value.lower(), value) if isinstance(value, str) else value


class ListConfig(_Model):
    name: Annotated[str, AfterValidator(normalize_space)]
    """The list's name in records and commands. Default: the file's stem."""
    start: UrlValue | None = None
    """Page 1. Without it, `pages` builds page 1 too."""
    pages: Paging = Field(default_factory=Paging)
    """How to get from one page to the next."""
    unwrap: Unwrap | None = None
    """cdata, jsonp, or a selector. What it yields is parsed in place of the response."""
    items: Selects | None = None
    """Selector of the rows."""
    fields: Fields = {}
    """Name to selector, or to {template: ...}. url and title default to the row's first link; published is a date."""
    detail: Annotated[Detail | None, BeforeValidator(_detail, json_schema_input_type=Detail | bool)] = Field(
        default_factory=Detail
    )
    """How to read the page that a row links to. With false, each row is stored as a page with no text."""
    login: Login | None = None
    """Log in first, and again when the session expires."""
    encoding: Encoding | None = None
    """Of the site's pages, forms and queries, whatever the pages declare."""
    headers: HeadersValue = Field(default={}, repr=False)
    """Sent with every request to this site."""
    render: bool = False
    """Run the scripts of list pages and details in Chromium."""
    insecure: bool = False
    """Do without the check of certificates, for this list alone."""
    delay: float | None = Field(default=None, ge=0, le=3600)
    """Seconds between requests to a host."""
    ban_marker: Texts = ()
    """Text that only the site's captcha or block notice has, or a list of such texts."""
    timezone: Zone | None = None
    """Of the site's dates, such as Asia/Shanghai or +08:00. Default: this machine's."""
    max_items: int | None = Field(default=None, ge=0)
    """New items a run; the next run continues. 0 is no limit."""
    skip: bool = False
    """Leave this list out."""
    reset: bool = False
    """Collect it all again, on every run while this is set."""

    task: SkipJsonSchema[InstanceOf[XmlTaskOptions]] = XmlTaskOptions()
    source: SkipJsonSchema[InstanceOf[ConfigSource]] = ConfigSource()

    @model_validator(mode="after")
    def _hangs_together(self) -> Self:
        is_absolute = "://" in (self.pages.url or "") and parse_typed_url(PLACEHOLDER.sub("1", self.pages.url or ""))
        if not self.start and (self.pages.submit or not is_absolute):
            raise ValueError('missing "start", the address of page 1')
        if self.start and (found := PLACEHOLDER.search(self.start)) and found[1] in PAGINATION_PLACEHOLDERS:
            raise ValueError(f'"start" is page 1 alone. An address with {found[0]} belongs in "pages.url"')
        if self.start and self.pages.is_constant:
            raise ValueError('"pages" would ask for the same page every time: it needs a placeholder such as {page}')
        if not self.items:
            raise ValueError('missing "items", the selector of the rows')
        return self

    @field_validator("fields")
    @classmethod
    def _fields_can_be_filled(cls, fields: Fields) -> Fields:
        check_templates(fields, ())
        return fields

    @field_validator("detail")
    @classmethod
    def _details_can_be_filled(cls, detail: Detail | None, info: ValidationInfo) -> Detail | None:
        if detail:
            check_templates(detail.fields, info.data.get("fields", ()))
        return detail

    @property
    def base_url(self) -> str:
        """An address on the list's own site."""
        home = parse_typed_url(PLACEHOLDER.sub("1", self.start or self.pages.url or ""))
        assert home is not None
        return home

    @property
    def detail_encoding(self) -> str | None:
        return (self.detail and self.detail.encoding) or (self.encoding if self.task.shares_encoding else None)

    @property
    def site(self) -> str:
        return get_site(self.base_url)

    @property
    def credential_urls(self) -> list[str]:
        """Credentials go to the sites of these alone."""
        built = join_url(self.base_url, PLACEHOLDER.sub("1", self.pages.url or ""))
        link_base = self.task.link_base and parse_typed_url(self.task.link_base)
        return [url for url in (self.base_url, built, self.login_url, link_base) if url]

    @property
    def login_url(self) -> str:
        return (self.login and join_url(self.base_url, self.login.url, self.encoding or "utf-8")) or ""

    @property
    def list_id(self) -> str:
        """Two sites may each have a list called 通知公告. Stored lists depend on this recipe."""
        return _list_id(self.name, self.site)

    @property
    def unmasked_list_id(self) -> str:
        """The id that the list has if it was stored with a secret in its name."""
        return _list_id(self.source.unmasked_name, self.site)

    @property
    def config_hash(self) -> str:
        """Return a hash of the keys that decide which rows are found and how they are read.

        A list whose hash has changed is read to its end again. The hash is taken over canonical JSON without default
        values, so it survives a renamed class and a new optional key.
        """
        values = {key: value for key, value in _changed_fields(self).items() if key in _HASHED_KEYS}
        text = json.dumps(values, default=_changed_fields, ensure_ascii=False, sort_keys=True)
        unhashed = self.source.unhashed
        for value in sorted(unhashed, key=len, reverse=True):
            text = text.replace(value, unhashed[value])
        return hashlib.sha256(text.encode()).hexdigest()[:16]

    @property
    def saved_parts(self) -> frozenset[str]:
        """What is kept of each row. Stored rows depend on these names."""
        images = self.detail.images if self.detail else NO_IMAGES
        wanted = {
            f"images:{hashlib.sha256(images.encode()).hexdigest()[:8]}": images != NO_IMAGES,
            "row": self.task.save_text,
            "text": self.task.save_text and self.detail,
            "documents": self.task.save_text and self.detail,
            "files": self.detail and self.detail.files,
            "bytes": self.task.save_raw_pages,
        }
        return frozenset(name for name, is_wanted in wanted.items() if is_wanted)

    @property
    def secrets(self) -> Secrets:
        return self.source.secrets

    def redact(self, text: str) -> str:
        return self.secrets.redact(text)

    def with_url_secrets(self, *, tagged: bool = False) -> Self:
        """Return it with the credentials that its addresses spell out among its secrets, and with none in its name."""
        secrets = self.secrets
        templates = (how.text for how in self.fields.values() if isinstance(how, FieldTemplate))
        for written in filter(None, (self.start, self.pages.url, self.login_url, *templates)):
            # Without its placeholders, which would pass for values.
            if url := join_url(self.base_url, PLACEHOLDER.sub("", written)):
                secrets = secrets.with_url(url, tagged=tagged)
        name = secrets.mask_name(self.name)
        origin = replace(self.source, secrets=secrets, unmasked_name=self.name if name != self.name else "")
        return self.model_copy(update={"name": name, "source": origin})


def _list_id(name: str, site: str) -> str:
    return hashlib.sha256(json.dumps(["list", name, site]).encode()).hexdigest()[:16]


def _changed_fields(part: Any) -> dict[str, Any]:
    """Return the fields of a model or dataclass that differ from their defaults, except those for messages."""
    if isinstance(part, BaseModel):
        declared = type(part).model_fields
        defaults = {name: info.get_default(call_default_factory=True) for name, info in declared.items()}
    else:
        defaults = {info.name: info.default for info in dataclasses.fields(part) if info.repr}
    return {name: getattr(part, name) for name, default in defaults.items() if getattr(part, name) != default}
