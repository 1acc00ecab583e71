"""Keeps the addresses that have been pasted but not yet saved as sources, each with its probe and a default name.

What was typed, unless secret, is also kept in a file, so that after a restart the addresses are simply tried again.
"""

import json
import re
import secrets
import threading
from collections.abc import Collection, Sequence
from contextlib import suppress
from copy import copy
from dataclasses import dataclass, fields, replace
from itertools import chain, count
from typing import Any
from urllib.parse import unquote

from sitecrawler.config.folder import write_atomically
from sitecrawler.credentials import redact_urls
from sitecrawler.extract.text import normalize_space
from sitecrawler.extract.urls import add_default_scheme
from sitecrawler.store import schedules
from sitecrawler.store.schedules import Hold, ScheduledSource
from sitecrawler.store.sources import SourceKind
from sitecrawler.watch import actions
from sitecrawler.watch.addresses import get_address_key
from sitecrawler.watch.console import Console, SourceError
from sitecrawler.watch.probes import Probe, Probes

MAX_ADDRESSES = 100

_MAX_DRAFTS = 300
_MAX_TITLE_LENGTH = 60
# A title as short as "News" or "通知公告" does not say whose list it is.
_MAX_GENERIC_LENGTH = 5


@dataclass(slots=True)
class SourceDraft:
    """Holds one pasted address, and what the user has chosen for it. The drafts of one paste share a `batch`."""

    id: str
    batch: str
    address: str
    kind: str
    example: str = ""
    render: bool = False
    insecure: bool = False
    # These two are empty until the user changes the default.
    name: str = ""
    every: int | None = None
    # This is the index of the chosen candidate.
    choice: int = 0
    probe: Probe | None = None
    # This says why it could not be saved with the rest of its batch.
    refusal: SourceError | None = None

    @property
    def result(self) -> dict[str, Any] | None:
        return self.probe.result if self.probe else None

    def snapshot(self) -> "SourceDraft":
        """Return a copy that stays as it is while a page is rendered, even if the probe ends meanwhile."""
        return replace(self, probe=copy(self.probe))

    def get_candidate(self, choice: int) -> dict[str, Any]:
        """Return one of the lists that were found, or nothing if there are none."""
        return dict(self.result["candidates"][choice]) if self.result and self.result["candidates"] else {}

    @property
    def is_ready(self) -> bool:
        return bool(self.result and not self.result["failure"])


_STORED_FIELDS = [field.name for field in fields(SourceDraft) if field.name not in ("choice", "probe", "refusal")]


class Drafts:
    """Holds the drafts of one console. Any thread may use it."""

    def __init__(self, console: Console, probes: Probes) -> None:
        self._console = console
        self._probes = probes
        self._path = console.database.folder.path / "drafts.json"
        self._mutex = threading.RLock()
        self._drafts: dict[str, SourceDraft] = {}
        with suppress(OSError, ValueError, TypeError, KeyError):
            self._drafts = {each["id"]: SourceDraft(**each) for each in json.loads(self._path.read_bytes())}

    def add(self, addresses: Sequence[str], kind: str) -> list[SourceDraft]:
        """Start to try some addresses, and return their drafts. These replace any earlier ones of those addresses."""
        batch = secrets.token_hex(6)
        added = [SourceDraft(secrets.token_hex(6), batch, address, kind) for address in addresses]
        keys = {get_address_key(address) for address in addresses}
        with self._mutex:
            others = [draft for draft in self._drafts.values() if get_address_key(draft.address) not in keys]
            kept = {draft.id: draft for draft in [*others, *added][-_MAX_DRAFTS:]}
            # The probes of the replaced drafts would hold up the new ones.
            for draft_id in self._drafts.keys() - kept.keys():
                self._cancel(self._drafts[draft_id])
            self._drafts = kept
            self._write()
        return self.get_batch(batch)

    def get(self, draft_id: str) -> SourceDraft | None:
        with self._mutex:
            draft = self._drafts.get(draft_id)
            return self._ensure_probe(draft) if draft else None

    def get_batch(self, batch: str) -> list[SourceDraft]:
        with self._mutex:
            return [self._ensure_probe(draft) for draft in self._drafts.values() if draft.batch == batch]

    def get_batches(self) -> list[list[SourceDraft]]:
        """Return the drafts of each paste, the latest paste first. This starts no probe."""
        batches: dict[str, list[SourceDraft]] = {}
        with self._mutex:
            for draft in self._drafts.values():
                batches.setdefault(draft.batch, []).append(draft)
        return list(batches.values())[::-1]

    def edit(self, draft: SourceDraft, **values: object) -> None:
        with self._mutex:
            for name, value in values.items():
                setattr(draft, name, value)
            self._write()

    def try_again(self, draft: SourceDraft, **values: object) -> None:
        """Change what a draft asks for, and start a new probe."""
        with self._mutex:
            self._cancel(draft)
            self.edit(draft, **values, probe=None, refusal=None, choice=0)
            self._ensure_probe(draft)

    def discard(self, *drafts: SourceDraft) -> None:
        with self._mutex:
            for draft in drafts:
                self._cancel(draft)
                self._drafts.pop(draft.id, None)
            self._write()

    def save(self, draft: SourceDraft, choice: int, name: str, every: int | None) -> int:
        """Add a source from a draft that is ready, and return its id. Raises SourceError."""
        assert draft.result is not None
        if draft.kind == SourceKind.LIST:
            return actions.add_list(self._console, draft.get_candidate(choice)["config"], name=name, every=every)
        return actions.add_site(self._console, draft.result["url"], name=name, every=every, insecure=draft.insecure)

    def _cancel(self, draft: SourceDraft) -> None:
        if draft.probe:
            self._probes.cancel(draft.probe.id)

    def _ensure_probe(self, draft: SourceDraft) -> SourceDraft:
        if draft.probe is None:
            with suppress(SourceError):  # Too many are waiting, so it starts when it is next asked for.
                if draft.kind == SourceKind.LIST:
                    probe_id = self._probes.start_infer(
                        draft.address, example=draft.example or None, render=draft.render, insecure=draft.insecure
                    )
                else:
                    probe_id = self._probes.start_site_check(draft.address, insecure=draft.insecure)
                draft.probe = self._probes.get(probe_id)
        return draft

    def _write(self) -> None:
        kept = [draft for draft in self._drafts.values() if not _has_secret(draft.address)]
        text = json.dumps([{name: getattr(draft, name) for name in _STORED_FIELDS} for draft in kept])
        write_atomically(self._path, text.encode(), mode=0o600)


