"""Recognizes crawler traps, such as an endless calendar, by their yield: their links keep leading to nothing new.

Every link of a page with new content is followed. The links of other pages, such as copies, draw on a budget for their
URL pattern. A page that adds nothing uses up some of it, and one that adds something refills it. When it is spent, such
pages' links to that pattern are skipped. Budgets are kept in memory, so each run and each worker has its own.
"""

from collections.abc import Container, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from sitecrawler.config.site import SiteConfig
from sitecrawler.crawl import versions
from sitecrawler.crawl.fingerprints import (
    Comparison,
    FingerprintIndex,
    Originality,
    PageParts,
    count_segments,
)
from sitecrawler.crawl.session_ids import TOKEN, SessionIds
from sitecrawler.crawl.task import CrawlTask, Lease, TaskOutcome
from sitecrawler.crawl.url_patterns import (
    ANY,
    NESTED_QUERY,
    TrapKind,
    UrlPattern,
    build_deny,
    find_growing_query,
    find_repeated_folder,
    get_last_name,
    mask_numbers,
)
from sitecrawler.extract.urls import get_site, strip_origin
from sitecrawler.stats import Counts, CountsByKind
from sitecrawler.store import pages
from sitecrawler.store.database import Database

# A URL that grows, or that has a session id, multiplies fast and is better evidence. It gets this part of `trap_limit`.
_LOOP_LIMIT_DIVISOR = 100
_MIN_LOOP_LIMIT = 20
# A real site may have a copy of a page in a folder below it, as for a language, so a path must grow by more than one.
_MIN_PATH_GROWTH = 2
_MAX_PATH_GROWTH = 8
# Pages that differ in their paths may be real lists of folders, and so get this larger part of `trap_limit`.
_FOLDER_LIMIT_DIVISOR = 4
# A trap that `depth` ends before its budget is spent is named if this many of its pages in a row have added nothing.
_PAGES_TO_NAME_AT_MAX_DEPTH = 10
# Credit for a new page goes back this many links, as to the page of an index that led to its frame.
_CREDITED_LINKS = 3
# After this many comparisons with no sign of a trap, ever more pages are passed over between two, up to a limit.
_COMPARISONS_BEFORE_SAMPLING = 50
_MAX_SAMPLING_GAP = 100
_MAX_REMEMBERED_PAGES = 200_000

# These are the shapes of growing paths that may yet be real folders. Each has one budget for the whole site.
_NAMED_FOLDERS, _NUMBERED_FOLDERS, _DEEP_FOLDERS = "/named", "/numbered", "/deep"


_KIND_BY_ORIGINALITY = {
    Originality.COPY: TrapKind.COPIES,
    Originality.DATES: TrapKind.CALENDAR,
    Originality.URL_WORDS: TrapKind.NUMBERED_PAGES,
}
_LOOP_KINDS = (TrapKind.GROWING_PATH, TrapKind.GROWING_QUERY, TrapKind.SESSION_ID)


@dataclass(slots=True)
class Trap:
    """Holds what the summary says of a trap."""

    kind: TrapKind
    example: str
    # The regexes that together match the skipped URLs. There are none if they would match real pages too.
    deny: set[str] = field(default_factory=set)
    skipped: int = 0


class TrapStats:
    """Counts the URLs that were skipped in each kind of trap, and keeps the traps for the summary."""

    def __init__(self, counts: Counts) -> None:
        self.skipped = CountsByKind(counts.under("traps"), TrapKind)
        self.found: dict[tuple[TrapKind, str, str], Trap] = {}


@dataclass(slots=True)
class _Budget:
    remaining: int
    # Numbered pages may be real, so they are charged only for each further link in a chain of equal ones.
    depth: int = 0
    fingerprint: int = 0


class _Visit(NamedTuple):
    """Holds what is known of a page that added little or nothing."""

    comparison: Comparison
    linked_url: str
    referrer: str | None
    # By how many segments its path is longer than that of the page which it repeats.
    growth: int
    # The hash of its links into its own folder, if one of its links has its own last name again further down.
    loop_links: int | None


