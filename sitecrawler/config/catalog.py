"""A list that is named by its address. Its config is inferred once, and kept in the data folder."""

import hashlib
import re
import shlex
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from itertools import filterfalse
from pathlib import Path

from pydantic import TypeAdapter, ValidationError

from sitecrawler.config.folder import DataFolder, translate_file_errors
from sitecrawler.config.list_values import PAGINATION_PLACEHOLDERS
from sitecrawler.config.list_xml import read_xml_lists
from sitecrawler.config.list_yaml import read_yaml_lists
from sitecrawler.config.lists import ListConfig, SkippedList
from sitecrawler.config.reader import find_config, is_xml
from sitecrawler.config.secrets import Secrets, find_url_secrets
from sitecrawler.config.site import is_site_config
from sitecrawler.config.values import suggest_name
from sitecrawler.exceptions import ConfigError
from sitecrawler.extract.urls import parse_typed_url

_LONGEST_STEM = 60


def normalize_list_url(typed: str) -> str:
    """One spelling of it, with no password. A script's route stays, since it may be what names the list."""
    if not (url := parse_typed_url(typed.strip())):
        raise ConfigError(f'Bad URL "{typed}": not an http or https address.')
    if any(f"{{{name}}}" in typed for name in PAGINATION_PLACEHOLDERS):
        raise ConfigError(f'Bad URL "{typed}": give the address of page 1, with no placeholder.')
    route = re.search(r"#[/!]\S*", typed)
    return url + route[0] if route else url


def find_inferred_config(folder: DataFolder, url: str, secrets: Secrets) -> Path:
    """Return where the config of `url` is, or is to be, kept. One that was kept with its secrets loses them."""
    path, unmasked = get_inferred_config_path(folder, secrets.mask(url)), get_inferred_config_path(folder, url)
    if unmasked != path and unmasked.exists() and not path.exists():
        with translate_file_errors(unmasked):
            save_inferred_config(path, secrets.mask(unmasked.read_text("utf-8")))
            unmasked.unlink()
    return path


def get_inferred_config_path(folder: DataFolder, url: str) -> Path:
    """Kept configs are found again by this recipe."""
    stem = "-".join(re.findall(r"[A-Za-z0-9.]+", url.partition("://")[2]))[:_LONGEST_STEM].lstrip(".")
    return folder.configs / f"{stem}-{hashlib.sha256(url.encode()).hexdigest()[:8]}.yaml"


def save_inferred_config(path: Path, text: str) -> None:
    """Whole or not at all. Raises StorageError."""
    with translate_file_errors(path):
        path.parent.mkdir(exist_ok=True)
        partial = path.with_name(f".{path.name}")
        partial.write_text(text, "utf-8")
        partial.replace(path)


# MERGED config.catalog: The lists that a command names, by file, by folder or by address.


_ENDINGS = (".yaml", ".yml", ".xml")
_ARGUMENTS = ("accept_changes", "config", "full", "insecure", "start")


@dataclass(slots=True)
class ListCatalog:
    lists: list[ListConfig] = field(default_factory=list)
    # Each name, and why it is left out.
    skipped: list[tuple[str, str]] = field(default_factory=list)
    # The files of a folder that cannot be used, and why.
    broken: list[tuple[str, str]] = field(default_factory=list)
    # The addresses that have no config yet, and where each one's is to be kept.
    to_infer: dict[str, Path] = field(default_factory=dict)
    # Whether the command has turned certificate checks off, for all its lists.
    insecure: bool = False
    # For each kept config, the secrets of the URL that names it. The file has only their placeholders.
    url_secrets: dict[Path, Secrets] = field(default_factory=dict, repr=False)

    @property
    def secrets(self) -> Secrets:
        sources = [*(each.secrets for each in self.lists), *self.url_secrets.values()]
        return Secrets(secret for secrets in sources for secret in secrets)

    @property
    def needs_rendering(self) -> bool:
        return any(each.render for each in self.lists)

    def group_by_session(self) -> list[list[ListConfig]]:
        """The lists of one file share their cookies, if they share their site, login, Cookie header and `insecure`."""
        groups = defaultdict(list)
        for each in self.lists:
            login = each.login and each.login.model_dump_json()
            groups[each.source.path, each.site, login, each.headers.get("Cookie"), each.insecure].append(each)
        return list(groups.values())

    def add(self, path: Path) -> None:
        found = list(read_xml_lists(path) if is_xml(path) else read_yaml_lists(path, self.url_secrets.get(path)))
        lists: list[ListConfig] = []
        for config in (each for each in found if isinstance(each, ListConfig)):
            lists.append(_with_pasted_secrets(config, [*self.lists, *lists]))
        if self.insecure:
            lists = [each.model_copy(update={"insecure": True}) for each in lists]
        taken = {each.list_id: each.source.path for each in self.lists if each.name in {own.name for own in lists}}
        for each in lists:
            if other := taken.get(each.list_id):
                where = "this file" if other == str(path) else other
                raise ConfigError(
                    f'{path}: {where} has another list of {each.site} named "{each.name}". Give each its own name.'
                )
            taken[each.list_id] = each.source.path
        self.lists += lists
        self.skipped += [(each.name, "skipped") for each in found if isinstance(each, SkippedList)]


