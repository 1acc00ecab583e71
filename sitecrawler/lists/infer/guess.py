"""Guesses a list config from one response, which may be an HTML page, a feed or JSON. This runs in the sandbox."""

import re
from collections.abc import Iterator
from dataclasses import replace
from itertools import islice

from sitecrawler.config.list_values import NAMED_UNWRAPS
from sitecrawler.config.origins import get_origin
from sitecrawler.exceptions import NoListError
from sitecrawler.extract.responses.page_source import PageSource
from sitecrawler.extract.selection.nodes import MarkupNode
from sitecrawler.extract.text import remove_spaces
from sitecrawler.lists.infer.draft import (
    ConfigGuess,
    PageSection,
    PaginationStrategy,
    RowSelectors,
    has_env_variable,
)
from sitecrawler.lists.infer.groups import MIN_TITLE_SIZE, Group, RowCandidate
from sitecrawler.lists.infer.json_lists import find_api_strategies, find_records, flatten_json
from sitecrawler.lists.infer.page import HtmlPage, count_utf8_bytes, true_ratio
from sitecrawler.lists.infer.pagers import find_pager
from sitecrawler.lists.infer.pagination import find_strategies
from sitecrawler.lists.infer.ranking import BoilerplateDetector, RankedGroup, find_featured_rows, rank_groups
from sitecrawler.lists.infer.rejection import find_rejection_reason
from sitecrawler.lists.infer.row_fields import build_row_selectors
from sitecrawler.lists.infer.sections import describe_section
from sitecrawler.lists.infer.warnings import ConfigWarning, WarningKind
from sitecrawler.lists.parsing.anchors import ELLIPSIS
from sitecrawler.lists.parsing.feed_markup import FeedNode, repair_feed
from sitecrawler.lists.parsing.list_parser import unwrap

_NO_URLS_WARNING = ConfigWarning(
    "The rows give an id, but no address, so no details are fetched.\n"
    'Open one in a browser, put its address in "fields.url" with {id} for the id, and remove "detail: false".',
    WarningKind.ROWS,
)
_MAX_FRAMES = 3
_MAX_RETRIES = 3
_MAX_OTHER_LISTS = 15
_MAX_EXAMPLE_LENGTH = 40
_MAX_LINKS_PER_ROW = 7
# The user is warned about another list that scores more than this fraction of the chosen one.
_CLOSE_SCORE_RATIO = 0.5


def guess_config(source: PageSource, example: str | None = None) -> ConfigGuess:
    """Return the row selectors and pagination strategies that a response suggests, or raise NoListError.

    `example` is the title of a row, which picks one list on a page that has several. Strategies that name another site
    or an environment variable are left out.
    """
    whole = MarkupNode(source.text, source.headers)
    feed = repair_feed(source.text)
    guess = _guess_feed(feed) if feed else _guess_json(source, whole, example)
    guess = guess or _guess_html(source, whole, example)
    if has_env_variable(guess.rows.to_dict()):
        raise NoListError("Its rows can be named only with ${…}, which a config takes for a variable.")
    return replace(guess, strategies=[strategy for strategy in guess.strategies if strategy.is_safe_for(source.url)])


def _guess_feed(feed: FeedNode) -> ConfigGuess:
    """Return the guess for an RSS or Atom feed. It needs no fields, since feedparser reads the items."""
    rows = RowSelectors("entry" if feed.tree.root.tag == "feed" else "item")
    if not feed.tree.css("feed > link[rel=next], channel > link[rel=next]"):
        return ConfigGuess(rows)
    strategy = PaginationStrategy({"next": "link[rel=next]"}, "The feed names its next page.")
    return ConfigGuess(rows, [strategy], min_pages=2)


def _guess_json(source: PageSource, whole: MarkupNode, example: str | None) -> ConfigGuess | None:
    """Return the guess for JSON or JSONP, or None if it is neither. Raise NoListError if it holds no list."""
    if whole.source.lstrip()[:1] == "<":
        return None
    is_jsonp = whole.data is None
    data = unwrap(whole, NAMED_UNWRAPS["jsonp"], source).data if is_jsonp else whole.data
    if not isinstance(data, dict | list):
        return None
    if records := find_records(data, source.url, example):
        rows, row_count = records
        strategies, min_pages = find_api_strategies(source, data, row_count)
        warnings = [] if rows.has_details else [_NO_URLS_WARNING]
        return ConfigGuess(replace(rows, unwrap="jsonp" if is_jsonp else None), strategies, min_pages, warnings)

    # Some APIs, such as that of the jpaas CMS, return the list's HTML as a string.
    for path, value in flatten_json(data):
        if not is_jsonp and isinstance(value, str) and "</a>" in value:
            guess = ListFinder(HtmlPage(source, MarkupNode(value)), example).guess(unwrap=f"json:{path}")
            strategies, _ = find_api_strategies(source, data, 1)
            strategies = [strategy for strategy in strategies if "size" not in strategy.pages]
            return replace(guess, strategies=strategies + guess.strategies)
    wanted = f'"{example}"' if example else "a title, and a link or an id and a date"
    raise NoListError(f"It is JSON, with no array of objects that have {wanted}.")


