"""Defines what an alert tells its receivers, before it is written in any service's format."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from sitecrawler.items import Page
from sitecrawler.store.events import EventKind


@dataclass(frozen=True, slots=True, kw_only=True)
class Notification:
    """Holds one event to tell of: a page that is new, changed or withdrawn, or a source that broke or recovered."""

    event_id: int
    kind: EventKind
    # The name of the list, or the site of the crawl.
    source: str
    at: str = ""
    # None if the event is about the source.
    page: Page | None = None
    # For a changed page, the [old, new] values by name, and the diff of its text, as `export changes` gives them.
    changes: Mapping[str, Sequence[Any]] = field(default_factory=dict)
    diff: str = ""
    # The words of the alert's query that the page has.
    words: Sequence[str] = ()
    # Why the source is broken.
    cause: str = ""


@dataclass(frozen=True, slots=True)
class MessageHeading:
    """Says which alert a message comes from, in which language it is written, and whether it is the daily digest."""

    # The alert of SITECRAWLER_WEBHOOK has no name.
    alert: str = ""
    language: str = "en"
    is_digest: bool = False
