"""Starts `scrapy crawl` for the `crawl` and `collect` commands, once or repeatedly with `--every`."""

import argparse
import gc
import os
import re
import sys
import time
from collections.abc import Iterable, Sequence
from datetime import datetime, timedelta
from typing import Any

from sitecrawler.commands.options import get_settings_module
from sitecrawler.exceptions import ConfigError
from sitecrawler.formatting import print_message
from sitecrawler.watch.scheduler import Round, Scheduler

_SCRAPY_OPTIONS = {
    ("-a",): ("NAME=VALUE", "any argument, as Scrapy spells it"),
    ("-o", "--output"): ("FILE", "also append this run's pages to a file"),
    ("-O", "--overwrite-output"): ("FILE", "the same, overwriting the file"),
    ("-L", "--loglevel"): ("LEVEL", "show Scrapy's log from this level"),
    ("--logfile",): ("FILE", "write Scrapy's log to a file"),
}
_UNIT_SECONDS = {"d": 86_400, "h": 3600, "m": 60, "s": 1}
_DURATION = re.compile("".join(f"(?:([0-9]{{1,6}}){unit})?" for unit in _UNIT_SECONDS))


def parse_with_scrapy_options(parser: argparse.ArgumentParser, arguments: list[str]) -> dict[str, Any]:
    """Add the options that `crawl` and `collect` share, including some of Scrapy's own, and parse the arguments."""
    for flags, (metavar, purpose) in _SCRAPY_OPTIONS.items():
        parser.add_argument(*flags, dest=flags[0], action="append", metavar=metavar, help=purpose)
    parser.add_argument(
        "--every", type=parse_duration, metavar="10m", help="repeat the run at this interval until stopped"
    )
    parser.add_argument(
        "--accept-changes", action="store_true", help="let this run store or remove what the guard has held back"
    )
    parser.add_argument("--nolog", action="store_true", help="print nothing unless the run fails")
    # argparse would take the "-:jsonl" of `-o -:jsonl` for an option, unless it starts with a space.
    return vars(parser.parse_intermixed_args([f" {word}" if word.startswith("-:") else word for word in arguments]))


def parse_duration(text: str) -> int:
    """Return the seconds in a duration such as "1h30m". Raise ArgumentTypeError if it is malformed or zero."""
    match = _DURATION.fullmatch(text.strip().lower())
    counts = match.groups("0") if match else ()
    if seconds := sum(int(count) * size for count, size in zip(counts, _UNIT_SECONDS.values(), strict=False)):
        return seconds
    raise argparse.ArgumentTypeError(f"{text!r} is not a duration such as 30s, 10m, 1h30m or 1d")


def run_spider(name: str, spider_arguments: Iterable[tuple[str, object]], options: dict[str, Any]) -> None:
    """Run the named spider through `scrapy crawl`, and exit the process with the run's status.

    With `--every`, repeat the run in child processes until a signal arrives.
    """
    command = [name, *(f"-a{key}={value}" for key, value in spider_arguments)]
    for flag, *_ in _SCRAPY_OPTIONS:
        for value in options[flag] or ():
            command.append(f"{flag}={value.lstrip()}")
    command += (f"--set={key}={value}" for key, value in options["set"])
    if options["accept_changes"]:
        command.append("-aaccept_changes=true")
    if options["every"] and any("accept_changes=" in word for word in command):
        raise ConfigError("--accept-changes is for one run. Run once with it, and then with --every alone.")
    if options["nolog"]:
        command.append("--nolog")

    os.environ["SCRAPY_SETTINGS_MODULE"] = get_settings_module()
    if seconds := options["every"]:
        scheduler = Scheduler[Round]()
        scheduler.stop_on_signals()
        command = [sys.executable, "-P", "-m", "scrapy", "crawl", *command]
        timetable = _Repetition(scheduler, command, seconds, is_quiet=options["nolog"])
        scheduler.run(timetable)
        sys.exit(timetable.exit_status)
    gc.disable()  # The command turns it on again after its imports.
    # The import is late so that the `--every` loop does not hold Scrapy in memory between its rounds.
    from sitecrawler.commands.overrides import crawl

    sys.exit(crawl.execute(command))


class _Repetition:
    """Repeats the command of `--every` at a fixed interval, however its rounds end.

    Only a config error in the first round stops the scheduler. With `is_quiet`, only failed rounds are reported.
    """

    def __init__(self, scheduler: Scheduler[Round], command: list[str], seconds: int, *, is_quiet: bool) -> None:
        self.exit_status = 0
        self._scheduler = scheduler
        self._command = command
        self._seconds = seconds
        self._is_quiet = is_quiet
        self._is_first = True
        self._next_start = time.monotonic()

    def take_due(self, running: Sequence[Round]) -> list[Round]:
        if running or time.monotonic() < self._next_start:
            return []
        self._next_start = time.monotonic() + self._seconds
        return [Round(self._command)]

    def get_pause(self, running: Sequence[Round]) -> float | None:
        return None if running else max(self._next_start - time.monotonic(), 0)

    def finish(self, ended: Round) -> None:
        is_first, self._is_first = self._is_first, False
        if self._scheduler.is_stopping:
            return
        if is_first and ended.status == ConfigError.exit_status:
            self.exit_status = ConfigError.exit_status
            self._scheduler.stop()
        elif ended.status or not self._is_quiet:
            start_time = datetime.now() + timedelta(seconds=self.get_pause(running=()) or 0)
            print_message(f"{ended.describe_exit()}. The next starts at {start_time:%Y-%m-%d %H:%M:%S}.\n")
