"""Finds where each row has its title, in full."""

import re
from collections import Counter, defaultdict
from collections.abc import Container, Iterator

from sitecrawler.extract.link_labels import is_a_control
from sitecrawler.extract.nodes import ElementNode
from sitecrawler.lists.anchors import HEADINGS, default_title
from sitecrawler.lists.infer.dates import is_only_a_date
from sitecrawler.lists.infer.names import is_named_a_title, kind_of
from sitecrawler.lists.infer.page import Box, HtmlPage, lineage, share, width
from sitecrawler.lists.infer.runs import LONGEST_TITLE, SHORTEST_TITLE, Group, RowCandidate
from sitecrawler.lists.infer.selectors import select_in_rows

_ATTRIBUTES = ("title", "data-title", "data-original-title", "aria-label", "alt")
_EMPHASIS = ("b", "strong", "font", "em", "i", "u", "mark", "sup", "sub", "code", "br", "img")
_ORNAMENT = re.compile(r"^[^\w\[【]*(?:[\[【].{1,12}?[\]】])?\W*")
_CODE = re.compile(r"(?=.*\d{3})[!-~]+")
# A badge may follow it.
_CUT = re.compile(r"\s*(?:\.{2,}|…+|⋯+|。{3})(?:\s*[\[【(（].{1,12}[\]】)）])*$")


def title_selector(page: HtmlPage, run: Group) -> str | None:
    """None if the row reader finds the titles by itself."""
    boxes = _title_boxes(page, run)
    if not boxes:
        return None
    shown = {entry: _own_text(page, box) or page.text(box) for entry, box in boxes.items()}
    name, holders = _full_titles(boxes, shown)
    wanted = shown | {entry: box.get(name, "") for entry, box in holders.items()}
    if all(
        _bare(default_title(ElementNode.from_lxml(each.box), each.link.target)) == _bare(wanted[each])
        for each in wanted
    ):
        return None
    if holders:
        selector = select_in_rows(page, {entry.box: [box] for entry, box in holders.items()}, needs_text=False)
        return selector and f"{selector}@{name}"
    selector = select_in_rows(page, {entry.box: [box] for entry, box in boxes.items()})
    mixed = [box for box in boxes.values() if len(box) and any(map(page.text, box.iterchildren("*")))]
    is_mixed = share(_own_text(page, box) for box in mixed) > 0.8
    return f"{selector}::text" if selector and is_mixed and "," not in selector else selector


def _title_boxes(page: HtmlPage, run: Group) -> dict[RowCandidate, Box]:
    """Where no markup names the title, it is the first part of a row that is long and differs from row to row."""
    named = {entry: box for entry in run if (box := _named_title(page, entry)) is not None}
    if labels := {text for text, count in Counter(map(page.text, named.values())).items() if count > 2}:
        named = {entry: box for entry in run if (box := _named_title(page, entry, labels)) is not None}
    slots: dict[tuple[object, ...], dict[RowCandidate, Box]] = defaultdict(dict)
    for entry in run:
        if entry not in named:
            is_a_card = entry.link.text and not is_a_control(entry.link.text)
            kinds: list[str] = []
            for part in _parts(page, entry.link.box if is_a_card else entry.box):
                kinds.append(kind_of(part))
                slots[kinds[-1], kinds.count(kinds[-1])][entry] = part

    # A card's title may be short, and its excerpt long. A table has columns of codes and buyers to pass over.
    enough = SHORTEST_TITLE if share(_is_wordy(entry.link.text) for entry in run) < 0.5 else SHORTEST_TITLE / 2
    enough = LONGEST_TITLE if run[0].box.tag == "tr" and len(run[0].box) > 2 else enough

    def says(slot: dict[RowCandidate, Box]) -> float:
        return sum(min(width(text), enough) for text in set(map(page.text, slot.values())) if not _CODE.fullmatch(text))

    most = max(map(says, slots.values()), default=0)
    return next((slot for slot in slots.values() if says(slot) >= 0.7 * most), {}) | named


