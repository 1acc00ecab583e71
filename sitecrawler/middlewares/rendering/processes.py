"""Watches the processes of Playwright and Chromium from outside, since a busy page does not respond to Playwright."""

import time
from contextlib import suppress

import psutil  # type: ignore[import-untyped]

# V8's own limit covers only its heap, and not typed arrays or the DOM.
MAX_PAGE_MEMORY = 2**30
_CHECK_SECONDS = 0.3


class BrowserProcesses:
    """Tracks the Playwright driver that this process has just started, and kills a page that takes too much memory."""

    def __init__(self) -> None:
        drivers = (child for child in psutil.Process().children() if _has_argument(child, "run-driver"))
        self._driver = next(drivers, None)
        self._checked_at = 0.0
        self.kill_count = 0

    @property
    def is_driver_alive(self) -> bool:
        with suppress(psutil.Error):
            return self._driver is not None and self._driver.status() != psutil.STATUS_ZOMBIE
        return False

    def limit_memory(self) -> None:
        """Kill each renderer that is over the limit. Every page has its own, so the other pages go on."""
        if self._driver is None or time.monotonic() < self._checked_at + _CHECK_SECONDS:
            return
        self._checked_at = time.monotonic()
        with suppress(psutil.Error):
            for process in self._driver.children(recursive=True):
                with suppress(psutil.Error):
                    if process.memory_info().rss > MAX_PAGE_MEMORY and _has_argument(process, "--type=renderer"):
                        process.kill()
                        self.kill_count += 1


def _has_argument(process: psutil.Process, argument: str) -> bool:
    with suppress(psutil.Error):
        return argument in " ".join(process.cmdline())
    return False
