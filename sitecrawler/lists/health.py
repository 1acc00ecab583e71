"""Records what is wrong with a list, so that `status` shows it until it is mended."""

from collections.abc import Collection, Sequence
from pathlib import Path

from sqlalchemy import Connection

from sitecrawler.config.loading import BrokenConfig
from sitecrawler.extract.urls import get_site
from sitecrawler.formatting import pluralize
from sitecrawler.lists.paging.checkpoint import save_state
from sitecrawler.lists.paging.stop_reasons import StopReason
from sitecrawler.lists.parsing.list_parser import ListPage
from sitecrawler.lists.result import ListResult
from sitecrawler.lists.rows.row_outcomes import MIN_ROWS_TO_FAIL_LIST, RowOutcomeRecorder
from sitecrawler.lists.rows.row_queue import RowQueue
from sitecrawler.stats import describe_failure_rate, is_over_failure_limit
from sitecrawler.store import runs, sources
from sitecrawler.store.database import Database
from sitecrawler.store.events import EventLog
from sitecrawler.store.runs import RunEnding
from sitecrawler.store.sources import SourceKind

# These start the keys of a source's warnings. The rest of a key tells one selector from another.
_ROW_FIELD, _DETAIL_FIELD = "row:", "detail:"
# These are the keys of the warnings that hold only until the next run.
_RUN_WARNINGS = _UNFETCHED, _FAILURE_RATE, _UNSURE = "unfetched", "failure_rate", "unsure"


