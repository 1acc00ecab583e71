"""Stands in for the chat services on a loopback site. Each checks and refuses as its documentation says."""

import base64
import hashlib
import hmac
import json
import time
from urllib.parse import parse_qsl, urlsplit

from tests.support.site import Reply

TOKEN = "f00dfeed0123456789abcdef"
SECRET = "SEC0a1b+2c3d/4e5f="


class RefusalError(Exception):
    """Ends a request with the service's code and reason, and an HTTP status."""

    def __init__(self, code, reason, status=200):
        self.code, self.reason, self.status = code, reason, status


def sign(key, message):
    return base64.b64encode(hmac.new(key.encode(), message.encode(), hashlib.sha256).digest()).decode()


class FakeChatService:
    """Serves one robot beside the site's other pages, and keeps what it has accepted and refused.

    `url` is what a user gives to `--to`. `texts` has each accepted message, with links as in Markdown, and `refusals`
    the code of each refusal. If `answer` is set, every request gets that reply. A text with `banned_word` is refused.
    """

    path = query = ""
    rate_limits = ((20, 60),)

    def __init__(self, site, *, secret=None, keyword=None):
        self.secret, self.keyword = secret, keyword
        self.url = site.url(self.path + self.query) + (f"#secret={secret}" if secret else "")
        self.texts, self.payloads, self.refusals, self.times = [], [], [], []
        self.answer = self.banned_word = None
        others = site.otherwise
        site.otherwise = lambda request: self.receive(request) if self.is_for_me(request) else others

    @property
    def text(self):
        return "\n".join(self.texts)

    def is_for_me(self, request):
        return urlsplit(request.path).path == self.path

    def receive(self, request):
        if self.answer:
            return self.answer
        try:
            self.check_rate()
            assert (request.method, request.headers.get_content_type()) == ("POST", "application/json")
            payload = json.loads(request.body)
            query = dict(parse_qsl(urlsplit(request.path).query))
            self.texts.append(self.read(payload, query, len(request.body)))
        except RefusalError as refusal:
            self.refusals.append(refusal.code)
            return self.reply(refusal.code, refusal.reason, refusal.status)
        self.payloads.append(payload)
        return self.reply(0, "ok", 200)

    def check_rate(self):
        now = time.monotonic()
        if any(sum(now - then < seconds for then in self.times) >= count for count, seconds in self.rate_limits):
            raise RefusalError(*self.throttled)
        self.times.append(now)

    def is_banned(self, text):
        return self.banned_word and self.banned_word in text

    def reply(self, code, reason, status):
        return Reply(json.dumps({"errcode": code, "errmsg": reason}), status, content_type="application/json")


class FakeDingTalk(FakeChatService):
    path, query = "/robot/send", f"?access_token={TOKEN}"
    # The documentation has 410100 here and 400101 for a bad token, but users report these codes.
    throttled = (660026, "sending too many messages per minute")

    def read(self, payload, query, size):
        if query.get("access_token") != TOKEN:
            raise RefusalError(300005, f"token {query.get('access_token')} is not exist")
        if self.secret:
            timestamp = query.get("timestamp", "0")
            if abs(int(timestamp) / 1000 - time.time()) > 3600:
                raise RefusalError(310000, "invalid timestamp")
            if query.get("sign") != sign(self.secret, f"{timestamp}\n{self.secret}"):
                raise RefusalError(310000, "sign not match")
        if size > 20_000:
            raise RefusalError(460101, "message too long, exceed 20000 bytes")
        if payload.get("msgtype") != "markdown" or not payload["markdown"].get("title"):
            raise RefusalError(400105, "不支持的消息类型")
        text = payload["markdown"]["text"]
        if self.keyword and self.keyword not in text:
            raise RefusalError(310000, "keywords not in content")
        if self.is_banned(text):
            raise RefusalError(430102, "含有不合适的文本")
        return text


class FakeWeCom(FakeChatService):
    path, query = "/cgi-bin/webhook/send", f"?key={TOKEN}"
    throttled = (45009, "api freq out of limit")

    def read(self, payload, query, size):
        if query.get("key") != TOKEN:
            raise RefusalError(93000, f"invalid webhook url, hint: [{query.get('key')}]")
        if payload.get("msgtype") != "markdown":
            raise RefusalError(40008, "invalid message type")
        text = payload["markdown"]["content"]
        if len(text.encode()) > 4096:
            raise RefusalError(40058, "markdown.content exceed max length 4096")
        if self.is_banned(text):
            raise RefusalError(40058, "invalid Request Parameter")
        return text