class KnownSources:
    """Tells which drafts are sources already, and gives the others names that no source has.

    Search, feeds and alerts know a list by its name alone, and many sites give all their pages one title.
    """

    def __init__(self, console: Console) -> None:
        found = console.database.read(schedules.find)
        starts = [(source, get_address_key((source.start or "").partition(" ")[0])) for source in found]
        self._listed = {(source.kind, key): source for source, key in starts if source.hold != Hold.REMOVED}
        self._removed = {(source.kind, key): source for source, key in starts if source.hold == Hold.REMOVED}
        self._names = {name for source in found for name in (source.name, source.title)}

    def find(self, draft: SourceDraft) -> ScheduledSource | None:
        return self._look_up(self._listed, draft, draft.choice)

    def take_name(self, draft: SourceDraft, choice: int) -> str:
        """Return the default name for one of a ready draft's candidates, and give it to no other."""
        assert draft.result is not None
        candidate, removed = draft.get_candidate(choice), self._look_up(self._removed, draft, choice)
        taken = self._names - {removed.name, removed.title} if removed else self._names
        # The title of a page with one list names it better than the words that happen to stand above it.
        heading = candidate.get("heading", "") if len(draft.result["candidates"]) > 1 else ""
        name = choose_name(heading, draft.result["title"], draft.result["url"], taken)
        self._names.add(name)
        return name

    def _look_up(
        self, sources: dict[tuple[str, str], ScheduledSource], draft: SourceDraft, choice: int
    ) -> ScheduledSource | None:
        """Return the source at a draft's address, or at the page to which its list's "more" link leads."""
        addresses = (draft.get_candidate(choice).get("more_url"), (draft.result or {}).get("url"), draft.address)
        keys = ((draft.kind, get_address_key(address)) for address in addresses if address)
        return next((sources[key] for key in keys if key in sources), None)


def choose_name(heading: str, title: str, url: str, taken: Collection[str]) -> str:
    """Return a name from a list's heading and its page's title, with as much of the address as makes it unique."""
    heading, title = _clean_title(heading), _clean_title(title)
    name = f"{heading} - {title}" if heading and title and heading not in title else title or heading
    place = _clean_title(unquote(get_address_key(redact_urls(url)))).rstrip("/")
    short = [name] if len(name) > _MAX_GENERIC_LENGTH else []
    short += [f"{name} ({place.partition('/')[0]})"] if name else []
    full = f"{name} ({place})" if name else place
    return next(each for each in chain(short, [full], (f"{full} {n}" for n in count(2))) if each not in taken)


def _has_secret(address: str) -> bool:
    url = add_default_scheme(address)
    return redact_urls(url) != url


def _clean_title(text: str) -> str:
    text = "".join(filter(str.isprintable, normalize_space(text)))
    # A config would read "${" as the start of a variable.
    return re.sub(r"\$+\{", "{", text)[:_MAX_TITLE_LENGTH].strip()
