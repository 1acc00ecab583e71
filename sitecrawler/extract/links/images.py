"""Finds a page's images, including those that scripts load lazily, and how the page describes each."""

import re
from collections.abc import Iterable, Iterator
from functools import lru_cache

from sitecrawler.extract.element_index import ElementIndex, IndexedElement
from sitecrawler.extract.lazy_regex import lazy_regex
from sitecrawler.extract.links.captions import CaptionFinder
from sitecrawler.extract.responses.file_types import FILE_EXTENSIONS, IMAGE_EXTENSIONS, get_extension
from sitecrawler.extract.text import CJK_RANGE, normalize_space
from sitecrawler.extract.urls import MAX_URL_LENGTH, resolve_url
from sitecrawler.items import ImageUse, PageImages

# The `images` option takes one of these two values, or a CSS selector.
ALL_IMAGES, NO_IMAGES = "all", "none"

_OPEN_GRAPH_IMAGE = ("og:image", "og:image:url", "og:image:secure_url")
_IMAGE_ONLY_TAGS = ("img", "amp-img", "source", "meta")
# Lazy loaders keep the URL in these attributes. "oldsrc" is not one: it holds the file's name before its upload.
_LAZY_ATTRIBUTE = lazy_regex(
    r"(?:data-(?:[\w-]*[-_])?)?(?:_|lazy[-_]?|real[-_]?|ori|actual|lay-|ess-)?src"
    r"|(?:data-(?:[\w-]*-)?)?(?:original|lazy(?:load)?|echo)|data-(?:url|img|image)|(?:zoom)?file"
)
# Any other attribute counts if its name matches this and its value is the path of an image.
_POSSIBLE_IMAGE_ATTRIBUTE = lazy_regex(
    r"(?!.*(?:name|title|alt|caption|desc)).*(?:src|orig|lazy|img|image|file|large|zoom)"
)
_UNFILLED_TEMPLATE = lazy_regex(r"\{[{$]|\$\{|\{[a-z]+\}|<%|<\?|\[field:|\A(?:undefined|null)\Z")
_FRAMEWORK_BINDING_PREFIXES = (":", "v-", "ng-", "[", "x-bind")
_NON_IMAGE_EXTENSIONS = (FILE_EXTENSIONS - IMAGE_EXTENSIONS) | {"htm", "html", "shtml"}
# A URL in a srcset may contain commas, but cannot start or end with one.
_SRCSET_CANDIDATE = lazy_regex(r"([^\s,]\S*)(?:(?<=,)|\s*([^,]*))")
_SRCSET_DESCRIPTOR = lazy_regex(r"(\d{0,6}\.?\d{1,6})([wx])\b")
_BACKGROUND = lazy_regex(r"(?<![\w-])background(?:-image)?\s*:((?:[^;(]|\([^()]*\)|\()*+)", re.IGNORECASE)
_CSS_URL = lazy_regex(r"""url\(\s*+(?:"([^"]*+)"|'([^']*+)'|([^()\s]*+))\s*\)""", re.IGNORECASE)
_REFERRER_POLICIES = frozenset(
    "no-referrer no-referrer-when-downgrade same-origin origin strict-origin origin-when-cross-origin "
    "strict-origin-when-cross-origin unsafe-url".split()
)
_MAX_DESCRIPTION_LENGTH = 2000
_CHINESE_WORD = lazy_regex(f"[{CJK_RANGE}]{{2}}")
# In UTF-8, each character of `CJK_RANGE` starts with one of these bytes.
_CHINESE_LEAD_BYTES = range(0xE3, 0xEA)


def find_images(
    page: ElementIndex,
    html: bytes,
    url: str,
    base: str,
    encoding: str,
    selector: str,
    links: Iterable[str],
    policy: str,
) -> PageImages:
    """Return the images on the page at `url`, resolved against `base`.

    `html` is the page in UTF-8, and `policy` is its Referrer-Policy header.

    If `selector` is "all", these are all its images, and those of its `links` that have an image's extension. Otherwise
    they are the images and image links inside the elements that this CSS selector matches.
    """
    if selector == ALL_IMAGES:
        elements = list(filter(is_image_element, page.elements))
        backgrounds = page.styled
    else:
        inside = [IndexedElement.from_node(node) for match in page.root.css(selector) for node in match.css("*")]
        elements = [element for element in inside if element.tag == "a" or is_image_element(element)]
        backgrounds = [element for element in inside if element.get("style")]
        links = ()

    def resolve(hrefs: Iterable[str]) -> list[str]:
        urls = (resolve_url(base, href, encoding) for href in hrefs if href.strip().partition("#")[0])
        return [image for image in urls if image and image != url and len(image) <= MAX_URL_LENGTH]

    metas = (meta.get("content") for meta in page.find_metas("name", "referrer"))
    page_use = ImageUse(referrer_policy=_pick_referrer_policy(*policy.split(","), *metas))
    captions = CaptionFinder(may_have_chinese=bool(elements) and _has_chinese_word(html))
    uses: dict[str, ImageUse] = {}

    def add(urls: Iterable[str], use: ImageUse) -> None:
        for image in urls:
            old = uses.get(image, use)
            uses[image] = ImageUse(old.alt or use.alt, old.caption or use.caption, old.referrer_policy)

    # An <img> may have a policy of its own, which must win over that of the same URL as og:image.
    described: list[tuple[list[str], ImageUse]] = []
    found: list[str] = []
    for element in elements:
        urls = resolve(get_image_hrefs(element))
        found += (urls := urls if element.tag in _IMAGE_ONLY_TAGS else list(filter(is_image_url, urls)))
        if urls and element.tag in ("img", "amp-img", "source"):
            described.append((urls, _describe(element, captions, page_use.referrer_policy)))
    for element in backgrounds:
        found += (urls := resolve(_get_background_hrefs(element.get("style"))))
        label = element.get("aria-label") if element.get("role") == "img" else ""
        described.append((urls, page_use._replace(alt=_shorten(label))))
    found += (link for link in links if is_image_url(link) and link != url and len(link) <= MAX_URL_LENGTH)
    for urls, use in described:
        add(urls, use)
    targets = _find_image_links(page, base, encoding, set(found))
    for shown, target in targets.items():
        add([target], uses.get(shown, page_use))
    add(found, page_use)
    return PageImages(
        selector, tuple(dict.fromkeys(found)), targets, {url: use for url, use in uses.items() if any(use)}
    )


