"""Collects a page's references: its links, images, embedded files and downloads.

Two notices with the same text may differ only in an attachment or a scan, so near-duplicate detection compares their
references too. A download need not be a link: it may be a script call, a custom attribute or a form.
"""

import re
from collections.abc import Iterable, Iterator
from functools import lru_cache
from hashlib import blake2b
from urllib.parse import parse_qsl

from selectolax.lexbor import LexborNode

from sitecrawler.extract.element_index import ElementIndex, IndexedElement
from sitecrawler.extract.keywords import ADVERTISEMENT_NAME, SITE_WIDE_NAME
from sitecrawler.extract.lazy_regex import lazy_regex
from sitecrawler.extract.links.images import get_image_hrefs, is_image_element, is_image_url
from sitecrawler.extract.responses.file_types import ATTACHMENT_EXTENSIONS, FILE_EXTENSIONS, may_be_file_url
from sitecrawler.extract.tree import get_names
from sitecrawler.extract.urls import resolve_url, strip_origin

_EMBED_ATTRIBUTES = {"iframe": "src", "embed": "src", "video": "src", "source": "src", "audio": "src", "object": "data"}
_CSS_URL = lazy_regex(r"""url\(\s*["']?([^"')]+)""")
# A call such as download(7) or getFile('a7') identifies a file. One that prints, closes or zooms does not.
_SCRIPT_CALL = lazy_regex(r"""\b(\w{1,60})\s*\(\s*[\d"'][^()]{0,500}\)""")
_DOWNLOAD_FUNCTION = lazy_regex(r"down|file|attach|fujian|xiazai|open|view|show|get|pdf|doc", re.IGNORECASE)
_SITE_WIDE_TAGS = frozenset("aside footer header nav".split())
_DECORATIVE_IMAGE = lazy_regex(
    r"(?<![a-z])(?:icons?|ico|btn|logo|spacer|captcha|counter|qrcode|print(?:er)?|close|load(?:ing|er))\.(?:gif|png|svg|php|aspx?)\b",
    re.IGNORECASE,
)
_MAX_ICON_SIZE = 32

# Fonts and favicons are not content, and "div.img" in a script is a CSS selector.
_EXTENSIONS = (FILE_EXTENSIONS | ATTACHMENT_EXTENSIONS) - set("eot otf ttf woff woff2 ico img mid bin rm".split())
# The alternatives are grouped by first letter, because `re` tries them one by one at every dot in a page.
_ANY_EXTENSION = "|".join(
    f"{letter}(?:{'|'.join(sorted(extension[1:] for extension in _EXTENSIONS if extension[0] == letter))})"
    for letter in sorted({extension[0] for extension in _EXTENSIONS})
)
_FILE_EXTENSION = lazy_regex(rf"\.(?=\w{{2,7}}+[\"'?#&\\\s>])(?i:{_ANY_EXTENSION})\b", re.ASCII)
_FILE_STRING_END = lazy_regex(rf"""(\.(?i:{_ANY_EXTENSION})(?:[?#&][^"'\s<>\\]{{0,500}}+)?)\s?\\?(["'])""")
_START_TAG = lazy_regex(r"""<([a-zA-Z][\w:-]*+)((?:[^<>"']++|"[^"<]*+"|'[^'<]*+')*+)""")
_ATTRIBUTE = lazy_regex(r"""([^\s="']++)(?:\s*+=\s*+("[^"]*+"|'[^']*+'|\S*+))?""")
_CSS_SAFE_NAME = lazy_regex(r"[a-z_][a-z0-9_-]{0,60}")
# A file name in one of these attributes is a description, and not a URL.
_LABEL_ATTRIBUTE = lazy_regex(r"alt|download|oldsrc|.*(?:title|name|label|caption)")
# Browsers read these attributes as URLs, so they are already covered as links and images.
_URL_ATTRIBUTES = frozenset(
    [("a", "href"), ("area", "href"), *((tag, "src") for tag in "img iframe embed video source audio".split())]
)
_MAX_FILE_NAME_LENGTH = 500
_MAX_CUSTOM_ATTRIBUTES = 20

_NON_TEXT_INPUTS = frozenset("hidden submit button image reset checkbox radio".split())
_DOWNLOAD_WORDS = lazy_regex(r"download|attachment|annex|下载|下載|附件", re.IGNORECASE)
# These form fields change on every visit, or only name the page that the form is on.
_VOLATILE_FIELD = lazy_regex(
    r"csrf|xsrf|nonce|sessid|sesskey|session|viewstate|timestamp|refer|redirect|return"
    r"|(?:authenticity|security|form)[_-]?token|form_?(?:hash|key|build_id)|^__|^(?:_token|_|t|ts|time|next|back)$",
    re.IGNORECASE,
)


