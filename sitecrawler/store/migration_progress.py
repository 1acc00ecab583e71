"""Runs the steps of a migration, and shows on standard error how far it is."""

import threading
import time
from collections.abc import Callable, Sequence
from typing import NamedTuple

from sqlalchemy import Connection

from sitecrawler.formatting import ProgressLine, format_duration, print_message

# A migration that ends within this time prints only its title.
QUIET_SECONDS = 2.0
_POLL_SECONDS = 0.1


class Step(NamedTuple):
    """Holds one step of a migration, with the words that describe it to the user."""

    description: str
    run: Callable[[Connection], None]


def run_with_progress(connection: Connection, title: str, steps: Sequence[Step]) -> None:
    """Print `title` and run the steps. If they take long, show the present step and the time so far.

    A thread shows that, because a step may be one statement that runs for minutes.
    """
    line, has_ended, started_at = ProgressLine(), threading.Event(), time.monotonic()
    current, shown = 0, None

    def report() -> None:
        nonlocal shown
        has_ended.wait(QUIET_SECONDS)
        while not has_ended.is_set():
            number, elapsed = current, format_duration(time.monotonic() - started_at)
            show = line.show_if_due if number == shown else line.show
            show(f"Upgrading, step {number + 1} of {len(steps)}: {steps[number].description} ({elapsed})")
            shown = number
            has_ended.wait(_POLL_SECONDS)

    print_message(title)
    reporter = threading.Thread(target=report, daemon=True)
    reporter.start()
    try:
        for number, step in enumerate(steps):
            current = number
            step.run(connection)
    finally:
        has_ended.set()
        reporter.join()
        line.erase()
    if shown is not None:
        print_message(f"Upgraded in {format_duration(time.monotonic() - started_at)}.")
