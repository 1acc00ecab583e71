"""The arguments of the generic spider."""

import hashlib
import json
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, PrivateAttr, ValidationError

from sitecrawler import __version__
from sitecrawler.config.reader import ConfigEntry, find_config, read_entries
from sitecrawler.config.secrets import Secrets
from sitecrawler.config.values import (
    as_a_clause,
    css_selector,
    encoding_named,
    refuse_curly_quotes,
    refuse_quoting_brackets,
    suggest_name,
    which_images,
)
from sitecrawler.exceptions import ConfigError
from sitecrawler.extract.images import ALL_IMAGES
from sitecrawler.extract.urls import get_site, parse_typed_url

_LITERAL_PARTS = re.compile(r"\\.|\[(?:\\.|[^\]])*\]|\{\d*,\d*\}")
_SEVERAL_PATTERNS = re.compile(r"[,;]\s|[,;\s]\^?/|[，、；｜\n]|\s\||\|\s")


def _url(text: str) -> str:
    if url := parse_typed_url(text):
        return url
    raise ValueError("not an http or https address")


def _regex(text: str) -> str:
    try:
        re.compile(text)
    except (re.error, OverflowError, RecursionError) as error:
        raise ValueError(f"not a regular expression: {error}") from error
    if text.startswith(tuple("'\"“”‘’")):
        raise ValueError("its quotes would be read as part of it. Leave them out, or in YAML type straight ones")
    if _SEVERAL_PATTERNS.search(_LITERAL_PARTS.sub("x", text)):
        raise ValueError(
            "it looks like several patterns, but would be read as one. Join them with | and no spaces, as in /a|/b, "
            "or give a list. To match a comma or a space itself, put \\ before it"
        )
    return text


Regex = Annotated[str, AfterValidator(_regex)]
CssSelector = Annotated[str, AfterValidator(css_selector)]


class SiteConfig(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")

    start: tuple[Annotated[str, AfterValidator(_url)], ...]
    depth: int = Field(16, ge=0, le=1_000_000_000)
    scope: Literal["host", "domain", "path"] = "host"
    allow: tuple[Regex, ...] = ()
    deny: tuple[Regex, ...] = ()
    links: CssSelector | None = None
    content: CssSelector | None = None
    max_pages: int | None = Field(None, ge=1)
    encoding: Annotated[str, AfterValidator(encoding_named)] | None = None
    images: Annotated[str, AfterValidator(which_images)] = ALL_IMAGES
    ban_marker: tuple[str, ...] = ()
    documents: bool = True
    sitemap: bool | None = None
    render: bool = False
    insecure: bool = False
    restart: bool = False
    accept_changes: bool = False
    _secrets: Secrets = PrivateAttr(default_factory=Secrets)

    @property
    def secrets(self) -> Secrets:
        """The credentials that the start URLs were given with."""
        return self._secrets

    @property
    def has_access_key(self) -> bool:
        """Whether a start URL has what is surely a credential, so that the crawl's pages are private."""
        return self._secrets.grants_access

    def masked(self) -> Self:
        """Return it with placeholders for the credentials in its start URLs."""
        secrets = Secrets()
        for url in self.start:
            # On one site, a placeholder must stand for one value.
            taken = {each.placeholder: each.value for each in secrets if get_site(each.url) == get_site(url)}
            clashes = any(taken.get(each.placeholder, each.value) != each.value for each in Secrets().with_url(url))
            secrets = secrets.with_url(url, tagged=clashes)
        config = self.model_copy(update={"start": tuple(map(secrets.mask, self.start))})
        config._secrets = secrets
        return config

    @property
    def crawl_id(self) -> str:
        """The same for two commands if one may continue the other's crawl. Stored queues depend on this recipe."""
        shaping = [self.start, self.depth, self.scope, self.allow, self.deny, self.links, self.content, self.encoding]
        shaping += [self.images] * (self.images != ALL_IMAGES)
        shaping += ["render", None] * self.render  # with None, it cannot be taken for a selector
        return hashlib.sha256(json.dumps(shaping).encode()).hexdigest()[:16]

    @property
    def config_hash(self) -> str:
        """The same for two commands if they make the same page of the same bytes."""
        shaping = [__version__, self.links, self.content, self.encoding, self.images, self.documents, self.render]
        return hashlib.sha256(json.dumps(shaping).encode()).hexdigest()[:16]

    @property
    def reads_sitemaps(self) -> bool:
        return self.depth > 0 and ("depth" not in self.model_fields_set if self.sitemap is None else self.sitemap)


_LISTS = ("start", "allow", "deny", "ban_marker")


def load_site_config(arguments: Mapping[str, object]) -> SiteConfig:
    """The config that spider `arguments` describe. They win over the keys of their `config` file."""
    entries = [
        ConfigEntry(key, str(value), "")
        for key, given in arguments.items()
        for value in (given if isinstance(given, list | tuple) else [given])
        if key != "config" and value is not None
    ]
    if arguments.get("config"):
        entries += (
            entry for entry in read_entries(find_config(str(arguments["config"]))) if entry.key not in arguments
        )

    if place := next((entry.place for entry in entries if entry.key == "accept_changes"), None):
        raise ConfigError(_at(place, '"accept_changes" is for one run. Give --accept-changes on the command line.'))
    values = _gather(entries)
    if "start" not in values:
        raise ConfigError(
            'Missing "start", the URL to begin at. For example:\n'
            "  sitecrawler crawl https://example.org/\n"
            "  scrapy crawl generic -a start=https://example.org/"
        )
    try:
        return SiteConfig(**values).masked()
    except ValidationError as error:
        places = {entry.key: entry.place for entry in entries}
        lines = []
        for problem in error.errors():
            key = str(problem["loc"][0])
            lines.append(_at(places[key], f'Bad {key} "{problem["input"]}": {as_a_clause(problem["msg"])}.'))
        raise ConfigError("\n".join(lines)) from error


def is_site_config(path: Path) -> bool:
    """Whether the file is for the generic spider beyond doubt, and not a list config that lacks a key."""
    try:
        keys = {entry.key for entry in read_entries(path)}
    except ConfigError:
        return False
    return keys <= SiteConfig.model_fields.keys() and bool(keys & {"depth", "scope", "allow", "deny", "max_pages"})


def _gather(entries: list[ConfigEntry]) -> dict[str, Any]:
    values: dict[str, Any] = {}
    for entry in entries:
        key, value = entry.key, entry.value.strip()
        if key not in SiteConfig.model_fields:
            advice = suggest_name(key, [*SiteConfig.model_fields, "config"], "arguments")
            raise ConfigError(_at(entry.place, f'Unknown argument "{key}". {advice}'))
        if not value:
            continue
        refuse_curly_quotes(value, entry.place or f'Bad "{key}"')
        if key in ("allow", "deny"):
            refuse_quoting_brackets(value, entry.place or f'Bad "{key}"')
        if key in _LISTS:
            values.setdefault(key, []).extend(value.split() if key == "start" else [value])
        elif key in values:
            raise ConfigError(_at(entry.place, f'"{key}" takes one value.'))
        else:
            values[key] = value.lower() if key == "scope" else value
    return values


def _at(place: str, message: str) -> str:
    return f"{place}: {message}" if place else message
