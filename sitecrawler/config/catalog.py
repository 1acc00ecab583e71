"""Finds and loads the list configs that a command names by file, by folder or by URL."""

import shlex
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path

from pydantic import TypeAdapter, ValidationError

from sitecrawler.config.chromium import has_chromium
from sitecrawler.config.cookie_file import CookieFile, read_cookie_file
from sitecrawler.config.folder import DataFolder
from sitecrawler.config.list_urls import (
    build_authorization,
    find_authorizations,
    find_inferred_config,
    is_list_url,
    normalize_list_url,
)
from sitecrawler.config.list_xml import read_xml_lists
from sitecrawler.config.list_yaml import read_yaml_lists
from sitecrawler.config.lists import ListConfig
from sitecrawler.config.loading import BrokenConfig, BrokenConfigError, SkippedList
from sitecrawler.config.reader import find_config, is_xml
from sitecrawler.config.secrets import Secrets, find_url_secrets
from sitecrawler.config.site import is_site_config
from sitecrawler.config.site_login import find_user_info
from sitecrawler.config.values import suggest_name
from sitecrawler.exceptions import ConfigError

_CONFIG_SUFFIXES = (".yaml", ".yml", ".xml")
_SPIDER_ARGUMENTS = ("accept_changes", "config", "cookies", "full", "insecure", "start")


class DuplicateListError(ConfigError):
    """Raised when a file has a list with the name and site of `other`, which was read earlier."""

    def __init__(self, path: str, other: ListConfig) -> None:
        where = "this file" if other.source.path == path else other.source.path
        super().__init__(
            f'{path}: {where} has another list of {other.site} named "{other.name}". Give each its own name.'
        )
        self.other = other


@dataclass(slots=True)
class ListCatalog:
    """Holds the lists that one command collects, and those that it skips or cannot read."""

    lists: list[ListConfig] = field(default_factory=list)
    # Each entry is the name of a list or a file that is left out, and the reason.
    skipped: list[tuple[str, str]] = field(default_factory=list)
    # The invalid files in a folder.
    broken: list[BrokenConfig] = field(default_factory=list)
    # The absolute paths of the valid files.
    loaded: set[Path] = field(default_factory=set)
    # Maps each URL that has no config yet to the path where its inferred config will be saved.
    to_infer: dict[str, Path] = field(default_factory=dict)
    # True if the command turns off certificate checks for all its lists.
    insecure: bool = False
    # Maps the path of each inferred config to the secrets in its URL, for which the file has only placeholders.
    url_secrets: dict[Path, Secrets] = field(default_factory=dict, repr=False)
    # The cookies that the command gives to the lists of their sites.
    cookie_file: CookieFile | None = None
    # Maps each URL that was typed with USER:PASSWORD to its Authorization header. No inferred config holds that.
    authorizations: dict[str, str] = field(default_factory=dict, repr=False)

    def has_cookies_for(self, url: str) -> bool:
        return bool(self.cookie_file and self.cookie_file.get_cookies(url))

    @property
    def secrets(self) -> Secrets:
        """Return the secrets of all lists, including those whose config is not inferred yet."""
        groups = [*(config.secrets for config in self.lists), *self.url_secrets.values()]
        return Secrets(secret for secrets in groups for secret in secrets)

    @property
    def needs_rendering(self) -> bool:
        """Return True if a list is rendered, or if a config is to be inferred and a browser can help with that."""
        return any(config.needs_browser for config in self.lists) or bool(self.to_infer and has_chromium())

    def group_by_session(self) -> list[list[ListConfig]]:
        """Group the lists that share cookies: those with the same file, site, login, Cookie header and `insecure`."""
        groups = defaultdict(list)
        for config in self.lists:
            login = config.login.model_dump_json() if config.login else None
            groups[config.source.path, config.site, login, config.headers.get("Cookie"), config.insecure].append(config)
        return list(groups.values())

    def add(self, path: Path) -> None:
        """Add all lists in a config file, or raise ConfigError and add none. Disabled lists go in `skipped`."""
        entries = list(read_xml_lists(path) if is_xml(path) else read_yaml_lists(path, self.url_secrets.get(path)))
        lists = list(self.lists)
        for entry in entries:
            if isinstance(entry, ListConfig):
                config = _add_url_secrets(_move_password_to_header(entry), lists)
                _check_name_is_unique(config, lists)
                lists.append(config.model_copy(update={"insecure": True}) if self.insecure else config)
        self.lists[:] = lists
        self.loaded.add(path.resolve())
        self.skipped += [(entry.name, "skipped") for entry in entries if isinstance(entry, SkippedList)]


