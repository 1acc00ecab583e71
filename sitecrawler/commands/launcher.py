"""Starts `scrapy crawl` for the `crawl` and `collect` commands, once or repeatedly with `--every`.

Each round of `--every` is a process of its own, so that a crash cannot end the loop and no memory builds up.
"""

import argparse
import asyncio
import os
import re
import signal
import sys
import time
from collections.abc import Iterable
from contextlib import suppress
from datetime import datetime, timedelta
from typing import Any

from sitecrawler.commands.options import get_settings_module
from sitecrawler.exceptions import ConfigError
from sitecrawler.formatting import print_message

_SCRAPY_OPTIONS = {
    ("-a",): ("NAME=VALUE", "any argument, as Scrapy spells it"),
    ("-o", "--output"): ("FILE", "also append this run's pages to a file"),
    ("-O", "--overwrite-output"): ("FILE", "the same, overwriting the file"),
    ("-L", "--loglevel"): ("LEVEL", "show Scrapy's log from this level"),
    ("--logfile",): ("FILE", "write Scrapy's log to a file"),
}
_UNIT_SECONDS = {"d": 86_400, "h": 3600, "m": 60, "s": 1}
_DURATION = re.compile("".join(f"(?:([0-9]{{1,6}}){unit})?" for unit in _UNIT_SECONDS))
# A round is killed if it takes longer than this to stop. That loses nothing, as a few pages are only fetched again.
_STOP_TIMEOUT_SECONDS = 10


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
    command = ["scrapy", "crawl", name, *(f"-a{key}={value}" for key, value in spider_arguments)]
    for flag, *_ in _SCRAPY_OPTIONS:
        for value in options[flag] or ():
            command += (flag, value.lstrip())
    command += (f"--set={key}={value}" for key, value in options["set"])
    if options["accept_changes"]:
        command.append("-aaccept_changes=true")
    if options["every"] and any("accept_changes=" in word for word in command):
        raise ConfigError("--accept-changes is for one run. Run once with it, and then with --every alone.")
    if options["nolog"]:
        command.append("--nolog")

    os.environ["SCRAPY_SETTINGS_MODULE"] = get_settings_module()
    if seconds := options["every"]:
        sys.exit(asyncio.run(_repeat([sys.executable, "-P", "-m", *command], seconds, is_quiet=options["nolog"])))
    # The import is late so that the `--every` loop does not hold Scrapy in memory between its rounds.
    from scrapy.cmdline import execute

    execute(command)


async def _repeat(command: list[str], seconds: int, *, is_quiet: bool) -> int:
    """Run the command every `seconds` until a signal arrives, and then return 0, however the runs ended.

    A config error in the first run ends the loop, and its exit status is returned. With `is_quiet`, only failed runs
    are reported.
    """
    stop = _stop_on_signals()
    is_first = True
    while not stop.is_set():
        next_start = time.monotonic() + seconds
        status = await _run_round(command, stop)
        if stop.is_set():
            break
        if is_first and status == ConfigError.exit_status:
            return status
        is_first = False
        pause = max(next_start - time.monotonic(), 0)
        if status or not is_quiet:
            start_time = datetime.now() + timedelta(seconds=pause)
            print_message(f"{_describe_exit(status)}. The next starts at {start_time:%Y-%m-%d %H:%M:%S}.\n")
        with suppress(TimeoutError):
            await asyncio.wait_for(stop.wait(), pause)
    return 0


def _stop_on_signals() -> asyncio.Event:
    """Return an event that is set by SIGINT, by SIGTERM, and by SIGHUP unless `nohup` has disabled it."""
    stop = asyncio.Event()
    numbers = [signal.SIGINT, signal.SIGTERM]
    if signal.getsignal(signal.SIGHUP) is not signal.SIG_IGN:
        numbers.append(signal.SIGHUP)
    for number in numbers:
        asyncio.get_running_loop().add_signal_handler(number, stop.set)
    return stop


async def _run_round(command: list[str], stop: asyncio.Event) -> int:
    """Run the command as a child, terminate it if `stop` is set, and return its status, or 1 if it cannot start."""
    try:
        # In the terminal's session the child would get one Ctrl-C twice, which makes Scrapy skip its clean shutdown.
        child = await asyncio.create_subprocess_exec(*command, start_new_session=True)
    except OSError as error:
        print_message(f"Cannot start {command[0]}: {error.strerror}.")
        return 1
    exited, stopped = asyncio.create_task(child.wait()), asyncio.create_task(stop.wait())
    await asyncio.wait([exited, stopped], return_when=asyncio.FIRST_COMPLETED)
    stopped.cancel()
    with suppress(ProcessLookupError):
        if not exited.done():
            child.terminate()
            await asyncio.wait([exited], timeout=_STOP_TIMEOUT_SECONDS)
        os.killpg(child.pid, signal.SIGKILL)  # This also ends any process that the child has left behind.
    return await exited


def _describe_exit(status: int) -> str:
    if status < 0:
        return f"The round was killed by signal {-status}"
    return f"The round failed with status {status}" if status else "The round is done"
