"""Extracts the text of an OFD file, China's counterpart of PDF (GB/T 33190). It is a zip of XML files."""

import math
import posixpath
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import islice, repeat
from typing import NamedTuple

from lxml import etree

from sitecrawler.exceptions import PageError
from sitecrawler.extract.documents.files import MAX_CHARACTERS, TRUNCATED_MESSAGE, RawDocument
from sitecrawler.extract.documents.fixed_layout import (
    HEADING_PAGES,
    MAX_CHARACTERS_ON_SCAN,
    SizedLine,
    find_heading,
    is_unmapped,
    remove_page_number,
)
from sitecrawler.extract.documents.zip_package import ZipBombError, ZipPackage
from sitecrawler.extract.lazy_regex import lazy_regex

_CORRUPT = "the OFD file is corrupt"
_MISSING = "missing"
# A space or a control character may be written as a backslash and four hex digits.
_ESCAPE = lazy_regex(r"\\(00[01][0-9A-Fa-f]|0020)")
# This stands for a glyph whose character is not given.
_PLACEHOLDER = "¤"
_MAX_PATHS_ON_BLANK_PAGE = 50
_USUAL_SIZE = 3.7
_STEP = lazy_regex(r"(?:g\s+(\d{1,9})\s+)?(-?\d*\.?\d+(?:[eE]-?\d+)?)")
# A line ends at a vertical step, and a word at a gap, of this share of the font size.
_LINE_STEP, _WORD_GAP = 0.6, 0.45
_FIRST_WIDE_CHARACTER = "\u2e80"


class _Glyph(NamedTuple):
    """Holds a character with its position on the page, its font size and its likely width, in millimetres."""

    character: str
    x: float
    y: float
    size: float
    width: float


def parse_ofd(package: ZipPackage) -> RawDocument:
    """Extract the text and the title of an OFD file. Raises PageError if it is encrypted, corrupt or has no text."""
    parts = _Parts(package)
    if "encryptions.xml" in parts.paths:
        raise PageError("the OFD file is encrypted")
    package.check_size(path for key, path in parts.paths.items() if key.endswith(".xml"))
    root = parts.load("", "OFD.xml")
    texts: list[str] = []
    first_lines: list[SizedLine] = []
    unread, characters, loss_reason = 0, 0, None
    for lines in (page for body in root.iter("{*}DocRoot") for page in _read_pages(parts, body.text or "")):
        unread += lines is None
        if len(texts) < HEADING_PAGES:
            first_lines += lines or []
        texts.append(remove_page_number("\n".join(line.text for line in lines or [])))
        characters += len(texts[-1])
        if characters > MAX_CHARACTERS:
            loss_reason = TRUNCATED_MESSAGE
            break
    if not any(map(str.strip, texts)):
        raise PageError("the OFD file has no text that can be read: it may be scanned")
    title = root.findtext(".//{*}DocInfo/{*}Title") or ""
    return RawDocument("application/ofd", "\n".join(texts), title, unread, loss_reason, find_heading(first_lines))


class _Parts:
    """Loads the XML files of an OFD package. Case is ignored in paths, since producers are careless of it."""

    def __init__(self, package: ZipPackage) -> None:
        self._package = package
        self.paths = {path.lower(): path for path in package.paths}

    def locate(self, folder: str, location: str) -> str:
        """Return the path of a location, which is absolute or relative to `folder`. Raises PageError if it is missing.

        Some producers leave out the slash that begins an absolute location.
        """
        location = location.strip().replace("\\", "/")
        for candidate in (posixpath.join(folder, location), location):
            if path := self.paths.get(posixpath.normpath(candidate).lstrip("/").lower()):
                return path
        raise PageError(f"{_CORRUPT}: it lacks {location}")

    def load(self, folder: str, location: str) -> etree._Element:
        """Return the root element of the file at a location. Raises PageError if it is missing or no XML."""
        source = self._package.read(self.locate(folder, location)).lstrip()
        parser = etree.XMLParser(recover=True, resolve_entities=False)
        root = None
        with suppress(etree.XMLSyntaxError):
            root = etree.fromstring(source, parser)
        if any(error.type_name == "ERR_NO_MEMORY" for error in parser.error_log):  # It "recovers" from that too.
            raise MemoryError
        if root is None:
            raise PageError(f"{_CORRUPT}: {location} is no XML")
        return root

    def load_optional(self, folder: str, location: str) -> etree._Element:
        """Return what `load` does, or an empty element named _MISSING for a file that is missing or broken."""
        try:
            return self.load(folder, location)
        except ZipBombError:
            raise
        except PageError:
            return etree.Element(_MISSING)


