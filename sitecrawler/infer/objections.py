"""Why a page's best run is not a list. Most articles and many login pages have a run of links somewhere."""

import re
from collections.abc import Iterator

from sitecrawler.infer.names import names_of
from sitecrawler.infer.page import Box, Page, lineage, share, width
from sitecrawler.infer.ranking import Candidate, Margins, uniformity
from sitecrawler.infer.runs import SHORTEST_TITLE, is_headed
from sitecrawler.lists.gates import LOGIN_ADDRESS, is_a_notice_of_trouble

_LOGIN_TITLE = re.compile(r"登[录陆錄入]|身份认证|\b(?:log|sign)[ -]?[io]n\b", re.IGNORECASE)
_BYLINE = re.compile(
    r"(?:发布|发表|更新|添加)(?:时间|日期|者)\s*[:：]|(?:来源|作者|编辑)\s*[:：]|(?:点击|浏览|阅读)(?:次?数|量|率)\s*[:：]"
    r"|[上下]一[篇条]|打印本页|关闭(?:窗口|本页)|\b(?:previous|next) (?:post|article)\b|leave a (?:reply|comment)",
    re.IGNORECASE,
)
_LIST_NAME = re.compile("list|post|news|article|notice|entr[yi]|archive|blog", re.IGNORECASE)
_SHORTEST_SENTENCE = 60
_LONGEST_INTRODUCTION = 600
_SMALLEST_PAGE = 200

_ARTICLE = "It looks like an article. Give the address of the list that links to it."
LOGIN = "It looks like a login page. Write the config yourself, with a login: see docs/list-yaml.md."
_SHELL = (
    "It has next to no text, so a script may fill it in. Try --render, or give the address that the script fetches."
)
_NO_RUN = "It has no run of titled links outside its menus."


def objection_to(page: Page, best: Candidate | None, margins: Margins) -> str | None:
    rows = {entry.box for entry in best.run} if best else set()
    listed = sum(width(page.text(box)) for box in rows)
    is_dated = best is not None and share(entry.is_dated for entry in best.run) > 0.5
    is_paged = best is not None and best.is_paged
    rest = list(_texts_outside(page, rows, margins))
    prose = sum(size for size in map(width, rest) if size >= _SHORTEST_SENTENCE)

    asks_for_password = any(box.get("type", "").lower() == "password" for box in page.root.iter("input"))
    is_for_login = _LOGIN_TITLE.search(page.title) or LOGIN_ADDRESS.search(page.document.url)
    if asks_for_password and is_for_login and not (is_paged and is_dated):
        return LOGIN
    if best and is_paged:
        is_article = prose > max((4 if is_dated else 1.5) * listed, _LONGEST_INTRODUCTION)
    else:
        marks = len(set(_BYLINE.findall(" ".join(rest)))) + 2 * bool(best and _is_one_of_its_rows(page, best))
        is_article = prose > max(listed, _LONGEST_INTRODUCTION) or marks + (prose > listed / 4) + (not is_dated) > 2
    if is_article:
        return _ARTICLE
    if best and not best.is_marginal and (is_dated or _is_titled(best, prose, listed)):
        return None
    if asks_for_password:
        return LOGIN
    if is_a_notice_of_trouble(text := page.text(page.root)):
        return f'It says: "{text[:100]}". Try again later.'
    has_scripts = page.root.find(".//script") is not None
    return _SHELL if has_scripts and sum(map(width, rest)) < _SMALLEST_PAGE else _NO_RUN


def _is_titled(best: Candidate, prose: int, listed: int) -> bool:
    """With no dates, the rows must be told from a menu or a table of contents."""
    run = best.run
    is_long = share(width(each.link.text) >= SHORTEST_TITLE or is_headed(each.link, each.box) for each in run) > 0.5
    is_numbered = share(re.search(r"\d", entry.link.target) for entry in run) > 0.8 and uniformity(run) > 0.6
    is_named = any(_LIST_NAME.search(names_of(box)) for box in lineage(run[0].box)[:3])
    if best.is_paged:
        return is_long or is_numbered or is_named
    is_contents = share("#" in entry.link.target.replace("#/", "") for entry in run) > 0.3
    return is_long and (is_numbered or is_named) and len(run) > 2 and prose < listed and not is_contents


def _is_one_of_its_rows(page: Page, best: Candidate) -> bool:
    """An article's address is like those of the articles that it recommends."""
    own = re.sub(r"\d+", "0", page.document.url.split("/", 3)[3])
    others = (re.sub(r"\d+", "0", page.address(entry.link.target)) for entry in best.run)
    return "0" in own and share(other.endswith(f"/{own}") for other in others) > 0.5


def _texts_outside(page: Page, rows: set[Box], margins: Margins) -> Iterator[str]:
    """Those of each block, less its links."""
    boxes = [page.root]
    while boxes:
        box = boxes.pop()
        if box not in rows and box.tag not in ("a", "head", "select", "noscript") and not margins.include(box):
            is_a_paragraph = box.tag == "p" and box.find(".//a") is None
            pieces = [page.text(box)] if is_a_paragraph else [box.text or "", *(child.tail or "" for child in box)]
            if text := " ".join("".join(pieces).split()):
                yield text
            boxes += [] if is_a_paragraph else box.iterchildren("*")
