"""Turns a request that the browser sent into the keys of a config, with placeholders for the values that must vary."""

import json
import re
from collections.abc import Callable
from contextlib import suppress
from datetime import datetime, time, timedelta
from typing import Any, TypeAlias
from urllib.parse import parse_qsl, quote, unquote_plus

from sitecrawler.config.clock import CLOCK_PLACEHOLDER, DATE_PLACEHOLDER
from sitecrawler.config.origins import get_origin
from sitecrawler.extract.selection.selectors import PLACEHOLDER
from sitecrawler.lists.browsing import Exchange
from sitecrawler.lists.fetching.templates import guess_content_type

# A value's place in a request, such as ("json", "paging", "pageNo").
Place: TypeAlias = tuple[str | int, ...]
# Returns the template for the text at a place.
Convert: TypeAlias = Callable[[Place, str], str]

_ANY_PLACEHOLDER = re.compile(rf"{CLOCK_PLACEHOLDER.pattern}|{DATE_PLACEHOLDER.pattern}|\{{\w+\}}")
_NUMERIC_PLACEHOLDER = re.compile(
    r"\{(?:page0?|offset|start|end|(?:now|today)(?:[+-]\d+)?:(?:m?s|%Y|%Y%m%d)|now(?:[+-]\d+)?)\}"
)
_BROWSER_HEADERS = re.compile(
    r"cookie|user-agent|sec-.*|accept-.*|referer|content-.*|host|pragma|cache-control|upgrade-.*"
)
_DATE = re.compile(
    r"(?<![\w.])(20\d\d)([-/.]?)([01]?\d)\2([0-3]?\d)(?:([ T])(\d\d:\d\d(?::\d\d)?)(\.\d+)?(Z?))?(?![\w.-])"
)
_EPOCH = re.compile(r"(?<![\w.])1\d{9}(\d{3})?(?![\w.])")
_PERIOD_NAME = re.compile("year|month|date|time|^n[df]$", re.IGNORECASE)
_JUST_NOW = timedelta(minutes=10)
_MAX_DAYS_BACK, _MAX_DAYS_AHEAD = 1100, 400


def build_template(exchange: Exchange, convert: Convert) -> dict[str, Any]:
    """Return a request as `url`, `headers` and any `form`, `json` or `body`, with each value put through `convert`."""
    path, _, query = exchange.response.url.partition("?")
    origin = get_origin(path)
    url = origin + convert(("path",), path.removeprefix(origin))
    if query:
        url += f"?{_convert_query('query', query, convert)}"
    headers = {
        name.title(): convert(("header", name), value)
        for name, value in exchange.headers.items()
        if not _BROWSER_HEADERS.fullmatch(name) and value != "*/*"
    }
    keys: dict[str, Any] = {"url": url}
    if exchange.method == "POST":
        content_type = exchange.headers.get("content-type", "")
        body = exchange.body.decode(errors="replace")
        if boundary := content_type.partition("boundary=")[2]:
            content_type, body = (text.replace(boundary, "boundary") for text in (content_type, body))
        keys |= _convert_body(body, convert)
        if content_type and not content_type.startswith(guess_content_type(body)):
            headers["Content-Type"] = content_type
    return keys | {"headers": {name: value for name, value in headers.items() if value}}


def get_request_values(exchange: Exchange) -> dict[Place, str]:
    """Return each value in a request by its place, unescaped."""
    values: dict[Place, str] = {}
    build_template(exchange, values.setdefault)
    return values


def _convert_query(part: str, query: str, convert: Convert) -> str:
    """Convert the values of a query. They are read as Latin-1, which keeps their bytes in any encoding."""
    pairs = []
    for pair in query.split("&"):
        name, equals, escaped = pair.partition("=")
        if not equals:
            pairs.append(convert((part, ""), pair))
            continue
        value = unquote_plus(escaped, "latin-1")
        if (template := convert((part, name), value)) != value:
            escaped = map_literals(template, lambda text: quote(text, "", "latin-1", "replace"))
        pairs.append(f"{name}={escaped.replace('{', '%7B') if template == value else escaped}")
    return "&".join(pairs)


def _convert_body(body: str, convert: Convert) -> dict[str, Any]:
    with suppress(ValueError, RecursionError):
        if isinstance(data := json.loads(body), dict | list):
            template = _convert_json(data, ("json",), convert)
            text = json.dumps(template, ensure_ascii=False)
            if "\\u0000" not in text:
                return {"json": template}
            # `json` would send a quoted page number as a number, so the body is written out.
            return {"body": re.sub(f'"({_NUMERIC_PLACEHOLDER.pattern})"', r"\1", text).replace("\\u0000", "")}
    if not re.fullmatch(r"[^\s{<]+=\S*", body):
        return {"body": convert(("body",), body)}
    with suppress(UnicodeDecodeError):
        pairs = parse_qsl(body, keep_blank_values=True, errors="strict")
        if len(pairs) == len(dict(pairs)):
            return {"form": {name: convert(("form", name), value) for name, value in pairs}}
    return {"body": _convert_query("form", body, convert)}


