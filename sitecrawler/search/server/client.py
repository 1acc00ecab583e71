"""Reaches a search server through its maker's own client, and puts that client's failures into words."""

import importlib
import json
import re
import ssl
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import cached_property
from operator import attrgetter
from typing import Any

import urllib3

from sitecrawler.config.services import Endpoint
from sitecrawler.exceptions import MisconfiguredIndexError, StorageError, describe_missing_extra
from sitecrawler.items import Page
from sitecrawler.search.index import Rejections
from sitecrawler.search.server.mapping import build_document

_GREETING_SECONDS = 5
_REQUEST_SECONDS = 30
# When told to pass for Elasticsearch 7, it drops the first and keeps the second.
_OPENSEARCH = re.compile(rb'"distribution" *: *"opensearch"|"tagline" *: *"The OpenSearch')


class SearchServerError(StorageError):
    """`status` is None if no answer came."""

    def __init__(self, message: str, status: int | None = None) -> None:
        super().__init__(message)
        self.status = status


class SearchClient:
    def __init__(self, address: Endpoint) -> None:
        self._address = address

    def call(self, api: str, **arguments: Any) -> Any:
        """The reply to a method that both clients have, such as "indices.create"."""
        client, failures = self._client
        with self._explained(*failures):
            reply = attrgetter(api)(client)(**arguments)
        reply = getattr(reply, "body", reply)
        if not isinstance(reply, dict):
            raise self._is_no_search_server()
        return reply

    @cached_property
    def _client(self) -> tuple[Any, tuple[type[Exception], ...]]:
        """With the exceptions that it raises. It does not retry: the outbox does."""
        address = self._address
        url = urllib3.util.parse_url(address.url)
        # Neither client takes the port from the scheme.
        host = url._replace(port=url.port or (443 if url.scheme == "https" else 80)).url
        options: dict[str, Any] = {"headers": address.headers, "max_retries": 0}
        if tls := address.create_ssl_context():
            options["ssl_context"] = tls
        if self._is_elasticsearch():
            library = self._import("elasticsearch", extra="elasticsearch")
            client = library.Elasticsearch(host, request_timeout=_REQUEST_SECONDS, **options)
            return client, (library.ApiError, library.TransportError)
        library = self._import("opensearchpy", extra="opensearch")
        return library.OpenSearch(host, timeout=_REQUEST_SECONDS, **options), (library.OpenSearchException,)

    def _is_elasticsearch(self) -> bool:
        """Asked without either client, since each refuses the other's server."""
        address = self._address
        with (
            self._explained(urllib3.exceptions.HTTPError),
            urllib3.PoolManager(
                ssl_context=address.create_ssl_context(), timeout=_GREETING_SECONDS, retries=False
            ) as pool,
        ):
            reply = pool.request("GET", f"{address.url}/", headers=address.headers)
        # A user whose rights end at the index may not see the greeting, and needs nothing else from it.
        may_not_look = reply.status == 403 and b"security_exception" in reply.data
        if reply.status != 200 and not may_not_look:
            raise self._refusal(reply.status, reply.headers.get("Location") or reply.reason or "")
        if reply.headers.get("X-Elastic-Product") == "Elasticsearch":
            return True
        if may_not_look or _OPENSEARCH.search(reply.data):
            return False
        raise self._is_no_search_server()

    def _import(self, module: str, extra: str) -> Any:
        try:
            return importlib.import_module(module)
        except ImportError:
            raise MisconfiguredIndexError(describe_missing_extra(f"The server at {self._address.url}", extra)) from None

    @contextmanager
    def _explained(self, *failures: type[Exception]) -> Iterator[None]:
        try:
            yield
        except failures as error:
            if isinstance(status := getattr(error, "status_code", None), int):
                raise self._refusal(status, _get_error_reason(getattr(error, "info", None))) from error
            raise self._silence(error) from error

    def _refusal(self, status: int, reason: str) -> StorageError:
        url = self._address.url
        if status == 401:
            return MisconfiguredIndexError(
                f"The search server at {url} {'refused the' if self._address.authorization else 'wants a'} "
                "password or API key (401). Put USER:PASSWORD@ before the host in SITECRAWLER_ELASTICSEARCH, "
                "or set SITECRAWLER_ELASTICSEARCH_API_KEY."
            )
        return SearchServerError(f"The search server at {url} answered {status} {reason}".strip(" .") + ".", status)

    def _silence(self, error: BaseException) -> StorageError:
        url = self._address.url
        while cause := error.__cause__ or error.__context__:
            error = cause
        if isinstance(error, ssl.SSLCertVerificationError):
            return MisconfiguredIndexError(
                f"The certificate of the search server at {url} is not trusted: {error.verify_message.rstrip('.')}. "
                "If it has a CA of its own, set SITECRAWLER_ELASTICSEARCH_CA to that CA's file."
            )
        reason = getattr(error, "strerror", None) or str(error)[:200]
        return SearchServerError(
            f"Cannot reach the search server at {url}: {reason.rstrip('.')}. "
            "Check that it runs, and that SITECRAWLER_ELASTICSEARCH has its host, its port, and http or https."
        )

    def _is_no_search_server(self) -> StorageError:
        return SearchServerError(
            f"What answers at {self._address.url} is not Elasticsearch 8 or 9, or OpenSearch. "
            "Check SITECRAWLER_ELASTICSEARCH."
        )


