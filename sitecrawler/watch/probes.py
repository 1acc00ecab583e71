"""Tries addresses and configs for the console in child processes, in the background, and keeps the results to poll.

`probe_work.py` is what the children do. Nothing that a site sends is parsed in this process.
"""

import json
import secrets
import sys
import tempfile
import threading
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from enum import StrEnum
from pathlib import Path
from typing import Any

from sqlalchemy import select

from sitecrawler.config.browser import PUBLIC_HOSTS_ONLY
from sitecrawler.formatting import print_message
from sitecrawler.store.schema import list_rows
from sitecrawler.store.sources import SourceKind
from sitecrawler.watch.actions import get_source, read_whole_config
from sitecrawler.watch.causes import Cause
from sitecrawler.watch.config_texts import get_suffix
from sitecrawler.watch.console import Console, Refusal, SourceError
from sitecrawler.watch.hidden_secrets import restore_secrets
from sitecrawler.watch.scheduler import Round

TIME_LIMIT_SECONDS = 90
MAX_WAITING = 200

_CONCURRENT_PROBES = 3
_MAX_KEPT = 300
_KNOWN_TITLES = 200
# A person is waiting, so a site that is down is not given as long as in a run.
_PROBE_SETTINGS = {"DOWNLOAD_TIMEOUT": "20", "RETRY_TIMES": "1"}


class ProbeState(StrEnum):
    """Enumerates the stages of a probe."""

    WAITING = "waiting"
    RUNNING = "running"
    DONE = "done"


@dataclass(slots=True)
class Probe:
    """Holds one probe: what was asked, and once it is done the result, in which `failure` is None if all went well."""

    id: str
    request: dict[str, Any] = field(repr=False)
    state: ProbeState = ProbeState.WAITING
    result: dict[str, Any] | None = None


class Probes:
    """Starts probes, a few at a time, and keeps the latest. Each `start_` method returns an id for `get`."""

    def __init__(self, console: Console, time_limit: float = TIME_LIMIT_SECONDS) -> None:
        self._console = console
        self._time_limit = time_limit
        self._probes: dict[str, Probe] = {}
        self._running: dict[str, Round] = {}
        self._is_closed = False
        self._mutex = threading.Lock()
        self._pool = ThreadPoolExecutor(_CONCURRENT_PROBES, "probe")

    def get(self, probe_id: str) -> Probe | None:
        """Return a probe, or None if it is unknown, as after a restart."""
        return self._probes.get(probe_id)

    def start_infer(self, url: str, *, example: str | None = None, render: bool = False, insecure: bool = False) -> str:
        """Find the lists on a page, the likeliest first. `example` is the title of a row of the wanted one."""
        return self._start({"action": "infer", "url": url, "example": example, "render": render, "insecure": insecure})

    def start_preview(self, text: str, kind: str = SourceKind.LIST, source_id: int | None = None) -> str:
        """Read the first page of a list's config, or the start page of a crawl's. Raises SourceError."""
        config = restore_secrets(text, read_whole_config(self._console, source_id) if source_id else "")
        return self._start({"action": "preview", "text": text, "config": config, "kind": kind, "source_id": source_id})

    def start_site_check(self, url: str, *, insecure: bool = False) -> str:
        """Find out whether a site to search can be reached, and its title."""
        return self._start({"action": "check", "url": url, "insecure": insecure})

    def start_repair(self, source_id: int, url: str | None = None) -> str:
        """Find new configs for a list that no longer fits its site, or has moved to `url`. Raises SourceError."""
        source, text = get_source(self._console, source_id), read_whole_config(self._console, source_id)
        if source.kind != SourceKind.LIST or get_suffix(text) != ".yaml":
            raise SourceError(Refusal.NOT_EDITABLE, "Only a list with a YAML config can be repaired.")
        query = select(list_rows.c.title).where(list_rows.c.list_id == source_id).order_by(list_rows.c.id.desc())
        titles = [row.title for row in self._console.database.fetch_all(query.limit(_KNOWN_TITLES))]
        request = {"config": text, "url": url, "name": source.name, "titles": titles, "source_id": source_id}
        return self._start({"action": "repair", **request})

    def cancel(self, probe_id: str) -> None:
        """Forget a probe, and end it if it is running, so that it holds up no other."""
        with self._mutex:
            self._probes.pop(probe_id, None)
            if running := self._running.get(probe_id):
                running.stop()

    def close(self) -> None:
        """Drop the waiting probes, and end the running ones."""
        with self._mutex:
            self._is_closed = True
            for running in self._running.values():
                running.stop()
        self._pool.shutdown(cancel_futures=True)

    def _start(self, request: dict[str, Any]) -> str:
        with self._mutex:
            done = [probe.id for probe in self._probes.values() if probe.state is ProbeState.DONE]
            if len(self._probes) - len(done) >= MAX_WAITING or self._is_closed:
                raise SourceError(Refusal.BUSY, f"{MAX_WAITING} addresses are being tried already. Wait for them.")
            for probe_id in done[: max(len(self._probes) + 1 - _MAX_KEPT, 0)]:
                del self._probes[probe_id]
            probe = Probe(secrets.token_urlsafe(12), request)
            self._probes[probe.id] = probe
            self._pool.submit(self._run, probe)
        return probe.id

    def _run(self, probe: Probe) -> None:
        if probe.id not in self._probes:
            return
        probe.state = ProbeState.RUNNING
        try:
            probe.result = self._run_child(probe.id, probe.request)
        except (OSError, ValueError) as error:
            probe.result = build_failure(Cause.CRASH, f"The probe could not be run: {error}")
        finally:
            probe.state = ProbeState.DONE

    def _run_child(self, probe_id: str, request: dict[str, Any]) -> dict[str, Any]:
        settings = {**_PROBE_SETTINGS, **self._console.overrides}
        # The child ends by itself if `watch` is killed.
        settings["CLOSESPIDER_TIMEOUT"] = str(2 * self._time_limit)
        if self._console.is_exposed:
            settings[PUBLIC_HOSTS_ONLY] = "1"
        with tempfile.TemporaryDirectory() as folder:
            request_file, result_file = Path(folder, "request.json"), Path(folder, "result.json")
            request_file.write_text(json.dumps(request | {"settings": settings}))
            command = [sys.executable, "-P", "-m", "sitecrawler.commands.watch_probe"]
            command += [str(request_file), str(result_file)]
            child = Round(command, self._time_limit, keeps_output=True)
            with self._mutex:
                self._running[probe_id] = child
                if self._is_closed or probe_id not in self._probes:
                    child.stop()
            child.run()
            with self._mutex:
                del self._running[probe_id]
            if result_file.exists():
                return dict(json.loads(result_file.read_text()))
        if child.has_timed_out:
            return build_failure(Cause.TIME_LIMIT, f"The site gave no result within {self._time_limit:g} seconds.")
        if not child.was_stopped:
            print_message(f"A probe has crashed.\n{child.output}")
        return build_failure(Cause.CRASH, f"{child.describe_exit().replace('The round', 'The probe')}.")


def build_failure(cause: Cause, message: str, line: int | None = None) -> dict[str, Any]:
    return {"failure": {"kind": cause, "message": message, "line": line}, "candidates": []}
