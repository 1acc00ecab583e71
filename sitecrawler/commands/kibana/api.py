"""Imports saved objects through Kibana's HTTP API, and explains to the user why an import failed."""

import json
import re
from dataclasses import dataclass
from typing import Any
from urllib.parse import quote

import jmespath
import urllib3
from urllib3.exceptions import ConnectTimeoutError, HTTPError, ReadTimeoutError, SSLError

from sitecrawler.commands.kibana.saved_objects import OLDEST_KIBANA, Json
from sitecrawler.config.services import Endpoint
from sitecrawler.exceptions import SitecrawlerError

_TIMEOUT = urllib3.Timeout(connect=10, read=60)
_MAX_RESPONSE_BYTES = 10_000_000
_URL_ADVICE = "Give the URL at which a browser shows Kibana, up to /app/. Kibana's usual port is 5601."
_LOGIN_ADVICE = "Put USER:PASSWORD@ before the host in the URL, or set SITECRAWLER_ELASTICSEARCH_API_KEY."


@dataclass(frozen=True, slots=True)
class _KibanaResponse:
    status: int
    headers: urllib3.HTTPHeaderDict
    body: object  # This is the parsed JSON, or None if the body is not JSON.

    def find(self, path: str) -> Any:
        """Return the body's value at a JMESPath, or None. The server may not be Kibana, so any shape is possible."""
        return jmespath.search(path, self.body)


def import_objects(kibana: Endpoint, objects: list[Json]) -> str:
    """Import saved objects into Kibana, overwriting earlier ones, and return the URL of the dashboard among them.

    Raise SitecrawlerError, with advice, if the server is not a suitable Kibana or the import fails.
    """
    _check_product(kibana)
    _check_space(kibana)
    file = ("sitecrawler.ndjson", "".join(f"{json.dumps(saved)}\n" for saved in objects), "application/ndjson")
    response = _request(kibana, "POST", "/api/saved_objects/_import?overwrite=true", {"file": file})
    if response.status != 200 or response.find("success") is not True:
        raise SitecrawlerError(_describe_import_error(kibana, response))

    # Kibana assigns a new id if another space already has an object with ours.
    new_id = response.find("successResults[?type == 'dashboard'].destinationId | [0]")
    own_id = next(saved["id"] for saved in objects if saved["type"] == "dashboard")
    return f"{kibana.url}/app/dashboards#/view/{quote(str(new_id or own_id), safe='')}"


def _check_product(kibana: Endpoint) -> None:
    """Raise if the server is certainly not Kibana, or is too old.

    An unclear response passes, because Kibana may hide its version and a proxy may hide the whole status page.
    """
    response = _request(kibana, "GET", "/api/status")
    if "osd-name" in response.headers:
        raise SitecrawlerError(
            f"{kibana.url} is OpenSearch Dashboards, which cannot load Kibana's objects. "
            "Create an index pattern there instead, with the time field date."
        )
    if response.find("error.root_cause") or str(response.find("error")).startswith("no handler found"):
        raise SitecrawlerError(f"{kibana.url} is Elasticsearch or OpenSearch, not Kibana. {_URL_ADVICE}")
    version = re.match(r"(\d{1,3})\.(\d{1,3})", str(response.find("version.number")))
    if version and (int(version[1]), int(version[2])) < OLDEST_KIBANA:
        raise SitecrawlerError(
            f"Kibana at {kibana.url} is version {version[0]}, which is too old for the dashboard. "
            f"Upgrade it to {'.'.join(map(str, OLDEST_KIBANA))} or later."
        )


def _check_space(kibana: Endpoint) -> None:
    """Raise if the URL names a Kibana space that does not exist. Kibana's import does not check that itself."""
    if space := re.search(r"[^/]/s/([^/]+)$", kibana.url):
        response = _request(kibana, "GET", f"/api/spaces/space/{space[1]}")
        if response.find("statusCode") == 404:
            raise SitecrawlerError(f'Kibana has no space "{space[1]}" at {kibana.url}. Create it, or correct the URL.')


def _request(kibana: Endpoint, method: str, path: str, fields: Json | None = None) -> _KibanaResponse:
    try:
        with urllib3.PoolManager(ssl_context=kibana.create_ssl_context(), timeout=_TIMEOUT, retries=False) as pool:
            raw = pool.request(
                method,
                kibana.url + path,
                fields=fields,
                headers=kibana.headers | {"kbn-xsrf": "true"},
                redirect=False,  # A redirect would send the login to a URL that the user did not give.
                preload_content=False,
            )
            with raw:
                content = raw.read(_MAX_RESPONSE_BYTES)
    except HTTPError as error:
        raise SitecrawlerError(_describe_connection_error(kibana, error)) from None
    try:
        body = json.loads(content)
    except (ValueError, RecursionError):
        body = None
    return _KibanaResponse(raw.status, raw.headers, body)


def _describe_connection_error(kibana: Endpoint, error: HTTPError) -> str:
    if isinstance(error, SSLError) and (reason := getattr(error.args[0], "verify_message", None)):
        return (
            f"The certificate of {kibana.url} is not trusted: {reason.rstrip('.')}. "
            "Use a host name that it is for, and set SITECRAWLER_ELASTICSEARCH_CA to the PEM file of its authority."
        )
    if isinstance(error, ReadTimeoutError):
        return f"{kibana.url} did not answer in time. Check Kibana's log, and try again."
    if isinstance(error, ConnectTimeoutError):  # urllib3 uses this for any failure to connect.
        reason = getattr(error.__cause__, "strerror", None) or "timed out"
        return f"Cannot reach Kibana at {kibana.url}: {reason}. Check that it is running, and the host and port."
    return f"Cannot talk to Kibana at {kibana.url}: {error}. Check the URL, and whether it takes http or https."


def _describe_import_error(kibana: Endpoint, response: _KibanaResponse) -> str:
    if 300 <= response.status < 400:
        # The query is dropped, since it may hold a secret. A password is masked when the error is printed.
        target = re.split("[?#]", response.headers.get("location", "another address"))[0]
        return (
            f"{kibana.url} redirects to {target}, which was not followed. If Kibana is there, give its URL. "
            "If that is a login page, give a URL of Kibana that takes a password or an API key."
        )
    if response.status == 401:
        problem = "refused the login" if kibana.authorization else "needs a login"
        return f"{kibana.url} {problem} (HTTP 401). {_LOGIN_ADVICE}"
    if response.status == 403:
        return (
            f"{kibana.url} does not allow the import (HTTP 403). "
            'Log in as a user with the Kibana privilege "Saved Objects Management: All" in this space.'
        )
    if response.status in (502, 503, 504):
        return (
            f"Kibana at {kibana.url} is not ready (HTTP {response.status}). "
            "Try again in a minute, and if this lasts, check that it can reach Elasticsearch."
        )
    if response.find("success") is False:
        failures = response.find("errors[].[type, id, error.message || error.type]") or []
        listed = "".join(f"\n  {kind} {name}: {reason}" for kind, name, reason in failures)
        return (
            f"Kibana at {kibana.url} did not import everything. Check its log, or delete these under "
            f"Stack Management > Saved Objects, and try again:{listed}"
        )
    if response.status != 404 and response.find("statusCode") and (message := response.find("message")):
        return f"Kibana at {kibana.url} refused the import (HTTP {response.status}): {message}\nIts log may say more."
    return f"{kibana.url} does not answer as Kibana does (HTTP {response.status}). {_URL_ADVICE}"
