"""Reads the link, title, date and guid of each item of an RSS or Atom feed, with feedparser."""

import io
import re
from collections import defaultdict
from dataclasses import dataclass, replace
from typing import Any

from lxml import etree

from sitecrawler.extract.headlines.title_parts import strip_markup
from sitecrawler.extract.selection.nodes import ElementNode, MarkupNode
from sitecrawler.extract.selection.selectors import Selector, SelectorLanguage
from sitecrawler.extract.urls import join_url
from sitecrawler.items import Row
from sitecrawler.lists.parsing.anchors import get_href
from sitecrawler.lists.parsing.feed_markup import FeedNode
from sitecrawler.lists.rows.row_urls import is_unlinked, make_shared_link_url, make_unlinked_url

# These selectors only name a part that every feed has, which feedparser finds better. Saved configs have them.
TITLE_SELECTORS = ("title", "title::text")
DATE_SELECTORS = ("pubDate", "published", "date", "issued", "updated")
_LINK_SELECTORS = (
    "link",
    "link::text",
    "link@href",
    "link:not([href])",
    "link[rel=alternate]",
    "link[rel=alternate]@href",
    "link[rel=alternate], link:not([rel])",
)

_GUID = re.compile(r"<(guid|id)(?:\s[^<>]*)?>([^<]*)</\1>")
_TEXT_LINK = re.compile(r"<link>([^<]*)</link>")
_ESCAPED_AMPERSAND = re.compile("&(?:amp;)+")
_URL_START = re.compile(r"https?://|\.{0,2}/", re.IGNORECASE)
_PICTURE_EXTENSION = re.compile(r"\.(?:jpe?g|png|gif|webp|avif|svg)(?:$|\?)", re.IGNORECASE)


@dataclass(frozen=True, slots=True)
class ParsedFeedItem:
    """Holds what feedparser read from one item or entry, and its element, to which a config's selectors apply."""

    node: ElementNode
    title: str
    # The date as the feed writes it, since feedparser's parsed dates lose their offset and gain a time of day.
    date: str
    guid: str | None
    link: str | None
    # The guid as an absolute URL, if it is the address of the item's page.
    permalink: str | None
    enclosure: str | None
    has_picture_enclosure: bool
    related_link: str | None

    @property
    def href(self) -> str | None:
        """Return the best address that the item has, or None."""
        return self.link or self.permalink or self.enclosure or self.related_link


def read_feed_items(feed: FeedNode, items: Selector, base_url: str) -> list[ParsedFeedItem] | None:
    """Return the items of a feed that `items` selects, or None if it selects anything but items or entries."""
    if items.language not in (SelectorLanguage.CSS, SelectorLanguage.XPATH):
        return None
    root, matches = feed.tree.root, feed.select(items)
    selected = {match.root: match for match in matches if isinstance(match, ElementNode)}
    elements = list(root.iter("entry" if root.tag == "feed" else "item"))
    if not matches or len(selected) < len(matches) or not selected.keys() <= set(elements):
        return None
    entries = _parse_entries(feed.source, base_url)
    top_level = [element for element in elements if element.getparent().tag in ("channel", root.tag)]
    if len(elements) > len(entries):  # An extension has elements of the same name.
        elements = top_level
    if len(elements) > len(entries):
        return None
    # After a stray tag, lxml nests the later items or loses them, while feedparser still reads them all.
    elements += [etree.Element("item") for _ in entries[len(elements) :]]
    wants_all = selected.keys() >= set(top_level)
    return [
        _build_item(selected.get(element) or ElementNode.from_lxml(element), entry, base_url)
        for element, entry in zip(elements, entries, strict=True)
        if wants_all or element in selected
    ]


def is_one_of(rule: object, selectors: tuple[str, ...]) -> bool:
    """Return whether a field's rule is one of the CSS `selectors`."""
    if not (isinstance(rule, Selector) and rule.language is SelectorLanguage.CSS):
        return False
    return (f"{rule.expression}@{rule.attribute}" if rule.attribute else rule.expression) in selectors


def choose_hrefs(items: list[ParsedFeedItem], selector: Selector | None) -> list[str | None]:
    """Return the address of each item, given the config's `fields.url`.

    A selector of the feed's standard link gives way to feedparser. In a feed with no <link>, the guid and the enclosure
    are the standard link too. Any other selector is the user's choice, and is followed.
    """
    if selector is None or is_one_of(selector, _LINK_SELECTORS):
        return [item.href for item in items]
    chosen = [next(filter(None, map(get_href, item.node.select(selector))), None) for item in items]
    pairs = zip(items, chosen, strict=True)
    if any(item.link for item in items):
        return chosen
    if is_one_of(selector, ("guid",)):
        return [item.permalink or (href if _URL_START.match(href or "") else item.href) for item, href in pairs]
    if is_one_of(selector, ("enclosure@url",)):
        return [item.href if item.has_picture_enclosure else item.enclosure or item.href for item in items]
    return chosen