def read_arguments(arguments: Mapping[str, object], folder: DataFolder) -> tuple[ListCatalog, bool]:
    """Load the lists that the list spider's arguments name, or raise ConfigError.

    Return them with the value of `full`, which asks for each list to be read to its last page. A URL that has no saved
    config yet is put in the catalog's `to_infer`.
    """
    for name in arguments.keys() - _SPIDER_ARGUMENTS:
        raise ConfigError(f'Unknown argument "{name}". {suggest_name(name, _SPIDER_ARGUMENTS, "arguments")}')
    configs = _to_list(arguments.get("config"))
    files = [name for name in configs if not is_list_url(name)]
    urls = [name for name in configs if is_list_url(name)] + " ".join(_to_list(arguments.get("start"))).split()
    if not files and not urls:
        raise ConfigError(
            'Missing "config", a list config or a folder of them, or "start", the URL of a list. For example:\n'
            "  sitecrawler collect configs/\n"
            "  sitecrawler collect https://example.org/news/\n"
            "  scrapy crawl listcfg -a config=blog.xml"
        )
    is_full = get_bool_argument(arguments, "full")
    secrets = find_url_secrets(map(normalize_list_url, urls))
    paths = {url: find_inferred_config(folder, url, secrets[url]) for url in secrets}
    to_infer = {url: path for url, path in paths.items() if not path.exists()}
    catalog = read_catalog(
        files + [str(path) for url, path in paths.items() if url not in to_infer],
        insecure=get_bool_argument(arguments, "insecure"),
        url_secrets={path: secrets[url] for url, path in paths.items()},
    )
    catalog.to_infer, catalog.cookie_file = to_infer, read_cookies_argument(arguments)
    catalog.authorizations = find_authorizations(urls)
    if catalog.cookie_file:
        catalog.cookie_file.check_covers([*to_infer, *(url for each in catalog.lists for url in each.credential_urls)])
    return catalog, is_full


def read_cookies_argument(arguments: Mapping[str, object]) -> CookieFile | None:
    """Return the cookie file that the list spider's arguments name, if any. Raises ConfigError."""
    names = _to_list(arguments.get("cookies"))
    if len(names) > 1:
        raise ConfigError('"cookies" takes one file.')
    return read_cookie_file(Path(names[0])) if names else None


def get_bool_argument(arguments: Mapping[str, object], name: str) -> bool:
    """Return a boolean spider argument, which is False if it is not given. Raise ConfigError for a bad value."""
    try:
        return TypeAdapter(bool).validate_python(arguments.get(name, False))
    except ValidationError:
        raise ConfigError(f'Bad {name} "{arguments[name]}": expected true or false.') from None


