"""Finds the stored source that each list config describes, so that a list keeps its history when its config changes.

A config is matched by its name and address, and failing that by what is left of them after a rename or an edit. Where
that leaves doubt, as after a move to another domain, the rows that the list now shows decide.
"""

import asyncio
from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from functools import cache
from pathlib import Path

from sqlalchemy import Connection, insert, select, update

from sitecrawler.config.catalog import ListCatalog, read_list_names
from sitecrawler.config.lists import ListConfig
from sitecrawler.config.loading import BrokenConfig
from sitecrawler.exceptions import ListError, PageError
from sitecrawler.extract.urls import strip_origin
from sitecrawler.items import Row, RowHistory
from sitecrawler.lists.adapter import Adapter
from sitecrawler.lists.fetching.client import HttpClient
from sitecrawler.lists.fetching.session import ListSession
from sitecrawler.lists.health import record_broken_configs, remove_mended_configs
from sitecrawler.lists.paging.page_fetcher import ListPageFetcher
from sitecrawler.lists.paging.page_requests import PageRequestBuilder
from sitecrawler.lists.paging.paginator import Paginator
from sitecrawler.lists.result import ListResult
from sitecrawler.lists.rows.row_identity import MatchedPage, match_rows
from sitecrawler.lists.rows.row_queue import has_rows
from sitecrawler.store import sources
from sitecrawler.store.database import Database
from sitecrawler.store.schema import list_rows, outbox, pages
from sitecrawler.store.sources import Source, SourceKind

# Known rows are looked for on this many pages, because new rows may have pushed them down.
_MAX_PROBED_PAGES = 10


async def identify_lists(
    adapter: Adapter, database: Database, catalog: ListCatalog, results: Sequence[ListResult]
) -> None:
    """Set the `source` of each result, adding, renaming or moving sources in the store as the configs require.

    A list whose source cannot be told gets a problem instead, and no source.
    """
    matcher = _SourceMatcher(database, catalog, results)
    matcher.match_by_config()
    await asyncio.gather(*(matcher.match_by_rows(adapter, result) for result in matcher.get_unmatched()))
    matcher.reject_shared_claims()
    matcher.match_empty_sources()
    database.write(_save_sources, [result for result in results if not result.problems], catalog)


class _SourceMatcher:
    """Sets the `source` of each result to the stored source that its config describes, if there is one."""

    def __init__(self, database: Database, catalog: ListCatalog, results: Sequence[ListResult]) -> None:
        self._database = database
        self._catalog = catalog
        self._results = results
        self._stored = database.read(sources.get_all, SourceKind.LIST)
        self._unclaimed = self._stored
        self._read_list_names = cache(read_list_names)

    def get_unmatched(self) -> list[ListResult]:
        return [result for result in self._results if not (result.source or result.problems)]

    def match_by_config(self) -> None:
        """Match the configs that are unchanged, then those edited within their site, and then those only renamed."""
        unchanged = {(source.name, source.start): source for source in self._stored}
        for result in self._results:
            result.source = unchanged.get((result.config.name, result.config.address))
        for is_same in (_has_same_name_and_site, _has_same_config):
            self._update_unclaimed()
            for result in self.get_unmatched():
                similar = (old for old in reversed(self._unclaimed) if old.start and is_same(result.config, old))
                result.source = next(filter(self._is_abandoned, similar), None)
        self._update_unclaimed()

    async def match_by_rows(self, adapter: Adapter, result: ListResult) -> None:
        """Match a config with a related source whose rows are on one of the list's first pages.

        If the pages cannot be read, the list fails, because a wrong guess either way could swallow its news.
        """
        config, read = result.config, self._database.read
        related = [
            source for source in self._unclaimed if self._is_related(config, source) and read(has_rows, source.id)
        ]
        if not related:
            return
        related.sort(key=lambda source: source.name != config.name)

        def compare(rows: Sequence[Row], _page_url: str) -> list[RowHistory]:
            for source in related:
                if not result.source and _shows_rows_of(config, source, read(match_rows, source.id, rows)):
                    result.source = source
            return [RowHistory.NEW] * len(rows)

        def has_seen_enough() -> bool:
            return bool(result.source) or paginator.visited.page_count >= _MAX_PROBED_PAGES

        client = HttpClient(adapter, ListSession(adapter, config), result)
        fetcher = ListPageFetcher(client)
        paginator = Paginator(config, fetcher.fetch, compare, has_seen_enough)
        try:
            if config.login:
                await client.session.log_in(client)
            await paginator.run()
        except (ListError, PageError) as error:
            if not result.source:
                result.add_problem(fetcher.describe_error(error))
                name = next((old.name for old in related if old.config == str(config.source.file)), config.name)
                broken = BrokenConfig(config.source.file, result.problems[0], name, config.site)
                self._database.write(record_broken_configs, [broken])
        if (source := result.source) and _has_same_name_and_site(config, source) and not self._is_abandoned(source):
            result.source = None
            result.config_mismatches += 1
            result.add_problem(
                f'{config.source.path} and {source.config} both claim to be the list "{source.name}".\n'
                "Give each its own name, or remove one."
            )
        elif not (result.source or result.problems) and related[0].name == config.name:
            result.add_note(f'Its rows are not those of "{config.name}" at {related[0].start}, so it is a new list.')

    def reject_shared_claims(self) -> None:
        """Fail the lists whose configs match one and the same source, unless only one of them has its name."""
        claims = defaultdict(list)
        for result in self._results:
            if result.source:
                claims[result.source.id, result.source.name].append(result)
        for (_, name), rivals in claims.items():
            if len(rivals) == 1:
                continue
            namesakes = [result for result in rivals if result.config.name == name]
            claimants = " and ".join(f'"{result.config.name}" in {result.config.source.path}' for result in rivals)
            for result in rivals:
                if len(namesakes) != 1:
                    result.config_mismatches += 1
                    result.add_problem(
                        f'{claimants} each claim to be the stored list "{name}", so none of them was collected.\n'
                        "Collect the one that is that list alone, once. The other then starts a list of its own."
                    )
                if len(namesakes) != 1 or result is not namesakes[0]:
                    result.source = None

    def match_empty_sources(self) -> None:
        """Give each config that is left a related source that has never had a row, and so has no history to mix up."""
        for result in self.get_unmatched():
            self._update_unclaimed()
            config, file = result.config, str(result.config.source.file)
            related = (old for old in self._unclaimed if old.config == file or _has_same_name_and_site(config, old))
            empty = (source for source in related if not self._database.read(has_rows, source.id))
            result.source = next(filter(self._is_abandoned, empty), None)

    def _update_unclaimed(self) -> None:
        claimed_ids = {result.source.id for result in self._results if result.source}
        self._unclaimed = [source for source in self._stored if source.id not in claimed_ids]

    def _is_related(self, config: ListConfig, source: Source) -> bool:
        """Return True if a config has enough in common with a source for their rows to be worth comparing."""
        if _has_same_name_and_site(config, source):
            return True
        has_same_path = source.start is not None and strip_origin(source.start) == strip_origin(config.address)
        # A list that is collected by its URL leaves its old config behind when it is given its new URL.
        is_inferred = source.config and self._database.folder.has_inferred(Path(source.config))
        if has_same_path and is_inferred and (source.moved_to == config.site or source.problem):
            return True
        is_similar = has_same_path or _has_same_name(config, source) or _has_same_address(config, source)
        return (is_similar or source.config == str(config.source.file)) and self._is_abandoned(source)

    def _is_abandoned(self, source: Source) -> bool:
        """Return True if a source that no config has matched is gone from its file, or has no file on record.

        A file that cannot be read is taken to have it still.
        """
        if source.config is None:
            return True
        if Path(source.config) in self._catalog.loaded:
            return all(name != source.name for name, _ in self._catalog.skipped)
        names = self._read_list_names(Path(source.config))
        return names is not None and source.name not in names


