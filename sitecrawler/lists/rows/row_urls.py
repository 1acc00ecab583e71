"""Gives a URL of its own to a row that has no link, or that shares its link with other rows.

Pages are stored by URL, so each row needs one. These URLs end in a fragment, which a browser ignores.
"""

import hashlib
import re

_UNLINKED = re.compile(r"#row-[0-9a-f]{12}$")
_SHARED = re.compile(r"#item-[0-9a-f]{12}$")


def make_unlinked_url(list_url: str, title: str, published: str | None) -> str:
    """Return the URL of a row that has no link: that of its list, with a hash of the row's title and day."""
    return _replace_fragment(list_url, "row", f"{title} {(published or '')[:10]}")


def make_shared_link_url(link: str, guid: str) -> str:
    """Return the URL of a feed's item whose link other items have too: that link, with a hash of the item's guid."""
    return _replace_fragment(link, "item", guid)


def is_unlinked(url: str) -> bool:
    """Return True if `url` stands for a row that has no link, and so no detail page."""
    return bool(_UNLINKED.search(url))


def has_shared_link(url: str) -> bool:
    """Return True if `url` stands for one of several items that have the same link."""
    return bool(_SHARED.search(url))


def _replace_fragment(url: str, prefix: str, identity: str) -> str:
    digest = hashlib.sha256(identity.encode(errors="replace")).hexdigest()[:12]
    return f"{url.partition('#')[0]}#{prefix}-{digest}"
