"""Defines the config of a site crawl, and loads it from the generic spider's arguments and a YAML or XML file."""

import hashlib
import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Annotated, Any, Literal, Self
from urllib.parse import unquote

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, InstanceOf, PrivateAttr, ValidationError

from sitecrawler import __version__
from sitecrawler.config.cookie_file import read_cookie_file
from sitecrawler.config.reader import LocatedText, find_config, is_xml, read_xml
from sitecrawler.config.rules import describe_rules, parse_rules, read_xml_rules
from sitecrawler.config.secrets import Secret, Secrets
from sitecrawler.config.services import build_basic_auth
from sitecrawler.config.site_login import SiteLogin, find_user_info
from sitecrawler.config.values import (
    parse_css,
    parse_encoding,
    parse_image_choice,
    parse_url_pattern,
    reject_curly_quotes,
    reject_quoting_brackets,
    suggest_name,
    to_clause,
)
from sitecrawler.credentials import STARS
from sitecrawler.exceptions import ConfigError
from sitecrawler.extract.facts.model import FactType
from sitecrawler.extract.links.images import ALL_IMAGES
from sitecrawler.extract.selection.selectors import FieldRule
from sitecrawler.extract.urls import get_site, join_url, parse_typed_url

_MULTI_VALUE_KEYS = ("start", "allow", "deny", "ban_marker")
# These keys decide which pages belong to a crawl.
_SCOPE_KEYS = ("scope", "allow", "deny", "links")
# These keys are written as in a list's config, and cannot be arguments.
_LOGIN_KEYS = ("login", "headers")


def _parse_url(text: str) -> str:
    if url := parse_typed_url(text):
        return url
    raise ValueError("not an http or https address")


_Regex = Annotated[str, AfterValidator(parse_url_pattern)]
_Css = Annotated[str, AfterValidator(parse_css)]


@dataclass(frozen=True, slots=True)
class UserSpider:
    """Describes the spider that runs a crawl, if a user has written it."""

    name: str
    # Its own arguments, as JSON. Runs that differ in them share no queue.
    arguments: str
    # True for a subclass of the generic spider, and False for a spider that only uses our scheduler or pipelines.
    is_generic: bool
    allowed_domains: tuple[str, ...] = ()
    has_rules: bool = False
    # True if its own `start()` makes the first requests.
    has_own_start: bool = False


