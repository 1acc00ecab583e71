"""Finds the text by which a config knows a captcha or a block notice."""

import html
import json
from collections.abc import Iterable

# A firewall's page is often in another encoding than its site's, and often declares none.
_ENCODINGS = ("utf-8", "gb18030", "big5")


def marker_in(markers: Iterable[str], body: bytes, text: str) -> str | None:
    """`text` is `body`, decoded as it declares."""
    readable = " ".join(html.unescape(text).split()).casefold()
    for marker in markers:
        as_in_json = json.dumps(marker)[1:-1]
        if any(" ".join(spelling.split()).casefold() in readable for spelling in (marker, as_in_json)):
            return marker
        if any(spelling in body for spelling in _encoded(marker)):
            return marker
    return None


def _encoded(marker: str) -> Iterable[bytes]:
    return (marker.encode(encoding, "xmlcharrefreplace") for encoding in _ENCODINGS)
