"""The work on a catalog as workers share it: a walk for each list, a fetch for each row, and one set of results."""

import hashlib
import json
from collections import Counter
from collections.abc import Callable, Iterable
from typing import TypeVar

from sitecrawler.config.catalog import ListCatalog
from sitecrawler.exceptions import LeasesLostError
from sitecrawler.lists.result import ListResult
from sitecrawler.lists.stop_reasons import StopReason
from sitecrawler.store.shared_queue import Acknowledgement, NewEntry, QueueEntry, QueueSpec, SharedQueue

Result = TypeVar("Result")

DEPTH = 1
# It is the store that knows what is owed. So a run that resumes another looks at every chore again.
_DONE = "done"

_SUMS = (
    "pages",
    "new",
    "failed",
    "unread_files",
    "lacking_images",
    "requests",
    "unreached",
    "first_tries_failed",
    "config_mismatches",
)


def terms_of(catalog: ListCatalog, *, is_full: bool) -> QueueSpec:
    """By the lists and not by their files, whose paths differ from one machine to the next."""
    sessions = sorted([(each.list_id, bool(each.login)) for each in session] for session in catalog.group_by_session())
    crawl = hashlib.sha256(json.dumps([sessions, is_full]).encode()).hexdigest()[:16]
    return QueueSpec(crawl, ", ".join(each.name for each in catalog.lists), DEPTH, _DONE)


def get_lease_key(list_id: str) -> str:
    return f"walk:{list_id}"


def rows_lane(list_id: str) -> str:
    return f"rows:{list_id}"


class Chores:
    def __init__(self, queue: SharedQueue, walks: Iterable[str]) -> None:
        self._queue = queue
        self._walks = [NewEntry(lane, lane, DEPTH, [lane]) for lane in walks]
        self._has_offered_walks = False
        self._told: Counter[str] = Counter()

    def lanes(self) -> list[str]:
        return self._in_step(lambda: self._queue.get_lanes(DEPTH))

    def claim(self, lane: str, limit: int = 1) -> list[QueueEntry]:
        return self._in_step(lambda: self._queue.claim(lane, DEPTH, limit))

    def settle(self, entries: list[QueueEntry], results: list[ListResult], found: Iterable[NewEntry] = ()) -> None:
        """With them goes what has been added to the `results` since."""
        facts, offers = Counter(dict(fact for result in results for fact in _facts(result))), list(found)
        news = {fact: count - self._told[fact] for fact, count in facts.items() if count != self._told[fact]}
        endings = [Acknowledgement(entry.key, DEPTH, _DONE, can_requeue=True) for entry in entries]
        self._in_step(lambda: self._queue.update(offers, endings, news))
        self._told.update(news)

    def conclude(self, results: Iterable[ListResult]) -> bool:
        """Whether all is done. If so, the `results` become those of all workers together."""
        if not (totals := self._in_step(lambda: self._queue.get_final_totals(DEPTH))):
            return False
        by_id = {result.config.list_id: result for result in results}
        for fact, count in totals.counters.items():
            list_id, kind, text = json.loads(fact)
            _take_in(by_id[list_id], kind, text, count)
        return True

    def _in_step(self, work: Callable[[], Result]) -> Result:
        """Lost leases cost only that some chores are done twice."""
        while True:
            try:
                if not self._has_offered_walks:
                    self._queue.update(self._walks, [], {})
                    self._has_offered_walks = True
                return work()
            except LeasesLostError:
                self._has_offered_walks = False


def _facts(result: ListResult) -> Iterable[tuple[str, int]]:
    facts = {("sum", name): getattr(result, name) for name in _SUMS}
    facts |= {("problem", problem): 1 for problem in result.problems}
    facts |= {("stop", result.stop_reason.name): 1} if result.stop_reason else {}
    return ((json.dumps([result.config.list_id, *fact]), count) for fact, count in facts.items())


def _take_in(result: ListResult, kind: str, text: str, count: int) -> None:
    if kind == "sum":
        setattr(result, text, count)
    elif kind == "problem":
        result.add_problem(text)
    else:
        result.stop_reason = StopReason[text]
