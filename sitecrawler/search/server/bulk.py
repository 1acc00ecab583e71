"""Writes pages to a search server in bulk requests."""

import json
import time
from collections.abc import Iterable, Iterator
from typing import Any

from sitecrawler.search.index import Rejections
from sitecrawler.search.server.analysis import Json
from sitecrawler.search.server.client import SearchClient, SearchServerError, get_error_reason

# A server takes some seconds to analyze this much, and must do so within a request's time limit.
MAX_BULK_BYTES = 2_000_000
_RETRY_DELAYS = (0.2, 1, 3)
_TRANSIENT_STATUSES = (429, 500, 502, 503, 504)
# The server is at fault if every page of a request gets one of these. 403 is a write block, and 404 a deleted index.
_SERVER_FAULT_STATUSES = {403, 404, *_TRANSIENT_STATUSES}
_TOO_LARGE = 413
# A delete with an external version ignores require_alias, and creates a missing index, unless another action in its
# request requires the alias. This update of a document that never exists is such an action, and changes nothing.
_ALIAS_GUARD = b'{"update":{"_id":"alias-guard"}}\n{"doc":{}}\n'
# These map a page's id to its lines in a bulk request, and to the status and reason of its failure.
BulkActions = dict[int, bytes]
BulkFailures = dict[int, tuple[int, str]]


class BulkWriter:
    """Sends pages to a search server in bulk requests, retrying transient failures and splitting oversized requests.

    The official bulk helpers retry an item only after a 429, and fail on a request that is too large for a proxy.
    """

    def __init__(self, client: SearchClient, version: int, **params: str) -> None:
        """Prepare a write. `version` must exceed all earlier ones, so that a request that lands late undoes nothing."""
        self._client = client
        self._version = version
        self._params = params
        self.accepted = 0

    def send(self, changes: Iterable[tuple[int, Json | None]]) -> Rejections:
        """Index each document, or delete its page if it is None, and return the reason for each rejected page id.

        Raise SearchServerError if all pages of one request fail with statuses that blame the server.
        """
        rejections: Rejections = {}
        for actions in _build_requests(changes, self._version):
            failures = self._send_with_retries(actions)
            self.accepted += len(actions) - len(failures)
            if len(failures) == len(actions) and _is_server_fault([status for status, _ in failures.values()]):
                status, reason = failures.popitem()[1]
                raise SearchServerError(f"The search server accepts no pages: {status} {reason}", status)
            rejections |= {page_id: f"{status} {reason}" for page_id, (status, reason) in failures.items()}
        return rejections

    def _send_with_retries(self, actions: BulkActions) -> BulkFailures:
        permanent: BulkFailures = {}
        for delay in _RETRY_DELAYS:
            try:
                failures = self._send_once(actions)
            except SearchServerError as error:
                if error.status not in _TRANSIENT_STATUSES:
                    raise
            else:
                actions = {id_: actions[id_] for id_, (status, _) in failures.items() if status in _TRANSIENT_STATUSES}
                permanent |= {id_: failure for id_, failure in failures.items() if id_ not in actions}
                if not actions:
                    return permanent
            time.sleep(delay)
        return permanent | self._send_once(actions)

    def _send_once(self, actions: BulkActions) -> BulkFailures:
        """Send one bulk request, in halves if it is too large, and return `(status, reason)` by failed page id."""
        body = b"".join(actions.values())
        if all(lines.startswith(b'{"delete"') for lines in actions.values()):
            body += _ALIAS_GUARD
        try:
            response = self._client.call("bulk", body=body, **self._params)
        except SearchServerError as error:
            if error.status != _TOO_LARGE:
                raise
            if len(items := list(actions.items())) > 1:
                return self._send_once(dict(items[::2])) | self._send_once(dict(items[1::2]))
            return dict.fromkeys(actions, (_TOO_LARGE, "The page is too large for the server, or for its proxy."))
        outcomes = (result for item in response["items"] for kind, result in item.items() if kind != "update")
        results = zip(actions, outcomes, strict=True)
        return {id_: (result["status"], get_error_reason(result)) for id_, result in results if "error" in result}


def _is_server_fault(statuses: list[int]) -> bool:
    """Return True if the statuses of a wholly failed request blame the server, and not the pages.

    A single page with a 500 may be the cause itself, and must not block the pages behind it.
    """
    return _SERVER_FAULT_STATUSES.issuperset(statuses) and statuses != [500]


def _build_requests(changes: Iterable[tuple[int, Json | None]], version: int) -> Iterator[BulkActions]:
    """Group the changes into bulk requests of at most MAX_BULK_BYTES. A larger page gets a request of its own."""
    actions: BulkActions = {}
    size = 0
    for page_id, document in changes:
        target = {"_id": str(page_id), "version": version, "version_type": "external_gte"}
        lines = _to_ndjson({"index": target}, document) if document else _to_ndjson({"delete": target})
        if actions and size + len(lines) > MAX_BULK_BYTES:
            yield actions
            actions, size = {}, 0
        actions[page_id] = lines
        size += len(lines)
    if actions:
        yield actions


def _to_ndjson(*records: dict[str, Any]) -> bytes:
    lines = (json.dumps(record, ensure_ascii=False, separators=(",", ":")) + "\n" for record in records)
    return "".join(lines).encode(errors="replace")
