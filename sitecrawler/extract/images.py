"""Finds the pictures that a page shows."""

import re
from collections.abc import Iterable, Iterator

from sitecrawler.extract.element_index import ElementIndex, IndexedElement
from sitecrawler.extract.file_types import FILE_EXTENSIONS, IMAGE_EXTENSIONS, get_extension
from sitecrawler.extract.urls import MAX_URL_LENGTH, resolve_url

ALL_IMAGES, NO_IMAGES = "all", "none"

_SHARED_PICTURE = ("og:image", "og:image:url", "og:image:secure_url")
_FOR_PICTURES_ONLY = ("img", "amp-img", "source", "meta")
# Where scripts keep the address until the picture scrolls into view. Not "oldsrc", which is the name before upload.
_LAZY = re.compile(
    r"(?:data-(?:[\w-]*[-_])?)?(?:_|lazy[-_]?|real[-_]?|ori|actual|lay-|ess-)?src"
    r"|(?:data-(?:[\w-]*-)?)?(?:original|lazy(?:load)?|echo)|data-(?:url|img|image)|(?:zoom)?file"
)
# Any other name will do if it hints at a picture, and its value is the path of one.
_HINT = re.compile(r"(?!.*(?:name|title|alt|caption|desc)).*(?:src|orig|lazy|img|image|file|large|zoom)")
_UNFILLED_TEMPLATE = re.compile(r"\{[{$]|\$\{|\{[a-z]+\}|<%|<\?|\[field:|\A(?:undefined|null)\Z")
_BOUND_BY_SCRIPT = (":", "v-", "ng-", "[", "x-bind")
_OTHER_ENDINGS = (FILE_EXTENSIONS - IMAGE_EXTENSIONS) | {"htm", "html", "shtml"}
# An address may hold commas, but neither starts nor ends in one.
_CANDIDATE = re.compile(r"([^\s,]\S*)(?:(?<=,)|\s*([^,]*))")
_DESCRIPTOR = re.compile(r"(\d{0,6}\.?\d{1,6})([wx])\b")


def find_images(
    page: ElementIndex, url: str, base: str, encoding: str, selector: str, links: Iterable[str]
) -> list[str]:
    """All of them and those among the page's `links`, or else what `selector` picks and what is inside that."""
    if selector == ALL_IMAGES:
        elements = [each for each in page.elements if is_image_element(each)]
    else:
        inside = (IndexedElement.from_node(node) for picked in page.root.css(selector) for node in picked.css("*"))
        elements, links = [each for each in inside if each.tag == "a" or is_image_element(each)], ()
    found: list[str] = []
    for element in elements:
        hrefs = (href for href in get_image_hrefs(element) if href.strip().partition("#")[0])
        urls = filter(None, (resolve_url(base, href, encoding) for href in hrefs))
        found += urls if element.tag in _FOR_PICTURES_ONLY else filter(is_image_url, urls)
    return [
        each
        for each in dict.fromkeys([*found, *filter(is_image_url, links)])
        if each != url and len(each) <= MAX_URL_LENGTH
    ]


def is_image_url(url: str) -> bool:
    return get_extension(url) in IMAGE_EXTENSIONS


def pick_largest_source(srcset: str) -> str:
    def size(candidate: re.Match[str]) -> tuple[bool, float]:
        descriptor = _DESCRIPTOR.match(candidate[2] or "")
        return (descriptor[2] == "w", float(descriptor[1])) if descriptor else (False, 1)

    largest = max(_CANDIDATE.finditer(srcset), key=size, default=None)
    return largest[1].rstrip(",") if largest else ""


def is_image_element(element: IndexedElement) -> bool:
    """Return whether the element is one that pages show a picture with."""
    match element.tag:
        case "img" | "amp-img":
            return True
        case "source":
            return element.has_parent("picture")
        case "video":
            return "poster" in element.attributes
        case "div" | "a" | "span" | "li":
            return "data-src" in element.attributes or "data-original" in element.attributes
        case "meta":
            return element.get("property").lower() in _SHARED_PICTURE or element.get("name").lower() == "og:image"
    return False


def get_image_hrefs(element: IndexedElement) -> Iterator[str]:
    """Yield the addresses that the element gives for its picture, those for lazy loading included."""
    own = {"meta": "content", "a": "href", "video": "poster"}.get(element.tag, "src")
    for name, value in element.attributes.items():
        if not value or name.startswith(_BOUND_BY_SCRIPT) or _UNFILLED_TEMPLATE.search(value):
            continue
        if name.endswith(("srcset", "original-set")):
            yield pick_largest_source(value)
        elif name == own or (name != "src" and _holds_an_address(name, value)):
            yield value


def _holds_an_address(name: str, value: str) -> bool:
    if _LAZY.fullmatch(name):  # and not "true", or the address of a film
        return any(mark in value for mark in "/.?") and get_extension(value) not in _OTHER_ENDINGS
    return _HINT.match(name) is not None and "/" in value and is_image_url(value)