def find_references(
    page: ElementIndex,
    file_attributes: list[str],
    content: LexborNode | None,
    links: Iterable[str],
    base: str,
    encoding: str,
) -> tuple[str, ...]:
    """Return the URLs by which two pages with the same text can differ: links, images, embedded files and downloads.

    Any of `links` may be an attachment, so only those of menus and advertisements are left out, as are icons and
    site-wide images. Something with no URL, such as an inline image or a download by script or form, is represented by
    a hash. `content` is the element that holds the main text, and `page` must index the `file_attributes`.
    """
    hrefs: list[str] = []
    menu_hrefs: list[str] = []
    content_path = {node.mem_id: steps for steps, node in enumerate(_iter_self_and_ancestors(content))}
    for element in (*page.elements, *page.other_elements):
        if element.tag == "meta":
            continue
        if element.tag == "nav":
            menu_hrefs += [anchor.attrs.sget("href") for anchor in element.node.css("a[href]")]
        elif media := list(_iter_media(element)):
            if not _is_site_wide(element.node, content_path):
                hrefs += media
            elif (parent := element.node.parent) and parent.tag == "a" and not _is_icon(element):
                menu_hrefs.append(parent.attrs.sget("href"))
        hrefs += _iter_link_and_download_calls(element)
        if file_attributes or element.tag == "script":
            hrefs += _find_named_files(element, file_attributes, content_path)
        if element.tag == "form" and (request := _describe_download_form(element.node, content_path, base, encoding)):
            hrefs.append(f"form:{request}")
    menu_urls = {resolve_url(base, href, encoding) for href in {href.partition("#")[0] for href in menu_hrefs}}
    references = [url for url in links if url not in menu_urls or may_be_file_url(strip_origin(url))]
    for href in dict.fromkeys(hrefs):
        references.append(resolve_url(base, href, encoding) or make_digest_reference(href.encode(errors="ignore")))
    return tuple(dict.fromkeys(references))


def find_file_attributes(html: str) -> list[str]:
    """Return the names of the attributes in `html`, other than the standard `href` and `src`, that may name a file.

    Searching the source for file extensions costs far less than reading the attributes of every element.
    """
    names: dict[str, None] = {}
    searched_to = 0
    for extension in _FILE_EXTENSION.finditer(html):
        start, searched_to = html.rfind("<", searched_to, extension.start()), extension.end()
        if start < 0 or not (tag := _START_TAG.match(html, start)) or tag.end() < extension.start():
            continue
        for name, value in _ATTRIBUTE.findall(tag[2].lower()):
            if "." in value and _is_custom_attribute(tag[1].lower(), name) and _FILE_EXTENSION.search(f"{value} "):
                names[name] = None
    return list(filter(_CSS_SAFE_NAME.fullmatch, names))[:_MAX_CUSTOM_ATTRIBUTES]


def make_digest_reference(content: bytes) -> str:
    """Return "digest:" and a hash of `content`, which stands in for its missing URL when pages' links are compared."""
    return f"digest:{blake2b(content, digest_size=8).hexdigest()}"


def _iter_media(element: IndexedElement) -> Iterator[str]:
    """Yield the unresolved URLs of the images and embedded files that an element displays, except icons."""
    if is_image_element(element) and not _is_icon(element):
        yield from (href for href in get_image_hrefs(element) if not _DECORATIVE_IMAGE.search(href[:500]))
    if element.tag in _EMBED_ATTRIBUTES and (href := element.get(_EMBED_ATTRIBUTES[element.tag])):
        yield href
    if element.tag == "image" and not _is_icon(element):  # This is SVG's image element.
        yield from filter(None, map(element.get, ("href", "xlink:href")))
    if "url(" in (style := element.get("style")):
        yield from _CSS_URL.findall(style)


def _iter_link_and_download_calls(element: IndexedElement) -> Iterator[str]:
    """Yield an anchor's href, nofollow or not, and "javascript:CALL" for each call such as download(7) on a click."""
    code, href = element.get("onclick"), element.get("href").strip()
    if href[:11].lower() == "javascript:":
        code += href
    elif element.tag == "a" and href and not href.startswith(("#", "mailto:", "whatsapp:")):
        yield href
    if code:
        calls = _SCRIPT_CALL.finditer(code)
        yield from (f"javascript:{call[0]}" for call in calls if _DOWNLOAD_FUNCTION.search(call[1]))


def _find_named_files(element: IndexedElement, attributes: list[str], content_path: dict[int, int]) -> list[str]:
    """Return the file names and URLs in an element's inline script or in these non-standard `attributes`.

    Icons and site-wide images are left out. A name that only describes a file, as in `title`, gets the prefix "label:".
    """
    is_inline_script = element.tag == "script" and "src" not in element.attributes
    files = list(_find_files_in_code(element.node.text())) if is_inline_script else []
    for name in attributes:
        if (value := element.attributes.get(name)) and _is_custom_attribute(element.tag, name):
            is_label = "/" not in value and _LABEL_ATTRIBUTE.fullmatch(name)
            # With quotes around it, the value itself is found too, and not only the strings of any code in it.
            files += (f"label:{file}" if is_label else file for file in _find_files_in_code(f'"{value}"'))
    if any(map(is_image_url, files)) and (
        element.has_parent("head") or _is_icon(element) or _is_site_wide(element.node, content_path)
    ):
        return [file for file in files if not is_image_url(file)]
    return [file for file in files if not _DECORATIVE_IMAGE.search(file)]


