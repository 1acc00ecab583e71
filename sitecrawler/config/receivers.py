"""Tells which service a receiver's URL stands for. No error here quotes the URL, which is often the secret."""

import hashlib
import re
from dataclasses import dataclass, field
from enum import Enum, auto
from urllib.parse import parse_qs, unquote, urlsplit

from sitecrawler.config.services import Webhook, parse_webhook
from sitecrawler.exceptions import ConfigError


class Service(Enum):
    """Enumerates the kinds of receiver. Slack and e-mail are among Apprise's."""

    WEBHOOK = auto()
    DINGTALK = auto()
    WECOM = auto()
    FEISHU = auto()
    APPRISE = auto()


# A robot is known by its path, so that it works through a gateway.
_ROBOT_PATHS = {
    Service.DINGTALK: re.compile("/robot/send/?$"),
    Service.WECOM: re.compile("/cgi-bin/webhook/send/?$"),
    Service.FEISHU: re.compile("/open-apis/bot/v2/hook/"),
}
# A gateway may add the token itself, so it is required only at the services' own hosts.
_TOKEN_PARAMETERS = {"oapi.dingtalk.com": "access_token", "qyapi.weixin.qq.com": "key"}
_ROBOT_HOSTS = frozenset({*_TOKEN_PARAMETERS, "open.feishu.cn", "open.larksuite.com"})
_SLACK_HOSTS = frozenset({"hooks.slack.com", "hooks.slack-gov.com"})
_SCHEME = re.compile("([a-z0-9]+)://", re.IGNORECASE)


@dataclass(frozen=True, slots=True)
class ReceiverUrl:
    """Holds a receiver's URL, and the service that it stands for."""

    service: Service
    text: str = field(repr=False)
    # Where to post. None for a URL of Apprise's.
    webhook: Webhook | None = None
    # The signing secret, or "".
    secret: str = field(default="", repr=False)

    @property
    def key(self) -> str:
        """Return a hash that identifies the receiver, whatever its signing secret."""
        return self.webhook.key if self.webhook else hashlib.blake2b(self.text.encode(), digest_size=16).hexdigest()


def parse_receiver_url(text: str, name: str) -> ReceiverUrl:
    """Parse a receiver's URL, or raise a ConfigError that calls it `name`. Apprise's own are checked later."""
    text = text.strip()
    if not (scheme := _SCHEME.match(text)) or not text.isprintable():
        raise ConfigError(
            f"Bad {name}: expected a URL on one line, such as https://HOST/PATH, "
            "or for e-mail mailtos://USER:PASSWORD@DOMAIN?to=NAME@DOMAIN."
        )
    if scheme[1].lower() not in ("http", "https"):
        return ReceiverUrl(Service.APPRISE, text)
    webhook = parse_webhook(text, name)
    parts = urlsplit(webhook.url)
    if parts.hostname in _SLACK_HOSTS:
        return ReceiverUrl(Service.APPRISE, text)
    service = next((robot for robot, path in _ROBOT_PATHS.items() if path.search(parts.path)), Service.WEBHOOK)
    if parts.hostname in _ROBOT_HOSTS:
        parameter = _TOKEN_PARAMETERS.get(parts.hostname)
        has_token = parameter in parse_qs(parts.query) if parameter else not parts.path.endswith("/hook/")
        if service is Service.WEBHOOK or not has_token:
            raise ConfigError(f"Bad {name}: it is not a robot's whole URL. Copy that again, with its token.")
    return ReceiverUrl(service, text, webhook, _parse_secret(text.partition("#")[2], service, name))


def _parse_secret(fragment: str, service: Service, name: str) -> str:
    key, _, secret = fragment.partition("=")
    if service not in (Service.DINGTALK, Service.FEISHU):
        if key == "secret":
            raise ConfigError(f"Bad {name}: only DingTalk's and Feishu's robots take #secret=, and this is neither.")
        return ""
    if fragment and not (key == "secret" and secret):
        raise ConfigError(f'Bad {name}: after "#", expected secret= and the robot\'s signing secret.')
    return unquote(secret)
