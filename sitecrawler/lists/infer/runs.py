"""Finds the runs of like boxes that each hold a link of their own. Any of them may be the list."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass

from sitecrawler.extract.link_labels import is_a_control
from sitecrawler.lists.anchors import HEADINGS
from sitecrawler.lists.infer.dates import is_under_a_month, looks_dated, looks_dated_beside
from sitecrawler.lists.infer.names import is_named_a_title, kind_of
from sitecrawler.lists.infer.page import Box, HtmlPage, PageLink, lineage, share, width

LONGEST_TITLE = 60
SHORTEST_TITLE = 16

_EMPHASIS = ("b", "strong", "font", "em", "i", "u")
_TAXONOMY = re.compile(
    r"[/?&](?:tags?|categor\w+|authors?|users?|members?|people|profile)[/=.]|#comment|[/.]share", re.I
)
_ENDING = re.compile(r"\.\w{2,5}$")


@dataclass(frozen=True, slots=True, eq=False)
class RowCandidate:
    """What may be a row."""

    box: Box
    link: PageLink
    links: list[PageLink]
    is_dated: bool


Group = list[RowCandidate]
_Path = tuple[str | int, ...]


def find_runs(page: HtmlPage, *, fewest: int) -> Iterator[Group]:
    """Boxes are alike if the same kinds of box lead down to them, so a run may be spread over several parents."""
    held: dict[Box, list[PageLink]] = defaultdict(list)
    for link in page.links:
        if not (link.text.isdecimal() or link.target == page.document.url):
            for box in reversed(lineage(link.box)):
                held[box].append(link)

    places: dict[Box | None, int] = {None: 0}
    paths: dict[Box | None, _Path] = {None: ()}
    families: dict[tuple[int, str], list[Box]] = defaultdict(list)
    for box in held:
        around, name = places[box.getparent()], box.get("id", "")
        places[box] = hash((around, kind_of(box), name if name.isalpha() else ""))
        paths[box] = paths[box.getparent()] + _step_of(box)
        families[around, str(box.tag)].append(box)

    for boxes in families.values():
        has_siblings = len({box.getparent() for box in boxes}) < len(boxes)
        if (has_siblings or fewest == 1) and len(
            run := _run_of(page, {box: held[box] for box in boxes}, paths)
        ) >= fewest:
            yield run


def shape_of(target: str) -> tuple[object, ...]:
    """What the addresses of one list's rows tend to share."""
    path, _, query = target.partition("?")
    ending = _ENDING.search(path)
    return path.count("/"), ending and ending[0], query.partition("=")[0] if "=" in query else ""


def is_headed(link: PageLink, row: Box) -> bool:
    boxes = (*lineage(link.box, row.getparent()), *link.box.iterdescendants("*"))
    return any(box.tag in HEADINGS or is_named_a_title(box) for box in boxes)


def _run_of(page: HtmlPage, held: dict[Box, list[PageLink]], paths: dict[Box | None, _Path]) -> Group:
    """The link that stands for a row is in the same slot in each, and is the row's alone."""
    uses = Counter(target for links in held.values() for target in {link.target for link in links})
    slots: dict[_Path, dict[Box, list[PageLink]]] = defaultdict(lambda: defaultdict(list))
    for box, links in held.items():
        for link in links:
            slots[paths[link.box][len(paths[box]) :]][box].append(link)

    # Some rows have a further link, such as to a commentary. The others show which is the row's.
    usual = {shape_of(links[0].target) for links in held.values() if len(links) == 1} if len(uses) > len(held) else ()

    def merit(link: PageLink) -> tuple[int, ...]:
        return uses[link.target] == 1, bool(usual) and shape_of(link.target) in usual, width(link.text)

    def the_best(links: list[PageLink]) -> PageLink:
        return links[0] if len(links) == 1 else max(links, key=merit)

    main = max(slots.values(), key=lambda slot: _worth({box: the_best(links) for box, links in slot.items()}))
    if share(_holds_a_list(links, uses) for links in main.values()) > 0.5:
        return []
    chosen = {box: the_best(links) for box, links in main.items()}
    if share(_is_a_column(page, box, link, held[box], uses) for box, link in chosen.items()) > 0.5:
        return []
    run = {box: _entry(page, box, link, held[box]) for box, link in chosen.items()}
    shapes, kinds = {shape_of(link.target) for link in chosen.values()}, set(map(kind_of, chosen))
    is_dated = share(entry.is_dated for entry in run.values()) > 0.6

    # A pinned or featured row has markup of its own.
    for box in held.keys() - chosen.keys():
        headed = [link for link in held[box] if link.text and is_headed(link, box)]
        entry = _entry(page, box, the_best(headed or held[box]), held[box])
        marks = (shape_of(entry.link.target) in shapes, kind_of(box) in kinds, entry.is_dated and is_dated)
        is_titled = headed or entry.is_dated or width(entry.link.text) >= SHORTEST_TITLE
        is_alike = sum(marks) >= 2 or (marks[0] and headed)
        if (
            is_alike
            and is_titled
            and not is_a_control(entry.link.text)
            and not _holds_a_list(headed or held[box], uses)
        ):
            run[box] = entry
    return _without_strays([run[box] for box in held if box in run], is_dated)


