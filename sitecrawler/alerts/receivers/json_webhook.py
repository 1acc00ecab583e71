"""Posts pages and events as JSON, for a program to read."""

from collections.abc import Iterator, Sequence
from itertools import groupby

from sitecrawler.alerts.notifications import MessageHeading, Notification
from sitecrawler.alerts.receivers.base import Answer, Message, Outcome, RateLimit, SendOptions, quote_service
from sitecrawler.alerts.receivers.http import NoResponseError, post
from sitecrawler.alerts.receivers.response_errors import find_reported_error
from sitecrawler.config.services import Webhook
from sitecrawler.formatting import format_json_line
from sitecrawler.items import PAGE_FIELDS, utc_timestamp
from sitecrawler.store.events import EventKind

MAX_BATCH_RECORDS = 20
# This stays under the 1 MiB at which nginx refuses a body by default. A larger record is sent alone.
MAX_BATCH_BYTES = 1_000_000
_PAGES_BODY = '{"pages": [%s]}'
# A program that knows only `pages` finds it empty, and so takes no other event for a new page.
_EVENTS_BODY = '{"pages": [], "events": [%s]}'


class JsonWebhook:
    """Receiver that gets new pages as `{"pages": [...]}`, and other events under `events` in requests of their own."""

    rate_limits: Sequence[RateLimit] = ()

    def __init__(self, webhook: Webhook, options: SendOptions) -> None:
        self.label = f"webhook at {webhook.origin}"
        self.key = webhook.key
        self._webhook = webhook
        self._options = options

    def pack(self, notifications: Sequence[Notification], heading: MessageHeading) -> list[Message]:
        messages = []
        for is_new, group in groupby(notifications, lambda notification: notification.kind == EventKind.NEW):
            for batch in _iter_batches(group, heading):
                carried, records = zip(*batch, strict=True)
                messages.append(Message((_PAGES_BODY if is_new else _EVENTS_BODY) % ", ".join(records), carried))
        return messages

    def pack_test(self, heading: MessageHeading) -> Message:
        return Message(_EVENTS_BODY % format_json_line({"kind": "test", "alert": heading.alert, "at": utc_timestamp()}))

    async def send(self, message: Message) -> Answer:
        try:
            response = await post(self._webhook, message.body, self._options)
        except NoResponseError as failure:
            return failure.answer
        if not (error := find_reported_error(response.body)):
            return response.judge_by_status()
        said = quote_service(f"{error.field}: {error.message}" if error.message else error.field, self._webhook.secrets)
        reason = f"answered HTTP {response.status} with {said}"
        if error.is_rate_limit:
            return Answer(Outcome.THROTTLED, reason, response.retry_after_seconds)
        if error.is_from_chat_bot:
            # A chat robot allows only 20 requests a minute, so the batch is not split at once.
            advice = "If it is a chat robot, keep its own path in the URL, by which it is known"
            return Answer(Outcome.DOWN, f"{reason}. {advice}", split_later=True)
        return Answer(Outcome.REFUSED, reason)


def _iter_batches(
    notifications: Iterator[Notification], heading: MessageHeading
) -> Iterator[list[tuple[Notification, str]]]:
    """Yield the notifications, each with its JSON, in batches that fit a request."""
    batch: list[tuple[Notification, str]] = []
    batch_bytes = 0
    for notification in notifications:
        record = format_json_line(_make_record(notification, heading))
        size = len(record.encode())
        if batch and (len(batch) == MAX_BATCH_RECORDS or batch_bytes + size > MAX_BATCH_BYTES):
            yield batch
            batch, batch_bytes = [], 0
        batch.append((notification, record))
        batch_bytes += size
    yield batch


def _make_record(notification: Notification, heading: MessageHeading) -> dict[str, object]:
    """Return the record of a new page, or of any other event."""
    event: dict[str, object] = {
        "id": notification.event_id,
        "kind": notification.kind,
        "alert": heading.alert,
        "source": notification.source,
        "at": notification.at,
    }
    if not notification.page:
        return event | {"cause": notification.cause}
    page = {name: getattr(notification.page, name) for name in PAGE_FIELDS}
    if notification.kind == EventKind.NEW:
        return page
    return event | {"url": page["url"], "changes": dict(notification.changes), "diff": notification.diff, "page": page}
