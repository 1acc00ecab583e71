"""Stores each receiver's latest sends and its last refusal, so that rate limits hold across processes and runs."""

import time
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field

from sqlalchemy import Connection, select

from sitecrawler.alerts.receivers import RateLimit
from sitecrawler.store.bulk import upsert
from sitecrawler.store.schema import receiver_states

# A service counts by its own clock.
_MARGIN_SECONDS = 0.05
# No pause is longer. One that seems to be was stored under a clock that was wrong.
_MAX_PAUSE_SECONDS = 3600


@dataclass(slots=True)
class ReceiverState:
    """Holds one row of the `receiver_states` table, whose definition explains the fields."""

    key: str
    send_times: list[float] = field(default_factory=list)
    paused_until: int = 0
    problem: str | None = None

    def get_wait(self, limits: Sequence[RateLimit], now: float) -> float:
        """Return the seconds from `now` until the next message may be sent, which is 0 if it may go at once."""
        waits = [self.paused_until - now]
        for limit in limits:
            if len(self.send_times) >= limit.messages:
                waits.append(self.send_times[-limit.messages] + limit.seconds + _MARGIN_SECONDS - now)
        return max([0, *(wait for wait in waits if wait <= _MAX_PAUSE_SECONDS + 1)])


def get(connection: Connection, key: str) -> ReceiverState:
    row = connection.execute(select(receiver_states).where(receiver_states.c.key == key)).mappings().first()
    return ReceiverState(**row) if row else ReceiverState(key)


def reserve_send(connection: Connection, key: str, limits: Sequence[RateLimit]) -> float:
    """Count a message that is about to be sent and return 0, or else return the seconds that it must wait."""
    state, now = get(connection, key), time.time()
    if not (wait := state.get_wait(limits, now)):
        state.send_times = [*state.send_times, now][-max(limit.messages for limit in limits) :]
        _save(connection, state)
    return wait


def record_answer(connection: Connection, key: str, pause_seconds: float) -> None:
    """Store any pause, and move the last message's time to now, since the service may have counted it that late."""
    state, now = get(connection, key), time.time()
    state.send_times[-1:] = [now]
    if pause_seconds:
        state.paused_until = int(now + min(pause_seconds, _MAX_PAUSE_SECONDS)) + 1
    _save(connection, state)


def set_problem(connection: Connection, key: str, problem: str | None) -> None:
    """Record why a receiver has not accepted everything, or with None that it has."""
    state = get(connection, key)
    if state.problem != problem:
        state.problem = problem
        _save(connection, state)


def _save(connection: Connection, state: ReceiverState) -> None:
    upsert(connection, receiver_states, [asdict(state)])
