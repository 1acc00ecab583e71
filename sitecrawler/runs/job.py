"""What the components that serve both spiders need of a run."""

import json
import time
from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping
from typing import Any

from sitecrawler.config.environment import get_data_folder, get_duplicate_level, get_lease_seconds
from sitecrawler.config.origins import has_credentials
from sitecrawler.exceptions import StorageError
from sitecrawler.extract.urls import get_site
from sitecrawler.formatting import print_message
from sitecrawler.images.gallery import Gallery
from sitecrawler.items import Page
from sitecrawler.search.backends import open_index
from sitecrawler.search.sync import check_index
from sitecrawler.store import private_sites
from sitecrawler.store.database import Database
from sitecrawler.store.redis_connection import RedisConnection, uses_redis
from sitecrawler.store.shared_queue import QueueSpec, SharedQueue


class Job(ABC):
    def __init__(self, settings: Mapping[Any, Any]) -> None:
        self.database = Database.open_or_create(get_data_folder(settings))
        self._redis = RedisConnection(settings) if uses_redis(settings) else None
        default_headers = settings.get("DEFAULT_REQUEST_HEADERS") or {}
        names = json.loads(default_headers) if isinstance(default_headers, str) else default_headers
        # Scrapy's own settings may log every source in.
        self._has_global_credentials = has_credentials(names) or bool(settings.get("HTTPAUTH_USER"))
        self._lease_seconds = get_lease_seconds(settings)
        self._check_folder()
        self.index = open_index(settings)
        self._check_index()
        self.gallery = Gallery(self.database, get_duplicate_level(settings))
        self.gallery.clean_up()
        # What went wrong with the job as a whole, as sentences for the user.
        self.errors: list[str] = []
        self.exit_status = 1  # until it has finished
        self._began = time.monotonic()

    @property
    def seconds(self) -> float:
        return time.monotonic() - self._began

    def add_error(self, message: str) -> None:
        """Once, however many requests meet it."""
        if message not in self.errors:
            self.errors.append(message)

    @property
    @abstractmethod
    def opening_message(self) -> str:
        """The first line that the user sees."""

    @abstractmethod
    def get_progress(self) -> tuple[int, str]:
        """How many pages are stored, and a line on how it is going."""

    @abstractmethod
    def add_page(self, page: Page) -> None:
        """Have `page` committed before its request counts as done."""

    @abstractmethod
    def commit(self) -> StorageError | None:
        """Returns the error that has stopped the store, now or earlier."""

    @abstractmethod
    def finish(self, close_reason: str, options: str) -> str:
        """Set the exit status and return the summary. `options` lead other commands to this run's data."""

    def _mark_sites_private(self, addresses: Iterable[str]) -> None:
        if sites := set(map(get_site, addresses)):
            self.database.write(private_sites.add, sites)

    def _open_shared_queue(self, terms: QueueSpec) -> SharedQueue | None:
        return SharedQueue(self._redis, terms, self.database.identity, self._lease_seconds) if self._redis else None

    def _check_folder(self) -> None:
        folder = self.database.folder
        if self.database.has_new_folder:
            print_message(
                f"The database {folder.store_location} began with another data folder than {folder.path}.\n"
                "The run goes on, but each picture and attachment is only in the folder of the run that saved it."
            )

    def _check_index(self) -> None:
        """A wrong address looks like an outage, so both are told at once, and neither stops the run."""
        if problem := check_index(self.database, self.index):
            print_message(f"{problem}\nThe run goes on. Its pages are stored, and wait for the index.")