class HealthTracker:
    """Works out a list's health during one run, and stores it: a move, warnings, and whether its details keep failing.

    `detail_problem` says why the details have failed in earlier runs, or is None if they work.
    """

    def __init__(
        self, database: Database, result: ListResult, log: EventLog, queue: RowQueue, detail_problem: str | None
    ) -> None:
        assert result.source is not None
        self._database = database
        self._result = result
        self._source = result.source
        self._log = log
        self._queue = queue
        self._detail_problem = detail_problem

    def schedule_retries(self, connection: Connection) -> None:
        """Make a few failed rows due if the details keep failing, so that this run finds out whether that has ended."""
        if self._detail_problem and not self._queue.retry_latest_failed(connection, MIN_ROWS_TO_FAIL_LIST):
            self._clear_detail_problem(connection)

    def check_first_page(self, page: ListPage) -> None:
        """Note the fields that gave nothing on page 1, and record a move if another site has served that page."""
        self._result.dead_row_fields = page.dead_fields
        source, site = self._source, get_site(page.url)
        if site not in (source.site, source.moved_to):
            self._database.write(sources.edit, source.id, moved_from=source.site, moved_to=site)
            self._result.add_note(
                f"The list has moved from {source.site} to {site}, and keeps its history.\n"
                f"Its old address only redirects, so collect it at the new one: {page.url}"
            )
        elif site == source.moved_from:
            self._database.write(sources.edit, source.id, moved_from=None, moved_to=None)

    def retry_rows_if_mended(self, outcomes: RowOutcomeRecorder) -> bool:
        """Make all failed rows due if the details, which kept failing, have worked in this run. Return True if so."""
        if is_mended := bool(self._detail_problem) and outcomes.has_fetched_page:
            self._database.write(self._clear_detail_problem)
        return is_mended

    def finish(self, outcomes: RowOutcomeRecorder) -> None:
        """Record the end of the run. The list is broken if the run has a problem, or its details keep failing.

        Unless the run has failed, the new rows whose pages are given up are announced without their text.
        """
        result = self._result
        outcomes.fail_list_if_new_rows_fail()
        if self._detail_problem and not result.problems and outcomes.has_server_errors:
            result.add_problem(self._detail_problem)
        result.failing_rows, unfetched_count = self._queue.count_failing()
        if unfetched_count and not result.problems:
            unfetched_count -= self._database.write(self._queue.announce_given_up)
        detail_problem = self._detail_problem or outcomes.describe_failing_details()
        if not result.problems and outcomes.has_isolated_failures(are_awaited=unfetched_count > 0):
            detail_problem = None
        elif self._detail_problem and not result.problems:
            result.add_note(self._detail_problem)  # A few such rows keep the list broken, but do not fail every run.
        if result.failing_rows and not detail_problem and (cause := self._queue.find_cause_if_none_stored()):
            detail_problem = f"None of the list's detail pages has worked so far, such as {cause}"
        self._database.write(self._save, detail_problem, self._get_warnings(unfetched_count))

    def _get_warnings(self, unfetched_count: int) -> dict[str, str]:
        """Return the list's warnings after this run. One about a selector stays until a run has tried that again.

        `unfetched_count` is the number of new rows that are not announced yet because their pages fail.
        """
        result = self._result
        warnings = {key: message for key, message in self._source.warnings.items() if key not in _RUN_WARNINGS}
        for prefix, dead in ((_ROW_FIELD, result.dead_row_fields), (_DETAIL_FIELD, result.dead_detail_fields)):
            if dead is not None:
                warnings = {key: message for key, message in warnings.items() if not key.startswith(prefix)}
                warnings |= {prefix + name: result.config.redact(message) for name, message in dead.items()}
        if unfetched_count:
            warnings[_UNFETCHED] = f"The page of {pluralize(unfetched_count, 'new row')} cannot be fetched so far."
        elif not result.problems and is_over_failure_limit(result.transient_failures, result.requests):
            # These make the command exit 1, so the list must not look healthy, although it still gets its news.
            warnings[_FAILURE_RATE] = describe_failure_rate(result.transient_failures, result.requests, "requests")
        if result.stop_reason is StopReason.UNSURE:
            warnings[_UNSURE] = "The last run was unsure of the list's end, so rows may be missing."
        return warnings

    def _save(self, connection: Connection, detail_problem: str | None, warnings: dict[str, str]) -> None:
        result = self._result
        problem = "\n".join(result.problems) or detail_problem
        if detail_problem != self._detail_problem:
            save_state(connection, self._source.id, detail_problem=detail_problem)
        if warnings != self._source.warnings:
            sources.edit(connection, self._source.id, warnings=warnings)
        ending = RunEnding.FAILED if problem else RunEnding.FINISHED
        stats = result.counts.to_dict()
        runs.finish_run(
            connection, self._log, ending, problem=problem, stored=result.new, failed=result.failed, stats=stats
        )

    def _clear_detail_problem(self, connection: Connection) -> None:
        self._detail_problem = None
        save_state(connection, self._source.id, detail_problem=None)
        self._queue.retry_failing(connection)


def record_broken_configs(connection: Connection, broken: Sequence[BrokenConfig]) -> None:
    """Mark the lists of each config that could not be read, inferred or matched as broken, with the cause.

    A config that has never worked gets a source with no start URL, which its first list takes over later.
    """
    stored = sources.get_all(connection, SourceKind.LIST)
    for config in broken:
        file = str(config.path.resolve())
        affected = [source for source in stored if source.config == file and config.name in (None, source.name)]
        if not affected and (config.site or config.path.exists()):
            name = config.name or config.path.stem
            affected = [sources.add(connection, SourceKind.LIST, name, config.site, config=file)]
        for source in affected:
            runs.record_failed_run(connection, source.id, config.message)


def remove_mended_configs(connection: Connection, loaded: Collection[Path]) -> None:
    """Remove the sources that only stood for a bad config, if its file is now among `loaded` or has been deleted."""
    for source in sources.get_all(connection, SourceKind.LIST):
        if source.start is None and source.config:
            file = Path(source.config)
            # A source with a site stands for a URL whose config could not be inferred, so it never had a file.
            if file in loaded or not (source.site or file.exists()):
                sources.remove(connection, source.id)
