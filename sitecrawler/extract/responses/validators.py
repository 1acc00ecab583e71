"""Decides which of a response's validators, ETag and Last-Modified, to trust, and builds a conditional request."""

from email.utils import parsedate_tz

from sitecrawler.extract.lazy_regex import lazy_regex

_MAX_ETAG_LENGTH = 500
_NGINX_ETAG = lazy_regex(r'(?:W/)?"[0-9a-f]{8}-[0-9a-f]+"')


def get_reliable_date(last_modified: str, date: str) -> str | None:
    """Return the Last-Modified header if it is valid and earlier than the response's Date, or else None.

    HTTP dates are in whole seconds, so they cannot reveal another edit in the second of the response.
    """
    modified, sent = parsedate_tz(last_modified), parsedate_tz(date)
    return last_modified if modified and not (sent and modified[:6] >= sent[:6]) else None


def get_reliable_etag(etag: str, last_modified: str, date: str) -> str:
    """Return the ETag header, or "" if it is malformed or could miss an edit in the second of the response.

    nginx builds its ETag from the modification time and the size, so it is no more precise than Last-Modified.
    """
    may_miss_edit = date and last_modified == date and _NGINX_ETAG.fullmatch(etag)
    return etag if etag.isprintable() and len(etag) <= _MAX_ETAG_LENGTH and not may_miss_edit else ""


def build_conditional_headers(etag: str, last_modified: str | None) -> dict[str, str]:
    """Return the If-None-Match and If-Modified-Since headers for those of the validators that are set."""
    if etag.endswith('-gzip"'):  # Apache adds this suffix to an ETag, and then fails to recognize it.
        etag += ", " + etag.replace('-gzip"', '"')
    headers = {"If-None-Match": etag, "If-Modified-Since": last_modified}
    return {name: value for name, value in headers.items() if value}
