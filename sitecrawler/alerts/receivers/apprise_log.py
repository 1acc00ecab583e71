"""Keeps what Apprise logs out of the program's log, and reads from it why a message was not delivered.

Apprise returns only True or False. The service's reason is in its debug messages, and so are the tokens.
"""

import ast
import logging
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar

from sitecrawler.alerts.receivers.base import DEFAULT_RETRY_SECONDS, Answer, Outcome, quote_service

# The libraries below Apprise log the URLs that they request.
_LIBRARIES = ("apprise", "urllib3", "requests", "requests_oauthlib", "oauthlib")
_DETAIL = re.compile(r"(?:Response Details|Socket Exception):\s*(.*)", re.DOTALL)
_BYTES_LITERAL = re.compile(r"""\bb(?:'(?:[^'\\\n]|\\.)*'|"(?:[^"\\\n]|\\.)*")""")
# requests wraps the system's error in layers of text, which quote the URL.
_CONNECTION_FAULT = re.compile(r"(?:new connection|Failed to resolve|SSLError\(|\[Errno -?\d+\]):? ?(.*?)['\")]*$")
_HTTP_STATUS = re.compile(r"error=(\d{3})\b")
_SMTP_REPLY = re.compile(r"\((\d{3}), (b['\"].*?['\"])[,)]")
_REJECTION_STATUSES = (400, 413, 422)
# Slack and Telegram also answer 400 if the webhook is revoked or the chat is gone, which is no fault of the message.
_RECEIVER_FAULT = re.compile("invalid_token|(?:user|chat)[ _]not[ _]found|upgraded to a supergroup|rights to send")
# An SMTP server gives these to a message that is too large, or that it takes for spam.
_REJECTION_REPLIES = (552, 554)

_records: ContextVar[list[logging.LogRecord] | None] = ContextVar("records", default=None)


@contextmanager
def capture_log() -> Iterator[list[logging.LogRecord]]:
    """Divert what Apprise and its libraries log in this thread to a list. Apprise must have been imported."""
    logging.getLogger("apprise").setLevel(logging.DEBUG)
    for name in list(logging.root.manager.loggerDict):
        if name.partition(".")[0] in _LIBRARIES:
            logging.getLogger(name).addFilter(_divert)
    records: list[logging.LogRecord] = []
    token = _records.set(records)
    try:
        yield records
    finally:
        _records.reset(token)


def get_warnings(records: Sequence[logging.LogRecord]) -> list[str]:
    """Return Apprise's own warnings and errors."""
    levels = (logging.WARNING, logging.ERROR)
    return [record.getMessage() for record in records if record.name == "apprise" and record.levelno in levels]


def explain_failure(records: Sequence[logging.LogRecord], secrets: frozenset[str]) -> Answer:
    """Return the answer for a message that Apprise has failed to send, from what it logged meanwhile."""
    warnings = " ".join(get_warnings(records))
    details = [match[1] for record in records if (match := _DETAIL.match(record.getMessage()))]
    detail = details[-1] if details else ""
    if status := _HTTP_STATUS.search(warnings):
        said = quote_service(_decode_bytes(detail), secrets)
        reason = f"answered HTTP {status[1]} with {said}" if said else f"answered HTTP {status[1]}"
        if status[1] == "429":
            return Answer(Outcome.THROTTLED, reason, DEFAULT_RETRY_SECONDS)
        is_refused = int(status[1]) in _REJECTION_STATUSES and not _RECEIVER_FAULT.search(detail)
        return Answer(Outcome.REFUSED if is_refused else Outcome.DOWN, reason)
    if reply := _SMTP_REPLY.search(detail):
        reason = f"answered SMTP {reply[1]} with {quote_service(_decode_bytes(reply[2]), secrets)}"
        return Answer(Outcome.REFUSED if int(reply[1]) in _REJECTION_REPLIES else Outcome.DOWN, reason)
    if fault := _CONNECTION_FAULT.search(detail):
        return Answer(Outcome.DOWN, f"cannot be reached: {quote_service(fault[1], secrets)}")
    said = quote_service(_decode_bytes(f"{warnings.rstrip('.')}: {detail}".strip(": ")), secrets)
    return Answer(Outcome.DOWN, f"did not take the message: {said or 'Apprise gave no reason'}")


def _divert(record: logging.LogRecord) -> bool:
    if (records := _records.get()) is None:
        return True
    records.append(record)
    return False


def _decode_bytes(text: str) -> str:
    """Replace each b'...' in the text with what it spells, so that a Chinese reason can be read."""
    return _BYTES_LITERAL.sub(lambda match: ast.literal_eval(match[0]).decode(errors="replace"), text)