def _guess_html(source: PageSource, whole: MarkupNode, example: str | None) -> ConfigGuess:
    # The Hanweb CMS has its rows in CDATA sections, within a script or as XML.
    if "<record>" in whole.source or (whole.is_xml and "<![CDATA[" in whole.source):
        finder = ListFinder(HtmlPage(source, unwrap(whole, NAMED_UNWRAPS["cdata"], source)), example)
        if not finder.rejection_reason:
            return finder.guess(unwrap="cdata")
    return ListFinder(HtmlPage(source, whole), example).guess()


class ListFinder:
    """Picks the main list of an HTML page, or the list that has an example title, and guesses its config.

    If the page has no such list, `rejection_reason` says why.
    """

    def __init__(self, page: HtmlPage, example: str | None) -> None:
        self._page = page
        self._example = example
        self._pager = find_pager(page)
        self._boilerplate = BoilerplateDetector(page, self._pager.element)
        self._groups = rank_groups(
            page, page.links, self._boilerplate, self._pager.element, include_small=bool(example)
        )
        self._all_groups = self._groups
        if example:
            self._groups = self._filter_by_example(example)
            self.rejection_reason = None if self._groups else f'No link on it is called "{example}".'
        else:
            self.rejection_reason = find_rejection_reason(page, next(iter(self._groups), None), self._boilerplate)
            # A sidebar may outrank the list, so the best group outside the boilerplate gets a second chance.
            main_groups = [group for group in self._groups if not group.is_boilerplate]
            if self.rejection_reason and main_groups and main_groups[0] is not self._groups[0]:
                self._groups = main_groups
                self.rejection_reason = find_rejection_reason(page, main_groups[0], self._boilerplate)

    def guess(self, unwrap: str | None = None) -> ConfigGuess:
        """Return the selectors, pagination strategies and warnings for the chosen list, or raise NoListError.

        `unwrap` is copied to the config, where it says how to extract the list's HTML from the response.
        """
        if self.rejection_reason:
            raise NoListError("\n".join([self.rejection_reason, *self._iter_advice()]))
        page, pager, best = self._page, self._pager, self._groups[0]
        featured = find_featured_rows(page, best.rows, self._boilerplate)
        rows, selector_problems = build_row_selectors(page, best.rows, featured)
        warnings = list(map(ConfigWarning, selector_problems))
        if not rows.has_details:
            warnings.append(_NO_URLS_WARNING)
        other_lists = self._find_other_lists(best, featured)
        groups = [featured + best.rows, *(other.rows for other in other_lists.values())]
        titles = [best.rows[0].link.text, *other_lists]
        sections = [describe_section(page, each, groups, title) for each, title in zip(groups, titles, strict=True)]
        if best.has_pager:
            sections[0] = replace(sections[0], more_url=None)
        for section in [] if self._example else sections[1:]:
            other = other_lists[section.example]
            is_on_home_page = not best.has_pager and (section.more_url or other.is_dated)
            if is_on_home_page or other.score > best.score * _CLOSE_SCORE_RATIO:
                warnings.append(ConfigWarning(_describe_other_list(section), WarningKind.OTHER_LIST))
        if sections[0].more_url:
            text = f"These may be only the newest rows. For the whole list, give {sections[0].more_url}"
            warnings.append(ConfigWarning(text))
        if best.is_boilerplate and not self._example:
            text = "The rows are in what looks like a sidebar. If a script writes the list, try --render."
            warnings.append(ConfigWarning(text, WarningKind.ROWS))
        if pager.current_number > 1:
            text = f"This seems to be page {pager.current_number}. Newer rows are on page 1: give its address."
            warnings.append(ConfigWarning(text))

        titles = [] if self._example else list(other_lists)[:_MAX_RETRIES]
        guess = ConfigGuess(replace(rows, unwrap=unwrap), [], 1, warnings, titles, sections=sections)
        if pager.next_links and best.is_boilerplate and not best.has_pager:
            return guess  # The chosen rows are in a sidebar, and the pager belongs to another list.
        strategies, min_pages = find_strategies(page, pager, len(best.rows))
        return replace(guess, strategies=strategies, min_pages=min_pages, last_page_url=pager.find_last_page_url(page))

    def _filter_by_example(self, example: str) -> list[RankedGroup]:
        """Return the candidate lists that contain the `example` title, keeping only those with the best kind of match.

        From best to worst, the title matches a row's link, the link of a pinned row above the top-ranked list, any text
        in a row, or the link of a list's only row.
        """
        wanted = _normalize_title(ELLIPSIS.sub("", example))

        def has_title(row: RowCandidate) -> bool:
            visible = _normalize_title(ELLIPSIS.sub("", row.link.text))
            if ELLIPSIS.search(row.link.text) and visible and wanted.startswith(visible):
                return True
            return wanted in visible or wanted in _normalize_title(row.link.element.get("title", ""))

        def has_featured_title(group: RankedGroup) -> bool:
            return any(map(has_title, find_featured_rows(self._page, group.rows, self._boilerplate)))

        def has_text(row: RowCandidate) -> bool:
            return len(row.links) <= _MAX_LINKS_PER_ROW and wanted in _normalize_title(self._page.get_text(row.element))

        repeated = [group for group in self._groups if len(group.rows) > 1]
        return (
            [group for group in repeated if any(map(has_title, group.rows))]
            or list(filter(has_featured_title, repeated[:1]))
            or [group for group in repeated if any(map(has_text, group.rows))]
            or [group for group in self._groups if any(map(has_title, group.rows))]
        )

    def _find_other_lists(self, best: RankedGroup, featured: Group) -> dict[str, RankedGroup]:
        """Return the plausible lists besides `best`, each keyed by a title that picks it as `--example`.

        A list is skipped if half of its rows' URLs are in a better list or in `featured`, the pinned rows above `best`.
        """
        others: dict[str, RankedGroup] = {}
        seen_urls = {link.target for row in featured + best.rows for link in row.links}
        seen_titles = {row.link.text for row in best.rows}
        for group in self._all_groups:
            titles = [row.link.text for row in group.rows if row.link.target not in seen_urls]
            is_list = group.is_dated or true_ratio(count_utf8_bytes(title) >= MIN_TITLE_SIZE for title in titles) > 0.5
            is_plausible = (
                is_list and len(group.rows) > 1 and not group.is_boilerplate and group.score > best.score / 20
            )
            if is_plausible and len(titles) > len(group.rows) / 2 and titles[0]:
                titles.sort(key=seen_titles.__contains__)
                seen_titles.update(titles)
                # The title is shown in a command, so it must hold nothing that a shell would act on.
                others[max(re.split(r'["`$\\!]', titles[0]), key=len).strip()[:_MAX_EXAMPLE_LENGTH]] = group
                seen_urls |= {row.link.target for row in group.rows}
        return dict(islice(others.items(), _MAX_OTHER_LISTS))

    def _iter_advice(self) -> Iterator[str]:
        """Yield what the user could try with a page that has no list: its frames, its feed, or an example title."""
        page = self._page
        frames = [frame for frame in page.root.iter("iframe", "frame") if frame.get("src")]
        for frame in frames[:_MAX_FRAMES]:
            url = page.resolve(frame.get("src", ""))
            if get_origin(url) == get_origin(page.source.url):
                yield f"It shows another page in a frame. Try: {url}"
        for feed in page.root.iterfind("head/link[@rel='alternate']"):
            if feed.get("type", "").endswith(("rss+xml", "atom+xml")):
                yield f"It names a feed. Try: {page.resolve(feed.get('href', ''))}"
                break
        if self._groups:
            yield 'If it does have a list, name a title on it: sitecrawler infer URL --example "TITLE"'


def _describe_other_list(section: PageSection) -> str:
    name = f", {section.heading}" if section.heading else ""
    whole = f"\nAll its rows are at {section.more_url}" if section.more_url else ""
    return (
        f'The page has another list{name}. To have that one: sitecrawler infer URL --example "{section.example}"{whole}'
    )


def _normalize_title(text: str) -> str:
    return remove_spaces(text).casefold()
