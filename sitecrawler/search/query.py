"""What a person types into a search box. Any text is a query; none is an error."""

import re
from dataclasses import dataclass

from sitecrawler.search.tokens import has_words, split_at_chinese_breaks

_PART = re.compile(r"""(?P<minus>(?<!\S)-(?!-))?(?:["“”＂](?P<phrase>[^"“”＂]*)["“”＂]?|(?P<word>[^\s"“”＂]+))""")
_UNUSABLE = re.compile("[\x00-\x1f\ud800-\udfff]")


@dataclass(frozen=True, slots=True)
class Query:
    """A page matches if it has every `wanted` run of words and no `unwanted` one."""

    wanted: tuple[str, ...]
    unwanted: tuple[str, ...] = ()
    site: str | None = None
    since: str | None = None
    on_list: str | None = None


def parse_query(text: str, *, site: str | None = None, since: str | None = None, on_list: str | None = None) -> Query:
    wanted: list[str] = []
    unwanted: list[str] = []
    for part in _PART.finditer(_UNUSABLE.sub(" ", text)):
        if part["minus"]:
            unwanted.append(part["word"] or part["phrase"])
        elif part["word"]:
            wanted += split_at_chinese_breaks(part["word"])
        else:
            wanted.append(part["phrase"])
    return Query(_searchable(wanted), _searchable(unwanted), site, since, on_list)


def _searchable(terms: list[str]) -> tuple[str, ...]:
    return tuple(filter(has_words, dict.fromkeys(terms)))