def _get_error_reason(reply: object) -> str:
    """Of a failed request, or of a failed item in a bulk request."""
    error = reply.get("error") if isinstance(reply, dict) else None
    if isinstance(error, dict):
        error = (error.get("root_cause") or [error])[0]
        return f"{error.get('type')}: {error.get('reason')}"[:500]
    return str(error or "")[:500]


# MERGED search.server.bulk: Sends pages in bulk requests.
#
# The clients' own helpers retry no item but a 429, and give up on a request that a proxy finds too large.


# A single page that is larger goes alone.
MAX_BULK_BYTES = 5_000_000
_PAUSES = (0.2, 1, 3)
_MAY_PASS = (429, 500, 502, 503, 504)
# When every page gets one of these. 403 is a block on writes, and 404 a deleted index.
_SERVER_FAULTS = {403, 404, *_MAY_PASS}
_TOO_LARGE = 413

# A page's id, and its lines in a request.
Actions = dict[int, bytes]
Failures = dict[int, tuple[int, str]]


class BulkWriter:
    def __init__(self, connection: SearchClient, version: int, **parameters: str) -> None:
        """`version` is above any earlier one, so that a request that was given up and lands late undoes nothing."""
        self._connection = connection
        self._version = version
        self._parameters = parameters
        self.accepted = 0

    def send(self, changes: Iterable[tuple[int, Page | None]]) -> Rejections:
        """Raises if the fault is the server's, and not that of single pages."""
        refusals: Rejections = {}
        for actions in _requests(changes, self._version):
            failures = self._send_patiently(actions)
            self.accepted += len(actions) - len(failures)
            if len(failures) == len(actions) and _is_the_servers_fault([status for status, _ in failures.values()]):
                status, reason = failures.popitem()[1]
                raise SearchServerError(f"The search server takes no pages: {status} {reason}", status)
            refusals |= {page_id: f"{status} {reason}" for page_id, (status, reason) in failures.items()}
        return refusals

    def _send_patiently(self, actions: Actions) -> Failures:
        refused: Failures = {}
        for pause in _PAUSES:
            try:
                failures = self._send(actions)
            except SearchServerError as error:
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
        except SearchServerError as error:
            if error.status == _TOO_LARGE and len(items := list(actions.items())) > 1:
                return self._send(dict(items[::2])) | self._send(dict(items[1::2]))
            if error.status == _TOO_LARGE:
                return dict.fromkeys(actions, (_TOO_LARGE, "The page is too large for the server, or for its proxy."))
            raise
        outcomes = zip(actions, (outcome for item in reply["items"] for outcome in item.values()), strict=True)
        return {page_id: (each["status"], _get_error_reason(each)) for page_id, each in outcomes if "error" in each}


def _is_the_servers_fault(statuses: list[int]) -> bool:
    """A lone 500 may be the page's doing, and must not hold up those behind it."""
    return _SERVER_FAULTS.issuperset(statuses) and statuses != [500]


def _requests(changes: Iterable[tuple[int, Page | None]], version: int) -> Iterator[Actions]:
    actions: Actions = {}
    size = 0
    for page_id, page in changes:
        target = {"_id": str(page_id), "version": version, "version_type": "external_gte"}
        lines = _line({"index": target}) + _line(build_document(page_id, page)) if page else _line({"delete": target})
        if actions and size + len(lines) > MAX_BULK_BYTES:
            yield actions
            actions, size = {}, 0
        actions[page_id] = lines
        size += len(lines)
    if actions:
        yield actions


def _line(record: dict[str, Any]) -> bytes:
    return json.dumps(record, ensure_ascii=False, separators=(",", ":")).encode(errors="replace") + b"\n"
