"""Records what is wrong with a list, so that `status` shows it until it is mended."""

from collections.abc import Collection, Sequence
from pathlib import Path

from sqlalchemy import Connection

from sitecrawler.config.catalog import BrokenConfig
from sitecrawler.formatting import pluralize
from sitecrawler.lists.result import ListResult
from sitecrawler.store import runs, sources
from sitecrawler.store.events import EventLog
from sitecrawler.store.runs import RunEnding
from sitecrawler.store.sources import SourceKind

# These start the keys of a source's warnings. The rest of a key tells one selector from another.
_ROW_FIELD, _DETAIL_FIELD, _UNFETCHED = "row:", "detail:", "unfetched"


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


def update_warnings(old: dict[str, str], result: ListResult, unfetched_count: int) -> dict[str, str]:
    """Return a list's warnings after a run. One about a selector stays until a run has tried that selector again.

    `unfetched_count` is the number of new rows that are not announced yet because their pages fail.
    """
    warnings = {key: message for key, message in old.items() if key != _UNFETCHED}
    for prefix, dead in ((_ROW_FIELD, result.dead_row_fields), (_DETAIL_FIELD, result.dead_detail_fields)):
        if dead is not None:
            warnings = {key: message for key, message in warnings.items() if not key.startswith(prefix)}
            warnings |= {prefix + name: result.config.redact(message) for name, message in dead.items()}
    if unfetched_count:
        warnings[_UNFETCHED] = f"The page of {pluralize(unfetched_count, 'new row')} cannot be fetched so far."
    return warnings


def finish_list_run(connection: Connection, log: EventLog, result: ListResult, detail_problem: str | None) -> None:
    """Record the end of a list's run. The list is broken if the run has a problem, or its detail pages keep failing."""
    problem = "\n".join(result.problems) or detail_problem
    runs.finish_run(
        connection,
        log,
        RunEnding.FAILED if problem else RunEnding.FINISHED,
        problem=problem,
        stored=result.new,
        failed=result.failed,
        stats={"list_pages": result.pages, "requests": result.requests},
    )
