"""Makes pages' facts typed fields on a search server, as `facts.NAME`, for the queries and charts that others make.

As with `field_names.py`, `facts` is only stored, and `facts.NAME` is an alias of a copy. Only a value that fits the
field's type is copied, so none can make a server reject its page. Our own filters use `fact_keys`, which has them all.
"""

import re
from collections.abc import Mapping
from datetime import UTC, tzinfo

from sitecrawler.extract.facts.model import PROCUREMENT_TYPES, FactType, infer_type
from sitecrawler.extract.facts.time_zones import infer_time_zone
from sitecrawler.items import FactValue
from sitecrawler.search.fact_keys import read_number, read_time
from sitecrawler.search.server.analysis import MAX_TERM_LENGTH, Json
from sitecrawler.search.server.field_names import KEYWORD, UNPARSED

# Each name takes two of the 1,000 fields that a server allows in an index, and the names in `fields` take up to 600.
MAX_NAMES = 150
_SAFE_NAME = re.compile(r"\w[\w-]{0,99}")
_MAPPINGS: dict[str, Json] = {
    FactType.NUMBER: {"type": "double"},
    FactType.MONEY: {"type": "double"},
    FactType.DATE: {"type": "date", "ignore_malformed": True},
    FactType.TEXT: KEYWORD,
}


class FactFields:
    """Keeps the type of each fact that an index has mapped. A config's fact gets the type of its first value."""

    def __init__(self, added_types: Mapping[str, str]) -> None:
        self.added_types = dict(added_types)

    def add(self, facts: Mapping[str, FactValue]) -> dict[str, str]:
        """Take as many of these names as the limit allows, and return the types that must be added to the mapping."""
        new = [
            (name, infer_type(value))
            for name, value in facts.items()
            if not self._get_type(name) and _SAFE_NAME.fullmatch(name)
        ]
        added: dict[str, str] = dict(new[: MAX_NAMES - len(PROCUREMENT_TYPES) - len(self.added_types)])
        self.added_types |= added
        return added

    def build_values(self, facts: Mapping[str, FactValue]) -> Json:
        """Return the part of a page's document that makes its facts queryable."""
        values, zone = {}, infer_time_zone(facts)
        for name, value in facts.items():
            if fact_type := self._get_type(name):
                converted = (
                    _convert(each, fact_type, zone) for each in (value if isinstance(value, list) else [value])
                )
                values[name] = [each for each in converted if each is not None]
        return {"fact_values": values}

    def _get_type(self, name: str) -> str | None:
        return PROCUREMENT_TYPES.get(name) or self.added_types.get(name)


def build_fact_properties(types: Mapping[str, str]) -> Json:
    """Return the properties of a mapping in which the facts with these names and types can be queried."""
    aliases = {name: {"type": "alias", "path": f"fact_values.{name}"} for name in types}
    return {
        "facts": UNPARSED | {"properties": aliases},
        "fact_values": {"type": "object", "properties": {name: _MAPPINGS[each] for name, each in types.items()}},
    }


def _convert(value: object, fact_type: str, zone: tzinfo | None) -> float | str | None:
    """Return a value as a field of this type takes it, or None. A time of no known zone is local time."""
    if fact_type == FactType.TEXT:
        return value if isinstance(value, str) and 0 < len(value) <= MAX_TERM_LENGTH else None
    if fact_type == FactType.DATE:
        return moment.astimezone(UTC).isoformat(timespec="seconds") if (moment := read_time(value, zone)) else None
    return read_number(value)