def _read_pages(parts: _Parts, location: str) -> Iterator[list[SizedLine] | None]:
    """Yield the lines of each page of one document, or None for a page that is scanned or unreadable.

    A template holds what several pages share, such as a form's labels, so its text follows only the first of them.
    """
    document, folder = parts.load("", location), posixpath.dirname(parts.locate("", location))
    templates = {page.get("ID"): page.get("BaseLoc", "") for page in document.iter("{*}TemplatePage")}
    resources = (
        parts.load_optional(folder, name.text or "") for name in document.iter("{*}PublicRes", "{*}DocumentRes")
    )
    units = {unit.get("ID"): unit for root in resources for unit in root.iter("{*}CompositeGraphicUnit")}
    for entry in document.iterfind("{*}Pages/{*}Page"):
        page = parts.load_optional(folder, entry.get("BaseLoc", ""))
        used = (templates.pop(template.get("TemplateID"), "") for template in page.iter("{*}Template"))
        layers = [page, *(parts.load_optional(folder, template) for template in used)]
        glyphs = (islice(_iter_glyphs(layer, dict(units)), MAX_CHARACTERS + 1) for layer in layers)
        lines = [line for layer in glyphs for line in _join_glyphs(layer)]
        text = "".join(line.text for line in lines)
        is_scan = len(text) <= MAX_CHARACTERS_ON_SCAN and _is_drawn(page)
        yield None if page.tag == _MISSING or is_scan or is_unmapped(text.replace(_PLACEHOLDER, "\ufffd")) else lines


def _is_drawn(page: etree._Element) -> bool:
    """Return whether a page has an image as large as a third of an A4 sheet, or so many paths that they spell text."""
    boxes = (_parse_numbers(image.get("Boundary"), 4) for image in page.iter("{*}ImageObject"))
    has_outlines = sum(1 for _ in page.iter("{*}PathObject")) > _MAX_PATHS_ON_BLANK_PAGE
    return has_outlines or sum(box[2] * box[3] for box in boxes if box) > 210 * 297 / 3


def _iter_glyphs(root: etree._Element, units: dict[str | None, etree._Element]) -> Iterator[_Glyph]:
    """Yield the characters under `root` in the order of drawing, which producers make the order of reading.

    A composite object draws one of `units`. Each is taken out as it is drawn, since units may refer to each other.
    """
    for element in root.iter("{*}TextObject", "{*}CompositeObject"):
        if (unit := units.pop(element.get("ResourceID"), None)) is not None:
            yield from _iter_glyphs(unit, units)
            continue
        left, top, _, _ = _parse_numbers(element.get("Boundary"), 4) or (0, 0, 0, 0)
        a, b, c, d, e, f = _parse_numbers(element.get("CTM"), 6) or (1, 0, 0, 1, 0, 0)
        (size,) = _parse_numbers(element.get("Size"), 1) or (_USUAL_SIZE,)
        scale, start_x, start_y = math.hypot(c, d), 0.0, 0.0
        for code in element.iterfind("{*}TextCode"):
            (start_x,) = (x,) = _parse_numbers(code.get("X"), 1) or (start_x,)
            (start_y,) = (y,) = _parse_numbers(code.get("Y"), 1) or (start_y,)
            steps_x, steps_y = _iter_steps(code.get("DeltaX", "")), _iter_steps(code.get("DeltaY", ""))
            # Text may be set with wide spacing, and then its shortest step is no gap.
            pitch = min((abs(float(step)) for _, step in _STEP.findall(code.get("DeltaX", ""))), default=0)
            for character in _ESCAPE.sub(lambda escape: chr(int(escape[1], 16)), code.text or ""):
                width = max(pitch, size * _estimate_width(character))
                yield _Glyph(character, left + a * x + c * y + e, top + b * x + d * y + f, size * scale, width * scale)
                x += next(steps_x, width)
                y += next(steps_y, 0)


def _join_glyphs(glyphs: Iterable[_Glyph]) -> Iterator[SizedLine]:
    """Yield the lines that the glyphs form, with a space at each gap. A producer may place each character by itself."""
    characters: list[str] = []
    last, size = None, 0.0
    for glyph in glyphs:
        if last and abs(glyph.y - last.y) > max(glyph.size, last.size) * _LINE_STEP:
            yield SizedLine("".join(characters), size)
            characters = []
        elif last and not -last.size <= glyph.x - last.x <= last.width + last.size * _WORD_GAP:
            characters.append(" ")
        if not characters:
            size = glyph.size
        characters.append(glyph.character)
        last = glyph
    if characters:
        yield SizedLine("".join(characters), size)


def _estimate_width(character: str) -> float:
    """Return a character's usual width as a share of the font size."""
    return 1 if character >= _FIRST_WIDE_CHARACTER or character in "%@MWmw—“”" else 0.55


def _iter_steps(deltas: str) -> Iterator[float]:
    """Yield the distances between characters. In that list, "g 3 2.5" stands for 2.5 three times."""
    for count, step in _STEP.findall(deltas):
        yield from repeat(float(step), int(count or 1))


def _parse_numbers(text: str | None, count: int) -> tuple[float, ...] | None:
    """Return the numbers in an attribute, or None unless it has `count` of them."""
    try:
        numbers = tuple(map(float, (text or "").split()))
    except ValueError:
        return None
    return numbers if len(numbers) == count else None