def may_lack_links(items: list[ParsedFeedItem], rule: object) -> bool:
    """Return whether items that all have no address are still rows. They are not if `fields.url` may be at fault."""
    return rule is None or (is_one_of(rule, ("guid",)) and any(item.guid for item in items))


def separate_by_guid(rows: list[Row]) -> list[Row]:
    """Return the rows with a URL of its own for each that shares its link but has its own guid.

    A guid that comes with different links identifies nothing, and is removed.
    """
    urls_by_guid, guids_by_url = defaultdict(set), defaultdict(set)
    for row in rows:
        urls_by_guid[row.guid].add(row.url)
    rows = [row if len(urls_by_guid[row.guid]) == 1 else replace(row, guid=None) for row in rows]
    for row in rows:
        guids_by_url[row.url].add(row.guid)
    return [replace(row, url=_make_own_url(row)) if len(guids_by_url[row.url]) > 1 else row for row in rows]


def _make_own_url(row: Row) -> str:
    if not row.guid:
        return row.url
    if is_unlinked(row.url):
        return make_unlinked_url(row.url, f"{row.title} {row.guid}", row.published)
    return make_shared_link_url(row.url, row.guid)


def _parse_entries(markup: str, base_url: str) -> list[Any]:
    """Return feedparser's entries for a repaired feed, or [] if it fails on the feed."""
    import feedparser  # It is slow to import, and most lists are not feeds.

    # feedparser resolves a guid such as "17" against the feed's URL, which may change. It leaves a copy as it is.
    markup = _GUID.sub(r"\g<0><literalguid>\2</literalguid>", markup)
    # It does not tell RSS's <link> from an <atom:link> beside it, and garbles one that is escaped twice.
    markup = _TEXT_LINK.sub(lambda link: f'<link rss="">{_ESCAPED_AMPERSAND.sub("&amp;", link[1])}</link>', markup)
    try:
        # Only a stream is safe to pass. A string or bytes may be opened as a URL or a path.
        parsed = feedparser.parse(
            io.BytesIO(markup.encode()),
            response_headers={"content-location": base_url, "content-type": "application/xml; charset=utf-8"},
            resolve_relative_uris=False,
            sanitize_html=False,
        )
    except (ValueError, LookupError, TypeError, AttributeError, AssertionError):  # Elements in odd places cause these.
        return []
    return list(parsed.entries)


def _build_item(node: ElementNode, entry: Any, base_url: str) -> ParsedFeedItem:
    values = {key: value for key, value in dict.items(entry) if isinstance(value, str)}
    title = values.get("title", "")
    is_html = "html" in entry.get("title_detail", {}).get("type", "")
    guid = _ESCAPED_AMPERSAND.sub("&", values.get("literalguid") or values.get("id", "")).strip()
    is_permalink = entry.get("guidislink") and _URL_START.match(guid)
    enclosure = _find_link(entry, "enclosure", base_url)
    return ParsedFeedItem(
        node=node,
        title=MarkupNode(title).text if is_html else strip_markup(title),
        date=values.get("published") or values.get("updated") or values.get("created", ""),
        guid=guid or None,
        link=_find_link(entry, "alternate", base_url).get("href"),
        permalink=_ESCAPED_AMPERSAND.sub("&", values.get("id", "")) if is_permalink else None,
        enclosure=enclosure.get("href"),
        has_picture_enclosure=enclosure.get("type", "").startswith("image/")
        or bool(_PICTURE_EXTENSION.search(enclosure.get("href", ""))),
        related_link=_find_link(entry, "related", base_url).get("href"),
    )


def _find_link(entry: Any, relation: str, base_url: str) -> dict[str, str]:
    """Return the attributes of an entry's first link that has this `rel` and leads to a web page, or {}."""
    for link in sorted(entry.get("links", []), key=lambda link: "rss" not in link):
        href = _ESCAPED_AMPERSAND.sub("&", link.get("href", "")).strip()
        # An empty link has been resolved to the feed's own URL.
        if link.get("rel") == relation and href not in ("", base_url) and join_url(base_url, href):
            return {**link, "href": href}
    return {}
