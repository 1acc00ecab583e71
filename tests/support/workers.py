"""Runs several real processes that share a crawl through Redis."""

import pytest

from tests.support.user import wait_until

KILLER = """
import os

class Pipeline:
    def process_item(self, item):
        if item.url.endswith({path!r}):
            os._exit(9)
        return item
"""


class Workers:
    """Starts and waits for real processes that share a crawl."""

    def __init__(self, user, redis):
        self._user, self._redis = user, redis
        user.env |= {"SITECRAWLER_REDIS": redis.url, "SITECRAWLER_LEASE_SECONDS": "2"}

    def start(self, count, *arguments):
        return [self._user.start("sitecrawler", *arguments) for _ in range(count)]

    def finish(self, processes, status=0):
        """Wait for the processes, and return their summaries."""
        return [self._user.wait(process, status).stderr for process in processes]

    def wait_for(self, count):
        """Block until `count` workers have joined. Called from a page's handler, it holds the crawl back."""
        client = self._redis.client
        wait_until(lambda: sum(map(client.zcard, client.keys("*:workers"))) >= count)

    def holds_a_lease(self, process):
        client = self._redis.client
        return any(f" {process.pid} " in name for key in client.keys("*:leases") for name in client.hvals(key))

    def run_until_one_survives(self, path, *arguments):
        """Start workers that die on storing `path` until one exits 0, and return how many died."""
        self._user.write("killer.py", KILLER.format(path=path))
        self._user.env["PYTHONPATH"] += f":{self._user.home}"
        self._user.env["SITECRAWLER_LEASE_SECONDS"] = "0.2"
        for deaths in range(8):
            (process,) = self.start(1, *arguments, "-s", 'ITEM_PIPELINES={"killer.Pipeline": 1}')
            process.communicate(timeout=120)
            if process.returncode == 0:
                return deaths
        return None


@pytest.fixture
def workers(user, redis):
    return Workers(user, redis)