def _named_title(page: HtmlPage, entry: RowCandidate, labels: Container[str] = ()) -> Box | None:
    """`labels` are what several rows say, such as a category in a heading above the title."""
    own = [link for link in entry.links if link.target == entry.link.target and _is_wordy(link.text)]
    for link in own:
        inner = [box for box in link.box.iterdescendants("*") if _is_wordy(page.text(box))]
        marked = [box for box in inner if box.tag in HEADINGS] or list(filter(is_named_a_title, inner))
        if marked := [box for box in marked if page.text(box) not in labels] or marked:
            return next((box for box in marked[0].iterdescendants("*") if box in marked), marked[0])
        if any(box.tag in HEADINGS or is_named_a_title(box) for box in lineage(link.box, entry.box)):
            own = [link]
            break
    if not own:
        inner = [box for box in entry.box.iterdescendants("*") if box.tag in HEADINGS or is_named_a_title(box)]
        return next((box for box in inner if _is_wordy(page.text(box))), None)
    link = entry.link if entry.link in own else own[0]
    parts = list(_parts(page, link.box))
    return parts[0] if len(parts) == 1 else link.box if _has_text_of_its_own(link.box) or not parts else None


def _parts(page: HtmlPage, box: Box) -> Iterator[Box]:
    """The outermost boxes that have words directly in them."""
    if _has_text_of_its_own(box) or all(child.tag in _EMPHASIS for child in box.iterchildren("*")):
        if _is_wordy(page.text(box)):
            yield box
    else:
        for child in box.iterchildren("*"):
            yield from _parts(page, child)


def _has_text_of_its_own(box: Box) -> bool:
    return any(re.search(r"\w", text or "") for text in (box.text, *(child.tail for child in box)))


def _own_text(page: HtmlPage, box: Box) -> str | None:
    """That of a title which shares its box with a date, an icon or an excerpt."""
    texts = [text for text in (box.text, *(child.tail for child in box)) if text and text.strip()]
    others = (child for child in box.iterchildren("*") if page.text(child) and child.tag not in ("sup", "sub", "code"))
    has_others = any(child.tag in ("p", "div") or not _is_wordy(page.text(child)) for child in others)
    return " ".join(texts[0].split()) if len(texts) == 1 and has_others else None


def _is_wordy(text: str) -> bool:
    return bool(text) and not (text.isdecimal() or is_a_control(text) or is_only_a_date(text))


def _full_titles(boxes: dict[RowCandidate, Box], shown: dict[RowCandidate, str]) -> tuple[str, dict[RowCandidate, Box]]:
    """The attribute that has the titles uncut, and the box that has it in each row."""
    stems = {entry: _bare(_ORNAMENT.sub("", _CUT.sub("", text))) for entry, text in shown.items()}
    nearby = {
        each: [*lineage(box, each.box.getparent()), *each.box.iterdescendants("*")] for each, box in boxes.items()
    }
    for name in _ATTRIBUTES if any(map(_CUT.search, shown.values())) else _ATTRIBUTES[:1]:
        holders = {}
        for entry in boxes:
            for holder in nearby[entry]:
                if (
                    (full := holder.get(name))
                    and (full := _bare(full))
                    and (stems[entry] in full or _is_most_of(full, stems[entry]))
                ):
                    holders[entry] = holder
                    break
        whole = [entry for entry in holders if not _CUT.search(shown[entry])]
        sizes = [(len(_bare(shown[entry])), len(_bare(holders[entry].get(name, "")))) for entry in whole]
        # "Permalink to …" is longer than every title, whereas a cut makes the titles that it shortens equally long.
        is_padded = (
            all(full > size for size, full in sizes)
            and len({size for size, _ in sizes}) > min(len(sizes) / 3, 3)
            and len(sizes) > 1
        )
        if not is_padded and (len(whole) < len(holders) or (name == "title" and len(holders) > len(boxes) / 2)):
            return name, holders
    return "", {}


def _is_most_of(part: str, whole: str) -> bool:
    return part in whole and len(part) > len(whole) / 3


def _bare(text: str) -> str:
    return "".join(text.split())
