"""Why a page's best run is not a list. Most articles and many login pages have a run of links somewhere."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import takewhile
from statistics import median_low
from typing import Self

from sitecrawler.extract.keywords import LOGIN_TITLE, LOGIN_URL
from sitecrawler.extract.soft_errors import detect_soft_error
from sitecrawler.extract.urls import strip_origin
from sitecrawler.lists.anchors import HEADINGS
from sitecrawler.lists.infer.names import kind_of, names_of
from sitecrawler.lists.infer.page import Box, HtmlPage, lineage, share, width
from sitecrawler.lists.infer.ranking import BoilerplateDetector, RankedGroup, uniformity
from sitecrawler.lists.infer.runs import SHORTEST_TITLE, RowCandidate, is_headed

_BYLINE = re.compile(
    r"(?:发布|发表|更新|添加)(?:时间|日期|者)\s*[:：]|(?:来源|作者|编辑)\s*[:：]|(?:点击|浏览|阅读)(?:次?数|量|率)\s*[:：]"
    r"|[上下]一[篇条]|打印本页|关闭(?:窗口|本页)|\b(?:previous|next) (?:post|article)\b|leave a (?:reply|comment)",
    re.IGNORECASE,
)
_SMALL_PRINT = re.compile(r"版权所有|[地电][址话][:：]|ICP|©|copyright|cookie|powered by", re.IGNORECASE)
_LIST_NAME = re.compile("list|post|news|article|notice|entr[yi]|archive|blog", re.IGNORECASE)
_INLINE = ("b", "strong", "em", "i", "span", "font", "code")
_NO_PROSE = ("a", "head", "select", "noscript", "template")
_SHORTEST_SENTENCE = 60
_LONGEST_INTRODUCTION = 600
_SHORTEST_ESSAY = 2500
_LONGEST_NOTICE = 200
_SMALLEST_PAGE = 200

_ARTICLE = "It looks like an article. Give the address of the list that links to it."
LOGIN = "It looks like a login page. Write the config yourself, with a login: see docs/reference/configs.md."
SHELL = (
    "It has next to no text, so a script may fill it in.\n"
    "Give the address that the script fetches, or try: sitecrawler infer URL --render"
)
_NO_RUN = "It has no run of titled links outside its menus."


@dataclass(frozen=True, slots=True)
class _Text:
    """How much of a page's text is in the rows, and how much is prose outside them."""

    listed: int
    prose: int
    rest: str

    @classmethod
    def of(cls, page: HtmlPage, rows: set[Box], margins: BoilerplateDetector) -> Self:
        sizes = [width(page.text(box)) for box in rows]
        # Where the "rows" are the parts of a page, one of them is its article.
        most = max(4 * median_low(sizes or [0]), _LONGEST_INTRODUCTION)
        listed, rest = sum(min(size, most) for size in sizes), list(_texts_outside(page, rows, margins))
        return cls(listed, sum(map(width, filter(_is_prose, rest))) + sum(sizes) - listed, " ".join(rest))


def objection_to(page: HtmlPage, best: RankedGroup | None, margins: BoilerplateDetector) -> str | None:
    """What the page seems to be, and what to try. None if `best` is its list."""
    text = _Text.of(page, _boxes_of(best) if best else set(), margins)
    is_sure = bool(best and best.is_paged and best.is_dated)
    asks_for_password = any(box.get("type", "").lower() == "password" for box in page.root.iter("input"))
    is_for_login = LOGIN_TITLE.search(page.title) or LOGIN_URL.search(page.document.url)
    if asks_for_password and is_for_login and not is_sure:
        return LOGIN
    if _is_an_article(page, best, text) or (best and not is_sure and share(map(_is_in_a_sentence, best.run)) > 0.4):
        return _ARTICLE
    # Some themes call the main column a widget, or the right side.
    is_central = best and (is_sure or not best.is_marginal)
    if best and is_central and _are_alike(best) and (best.is_dated or _is_titled(best, text.prose, text.listed)):
        return None
    if asks_for_password:
        return LOGIN
    if len(whole := page.text(page.root)) < _LONGEST_NOTICE and detect_soft_error(whole):
        return f'It says: "{whole[:100]}". Try again later.'
    is_bare = width(text.rest) < _SMALLEST_PAGE and (not is_central or text.listed < 5 * _SMALLEST_PAGE)
    return SHELL if is_bare and page.root.find(".//script") is not None else _NO_RUN


def _boxes_of(best: RankedGroup) -> set[Box]:
    """Where no box holds a whole row, its byline and excerpt are the boxes that follow its heading."""
    rows = {entry.box for entry in best.run}
    if not best.is_dated or best.run[0].box.tag not in (*HEADINGS, "dt"):
        return rows
    after = [list(takewhile(lambda box: box not in rows, row.itersiblings("*"))) for row in rows]
    usual = median_low(map(len, after))
    return rows.union(*(boxes[: 2 * usual] for boxes in after))


