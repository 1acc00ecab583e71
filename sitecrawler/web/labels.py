"""Holds the words in which the pages name a source's health and a run's ending. Show them with `_`."""

from sitecrawler.i18n import N_
from sitecrawler.runs.source_health import Health, Severity
from sitecrawler.store.runs import RunEnding

SEVERITY_LABELS = {
    Severity.BAD: N_("Something is broken"),
    Severity.WARNING: N_("Something needs a look"),
    Severity.GOOD: N_("All is well"),
}
HEALTH_LABELS = {
    Health.BROKEN: N_("Broken"),
    Health.UNWATCHED: N_("Not run lately"),
    Health.QUIET: N_("Gone quiet"),
    Health.UNFINISHED: N_("Running or stopped"),
    Health.WARNING: N_("Warning"),
    Health.OK: N_("OK"),
}
ENDING_LABELS = {
    RunEnding.FINISHED: N_("Finished"),
    RunEnding.MAX_PAGES: N_("Stopped at a limit"),
    RunEnding.SCRAPY_LIMIT: N_("Stopped at a limit"),
    RunEnding.INTERRUPTED: N_("Interrupted"),
    RunEnding.FAILED: N_("Failed"),
    None: N_("Running or killed"),
}
