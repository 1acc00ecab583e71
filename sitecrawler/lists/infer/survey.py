"""Picks the list of an HTML page, or says why it has none."""

from collections.abc import Iterator
from itertools import islice

from sitecrawler.exceptions import NoListError
from sitecrawler.lists.anchors import ELLIPSIS
from sitecrawler.lists.infer.draft import ConfigGuess
from sitecrawler.lists.infer.leads import leads_of
from sitecrawler.lists.infer.objections import objection_to
from sitecrawler.lists.infer.page import HtmlPage
from sitecrawler.lists.infer.pagers import find_pager
from sitecrawler.lists.infer.ranking import BoilerplateDetector, RankedGroup, rank
from sitecrawler.lists.infer.reading import rows_of
from sitecrawler.lists.infer.runs import Group, RowCandidate
from sitecrawler.lists.infer.ways import ways_of

_MOST_RIVALS = 3
_LONGEST_EXAMPLE = 40
_LINKS_IN_A_ROW = 8
_CLOSE_SHARE = 0.5


class ListFinder:
    def __init__(self, page: HtmlPage, example: str | None) -> None:
        self._page = page
        self._example = example
        self._pager = find_pager(page)
        self._margins = BoilerplateDetector(page, self._pager.box)
        self._candidates = rank(page, self._margins, self._pager.box, is_picking=bool(example))
        if example:
            self._candidates = self._showing(example)
            self.objection = None if self._candidates else f'No link on it is called "{example}".'
        else:
            self.objection = objection_to(page, next(iter(self._candidates), None), self._margins)
            central = [each for each in self._candidates if not each.is_marginal]
            if self.objection and central and central[0] is not self._candidates[0]:
                self._candidates, self.objection = central, objection_to(page, central[0], self._margins)

    def guess(self) -> ConfigGuess:
        """Raises NoListError."""
        if self.objection:
            raise NoListError("\n".join([self.objection, *self._advice()]))
        page, best = self._page, self._candidates[0]
        leads = leads_of(page, best.run, self._margins)
        rows, doubts = rows_of(page, best.run, leads)
        rivals = {} if self._example else self._rivals(best, leads)
        for title, rival in rivals.items():
            if rival.score > best.score * _CLOSE_SHARE:
                doubts.append(f'The page has another list. To have that one: --example "{title}"')
        if best.is_marginal and not self._example:
            doubts.append("The rows are in what looks like a sidebar. If a script writes the list, try --render.")
        if self._pager.current > 1:
            doubts.append(f"This seems to be page {self._pager.current}. Newer rows are on page 1: give its address.")
        # The pager of one list is not that of a sidebar beside it.
        is_anothers = self._pager.onward and best.is_marginal and not best.is_paged
        ways, least = ([], 1) if is_anothers else ways_of(page, self._pager, len(best.run))
        return ConfigGuess(rows, ways, least, doubts, list(rivals), None if is_anothers else self._pager.furthest(page))

    def _showing(self, example: str) -> list[RankedGroup]:
        """Those with the example as a title, else as a featured row's, else anywhere in a row. A lone row is last."""
        wanted = _bare(ELLIPSIS.sub("", example))

        def is_titled(entry: RowCandidate) -> bool:
            shown = _bare(ELLIPSIS.sub("", entry.link.text))
            is_cut = ELLIPSIS.search(entry.link.text) and shown and wanted.startswith(shown)
            return bool(is_cut) or wanted in shown or wanted in _bare(entry.link.box.get("title", ""))

        def is_mentioned(entry: RowCandidate) -> bool:
            return len(entry.links) < _LINKS_IN_A_ROW and wanted in _bare(self._page.text(entry.box))

        several = [each for each in self._candidates if len(each.run) > 1]
        return (
            [each for each in several if any(map(is_titled, each.run))]
            or [each for each in several[:1] if any(map(is_titled, leads_of(self._page, each.run, self._margins)))]
            or [each for each in several if any(map(is_mentioned, each.run))]
            or [each for each in self._candidates if any(map(is_titled, each.run))]
        )

    def _rivals(self, best: RankedGroup, leads: Group) -> dict[str, RankedGroup]:
        """Each by a title that only it has."""
        rivals: dict[str, RankedGroup] = {}
        taken = {link.target for entry in leads + best.run for link in entry.links}
        for each in self._candidates:
            own = [entry.link.text for entry in each.run if entry.link.target not in taken]
            if not each.is_marginal and each.score > best.score / 10 and len(own) > len(each.run) / 2 and own[0]:
                rivals[own[0][:_LONGEST_EXAMPLE]] = each
                taken |= {entry.link.target for entry in each.run}
        return dict(islice(rivals.items(), _MOST_RIVALS))

    def _advice(self) -> Iterator[str]:
        page = self._page
        for frame in [box for box in page.root.iter("iframe", "frame") if box.get("src")][:_MOST_RIVALS]:
            if (url := page.address(frame.get("src", ""))).split("/")[:3] == page.document.url.split("/")[:3]:
                yield f"It shows another page in a frame. Try: {url}"
        for feed in page.root.iterfind("head/link[@rel='alternate']"):
            if feed.get("type", "").endswith(("rss+xml", "atom+xml")):
                yield f"It names a feed. Try: {page.address(feed.get('href', ''))}"
                break
        if self._candidates:
            yield 'If it does have a list, name a title on it: sitecrawler infer URL --example "TITLE"'


def _bare(text: str) -> str:
    return "".join(text.split()).casefold()
