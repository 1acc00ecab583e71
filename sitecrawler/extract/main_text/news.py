"""Removes what a news site or a blog sets into an article: teasers for other articles, advertisements and prompts.

These rules would harm a manual or an index, whose links are content. So they apply only to prose on a page that
declares itself an article.
"""

import re

from sitecrawler.extract.element_index import ElementIndex
from sitecrawler.extract.lazy_regex import lazy_regex
from sitecrawler.extract.main_text.layout import HEADING_TAGS, TextLayout
from sitecrawler.extract.main_text.tables import Table, count_table_lines
from sitecrawler.extract.responses.file_types import may_be_file_url
from sitecrawler.extract.tree import find_ancestor
from sitecrawler.extract.urls import get_site, join_url, strip_origin

_ARTICLE_TYPE = lazy_regex(r'"@type"\s*:\s*\[?\s*"(?:\w*News)?(?:Article|BlogPosting)"')
_ADVERTISEMENT = lazy_regex(
    r"\W*(?:advert(?:isement)?|sponsored(?: content)?|anzeige|werbung|publicité|publicidad|videos?|loading"
    r"|(?:story|article) continues (?:below|after).*|\d* ?comments)\W*",
    re.IGNORECASE,
)
_RELATED = (
    r"(?:related|recommended|trending|(?:most|more) (?:read|popular|viewed|from|on|in|stories))(?: [\w ']{1,30})?"
    r"|(?:read|see|watch) (?:also|more|next|now)|also (?:read|see)|more|watch|don.t miss"
    r"|you (?:may|might) (?:also )?like|lesen sie auch|mehr zum thema|auch interessant|meistgelesen"
    r"|(?:à )?(?:lire|voir) aussi|lee también|leia também"
)
_RELATED_HEADING = lazy_regex(rf"\W*(?:{_RELATED})\W*", re.IGNORECASE)
_RELATED_LINK = lazy_regex(rf"\W*(?:{_RELATED})\s*[:|»>–—-]", re.IGNORECASE)
_PROMPT = lazy_regex(
    r"\b(?:follow (?:us|him|her|me|@?\w+(?: \w+)?) (?:on|at) (?:twitter|facebook|instagram|@)|like us on facebook"
    r"|(?:sign up|subscribe)\b.{0,60}\b(?:newsletters?|inbox|channel)"
    r"|click(?:ing)? here (?:to|for) (?:subscribe|(?:get|sign)\b.{0,60}\b(?:app|newsletters?)\b))",
    re.IGNORECASE,
)
# The address of an article has its headline, its date or its number.
_ARTICLE_PATH = lazy_regex(r"(?:[^\W_]+[-_]){4}|/20\d\d/|\d{5}")
_INSTRUCTION = lazy_regex(
    r"\W*(?:apply|book|complete|contact|download|fill|find|register|request|submit|view|(?:read|see) (?:the|our))\b",
    re.IGNORECASE,
)

_MAX_PROMPT_LENGTH = 300
_MIN_PROSE_BYTES = 120
_MIN_HEADLINE_WORDS = 4
_MIN_LINK_SHARE = 0.9
# An article that would lose more than this share of its characters is a collection of links, and is left whole.
_MAX_REMOVED_SHARE = 0.4


def is_declared_article(page: ElementIndex) -> bool:
    """Return whether a page's Open Graph or schema.org metadata call it an article."""
    if any(meta.get("content").lower() == "article" for meta in page.find_metas("property", "og:type")):
        return True
    return any(map(_ARTICLE_TYPE.search, page.iter_json_ld()))


