"""The ways to turn the page that a pager's links show."""

from collections.abc import Iterator

from sitecrawler.lists.anchors import links_in
from sitecrawler.lists.infer.addresses import template_of
from sitecrawler.lists.infer.draft import PaginationStrategy
from sitecrawler.lists.infer.names import classes_of, is_steady, quotable, tag_of
from sitecrawler.lists.infer.page import Box, HtmlPage, PageLink, lineage
from sitecrawler.lists.infer.pagers import PagerLinks, is_current, labels_of, next_names
from sitecrawler.lists.infer.selectors import finder, handles_of, matches

_POINTS_ON = ("next", "right", "forward")


def linked_ways(page: HtmlPage, pager: PagerLinks) -> Iterator[PaginationStrategy]:
    """Following "next" comes first, since it holds where page numbers count down or shift."""
    onward = [link for link in pager.onward if not link.is_scripted]
    numbered = pager.numbers.get(pager.current + 1)
    # "next" does not follow a script's route.
    followed = [link for link in onward if "#" not in page.address(link.target)]
    selectors = (each for link in followed if link is not numbered for each in _selectors_of_next(page, link))
    if onward and (selector := _first_that_leads(page, selectors, onward[0])):
        yield PaginationStrategy({"next": selector}, "The link to the next page.")

    addresses = {at: page.address(link.target) for at, link in pager.numbers.items() if at > 1 and not link.is_scripted}
    addresses = addresses or ({2: page.address(onward[0].target)} if onward else {})
    template = template_of(addresses) if addresses and all(addresses.values()) else None
    by_number = [PaginationStrategy(template, "The pages are numbered.")] if template else []
    # Of two pages, the second may be "1" because they count down.
    is_sure = template and (len(addresses) > 1 or "{page}" in template["url"])
    yield from by_number if is_sure else []
    if (
        numbered in followed
        and numbered
        and (selector := _first_that_leads(page, _selectors_by_place(numbered), numbered))
    ):
        yield PaginationStrategy({"next": selector}, "The link after the current page's number.")
    yield from [] if is_sure else by_number

    for head in page.root.iterfind("head/link[@rel='next']"):
        if not onward and "page" in head.get("href", ""):
            yield PaginationStrategy({"next": "link[rel=next]"}, "The page's head names the next one.")


def _first_that_leads(page: HtmlPage, selectors: Iterator[str], link: PageLink) -> str | None:
    """Where `link` does, and nowhere else."""
    for selector in selectors:
        boxes = matches(finder(selector), page.root)
        if link.attribute:
            hrefs = [box.get(link.attribute, "") for box in boxes]
        else:
            hrefs = [href for box in boxes for _, href in links_in(box)]
        if hrefs and set(map(page.address, hrefs)) == {page.address(link.target)}:
            return f"{selector}@{link.attribute}" if link.attribute else selector
    return None


def _selectors_of_next(page: HtmlPage, link: PageLink) -> Iterator[str]:
    """Each names the link by its meaning. A class or a place that it has here may be that of "previous" on page 2."""
    box, tag = link.box, tag_of(link.box)
    marks = [f"{tag}[rel=next]"] * (box.get("rel") == "next")
    marks += [f"{tag}.{name}" for name in next_names(box) if is_steady(name)]
    marks += [
        f"{tag_of(each)}.{name} {tag}" for each in lineage(box)[1:2] for name in next_names(each) if is_steady(name)
    ]
    marks += [f"{tag}[{name}='{label}']" for name, label in labels_of(link).items() if _is_a_word(label)]
    for part in box.iterdescendants("*"):
        icons = [name for name in classes_of(part) if any(word in name.lower() for word in _POINTS_ON)]
        marks += [f"{tag}:has({tag_of(part)}.{name})" for name in icons]
        if part.tag == "img" and quotable(file := part.get("src", "").rpartition("/")[2]):
            marks.append(f"{tag}:has(img[src*='{file}'])")
    scopes = [handle for each in lineage(box)[1:4] if each.tag not in ("li", "body") for handle in handles_of(each)[:1]]
    yield from marks
    yield from (f"{scope} {mark}" for scope in scopes for mark in marks)

    # Unscoped, "Next" would match a row's title some day.
    words = max((str(text).strip() for text in box.itertext()), key=len, default="").replace("\xa0", " ")
    words = words.strip("<>«»‹›→←[] ") or words
    if _is_a_word(words):
        yield from (f"{scope} {tag}:contains('{words}')" for scope in scopes)
        yield from [f"{tag}:contains('{words}')"] * ("页" in words)
    if _is_a_word(text := " ".join("".join(map(str, box.itertext())).split())):
        yield f"xpath://{tag}[normalize-space()='{text}']"


def _is_a_word(label: str) -> bool:
    return quotable(label) and not any(char.isdigit() for char in label)


def _selectors_by_place(link: PageLink) -> Iterator[str]:
    if link.box.tag == "option":
        yield "option[selected] + option"
    for step in lineage(link.box)[:2]:
        before: Box | None = next(step.itersiblings("*", preceding=True), None)
        if before is not None and (parent := step.getparent()) is not None:
            names = [name for name in before.get("class", "").split() if is_current(before) and name.isidentifier()]
            marks = [f".{name}" for name in names if name not in step.get("class", "").split()]
            after = tag_of(step) + " a" * (step is not link.box)
            for mark in marks or [""] * (before.tag != step.tag):
                yield from (f"{scope} {tag_of(before)}{mark} + {after}" for scope in handles_of(parent))
                yield from [f"{tag_of(before)}{mark} + {after}"] * bool(mark)
