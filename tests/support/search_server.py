"""Connects to the real search server in $TEST_SEARCH_SERVER, directly or through a relay that injects faults."""

import json
import os
import uuid

import urllib3

from sitecrawler.config.services import parse_endpoint
from tests.support.site import Reply, Site
from tests.support.user import require


class SearchServer:
    """Gives a test its own `alias` on the server, and on closing deletes every index whose name starts with it."""

    def __init__(self):
        self.url = os.environ.get("TEST_SEARCH_SERVER")
        require(self.url, "needs a search server: set TEST_SEARCH_SERVER, or use scripts/with-search-server")
        self.alias = f"test{uuid.uuid4().hex}"
        self._address = parse_endpoint(self.url, "TEST_SEARCH_SERVER", ca_file=os.environ.get("TEST_SEARCH_SERVER_CA"))
        self._pool = urllib3.PoolManager(
            ssl_context=self._address.create_ssl_context(), retries=False, timeout=60, maxsize=8
        )

    def send(self, method, path, body=b"", content_type="application/json"):
        headers = self._address.headers | {"Content-Type": content_type}
        return self._pool.request(method, self._address.url + path, body=body or None, headers=headers)

    def ask(self, method, path, body=None):
        reply = self.send(method, path, json.dumps(body).encode() if body else b"")
        assert reply.status < 300, reply.data
        return reply.json()

    def indices(self):
        return set(self.ask("GET", f"/{self.alias}*/_alias"))

    def count(self):
        return self.send("GET", f"/{self.alias}/_count").json().get("count")

    def close(self):
        for name in self.indices():
            self.ask("DELETE", f"/{name}")


class Relay(Site):
    """Forwards requests to the server, posing as Elasticsearch. `meddle` may return a response to send instead."""

    def __init__(self, server, tls=None):
        super().__init__(tls)
        self._server = server
        self._headers = {"X-Elastic-Product": "Elasticsearch"}
        self.meddle = lambda seen: None
        self.otherwise = lambda seen: self.meddle(seen) or self.forward(seen)

    def pose_as_opensearch(self):
        self._headers = {}
        self.pages["/"] = self.reply({"version": {"distribution": "opensearch"}})

    def forward(self, seen, body=None):
        content_type = "application/x-ndjson" if is_bulk(seen) else "application/json"
        reply = self._server.send(seen.method, seen.path, body or seen.body, content_type)
        return self.reply(reply.json(), reply.status)

    def reply(self, data, status=200):
        """Return a JSON response. As in Elasticsearch's `RestResponse.filterHeaders`, 401 and 403 name no product."""
        return Reply(json.dumps(data), status, {} if status in (401, 403) else self._headers, "application/json")

    def error(self, status, kind):
        return self.reply({"error": {"type": kind, "reason": "on purpose"}, "status": status}, status)

    def reject_items(self, get_status):
        """Reject each document of a bulk request for which `get_status` returns an HTTP status."""

        def meddle(seen):
            if not is_bulk(seen):
                return None
            lines = seen.body.splitlines(keepends=True)
            pairs = [
                (action + source, get_status(json.loads(source)))
                for action, source in zip(lines[::2], lines[1::2], strict=True)
            ]
            accepted = b"".join(pair for pair, status in pairs if not status)
            done = iter(json.loads(self.forward(seen, accepted).body)["items"] if accepted else [])
            error = {"type": "some_exception", "reason": "on purpose"}
            items = [{"index": {"status": status, "error": error}} if status else next(done) for _, status in pairs]
            return self.reply({"errors": True, "items": items})

        self.meddle = meddle


def is_bulk(seen):
    return seen.path.partition("?")[0].endswith("/_bulk")