def _shows_rows_of(config: ListConfig, source: Source, page: MatchedPage) -> bool:
    """Return True if a page that was read with `config` has enough of the rows of `source` to be the same list.

    That is half of its rows, or any if the config has the source's file and name. Within one site they must have kept
    their links, since a site may post the same notices to several lists.
    """
    known_count = sum(row.known is not None for row in page.rows)
    if source.config == str(config.source.file) and _has_same_name(config, source):
        return known_count > 0
    return 2 * known_count >= len(page.rows) and not (page.is_relinked and source.site == config.site)


def _has_same_name(config: ListConfig, source: Source) -> bool:
    """Return True if a source has the config's name, or the form of it with secrets that release 0.1 stored."""
    return source.name in (config.name, config.source.unmasked_name)


def _has_same_address(config: ListConfig, source: Source) -> bool:
    """Return True if a source is at the config's address. One of format 4 has the URL of its first request instead."""
    if source.config is None and source.site == config.site and source.start != config.address:
        with suppress(ListError):  # The list's own run reports that.
            return source.start == config.redact(PageRequestBuilder(config).build_first().request.url)
    return source.start == config.address


def _has_same_name_and_site(config: ListConfig, source: Source) -> bool:
    return _has_same_name(config, source) and source.site == config.site


def _has_same_config(config: ListConfig, source: Source) -> bool:
    return source.start == config.address and source.config_hash == config.config_hash


def _save_sources(connection: Connection, results: list[ListResult], catalog: ListCatalog) -> None:
    """Add a source for each result that has none, and bring the others up to date with their configs."""
    stored = sources.get_all(connection, SourceKind.LIST)
    unchanged = {(source.name, source.start): source for source in stored}
    for result in results:
        config = result.config
        values = {"start": config.address, "config": str(config.source.file)}
        # Another worker may have added or updated the source meanwhile.
        if source := unchanged.get((config.name, config.address)) or result.source:
            result.source = _update_source(connection, result, source, values)
        else:
            result.source = sources.add(connection, SourceKind.LIST, config.name, config.site, **values)
    if any(source.start is None for source in stored):
        remove_mended_configs(connection, catalog.loaded if len(results) == len(catalog.lists) else set())


def _update_source(connection: Connection, result: ListResult, source: Source, values: dict[str, str]) -> Source:
    """Give a source the name, site and `values` of its config, with a note of a rename or a move, and return it."""
    config = result.config
    values = values | {"name": config.name, "site": config.site}
    changes = {name: value for name, value in values.items() if getattr(source, name) != value}
    if not changes:
        return source
    if has_rows(connection, source.id):
        if "name" in changes:
            _rename_pages(connection, source, config.name)
        if not _has_same_name(config, source):
            sources.add_former_name(connection, source)
            result.add_note(f'The list "{source.name}" has this name now, and keeps its history.')
        if "site" in changes:
            changes |= {"moved_from": source.site, "moved_to": config.site}
            result.add_note(f"The list has moved from {source.site} to {config.site}, and keeps its history.")
    sources.edit(connection, source.id, **changes)
    return sources.get(connection, source.id)


def _rename_pages(connection: Connection, source: Source, name: str) -> None:
    """Put a list's new name in the pages that it stored, and queue all of its pages for the index."""
    is_listed = pages.c.key.in_(select(list_rows.c.key).where(list_rows.c.list_id == source.id))
    connection.execute(update(pages).where(is_listed, pages.c.list == source.name).values(list=name))
    connection.execute(insert(outbox).from_select(["page_id"], select(pages.c.id).where(is_listed)))
