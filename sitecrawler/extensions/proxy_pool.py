"""Rotates requests over the user's proxies, and puts the proxies that fail in cooldown."""

import time
from collections import deque
from collections.abc import Callable, Hashable, Iterable
from dataclasses import dataclass

from sitecrawler.config.services import Endpoint
from sitecrawler.exceptions import ProxyLostError

_MIN_COOLDOWN_SECONDS, _MAX_COOLDOWN_SECONDS = 2, 300
# After a cooldown, a proxy gets one trial request. If no result is reported within this time, it gets another.
_TRIAL_SECONDS = 60
# When all proxies are in cooldown, the run does not wait for one that has failed this many times in a row.
_MAX_FAILURES = 3


@dataclass(slots=True)
class _Cooldown:
    reason: str
    failures: int
    started_at: float
    ends_at: float


class ProxyPool:
    """Hands out proxies round-robin, skipping those in cooldown. A cooldown applies to one site or to all."""

    def __init__(self, proxies: Iterable[Endpoint], clock: Callable[[], float] = time.monotonic) -> None:
        self._proxies = deque(proxies)
        self._clock = clock
        # The key is the proxy and the site, where None stands for all sites.
        self._cooldowns: dict[tuple[Endpoint, str | None], _Cooldown] = {}
        self._session_proxies: dict[Hashable, Endpoint] = {}

    def __len__(self) -> int:
        return len(self._proxies)

    def acquire(self, site: str, session: Hashable | None = None) -> Endpoint | None:
        """Return the next proxy for `site`, or None if all are in cooldown.

        A proxy that has just left a cooldown gets one trial request, and is then held back until that has a result. A
        `session` keeps its first proxy. If that one is in cooldown, this raises ProxyLostError once, and the next call
        gives the session another.
        """
        if proxy := self._session_proxies.get(session):
            if self._is_ready(proxy, site):
                return proxy
            del self._session_proxies[session]
            raise ProxyLostError
        for _ in range(len(self._proxies)):
            proxy = self._proxies[0]
            self._proxies.rotate(-1)
            if self._is_ready(proxy, site):
                for cooldown in self._get_cooldowns(proxy, site):
                    cooldown.ends_at = self._clock() + _TRIAL_SECONDS
                if session is not None:
                    self._session_proxies[session] = proxy
                return proxy
        return None

    def get_alternatives(self, proxy: Endpoint, site: str) -> list[Endpoint]:
        """Return the proxies other than `proxy` that are not in cooldown for `site`."""
        return [other for other in self._proxies if other != proxy and self._is_ready(other, site)]

    def start_cooldown(self, proxy: Endpoint, site: str | None, reason: str, sent_at: float) -> bool:
        """Put `proxy` in cooldown for `site`, or for all sites if that is None, after a request has failed.

        The cooldown doubles with each failure in a row, and True is returned only for the first. A failure is ignored
        if its request was sent, at `sent_at`, before the latest cooldown began.
        """
        previous, now = self._cooldowns.get((proxy, site)), self._clock()
        if previous and sent_at < previous.started_at:  # Requests that were in flight together count as one failure.
            return False
        failures = previous.failures + 1 if previous else 1
        # A proxy that hangs costs more to try than one that refuses, so the cooldown grows with the time lost.
        seconds = min(max(_MIN_COOLDOWN_SECONDS, now - sent_at) * 2 ** (failures - 1), _MAX_COOLDOWN_SECONDS)
        self._cooldowns[proxy, site] = _Cooldown(reason, failures, now, now + seconds)
        return previous is None

    def record_success(self, proxy: Endpoint, site: str | None, sent_at: float) -> None:
        """End the cooldowns of `proxy`, for `site` and for all sites, that began before a successful request was sent.

        With no `site`, the request only showed that the proxy is alive, so its cooldowns for single sites stay.
        """
        for key in ((proxy, None), (proxy, site)):
            if key in self._cooldowns and sent_at >= self._cooldowns[key].started_at:
                del self._cooldowns[key]

    def describe_exhaustion(self, site: str | None) -> list[str]:
        """Return a line for each proxy that says why it fails, or [] unless all have failed three times in a row.

        Failures for `site` and for all sites count, or only the latter if `site` is None.
        """
        lines = []
        for proxy in self._proxies:
            reasons = [c.reason for c in self._get_cooldowns(proxy, site) if c.failures >= _MAX_FAILURES]
            if not reasons:
                return []
            lines.append(f"{proxy.url}: {reasons[0]}")
        return sorted(lines)

    def _is_ready(self, proxy: Endpoint, site: str) -> bool:
        return all(cooldown.ends_at <= self._clock() for cooldown in self._get_cooldowns(proxy, site))

    def _get_cooldowns(self, proxy: Endpoint, site: str | None) -> list[_Cooldown]:
        return [self._cooldowns[key] for key in ((proxy, None), (proxy, site)) if key in self._cooldowns]