def _is_an_article(page: HtmlPage, best: RankedGroup | None, text: _Text) -> bool:
    """A long one by its prose. A short one by several marks together, since a list's page may have any one."""
    marks, is_dated = len(set(_BYLINE.findall(text.rest))), bool(best and best.is_dated)
    if best and best.is_paged:
        return text.prose > max((4 if is_dated and marks < 2 else 1.5) * text.listed, _LONGEST_INTRODUCTION)
    marks += 2 * bool(best and _is_one_of_its_rows(page, best)) + 3 * bool(best and _are_its_parts(page, best))
    marks += page.root.find(".//meta[@property='og:type'][@content='article']") is not None
    marks += (text.prose > text.listed / 4) + (not is_dated)
    return marks > 2 or text.prose > max(min(text.listed, _SHORTEST_ESSAY), _LONGEST_INTRODUCTION)


def _are_alike(best: RankedGroup) -> bool:
    """Two or three columns of a page may each have a link and a date."""
    boxes = [entry.box for entry in best.run]
    return len(boxes) > 3 or boxes[0].tag != "div" or len(set(map(kind_of, boxes))) == 1


def _is_titled(best: RankedGroup, prose: int, listed: int) -> bool:
    """With no dates, the rows must be told from a menu or a table of contents."""
    run = best.run
    is_long = share(width(each.link.text) >= SHORTEST_TITLE or is_headed(each.link, each.box) for each in run) > 0.5
    is_numbered = share(re.search(r"\d", entry.link.target) for entry in run) > 0.8 and uniformity(run) > 0.6
    is_named = any(
        _LIST_NAME.search(names_of(box)) for box in (*lineage(run[0].box)[:3], *run[0].box.iterchildren("*"))
    )
    if best.is_paged:
        return is_long or is_numbered or is_named
    is_contents = share("#" in entry.link.target.replace("#/", "") for entry in run) > 0.3
    is_contents |= any("toc" in names_of(box).split() for box in lineage(run[0].box)[:3])
    are_posts = all(entry.box.tag == "article" for entry in run)
    is_brief = len(run) > 2 and listed < len(run) * _LONGEST_INTRODUCTION
    return is_long and (is_numbered or is_named) and (is_brief or are_posts) and prose < listed and not is_contents


def _is_prose(text: str) -> bool:
    return width(text) >= _SHORTEST_SENTENCE and not _SMALL_PRINT.search(text)


def _is_in_a_sentence(entry: RowCandidate) -> bool:
    """A row's title is not in running text, nor is it a word or two in a long passage."""
    following = entry.link.box.getnext()
    ends_a_line = following is not None and following.tag == "br" and not (entry.link.box.tail or "").strip()
    if is_headed(entry.link, entry.box) or (entry.is_dated and ends_a_line):
        return False
    block = next((box for box in entry.link.box.iterancestors() if box.tag not in _INLINE), entry.box)
    pieces = [block.text, *(child.tail for child in block)]
    if block not in entry.box.iter():  # it holds other rows too
        place = block.index(lineage(entry.box, block)[-1])
        pieces = pieces[place : place + 2]
    loose = "".join(filter(None, pieces))
    return (
        width("".join(loose.split())) > _SHORTEST_SENTENCE
        or width("".join(map(str, entry.box.itertext())).strip()) > 3 * _LONGEST_INTRODUCTION
    )


def _is_one_of_its_rows(page: HtmlPage, best: RankedGroup) -> bool:
    """An article's address is like those of the articles that it recommends."""
    own = re.sub(r"\d+", "0", strip_origin(page.document.url))
    others = (re.sub(r"\d+", "0", page.address(entry.link.target)) for entry in best.run)
    return "0" in own and share(other.endswith(f"/{own}") for other in others) > 0.5


def _are_its_parts(page: HtmlPage, best: RankedGroup) -> bool:
    """An article and its comments each link to the article, whose title the page has."""
    first = best.run[0].link
    is_named_so = len(best.run) < 4 and width(first.text) >= SHORTEST_TITLE and page.title.startswith(first.text)
    return is_named_so and len({page.address(entry.link.target).split("/", 3)[-1] for entry in best.run}) == 1


def _texts_outside(page: HtmlPage, rows: set[Box], margins: BoilerplateDetector) -> Iterator[str]:
    """Those of each block, less its links."""
    boxes = [page.root]
    while boxes:
        box = boxes.pop()
        if box not in rows and box.tag not in _NO_PROSE and not margins.include(box):
            is_a_paragraph = box.tag == "p" and box.find(".//a") is None
            pieces = [page.text(box)] if is_a_paragraph else [box.text or "", *(child.tail or "" for child in box)]
            if text := " ".join("".join(pieces).split()):
                yield text
            boxes += [] if is_a_paragraph else box.iterchildren("*")