def read_catalog(
    names: Iterable[str], *, insecure: bool = False, url_secrets: dict[Path, Secrets] | None = None
) -> ListCatalog:
    """Load the list configs in the named files and folders.

    An invalid file raises ConfigError if the user named it. One that was found in a folder is only recorded in
    `broken`, unless there is no valid list at all. `insecure` turns off certificate checks for every list.
    `url_secrets` gives, by an inferred config's path, the values of the credential placeholders in that file.
    """
    catalog = ListCatalog(insecure=insecure, url_secrets=url_secrets or {})
    files = {path.resolve(): (path, is_named) for name in names for path, is_named in find_config_files(name)}
    duplicates: list[DuplicateListError] = []
    for path, is_named in files.values():
        try:
            catalog.add(path)
        except DuplicateListError as error:
            if is_named:
                raise
            duplicates.append(error)
            catalog.broken.append(BrokenConfig(path, str(error)))
        except ConfigError as error:
            if is_named:
                raise BrokenConfigError([BrokenConfig(path, str(error))]) from None
            if is_site_config(path):
                catalog.skipped.append((path.name, "not a list: a config for sitecrawler crawl"))
            else:
                catalog.broken.append(BrokenConfig(path, str(error)))
    # Of two lists with one name, neither is collected, since either may be the stray copy.
    for duplicate in duplicates:
        if duplicate.other in catalog.lists:
            catalog.lists.remove(duplicate.other)
            catalog.skipped.append((duplicate.other.name, "not collected: another config has a list of this name"))
            catalog.broken.append(BrokenConfig(Path(duplicate.other.source.path), str(duplicate), duplicate.other.name))
    if duplicates and not catalog.lists:
        raise ConfigError("\n".join(dict.fromkeys(config.message for config in catalog.broken)))
    if catalog.broken and not catalog.lists:
        raise BrokenConfigError(catalog.broken)
    return catalog


def read_list_names(path: Path) -> set[str] | None:
    """Return the names of the lists in a config file, which are none if it is gone, or None if it cannot be read."""
    catalog = ListCatalog()
    try:
        if path.exists():
            catalog.add(path)
    except (ConfigError, OSError):
        return None
    return {config.name for config in catalog.lists} | {name for name, _ in catalog.skipped}


def find_config_files(name: str) -> Iterator[tuple[Path, bool]]:
    """Yield (path, True) if `name` is a file, or (path, False) for each config file under it if it is a folder.

    Raises ConfigError if `name` is a URL, does not exist, or holds no config file.
    """
    if is_list_url(name):
        raise ConfigError(f"Expected a config, not a URL. To write one: sitecrawler infer {shlex.quote(name)}")
    try:
        root = find_config(name)
    except ConfigError as error:
        raise BrokenConfigError([BrokenConfig(Path(name), str(error))]) from None
    if not root.is_dir():
        yield root, True
        return
    # Editors and macOS leave hidden copies beside a file.
    visible = (path for path in root.rglob("*") if not any(part[0] in ".~" for part in path.relative_to(root).parts))
    paths = sorted(path for path in visible if path.suffix.lower() in _CONFIG_SUFFIXES)
    if not paths:
        raise ConfigError(f"There is no .yaml, .yml or .xml file in {root}.")
    yield from ((path, False) for path in paths)


def _move_password_to_header(config: ListConfig) -> ListConfig:
    """Return the config with any USER:PASSWORD of its `start` as an Authorization header, unless it has its own."""
    if not (config.start and (user_info := find_user_info(config.start))):
        return config
    headers = {"Authorization": build_authorization(user_info)} | config.headers
    return config.model_copy(update={"start": config.start.replace(f"{user_info}@", "", 1), "headers": headers})


def _add_url_secrets(config: ListConfig, earlier: list[ListConfig]) -> ListConfig:
    """Return a copy of the config with the credentials in its URLs added to its secrets.

    If its URL differs from that of an `earlier` list only in credentials, they get different placeholders, so that the
    stored rows of the two stay apart.
    """
    result, url = config.with_url_secrets(), config.base_url
    masked = result.secrets.mask(url)
    if masked != url and any(old.base_url != url and old.secrets.mask(old.base_url) == masked for old in earlier):
        return config.with_url_secrets(tagged=True)
    return result


def _check_name_is_unique(config: ListConfig, earlier: list[ListConfig]) -> None:
    for other in earlier:
        if other.name == config.name and other.site == config.site:
            raise DuplicateListError(config.source.path, other)


def _to_list(value: object) -> list[str]:
    if isinstance(value, list | tuple):
        return [str(item) for item in value]
    return [str(value)] if value else []
