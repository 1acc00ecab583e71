"""Measures the CPU, wall time and peak memory of a command and its child processes."""

import os
import sys
import time
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO

import psutil

BIN = Path(sys.executable).parent
# With PYTHONDONTWRITEBYTECODE our source would be compiled at every start, while pip has compiled each peer once.
UNSET = ("SITECRAWLER_", "SCRAPY_", "PYTHONDONTWRITEBYTECODE")


@dataclass(frozen=True)
class Cost:
    cpu_seconds: float
    wall_seconds: float
    megabytes: float


def measure(*command: str, folder: str, output: BinaryIO | None = None, interval: float = 0.05) -> Cost:
    """Run `command` and return its cost. `folder` is outside the checkout, so that a peer misses our settings.

    Its memory is sampled every `interval` seconds.
    """
    env = {name: value for name, value in os.environ.items() if not name.startswith(UNSET)}
    began, peak = time.monotonic(), 0
    process = psutil.Popen(
        [BIN / command[0], *command[1:]], cwd=folder, env=env | {"no_proxy": "127.0.0.1"}, stdout=output
    )
    while not (ended := os.wait4(process.pid, os.WNOHANG))[0]:
        with suppress(psutil.Error):
            # A child that has not yet run its own program still shows its parent's memory.
            children = [child for child in process.children() if child.cmdline() != process.cmdline()]
            peak = max(peak, sum(each.memory_info().rss for each in (process, *children)))
        time.sleep(interval)
    _, status, usage = ended
    if status:
        sys.exit(f"{' '.join(command)} failed")
    return Cost(usage.ru_utime + usage.ru_stime, time.monotonic() - began, max(peak / 2**20, usage.ru_maxrss / 1024))
