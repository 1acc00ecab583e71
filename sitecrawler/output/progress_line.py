"""Progress on standard error: one live line on a terminal, a plain line now and then elsewhere."""

import shutil
import sys
import time

from sitecrawler.output.terminal import say

_ERASE_LINE = "\x1b[K"


class ProgressLine:
    def __init__(self) -> None:
        self.is_live = sys.stderr.isatty()
        self.seconds_between = 0.25 if self.is_live else 10
        self._shown_at = time.monotonic()

    def show_if_due(self, line: str) -> None:
        if time.monotonic() - self._shown_at >= self.seconds_between:
            self._shown_at = time.monotonic()
            self.show(line)

    def show(self, line: str) -> None:
        if self.is_live:
            # The cursor waits at the start of the line, so that a log message overwrites it.
            width = shutil.get_terminal_size().columns - 1
            print(f"{line[:width]}{_ERASE_LINE}", end="\r", file=sys.stderr, flush=True)
        else:
            say(line)

    def erase(self) -> None:
        if self.is_live:
            print(_ERASE_LINE, end="", file=sys.stderr, flush=True)
