"""Schedules the list configs, crawl configs, folders and URLs that are named on the command line of `watch`."""

from collections.abc import Sequence
from contextlib import suppress
from datetime import timedelta
from pathlib import Path

from sqlalchemy import Connection

from sitecrawler.config.browser import is_from_browser
from sitecrawler.config.catalog import ListCatalog, find_config_files, read_arguments
from sitecrawler.config.list_urls import is_list_url, name_list_url
from sitecrawler.config.site import SiteConfig, is_site_config, load_site_config
from sitecrawler.crawl.identity import identify_crawl
from sitecrawler.exceptions import ConfigError
from sitecrawler.extract.urls import get_site
from sitecrawler.items import utc_timestamp
from sitecrawler.store import schedules, schema, sources
from sitecrawler.store.schedules import Hold, ScheduledSource
from sitecrawler.store.sources import SourceKind
from sitecrawler.watch.console import Console
from sitecrawler.watch.rounds import is_repeatable

_COLUMNS = schema.sources.c


class Registration:
    """Schedules the sources that the arguments name. A paused one stays paused, and `--every` replaces a schedule."""

    def __init__(self, console: Console, names: Sequence[str]) -> None:
        self._console = console
        self._urls = list(filter(is_list_url, names))
        self._names = [name for name in names if name not in self._urls]
        self._seen: set[Path] = set()

    def add_all(self) -> None:
        """Schedule all the sources, or with `--every` alone each that has no schedule. A ConfigError adds none."""
        self._console.database.write(self._add_all)

    def add_new_files(self) -> None:
        """Schedule the configs that have been put into a named folder since."""
        with suppress(ConfigError):  # If a file or a folder is gone, the runs of its sources say so.
            if files := {path: False for path in self._find_files() if path not in self._seen}:
                self._console.database.write(self._add_files, files)
                self._seen |= files.keys()

    def _find_files(self) -> dict[Path, bool]:
        return {path.resolve(): is_named for name in self._names for path, is_named in find_config_files(name)}

    def _add_all(self, connection: Connection) -> None:
        files = self._find_files()
        self._add_files(connection, files)
        self._seen = set(files)
        for url in self._urls:
            self._add_url(connection, url)
        if self._console.every and not (self._names or self._urls):
            for source in schedules.find(connection, _COLUMNS.schedule.is_(None), _COLUMNS.hold.is_(None)):
                if is_repeatable(source):
                    self._schedule(connection, source)

    def _add_files(self, connection: Connection, files: dict[Path, bool]) -> None:
        for path, is_named in files.items():
            catalog = ListCatalog()
            try:
                catalog.add(path)
            except ConfigError:
                if crawl := _read_crawl(path, is_named=is_named):
                    self._add_crawl(connection, path, crawl)
                    continue
                if is_named:
                    raise
            if catalog.lists or not catalog.loaded:  # The run of a bad config in a folder records its error.
                self._add_lists(connection, path, catalog, path.stem, "")

    def _add_crawl(self, connection: Connection, path: Path, config: SiteConfig) -> None:
        for source in schedules.find(connection, _COLUMNS.kind == SourceKind.CRAWL):
            if source.start == " ".join(config.start) and _has_copy(source, path):
                self._schedule(connection, source)
                return
        [source] = schedules.find(connection, _COLUMNS.id == identify_crawl(connection, config).id)
        if source.arguments.get("config") != str(path):
            sources.edit(connection, source.id, options=None)
        self._schedule(connection, source)

    def _add_url(self, connection: Connection, url: str) -> None:
        catalog, _ = read_arguments({"config": url}, self._console.database.folder)
        [(path, secrets)] = catalog.url_secrets.items()
        path, full_url = path.resolve(), next(iter(catalog.to_infer), url)
        name = name_list_url(full_url, secrets)
        for source in self._add_lists(connection, path, catalog, name, get_site(full_url)):
            if secrets:
                self._console.secret_urls[path] = url
            elif catalog.to_infer:
                options = {"arguments": source.arguments | {"start": full_url}, "settings": source.settings}
                sources.edit(connection, source.id, options=options)

    def _add_lists(
        self, connection: Connection, path: Path, catalog: ListCatalog, name: str, site: str
    ) -> list[ScheduledSource]:
        """Schedule and return the sources of a config file.

        Only a run can tell which stored source a new or edited config describes. Until then, a source with `name`,
        `site` and no start URL stands for the file.
        """
        is_list = _COLUMNS.kind == SourceKind.LIST
        of_file = schedules.find(connection, is_list, _COLUMNS.config == str(path))
        names = {config.name for config in catalog.lists}
        found = [source for source in of_file if source.name in names or source.hold != Hold.REMOVED]
        for config in catalog.lists if not found else ():
            same = schedules.find(connection, is_list, _COLUMNS.name == config.name, _COLUMNS.site == config.site)
            found += (source for source in same if _has_copy(source, path))
        if not found:
            if len(catalog.lists) == 1:
                name = catalog.lists[0].name
            source_id = sources.add(connection, SourceKind.LIST, name, site, config=str(path)).id
            found = schedules.find(connection, _COLUMNS.id == source_id)
        for source in found:
            self._schedule(connection, source)
        return found

    def _schedule(self, connection: Connection, source: ScheduledSource) -> None:
        every = self._console.every or source.schedule or self._console.get_default_interval(source.kind)
        if source.hold == Hold.PAUSED:
            sources.edit(connection, source.id, schedule=every)
        else:
            due_at = min(source.due_at or utc_timestamp(), utc_timestamp(timedelta(seconds=every)))
            sources.edit(connection, source.id, schedule=every, hold=None, due_at=due_at)


def _has_copy(source: ScheduledSource, path: Path) -> bool:
    """Return True if the console has given a source its own config in place of the file at `path`."""
    copy = Path(source.config or path)
    return copy != path and copy.exists() and is_from_browser(copy)


def _read_crawl(path: Path, *, is_named: bool) -> SiteConfig | None:
    """Return the crawl in a file that is no valid list config, or None. In a folder, `start` alone makes no crawl."""
    try:
        return load_site_config({"config": str(path)}) if is_named or is_site_config(path) else None
    except ConfigError:
        if is_named and is_site_config(path):
            raise
        return None
