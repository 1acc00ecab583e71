"""Defines the job of the list spider, which collects a catalog of lists in one run."""

from collections import Counter
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from sitecrawler.alerts.subscriptions import get_webhook_key, subscribe
from sitecrawler.config.catalog import ListCatalog, read_arguments
from sitecrawler.config.folder import DataFolder, write_atomically
from sitecrawler.config.list_urls import name_list_url
from sitecrawler.config.lists import ListConfig
from sitecrawler.config.loading import BrokenConfig, BrokenConfigError
from sitecrawler.credentials import has_login_header
from sitecrawler.exceptions import ConfigError, ListError, SitecrawlerError, StorageError
from sitecrawler.extract.urls import get_site
from sitecrawler.formatting import pluralize
from sitecrawler.items import Page
from sitecrawler.lists.adapter import Adapter
from sitecrawler.lists.fetching.basic_auth import add_basic_auth
from sitecrawler.lists.health import record_broken_configs
from sitecrawler.lists.identity import identify_lists
from sitecrawler.lists.leases import SharedListRunner, build_queue_spec
from sitecrawler.lists.list_run import CollectContext
from sitecrawler.lists.result import ListResult
from sitecrawler.lists.rows.page_buffer import PageBuffer
from sitecrawler.lists.runner import CollectList, ListRunner
from sitecrawler.runs.job import Job
from sitecrawler.runs.report import CollectReport
from sitecrawler.runs.stored_lists import SOURCES_ARGUMENT, read_stored_lists
from sitecrawler.runs.summary import summarize_lists
from sitecrawler.stats import Counts
from sitecrawler.store.database import Database
from sitecrawler.store.shared_queue import SharedQueue


def read_lists(arguments: Mapping[str, object], folder: DataFolder) -> tuple[ListCatalog, bool]:
    """Return the lists that the spider's arguments name, and the value of `full`. Raises ConfigError.

    If a config cannot be used and the folder has a store, its lists are first marked as broken there.
    """
    if SOURCES_ARGUMENT in arguments:
        return read_stored_lists(arguments, folder), False
    try:
        return read_arguments(arguments, folder)
    except BrokenConfigError as error:
        with suppress(SitecrawlerError), Database(folder) as database:
            database.write(record_broken_configs, error.broken)
        raise


