"""Decides how to learn whether a stored page has changed."""

import re
from datetime import datetime, timedelta
from email.utils import parsedate_tz

from sitecrawler.items import Version, now

# Many sitemaps are not kept up, so a page is not left unasked for longer.
_LASTMOD_IS_TRUSTED_FOR = timedelta(days=7)
_LONGEST_TAG = 500
_TIME_AND_SIZE = re.compile(r'(?:W/)?"[0-9a-f]{8}-[0-9a-f]+"')


def trusted_date(last_modified: str, date: str) -> str | None:
    """A date in whole seconds cannot show a second edit in the second of the response."""
    modified, sent = parsedate_tz(last_modified), parsedate_tz(date)
    return last_modified if modified and not (sent and modified[:6] >= sent[:6]) else None


def trusted_tag(etag: str, last_modified: str, date: str) -> str:
    """nginx makes its tag of that date and the size, so it misses such an edit too."""
    may_miss_an_edit = date and last_modified == date and _TIME_AND_SIZE.fullmatch(etag)
    return etag if etag.isprintable() and len(etag) <= _LONGEST_TAG and not may_miss_an_edit else ""


def conditions(version: Version) -> dict[str, str]:
    etag = version.etag
    if etag and etag.endswith('-gzip"'):  # Apache adds this to the tag that it sends, and then does not know it
        etag += ", " + etag.replace('-gzip"', '"')
    headers = {"If-None-Match": etag, "If-Modified-Since": version.last_modified}
    return {name: value for name, value in headers.items() if value}


def is_vouched_for(version: Version, lastmod: str | None) -> bool:
    """Whether the sitemap's word spares the request. A server that can be asked knows better."""
    if conditions(version) or not lastmod or lastmod != version.lastmod:
        return False
    try:
        modified = datetime.fromisoformat(lastmod)
    except ValueError:
        return False
    read_at = datetime.fromisoformat(version.read_at)
    # A date alone may be of any hour in any zone.
    if not modified.tzinfo:
        read_at = read_at.replace(tzinfo=None) - timedelta(hours=36)
    return modified < read_at and version.read_at > now(-_LASTMOD_IS_TRUSTED_FOR)
