"""Recognizes an RSS or Atom feed, and repairs the mistakes in its XML that parsers would recover from wrongly.

After a bare "&", lxml drops part of a link, and feedparser reads "&copy=1" as "©=1".
"""

import html
import re
from html.entities import html5

from sitecrawler.extract.selection.nodes import MarkupNode

_FEED_START = re.compile(
    # A server may print a warning before the XML declaration.
    r'(?:(?:(?!<html)[^"]){1,1000}?(?=<\?xml\s))??'
    r"(?:[\s\ufeff]|<\?.*?\?>|<!--.*?-->|<!DOCTYPE[^>\[]*(?:\[.*?\]\s*)?>)*+"
    r"(?P<root><(?P<name>(?:\w+:)?(?:rss|RDF|feed))[\s>])",
    re.DOTALL,
)
_NEEDS_REPAIR = re.compile(
    r"<!\[CDATA\[(?P<cdata>.*?)(?:\]\]>|\Z)|(?P<comment><!--.*?(?:-->|\Z))|<(?![^\W\d]|[/?])"
    r"|&(?!(?:amp|lt|gt|quot|apos);)(?P<entity>#[0-9]{1,8};|#[xX][0-9a-fA-F]{1,8};|\w{1,32};)?",
    re.DOTALL,
)
_FORBIDDEN_CHARACTER = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")
_UP_TO_LAST_ITEM = re.compile(r".*</(?:\w+:)?(?:item|entry)\s*>", re.DOTALL)


class FeedNode(MarkupNode):
    """Holds a repaired feed, from its root element on, with no CDATA sections or comments."""

    @property
    def is_xml(self) -> bool:
        return True


def repair_feed(text: str) -> FeedNode | None:
    """Return the feed in `text` with its escapes repaired, or None if `text` is not a feed.

    The prolog is dropped, since its encoding no longer applies to decoded text, and its entities could be a bomb. So is
    the last item of a feed that was cut off, whose link may be incomplete.
    """
    if not (start := _FEED_START.match(text)):
        return None
    markup = _FORBIDDEN_CHARACTER.sub("", _NEEDS_REPAIR.sub(_repair, text[start.start("root") :]))
    if f"</{start['name']}" not in markup:
        complete_items = _UP_TO_LAST_ITEM.match(markup)
        markup = complete_items[0] if complete_items else f"<{start['name']}/>"
    return FeedNode(markup)


def _repair(match: re.Match[str]) -> str:
    """Return as escaped text a CDATA section, an entity that XML lacks, or a bare "&" or "<". A comment gives ""."""
    if match["comment"]:
        return ""
    if match["cdata"] is not None:
        return html.escape(match["cdata"], quote=False)
    entity = match["entity"] or ""
    is_known = entity.startswith("#") or entity in html5
    return html.escape(html.unescape(match[0]) if is_known else match[0])
