"""Connects to Redis through scrapy-redis, and translates its errors into messages for the user."""

import json
from collections.abc import Callable, Mapping
from importlib.resources import files
from typing import TYPE_CHECKING, Any, TypeVar

from sitecrawler.config.environment import get_redis_setting
from sitecrawler.config.services import ServiceUrl
from sitecrawler.exceptions import ConfigError, OutageError, StorageError, describe_missing_extra
from sitecrawler.store.retry import retry_on_outage

if TYPE_CHECKING:
    from redis.commands.core import Script

Result = TypeVar("Result")

KEY_PREFIX = "sitecrawler"


def uses_redis(settings: Mapping[Any, Any]) -> bool:
    """Return True if the settings name a Redis, which makes workers share their queues and rate limits."""
    return bool(get_redis_setting(settings)[1])


class RedisConnection:
    """Holds a Redis client, and runs calls on it with error translation and retries."""

    def __init__(self, settings: Mapping[Any, Any]) -> None:
        """Connect to the Redis in the settings. Fail at once if it does not answer, since its URL may be wrong."""
        self._setting, text = get_redis_setting(settings)
        url = ServiceUrl.parse(text)
        self.name = url.without_login.partition("?")[0]
        self.client = _create_client(url.escaped, self._setting, settings)
        try:
            self.call(self.client.ping)
            mode = self.call(lambda: self._read_info("server")).get("redis_mode")
        except OutageError as error:
            raise StorageError(f"{error}\nStart it, or correct {self._setting}.") from error
        except TypeError as error:
            reason = str(error).rpartition("() ")[2]
            raise ConfigError(f"Bad option in {self._setting} or REDIS_PARAMS: {reason}") from None
        if mode in ("cluster", "sentinel"):
            raise ConfigError(f"Redis at {self.name} is in {mode} mode. Give {self._setting} a standalone server.")

    def load_script(self, name: str) -> "Script":
        """Register the Lua script in this package's file `name`, and return a callable that runs it."""
        script: Script = self.client.register_script(files(__package__).joinpath(name).read_text())
        return script

    def check_eviction_policy(self) -> None:
        """Raise ConfigError if Redis may evict any key, because a crawl whose queue is evicted would look finished."""
        limits = self.call_with_retry(lambda: self._read_info("memory"))
        if limits.get("maxmemory") and (policy := limits.get("maxmemory_policy", "")).startswith("allkeys"):
            raise ConfigError(
                f"Redis at {self.name} has maxmemory-policy {policy}, and may drop the queue. Set it to noeviction."
            )

    def call_with_retry(self, work: Callable[[], Result]) -> Result:
        """Return `work()` with Redis errors translated, retrying while Redis is down. It must be idempotent."""
        return retry_on_outage(lambda: self.call(work))

    def call(self, work: Callable[[], Result]) -> Result:
        """Run `work` once. Turn a Redis error into a StorageError, or into an OutageError if a retry may help."""
        from redis import exceptions

        try:
            return work()
        except exceptions.AuthenticationError as error:
            raise StorageError(f"Redis at {self.name} refused the login: {error}\nCorrect {self._setting}.") from error
        except (exceptions.ConnectionError, exceptions.TimeoutError, exceptions.ReadOnlyError) as error:
            raise OutageError(f"Redis at {self.name} cannot be reached: {error}") from error
        except exceptions.RedisError as error:
            if str(error).startswith("BUSY "):  # Some client's script has run for over five seconds.
                raise OutageError(f"Redis at {self.name} is busy with a long script.") from error
            raise StorageError(f"Redis at {self.name} failed: {error}") from error

    def _read_info(self, section: str) -> dict[str, Any]:
        from redis.exceptions import ResponseError

        try:
            return dict(self.client.info(section))
        except ResponseError:  # A hosted Redis may not allow INFO.
            return {}


def _create_client(url: str, setting: str, settings: Mapping[Any, Any]) -> Any:
    try:
        from redis.backoff import NoBackoff
        from redis.retry import Retry
        from scrapy_redis import defaults, get_redis
    except ImportError as error:
        raise ConfigError(describe_missing_extra(setting, "redis")) from error
    # One immediate retry replaces a stale connection. Longer outages are left to `retry_on_outage`.
    overrides = {"url": url, "retry": Retry(NoBackoff(), 1), "decode_responses": True}
    try:
        return get_redis(**defaults.REDIS_PARAMS | _get_user_params(settings) | overrides)
    except ValueError:
        raise ConfigError(f"Bad {setting}: expected a URL such as redis://:PASSWORD@host:6379/0") from None


def _get_user_params(settings: Mapping[Any, Any]) -> dict[str, Any]:
    params = settings.get("REDIS_PARAMS") or {}
    try:
        return dict(json.loads(params) if isinstance(params, str) else params)
    except (ValueError, TypeError):
        raise ConfigError('Bad REDIS_PARAMS: expected JSON such as {"socket_timeout": 10}') from None
