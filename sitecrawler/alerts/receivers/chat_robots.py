"""Sends to the group robots of DingTalk, WeCom and Feishu, which report most refusals inside an HTTP 200."""

import hmac
import json
import time
from abc import ABC, abstractmethod
from base64 import b64encode
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, ClassVar
from urllib.parse import urlencode

from sitecrawler.alerts.messages.drafts import Draft, MessageSpan
from sitecrawler.alerts.messages.markup import write_markdown
from sitecrawler.alerts.receivers.base import (
    DEFAULT_RETRY_SECONDS,
    Answer,
    Message,
    Outcome,
    RateLimit,
    SendOptions,
    quote_service,
)
from sitecrawler.alerts.receivers.http import NoResponseError, ReceiverResponse, post
from sitecrawler.alerts.receivers.packing import TextReceiver
from sitecrawler.alerts.receivers.response_errors import parse_code
from sitecrawler.config.services import Webhook


class ChatRobot(TextReceiver, ABC):
    """Base class of the robots, which take JSON and answer with a code that is 0 for success."""

    name: ClassVar[str]
    rate_limits: Sequence[RateLimit] = (RateLimit(20, 60),)
    # The keys of the code and of its explanation in a response.
    code_key, reason_key = "errcode", "errmsg"
    # What each known code means for the message.
    outcomes: ClassVar[Mapping[int, Outcome]]
    throttled_seconds: float = DEFAULT_RETRY_SECONDS

    def __init__(self, webhook: Webhook, secret: str, options: SendOptions) -> None:
        self.label = f"{self.name} at {webhook.origin}"
        self.key = webhook.key
        self._webhook = replace(webhook, secrets=webhook.secrets | {secret})
        self._secret = secret
        self._options = options

    def write(self, draft: Draft) -> Message:
        return Message(_to_json(self.make_payload(draft)))

    @abstractmethod
    def make_payload(self, draft: Draft) -> dict[str, Any]:
        """Return the JSON object that posts the draft."""

    def sign(self, body: str) -> tuple[Webhook, str]:
        """Return where to post and what, with a signature of the present time."""
        raise NotImplementedError

    async def send(self, message: Message) -> Answer:
        webhook, body = self.sign(message.body) if self._secret else (self._webhook, message.body)
        try:
            return self._judge(await post(webhook, body, self._options), webhook.secrets)
        except NoResponseError as failure:
            # A robot's messages are small, so none is the cause of a timeout.
            return Answer(Outcome.DOWN, failure.answer.reason)

    def get_outcome(self, code: int, reason: str) -> Outcome | None:
        """Return what an error code means for the message, or None if the code is unknown."""
        return self.outcomes.get(code)

    def _judge(self, response: ReceiverResponse, secrets: frozenset[str]) -> Answer:
        try:
            payload = json.loads(response.body)
        except (ValueError, RecursionError):
            payload = None
        # DingTalk's documentation shows the code both as a number and as a string.
        code = parse_code(payload.get(self.code_key)) if isinstance(payload, dict) else None
        if code is None or (code == 0 and not response.is_success):
            return self._judge_foreign_response(response)
        said = quote_service(f"{self.code_key} {code}: {payload.get(self.reason_key, '')}".rstrip(": "), secrets)
        reason = f"answered HTTP {response.status} with {said}"
        outcome = self.get_outcome(code, said) if code else Outcome.ACCEPTED
        if outcome is Outcome.THROTTLED:
            return Answer(outcome, reason, self.throttled_seconds)
        return Answer(outcome or Outcome.DOWN, reason, split_later=outcome is None)

    def _judge_foreign_response(self, response: ReceiverResponse) -> Answer:
        """Judge a response that is not the robot's own, such as the page of a gateway or a firewall."""
        answer = response.judge_by_status()
        if answer.is_accepted:
            return Answer(Outcome.DOWN, f"{answer.reason}, but not with a robot's JSON. Check the URL and any gateway")
        # Halving the message at once would use up the robot's few requests a minute.
        return replace(answer, outcome=Outcome.DOWN, split_later=True) if answer.outcome is Outcome.REFUSED else answer


