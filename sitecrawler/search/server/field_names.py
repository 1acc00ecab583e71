"""Makes the names in pages' `fields` queryable on a search server, as `fields.NAME`, within a bounded mapping.

A list's config or a user's pipeline chooses these names, so a server must never parse them: it reads a dot as a path,
and rejects a page with a blank name. `fields` is therefore only stored. Its values are copied under safe names, and
`fields.NAME` is an alias of the copy. The two servers share no field type that would do this by itself.
"""

import re
from collections import Counter
from collections.abc import Iterator, Mapping
from itertools import islice

from sitecrawler.items import Page
from sitecrawler.search.server.analysis import MAX_TERM_LENGTH, Json

KEYWORD = {"type": "keyword", "ignore_above": MAX_TERM_LENGTH}
# Such an object is stored but not parsed, so its names and values cannot clash or grow the mapping.
UNPARSED = {"type": "object", "enabled": False}

# Each name takes two of the 1,000 fields that a server allows in an index.
MAX_NAMES = 300
# With these, neither one page nor one source can use up the names.
MAX_NAMES_PER_SOURCE = 80
MAX_NAMES_PER_PAGE = 40
_MAX_NAME_LENGTH = 100
_UNSAFE_CHARACTER = re.compile(r"[.*\x00-\x1f]")


class FieldNames:
    """Keeps the names that an index has mapped, each with the list or site that first had it."""

    def __init__(self, sources_by_name: Mapping[str, str]) -> None:
        self.sources_by_name = dict(sources_by_name)
        self._counts = Counter(sources_by_name.values())

    def add(self, page: Page) -> list[str]:
        """Take as many of the page's names as the limits allow, and return those that must be added to the mapping."""
        if not page.fields:
            return []
        source = (page.list or page.site)[:_MAX_NAME_LENGTH]
        leading = dict(islice(_read_safely(page.fields), MAX_NAMES_PER_PAGE))
        room = min(MAX_NAMES - len(self.sources_by_name), MAX_NAMES_PER_SOURCE - self._counts[source])
        added = [name for name in leading if name not in self.sources_by_name][:room]
        self.sources_by_name |= dict.fromkeys(added, source)
        self._counts[source] += len(added)
        return added

    def build_values(self, page: Page) -> Json:
        """Return the part of a page's document that makes its fields queryable. `field_pairs` has unmapped ones too."""
        values: dict[str, list[str]] = {}
        for name, value in _read_safely(page.fields):
            if name in self.sources_by_name:
                values.setdefault(name, []).append(value)
        pairs = (f"{name}={value}" for name, value in page.fields.items() if value)
        return {"field_values": values, "field_pairs": [pair for pair in pairs if len(pair) <= MAX_TERM_LENGTH]}


def build_field_properties(names: list[str]) -> Json:
    """Return the properties of a mapping in which these names can be queried and aggregated."""
    aliases = {name: {"type": "alias", "path": f"field_values.{name}"} for name in names}
    return {
        "fields": UNPARSED | {"properties": aliases},
        "field_values": {"type": "object", "properties": dict.fromkeys(names, KEYWORD)},
        "field_pairs": KEYWORD,
    }


def _read_safely(fields: Mapping[str, str]) -> Iterator[tuple[str, str]]:
    """Yield each field that can be indexed, under a name that a server reads as one plain field."""
    for name, value in fields.items():
        if 0 < len(name.strip()) <= _MAX_NAME_LENGTH and 0 < len(value) <= MAX_TERM_LENGTH:
            yield _UNSAFE_CHARACTER.sub("_", name.strip()), value
