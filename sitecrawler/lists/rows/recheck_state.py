"""Defines what a list remembers of a row in order to tell cheaply, and without false alarms, that it was amended."""

from dataclasses import asdict, dataclass, field
from typing import Any, Self

from sitecrawler.extract.responses.validators import build_conditional_headers, get_reliable_date, get_reliable_etag
from sitecrawler.lists.adapter import HttpResponse

# This maps a request's header, If-None-Match or If-Modified-Since, to its value.
Conditions = dict[str, str]


@dataclass(frozen=True, slots=True)
class RecheckState:
    """Holds the content of a row's `recheck_state` column."""

    # The `ListConfig.row_fields_hash` with which the row's values were read.
    row_fields_hash: str | None = None
    # The row gives its date as an age, or did so when its page was stored.
    has_relative_date: bool = False
    had_relative_date: bool = False
    # The names of the values that the row has changed since its page was stored.
    amended: list[str] = field(default_factory=list)
    # The `ListConfig.extractor` that last read the row's page.
    extractor: str | None = None
    # The headers of a conditional request for the page and for each attachment, by URL.
    conditions: dict[str, Conditions] = field(default_factory=dict)
    # The other versions of the row's files, which stay on disk until the row is forgotten.
    other_paths: list[str] = field(default_factory=list)

    @classmethod
    def from_column(cls, stored: dict[str, Any] | None) -> Self:
        return cls(**stored or {})

    @property
    def is_row_newer(self) -> bool:
        """Return True if the row has values that its stored page has yet to take."""
        return bool(self.amended) or self.had_relative_date

    def to_column(self) -> dict[str, Any]:
        return {name: value for name, value in asdict(self).items() if value}


def get_conditions(response: HttpResponse) -> Conditions:
    """Return the headers with which a later request gets a 304 if this response is still current."""
    etag, modified, date = (response.source.headers.get(name, "") for name in ("etag", "last-modified", "date"))
    return build_conditional_headers(get_reliable_etag(etag, modified, date), get_reliable_date(modified, date))