class TrapDetector:
    """Decides which links to skip, from what the links before them have yielded."""

    def __init__(self, config: SiteConfig, database: Database, stats: TrapStats) -> None:
        self._stats = stats
        self._crawl = config.crawl_id
        self._database = database
        self._max_depth = config.depth
        self._limit = config.trap_limit
        self._loop_limit = max(config.trap_limit // _LOOP_LIMIT_DIVISOR, _MIN_LOOP_LIMIT)
        self._fingerprints = FingerprintIndex()
        self._budgets: dict[UrlPattern, _Budget] = {}
        # This has each page that was compared, with None for one that is new or was passed over.
        self._visits: dict[str, _Visit | None] = {}
        # The content of the pages that have been parsed and are not yet acknowledged.
        self._contents: dict[str, PageParts] = {}
        self._session_ids = SessionIds()
        self._skipped_urls: set[str] = set()
        self._comparisons_since_sign = 0
        self._pages_since_comparison = 0

    def add_content(self, url: str, content: PageParts) -> None:
        """Keep a parsed page until `finish`. Most pages lead to no new URL, and never need to be compared."""
        self._contents[url] = content

    def finish(self, lease: Lease) -> None:
        """Count a lease's page for or against the link that led to it, unless that link was followed in any case."""
        task, result = lease.task, lease.results.get(lease.task.url)
        if self._limit and result and self._is_on_budget(task):
            # What a user's callback has read is unknown, and so counts as new, as a linked picture does.
            if result.outcome is TaskOutcome.IMAGE or (result.outcome is TaskOutcome.PAGE and result.links is None):
                self._credit(task, Originality.NEW)
            elif result.outcome is TaskOutcome.PAGE:
                self._visit(task)
        if result and result.outcome is TaskOutcome.PAGE and not result.suspect and task.is_page:
            self._session_ids.add_fetched(task.url)
        for url in (task.url, *task.via):
            self._contents.pop(url, None)

    def find_trapped(self, task: CrawlTask, urls: list[str]) -> list[str]:
        """Return those of a page's new links that are to be skipped, because their pattern's budget is spent."""
        if not self._limit or task.has_callback or not (visit := self._visit(task)):
            return []
        if task.depth >= max(self._max_depth, _PAGES_TO_NAME_AT_MAX_DEPTH):
            self._name_traps_at_max_depth(visit, urls)
        return [url for url in urls if self._is_spent(url, visit, tuple(TrapKind))]

    def is_trapped(self, task: CrawlTask) -> bool:
        """Return whether a queued link is to be skipped, because it belongs to a loop that was recognized meanwhile."""
        if task.via or task.is_unlinked or not (task.is_page and task.depth):
            return False
        if self._session_ids.was_fetched(task.url):
            self._record(UrlPattern(TrapKind.SESSION_ID, get_site(task.url), ""), task.url)
            return True
        if not (visit := self._visits.get(task.referrer or "")):
            return False
        # The relative links of a "not found" page may hit real pages, whose other links the queue has dropped as seen.
        kinds = _LOOP_KINDS if self._visits.get(visit.referrer or "") else (TrapKind.GROWING_QUERY, TrapKind.SESSION_ID)
        return self._is_spent(task.url, visit, kinds)

    def _name_traps_at_max_depth(self, visit: _Visit, urls: list[str]) -> None:
        """Record the trap that a page's links lead further into, although it is `depth` that keeps the crawl out."""
        for url in urls:
            pattern = self._find_patterns(url, visit)[0]
            budget = self._budgets.get(pattern)
            fruitless = self._get_limit(pattern) - budget.remaining if budget else 0
            if fruitless >= _PAGES_TO_NAME_AT_MAX_DEPTH and pattern.kind is not TrapKind.NUMBERED_PAGES:
                self._record(pattern, url)

    def _is_on_budget(self, task: CrawlTask) -> bool:
        """Return whether the task is a link of a page that added little, or that another worker or run has read."""
        is_from_new_page = task.referrer in self._visits and self._visits[task.referrer] is None
        return task.depth > 1 and not (is_from_new_page or task.is_unlinked)

    def _visit(self, task: CrawlTask) -> _Visit | None:
        """Compare a page with the earlier ones and update its budgets, once. Return None if the page is new."""
        if task.url in self._visits:
            return self._visits[task.url]
        if len(self._visits) > _MAX_REMEMBERED_PAGES:
            self._visits.clear()
        if not self._should_compare(task):
            self._visits[task.url] = None
            return None
        content = self._contents.get(task.url) or self._load_content(task.url)
        visit = None
        if content and (comparison := self._compare(task.url, content)).originality is not Originality.NEW:
            self._session_ids.learn(task.url, comparison, content.hrefs)
            if task.depth:
                growth, loop_links = self._measure_growth(task, comparison), _hash_loop_links(task.url, content.hrefs)
                visit = _Visit(comparison, _get_linked_url(task), task.referrer, growth, loop_links)
        if visit and self._is_sign_of_trap(visit):
            self._comparisons_since_sign = 0
        if self._is_on_budget(task):
            source = self._visits.get(task.referrer or "")
            originality = visit.comparison.originality if visit else Originality.NEW
            # Equal pages of an index are worth following even if their items differ only in a date or a number.
            if not visit or (
                source and source.comparison.originality is Originality.COPY and originality is not Originality.COPY
            ):
                self._credit(task, originality)
            if visit:
                self._charge(visit, task.depth)
        self._visits[task.url] = visit
        return visit

    def _should_compare(self, task: CrawlTask) -> bool:
        """Return whether to compare a page. While nothing points to a trap, a sample is enough, and saves CPU time."""
        source = self._visits.get(task.referrer or "")
        gap = min(self._comparisons_since_sign - _COMPARISONS_BEFORE_SAMPLING, _MAX_SAMPLING_GAP)
        if self._pages_since_comparison < gap and not (source and self._is_sign_of_trap(source)):
            self._pages_since_comparison += 1
            return False
        self._pages_since_comparison = 0
        self._comparisons_since_sign += 1
        return True

    def _is_sign_of_trap(self, visit: _Visit) -> bool:
        """Return False for a page that is only numbered, as a shop's products may be, and True for any other."""
        return self._find_patterns(visit.linked_url, visit)[0].kind is not TrapKind.NUMBERED_PAGES

    def _compare(self, url: str, content: PageParts) -> Comparison:
        is_in_loop = bool(find_repeated_folder(url) or NESTED_QUERY.search(url.partition("?")[2]))
        return self._fingerprints.compare(url, content, is_in_loop=is_in_loop)

    def _measure_growth(self, task: CrawlTask, comparison: Comparison) -> int:
        """Return by how many segments a page's path is longer than that of the page which it repeats.

        Another worker or an earlier run may have had the shorter paths. So a path has grown enough in any case if it
        has a folder's name twice, or if the page repeats one with a shorter path that was read elsewhere and led to it.
        """
        segments, referrer = count_segments(task.url), task.referrer or task.url
        growth = segments - count_segments(comparison.original)
        if growth >= _MIN_PATH_GROWTH or segments <= count_segments(referrer):
            return growth
        if find_repeated_folder(task.url):
            return _MIN_PATH_GROWTH
        was_read_elsewhere = referrer not in self._visits and task.depth > _MIN_PATH_GROWTH
        content = self._load_content(referrer) if was_read_elsewhere else None
        if content and self._compare(referrer, content).fingerprint == comparison.fingerprint:
            return _MIN_PATH_GROWTH
        source = self._visits.get(referrer)
        return max(growth, source.growth) if source else growth

    def _load_content(self, url: str) -> PageParts | None:
        """Return the content of a page that was not parsed, as after a 304."""
        stored = self._database.read(versions.find, self._crawl, url)
        if not stored or not (page := self._database.read(pages.find, url)):
            return None
        links, images = stored.links.hrefs, stored.version.images
        return PageParts(page.title, page.text, page.other_text, links, images, page.references or ())

    def _credit(self, task: CrawlTask, originality: Originality) -> None:
        """Refill the budgets of the link to a page that adds something, and those of the links that led up to it."""
        self._refill(_get_linked_url(task), originality)
        referrer = task.referrer or task.url
        for _ in range(_CREDITED_LINKS):
            source = self._visits.get(referrer)
            self._refill(source.linked_url if source else referrer, originality)
            if not (source and source.referrer):
                break
            referrer = source.referrer

    def _charge(self, visit: _Visit, depth: int) -> None:
        """Take a page that adds little or nothing from the budgets of the link to it."""
        fingerprint = visit.comparison.fingerprint
        for pattern in self._find_patterns(visit.linked_url, visit):
            budget = self._budgets.setdefault(pattern, _Budget(self._get_limit(pattern)))
            if pattern.kind is not TrapKind.NUMBERED_PAGES:
                budget.remaining -= 1
            elif fingerprint != budget.fingerprint:
                self._budgets[pattern] = _Budget(self._limit, depth, fingerprint)
            elif depth > budget.depth:
                budget.remaining, budget.depth = budget.remaining - 1, depth
                self._comparisons_since_sign = 0

    def _refill(self, url: str, originality: Originality) -> None:
        """Refill the budgets of the URL's patterns that are for pages with less `originality`."""
        if not self._budgets:
            return
        site, shape = get_site(url), mask_numbers(url)
        patterns = [
            UrlPattern(kind, site, shape) for lower, kind in _KIND_BY_ORIGINALITY.items() if lower < originality
        ]
        patterns += filter(None, [self._find_session_pattern(url), find_growing_query(url)])
        shapes = (get_last_name(url), _NAMED_FOLDERS, _NUMBERED_FOLDERS, _DEEP_FOLDERS)
        patterns += (UrlPattern(TrapKind.GROWING_PATH, site, each) for each in shapes)
        for pattern in patterns:
            if budget := self._budgets.get(pattern):
                budget.remaining = min(max(budget.remaining, 0) + self._get_limit(pattern), self._limit)

    def _get_limit(self, pattern: UrlPattern) -> int:
        if pattern.kind not in _LOOP_KINDS:
            return self._limit
        if pattern.kind is TrapKind.GROWING_PATH and pattern.shape == _NAMED_FOLDERS:
            return max(self._limit // _FOLDER_LIMIT_DIVISOR, self._loop_limit)
        if pattern.kind is TrapKind.GROWING_PATH and pattern.shape in (_NUMBERED_FOLDERS, _DEEP_FOLDERS):
            return self._limit
        return self._loop_limit

    def _is_spent(self, url: str, visit: _Visit, kinds: Container[TrapKind]) -> bool:
        """Return whether a budget of these `kinds` for a link on a page is spent, and if so record the trap."""
        # The page of a year may look like any numbered page, but it links to those of its months.
        calendar = UrlPattern(TrapKind.CALENDAR, get_site(url), mask_numbers(url))
        for pattern in (*self._find_patterns(url, visit), calendar):
            budget = self._budgets.get(pattern)
            if budget and budget.remaining <= 0 and pattern.kind in kinds:
                session = self._find_session_pattern(url) if pattern.kind is TrapKind.COPIES else None
                self._record(session or pattern, url)
                self._comparisons_since_sign = 0
                return True
        return False

    def _find_patterns(self, url: str, visit: _Visit) -> list[UrlPattern]:
        """Return the patterns whose budgets apply to `url`, which is that of the visited page or one of its links."""
        site, originality = get_site(url), visit.comparison.originality
        patterns = [find_growing_query(url)]
        patterns += (UrlPattern(TrapKind.GROWING_PATH, site, shape) for shape in self._find_path_shapes(url, visit))
        if originality is Originality.COPY or self._session_ids.mask(url, ANY) != url:
            patterns.append(self._find_session_pattern(url))
        return [*filter(None, patterns), UrlPattern(_KIND_BY_ORIGINALITY[originality], site, mask_numbers(url))]

    def _find_path_shapes(self, url: str, visit: _Visit) -> list[str]:
        """Return the shapes of the growing paths that `url` counts under, which are none if the path has not grown."""
        name, has_grown = get_last_name(url), visit.growth >= _MIN_PATH_GROWTH
        source = self._visits.get(visit.referrer or "")
        # Real lists of folders may also say no more than their paths and links, but they differ from their parents.
        is_loop = visit.loop_links is not None and (source.loop_links == visit.loop_links if source else has_grown)
        is_grown_copy = has_grown and visit.comparison.originality is Originality.COPY
        # This ends a path whose last name is different each time.
        shapes = [_DEEP_FOLDERS] if is_grown_copy or visit.growth >= _MAX_PATH_GROWTH else []
        if is_grown_copy and (is_loop or find_repeated_folder(url)):
            shapes.append(name)
        elif is_loop:
            shapes.append(_NUMBERED_FOLDERS if name.partition("/")[0].isdigit() else _NAMED_FOLDERS)
        return shapes

    def _find_session_pattern(self, url: str) -> UrlPattern | None:
        """Return the pattern of the URLs that differ from this one only in what may be a session id, if it has any."""
        path, mark, query = strip_origin(self._session_ids.mask(url, ANY)).partition("?")
        parameters = []
        for parameter in query.split("&"):
            name, _, value = parameter.partition("=")
            parameters.append(f"{name}={ANY}" if TOKEN.search(value) else parameter)
        shape = TOKEN.sub(ANY, path) + mark + "&".join(parameters)
        return UrlPattern(TrapKind.SESSION_ID, get_site(url), shape) if ANY in shape else None

    def _record(self, pattern: UrlPattern, url: str) -> None:
        """Count a skipped URL under its trap. All of a site's loops of one kind are one trap, as are its calendars."""
        is_joined = pattern.kind in (*_LOOP_KINDS, TrapKind.CALENDAR)
        key = (pattern.kind, pattern.site, "" if is_joined else pattern.shape)
        trap = self._stats.found.setdefault(key, Trap(pattern.kind, url))
        if url not in self._skipped_urls:
            if len(self._skipped_urls) > _MAX_REMEMBERED_PAGES:
                self._skipped_urls.clear()
            self._skipped_urls.add(url)
            trap.skipped += 1
            self._stats.skipped[trap.kind] += 1
            trap.deny.update(filter(None, [build_deny(pattern, url)]))


def _get_linked_url(task: CrawlTask) -> str:
    return task.via[0] if task.via else task.url


def _hash_loop_links(url: str, hrefs: Sequence[str]) -> int | None:
    """Return the hash of a page's links into its own folder, or None unless it links to its own name further down."""
    name, segments = get_last_name(url), count_segments(url)
    if not any(count_segments(href) > segments and get_last_name(href) == name for href in hrefs):
        return None
    folder = url.partition("?")[0].rpartition("/")[0] + "/"
    return hash(frozenset(href.removeprefix(folder) for href in hrefs if href.startswith(folder)))
