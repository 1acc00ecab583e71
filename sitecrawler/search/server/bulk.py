"""Sends pages in bulk requests.

The clients' own helpers retry no item but a 429, and give up on a request that a proxy finds too large.
"""

import json
import time
from collections.abc import Iterable, Iterator
from typing import Any

from sitecrawler.items import Page
from sitecrawler.search.index import Refusals
from sitecrawler.search.server.connection import Connection, ServerError, reason_in
from sitecrawler.search.server.mapping import document

# A single page that is larger goes alone.
MOST_BYTES = 5_000_000
_PAUSES = (0.2, 1, 3)
_MAY_PASS = (429, 500, 502, 503, 504)
# When every page gets one of these. 403 is a block on writes, and 404 a deleted index.
_SERVER_FAULTS = {403, 404, *_MAY_PASS}
_TOO_LARGE = 413

# A page's id, and its lines in a request.
Actions = dict[int, bytes]
Failures = dict[int, tuple[int, str]]


class Bulk:
    def __init__(self, connection: Connection, version: int, **parameters: str) -> None:
        """`version` is above any earlier one, so that a request that was given up and lands late undoes nothing."""
        self._connection = connection
        self._version = version
        self._parameters = parameters
        self.accepted = 0

    def send(self, changes: Iterable[tuple[int, Page | None]]) -> Refusals:
        """Raises if the fault is the server's, and not that of single pages."""
        refusals: Refusals = {}
        for actions in _requests(changes, self._version):
            failures = self._send_patiently(actions)
            self.accepted += len(actions) - len(failures)
            if len(failures) == len(actions) and _is_the_servers_fault([status for status, _ in failures.values()]):
                status, reason = failures.popitem()[1]
                raise ServerError(f"The search server takes no pages: {status} {reason}", status)
            refusals |= {page_id: f"{status} {reason}" for page_id, (status, reason) in failures.items()}
        return refusals

    def _send_patiently(self, actions: Actions) -> Failures:
        refused: Failures = {}
        for pause in _PAUSES:
            try:
                failures = self._send(actions)
            except ServerError as error:
                if error.status not in _MAY_PASS:
                    raise
            else:
                refused |= {page_id: failure for page_id, failure in failures.items() if failure[0] not in _MAY_PASS}
                if not (actions := {page_id: actions[page_id] for page_id in failures.keys() - refused}):
                    return refused
            time.sleep(pause)
        return refused | self._send(actions)

    def _send(self, actions: Actions) -> Failures:
        try:
            reply = self._connection.call("bulk", body=b"".join(actions.values()), **self._parameters)
        except ServerError as error:
            if error.status == _TOO_LARGE and len(items := list(actions.items())) > 1:
                return self._send(dict(items[::2])) | self._send(dict(items[1::2]))
            if error.status == _TOO_LARGE:
                return dict.fromkeys(actions, (_TOO_LARGE, "The page is too large for the server, or for its proxy."))
            raise
        outcomes = zip(actions, (outcome for item in reply["items"] for outcome in item.values()), strict=True)
        return {page_id: (each["status"], reason_in(each)) for page_id, each in outcomes if "error" in each}


def _is_the_servers_fault(statuses: list[int]) -> bool:
    """A lone 500 may be the page's doing, and must not hold up those behind it."""
    return _SERVER_FAULTS.issuperset(statuses) and statuses != [500]


def _requests(changes: Iterable[tuple[int, Page | None]], version: int) -> Iterator[Actions]:
    actions: Actions = {}
    size = 0
    for page_id, page in changes:
        target = {"_id": str(page_id), "version": version, "version_type": "external_gte"}
        lines = _line({"index": target}) + _line(document(page_id, page)) if page else _line({"delete": target})
        if actions and size + len(lines) > MOST_BYTES:
            yield actions
            actions, size = {}, 0
        actions[page_id] = lines
        size += len(lines)
    if actions:
        yield actions


def _line(record: dict[str, Any]) -> bytes:
    return json.dumps(record, ensure_ascii=False, separators=(",", ":")).encode(errors="replace") + b"\n"
