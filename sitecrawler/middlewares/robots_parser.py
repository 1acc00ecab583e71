"""Parses robots.txt with Protego, and corrects the two points on which that departs from RFC 9309."""

import re
from typing import Self

from scrapy.crawler import Crawler
from scrapy.robotstxt import ProtegoRobotParser
from scrapy.settings import BaseSettings
from scrapy.utils.python import to_bytes
from w3lib.encoding import html_to_unicode, read_bom

# RFC 9309 asks that at least this much of a file is obeyed.
_MAX_RULE_BYTES = 500 * 1024
_NON_ASCII_OCTET = re.compile(rb"[\x80-\xff]|%([89a-f][0-9a-f])", re.IGNORECASE)
_AGENT_LINE = re.compile(rb"(?im)^[ \t]*user[- ]?agent[ \t]*[: \t]([^#\n]*)")
# Editors leave no-break and ideographic spaces, in UTF-8 or GBK, around a line's name and at its end.
_WIDE_SPACE = rb"(?:[ \t]|\xc2\xa0|\xe3\x80\x80|\xa1\xa1)"
_FIELD = re.compile(rb"(?m)^%b*([A-Za-z-]+)%b*:%b*" % (_WIDE_SPACE, _WIDE_SPACE, _WIDE_SPACE))
_TRAILING_WIDE_SPACE = re.compile(rb"(?m)(?:\xc2\xa0|\xe3\x80\x80)(?=[ \t]*(?:#|$))")


class RobotsParser(ProtegoRobotParser):
    """Extends Scrapy's parser to compare paths as octets, and user agents as whole tokens.

    Scrapy drops the bytes that are not UTF-8, which turns a rule in GBK into "Disallow: /". Protego takes the group for
    "site" to be that of "sitecrawler".
    """

    @classmethod
    def from_crawler(cls, crawler: Crawler, robotstxt_body: bytes) -> Self:
        agent = get_robots_agent(crawler.settings).lower().encode()
        body = _TRAILING_WIDE_SPACE.sub(b"", _FIELD.sub(rb"\1: ", b"\n".join(robotstxt_body.splitlines())))
        body = _AGENT_LINE.sub(lambda line: b"User-agent: " + _match_agent(line[1], agent), body)
        return cls(_escape_octets(body), crawler.spider)

    def allowed(self, url: str | bytes, user_agent: str | bytes) -> bool:
        return super().allowed(_escape_octets(to_bytes(url)), user_agent)


def get_robots_agent(settings: BaseSettings) -> str:
    """Return the user agent whose rules in robots.txt apply to this crawler."""
    return str(settings["ROBOTSTXT_USER_AGENT"] or settings["USER_AGENT"])


def remove_bom(body: bytes) -> bytes:
    """Convert a file that has a byte order mark, as Notepad writes it, to plain UTF-8. Return any other unchanged."""
    encoding, bom = read_bom(body)
    if encoding == "utf-8":
        return body.removeprefix(bom or b"")
    return html_to_unicode(None, body)[1].encode() if encoding else body


def truncate_rules(body: bytes) -> bytes:
    """Return the whole lines in the first 500 KiB of a file. Half a rule would cover more paths than the whole."""
    if len(body) <= _MAX_RULE_BYTES:
        return body
    return body[: max(body.rfind(ending, 0, _MAX_RULE_BYTES + 1) for ending in (b"\n", b"\r")) + 1]


def _match_agent(value: bytes, agent: bytes) -> bytes:
    """Return the name in a User-agent line if it stands for `agent`, or else a name that Protego matches with none."""
    name = value.strip().lower()
    if name.split()[:1] == [b"*"]:
        return b"*"
    name = name.strip(b"*")
    # "sitecrawler/1.0" means any version. "Mozilla/4.0" does not mean every agent that begins like a browser's.
    if not name.startswith(b"mozilla"):
        name = name.partition(b"/")[0]
    is_match = name and name in agent and re.search(rb"(?<![\w-])%b(?![\w-])" % re.escape(name), agent)
    return name if is_match else b"\0"


def _escape_octets(text: bytes) -> bytes:
    """Write each octet above 127, whether raw or percent-encoded, as a character of its own in percent-encoded UTF-8.

    Protego decodes paths as UTF-8, and would take all invalid sequences to be equal.
    """

    def escape(match: re.Match[bytes]) -> bytes:
        octet = int(match[1], 16) if match[1] else match[0][0]
        return b"%%%02X%%%02X" % tuple(chr(octet).encode())

    return _NON_ASCII_OCTET.sub(escape, text)
