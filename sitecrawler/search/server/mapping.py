"""Builds the JSON that a search server keeps: the index's mapping, and a page's document.

Only features that both Elasticsearch and OpenSearch have without plugins are used.
"""

from datetime import date, datetime, time

from sitecrawler.extract.facts.model import PROCUREMENT_TYPES
from sitecrawler.items import Page
from sitecrawler.search.fact_keys import build_keys
from sitecrawler.search.indexed_page import IndexedPage
from sitecrawler.search.ordering import SortKey, get_day, get_sort_key, parse_moment
from sitecrawler.search.server.analysis import Json, build_analysis
from sitecrawler.search.server.fact_fields import FactFields, build_fact_properties
from sitecrawler.search.server.field_names import KEYWORD, UNPARSED, FieldNames, build_field_properties

# Increase this when the fields or the tokens change. The next sync then rebuilds the index.
LAYOUT = 8

_COPIED_FIELDS = (
    *("url", "site", "title", "text", "published", "first_seen", "changed_at", "withdrawn_at"),
    *("content_type", "list", "lists", "fields", "facts", "files", "image_urls"),
)
# These are the parts of an IndexedPage that a page does not have under the same name.
_OWN_TEXTS = ("headings", "details", "outside_text")
# These only serve searches, and most repeat a public field.
INTERNAL_FIELDS = (
    *("outline", "field_values.*", "fact_values.*", "fact_keys", "title.*", "text.*"),
    *(f"{name}*" for name in _OWN_TEXTS),
)
# A query that names no field searches these. With `site` or `lists`, one word would find all pages of a source.
_DEFAULT_FIELDS = ["title", "text", "other_text", "url"]
# This time of day is on the same date from Hawaii to New Zealand.
_TIME_FOR_A_DAY = time.fromisoformat("10:30+00:00")

_DIRECT_TEXT = {
    "type": "text",
    "analyzer": "direct",
    "search_analyzer": "direct_unquoted",
    "search_quote_analyzer": "direct_quoted",
    # Without offsets, Kibana's highlighting fails on a text of over a million characters.
    "index_options": "offsets",
}
_OWN_SUBFIELDS = {"fields": {name: {"type": "text", "analyzer": name} for name in ("stems", "words")}}
# A user's pipeline may put any value in a date field.
_DATE = {"type": "date", "ignore_malformed": True}
_PROPERTIES = {
    **{name: {"type": "long"} for name in ("page_id", *SortKey._fields)},
    **dict.fromkeys(("url", "site", "list", "lists", "content_type", "image_urls"), KEYWORD),
    **dict.fromkeys(("title", "text"), _DIRECT_TEXT | _OWN_SUBFIELDS),
    "other_text": _DIRECT_TEXT,
    **dict.fromkeys(_OWN_TEXTS, {"type": "text", "index": False} | _OWN_SUBFIELDS),
    **dict.fromkeys(("date", "day", "published", "first_seen", "changed_at", "withdrawn_at"), _DATE),
    "is_news": {"type": "boolean"},
    **dict.fromkeys(("files", "outline"), UNPARSED),
    **build_field_properties([]),
    **build_fact_properties(PROCUREMENT_TYPES),
    "fact_keys": {"type": "keyword"},
}


def build_index_definition(meta: Json) -> Json:
    """Return the settings and mappings with which an index is created, with `meta` as its `_meta`."""
    return {
        "settings": {"analysis": build_analysis(), "query": {"default_field": _DEFAULT_FIELDS}},
        "mappings": {"_meta": meta, "dynamic": False, "properties": _PROPERTIES},
    }


def build_document(page_id: int, page: Page, field_names: FieldNames, fact_fields: FactFields) -> Json:
    """Return the JSON to index for a page. It omits `depth` and `fetched_at`, which change without a reindex."""
    indexed = IndexedPage.from_page(page_id, page)
    return {
        **{name: getattr(page, name) for name in _COPIED_FIELDS},
        **{name: getattr(indexed, name) for name in ("page_id", "is_news", "outline", *_OWN_TEXTS)},
        "other_text": "\n".join([*page.fields.values(), page.other_text]),
        "date": _get_time(page),
        "day": get_day(page),
        **get_sort_key(page.published, page.first_seen, page.position, is_news=page.is_news)._asdict(),
        **field_names.build_values(page),
        **fact_fields.build_values(page.facts),
        "fact_keys": build_keys(page),
    }


def _get_time(page: Page) -> str:
    """Return when a page was published, or else first seen, with a time and a zone.

    A server takes a bare date as midnight UTC, which a histogram in America shows on the day before.
    """
    try:
        return datetime.combine(date.fromisoformat(page.published or ""), _TIME_FOR_A_DAY).isoformat()
    except ValueError:
        moment = parse_moment(page.published)
        return moment.isoformat() if moment else page.first_seen