class CollectJob(Job):
    """Holds one run over list configs: it collects the lists, alone or with other workers, and reports on them."""

    serves_webhook = True

    def __init__(
        self,
        catalog: ListCatalog,
        settings: Mapping[Any, Any],
        counts: Counts,
        *,
        is_full: bool,
        accepts_changes: bool,
        is_quiet: bool,
    ) -> None:
        super().__init__(settings)
        self.catalog = catalog
        self._context = CollectContext(
            PageBuffer(self.database),
            self.gallery,
            is_full=is_full,
            accepts_changes=accepts_changes,
        )
        self.stored_pages = self._context.buffer.stored_pages
        self._webhook_key = get_webhook_key(settings)
        self._is_quiet = is_quiet
        self._counts = counts
        self._name_counts = Counter[str]()
        self._groups = [list(map(self._create_result, configs)) for configs in catalog.group_by_session()]
        self._list_count = len(catalog.lists) + len(catalog.to_infer)
        self._storage_error: StorageError | None = None
        self._queue: SharedQueue | None = None
        self._mark_private_lists(catalog.lists)
        self.mark_sites_private(catalog.authorizations)
        self.mark_sites_private(
            url
            for url, path in catalog.to_infer.items()
            if self._has_global_credentials or catalog.url_secrets[path].grants_access or catalog.has_cookies_for(url)
        )

    async def run(self, adapter: Adapter, collect_list: CollectList) -> None:
        """Infer the configs that are missing, find each list's source, and then call `collect_list` for each list.

        Inference, config and storage errors are added to `errors`. A list's own errors go to its ListResult.
        """
        adapter = add_basic_auth(adapter, self.catalog.authorizations)
        try:
            for url, path in self.catalog.to_infer.items():
                try:
                    await self._add_inferred_list(adapter, url, path)
                except (ListError, ConfigError) as error:
                    self._fail_inference(url, path, error)
            if self.catalog.broken:
                self.database.write(record_broken_configs, self.catalog.broken)
            await identify_lists(adapter, self.database, self.catalog, self.results)
            if self._webhook_key:
                source_ids = [result.source.id for result in self.results if result.source]
                self.database.write(subscribe, self._webhook_key, source_ids)
            await self._create_runner(adapter, collect_list).run()
        except ConfigError as error:
            self.add_error(str(error))
        except StorageError as error:
            self._storage_error = error
            self.errors.insert(0, str(error))
        finally:
            await self.gallery.stop_decoding()

    @property
    def opening_message(self) -> str:
        return f"Collecting {pluralize(self._list_count, 'list')}"

    def get_progress(self) -> tuple[int, str]:
        results = self.results
        done, new = sum(result.is_done for result in results), sum(result.new for result in results)
        requests, failed = sum(result.requests for result in results), sum(result.failed for result in results)
        lists = pluralize(self._list_count, "list")
        return new, f"{done:,} of {lists} done, {pluralize(requests, 'request')}, {new:,} new, {failed:,} failed"

    def add_page(self, page: Page) -> None:
        self._context.buffer.add(page)

    def enqueue_images(self, page_url: str, urls: Sequence[str]) -> bool:
        return self._context.buffer.add_images(page_url, urls)

    def commit(self) -> StorageError | None:
        # Each page is committed with its row. If an interrupt leaves one in the buffer, its row is still pending.
        try:
            if not self._storage_error:
                self._context.buffer.commit()
            self._context.buffer.commit_unlisted()
        except StorageError as error:
            self.add_error(str(error))
            return error
        return self._storage_error

    @property
    def is_resumable(self) -> bool:
        return not all(result.is_done for result in self.results)

    def finish(self, close_reason: str, options: str) -> str:
        self.commit()
        if self._queue:
            with suppress(StorageError):  # If Redis is down, the leases expire by themselves.
                self._queue.leave(keep=self.is_resumable)
        self.database.close()
        report = CollectReport(self.catalog, self.results, self.errors, close_reason, self.seconds)
        self.exit_status = report.exit_status
        return summarize_lists(report, options, is_quiet=self._is_quiet)

    @property
    def results(self) -> list[ListResult]:
        return [result for results in self._groups for result in results]

    def _create_result(self, config: ListConfig) -> ListResult:
        """Return an empty result whose counts are under `lists/NAME/`, or `lists/NAME-2/` if the name is taken."""
        self._name_counts[config.name] += 1
        suffix = f"-{number}" if (number := self._name_counts[config.name]) > 1 else ""
        return ListResult(config, self._counts.for_part(f"lists/{config.name}{suffix}"))

    def _create_runner(self, adapter: Adapter, collect_list: CollectList) -> ListRunner:
        """Return the runner for the lists that have a source. With Redis, first join the queue that workers share."""
        for result in self.results:
            result.is_done = result.source is None
        groups = [group for results in self._groups if (group := [result for result in results if result.source])]
        queue = self._open_shared_queue(build_queue_spec(groups, is_full=self._context.is_full))
        if not queue:
            return ListRunner(adapter, self._context, groups, collect_list)
        queue.join(restart=False)
        self._queue = queue
        return SharedListRunner(adapter, self._context, groups, collect_list, queue)

    def _fail_inference(self, url: str, path: Path, error: Exception) -> None:
        """Fail the run because no config could be inferred for `url`, and record that URL as a broken list."""
        secrets = self.catalog.secrets
        self.add_error(message := secrets.redact(str(error)))
        name = name_list_url(url, secrets)
        self.database.write(record_broken_configs, [BrokenConfig(path, message, name, get_site(url))])

    async def _add_inferred_list(self, adapter: Adapter, url: str, path: Path) -> None:
        """Infer a config for a list that was given by URL, save it at `path` for later runs, and add it to this run.

        Raises ListError if no list is found, and ConfigError if the catalog already has that list.
        """
        # Inference is slow to import, and only a list's first run needs it.
        from sitecrawler.lists.infer.draft import ConfigDraft
        from sitecrawler.lists.infer.inference import format_config
        from sitecrawler.lists.scripted.inference import infer_list

        secrets = self.catalog.url_secrets[path]
        inferred = await infer_list(adapter, ConfigDraft(url, insecure=self.catalog.insecure, secrets=secrets))
        # --insecure is meant for one run. In a file that the user never opens, it would turn the checks off for good.
        inferred = replace(inferred, draft=replace(inferred.draft, insecure=False))
        text = format_config(inferred, "Later runs use this file. Edit it, or delete it to have it written anew.")
        write_atomically(path, secrets.mask(text).encode())
        self.catalog.add(path)
        result = self._create_result(self.catalog.lists[-1])
        for note in (f"Its config was inferred, and is kept in {path}", *(each.text for each in inferred.warnings)):
            result.add_note(note)
        self._mark_private_lists([result.config])  # The config may name more sites than the URL did.
        self._groups.append([result])

    def _mark_private_lists(self, configs: list[ListConfig]) -> None:
        """Keep `serve` from publishing the sites of lists that are read with a login, cookies, a token or a key."""
        private_urls = []
        for config in configs:
            has_credentials = config.login or has_login_header(config.fixed_headers) or config.secrets.grants_access
            if has_credentials or self._has_global_credentials:
                private_urls += config.credential_urls
            private_urls += filter(self.catalog.has_cookies_for, config.credential_urls)
        self.mark_sites_private(private_urls)
