"""Defines the decoded form of a response, which is what the parsers take."""

from collections.abc import Mapping
from dataclasses import dataclass, field


@dataclass(frozen=True, slots=True)
class PageSource:
    """Holds a response's URL, decoded text and headers, in a form that can be sent to the parser sandbox."""

    url: str
    text: str
    encoding: str = "utf-8"
    # Names are in lower case, and values are decoded as Latin-1.
    headers: Mapping[str, str] = field(default_factory=dict)

    @property
    def form_encoding(self) -> str:
        """Return the encoding in which a browser would submit a form on this page.

        That is the page's own, with two exceptions that give UTF-8: browsers never send UTF-16 or UTF-32, and Scrapy
        reports a plain ASCII page as cp1252.
        """
        if self.encoding.startswith("utf") or (self.encoding == "cp1252" and self.text.isascii()):
            return "utf-8"
        return self.encoding

    @property
    def media_type(self) -> str:
        """Return the Content-Type in lower case, without parameters such as the charset."""
        return self.headers.get("content-type", "").partition(";")[0].strip().lower()