class FakeFeishu(FakeChatService):
    path = f"/open-apis/bot/v2/hook/{TOKEN}"
    rate_limits = ((100, 60), (5, 1))
    throttled = (9499, "too many request", 400)

    def is_for_me(self, request):
        self._token = request.path.rpartition("/")[2]
        return request.path.startswith("/open-apis/bot/v2/hook/")

    def read(self, payload, query, size):
        if self._token != TOKEN:
            raise RefusalError(19001, f"param invalid: incoming webhook access token {self._token} invalid")
        if self.secret:
            timestamp = payload.get("timestamp", "0")
            if abs(int(timestamp) - time.time()) > 3600 or payload["sign"] != sign(f"{timestamp}\n{self.secret}", ""):
                raise RefusalError(19021, "sign match fail or timestamp is not within one hour from current time")
        if size > 20_000 or payload.get("msg_type") != "post":
            raise RefusalError(9499, "Bad Request", 400)
        post = payload["content"]["post"]["zh_cn"]
        lines = [
            "".join(f"[{node['text']}]({node['href']})" if node["tag"] == "a" else node["text"] for node in line)
            for line in post["content"]
        ]
        text = "\n".join([post["title"], *lines])
        if self.keyword and self.keyword not in text:
            raise RefusalError(19024, "Key Words Not Found")
        if self.is_banned(text):
            raise RefusalError(9499, "Bad Request", 400)
        return text

    def reply(self, code, reason, status):
        body = {"code": code, "data": {}, "msg": reason if code else "success"}
        return Reply(json.dumps(body), status, content_type="application/json")


class FakeHostedService(FakeChatService):
    """Stands in for a service whose host is fixed in Apprise, by pointing that plugin at the site in this process."""

    def __init__(self, site, monkeypatch):
        super().__init__(site)
        self.url = self.user_url
        monkeypatch.setattr(self.attribute, site.url(self.prefix))

    def is_for_me(self, request):
        self._is_authorized = urlsplit(request.path).path == self.path
        return request.path.startswith(self.prefix)

    def check_token(self, reason, status=404):
        if not self._is_authorized:
            raise RefusalError(status, reason, status)


class FakeSlack(FakeHostedService):
    attribute, prefix = "apprise.plugins.slack.NotifySlack.webhook_url", "/services"
    path = f"/services/T0001/B0002/{TOKEN}"
    user_url = f"https://hooks.slack.com{path}"
    rate_limits = ((1, 1),)
    throttled = (429, "rate_limited", 429)

    def read(self, payload, query, size):
        self.check_token("invalid_token", 400)
        [attachment] = payload["attachments"]
        if len(attachment["text"]) > 8000 or self.is_banned(attachment["text"]):
            raise RefusalError(400, "invalid_payload", 400)
        return f"{attachment['title']}\n{attachment['text']}"

    def reply(self, code, reason, status):
        return Reply(reason, status)


class FakeDiscord(FakeHostedService):
    attribute, prefix = "apprise.plugins.discord.NotifyDiscord.notify_url", "/api/webhooks"
    path = f"/api/webhooks/123456789/{TOKEN}"
    user_url = f"discord://123456789/{TOKEN}"
    rate_limits = ((30, 60),)
    throttled = (429, "You are being rate limited.", 429)

    def __init__(self, site, monkeypatch):
        super().__init__(site, monkeypatch)
        # Apprise would sleep for ten seconds after a 429.
        monkeypatch.setattr("apprise.plugins.discord.NotifyDiscord.throttle", lambda *args, **kwargs: None)

    def read(self, payload, query, size):
        self.check_token("Unknown Webhook")
        if len(payload["content"]) > 2000 or self.is_banned(payload["content"]):
            raise RefusalError(50035, "Invalid Form Body", 400)
        return payload["content"]

    def reply(self, code, reason, status):
        return Reply(json.dumps({"code": code, "message": reason}), status, content_type="application/json")


class FakeTelegram(FakeHostedService):
    attribute, prefix = "apprise.plugins.telegram.NotifyTelegram.notify_url", "/bot"
    path = f"/bot123456789:{TOKEN}/sendMessage"
    user_url = f"tgram://123456789:{TOKEN}/4242"
    throttled = (429, "Too Many Requests: retry after 35", 429)

    def read(self, payload, query, size):
        self.check_token("Not Found")
        if len(payload["text"]) > 4096 or "<p>" in payload["text"] or self.is_banned(payload["text"]):
            raise RefusalError(400, "Bad Request: can't parse entities", 400)
        return payload["text"]

    def reply(self, code, reason, status):
        body = {"ok": False, "error_code": code, "description": reason} if code else {"ok": True}
        return Reply(json.dumps(body), status, content_type="application/json")
