"""Finds a list's rows automatically on every run, for an XML task config that has no regex for them.

The group that `ranking` puts first on page 1 gives an XPath, and all pages are read with that. The XPath is looser
than a selector in an inferred config, because nobody reviews it: an extra row is better than a lost one.
"""

import re
from collections import Counter
from dataclasses import replace

from sitecrawler.extract.keywords import is_pager_label
from sitecrawler.extract.responses.page_source import PageSource
from sitecrawler.extract.selection.nodes import ElementNode, MarkupNode
from sitecrawler.lists.infer.groups import MIN_TITLE_SIZE, Group, RowCandidate, make_row
from sitecrawler.lists.infer.page import (
    Element,
    HtmlPage,
    PageLink,
    count_utf8_bytes,
    get_selector_tag,
    get_self_and_ancestors,
    get_stable_classes,
    is_stable_name,
    mask_numbers,
)
from sitecrawler.lists.infer.pagers import find_pager
from sitecrawler.lists.infer.ranking import (
    BoilerplateDetector,
    find_featured_rows,
    has_dates,
    measure_url_uniformity,
    rank_groups,
)
from sitecrawler.lists.infer.rejection import has_list_name, has_long_titles, has_uniform_rows
from sitecrawler.lists.infer.selectors import select_all
from sitecrawler.lists.parsing.anchors import get_link_title, is_in_boilerplate
from sitecrawler.lists.parsing.row_parser import DetectedRow, RowLocation

_MAX_GROUPS = 30
_XPATH_ANCESTORS = 4
# An element with links to more URLs than this is a section of the page, and not a row.
_MAX_URLS_PER_ROW = 12
_TOP_LEVEL_URL = re.compile(r"[./]*(?:[^\d/.]*/?|(?:index|about|contact)\.\w+)")


def find_rows(
    source: PageSource, markup: MarkupNode, location: RowLocation | None, *, is_region: bool
) -> tuple[list[DetectedRow], RowLocation | None]:
    """Return a page's rows, and the location (their XPath and page 1's links) to pass in for later pages.

    For page 1, pass None. The returned location is None if page 1 has no list. If `markup` is a region that the task
    cut out of the page (`is_region`), any group of links counts as rows. Otherwise the group must look like a list.
    """
    finder = _RowFinder(HtmlPage(source, markup), is_region)
    rows, location = finder.read_later_page(location) if location else finder.read_first_page()
    detected = [
        DetectedRow(ElementNode.from_lxml(row.element), row.link.target, get_link_title(row.link.element))
        for row in rows
    ]
    return detected, location


