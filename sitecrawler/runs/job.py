"""Defines the base class of a job, which holds the state of one run of either spider."""

import json
import time
from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from sitecrawler.config.environment import get_data_folder, get_duplicate_level, get_lease_seconds, get_minimum_size
from sitecrawler.credentials import has_login_header
from sitecrawler.exceptions import StorageError
from sitecrawler.extract.urls import get_site
from sitecrawler.formatting import print_message
from sitecrawler.images.gallery import Gallery
from sitecrawler.items import Page
from sitecrawler.search.backends import open_index
from sitecrawler.search.sync import check_index
from sitecrawler.store import private_sites
from sitecrawler.store.database import Database
from sitecrawler.store.prefetch import StoredPages
from sitecrawler.store.redis_connection import RedisConnection, uses_redis
from sitecrawler.store.shared_queue import QueueSpec, SharedQueue


class Job(ABC):
    """Base class for the state of one run: its open store, search index and image store, and its errors.

    The Scrapy components reach it through `component.get_job`.
    """

    # Only a collection of lists sends to SITECRAWLER_WEBHOOK. Every job sends the stored alerts.
    serves_webhook = False

    def __init__(self, settings: Mapping[Any, Any]) -> None:
        self.database = Database.open_or_create(get_data_folder(settings))
        self.stored_pages = StoredPages(self.database)
        self._redis = RedisConnection(settings) if uses_redis(settings) else None
        default_headers = settings.get("DEFAULT_REQUEST_HEADERS") or {}
        header_names = json.loads(default_headers) if isinstance(default_headers, str) else default_headers
        # Scrapy's own settings may send credentials to every site, which makes all the run's sites private.
        self._has_global_credentials = has_login_header(header_names) or bool(settings.get("HTTPAUTH_USER"))
        self._lease_seconds = get_lease_seconds(settings)
        self._warn_if_folder_is_new()
        self.index = open_index(settings)
        self._check_index()
        self.gallery = Gallery(self.database, get_duplicate_level(settings), get_minimum_size(settings))
        self.gallery.clean_up()
        # The errors of the job as a whole, as sentences for the user. Any of them fails the run.
        self.errors: list[str] = []
        self.exit_status = 1  # A job counts as failed until `finish` has run.
        self._started_at = time.monotonic()

    @property
    def seconds(self) -> float:
        """Return the seconds since the job started."""
        return time.monotonic() - self._started_at

    def add_error(self, message: str) -> None:
        """Record an error that fails the run. A message that many requests cause is recorded only once."""
        if message not in self.errors:
            self.errors.append(message)

    @property
    @abstractmethod
    def opening_message(self) -> str:
        """Return the line that is printed when the run starts."""

    @abstractmethod
    def get_progress(self) -> tuple[int, str]:
        """Return (pages stored so far, or new items for lists; a line of counts for the progress display)."""

    @abstractmethod
    def add_page(self, page: Page) -> None:
        """Accept a scraped page, to be committed to the store before its request is acknowledged."""

    def enqueue_images(self, page_url: str, urls: Sequence[str]) -> bool:
        """Queue a page's images, to be committed with it. Return False if the job has no queue for that page."""
        return False

    @abstractmethod
    def commit(self) -> StorageError | None:
        """Commit any buffered pages. Return the error that has stopped the store, now or earlier, or None."""

    def complete_stats(self, close_reason: str) -> None:  # noqa: B027 (Only a crawl has such counts.)
        """Add the counts that are known only at the end, before Scrapy logs its stats."""

    @property
    def is_resumable(self) -> bool:
        """Return True if the run has finished with work that the next run continues."""
        return False

    @abstractmethod
    def finish(self, close_reason: str, options: str) -> str:
        """Close the job, set its exit status, and return its summary.

        `options` are the `-s` options with which the commands that the summary suggests find this run's data.
        """

    def mark_sites_private(self, urls: Iterable[str]) -> None:
        """Record that the sites of these URLs are read with credentials, so that `serve` does not publish them."""
        if sites := set(map(get_site, urls)):
            self.database.write(private_sites.add, sites)

    def _open_shared_queue(self, spec: QueueSpec) -> SharedQueue | None:
        """Return the queue that workers share in Redis, or None if this run does not use Redis."""
        return SharedQueue(self._redis, spec, self.database.identity, self._lease_seconds) if self._redis else None

    def _warn_if_folder_is_new(self) -> None:
        folder = self.database.folder
        if self.database.has_new_folder:
            print_message(
                f"The database {folder.store_location} began with another data folder than {folder.path}.\n"
                "The run goes on, but each picture and attachment is only in the folder of the run that saved it."
            )

    def _check_index(self) -> None:
        """Warn at once if the index cannot be reached. A wrong address looks like an outage, so the run goes on."""
        if problem := check_index(self.database, self.index):
            print_message(f"{problem}\nThe run goes on. Its pages are stored, and wait for the index.")
