"""Decides which sources `watch` runs together and when, and builds the command of each round."""

import sys
import time
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from pathlib import Path

from sqlalchemy import select

from sitecrawler.config.browser import PUBLIC_HOSTS_ONLY, is_from_browser, needs_public_hosts
from sitecrawler.exceptions import StorageError
from sitecrawler.formatting import print_message
from sitecrawler.items import utc_timestamp
from sitecrawler.runs.stored_lists import SOURCES_ARGUMENT
from sitecrawler.store import schedules, schema
from sitecrawler.store.runs import RunEnding, RunRecord, get_last_runs
from sitecrawler.store.schedules import ScheduledSource
from sitecrawler.store.sources import SourceKind
from sitecrawler.watch import IS_WATCH_ROUND
from sitecrawler.watch.console import Console
from sitecrawler.watch.rounds import (
    Lane,
    SourceRound,
    is_locked,
    record_round,
    resume_unfinished,
    start_round,
)

DEFAULT_TIME_LIMIT = 1800
MAX_CHILDREN = {Lane.QUICK_LISTS: 3, Lane.SLOW_LISTS: 3, Lane.CRAWLS: 2}

_POLL_SECONDS = 0.5
_SLOW_RUN = timedelta(minutes=1)
# A list joins a round this much early, or a fifth of its interval if that is less. Lists thus come to share rounds.
_MAX_EARLY_SECONDS = 120
# A child that outlives `watch` stops by itself this long after its time limit.
_ORPHAN_MARGIN_SECONDS = 60
# A database server takes a moment to free the locks of a killed process.
_SERVER_UNLOCK_SECONDS = 1
_COLUMNS = schema.sources.c


@dataclass(frozen=True, slots=True)
class _Group:
    """Holds what sources must have in common to share a child process."""

    lane: Lane
    settings: tuple[tuple[str, str], ...]
    # The id of a source that runs alone.
    alone: int | None
    # The path of the cookie file that the lists are read with.
    cookies: str | None


