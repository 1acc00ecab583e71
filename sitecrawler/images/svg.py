"""Reads an SVG file as far as it takes to know that it is one, and whole."""

import re

from lxml import etree

from sitecrawler.errors import PageError

_PIXELS = re.compile(r"\s*(\d{1,7}(?:\.\d+)?)(?:px)?\s*")


def size_of_svg(content: bytes) -> tuple[int | None, int | None]:
    """Its width and height, where it states them in pixels. Raises PageError for any other markup."""
    # Drawing programs declare entities of their own, and embed photographs as one long attribute.
    options = {"resolve_entities": "internal", "no_network": True, "huge_tree": True}
    try:
        root = etree.fromstring(content.lstrip(), etree.XMLParser(**options))  # type: ignore[arg-type]
    except etree.XMLSyntaxError as error:
        if b"<svg" in content and not re.search(rb"(?i)<(?:html|body|!doctype html)", content[:2048]):
            raise PageError(f"the picture is cut short or damaged: {error.msg}") from error
        root = None
    if root is None or etree.QName(root).localname != "svg":
        raise PageError("a web page, not a picture")
    width, height = (_PIXELS.fullmatch(root.get(name) or "") for name in ("width", "height"))
    return (round(float(width[1])), round(float(height[1]))) if width and height else (None, None)
