"""`--every 10m`. Each round is a process of its own, so none can take the watch down or leave memory behind."""

import asyncio
import os
import re
import signal
import time
from argparse import ArgumentTypeError
from contextlib import suppress
from datetime import datetime, timedelta

from sitecrawler.errors import ConfigError
from sitecrawler.output.terminal import say

_UNITS = {"d": 86_400, "h": 3600, "m": 60, "s": 1}
_DURATION = re.compile("".join(f"(?:([0-9]{{1,6}}){unit})?" for unit in _UNITS))
# A round that is killed loses nothing. It only fetches a few pages again.
_SECONDS_TO_STOP = 10


def seconds_in(text: str) -> int:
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
            say(f"{_ending(status)}. The next starts at {then:%Y-%m-%d %H:%M:%S}.\n")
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
        say(f"Cannot start {command[0]}: {error.strerror}.")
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
