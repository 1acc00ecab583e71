from collections.abc import Mapping
from dataclasses import dataclass, field


@dataclass(frozen=True, slots=True)
class PageSource:
    """What a parser needs of a response. Header names are in lower case, and their bytes are read as Latin-1."""

    url: str
    text: str
    encoding: str = "utf-8"
    headers: Mapping[str, str] = field(default_factory=dict)

    @property
    def form_encoding(self) -> str:
        """That of the page, unless that is Scrapy's name for plain ASCII, or one that browsers never send."""
        return (
            "utf-8"
            if self.encoding.startswith("utf") or (self.text.isascii() and self.encoding == "cp1252")
            else self.encoding
        )

    @property
    def media_type(self) -> str:
        return self.headers.get("content-type", "").partition(";")[0].strip().lower()
