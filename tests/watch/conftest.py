import os
import threading
from contextlib import closing
from unittest.mock import patch

import pytest

from sitecrawler.config.folder import DataFolder
from sitecrawler.store.database import Database
from sitecrawler.watch.console import Console
from sitecrawler.watch.overview import SourceState, describe_source, get_recent_runs
from sitecrawler.watch.probes import Probes, ProbeState
from sitecrawler.watch.timetable import SourceTimetable
from tests.support.user import wait_until


@pytest.fixture
def console(user):
    """Return a console in this process, on the user's data folder. Its children get the user's environment."""
    environment = user.env | {"SCRAPY_SETTINGS_MODULE": "sitecrawler.settings"}
    with patch.dict(os.environ, environment), Database.open_or_create(DataFolder(user.data)) as database:
        yield Console(database, {"SITECRAWLER_DATA": str(user.data)})


@pytest.fixture
def start_scheduler(console):
    threads = []

    def start(**options):
        threads.append(threading.Thread(target=console.scheduler.run, args=(SourceTimetable(console, **options),)))
        threads[-1].start()

    yield start
    console.scheduler.stop()
    for thread in threads:
        thread.join()


@pytest.fixture
def probes(console):
    with closing(Probes(console)) as each:
        yield each


def result_of(probes, probe_id):
    wait_until(lambda: probes.get(probe_id).state is ProbeState.DONE)
    return probes.get(probe_id).result


def after_runs(console, source_id, count=1):
    """Wait until a source has ended this many runs and is idle, and return its summary."""
    wait_until(lambda: sum(bool(run.ending) for run in get_recent_runs(console, source_id)) >= count)
    wait_until(lambda: describe_source(console, source_id).state not in (SourceState.RUNNING, SourceState.QUEUED))
    return describe_source(console, source_id)
