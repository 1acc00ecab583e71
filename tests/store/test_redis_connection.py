"""Tests which kinds of Redis server a connection accepts."""

import pytest

from sitecrawler.exceptions import ConfigError
from sitecrawler.store.redis_connection import RedisConnection


@pytest.mark.parametrize("mode", ["cluster", "sentinel"])
def test_a_redis_that_is_not_standalone_is_refused(redis, monkeypatch, mode):
    info = redis.client.info("server")
    assert info["redis_mode"] == "standalone"
    monkeypatch.setattr("redis.Redis.info", lambda *_: info | {"redis_mode": mode})
    with pytest.raises(ConfigError, match=f"in {mode} mode"):
        RedisConnection({"SITECRAWLER_REDIS": redis.url})


def test_a_login_that_may_not_ask_for_info_is_accepted(redis):
    redis.client.execute_command("ACL SETUSER default -info")
    connection = RedisConnection({"SITECRAWLER_REDIS": redis.url})
    connection.check_eviction_policy()
    assert connection.call(connection.client.ping)
