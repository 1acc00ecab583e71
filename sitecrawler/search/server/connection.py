"""Reaches a search server through its maker's own client, and puts that client's failures into words."""

import importlib
import re
import ssl
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from operator import attrgetter
from typing import Any

import urllib3

from sitecrawler.config.server import Address
from sitecrawler.errors import MisconfiguredIndexError, StorageError, needs_extra

_GREETING_SECONDS = 5
_REQUEST_SECONDS = 30
# When told to pass for Elasticsearch 7, it drops the first and keeps the second.
_OPENSEARCH = re.compile(rb'"distribution" *: *"opensearch"|"tagline" *: *"The OpenSearch')


class ServerError(StorageError):
    """`status` is None if no answer came."""

    def __init__(self, message: str, status: int | None = None) -> None:
        super().__init__(message)
        self.status = status


class Connection:
    def __init__(self, address: Address) -> None:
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
        if tls := address.tls():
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
            urllib3.PoolManager(ssl_context=address.tls(), timeout=_GREETING_SECONDS, retries=False) as pool,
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
            raise MisconfiguredIndexError(needs_extra(f"The server at {self._address.url}", extra)) from None

    @contextmanager
    def _explained(self, *failures: type[Exception]) -> Iterator[None]:
        try:
            yield
        except failures as error:
            if isinstance(status := getattr(error, "status_code", None), int):
                raise self._refusal(status, reason_in(getattr(error, "info", None))) from error
            raise self._silence(error) from error

    def _refusal(self, status: int, reason: str) -> StorageError:
        url = self._address.url
        if status == 401:
            return MisconfiguredIndexError(
                f"The search server at {url} {'refused the' if self._address.authorization else 'wants a'} "
                "password or API key (401). Put USER:PASSWORD@ before the host in SITECRAWLER_ELASTICSEARCH, "
                "or set SITECRAWLER_ELASTICSEARCH_API_KEY."
            )
        return ServerError(f"The search server at {url} answered {status} {reason}".strip(" .") + ".", status)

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
        return ServerError(
            f"Cannot reach the search server at {url}: {reason.rstrip('.')}. "
            "Check that it runs, and that SITECRAWLER_ELASTICSEARCH has its host, its port, and http or https."
        )

    def _is_no_search_server(self) -> StorageError:
        return ServerError(
            f"What answers at {self._address.url} is not Elasticsearch 8 or 9, or OpenSearch. "
            "Check SITECRAWLER_ELASTICSEARCH."
        )


def reason_in(reply: object) -> str:
    """Of a failed request, or of a failed item in a bulk request."""
    error = reply.get("error") if isinstance(reply, dict) else None
    if isinstance(error, dict):
        error = (error.get("root_cause") or [error])[0]
        return f"{error.get('type')}: {error.get('reason')}"[:500]
    return str(error or "")[:500]
