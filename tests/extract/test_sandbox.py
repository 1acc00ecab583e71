"""Tests that the sandbox limits each call and recovers when its child dies."""

import asyncio
import os

from sitecrawler.exceptions import PageError
from sitecrawler.extract.sandbox import Sandbox


def test_call_that_exceeds_a_limit_or_crashes_does_not_affect_other_calls():
    calls = [(len, "a"), (sum, range(10**12)), (len, "ab"), (bytearray, 10**9), (os._exit, 9), (int, "x"), (len, "abc")]

    async def run_all():
        sandbox = Sandbox(megabytes=200, cpu_seconds=0.5)
        results = await asyncio.gather(*(sandbox.run(*call) for call in calls), return_exceptions=True)
        await sandbox.close()
        return [str(result).partition(":")[0] if isinstance(result, PageError) else result for result in results]

    assert asyncio.run(run_all()) == [
        1,
        "parsing took more than 0.5 seconds",
        2,
        "parsing took more than 200 MB",
        "parsing crashed (status 9)",
        "reading it failed",
        3,
    ]