def read_arguments(arguments: Mapping[str, object], folder: DataFolder) -> tuple[ListCatalog, bool]:
    """The lists that the spider's `arguments` name, and whether to walk them in full."""
    for name in arguments.keys() - _ARGUMENTS:
        raise ConfigError(f'Unknown argument "{name}". {suggest_name(name, _ARGUMENTS, "arguments")}')
    names, starts = (_each_of(arguments.get(name)) for name in ("config", "start"))
    typed = [*filter(_is_a_url, names), *" ".join(starts).split()]
    if not names and not typed:
        raise ConfigError(
            'Missing "config", a list config or a folder of them, or "start", the URL of a list. For example:\n'
            "  sitecrawler collect configs/\n"
            "  sitecrawler collect https://example.org/news/\n"
            "  scrapy crawl listcfg -a config=blog.xml"
        )
    is_full = get_bool_argument(arguments, "full")
    secrets = find_url_secrets(map(normalize_list_url, typed))
    paths = {url: find_inferred_config(folder, url, its_own) for url, its_own in secrets.items()}
    kept = [str(path) for path in paths.values() if path.exists()]
    catalog = read_catalog(
        [*filterfalse(_is_a_url, names), *kept],
        insecure=get_bool_argument(arguments, "insecure"),
        url_secrets={paths[url]: its_own for url, its_own in secrets.items()},
    )
    catalog.to_infer = {url: path for url, path in paths.items() if str(path) not in kept}
    return catalog, is_full


def get_bool_argument(arguments: Mapping[str, object], name: str) -> bool:
    """Read a spider argument that is true or false. It is false unless it is given."""
    try:
        return TypeAdapter(bool).validate_python(arguments.get(name, False))
    except ValidationError:
        raise ConfigError(f'Bad {name} "{arguments[name]}": expected true or false.') from None


def read_catalog(
    names: Iterable[str], *, insecure: bool = False, url_secrets: dict[Path, Secrets] | None = None
) -> ListCatalog:
    """A fault in a file that is named is raised. One in a folder's file is only noted, unless no file is sound."""
    catalog = ListCatalog(insecure=insecure, url_secrets=url_secrets or {})
    files = {path.resolve(): (path, is_named) for name in names for path, is_named in _files(name)}
    for path, is_named in files.values():
        try:
            catalog.add(path)
        except ConfigError as error:
            if is_named:
                raise
            if is_site_config(path):
                catalog.skipped.append((path.name, "not a list: a config for sitecrawler crawl"))
            else:
                catalog.broken.append((path.name, str(error)))
    if catalog.broken and not catalog.lists:
        raise ConfigError("\n".join(message for _, message in catalog.broken))
    return catalog


def _with_pasted_secrets(config: ListConfig, earlier: list[ListConfig]) -> ListConfig:
    """Note the credentials in a list's addresses. Two lists that differ only in those must keep their rows apart."""
    noted = config.with_url_secrets()
    masked = noted.secrets.mask(config.base_url)
    if masked != config.base_url and any(
        each.base_url != config.base_url and each.secrets.mask(each.base_url) == masked for each in earlier
    ):
        return config.with_url_secrets(tagged=True)
    return noted


def _each_of(given: object) -> list[str]:
    return list(map(str, given if isinstance(given, list | tuple) else [given] if given else []))


def _is_a_url(name: str) -> bool:
    return name.lower().startswith(("http://", "https://"))


def _files(name: str) -> Iterator[tuple[Path, bool]]:
    if _is_a_url(name):
        raise ConfigError(f"Expected a config, not a URL. To write one: sitecrawler infer {shlex.quote(name)}")
    if not (path := find_config(name)).is_dir():
        yield path, True
        return
    # Editors and macOS leave hidden copies beside a file.
    shown = (each for each in path.rglob("*") if not any(part[0] in ".~" for part in each.relative_to(path).parts))
    if not (found := sorted(each for each in shown if each.suffix.lower() in _ENDINGS)):
        raise ConfigError(f"There is no .yaml, .yml or .xml file in {path}.")
    yield from ((each, False) for each in found)
