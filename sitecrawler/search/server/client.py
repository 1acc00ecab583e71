"""Talks to Elasticsearch or OpenSearch through its official client, for single calls and for bulk writes."""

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
from urllib.parse import quote

import urllib3

from sitecrawler.config.services import Endpoint
from sitecrawler.exceptions import MisconfiguredIndexError, StorageError, describe_missing_extra
from sitecrawler.search.index import Rejections
from sitecrawler.search.server.analysis import Json

# A server takes some seconds to analyze this much, and must do so within a request's time limit.
MAX_BULK_BYTES = 2_000_000

_DETECTION_SECONDS = 5
_REQUEST_SECONDS = 30
# In its Elasticsearch 7 compatibility mode, OpenSearch omits "distribution" but keeps its tagline.
_OPENSEARCH = re.compile(rb'"distribution" *: *"opensearch"|"tagline" *: *"The OpenSearch')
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


class SearchServerError(StorageError):
    """Reports a failed request to a search server. `status` is the HTTP status, or None if no response came."""

    def __init__(self, message: str, status: int | None = None) -> None:
        super().__init__(message)
        self.status = status


class SearchClient:
    """Calls a search server through the client library that fits it, and turns that library's errors into messages."""

    def __init__(self, endpoint: Endpoint, alias: str) -> None:
        self._endpoint = endpoint
        self._alias = alias
        self._url = endpoint.url

    def call(self, api: str, **arguments: Any) -> Any:
        """Call a method that both client libraries have, such as "indices.create", and return the JSON response."""
        client, error_types = self._client
        with self._translate_errors(*error_types):
            response = attrgetter(api)(client)(**arguments)
        body = getattr(response, "body", response)
        if not isinstance(body, dict):
            raise self._make_wrong_server_error()
        return body

    @cached_property
    def _client(self) -> tuple[Any, tuple[type[Exception], ...]]:
        """Create the official client, and return it with its exception types. It never retries: the next sync does."""
        url = urllib3.util.parse_url(self._url)
        # Neither client infers the port from the scheme.
        host = url._replace(port=url.port or (443 if url.scheme == "https" else 80)).url
        options: dict[str, Any] = {"headers": self._endpoint.headers, "max_retries": 0}
        if ssl_context := self._endpoint.create_ssl_context():
            options["ssl_context"] = ssl_context
        if self._is_elasticsearch():
            library = self._import_library("elasticsearch", extra="elasticsearch")
            client = library.Elasticsearch(host, request_timeout=_REQUEST_SECONDS, **options)
            return client, (library.ApiError, library.TransportError)
        library = self._import_library("opensearchpy", extra="opensearch")
        return library.OpenSearch(host, timeout=_REQUEST_SECONDS, **options), (library.OpenSearchException,)

    def _is_elasticsearch(self) -> bool:
        """Ask the server whether it is Elasticsearch (True) or OpenSearch (False), and raise if it is neither.

        A login with no cluster privilege may not read the root URL, and Elasticsearch strips its product header from a
        403. Such a login asks for the index's mapping instead, which succeeds even if the index is missing.
        """
        response = self._get("/")
        is_root_forbidden = response.status == 403 and b"security_exception" in response.data
        if is_root_forbidden:
            response = self._get(f"/{quote(self._alias)}/_mapping?ignore_unavailable=true")
        if response.status != 200:
            raise self._make_status_error(response.status, _get_response_reason(response))
        if response.headers.get("X-Elastic-Product") == "Elasticsearch":
            return True
        if is_root_forbidden or _OPENSEARCH.search(response.data):
            return False
        raise self._make_wrong_server_error()

    def _get(self, path: str) -> urllib3.BaseHTTPResponse:
        """Send a GET request in plain HTTP, because each official client refuses the other's server."""
        ssl_context = self._endpoint.create_ssl_context()
        with (
            self._translate_errors(urllib3.exceptions.HTTPError),
            urllib3.PoolManager(ssl_context=ssl_context, timeout=_DETECTION_SECONDS, retries=False) as pool,
        ):
            return pool.request("GET", self._url + path, headers=self._endpoint.headers)

    def _import_library(self, module: str, extra: str) -> Any:
        try:
            return importlib.import_module(module)
        except ImportError:
            raise MisconfiguredIndexError(describe_missing_extra(f"The server at {self._url}", extra)) from None

    @contextmanager
    def _translate_errors(self, *error_types: type[Exception]) -> Iterator[None]:
        try:
            yield
        except error_types as error:
            if isinstance(status := getattr(error, "status_code", None), int):
                raise self._make_status_error(status, _get_error_reason(getattr(error, "info", None))) from error
            raise self._make_connection_error(error) from error

    def _make_status_error(self, status: int, reason: str) -> StorageError:
        if status == 401:
            problem = "refused the" if self._endpoint.authorization else "needs a"
            return MisconfiguredIndexError(
                f"The search server at {self._url} {problem} password or API key (401). Put USER:PASSWORD@ before "
                "the host in SITECRAWLER_ELASTICSEARCH, or set SITECRAWLER_ELASTICSEARCH_API_KEY."
            )
        message = f"The search server at {self._url} answered {status} {reason}"
        return SearchServerError(message.strip(" .") + ".", status)

    def _make_connection_error(self, error: BaseException) -> StorageError:
        while cause := error.__cause__ or error.__context__:
            error = cause
        if isinstance(error, ssl.SSLCertVerificationError):
            reason = error.verify_message.rstrip(".")
            return MisconfiguredIndexError(
                f"The certificate of the search server at {self._url} is not trusted: {reason}. "
                "If it has a CA of its own, set SITECRAWLER_ELASTICSEARCH_CA to that CA's file."
            )
        reason = getattr(error, "strerror", None) or str(error)[:200]
        return SearchServerError(
            f"Cannot reach the search server at {self._url}: {reason.rstrip('.')}. "
            "Check that it runs, and that SITECRAWLER_ELASTICSEARCH has its host, its port, and http or https."
        )

    def _make_wrong_server_error(self) -> StorageError:
        return SearchServerError(
            f"The server at {self._url} is not Elasticsearch 8 or 9, or OpenSearch. Check SITECRAWLER_ELASTICSEARCH."
        )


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
        return {id_: (result["status"], _get_error_reason(result)) for id_, result in results if "error" in result}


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


def _get_response_reason(response: urllib3.BaseHTTPResponse) -> str:
    """Return why a request failed: the error in its JSON body, or else its redirect target or its status text."""
    try:
        reason = _get_error_reason(response.json())
    except ValueError:
        reason = ""
    return reason or response.headers.get("Location") or response.reason or ""


def _get_error_reason(body: object) -> str:
    """Return the error's type and reason from the body of a failed request, or from a failed bulk item."""
    error = body.get("error") if isinstance(body, dict) else None
    if isinstance(error, dict):
        error = (error.get("root_cause") or [error])[0]
        return f"{error.get('type')}: {error.get('reason')}"[:500]
    return str(error or "")[:500]