def _convert_json(data: Any, place: Place, convert: Convert) -> Any:
    match data:
        case dict():
            return {key: _convert_json(value, (*place, key), convert) for key, value in data.items()}
        case list():
            return [_convert_json(value, (*place, index), convert) for index, value in enumerate(data)]
        case str():
            # The braces of a GraphQL query must not be taken for a placeholder.
            template = convert(place, PLACEHOLDER.sub(r"{ \1 }", data))
            return f"\0{template}" if _NUMERIC_PLACEHOLDER.fullmatch(template) else template
        case int() if not isinstance(data, bool) and (template := convert(place, str(data))) != str(data):
            return template
    return data


def map_literals(template: str, change: Callable[[str], str]) -> str:
    """Apply `change` to the parts of a template that are outside its placeholders."""
    result, position = "", 0
    for match in _ANY_PLACEHOLDER.finditer(template):
        result += change(template[position : match.start()]) + match[0]
        position = match.end()
    return result + change(template[position:])


class MovingDates:
    """Replaces the dates and times in a request that a script has worked out from the clock.

    A range that ends today would hide all later rows if it were frozen. An earlier date moves along only if there is
    such an end, since otherwise it may be a version or an id, and freezing it loses nothing.
    """

    def __init__(self, texts: list[str], now: datetime) -> None:
        self._now = now
        dates = [date for text in texts for date in map(_read_date, _DATE.finditer(text)) if date]
        # Where there are dates, a Unix time is only a cache buster, and not the end of a range.
        moments = dates or [_read_epoch(match) for text in texts for match in _EPOCH.finditer(text)]
        offsets = [(moment.date() - now.date()).days for moment in moments]
        # Yesterday may be the site's today, in another time zone.
        has_end = any(-1 <= offset <= _MAX_DAYS_AHEAD for offset in offsets)
        self._earliest = -_MAX_DAYS_BACK if has_end else -1
        self._ends_yesterday = max(offsets, default=0) == -1
        # The number of days that the request reaches back, if it has a range that moves.
        moving = [offset for offset in offsets if self._moves(offset)]
        self.days_back = -min(moving) if len(set(moving)) > 1 and min(moving) < 0 else None

    def convert(self, text: str, name: str = "") -> str:
        """Return a value with placeholders. A year or a month alone counts only if its parameter's `name` says so."""
        for layout in ("%Y", "%Y-%m", "%Y%m") if _PERIOD_NAME.search(name) else ():
            if text == self._now.strftime(layout):
                return f"{{today:{layout}}}"
        return _EPOCH.sub(self._convert_epoch, _DATE.sub(self._convert_date, text))

    def _moves(self, offset: int) -> bool:
        return self._earliest <= offset <= _MAX_DAYS_AHEAD

    def _convert_date(self, match: re.Match[str]) -> str:
        moment = _read_date(match)
        if not moment or not self._moves(offset := (moment.date() - self._now.date()).days):
            return match[0]
        if self._ends_yesterday and offset == -1:
            offset = 0
        layout = match[2].join(("%Y", "%m", "%d"))
        clock = match[0][match.end(4) - match.start() :]
        if match[6] and match[6] not in ("00:00:00", "23:59:59", "00:00", "23:59") and offset >= 0:
            # An end at this time of day would hide the rest of today's rows until tomorrow.
            offset += 1
        return _format("today", offset, "" if layout == "%Y-%m-%d" else layout) + clock

    def _convert_epoch(self, match: re.Match[str]) -> str:
        moment, unit = _read_epoch(match), "ms" if match[1] else "s"
        if abs(moment - self._now) < _JUST_NOW:
            return _format("now", 0, "" if unit == "ms" else unit)
        if not self._moves(offset := (moment.date() - self._now.date()).days):
            return match[0]
        if offset >= -1 and moment.time() != time():
            offset += 1  # An end at this time of day would hide the rest of that day's rows.
        return _format("today", offset, unit)


def _format(name: str, offset: int, layout: str) -> str:
    """Return a clock placeholder, such as {today-7:%Y%m%d}."""
    shift, suffix = f"{offset:+}" if offset else "", f":{layout}" if layout else ""
    return "{" + name + shift + suffix + "}"


def _read_date(match: re.Match[str]) -> datetime | None:
    with suppress(ValueError):
        if match[2] or len(match[3] + match[4]) == 4:
            return datetime(int(match[1]), int(match[3]), int(match[4])).astimezone()
    return None


def _read_epoch(match: re.Match[str]) -> datetime:
    return datetime.fromtimestamp(int(match[0][:10])).astimezone()
