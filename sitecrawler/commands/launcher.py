"""What `crawl` and `collect` share: each is `scrapy crawl` under another spelling, with Scrapy's own options."""

import argparse
import asyncio
import os
import re
import signal
import sys
import time
from argparse import ArgumentTypeError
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


def parse_with_scrapy_options(parser: argparse.ArgumentParser, arguments: list[str]) -> dict[str, Any]:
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
    return vars(parser.parse_intermixed_args([f" {word}" if word[:2] == "-:" else word for word in arguments]))


def run_spider(name: str, spider_arguments: Iterable[tuple[str, object]], options: dict[str, Any]) -> None:
    """Exits with the run's status."""
    command = ["scrapy", "crawl", name, *(f"-a{key}={value}" for key, value in spider_arguments)]
    for flags in _SCRAPY_OPTIONS:
        command += (word for value in options[flags[0]] or () for word in (flags[0], value.lstrip()))
    command += (f"--set={key}={value}" for key, value in options["set"])
    if options["accept_changes"]:
        command.append("-aaccept_changes=true")
    if options["every"] and any("accept_changes=" in word for word in command):
        raise ConfigError("--accept-changes is for one run. Run once with it, and then with --every alone.")
    command += ["--nolog"] * options["nolog"]

    os.environ["SCRAPY_SETTINGS_MODULE"] = get_settings_module()
    if seconds := options["every"]:
        sys.exit(asyncio.run(repeat([sys.executable, "-P", "-m", *command], seconds, is_quiet=options["nolog"])))
    from scrapy.cmdline import execute  # which a watch need not hold between its rounds

    execute(command)


# MERGED commands.rounds: `--every 10m`. Each round is a process of its own, so none can take the watch down or leave
# memory behind.


_UNITS = {"d": 86_400, "h": 3600, "m": 60, "s": 1}
_DURATION = re.compile("".join(f"(?:([0-9]{{1,6}}){unit})?" for unit in _UNITS))
# A round that is killed loses nothing. It only fetches a few pages again.
_SECONDS_TO_STOP = 10


def parse_duration(text: str) -> int:
    found = _DURATION.fullmatch(text.strip().lower())
    counts = found.groups("0") if found else ()
    if seconds := sum(int(count) * size for count, size in zip(counts, _UNITS.values(), strict=False)):
        return seconds
    raise ArgumentTypeError(f"{text!r} is not a duration such as 30s, 10m, 1h30m or 1d")


async def repeat(command: list[str], seconds: int, *, is_quiet: bool) -> int:
    """Until a signal asks it to stop. Returns the exit status."""
    stop = _stop_on_signals()
    is_first = True
    while not stop.is_set():
        due = time.monotonic() + seconds
        status = await _round(command, stop)
        if stop.is_set():
            break
        if is_first and status == ConfigError.exit_status:
            return status
        is_first = False
        pause = max(due - time.monotonic(), 0)
        if status or not is_quiet:
            then = datetime.now() + timedelta(seconds=pause)
            print_message(f"{_ending(status)}. The next starts at {then:%Y-%m-%d %H:%M:%S}.\n")
        with suppress(TimeoutError):
            await asyncio.wait_for(stop.wait(), pause)
    return 0


def _stop_on_signals() -> asyncio.Event:
    stop = asyncio.Event()
    is_under_nohup = signal.getsignal(signal.SIGHUP) is signal.SIG_IGN
    for number in [signal.SIGINT, signal.SIGTERM] + [signal.SIGHUP] * (not is_under_nohup):
        asyncio.get_running_loop().add_signal_handler(number, stop.set)
    return stop


async def _round(command: list[str], stop: asyncio.Event) -> int:
    try:
        # Apart from the terminal, or it would hear one Ctrl-C twice, which to Scrapy means not to tidy up.
        child = await asyncio.create_subprocess_exec(*command, start_new_session=True)
    except OSError as error:
        print_message(f"Cannot start {command[0]}: {error.strerror}.")
        return 1
    ended, stopped = asyncio.create_task(child.wait()), asyncio.create_task(stop.wait())
    await asyncio.wait([ended, stopped], return_when=asyncio.FIRST_COMPLETED)
    stopped.cancel()
    with suppress(ProcessLookupError):
        if not ended.done():
            child.terminate()
            await asyncio.wait([ended], timeout=_SECONDS_TO_STOP)
        os.killpg(child.pid, signal.SIGKILL)  # with whatever it has started and left
    return await ended


def _ending(status: int) -> str:
    if status < 0:
        return f"The round was killed by signal {-status}"
    return f"The round failed with status {status}" if status else "The round is done"