def _step_of(box: Box) -> _Path:
    if box.tag == "td":
        return (sum(1 for _ in box.itersiblings("td", preceding=True)),)
    return () if box.tag in _EMPHASIS else (kind_of(box),)


def _worth(slot: dict[Box, PageLink]) -> float:
    distinct = {link.target: link for link in slot.values()}.values()
    says = sum(min(width(text), LONGEST_TITLE) for text in {link.text for link in distinct})
    box, link = next(iter(slot.items()))
    is_a_label = says < 2 * SHORTEST_TITLE * len(distinct) and _TAXONOMY.search(link.target)
    weight = (3 if is_headed(link, box) else 1) * (0.2 if is_a_label else 1)
    return (SHORTEST_TITLE * len(distinct) + says) * weight


def _holds_a_list(links: list[PageLink], uses: Counter[str]) -> bool:
    if len(links) == 1:
        return False
    titled = {link.target: link for link in links if uses[link.target] == 1 and width(link.text) >= SHORTEST_TITLE}
    return len(titled) > 1 and max(Counter(map(shape_of, titled)).values()) > 1 + (len(titled) < len(links))


def _is_a_column(page: HtmlPage, box: Box, heading: PageLink, links: list[PageLink], uses: Counter[str]) -> bool:
    """A front page has boxes that are each a heading, and a list of longer titles."""
    if len(links) < 4:
        return False
    others = {link.target: width(link.text) for link in links if uses[link.target] == 1}
    longer = [size for size in others.values() if size > width(heading.text)]
    return len(longer) > 2 and sum(longer) > width(page.text(box)) / 2 and width(heading.text) < 1.5 * SHORTEST_TITLE


def _entry(page: HtmlPage, box: Box, link: PageLink, links: list[PageLink]) -> RowCandidate:
    text = page.text(box)
    # A date in a title is not the row's, but a card has its date inside its link.
    rest = text if len(link.box) or not link.text else text.replace(link.text, " ")
    shows_a_day = len(rest) < 6 and rest.strip().isdecimal() and is_under_a_month(page, box)
    return RowCandidate(box, link, links, shows_a_day or looks_dated(rest) or looks_dated_beside(page, box))


def _without_strays(run: Group, is_dated: bool) -> Group:
    """A table may have its heading, its pager or a menu among its rows."""
    labels = Counter(entry.link.text for entry in run)
    shapes = {shape_of(entry.link.target) for entry in run if entry.is_dated}

    def is_a_stray(entry: RowCandidate) -> bool:
        text = entry.link.text
        if is_a_control(text) and labels[text] <= len(run) / 2:
            return True
        is_slight = width(text) < SHORTEST_TITLE and not is_headed(entry.link, entry.box)
        return is_dated and is_slight and not entry.is_dated and shape_of(entry.link.target) not in shapes

    return [entry for entry in run if not is_a_stray(entry)]
