"""RSS and Atom."""

from sitecrawler.extract.nodes import MarkupNode
from sitecrawler.lists.infer.draft import ConfigGuess, Fields, PaginationStrategy, RowSelectors

_DATES = ("pubDate", "published", "date", "issued", "updated")


def guess_feed(markup: MarkupNode) -> ConfigGuess | None:
    """None if it is no feed."""
    root = markup.tree.root
    if root.tag not in ("rss", "RDF", "feed"):
        return None
    items = "entry" if root.tag == "feed" else "item"
    fields: Fields = {}
    if items == "entry":
        # An entry also links to its comments and its enclosures.
        fields["url"] = "link[rel=alternate], link:not([rel])"
    elif root.find(".//item/link") is None:
        fields["url"] = "guid" if root.find(".//item/enclosure") is None else "enclosure@url"
    elif root.find(".//item/link[@href]") is not None:
        fields["url"] = "link:not([href])"
    if date := next((name for name in _DATES if root.find(f".//{items}/{name}") is not None), None):
        fields["published"] = date
    is_paged = bool(markup.tree.css("feed > link[rel=next], channel > link[rel=next]"))
    ways = [PaginationStrategy({"next": "link[rel=next]"}, "The feed names its next page.")] * is_paged
    return ConfigGuess(RowSelectors(items, fields), ways, least_pages=1 + is_paged)
