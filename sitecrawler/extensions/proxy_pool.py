"""Hands out proxies in turn, and rests those that fail."""

import time
from collections import deque
from collections.abc import Callable, Hashable, Iterable
from dataclasses import dataclass

from sitecrawler.config.services import Endpoint
from sitecrawler.exceptions import ProxyLostError

_FIRST_REST, _LONGEST_REST = 2, 300
# After a rest a proxy gets one request. If nothing is heard of that for so long, it gets another.
_TRIAL = 60
# With every proxy at rest, one that has failed this often in a row is not waited for.
_MOST_FAILURES = 3


@dataclass(slots=True)
class _Rest:
    reason: str
    failures: int
    since: float
    until: float


class ProxyPool:
    def __init__(self, proxies: Iterable[Endpoint], clock: Callable[[], float] = time.monotonic) -> None:
        self._proxies = deque(proxies)
        self._clock = clock
        # From one site, or with None from all.
        self._rests: dict[tuple[Endpoint, str | None], _Rest] = {}
        self._sessions: dict[Hashable, Endpoint] = {}

    def __len__(self) -> int:
        return len(self._proxies)

    def acquire(self, site: str, session: Hashable | None = None) -> Endpoint | None:
        """None if all are at rest. Raises ProxyLostError, once, if the session's own is."""
        if kept := self._sessions.get(session):
            if self._is_ready(kept, site):
                return kept
            del self._sessions[session]
            raise ProxyLostError
        for _ in range(len(self._proxies)):
            proxy = self._proxies[0]
            self._proxies.rotate(-1)
            if self._is_ready(proxy, site):
                for rest in self._rests_of(proxy, site):
                    rest.until = self._clock() + _TRIAL
                if session is not None:
                    self._sessions[session] = proxy
                return proxy
        return None

    def others(self, proxy: Endpoint, site: str) -> list[Endpoint]:
        return [other for other in self._proxies if other != proxy and self._is_ready(other, site)]

    def start_cooldown(self, proxy: Endpoint, site: str | None, reason: str, sent_at: float) -> bool:
        """From one `site`, or from all. Returns whether that is news."""
        earlier, now = self._rests.get((proxy, site)), self._clock()
        if earlier and sent_at < earlier.since:  # the requests that were in flight together fail as one
            return False
        failures = earlier.failures + 1 if earlier else 1
        # One that hangs costs more to try than one that refuses.
        seconds = min(max(_FIRST_REST, now - sent_at) * 2 ** (failures - 1), _LONGEST_REST)
        self._rests[proxy, site] = _Rest(reason, failures, now, now + seconds)
        return not earlier

    def record_success(self, proxy: Endpoint, site: str | None, sent_at: float) -> None:
        """With no `site`, it is only known to be alive."""
        self._end_rest((proxy, None), sent_at)
        self._end_rest((proxy, site), sent_at)

    def describe_exhaustion(self, site: str | None) -> list[str]:
        """A line for each proxy, or none if one is still worth waiting for."""
        lines = []
        for proxy in self._proxies:
            spent = [rest for rest in self._rests_of(proxy, site) if rest.failures >= _MOST_FAILURES]
            if not spent:
                return []
            lines.append(f"{proxy.url}: {spent[0].reason}")
        return sorted(lines)

    def _end_rest(self, key: tuple[Endpoint, str | None], sent_at: float) -> None:
        if key in self._rests and sent_at >= self._rests[key].since:
            del self._rests[key]

    def _is_ready(self, proxy: Endpoint, site: str) -> bool:
        return all(rest.until <= self._clock() for rest in self._rests_of(proxy, site))

    def _rests_of(self, proxy: Endpoint, site: str | None) -> list[_Rest]:
        return [self._rests[key] for key in ((proxy, None), (proxy, site)) if key in self._rests]