def remove_inserts(layout: TextLayout, tables: list[Table], indexes: list[int], url: str) -> list[int]:
    """Return `indexes` without the lines above the article's prose, and without its teasers and prompts."""
    lines, index_set = layout.lines, set(indexes)
    blocks = [block for block in layout.blocks if block.start in index_set]
    if any(block.tag == "pre" for block in blocks):
        return indexes
    headings = {block.start: block.tag for block in blocks if block.tag in HEADING_TAGS}
    removed = set(_find_header_lines(layout, indexes, headings))
    teasers = _find_teasers(layout, indexes, headings, url)
    removed |= teasers
    for index in indexes:
        line = lines[index]
        if len(line) > _MAX_PROMPT_LENGTH:
            continue
        has_link = layout.link_lengths[index] > 0
        is_label = index + 1 in teasers and _RELATED_HEADING.fullmatch(line)
        is_advertisement = _ADVERTISEMENT.fullmatch(line) and (index not in headings or index + 1 not in index_set)
        related = _RELATED_LINK.match(line)
        is_related = related and layout.link_lengths[index] >= _MIN_LINK_SHARE * len(line[related.end() :].strip()) > 0
        if is_label or is_advertisement or is_related or (has_link and _PROMPT.search(line)):
            removed.add(index)
    for block in blocks:
        if block.tag == "figure" and block.node.css_first("img") and not block.node.css_first("blockquote, ul, ol"):
            removed.update(range(block.start, block.end))  # This is an image's caption or credit.
        is_box = block.tag in ("div", "section", "aside") and _RELATED_HEADING.fullmatch(lines[block.start])
        if is_box and teasers.intersection(range(block.start, block.end)):
            removed.update(range(block.start, block.end))
    in_tables = count_table_lines(layout, tables)
    kept = [index for index in indexes if index not in removed or in_tables[index + 1] > in_tables[index]]
    kept_length, length = (sum(len(lines[index]) for index in each) for each in (kept, indexes))
    return kept if kept_length >= length * (1 - _MAX_REMOVED_SHARE) else indexes


def _find_header_lines(layout: TextLayout, indexes: list[int], headings: dict[int, str]) -> list[int]:
    """Return the lines down to the <h1> if it is above the prose, and the byline and date that follow it."""
    is_prose = (len(layout.lines[index].encode()) >= _MIN_PROSE_BYTES and index not in headings for index in indexes)
    opening = indexes[: next((position for position, found in enumerate(is_prose) if found), 0)]
    end = max((position + 1 for position, index in enumerate(opening) if headings.get(index) == "h1"), default=0)
    while 0 < end < len(opening) and _is_byline(layout.lines[opening[end]]):
        end += 1
    return opening[:end]


def _is_byline(line: str) -> bool:
    return bool(re.match(r"(?:by|von|par|updated|published|posted)\b|\W*\d[\d\W]*$", line, re.IGNORECASE))


def _find_teasers(layout: TextLayout, indexes: list[int], headings: dict[int, str], url: str) -> set[int]:
    """Return the lines that only link to another article.

    The line above a run of links decides: a label such as "Related" makes them teasers, and the text's own heading or
    colon makes them content. Otherwise a link must be in capitals, or lead to one of the site's articles.
    """
    teasers, above = set(), None
    for index in indexes:
        line = layout.lines[index]
        if layout.link_lengths[index] < _MIN_LINK_SHARE * len(line):
            above = index
            continue
        target = _find_target(layout, index, url)
        if not target or len(line.split()) < _MIN_HEADLINE_WORDS or may_be_file_url(strip_origin(target)):
            continue
        label, is_own = "" if above is None else layout.lines[above], get_site(target) == get_site(url)
        if _RELATED_HEADING.fullmatch(label):
            is_teaser = is_own or line.isupper()
        elif above in headings or label.endswith(":") or _INSTRUCTION.match(line):
            is_teaser = False
        else:
            is_teaser = line.isupper() or (
                is_own and bool(_ARTICLE_PATH.search(strip_origin(target).partition("?")[0]))
            )
        if is_teaser:
            teasers.add(index)
    return teasers


def _find_target(layout: TextLayout, index: int, url: str) -> str | None:
    """Return the URL of the other page to which the start of a line links, if any."""
    link = find_ancestor(layout.first_nodes[index], "a")
    target = join_url(url, link.attrs.sget("href")) if link else None
    return None if target == url else target