class DingTalkRobot(ChatRobot):
    """Receiver that posts Markdown to a DingTalk group, and signs in the URL's query."""

    name = "DingTalk robot"
    max_bytes = 20_000
    throttled_seconds = 600
    outcomes = (
        dict.fromkeys((130101, 410100, 660026), Outcome.THROTTLED)
        # The message has an unsafe link, has unsuitable content, or is too long.
        | dict.fromkeys((430101, 430102, 430103, 430104, 460101), Outcome.REFUSED)
        # DingTalk is busy, or the organization has used up its quota of messages.
        | dict.fromkeys((-1, 90030), Outcome.DOWN)
        # The token, signature, keyword or address is wrong, or the robot or its group is gone.
        | dict.fromkeys((300001, 300005, 310000, 400013, 400101, 400102, 400106), Outcome.DOWN)
    )

    def make_payload(self, draft: Draft) -> dict[str, Any]:
        return {"msgtype": "markdown", "markdown": {"title": draft.subject, "text": write_markdown(draft.paragraphs)}}

    def sign(self, body: str) -> tuple[Webhook, str]:
        timestamp = round(time.time() * 1000)
        signature = _compute_signature(key=self._secret, message=f"{timestamp}\n{self._secret}")
        address, _, query = self._webhook.url.partition("?")
        # A URL that was copied from a working request still has that request's signature.
        kept = [pair for pair in query.split("&") if pair and not pair.startswith(("timestamp=", "sign="))]
        query = "&".join([*kept, urlencode({"timestamp": timestamp, "sign": signature})])
        return replace(self._webhook, url=f"{address}?{query}", secrets=self._webhook.secrets | {signature}), body


class WeComRobot(ChatRobot):
    """Receiver that posts Markdown to a WeCom group."""

    name = "WeCom robot"
    # The limit is on the content alone, so the JSON around it leaves a margin.
    max_bytes = 4096
    outcomes = (
        dict.fromkeys((45009, 45033), Outcome.THROTTLED)
        # The content is invalid or too long.
        | dict.fromkeys((40058, 45002), Outcome.REFUSED)
        # WeCom is busy, the key is wrong, or the robot is disabled or may not post in its group.
        | dict.fromkeys((-1, 93000, 93001, 93004, 93008), Outcome.DOWN)
    )

    def make_payload(self, draft: Draft) -> dict[str, Any]:
        return {"msgtype": "markdown", "markdown": {"content": write_markdown(draft.paragraphs)}}


class FeishuBot(ChatRobot):
    """Receiver that posts rich text to a Feishu or Lark group, and signs in the body."""

    name = "Feishu bot"
    # This leaves room for the signature.
    max_bytes = 19_800
    rate_limits = (RateLimit(100, 60), RateLimit(5, 1))
    code_key, reason_key = "code", "msg"
    outcomes = (
        dict.fromkeys((9499, 11232), Outcome.THROTTLED)
        # The message is too long.
        | {19036: Outcome.REFUSED}
        # The token, signature, address or keyword is wrong.
        | dict.fromkeys((19001, 19021, 19022, 19024), Outcome.DOWN)
    )

    def make_payload(self, draft: Draft) -> dict[str, Any]:
        lines = [line for entry in draft.entries for line in ([MessageSpan(" ")], *entry)][1:]
        content = [[_make_node(span) for span in line] for line in lines]
        # Every client shows the one language that a post has, whichever it is.
        return {"msg_type": "post", "content": {"post": {"zh_cn": {"title": draft.heading, "content": content}}}}

    def sign(self, body: str) -> tuple[Webhook, str]:
        timestamp = int(time.time())
        signature = _compute_signature(key=f"{timestamp}\n{self._secret}", message="")
        signed = _to_json({"timestamp": str(timestamp), "sign": signature} | json.loads(body))
        return replace(self._webhook, secrets=self._webhook.secrets | {signature}), signed

    def get_outcome(self, code: int, reason: str) -> Outcome | None:
        # Feishu gives 9499 both to too many requests and to a body that it cannot take.
        return Outcome.REFUSED if "bad request" in reason.lower() else super().get_outcome(code, reason)


def _make_node(span: MessageSpan) -> dict[str, str]:
    return {"tag": "a", "text": span.text, "href": span.url} if span.url else {"tag": "text", "text": span.text}


def _compute_signature(*, key: str, message: str) -> str:
    return b64encode(hmac.digest(key.encode(), message.encode(), "sha256")).decode()


def _to_json(payload: dict[str, Any]) -> str:
    return json.dumps(payload, ensure_ascii=False, separators=(",", ":"))
