"""Orders a page's runs by how much each looks like the list that the page is for."""

from collections import Counter
from dataclasses import dataclass

from sitecrawler.extract.keywords import SIDEBAR_HEADING, SIDEBAR_NAME
from sitecrawler.extract.link_labels import is_a_control
from sitecrawler.lists.anchors import HEADINGS
from sitecrawler.lists.infer.names import is_named_a_title, names_of
from sitecrawler.lists.infer.page import Box, HtmlPage, common_ancestors, lineage, share, width
from sitecrawler.lists.infer.runs import (
    LONGEST_TITLE,
    SHORTEST_TITLE,
    Group,
    RowCandidate,
    find_runs,
    is_headed,
    shape_of,
)
from sitecrawler.lists.infer.sections import lists_in

_LONGEST_EXCERPT = 300


@dataclass(frozen=True, slots=True, eq=False)
class RankedGroup:
    run: Group
    score: float
    is_marginal: bool
    is_paged: bool

    @property
    def is_dated(self) -> bool:
        return _is_dated(self.run)


class BoilerplateDetector:
    """Menus, sidebars and footers, by their names or headings. A box with the pager or most of the text is none."""

    def __init__(self, page: HtmlPage, pager: Box | None) -> None:
        self._page = page
        self._central = set(lineage(pager)) if pager is not None else set()
        self._half = len(page.text(page.root)) / 2
        self._known: dict[Box, bool] = {}

    def hold(self, box: Box) -> bool:
        return any(map(self.include, lineage(box)))

    def include(self, box: Box) -> bool:
        if (found := self._known.get(box)) is None:
            found = self._known[box] = box not in self._central and self._is_one(box)
        return found

    def _is_one(self, box: Box) -> bool:
        text = self._page.text
        if SIDEBAR_NAME.search(names_of(box)):
            return box.tag in ("nav", "aside", "footer") or len(text(box)) < self._half or self._is_all_links(box)
        first = next(box.iterchildren("*"), box) if len(box) > 1 else box
        is_labelled = first is not box and (first.tag in (*HEADINGS, "dt") or is_named_a_title(first))
        return bool(is_labelled and SIDEBAR_HEADING.fullmatch(text(first))) and len(text(box)) < self._half

    def _is_all_links(self, box: Box) -> bool:
        """A menu has most of the text of a page whose list is short, or is written by a script."""
        links = [self._page.text(link) for link in box.iter("a")]
        is_bare = len(" ".join(links)) > 0.95 * len(self._page.text(box))
        return is_bare and share(width(text) > 2 * SHORTEST_TITLE for text in links) < 0.2


def rank(page: HtmlPage, margins: BoilerplateDetector, pager: Box | None, *, is_picking: bool) -> list[RankedGroup]:
    """The best first."""
    found = find_runs(page, fewest=1 if is_picking else 2)
    runs = [part for run in found for part in lists_in(page, run, pager, is_picking=is_picking)]
    around = [common_ancestors(entry.box for entry in run) for run in runs]
    marginal = [all(margins.hold(entry.box) for entry in run) for run in runs]
    posts = {each.box: each for run in runs if _is_dated(run) for each in run if is_headed(each.link, each.box)}
    worths = [
        _worth(page, run) * (0.15 if is_marginal or _is_in_excerpts(run, posts) else 1)
        for run, is_marginal in zip(runs, marginal, strict=True)
    ]

    # A pager belongs to the run that shares the smallest box with it, of those that could be a list at all.
    with_pager = set(lineage(pager)) if pager is not None else set()
    nearness = [len(with_pager.intersection(boxes)) for boxes in around]
    least = max(worths, default=0) / 8
    nearest = max((near for near, worth in zip(nearness, worths, strict=True) if worth >= least), default=0)
    candidates = [
        RankedGroup(run, worth * (4 if (is_paged := 0 < near == nearest) else 1), is_marginal, is_paged)
        for run, worth, is_marginal, near in zip(runs, worths, marginal, nearness, strict=True)
    ]
    return sorted(candidates, key=lambda candidate: -candidate.score)


def uniformity(run: Group) -> float:
    """The share of links that have the commonest shape."""
    return max(Counter(shape_of(entry.link.target) for entry in run).values()) / len(run)


def _is_dated(run: Group) -> bool:
    return share(entry.is_dated for entry in run) > 0.5


def _is_in_excerpts(run: Group, posts: dict[Box, RowCandidate]) -> bool:
    def is_in_one(entry: RowCandidate) -> bool:
        return any(posts[box].link.target != entry.link.target for box in entry.box.iterancestors() if box in posts)

    return not _is_dated(run) and all(map(is_in_one, run))


def _worth(page: HtmlPage, run: Group) -> float:
    distinct = list({entry.link.target: entry for entry in run}.values())
    texts = [page.text(entry.box) for entry in distinct]
    titles = {
        text if not entry.link.text or is_a_control(entry.link.text) else entry.link.text
        for entry, text in zip(distinct, texts, strict=True)
    }
    says: float = sum(min(width(title), LONGEST_TITLE) for title in titles)
    says += sum(min(width(text), _LONGEST_EXCERPT) for text in texts) / 5
    says += LONGEST_TITLE / 3 * sum(is_headed(entry.link, entry.box) for entry in distinct)
    # Twice the rows is not twice the evidence: a sidebar may have more links than the list.
    amount: float = says / len(distinct) ** 0.25
    return amount * (1 + 2 * share(entry.is_dated for entry in run)) * (1 + uniformity(run)) * len(distinct) / len(run)
