"""Checks, edits and writes the text of a config that comes from the browser."""

import re
import tempfile
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import yaml

from sitecrawler.config.browser import add_marks, is_from_browser, remove_marks
from sitecrawler.config.catalog import ListCatalog
from sitecrawler.config.folder import write_atomically
from sitecrawler.config.lists import ListConfig
from sitecrawler.config.site import SiteConfig, load_site_config
from sitecrawler.exceptions import ConfigError
from sitecrawler.extract.hosts import is_plainly_private
from sitecrawler.store.schedules import ScheduledSource
from sitecrawler.store.sources import SourceKind
from sitecrawler.watch.console import Refusal, SourceError

MAX_CONFIG_LENGTH = 100_000
# A command-line config with any of these may hold a secret, even in a comment.
_SIGNS_OF_SECRETS = re.compile(
    r"\$\{|://[^\s/]*@|login|header|cookie|passw|pwd|token|secret|authoriz|api_?key|密码", re.IGNORECASE
)


def get_suffix(text: str) -> str:
    return ".xml" if text.lstrip().startswith("<") else ".yaml"


def check_text(text: str, kind: str, *, stem: str = "list", is_public_only: bool = False) -> ListConfig | SiteConfig:
    """Return the list or the crawl that a text describes, read with the powers of a config from the browser.

    `stem` is the name of a list that gives none. Raises SourceError, with the line that is at fault.
    """
    if len(text) > MAX_CONFIG_LENGTH:
        raise SourceError(Refusal.BAD_CONFIG, f"A config may have up to {MAX_CONFIG_LENGTH:,} characters.")
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, stem + get_suffix(text))
        write_text(path, text, is_public_only=False)
        try:
            config = _load_one_list(path) if kind == SourceKind.LIST else load_site_config({"config": str(path)})
        except ConfigError as error:
            line, message = locate_message(str(error), path)
            raise SourceError(Refusal.BAD_CONFIG, message, line=line and min(line, text.count("\n") + 1)) from None
    if is_public_only:
        for url in config.credential_urls if isinstance(config, ListConfig) else config.start:
            _refuse_private_host(urlsplit(url).hostname or "")
    return config


def locate_message(message: str, path: Path | str) -> tuple[int | None, str]:
    """Return the line of the config at `path` that a message is about, if it names one, and the message without it."""
    location = re.compile(rf"{re.escape(str(path))}(?::(\d+))?: ")
    found = location.search(message)
    line = int(found[1]) if found and found[1] else None
    return line, location.sub("", message).replace(str(path), "the config")


def write_text(path: Path, text: str, *, is_public_only: bool) -> None:
    """Write a config atomically, marked as coming from the browser. Raises StorageError."""
    is_xml = path.suffix == ".xml"
    marked = add_marks(text, is_xml=is_xml, is_public_only=is_public_only)
    # A byte order mark overrides the encoding that an XML file declares.
    write_atomically(path, marked.encode("utf-8-sig" if is_xml else "utf-8", errors="replace"), mode=0o600)


def read_text(source: ScheduledSource) -> str:
    """Return the text of a source's config for the browser. A crawl's includes the options that it was run with.

    Raises SourceError for a config from the command line that may hold a secret, or that has several lists.
    """
    is_crawl, arguments = source.kind == SourceKind.CRAWL, source.arguments
    if not is_crawl:
        arguments.pop("start", None)  # It only served to infer the config.
    file = arguments.pop("config", None if "start" in arguments else source.config)
    if not file and not (is_crawl and arguments):
        raise SourceError(Refusal.NOT_EDITABLE, "This source has no config.")
    if file and is_from_browser(Path(file)) and not Path(file).exists():
        return ""  # The editor is the only way to give the source a config again.
    try:
        text = remove_marks(Path(file).read_text("utf-8-sig")) if file else ""
    except (OSError, UnicodeError):
        raise SourceError(Refusal.NOT_EDITABLE, "The config's file is missing, or is not UTF-8 text.") from None
    text = set_keys(text, arguments) if arguments else text
    if file and is_from_browser(Path(file)):
        return text
    with suppress(SourceError):
        config = check_text(text, source.kind)
        if not (config.secrets or _SIGNS_OF_SECRETS.search(text)):
            return text
    raise SourceError(
        Refusal.NOT_EDITABLE,
        "This config is from the command line, and has a login, headers, variables, a mistake or several lists. "
        "Edit its file instead.",
    )


def set_keys(text: str, values: Mapping[str, Any]) -> str:
    """Return a YAML config with these top-level keys set, or removed if None. Other lines and their comments stay."""
    try:
        root = None if get_suffix(text) == ".xml" else yaml.compose(text or "{}", yaml.SafeLoader)
    except (yaml.YAMLError, RecursionError, ValueError):
        root = None
    if not isinstance(root, yaml.MappingNode):
        raise SourceError(Refusal.NOT_EDITABLE, "Only a valid YAML config can be changed this way. Edit its text.")
    if root.flow_style or root.start_mark.column:
        merged = {**(yaml.load(text, yaml.BaseLoader) or {}), **values}
        return _dump({key: value for key, value in merged.items() if value is not None})
    text, added = text.rstrip("\n") + "\n", dict(values)
    for key, node in reversed(root.value):
        if key.value in values:
            while isinstance(node, yaml.CollectionNode) and node.value and not node.flow_style:
                node = node.value[-1][1] if isinstance(node, yaml.MappingNode) else node.value[-1]
            end = text.index("\n", max(node.end_mark.index - 1, key.end_mark.index)) + 1
            value = added.pop(key.value, None)
            text = text[: key.start_mark.index] + ("" if value is None else _dump({key.value: value})) + text[end:]
    return text + "".join(_dump({key: value}) for key, value in added.items() if value is not None)


def _dump(values: Mapping[str, Any]) -> str:
    return yaml.safe_dump(dict(values), allow_unicode=True, sort_keys=False, width=MAX_CONFIG_LENGTH)


def _load_one_list(path: Path) -> ListConfig:
    catalog = ListCatalog()
    catalog.add(path)
    if len(catalog.lists) != 1 or catalog.skipped:
        raise ConfigError("A config in the console has exactly one list, which is not skipped. Add each by itself.")
    return catalog.lists[0]


def _refuse_private_host(host: str) -> None:
    """Refuse what is plainly a private address. Names are checked when they are looked up, at each request."""
    if is_plainly_private(host):
        message = f"{host} is a private address. To allow that, start the console with SITECRAWLER_ALLOW_PRIVATE=1."
        raise SourceError(Refusal.PRIVATE_ADDRESS, message)
