"""Works out how a page's script makes a row's link from the row's JSON record, given some records and their links."""

import re
from collections.abc import Sequence
from itertools import product
from urllib.parse import quote, unquote

from sitecrawler.config.origins import get_origin
from sitecrawler.extract.urls import join_url, strip_origin
from sitecrawler.lists.browsing import Screen
from sitecrawler.lists.fetching.templates import fill_dates, fill_url_template
from sitecrawler.lists.infer.draft import Fields, escape_braces
from sitecrawler.lists.infer.json_lists import is_date
from sitecrawler.lists.scripted.request_templates import map_literals
from sitecrawler.lists.scripted.responses import Record, ResponseRows, is_shown, name_field

Sample = tuple[Record, str]

_DAY_LAYOUTS = ("%Y%m%d", "%Y-%m-%d", "%Y/%m/%d", "%Y%m/%d", "%Y/%m%d", "%Y-%m/%d", "%Y%m", "%Y-%m", "%Y/%m", "%Y")
_MIN_DISTINCTIVE_LENGTH = 4
# A pinned row may link to another site.
_MIN_SHARE_WITH_DAY = 0.9


def find_samples(records: dict[str, Record], screens: Sequence[Screen]) -> list[Sample]:
    """Return each record whose title is the text of just one link, with that link's URL."""
    links = {link for screen in screens for link in screen.links}
    found = ((record, {url for text, url in links if is_shown(title, text)}) for title, record in records.items())
    return [(record, urls.pop()) for record, urls in found if len(urls) == 1]


def learn_link(samples: Sequence[Sample], api_url: str, fields: Fields) -> tuple[Fields, int]:
    """Return `fields` with the rule for `url` that fits most samples, and how many it fits. 0 means there is none."""
    best, best_count = fields, 0
    for selector in samples[0][0] if samples else ():
        count = sum(
            join_url(api_url, record.get(selector, "")) == join_url(url, "")
            for record, url in samples
            if "#" not in url
        )
        if count > best_count:
            best, best_count = fields | {"url": selector}, count
    for record, url in samples[:5]:
        origin = get_origin(url)
        extended = dict(fields)
        template = origin + insert_fields(escape_braces(url.removeprefix(origin)), record, extended, samples)
        links = [fill_url_template(template, _get_field_values(other, extended), "utf-8") for other, _ in samples]
        count = sum(unquote(link) == unquote(real) for link, (_, real) in zip(links, samples, strict=True))
        if count > best_count and "{" in template and len(set(links)) > len(links) / 2:
            best, best_count = extended | {"url": {"template": template}}, count
    return (best, best_count) if best_count > len(samples) / 2 else (fields, 0)


def rebase_links(response: ResponseRows, screens: Sequence[Screen]) -> Fields:
    """Return the fields of rows in a fragment of HTML, whose relative links belong to the page and not to the API."""
    fields, links = response.selectors.fields, {url for screen in screens for _, url in screen.links}
    rule, page_url = (
        fields.get("url", "a@href"),
        response.exchange.headers.get("referer") or screens[0].documents[0].url,
    )
    if links.isdisjoint(response.urls) and isinstance(rule, str):
        origin = get_origin(page_url)
        is_from_root = links.intersection(f"{origin}/{strip_origin(url)}" for url in response.urls)
        prefix = origin if is_from_root else join_url(page_url, "./")
        if any(is_shown(response.titles[0], text) for screen in screens for text, _ in screen.links):
            return fields | {"href": rule, "url": {"template": f"{escape_braces(prefix or '')}{{href}}"}}
    return fields


def insert_fields(text: str, record: Record, fields: Fields, samples: Sequence[Sample] = ()) -> str:
    """Return `text` with a placeholder for each of the record's values in it, and add those fields to `fields`.

    A value counts only if the `samples` have theirs in their links. A short one that never differs may be there by
    chance, so it must follow its own name.
    """
    for selector, value in sorted(record.items(), key=lambda item: -len(item[1])):
        name = name_field(selector, fields)
        is_distinctive = len(value) >= _MIN_DISTINCTIVE_LENGTH or len({other.get(selector) for other, _ in samples}) > 1
        before = "" if is_distinctive else f"(?i:(?<={re.escape(name)}=))"
        if value and sum(other.get(selector, "\0") in unquote(url) + url for other, url in samples) >= len(samples) / 2:
            text, is_used = _replace(text, before, value, f"{{{name}}}")
            if is_used:
                fields[name] = selector
    # A link may hold the day of one of the row's dates, in a layout of its own.
    dated = [selector for selector, value in record.items() if is_date(value)]
    for layout, selector in product(_DAY_LAYOUTS, dated):
        name = name_field(selector, {key: rule for key, rule in fields.items() if key != "published"})
        placeholder = f"{{{name}:{layout}}}"
        days = ((fill_dates(placeholder, {name: other.get(selector, "")}), url) for other, url in samples)
        if sum(day in url for day, url in days) >= _MIN_SHARE_WITH_DAY * len(samples):
            text, is_used = _replace(text, "", fill_dates(placeholder, {name: record[selector]}), placeholder)
            if is_used:
                fields[name] = selector
    return text


def _replace(template: str, before: str, value: str, placeholder: str) -> tuple[str, bool]:
    """Replace a value, escaped or not, where it is not a part of a longer number or word."""
    forms = "|".join(map(re.escape, (value, quote(value, ""), quote(value))))
    letters = r"\d" if value.isdecimal() else r"A-Za-z\d"
    start, end = (
        f"(?{side}[{letters}])" if char.isalnum() else "" for side, char in (("<!", value[0]), ("!", value[-1]))
    )
    result = map_literals(template, lambda text: re.sub(f"{before}{start}(?:{forms}){end}", placeholder, text))
    return result, result != template


def _get_field_values(record: Record, fields: Fields) -> dict[str, str]:
    return {name: record.get(rule, "") for name, rule in fields.items() if isinstance(rule, str)}
