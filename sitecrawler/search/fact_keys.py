"""Writes a page's facts as keys: strings that sort as their values do, and that start with the fact's name.

A filter on any fact is then a range of keys. Both back ends keep the same keys, so they find the same pages, and a
search server needs one field for them however many names there are.
"""

import math
import re
import struct
import unicodedata
from collections.abc import Iterator
from contextlib import suppress
from datetime import UTC, datetime, time, tzinfo
from enum import StrEnum
from typing import NamedTuple

from sitecrawler.extract.facts.time_zones import infer_time_zone
from sitecrawler.items import Page
from sitecrawler.search.folding import fold

# At four bytes a character, a key stays below Lucene's limit of 32,766 bytes for a term.
MAX_KEY_LENGTH = 8000

_ISO_DATE = re.compile(r"\d{4}-\d\d-\d\d(?P<time>[T ]\d\d:\d\d.*)?", re.ASCII)
_SPACES = re.compile(r"[\s\x00-\x1f\ud800-\udfff]+")
_END_OF_DAY = time(23, 59, 59)
_SIGN_BIT, _ALL_BITS = 1 << 63, (1 << 64) - 1


class Scale(StrEnum):
    """Enumerates the ways in which a value is compared. Each is the letter that follows the name in a key."""

    NUMBER = "n"
    TEXT = "t"
    # A date and time as the page writes it, whatever its time zone.
    WALL_CLOCK = "w"
    # For a comparison with an instant, a time whose zone is known is in UTC, and any other is local time.
    UTC_TIME = "u"
    LOCAL_TIME = "l"


class KeyRange(NamedTuple):
    """Selects the keys from `start` up to but not including `end`. With `part`, the rest of a key must contain it."""

    start: str
    end: str
    part: str = ""


def build_keys(page: Page) -> list[str]:
    """Return the keys of a page's facts. A value of no known type, which a user's pipeline may have set, has none."""
    zone = infer_time_zone(page.facts)
    keys = (
        (get_prefix(name, scale) + encoded)[:MAX_KEY_LENGTH]
        for name, value in page.facts.items()
        for each in (value if isinstance(value, list) else [value])
        for scale, encoded in _encode(each, zone, page.withdrawn_at if name == "deadline" else None)
    )
    return list(dict.fromkeys(keys))


def get_prefix(name: str, scale: Scale | None = None) -> str:
    """Return the start of all keys of a fact, or of those on one scale."""
    return f"{_SPACES.sub(' ', name)}\t{scale or ''}"


def select_all(prefix: str, part: str = "") -> KeyRange:
    """Return the range of the keys that start with `prefix`."""
    return KeyRange(prefix, prefix[:-1] + chr(ord(prefix[-1]) + 1), part)


def read_number(value: object) -> float | None:
    """Return a fact's value as a float, or None if it is no finite number."""
    if isinstance(value, int | float) and not isinstance(value, bool):
        with suppress(OverflowError):
            return float(value) if math.isfinite(value) else None
    return None


def read_time(value: object, zone: tzinfo | None) -> datetime | None:
    """Return a fact's value as a time, in `zone` if it names none, or None if it is not ISO 8601.

    A day lasts until its end, as a deadline does.
    """
    if isinstance(value, str) and (match := _ISO_DATE.fullmatch(value)):
        with suppress(ValueError):
            moment = datetime.fromisoformat(value)
            # In the first and the last year, a time cannot always be moved to another zone.
            if datetime.min.year < moment.year < datetime.max.year:
                moment = moment if match["time"] else datetime.combine(moment, _END_OF_DAY)
                return moment.replace(tzinfo=moment.tzinfo or zone)
    return None


def encode_number(number: float) -> str:
    """Return the bits of a float in hexadecimal, changed so that they sort as the numbers do."""
    (bits,) = struct.unpack(">Q", struct.pack(">d", number or 0.0))
    return f"{bits ^ (_ALL_BITS if bits & _SIGN_BIT else _SIGN_BIT):016x}"


def encode_time(moment: datetime) -> str:
    """Return what a clock shows at `moment`, without its zone."""
    return moment.replace(tzinfo=None).isoformat(timespec="seconds")


def encode_text(text: str) -> str:
    """Return text in a form in which case, accents, width, spacing and traditional characters make no difference."""
    return _SPACES.sub(" ", fold(unicodedata.normalize("NFKC", text))).strip()


def _encode(value: object, zone: tzinfo | None, withdrawn_at: str | None) -> Iterator[tuple[Scale, str]]:
    """Yield a value on each of its scales. As an instant it is no later than `withdrawn_at`, when its notice closed."""
    if (number := read_number(value)) is not None:
        yield Scale.NUMBER, encode_number(number)
    elif isinstance(value, str) and value:
        yield Scale.TEXT, encode_text(value)
        if moment := read_time(value, zone):
            yield Scale.WALL_CLOCK, encode_time(moment)
            if withdrawn_at:
                moment = min(moment.astimezone(), datetime.fromisoformat(withdrawn_at))
            if moment.tzinfo:
                yield Scale.UTC_TIME, encode_time(moment.astimezone(UTC))
            else:
                yield Scale.LOCAL_TIME, encode_time(moment)
