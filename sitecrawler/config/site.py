"""The arguments of the generic spider."""

import difflib
import hashlib
import json
import re
from collections.abc import Mapping
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, ValidationError
from selectolax.lexbor import LexborHTMLParser, SelectolaxError
from w3lib.encoding import resolve_encoding

from sitecrawler.config.files import Entry, read_config
from sitecrawler.errors import ConfigError
from sitecrawler.extract.urls import from_typed


def _url(text: str) -> str:
    if url := from_typed(text):
        return url
    raise ValueError("not an http or https address")


def _regex(text: str) -> str:
    try:
        re.compile(text)
    except re.error as error:
        raise ValueError(f"not a regular expression: {error}") from error
    return text


def _selector(text: str) -> str:
    try:
        LexborHTMLParser("").css(text)
    except SelectolaxError as error:
        raise ValueError("not a CSS selector") from error
    return text


def _encoding(text: str) -> str:
    if name := resolve_encoding(text):
        return name
    raise ValueError("not an encoding of the web, such as utf-8, gbk or big5")


Regex = Annotated[str, AfterValidator(_regex)]
Selector = Annotated[str, AfterValidator(_selector)]


class SiteConfig(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")

    start: tuple[Annotated[str, AfterValidator(_url)], ...]
    depth: int = Field(16, ge=0, le=1_000_000_000)
    scope: Literal["host", "domain", "path"] = "host"
    allow: tuple[Regex, ...] = ()
    deny: tuple[Regex, ...] = ()
    links: Selector | None = None
    content: Selector | None = None
    max_pages: int | None = Field(None, ge=1)
    encoding: Annotated[str, AfterValidator(_encoding)] | None = None
    images: Selector = "all"
    documents: bool = True
    sitemap: bool | None = None
    render: bool = False
    restart: bool = False

    @property
    def crawl_id(self) -> str:
        """The same for two commands if one may continue the other's crawl. Stored queues depend on this recipe."""
        shaping = [self.start, self.depth, self.scope, self.allow, self.deny, self.links, self.content, self.encoding]
        return hashlib.sha256(json.dumps(shaping).encode()).hexdigest()[:16]

    @property
    def asked_in_vain(self) -> list[str]:
        """The arguments that ask for something which this version does not do."""
        wanted = {
            "images": self.images != "none",
            "documents": self.documents,
            "sitemap": self.sitemap,
            "render": self.render,
        }
        return [name for name, is_on in wanted.items() if is_on and name in self.model_fields_set]


_LISTS = ("start", "allow", "deny")


def site_config(arguments: Mapping[str, object]) -> SiteConfig:
    """The config that spider `arguments` describe. They win over the keys of their `config` file."""
    entries = [
        Entry(key, str(value), "")
        for key, given in arguments.items()
        for value in (given if isinstance(given, list | tuple) else [given])
        if key != "config" and value is not None
    ]
    if arguments.get("config"):
        entries += (entry for entry in read_config(str(arguments["config"])) if entry.key not in arguments)

    values = _gather(entries)
    if "start" not in values:
        raise ConfigError(
            'Missing "start", the URL to begin at. For example:\n'
            "  sitecrawler crawl https://example.org/\n"
            "  scrapy crawl generic -a start=https://example.org/"
        )
    try:
        return SiteConfig(**values)
    except ValidationError as error:
        places = {entry.key: entry.place for entry in entries}
        lines = []
        for problem in error.errors():
            key, reason = str(problem["loc"][0]), problem["msg"].removeprefix("Value error, ")
            lines.append(_at(places[key], f'Bad {key} "{problem["input"]}": {reason[0].lower()}{reason[1:]}.'))
        raise ConfigError("\n".join(lines)) from error


def _gather(entries: list[Entry]) -> dict[str, Any]:
    values: dict[str, Any] = {}
    for entry in entries:
        key, value = entry.key, entry.value.strip()
        if key not in SiteConfig.model_fields:
            raise ConfigError(_at(entry.place, _unknown(key)))
        if not value:
            continue
        if key in _LISTS:
            values.setdefault(key, []).extend(value.split() if key == "start" else [value])
        elif key in values:
            raise ConfigError(_at(entry.place, f'"{key}" takes one value.'))
        else:
            values[key] = value.lower() if key == "scope" else value
    return values


def _unknown(key: str) -> str:
    names = [*SiteConfig.model_fields, "config"]
    nearest = difflib.get_close_matches(key.lower(), [name for name in names if name != key], n=1, cutoff=0.5)
    advice = f'Did you mean "{nearest[0]}"?' if nearest else f"The arguments are: {', '.join(names)}."
    return f'Unknown argument "{key}". {advice}'


def _at(place: str, message: str) -> str:
    return f"{place}: {message}" if place else message
