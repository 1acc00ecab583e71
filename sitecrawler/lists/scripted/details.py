"""Finds the request by which a detail page's script loads its text, and turns that into a template."""

import json
import re
from datetime import datetime
from typing import Any
from urllib.parse import quote_plus, unquote

from sitecrawler.extract.page import HtmlSource, parse_page
from sitecrawler.extract.selection.nodes import MarkupNode, Node
from sitecrawler.lists.browsing import Exchange, Screen
from sitecrawler.lists.infer.draft import Fields
from sitecrawler.lists.scripted.request_templates import MovingDates, Place, build_template, map_literals
from sitecrawler.lists.scripted.responses import Record, get_values, to_comparable
from sitecrawler.lists.scripted.row_links import insert_fields

_FILES_KEY = re.compile(r'"[^"]*(?:attach|annex|file|fj)[^"]*":\s*\[\s*[{"]', re.IGNORECASE)
_URL_PART = re.compile(r"([\w-]*[/=])([\w%+-]*\d[\w%+-]*)(?=[&#/.?]|$)")
_MIN_TEXT_LENGTH = 20


def read_main_text(screen: Screen) -> str:
    """Return the main text of a rendered page and its frames, without white space. This runs in the sandbox."""
    return "".join(
        to_comparable(parse_page(HtmlSource(each.url, each.text, each.encoding)).text) for each in screen.documents
    )


def find_text(screen: Screen) -> tuple[Exchange, str | None, str] | None:
    """Return the response with the longest text that the page shows, its selector if it is JSON, and the text.

    Return None if there is none, or if the response lists attachments apart from it, which only the page's script can
    turn into links. This runs in the sandbox.
    """
    found: list[tuple[Exchange, str | None, str]] = []
    page_url = screen.documents[0].url
    for exchange in screen.exchanges:
        response = MarkupNode(exchange.response.text)
        texts: dict[Any, str] = get_values(response.data)
        if response.source.lstrip().startswith("<") and not (
            exchange.is_document and exchange.response.url == page_url
        ):
            texts = {None: response.source}
        for selector, markup in texts.items():
            lines = [to_comparable(line) for line in Node(markup).lines]
            if sum(len(line) for line in lines if line in screen.text) > max(len("".join(lines)) / 2, _MIN_TEXT_LENGTH):
                found.append((exchange, selector, "".join(lines)))
    best = max(found, key=lambda each: len(each[2]), default=None)
    return None if best and _FILES_KEY.search(best[0].response.text) and not _is_dialog(screen) else best


def _is_dialog(screen: Screen) -> bool:
    return not any(exchange.is_document for exchange in screen.exchanges)


def split_url(url: str) -> Record:
    """Return the ids in a row's URL, by selectors that find them in the row's source."""
    parts = _URL_PART.findall("/" + url.split("/", 3)[-1])
    return {rf"re:{re.escape(label)}([\w%+-]*\d[\w%+-]*)": unquote(value) for label, value in parts if len(label) > 1}


def build_request(
    exchange: Exchange, record: Record, fields: Fields, token: str | None, now: datetime
) -> dict[str, Any]:
    """Return the `url`, `body` and `headers` that ask for any row's text. Their fields are added to `fields`."""
    dates = MovingDates([], now)

    def convert(place: Place, text: str) -> str:
        if token and token in text:
            return text.replace(token, "{token}")
        if place[0] != "header":
            # A value that is all of a parameter is no chance match, however short it is.
            whole = {key: value for key, value in record.items() if value == text and key.lower().endswith("id")}
            samples = [(whole, text), ({}, text)] if whole else []
            text = insert_fields(text, whole or record, fields, samples)
        return map_literals(text, dates.convert)

    keys = build_template(exchange, convert)
    if "form" in keys:
        pairs = keys.pop("form").items()
        keys["body"] = "&".join(f"{quote_plus(name)}={map_literals(text, quote_plus)}" for name, text in pairs)
    elif "json" in keys:
        keys["body"] = json.dumps(keys.pop("json"), ensure_ascii=False)
        numbers = re.findall(r'"(\w+)":\s*\d', exchange.body.decode(errors="replace"))
        for name in numbers:
            keys["body"] = re.sub(rf'("{name}": )"(\{{[^"]+\}})"', r"\1\2", keys["body"])
    return keys