def _find_image_links(page: ElementIndex, base: str, encoding: str, urls: set[str]) -> dict[str, str]:
    """Map each of the image `urls` that is shown inside a link to another of them to that link's target."""
    targets: dict[str, str] = {}
    for link in page.root.css("a[href]:has(img)") if len(urls) > 1 else ():
        target = resolve_url(base, link.attributes.get("href") or "", encoding)
        if target and target in urls:
            elements = map(IndexedElement.from_node, link.css("img, source"))
            shown = (resolve_url(base, href, encoding) for element in elements for href in get_image_hrefs(element))
            targets |= {image: target for image in shown if image in urls and image != target}
    return targets


def is_image_url(url: str) -> bool:
    """Return whether the path of `url` ends in an image's file extension."""
    return get_extension(url) in IMAGE_EXTENSIONS


def is_image_element(element: IndexedElement) -> bool:
    """Return whether an element may show an image, as an <img>, a video poster or a lazy-loading <div> does."""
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
            return element.get("property").lower() in _OPEN_GRAPH_IMAGE or element.get("name").lower() == "og:image"
    return False


def get_image_hrefs(element: IndexedElement) -> Iterator[str]:
    """Yield the unresolved image URLs in an element's attributes, lazy-loading ones too. A srcset gives its largest."""
    standard_attribute = {"meta": "content", "a": "href", "video": "poster"}.get(element.tag, "src")
    for name, value in element.attributes.items():
        if not value or not (name == standard_attribute or _may_name_image(name)) or _UNFILLED_TEMPLATE.search(value):
            continue
        if name.endswith(("srcset", "original-set")):
            yield pick_largest_source(value)
        elif name == standard_attribute or (name != "src" and _holds_image_url(name, value)):
            yield value


def pick_largest_source(srcset: str) -> str:
    """Return the URL with the greatest width or pixel density in a srcset attribute, or "" if it has none."""

    def get_size(candidate: re.Match[str]) -> tuple[bool, float]:
        descriptor = _SRCSET_DESCRIPTOR.match(candidate[2] or "")
        return (descriptor[2] == "w", float(descriptor[1])) if descriptor else (False, 1)

    largest = max(_SRCSET_CANDIDATE.finditer(srcset), key=get_size, default=None)
    return largest[1].rstrip(",") if largest else ""


@lru_cache(maxsize=512)
def _may_name_image(attribute: str) -> bool:
    """Return whether an attribute can hold an image's URL, by its name alone. Most, such as `class`, cannot."""
    is_known = attribute.endswith(("srcset", "original-set")) or _LAZY_ATTRIBUTE.fullmatch(attribute)
    is_possible = is_known or _POSSIBLE_IMAGE_ATTRIBUTE.match(attribute)
    return bool(is_possible) and not attribute.startswith(_FRAMEWORK_BINDING_PREFIXES)


def _holds_image_url(name: str, value: str) -> bool:
    """Return whether a non-standard attribute that `_may_name_image` appears to hold an image's URL."""
    if _LAZY_ATTRIBUTE.fullmatch(name):
        # The same attributes may hold a flag such as "true", or the URL of a video.
        return any(mark in value for mark in "/.?") and get_extension(value) not in _NON_IMAGE_EXTENSIONS
    return "/" in value and is_image_url(value)


def _has_chinese_word(html: bytes) -> bool:
    # A search for one byte is a hundred times faster than the regex.
    return any(byte in html for byte in _CHINESE_LEAD_BYTES) and bool(_CHINESE_WORD.search(html.decode()))


def _describe(element: IndexedElement, captions: CaptionFinder, page_policy: str) -> ImageUse:
    """Return the alt text, caption and referrer policy of an <img>, or of the one that a <source> belongs to."""
    if element.tag == "source" and element.node.parent and (image := element.node.parent.css_first("img")):
        element = IndexedElement.from_node(image)
    policy = _pick_referrer_policy(page_policy, element.get("referrerpolicy"))
    return ImageUse(_shorten(element.get("alt")), _shorten(captions.find(element.node)), policy)


def _shorten(text: str) -> str:
    return normalize_space(text)[:_MAX_DESCRIPTION_LENGTH]


def _pick_referrer_policy(*values: str) -> str:
    """Return the last of `values` that is a referrer policy, or "". Old pages say "never" for "no-referrer"."""
    policies = (value.strip().lower().replace("never", "no-referrer") for value in reversed(values))
    return next((policy for policy in policies if policy in _REFERRER_POLICIES), "")


def _get_background_hrefs(style: str) -> Iterator[str]:
    """Yield the unresolved URLs of the background images in a style attribute."""
    for declaration in _BACKGROUND.finditer(style):
        hrefs = ("".join(groups) for groups in _CSS_URL.findall(declaration[1]))
        yield from (href for href in hrefs if not _UNFILLED_TEMPLATE.search(href))