class _RowFinder:
    """Reads the rows of one page, using only links that have a real URL and a title."""

    def __init__(self, page: HtmlPage, is_region: bool) -> None:
        self._page = page
        self._is_region = is_region
        self._links = {
            link.element: link
            for link in page.links
            if not (link.is_scripted or link.attribute or link.target.startswith("#"))
            and not is_pager_label(get_link_title(link.element))
        }

    def read_first_page(self) -> tuple[Group, RowLocation | None]:
        """Return page 1's rows, and their XPath with the page's hrefs, or ([], None) if it has no list."""
        xpath = self._locate_list(ignored=frozenset())
        if xpath is None:
            return [], None
        rows = self._read_list(xpath)
        row_hrefs = frozenset(link.target for row in rows for link in row.links)
        return rows, RowLocation(xpath, row_hrefs, frozenset(link.target for link in self._page.links) - row_hrefs)

    def read_later_page(self, location: RowLocation) -> tuple[Group, RowLocation]:
        """Return a later page's rows, from page 1's XPath or else from a new search, together with `location`.

        If the XPath gives only page 1's rows again while another list has new links, `location` comes back with
        `is_menu` set, because page 1's rows were then a menu.
        """
        rows = self._read_list(location.xpath)
        if any(row.link.target not in location.row_hrefs for row in rows):
            return rows, location
        # A later page may have another layout, but its rows are then links that page 1 did not have.
        xpath = self._locate_list(ignored=location.row_hrefs | location.other_hrefs)
        if rows:
            return rows, replace(location, is_menu=xpath is not None)
        rows = self._read_rows(xpath, ignored=location.other_hrefs) if xpath else []
        masked_hrefs = set(map(mask_numbers, location.row_hrefs))
        are_rows = any(row.is_dated or mask_numbers(row.link.target) in masked_hrefs for row in rows)
        return (rows if are_rows else []), location

    def _locate_list(self, ignored: frozenset[str]) -> str | None:
        """Return an XPath for the rows of the page's likeliest list, or None. Links to `ignored` hrefs do not count."""
        page = self._page
        pager = find_pager(page).element
        links = [link for link in self._links.values() if link.target not in ignored]
        groups = rank_groups(page, links, BoilerplateDetector(page, pager), pager, include_small=True)
        best_xpath, best_rows = None, Group()
        for group in groups[:_MAX_GROUPS]:
            xpath = _build_xpath(group.rows)
            rows = self._read_rows(xpath, ignored)
            if not rows or not self._may_be_list(rows, is_boilerplate=group.is_boilerplate):
                continue
            # If the XPath of a one-row group matches more elements, they are the page's columns and not rows.
            if (len(group.rows) == 1 and len(rows) > 1) or not has_uniform_rows(rows):
                continue
            if not best_rows or (len(rows) > 1 and not group.is_boilerplate and self._is_better_list(rows, best_rows)):
                best_xpath, best_rows = xpath, rows
        return best_xpath

    def _is_better_list(self, rows: Group, best: Group) -> bool:
        """Return whether `rows` are the real list, and the higher-ranked `best` only its container or pinned rows.

        Ranking favours long text, so it may prefer those when the list's titles are short.
        """
        if len(best) == 1 and (has_dates(rows) or any(best[0].link in row.links for row in rows)):
            return True
        if any(rows[0].link in row.links for row in best):
            return has_dates(rows) and not has_dates(best)
        return {row.link for row in best} <= {row.link for row in self._find_featured(rows)}

    def _may_be_list(self, rows: Group, *, is_boilerplate: bool) -> bool:
        """Return whether `rows` may be a list, judging by their dates, their container's name, URLs and titles.

        In a menu, sidebar or footer (`is_boilerplate`) they need dates. In a region that the task cut out, any rows
        pass. This is laxer than `rejection`, because the task names a list page.
        """
        if self._is_region:
            return True
        if is_boilerplate or is_in_boilerplate(rows[0].element):
            return has_dates(rows)
        if has_dates(rows) or len(rows) == len({link.target for link in self._page.links}) > 2:
            return True
        if any(map(has_list_name, get_self_and_ancestors(rows[0].element)[:3])) and not _are_stray_links(rows):
            return True
        has_ids = all(re.search(r"\d", row.link.target) for row in rows) and measure_url_uniformity(rows) > 0.7
        return len(rows) > 1 and (has_ids or has_long_titles(rows))

    def _read_rows(self, xpath: str, ignored: frozenset[str] = frozenset()) -> Group:
        """Return a row for each match of `xpath` that links to an href not in `ignored`.

        A row's main link is preferably in a heading, unique or long. Matches with very many links are skipped, and so
        are menu entries if they are the minority.
        """
        links_inside = {
            element: [
                self._links[inner] for inner in (*element.iter(), *element.iterancestors("a")) if inner in self._links
            ]
            for element in select_all(f"xpath:{xpath}", self._page.root)
        }
        # A link that several rows share leads to their category or author.
        url_counts = Counter(target for links in links_inside.values() for target in {link.target for link in links})

        def score(link: PageLink) -> tuple[bool, bool, int]:
            is_in_heading = next(link.element.iterancestors("h2", "h3", "h4"), None) is not None
            return is_in_heading, url_counts[link.target] == 1, count_utf8_bytes(get_link_title(link.element))

        rows = []
        for element, links in links_inside.items():
            usable = [link for link in links if link.target not in ignored]
            if usable and len({link.target for link in links}) <= _MAX_URLS_PER_ROW:
                rows.append(make_row(self._page, element, max(usable, key=score), links))
        # On a page with no classes, a menu is in the same kind of element as the rows.
        likely = [row for row in rows if not _may_be_menu_entry(row)]
        return likely if len(likely) >= max(len(rows) / 2, 2) else rows

    def _read_list(self, xpath: str) -> Group:
        """Return the rows at `xpath`, preceded by any pinned or featured rows above them that have other markup."""
        rows = self._read_rows(xpath)
        return self._find_featured(rows) + rows if rows else []

    def _find_featured(self, rows: Group) -> Group:
        featured = find_featured_rows(self._page, rows, BoilerplateDetector(self._page, None), allow_short=True)
        return [row for row in featured if row.link.element in self._links]


def _build_xpath(rows: Group) -> str:
    """Return an XPath for elements with the rows' tag, whose nearest ancestors match the rows' by tag and class."""
    xpaths = []
    for row in rows:
        ancestors = [outer for outer in get_self_and_ancestors(row.element)[1:] if outer.tag not in ("html", "body")]
        steps = [*map(_build_step, reversed(ancestors[:_XPATH_ANCESTORS])), get_selector_tag(row.element)]
        start = "/*/body/" if len(ancestors) < _XPATH_ANCESTORS and row.element.xpath("ancestor::body") else "//"
        xpaths.append(start + "/".join(steps))
    return " | ".join(dict.fromkeys(xpaths))


def _build_step(element: Element) -> str:
    """Return an XPath step that matches an element by its tag and, if it has one, a class, an id or a width."""
    tag, classes = get_selector_tag(element), get_stable_classes(element)
    if classes and tag not in ("li", "tr"):
        return f"{tag}[contains(concat(' ', normalize-space(@class), ' '), ' {classes[0]} ')]"
    if is_stable_name(element_id := element.get("id", "")):
        return f"{tag}[@id='{element_id}']"
    if (width := element.get("width", "")).rstrip("%").isdecimal():
        return f"{tag}[@width='{width}']"
    return f"{tag}[not(@class)]" if tag in ("ul", "div", "table") and element.get("class") is None else tag


def _are_stray_links(rows: Group) -> bool:
    """Return whether undated `rows` are only the few navigation links that remain on a page whose list is empty."""
    if len(rows) > 3 or rows[0].element.tag in ("li", "tr"):
        return False
    if len(rows) == 1:
        return not re.search(r"\d", rows[0].link.target)
    return all(map(_may_be_menu_entry, rows))


def _may_be_menu_entry(row: RowCandidate) -> bool:
    is_short = count_utf8_bytes(row.link.text) < MIN_TITLE_SIZE
    return is_short and not row.is_dated and bool(_TOP_LEVEL_URL.fullmatch(row.link.target))
