"""Holds the state of one `watch` process, which its scheduler and its screens share."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import StrEnum
from pathlib import Path
from typing import Any

from sitecrawler.config.environment import allows_private_hosts
from sitecrawler.exceptions import ConfigError
from sitecrawler.store.database import Database
from sitecrawler.store.sources import SourceKind
from sitecrawler.watch.scheduler import Scheduler

DEFAULT_INTERVALS: Mapping[str, int] = {SourceKind.LIST: 600, SourceKind.CRAWL: 86_400}


@dataclass(eq=False)
class Console:
    """Holds the open store and the options of `watch`. Any thread may use it."""

    database: Database
    settings: Mapping[Any, Any]
    # The `-s` options, which every child process gets too.
    overrides: Mapping[str, str] = field(default_factory=dict)
    # True if other machines can reach the console, directly or through a proxy.
    is_exposed: bool = False
    # The seconds of `--every`, if that was given.
    every: int | None = None
    scheduler: Scheduler[Any] = field(default_factory=Scheduler)
    # The sources that a child process has been started for, and has not finished with.
    active_ids: frozenset[int] = frozenset()
    # The sources whose next run may store what the guard has held back.
    accepting_ids: set[int] = field(default_factory=set)
    # Whether each list had gone quiet, by its id, with the id of the run after which that was judged.
    quiet_lists: dict[int, tuple[int, bool]] = field(default_factory=dict, repr=False)
    # The URLs on the command line that hold a secret, by the path of their config. The store never gets them.
    secret_urls: dict[Path, str] = field(default_factory=dict, repr=False)

    @property
    def is_public_only(self) -> bool:
        """Return True if sources from the browser may not reach private addresses."""
        return self.is_exposed and not allows_private_hosts(self.settings)

    def get_default_interval(self, kind: str) -> int:
        return self.every or DEFAULT_INTERVALS[kind]


class Refusal(StrEnum):
    """Enumerates why an action on a source was refused, so that a screen can say it in the reader's language."""

    BAD_CONFIG = "bad_config"
    BAD_VALUE = "bad_value"
    BUSY = "busy"
    DUPLICATE = "duplicate"
    NOT_EDITABLE = "not_editable"
    NOT_FOUND = "not_found"
    NOT_REPEATABLE = "not_repeatable"
    PRIVATE_ADDRESS = "private_address"
    SHARED_SITE = "shared_site"


class SourceError(ConfigError):
    """Raised when an action on a source is refused. Nothing has then changed.

    `line` is the line of a config that is at fault, and `source_id` is the other source that is in the way.
    """

    def __init__(self, kind: Refusal, message: str, *, line: int | None = None, source_id: int | None = None) -> None:
        super().__init__(message)
        self.kind = kind
        self.line = line
        self.source_id = source_id
