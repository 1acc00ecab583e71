"""The requests to Kibana, and what to tell the user when one fails."""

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
_MOST_BYTES = 10_000_000
_WHICH_URL = "Give the URL at which a browser shows Kibana, up to /app/. Kibana's usual port is 5601."
_HOW_TO_LOG_IN = "Put USER:PASSWORD@ before the host in the URL, or set SITECRAWLER_ELASTICSEARCH_API_KEY."


@dataclass(frozen=True, slots=True)
class _Answer:
    status: int
    headers: urllib3.HTTPHeaderDict
    body: object  # None unless it is JSON

    def find(self, path: str) -> Any:
        """None where the body has no such part: until it proves to be Kibana's, it may have any shape."""
        return jmespath.search(path, self.body)


def import_objects(kibana: Endpoint, objects: list[Json]) -> str:
    """Returns the URL of the dashboard among them."""
    _check_product(kibana)
    _check_space(kibana)
    file = ("sitecrawler.ndjson", "".join(f"{json.dumps(each)}\n" for each in objects), "application/ndjson")
    answer = _request(kibana, "POST", "/api/saved_objects/_import?overwrite=true", {"file": file})
    if answer.status != 200 or answer.find("success") is not True:
        raise SitecrawlerError(_why_not_imported(kibana, answer))

    # Where another space holds an id already, Kibana makes up a new one.
    new_id = answer.find("successResults[?type == 'dashboard'].destinationId | [0]")
    own_id = next(each["id"] for each in objects if each["type"] == "dashboard")
    return f"{kibana.url}/app/dashboards#/view/{quote(str(new_id or own_id), safe='')}"


def _check_product(kibana: Endpoint) -> None:
    """Refuses only what is surely wrong, because Kibana may withhold its version and a proxy the whole status."""
    answer = _request(kibana, "GET", "/api/status")
    if "osd-name" in answer.headers:
        raise SitecrawlerError(
            f"{kibana.url} is OpenSearch Dashboards, which cannot load Kibana's objects. "
            "Create an index pattern there instead, with the time field date."
        )
    if answer.find("error.root_cause") or str(answer.find("error")).startswith("no handler found"):
        raise SitecrawlerError(f"{kibana.url} is Elasticsearch or OpenSearch, not Kibana. {_WHICH_URL}")
    version = re.match(r"(\d{1,3})\.(\d{1,3})", str(answer.find("version.number")))
    if version and (int(version[1]), int(version[2])) < OLDEST_KIBANA:
        raise SitecrawlerError(
            f"Kibana at {kibana.url} is version {version[0]}, which is too old for the dashboard. "
            f"Upgrade it to {'.'.join(map(str, OLDEST_KIBANA))} or later."
        )


def _check_space(kibana: Endpoint) -> None:
    """Kibana checks that a space exists when a page is opened, but not when objects are imported."""
    if space := re.search(r"[^/]/s/([^/]+)$", kibana.url):
        answer = _request(kibana, "GET", f"/api/spaces/space/{space[1]}")
        if answer.find("statusCode") == 404:
            raise SitecrawlerError(f'Kibana has no space "{space[1]}" at {kibana.url}. Create it, or correct the URL.')


def _request(kibana: Endpoint, method: str, path: str, fields: Json | None = None) -> _Answer:
    try:
        with urllib3.PoolManager(ssl_context=kibana.create_ssl_context(), timeout=_TIMEOUT, retries=False) as pool:
            response = pool.request(
                method,
                kibana.url + path,
                fields=fields,
                headers=kibana.headers | {"kbn-xsrf": "true"},
                redirect=False,  # it would take the login to an address that the user did not give
                preload_content=False,
            )
            with response:
                content = response.read(_MOST_BYTES)
    except HTTPError as error:
        raise SitecrawlerError(_why_not_reached(kibana, error)) from None
    try:
        body = json.loads(content)
    except (ValueError, RecursionError):
        body = None
    return _Answer(response.status, response.headers, body)


def _why_not_reached(kibana: Endpoint, error: HTTPError) -> str:
    if isinstance(error, SSLError) and (reason := getattr(error.args[0], "verify_message", None)):
        return (
            f"The certificate of {kibana.url} is not trusted: {reason.rstrip('.')}. "
            "Use a host name that it is for, and set SITECRAWLER_ELASTICSEARCH_CA to the PEM file of its authority."
        )
    if isinstance(error, ReadTimeoutError):
        return f"{kibana.url} did not answer in time. Check Kibana's log, and try again."
    if isinstance(error, ConnectTimeoutError):  # which to urllib3 is any failure to connect
        reason = getattr(error.__cause__, "strerror", None) or "timed out"
        return f"Cannot reach Kibana at {kibana.url}: {reason}. Check that it is running, and the host and port."
    return f"Cannot talk to Kibana at {kibana.url}: {error}. Check the URL, and whether it takes http or https."


def _why_not_imported(kibana: Endpoint, answer: _Answer) -> str:
    if 300 <= answer.status < 400:
        # Without its query, where a secret may stand. A password is masked when the error is printed.
        target = re.split("[?#]", answer.headers.get("location", "another address"))[0]
        return (
            f"{kibana.url} redirects to {target}, which was not followed. If Kibana is there, give its URL. "
            "If that is a login page, give a URL of Kibana that takes a password or an API key."
        )
    if answer.status == 401:
        problem = "refused the login" if kibana.authorization else "needs a login"
        return f"{kibana.url} {problem} (HTTP 401). {_HOW_TO_LOG_IN}"
    if answer.status == 403:
        return (
            f"{kibana.url} does not allow the import (HTTP 403). "
            'Log in as a user with the Kibana privilege "Saved Objects Management: All" in this space.'
        )
    if answer.status in (502, 503, 504):
        return (
            f"Kibana at {kibana.url} is not ready (HTTP {answer.status}). "
            "Try again in a minute, and if this lasts, check that it can reach Elasticsearch."
        )
    if answer.find("success") is False:
        failures = answer.find("errors[].[type, id, error.message || error.type]") or []
        listed = "".join(f"\n  {kind} {name}: {reason}" for kind, name, reason in failures)
        return (
            f"Kibana at {kibana.url} did not import everything. Check its log, or delete these under "
            f"Stack Management > Saved Objects, and try again:{listed}"
        )
    if answer.status != 404 and answer.find("statusCode") and (message := answer.find("message")):
        return f"Kibana at {kibana.url} refused the import (HTTP {answer.status}): {message}\nIts log may say more."
    return f"{kibana.url} does not answer as Kibana does (HTTP {answer.status}). {_WHICH_URL}"
