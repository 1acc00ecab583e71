"""Talks to Elasticsearch or OpenSearch through its official client, and turns its errors into messages."""

import importlib
import re
import ssl
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from operator import attrgetter
from typing import Any
from urllib.parse import quote

import urllib3

from sitecrawler.config.services import Endpoint
from sitecrawler.exceptions import MisconfiguredIndexError, StorageError, describe_missing_extra

_DETECTION_SECONDS = 5
_REQUEST_SECONDS = 30
# In its Elasticsearch 7 compatibility mode, OpenSearch omits "distribution" but keeps its tagline.
_OPENSEARCH = re.compile(rb'"distribution" *: *"opensearch"|"tagline" *: *"The OpenSearch')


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
                raise self._make_status_error(status, get_error_reason(getattr(error, "info", None))) from error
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


def _get_response_reason(response: urllib3.BaseHTTPResponse) -> str:
    """Return why a request failed: the error in its JSON body, or else its redirect target or its status text."""
    try:
        reason = get_error_reason(response.json())
    except ValueError:
        reason = ""
    return reason or response.headers.get("Location") or response.reason or ""


def get_error_reason(body: object) -> str:
    """Return the error's type and reason from the body of a failed request, or from a failed bulk item."""
    error = body.get("error") if isinstance(body, dict) else None
    if isinstance(error, dict):
        error = (error.get("root_cause") or [error])[0]
        return f"{error.get('type')}: {error.get('reason')}"[:500]
    return str(error or "")[:500]
