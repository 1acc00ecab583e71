"""Which classes and ids will be the same on the next page, and what they say of their box."""

import re
from collections.abc import Iterable
from functools import lru_cache

from sitecrawler.lists.infer.page import Box

_PLAIN = re.compile(r"-?[^\W\d][\w-]*")
_UNSTEADY = re.compile(
    r"""\d{3}|(?:post|page|item|row|line|entry|node|\bid|^[a-z])[-_]?\d+$|_\d+_\d   # counted
    |(?:^|[-_])(?:odd|even|alt|first|last|active|cur|current|selected|on|sticky|hover|animated?)\d*(?:$|[-_])
    |^(?:category|tag|author|format|status|type|has|is|no|js|ng|aos)-|^(?:home|paged|wow|show|hide|hidden)$
    |^(?:css|sc|jsx|svelte|astro|emotion)-|(?:^|[-_])(?=[a-z]*\d+[a-z]+\d)[a-z\d]{5,}$""",
    re.IGNORECASE | re.VERBOSE,
)
# Made by a bundler: Card_title__x7KpQ, kXyZab
_HASHED = re.compile(r"(?:__|^_)(?=[\w-]*[A-Z\d])(?![a-z]+[A-Z][a-z]{2,}$)[\w-]{5,8}$|(?:[a-z]{1,2}[A-Z]{1,2}){3}")
_STYLING = re.compile(
    r"""(?:[mp][trblxyse]?|[wh]|d|g|col|gap|space|text|font|bg|border|rounded|shadow|flex|grid|items|justify|align
    |float|pull|min|max|overflow|leading|tracking|z|order|offset|uk|pure|fs|fw|lh|duration|transition)(?:-.*|\d+)
    |clear(?:fix)?|c[fl]|f[lr]|row|col|flex|grid|block|inline|relative|absolute|group|left|right|center|border
    |rounded|shadow|transition|transform|truncate|ellipsis|bold|red|small""",
    re.IGNORECASE | re.VERBOSE,
)
_TELLING = re.compile(
    "list|post|news|article|notice|entr[yi]|item|card|summary|result|archive|tit|date|time|pag", re.IGNORECASE
)
_TITLE = re.compile(r"(?<!sub)(?<!sub[-_])(?:title|headline|subject)|(?<![a-z])(?:tit|bt)(?![a-z])", re.IGNORECASE)


def is_steady(name: str) -> bool:
    return bool(_PLAIN.fullmatch(name)) and not _UNSTEADY.search(name) and not _HASHED.search(name)


def is_telling(name: str) -> bool:
    return bool(_TELLING.search(name)) and not is_styling(name)


def is_styling(name: str) -> bool:
    return bool(_STYLING.fullmatch(name))


def classes_of(box: Box) -> tuple[str, ...]:
    """The steady ones. Those that say what it is come first, and those that say how it looks last."""
    return _ranked(written) if (written := box.get("class")) else ()


def shared_classes(boxes: Iterable[Box]) -> list[str]:
    first, *others = dict.fromkeys(map(classes_of, boxes))
    return [name for name in first if all(name in each for each in others)]


def kind_of(box: Box) -> str:
    """What it has in common with the boxes that play its part elsewhere."""
    classes = classes_of(box)
    return f"{box.tag}.{classes[0]}" if classes else str(box.tag)


def names_of(box: Box) -> str:
    return f"{box.tag} {box.get('class', '')} {box.get('id', '')}"


def is_named_a_title(box: Box) -> bool:
    return _says_title(box.get("class", ""))


def tag_of(box: Box) -> str:
    """As a selector: Word leaves tags such as <o:p>."""
    return tag if (tag := str(box.tag)).replace("-", "").isalnum() else "*"


def quotable(text: str) -> bool:
    """Whether it can stand between quotes in any selector, and mean itself."""
    return 0 < len(text) <= 40 and text.isprintable() and not re.search(r"""['"\\$@]""", text)


@lru_cache(maxsize=4096)
def _ranked(written: str) -> tuple[str, ...]:
    return tuple(sorted(filter(is_steady, written.split()), key=lambda name: (not is_telling(name), is_styling(name))))


@lru_cache(maxsize=4096)
def _says_title(written: str) -> bool:
    return bool(_TITLE.search(written))
