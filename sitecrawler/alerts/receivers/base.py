"""Defines what every kind of receiver can do, and the answers that a service can give."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from enum import Enum, auto
from typing import NamedTuple, Protocol
from urllib.parse import quote

from sitecrawler.alerts.notifications import MessageHeading, Notification
from sitecrawler.formatting import sanitize_line, truncate

# How long to wait for a service that throttles without saying how long.
DEFAULT_RETRY_SECONDS = 60
_MAX_QUOTED_CHARACTERS = 300


@dataclass(frozen=True, slots=True)
class SendOptions:
    """Holds how to connect to a receiver, and what its URL is trusted with."""

    user_agent: str = "sitecrawler"
    timeout_seconds: float = 15
    # False refuses a receiver at a loopback or private address, each time that a message is sent.
    allow_private: bool = True
    # False refuses an Apprise URL that acts on this machine or reads its files.
    allow_local: bool = True


class RateLimit(NamedTuple):
    """Says that a service takes at most this many messages in any period of this many seconds."""

    messages: int
    seconds: float


@dataclass(frozen=True, slots=True)
class Message:
    """Holds the content of one request or e-mail, and the notifications that are delivered if it is accepted."""

    body: str
    notifications: tuple[Notification, ...] = ()
    subject: str = ""


class Outcome(Enum):
    """Enumerates what can become of a message."""

    ACCEPTED = auto()
    # The service objects to this message, so it may accept a part of it, or another.
    REFUSED = auto()
    THROTTLED = auto()
    # No message would get through now: the service is out of reach, or refuses the token, signature or keyword.
    DOWN = auto()


@dataclass(frozen=True, slots=True)
class Answer:
    """Holds what became of a message, and what the service said, with no secret in it."""

    outcome: Outcome
    # A clause that follows the receiver's label, such as "answered HTTP 503".
    reason: str
    # How long a throttled sender must wait.
    retry_after_seconds: float = 0
    # True if the receiver is down but the message may be the cause, and finding out now would cost too much.
    # Its notifications should later be sent after the others, and apart from them.
    split_later: bool = False

    @property
    def is_accepted(self) -> bool:
        return self.outcome is Outcome.ACCEPTED


class Receiver(Protocol):
    """Writes notifications in one service's format, and sends them to one chat, inbox or webhook."""

    @property
    def label(self) -> str:
        """Return the service and its host, with no secret, such as "DingTalk robot at https://oapi.dingtalk.com"."""

    @property
    def key(self) -> str:
        """Return a hash that identifies the receiver, whatever its signing secret."""

    @property
    def rate_limits(self) -> Sequence[RateLimit]:
        """Return the limits that the sender must keep to, all at once."""

    def pack(self, notifications: Sequence[Notification], heading: MessageHeading) -> list[Message]:
        """Return messages within the service's size limit, such that each notification is in exactly one."""

    def pack_test(self, heading: MessageHeading) -> Message:
        """Return the message that `alert test` sends."""

    async def send(self, message: Message) -> Answer:
        """Send the message once. A failure is returned, and never raised."""


def quote_service(text: str, secrets: Iterable[str]) -> str:
    """Return the start of `text` as one printable line, with stars for each secret, also if it is percent-encoded."""
    forms = {form for secret in secrets if secret for form in (secret, quote(secret, safe=""))}
    if forms:
        text = re.sub("|".join(map(re.escape, sorted(forms, key=len, reverse=True))), "***", text, flags=re.IGNORECASE)
    return truncate(sanitize_line(text), _MAX_QUOTED_CHARACTERS).rstrip(". ")