class SourceTimetable:
    """Reads from the store which sources of `watch` are due. An outage of the store only delays the rounds."""

    def __init__(self, console: Console, time_limit: float = DEFAULT_TIME_LIMIT) -> None:
        self._console = console
        self._database = console.database
        self._time_limit = time_limit
        self._unrecorded: list[SourceRound] = []
        self._store_problem = ""
        self._database.write(resume_unfinished)

    def get_pause(self, running: Sequence[SourceRound]) -> float:
        return _POLL_SECONDS

    def take_due(self, running: Sequence[SourceRound]) -> list[SourceRound]:
        started: list[SourceRound] = []
        try:
            self._record_ended()
            for each in running:
                self._check_running(each)
            started.extend(self._start_rounds(running))
            self._store_problem = ""
        except StorageError as error:
            self._report(error)
        self._console.active_ids = frozenset(key for each in (*running, *started) for key in each.pending)
        return started

    def finish(self, ended: SourceRound) -> None:
        if ended.status and not ended.was_stopped:
            print_message(f"{ended.output}\n{ended.describe_exit()}.\n".lstrip())
        self._unrecorded.append(ended)
        try:
            self._record_ended()
        except StorageError as error:
            self._report(error)

    def _report(self, error: StorageError) -> None:
        if str(error) != self._store_problem:
            print_message(f"{error}\nNo round starts until the store works again.")
        self._store_problem = str(error)

    def _check_running(self, running: SourceRound) -> None:
        """Release the lists that a round has finished, and stop it if one of the others was paused or removed."""
        if not running.pending:
            return
        with self._database.reading() as connection:
            last_runs = get_last_runs(connection, list(running.pending), after_id=running.last_run_id)
            current = schedules.find(connection, _COLUMNS.id.in_(running.pending))
        for source in current:
            run = last_runs.get(source.id)
            has_ended = run and run.ending not in (None, RunEnding.INTERRUPTED)
            if has_ended and source.kind == SourceKind.LIST:
                del running.pending[source.id]
            elif source.hold and source.hold != running.pending[source.id].hold:
                running.stop()

    def _start_rounds(self, running: Sequence[SourceRound]) -> Iterator[SourceRound]:
        now, active_ids = utc_timestamp(), {key for each in running for key in each.pending}
        if not self._database.fetch_all(select(_COLUMNS.id).where(_COLUMNS.due_at <= now).limit(1)):
            return
        horizon = utc_timestamp(timedelta(seconds=_MAX_EARLY_SECONDS))
        with self._database.reading() as connection:
            near = [
                each for each in schedules.find(connection, _COLUMNS.due_at <= horizon) if each.id not in active_ids
            ]
            last_runs = get_last_runs(connection, [source.id for source in near])
        children = Counter(each.lane for each in running)
        groups = defaultdict(list)
        for source in sorted(near, key=lambda source: source.due_at or ""):
            lane = _choose_lane(source, last_runs.get(source.id))
            early = timedelta(seconds=(source.schedule or 0) // 5 if lane is not Lane.CRAWLS else 0)
            if children[lane] < MAX_CHILDREN[lane] and (source.due_at or "") <= utc_timestamp(early):
                groups[self._get_group(source, lane)].append(source)
        for group, members in groups.items():
            is_due = (source for source in members if (source.due_at or "") <= now)
            if children[group.lane] == MAX_CHILDREN[group.lane] or all(is_locked(self._database, s) for s in is_due):
                continue
            if free := [source for source in members if not is_locked(self._database, source)]:
                started = SourceRound(self._build_command(group, free, last_runs), self._time_limit, group.lane, free)
                # This is set first, so that `remove` waits for the round. A later pause is seen by `_check_running`.
                self._console.active_ids |= started.pending.keys()
                self._database.write(start_round, started)
                children[group.lane] += 1
                yield started

    def _get_group(self, source: ScheduledSource, lane: Lane) -> _Group:
        settings, path = source.settings, Path(source.config or source.arguments.get("config", ""))
        # This setting binds a whole process, so the sources that need it share none with the others.
        if needs_public_hosts([path]) or (self._console.is_exposed and is_from_browser(path)):
            settings[PUBLIC_HOSTS_ONLY] = "1"
        alone = source.id if lane is Lane.CRAWLS or source.id in self._console.accepting_ids else None
        return _Group(lane, tuple(sorted(settings.items())), alone, source.arguments.get("cookies"))

    def _build_command(
        self, group: _Group, due: list[ScheduledSource], last_runs: Mapping[int, RunRecord]
    ) -> list[str]:
        if group.lane is Lane.CRAWLS:
            spider, arguments = "generic", due[0].arguments or {"config": due[0].config}
            if (run := last_runs.get(due[0].id)) and run.ending != RunEnding.FINISHED:
                arguments["restart"] = False
        else:
            secret_urls = self._console.secret_urls
            urls = {source.arguments.get("start") or secret_urls.get(Path(source.config or "")) for source in due}
            ids = ",".join(str(source.id) for source in due)
            spider, arguments = "listcfg", {SOURCES_ARGUMENT: ids, "start": " ".join(filter(None, urls))}
            arguments |= {"cookies": group.cookies} if group.cookies else {}
        if group.alone in self._console.accepting_ids:
            self._console.accepting_ids.discard(due[0].id)
            arguments["accept_changes"] = True
        command = [sys.executable, "-P", "-m", "scrapy", "crawl", spider, "--nolog"]
        for name, given in arguments.items():
            command += (f"-a{name}={value}" for value in (given if isinstance(given, list) else [given]))
        settings = {"CLOSESPIDER_TIMEOUT": self._time_limit + _ORPHAN_MARGIN_SECONDS, **self._console.overrides}
        settings |= dict(group.settings) | {IS_WATCH_ROUND: "1"}
        return command + [f"--set={name}={value}" for name, value in settings.items()]

    def _record_ended(self) -> None:
        while self._unrecorded:
            ended = self._unrecorded[0]
            if (ended.status or 0) < 0 and self._database.folder.database_url:
                time.sleep(_SERVER_UNLOCK_SECONDS)
            # A source that another process holds was left alone by the child, and that process records its run.
            pending = [source for source in ended.pending.values() if not is_locked(self._database, source)]
            self._database.write(record_round, ended, pending)
            self._unrecorded.pop(0)


def _choose_lane(source: ScheduledSource, last_run: RunRecord | None) -> Lane:
    if source.kind == SourceKind.CRAWL:
        return Lane.CRAWLS
    if not (source.start and last_run and last_run.ended_at) or last_run.ending == RunEnding.INTERRUPTED:
        return Lane.SLOW_LISTS
    duration = datetime.fromisoformat(last_run.ended_at) - datetime.fromisoformat(last_run.started_at)
    return Lane.SLOW_LISTS if duration > _SLOW_RUN else Lane.QUICK_LISTS