class SiteConfig(BaseModel):
    """Holds the validated options of one crawl. Each field is a spider argument, and a key of a site config file."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    start: tuple[Annotated[str, AfterValidator(_parse_url)], ...]
    depth: int = Field(16, ge=0, le=1_000_000_000)
    scope: Literal["host", "domain", "path"] = "host"
    allow: tuple[_Regex, ...] = ()
    deny: tuple[_Regex, ...] = ()
    links: _Css | None = None
    content: _Css | None = None
    rules: tuple[InstanceOf[FieldRule], ...] = ()
    max_pages: int | None = Field(None, ge=1)
    trap_limit: int = Field(default=2000, ge=0)
    encoding: Annotated[str, AfterValidator(parse_encoding)] | None = None
    images: Annotated[str, AfterValidator(parse_image_choice)] = ALL_IMAGES
    ban_marker: tuple[str, ...] = ()
    documents: bool = True
    sitemap: bool | None = None
    render: bool = False
    insecure: bool = False
    restart: bool = False
    accept_changes: bool = False
    cookies: str | None = None
    _login: SiteLogin = PrivateAttr(default_factory=SiteLogin)
    _secrets: Secrets = PrivateAttr(default_factory=Secrets)
    _file: str | None = PrivateAttr(default=None)
    _spider: UserSpider | None = PrivateAttr(default=None)

    @classmethod
    def for_spider(cls, spider: UserSpider) -> Self:
        """Return the config of a spider that makes all its requests itself. They all count as being at depth 1."""
        config = cls(start=(), depth=1, max_pages=None, sitemap=False)
        config._spider = spider
        return config

    @property
    def spider(self) -> UserSpider | None:
        """Return the user's spider that runs the crawl, or None if the generic spider does."""
        return self._spider

    @property
    def title(self) -> str:
        """Return the name by which the crawl is shown: that of the user's spider, or else the start URLs."""
        return self._spider.name if self._spider else " ".join(self.start)

    @property
    def file(self) -> str | None:
        """Return the absolute path of the config file that defines the crawl, if there is one.

        A file does not count if arguments give the start URLs or the scope, as it may then serve several crawls.
        """
        return self._file

    @property
    def login(self) -> SiteLogin:
        """Return the crawl's login form, headers, passwords and cookies, and the sites that may get them."""
        return self._login

    @property
    def secrets(self) -> Secrets:
        """Return the secrets of the login, the headers and the start URLs, where placeholders stand for them."""
        return self._secrets

    @property
    def has_access_key(self) -> bool:
        """Return True if a start URL or a header certainly holds a credential, which makes the pages private."""
        return self._secrets.grants_access

    @property
    def types(self) -> dict[str, FactType]:
        """Return the type of each fact that the rules give."""
        return {name: fact_type for rule in self.rules for name, fact_type in rule.types.items()}

    @property
    def reads_sitemaps(self) -> bool:
        """Return True if the crawl reads sitemaps. At depth 0 it never does.

        By default it does unless the user has set a depth or written rules, which a sitemap's URLs would bypass.
        """
        if self.depth == 0:
            return False
        if self.sitemap is not None:
            return self.sitemap
        return "depth" not in self.model_fields_set and not (self._spider and self._spider.has_rules)

    @property
    def crawl_id(self) -> str:
        """Return a hash of the options that define the crawl. A command resumes an unfinished crawl with that id.

        Stored queues are found by this id, so its computation must not change.
        """
        options = [self.start, self.depth, self.scope, self.allow, self.deny, self.links, self.content, self.encoding]
        if self.images != ALL_IMAGES:
            options.append(self.images)
        if self.render:
            options += ["render", None]  # The None keeps this apart from an image selector "render".
        return _hash([*options, *self._login_options, *self._spider_options])

    @property
    def scope_hash(self) -> str:
        """Return a hash of the options that decide which pages belong to the crawl, except its start URLs and depth."""
        return _hash([self.scope, sorted(self.allow), sorted(self.deny), self.links, *self._spider_options])

    @property
    def config_hash(self) -> str:
        """Return a hash of the program's version and the options that decide what is extracted from a response."""
        options = [self.links, self.content, self.encoding, self.images, self.documents, self.render]
        return _hash([__version__, *options, *describe_rules(self.rules), *self._login_options, *self._spider_options])

    @property
    def _login_options(self) -> list[object]:
        """Return what a login adds to a hash. A member sees other pages, and must not follow a guest's logout links."""
        return [{"login": True}] if self._login.has_credentials else []

    @property
    def _spider_options(self) -> list[object]:
        return [[self._spider.name, self._spider.arguments]] if self._spider else []

    def get_extractor(self, pipelines: Sequence[str]) -> str:
        """Return a hash of all that decides how a page reads: `config_hash`, and the `pipelines` that may edit it."""
        return _hash([self.config_hash, *pipelines]) if pipelines else self.config_hash

    def with_masked_start_urls(self) -> Self:
        """Return a copy whose start URLs have placeholders for their credentials, and whose `secrets` hold those."""
        secrets = Secrets()
        for url in self.start:
            # Within one site, a placeholder must stand for only one value.
            taken = {secret.placeholder: secret.value for secret in secrets if get_site(secret.url) == get_site(url)}
            clashes = any(taken.get(new.placeholder, new.value) != new.value for new in Secrets().with_url(url))
            secrets = secrets.with_url(url, tagged=clashes)
        config = self.model_copy(update={"start": tuple(map(secrets.mask, self.start))})
        config._secrets = secrets
        return config


