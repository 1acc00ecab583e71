"""Finds the rows of a JSON reply, and their link, title and date."""

import json
import re
from collections.abc import Callable, Iterator
from typing import Any

from sitecrawler.lists.infer.dates import day_in, is_only_a_date
from sitecrawler.lists.infer.draft import Fields, RowSelectors, stand_in_for_addresses
from sitecrawler.lists.infer.page import share, width

_ADDRESS = re.compile(r"(?:https?://|\.{0,2}/)\S*|[\w/-]+\.[a-z]{3,5}(?:\?\S*)?")
_PICTURE = re.compile(r"\.(?:jpe?g|png|gif|webp|svg)\b", re.IGNORECASE)
_DEEPEST = 6
_SAMPLE = 30
# Each from the surest name to the least.
_URL_NAMES = ("(?:html|web|doc|pub|docpub|page|perma)_?(?:url|link)", "url|link|href", ".*(?:url|link|href|path).*")
_TITLE_NAMES = (r"title(?:\.rendered)?", r"\w*(?:title|subject|headline)|bt", r".*title.*|name", r"\w*(?:name|mc)")
_DATE_NAMES = (".*(?:pub|release|post|issue|fb|docrel).*", "date|time|day", ".*creat.*", "(?!.*(?:end|dead|expir)).*")
_ID_NAMES = ("id", r"\w*id|slug|key|code")


def members(data: Any, path: str = "", depth: int = 0) -> Iterator[tuple[str, Any]]:
    """Every value that is not an object, with its path in JMESPath."""
    if not isinstance(data, dict):
        yield path, data
    elif depth < _DEEPEST:
        for key, value in data.items():
            step = key if key.isascii() and key.isidentifier() else json.dumps(key, ensure_ascii=False)
            yield from members(value, f"{path}.{step}" if path else step, depth + 1)


def find_records(data: Any, page_1: str, example: str | None) -> tuple[RowSelectors, int] | None:
    """The likeliest array of objects, and its length."""
    found = [
        (rows, len(value))
        for path, value in members(data)
        if isinstance(value, list)
        and value
        and all(isinstance(each, dict) for each in value)
        and (not example or example.casefold() in json.dumps(value, ensure_ascii=False).casefold())
        and (rows := _rows(path, value[:_SAMPLE], page_1))
    ]
    return max(found, key=lambda pair: ("published" in pair[0].fields, pair[0].has_details, pair[1]), default=None)


def _rows(path: str, records: list[dict[str, Any]], page_1: str) -> RowSelectors | None:
    flat = [dict(members(record)) for record in records]
    keys = dict.fromkeys(key for record in flat for key in record)
    columns = {key: ["" if (value := record.get(key)) is None else value for record in flat] for key in keys}

    def column(names: tuple[str, ...], fits: Callable[[str], object], *, is_distinct: bool = True) -> str | None:
        for name in names:
            named = [
                key for key in columns if any(re.fullmatch(name, each, re.I) for each in (key, key.split(".")[-1]))
            ]
            for key in sorted(named, key=lambda key: key.count(".")):
                texts = [str(value) for value in columns[key] if isinstance(value, str | int)]
                differ = len(set(texts)) > len(records) * 0.7 or not is_distinct
                if differ and share(text and fits(text) for text in texts) > 0.7:
                    return f"json:{key}"
        return None

    url = column((*_URL_NAMES, ".*"), lambda text: _ADDRESS.fullmatch(text) and not _PICTURE.search(text))
    title = column(_TITLE_NAMES, lambda text: not text.isdecimal()) or column((".*",), _may_be_a_title)
    published = column(_DATE_NAMES, _is_a_date, is_distinct=False)
    identity = column(_ID_NAMES, bool)
    if not title or not (url or (identity and published)):
        return None
    fields: Fields = {"url": url} if url else {"id": str(identity), "url": {"template": stand_in_for_addresses(page_1)}}
    fields |= {"title": title} | ({"published": published} if published else {})
    return RowSelectors(f"json:{path or '@'}", fields)


def _may_be_a_title(text: str) -> bool:
    is_words = " " in text or not text.isascii()
    return is_words and 15 < width(text) < 300 and not _is_a_date(text)


def _is_a_date(text: str) -> bool:
    """A number may be seconds since 1970, or an id."""
    is_short = len(text) < 20 or (text.isascii() and len(text) < 40)
    return is_short and "1995" < (day_in(text) or "") < "2050" and (text.isascii() or is_only_a_date(text))