def _is_custom_attribute(tag: str, attribute: str) -> bool:
    """Return whether an attribute is none of the standard ones for links, images, metadata and styling."""
    if tag in ("link", "meta") or (tag, attribute) in _URL_ATTRIBUTES:
        return False
    return attribute != "style" and not attribute.endswith("srcset")


def _find_files_in_code(code: str) -> Iterator[str]:
    """Yield the string literals in JavaScript or JSON that end in a file extension, with or without a query."""
    for end in _FILE_STRING_END.finditer(code):
        opening = code.rfind(end[2], max(end.start() - _MAX_FILE_NAME_LENGTH, 0), end.start())
        if opening >= 0 and (stem := code[opening + 1 : end.start()]) and "<" not in stem and "\n" not in stem:
            yield (stem + end[1]).replace("\\/", "/")


def _describe_download_form(form: LexborNode, content_path: dict[int, int], base: str, encoding: str) -> str | None:
    """Return a string that identifies the file a form may download: its action's path and its stable field values.

    Return None if nothing identifies one, or if the form is in <nav>, merely wraps the main text, or has a text field
    while neither its action nor its wording suggests a download.
    """
    page_path, _, page_query = strip_origin(base).partition("?")
    action = strip_origin(resolve_url(base, form.attrs.sget("action"), encoding) or base)
    path, _, query = action.partition("?")
    leads_to_file = path != page_path and bool(may_be_file_url(action) or _DOWNLOAD_WORDS.search(path))
    # Some frameworks wrap the main text of every page in a form.
    if not leads_to_file and form.mem_id in content_path:
        return None
    fields = form.css("input, button, textarea, option")
    is_download = leads_to_file or _mentions_download(form, fields)
    if not is_download and any(map(_is_text_field, fields)):
        return None
    if any(node.tag == "nav" for node in _iter_self_and_ancestors(form)):
        return None

    pairs = set(parse_qsl(query))
    if path == page_path:
        path, pairs = "", pairs.difference(parse_qsl(page_query))
    pairs |= {(field.attrs.sget("name"), field.attrs.sget("value")) for field in fields if not _is_text_field(field)}
    pairs |= {("", field.attrs.sget("formaction")) for field in fields}
    pairs = {(name, value) for name, value in pairs if value and not _VOLATILE_FIELD.search(name)}
    # A field named "token" is taken for a CSRF token, unless nothing else in a download form identifies the file.
    identifying = {(name, value) for name, value in pairs if name.lower() != "token"}
    if is_download and not any(name for name, _ in identifying) and not any(map(str.isdigit, path)):
        identifying = pairs
    return f"{path}?{sorted(identifying)}" if path or identifying else None


def _mentions_download(form: LexborNode, fields: list[LexborNode]) -> bool:
    return any(map(_DOWNLOAD_WORDS.search, [form.text(), *(field.attrs.sget("value")[:50] for field in fields)]))


def _is_text_field(field: LexborNode) -> bool:
    if field.tag == "input":
        return field.attrs.sget("type").lower() not in _NON_TEXT_INPUTS
    return field.tag == "textarea"


def _is_icon(element: IndexedElement) -> bool:
    """Return whether an element's width and height attributes are both at most 32.

    An element with a data-* attribute gives False, since a lazy-loaded image may declare its placeholder's size.
    """
    sizes = [element.get("width"), element.get("height")]
    is_lazy = any(name.startswith("data-") for name in element.attributes)
    return not is_lazy and all(len(size) < 3 and size.isdecimal() and int(size) <= _MAX_ICON_SIZE for size in sizes)


def _is_site_wide(node: LexborNode, content_path: dict[int, int]) -> bool:
    """Return whether `node` is in an advertisement, header, footer, menu or sidebar.

    `content_path` maps the `mem_id` of the main text's element, and of each ancestor, to the steps up to it. A node
    inside that element, <article> or <main> counts only in an advertisement.
    """
    is_site_wide = False
    for ancestor in _iter_self_and_ancestors(node):
        if (tag := ancestor.tag) in ("article", "main"):
            return False
        if ancestor.mem_id in content_path:  # A wrapper of the content is not boilerplate, whatever its class.
            return is_site_wide and content_path[ancestor.mem_id] > 0
        is_advertisement, is_named = _classify_names(get_names(ancestor))
        if is_advertisement:
            return True
        is_site_wide = is_site_wide or is_named or tag in _SITE_WIDE_TAGS
    return is_site_wide


@lru_cache(maxsize=1024)
def _classify_names(names: str) -> tuple[bool, bool]:
    """Return whether these names mark an advertisement, and whether they mark another part that is on every page."""
    return bool(ADVERTISEMENT_NAME.search(names)), bool(SITE_WIDE_NAME.search(names))


def _iter_self_and_ancestors(node: LexborNode | None) -> Iterator[LexborNode]:
    """Yield `node` and its ancestors, up to but not including <body>."""
    while node is not None and node.tag not in ("body", "html"):
        yield node
        node = node.parent