def load_site_config(arguments: Mapping[str, object], spider: UserSpider | None = None) -> SiteConfig:
    """Build a crawl's config from spider arguments, which override the keys of the file that `config` names.

    Credentials in the start URLs are replaced with placeholders. Raises ConfigError.
    """
    entries = [
        LocatedText(str(value), key)
        for key, given in arguments.items()
        for value in (given if isinstance(given, list | tuple) else [given])
        if key not in ("config", "rules") and value is not None
    ]
    rules = arguments.get("rules")
    if isinstance(rules, str):
        raise ConfigError('"rules" cannot be given as an argument. Write them in a config file.')
    path = find_config(str(arguments["config"])) if arguments.get("config") else None
    for key in arguments.keys() & _LOGIN_KEYS:
        raise ConfigError(f'"{key}" cannot be given as an argument. Write it in a config file.')
    has_login_keys = False
    if path:
        file_entries, file_rules, has_login_keys = _read_file(path)
        entries += [entry for entry in file_entries if entry.key not in arguments]
        rules = file_rules if rules is None else rules
    for entry in entries:
        if entry.key == "accept_changes" and entry.location:
            message = '"accept_changes" is for one run. Give --accept-changes on the command line.'
            raise ConfigError(_locate(entry, message))

    values = _group_by_key(entries)
    if spider and spider.has_own_start:
        values.setdefault("start", [])
    if "start" not in values:
        raise ConfigError(
            'Missing "start", the URL to begin at. For example:\n'
            "  sitecrawler crawl https://example.org/\n"
            "  scrapy crawl generic -a start=https://example.org/"
        )
    try:
        config = SiteConfig(**values, rules=parse_rules(rules)).with_masked_start_urls()
    except ValidationError as error:
        problems = [(problem["input"], to_clause(problem["msg"])) for problem in error.errors()]
        lines = [_locate(entry, f'Bad {entry.key} "{entry}": {reason}.') for entry, reason in problems]
        raise ConfigError("\n".join(lines)) from error
    _add_login(config, values, path if has_login_keys else None)
    if path and is_defined_by_file(arguments):
        config._file = None if spider else str(path.resolve())
    config._spider = spider
    return config


def _add_login(config: SiteConfig, values: Mapping[str, Any], path: Path | None) -> None:
    """Give a config the credentials in `values` as typed, and the `login` and `headers` of the file at `path`."""
    login, secrets = SiteLogin(config.start), list(config.secrets)
    if path:
        from sitecrawler.config.list_yaml import read_login_keys  # Most crawls do not need the lists' models.

        form, headers, found = read_login_keys(path)
        if not config.start:
            raise ConfigError(f'{path}: "login" and "headers" need "start", which names the site that gets them.')
        form_url = (form and join_url(config.start[0], form.url, config.encoding or "utf-8")) or ""
        login = SiteLogin((*config.start, form_url) if form else config.start, form, form_url, headers)
        secrets += (replace(secret, url=secret.url or config.start[0]) for secret in found.with_url(form_url))
    authorizations = {}
    for url, user_info in zip(config.start, map(find_user_info, values["start"]), strict=True):
        if user_info:
            user, _, password = user_info.partition(":")
            authorizations[url] = build_basic_auth(f"{user}:{password}")
            secrets.append(Secret(unquote(password or user), STARS, before=f"{unquote(user)}:"))
    cookie_file = None
    if name := values.get("cookies"):
        # A name in a config file is relative to that file, since `watch` runs it from any folder.
        cookie_file = read_cookie_file(Path(name.location.rpartition(":")[0]).parent / Path(name).expanduser())
        cookie_file.check_covers(login.urls)
    config._login = replace(login, authorizations=authorizations, cookie_file=cookie_file)
    config._secrets = Secrets(secrets)


def is_defined_by_file(arguments: Mapping[str, object]) -> bool:
    """Return True if spider arguments name a config file, and leave the start URLs and the scope to it."""
    return bool(arguments.get("config")) and arguments.keys().isdisjoint(("start", *_SCOPE_KEYS))


