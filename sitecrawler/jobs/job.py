"""What the components that serve both spiders need of a run."""

import time
from abc import ABC, abstractmethod

from sitecrawler.errors import StorageError
from sitecrawler.folder import DataFolder
from sitecrawler.gallery.gallery import Gallery
from sitecrawler.images.picture import Level
from sitecrawler.items import Page
from sitecrawler.store.database import Database


class Job(ABC):
    def __init__(self, folder: DataFolder, level: Level) -> None:
        self.database = Database.open_or_create(folder)
        self.gallery = Gallery(self.database, level)
        self.gallery.tidy()
        # What went wrong with the job as a whole, as sentences for the user.
        self.errors: list[str] = []
        self.exit_status = 1  # until it has finished
        self._began = time.monotonic()

    @property
    def seconds(self) -> float:
        return time.monotonic() - self._began

    @property
    @abstractmethod
    def opening(self) -> str:
        """The first line that the user sees."""

    @abstractmethod
    def progress(self) -> tuple[int, str]:
        """How many pages are stored, and a line on how it is going."""

    @abstractmethod
    def take(self, page: Page, *, is_changed: bool) -> None:
        """Have `page` committed before its request counts as done."""

    @abstractmethod
    def commit(self) -> StorageError | None:
        """Returns the error that has stopped the store, now or earlier."""

    @abstractmethod
    def finish(self, close_reason: str, options: str) -> str:
        """Set the exit status and return the summary. `options` lead other commands to this run's data."""
