"""Traces a token in a list's request to the page, response or cookie that handed it out, so that it can be renewed."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any
from urllib.parse import unquote

from sitecrawler.extract.selection.nodes import MarkupNode
from sitecrawler.lists.browsing import Exchange
from sitecrawler.lists.infer.draft import escape_braces
from sitecrawler.lists.scripted.responses import get_values

TOKEN_NAME = re.compile("token|[cx]srf|sign|auth|nonce|ticket|secret|session|verif", re.IGNORECASE)
_CODE = re.compile(r"(?=.*\d)(?=.*[A-Za-z])[\w+/=.:-]{8,}", re.ASCII)
_COOKIE = re.compile(r"(?:^|, )([\w.-]+)=([^;,]+)")


@dataclass(frozen=True, slots=True)
class Token:
    """Holds a token as the browser sent it, and the config's `session` section that gets a fresh one."""

    value: str
    session: dict[str, Any]


def find_code(text: str) -> str | None:
    """Return a value, or its last word as in "Bearer …", if that mixes letters and digits as a token does."""
    word = text.rpartition(" ")[2]
    return word if _CODE.fullmatch(word) else None


def trace_tokens(values: Sequence[tuple[str, str]], plain_html: str, exchanges: list[Exchange]) -> list[Token]:
    """Return the tokens among a request's names and values, the likeliest first. This runs in the sandbox.

    `plain_html` is the page as another session got it. A code that it has too is a constant, unless named as a token.
    """
    tokens = []
    for name, text in sorted(values, key=lambda pair: not TOKEN_NAME.search(pair[0])):
        if (code := find_code(text)) and (TOKEN_NAME.search(name) or code not in plain_html):
            sessions = (session for exchange in exchanges for session in _iter_sessions(code, exchange))
            if session := next(sessions, None):
                tokens.append(Token(code, session))
    return tokens


def describe_request(exchange: Exchange) -> dict[str, Any]:
    """Return the keys of a `session` section that repeat a request."""
    body = {"body": exchange.body.decode(errors="replace")} if exchange.method == "POST" else {}
    return {"url": escape_braces(exchange.response.url)} | body


def _iter_sessions(code: str, exchange: Exchange) -> Iterator[dict[str, Any]]:
    response, request = exchange.response, describe_request(exchange)
    if code in unquote(f"{request}{exchange.headers}"):
        return  # The response only echoes it.
    for name, value in _COOKIE.findall(response.headers.get("set-cookie", "")):
        if unquote(value) == code:
            yield request | {"cookie": name}
    values = {f"header:{name}": value for name, value in response.headers.items()}
    values |= get_values(MarkupNode(response.text).data)
    yield from (request | {"token": selector} for selector, value in values.items() if value == code)
    if (start := response.text.find(code)) < 0:
        return
    if exchange.is_document:
        for element in MarkupNode(response.text).tree.root.iter("meta", "input"):
            attribute, key = "content" if element.tag == "meta" else "value", "name" if element.get("name") else "id"
            if element.get(attribute) == code and re.fullmatch(r"[\w.:-]+", element.get(key, "")):
                yield request | {"token": f'{element.tag}[{key}="{element.get(key)}"]@{attribute}'}
    if label := re.search(r"[A-Za-z_-]+\W{1,8}\Z", response.text[max(start - 40, 0) : start]):
        yield request | {"token": rf"re:{re.escape(label[0])}([\w+/=.:-]{{8,}})"}
    elif response.text.strip().strip('"') == code:
        yield request | {"token": r"re:[\w+/=.:-]+"}