def is_site_config(path: Path) -> bool:
    """Return True if the file has only keys of a site crawl, including one such as `depth` that no list config has."""
    try:
        entries, rules, _ = _read_file(path)
    except ConfigError:
        return False
    keys = {entry.key for entry in entries}
    has_own_key = bool(rules or keys & {"depth", "scope", "allow", "deny", "max_pages"})
    return keys <= SiteConfig.model_fields.keys() and has_own_key


def _read_file(path: Path) -> tuple[list[LocatedText], object, bool]:
    """Return the values in a YAML or XML site config, which know their keys and lines, and its unchecked `rules`.

    The last part is True if it has `login` or `headers`, which are left out. Raises ConfigError.
    """
    return (*_read_xml_file(path), False) if is_xml(path) else _read_yaml_file(path)


def _read_xml_file(path: Path) -> tuple[list[LocatedText], object]:
    root = read_xml(path)
    entries, rules = [], []
    for element in (root, *root.children):
        if element.attributes:
            raise ConfigError(f"{element.location}: give settings as elements, not as attributes.")
    for element in root.children:
        key = element.name.lower()
        if key in ("rule", "rules"):
            rules += read_xml_rules(element)
        elif key in _LOGIN_KEYS:
            raise ConfigError(f"{element.location}: <{key}> needs a config in YAML.")
        elif element.children:
            raise ConfigError(f"{element.location}: <{key}> takes text. For several values, repeat the element.")
        else:
            entries.append(LocatedText(element.text, key, element.location))
    return entries, rules


def _read_yaml_file(path: Path) -> tuple[list[LocatedText], object, bool]:
    from sitecrawler.config.yaml_reader import YamlReader  # Most crawls have no config file, and need no PyYAML.

    values = YamlReader(path, "For several values, write a list.").read()
    entries, rules = [], values.pop("rules", None)
    login_values = [values.pop(key, None) for key in _LOGIN_KEYS]
    for key, value in values.items():
        for item in value if isinstance(value, list) else [value]:
            if not isinstance(item, LocatedText):
                problem = f'"{key}" takes text or a list of texts.'
                if key in ("fields", "types", "rule"):
                    problem = f'a crawl has no key "{key}". Its fields and types go under "rules".'
                raise ConfigError(f"{getattr(item, 'location', path)}: {problem}")
            entries.append(item)
    return entries, rules, any(login_values)


def _group_by_key(entries: list[LocatedText]) -> dict[str, Any]:
    """Return SiteConfig's input: one value for each key, or a list if the key takes several. Blanks are dropped.

    Raises ConfigError for an unknown key, a wrongly repeated key, or a value in curly quotes.
    """
    values: dict[str, Any] = {}
    for entry in entries:
        key, text, location = entry.key, entry.strip(), entry.location
        if key not in SiteConfig.model_fields:
            # "rules" is no argument, and would be suggested for "url".
            names = [name for name in (*SiteConfig.model_fields, *_LOGIN_KEYS, "config") if name != "rules"]
            advice = suggest_name(key, names, "arguments")
            raise ConfigError(_locate(entry, f'Unknown argument "{key}". {advice}'))
        if not text:
            continue
        reject_curly_quotes(text, location or f'Bad "{key}"')
        if key in ("allow", "deny"):
            reject_quoting_brackets(text, location or f'Bad "{key}"')
        if key in _MULTI_VALUE_KEYS:
            parts = text.split() if key == "start" else [text]
            values.setdefault(key, []).extend(LocatedText(part, key, location) for part in parts)
        elif key in values:
            raise ConfigError(_locate(entry, f'"{key}" takes one value.'))
        else:
            values[key] = LocatedText(text.lower() if key == "scope" else text, key, location)
    return values


def _locate(entry: LocatedText, message: str) -> str:
    """Prefix a message with the entry's file and line. An entry from the command line has none."""
    return f"{entry.location}: {message}" if entry.location else message


def _hash(options: object) -> str:
    return hashlib.sha256(json.dumps(options).encode()).hexdigest()[:16]
