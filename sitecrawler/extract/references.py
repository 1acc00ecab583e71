"""Finds what a page shows or links to beside its words, by which two pages with one text may still differ."""

import re
from collections.abc import Iterable, Iterator
from hashlib import blake2b
from urllib.parse import parse_qsl

from selectolax.lexbor import LexborNode

from sitecrawler.extract.element_index import ElementIndex, IndexedElement
from sitecrawler.extract.file_types import FILE_EXTENSIONS, may_be_file_url
from sitecrawler.extract.images import get_image_hrefs, is_image_element, is_image_url
from sitecrawler.extract.urls import resolve_url, strip_origin

_EMBEDDED = {"iframe": "src", "embed": "src", "video": "src", "source": "src", "audio": "src", "object": "data"}
# What neither a crawl's links nor the landmarks include.
_RARE = 'a[rel*="nofollow" i], a[href^="javascript:" i], object, audio, nav, form, image, [style*="url("]'
_BACKGROUND = re.compile(r"""url\(\s*["']?([^"')]+)""")
# A file's name in one of these describes it, and is no address.
_LABEL = re.compile(r"alt|download|oldsrc|.*(?:title|name|label|caption)")
# As in download(7) or getFile('a7'). A button that prints, closes or zooms picks nothing.
_CALL = re.compile(r"""\b(\w{1,60})\s*\(\s*[\d"'][^()]{0,500}\)""")
_FETCHES = re.compile(r"down|file|attach|fujian|xiazai|open|view|show|get|pdf|doc", re.IGNORECASE)
_SITE_WIDE_TAGS = frozenset("aside footer header nav".split())
_SITE_WIDE_NAMES = re.compile(
    r"(?:^|\s)(?:(?:site|top|side)[-_]?)?(?:banner|footer|header|logo|nav|navbar|sidebar)(?:\s|$)", re.IGNORECASE
)
_ADVERTISEMENT = re.compile(r"(?:^|\s)(?:ads?|advert\w*)(?:[-_]\w+)?(?:\s|$)", re.IGNORECASE)
_DECORATION = re.compile(
    r"(?<![a-z])(?:icons?|ico|btn|logo|spacer|captcha|counter|qrcode|print(?:er)?|close|load(?:ing|er))\.(?:gif|png|svg|php|aspx?)\b",
    re.IGNORECASE,
)
_LARGEST_ICON = 32


def find_references(
    page: ElementIndex, html: str, content: LexborNode | None, links: Iterable[str], base: str, encoding: str
) -> tuple[str, ...]:
    """Return the page's `links`, and the URLs of its pictures, embedded files and downloads by script or form.

    Any link may be an attachment, so only those of menus and advertisements are left out. What has no URL, such as
    an inline picture, is given by a hash. `content` is the element that holds the main text.
    """
    own: list[str] = []
    site_wide: list[str] = []
    unusual = _find_file_attributes(html)
    rare = page.root.css(", ".join([_RARE, *(f"[{name}]" for name in unusual)]))
    for element in (*page.elements, *map(IndexedElement.from_node, rare)):
        if element.tag == "meta":
            continue
        if element.tag == "nav":
            site_wide += [each.attrs.sget("href") for each in element.node.css("a[href]")]
        elif shown := list(_shown_by(element)):
            if not _is_site_wide(element.node, content):
                own += shown
            elif (parent := element.node.parent) and parent.tag == "a" and not _is_icon(element):
                site_wide.append(parent.attrs.sget("href"))
        own += _offered_by(element)
        if unusual or element.tag == "script":
            own += _files_named_by(element, unusual, content)
        if element.tag == "form":
            own += _download_of(element.node, content, base, encoding)
    menu = {resolve_url(base, href, encoding) for href in set(site_wide)}
    kept = (url for url in links if url not in menu or may_be_file_url(strip_origin(url)))
    others = (
        resolve_url(base, href, encoding) or make_digest_reference(href.encode(errors="ignore"))
        for href in dict.fromkeys(own)
    )
    return tuple(dict.fromkeys([*kept, *others]))


def make_digest_reference(content: bytes) -> str:
    """Return a reference for content that has no URL of its own."""
    return f"digest:{blake2b(content, digest_size=8).hexdigest()}"


def _shown_by(element: IndexedElement) -> Iterator[str]:
    """Yield the addresses of the picture or the embedded file that an element shows."""
    if is_image_element(element) and not _is_icon(element):
        yield from (href for href in get_image_hrefs(element) if not _DECORATION.search(href[:500]))
    if element.tag in _EMBEDDED and (href := element.get(_EMBEDDED[element.tag])):
        yield href
    if element.tag == "image" and not _is_icon(element):  # in an <svg>
        yield from filter(None, map(element.get, ("href", "xlink:href")))
    if "url(" in (style := element.get("style")):
        yield from _BACKGROUND.findall(style)


def _offered_by(element: IndexedElement) -> Iterator[str]:
    """Yield the links that a crawl does not follow, and the calls of scripts that may fetch a file."""
    code, href = element.get("onclick"), element.get("href").strip()
    if href[:11].lower() == "javascript:":
        code += href
    elif element.tag == "a" and href and not href.startswith(("#", "mailto:", "whatsapp:")):
        yield href
    if code:
        yield from (f"javascript:{call[0]}" for call in _CALL.finditer(code) if _FETCHES.search(call[1]))


def _files_named_by(element: IndexedElement, attributes: list[str], content: LexborNode | None) -> list[str]:
    """Return the files that an element names in its script or in these attributes, less the site's own pictures."""
    is_inline_script = element.tag == "script" and "src" not in element.attributes
    found = list(_find_files_in_code(element.node.text())) if is_inline_script else []
    for name in attributes:
        if (value := element.get(name)) and _is_custom_attribute(element.tag, name):
            is_label = "/" not in value and _LABEL.fullmatch(name)
            found += (f"label:{each}" if is_label else each for each in files_in_value(value))
    if any(map(is_image_url, found)) and (
        element.has_parent("head") or _is_icon(element) or _is_site_wide(element.node, content)
    ):
        return [each for each in found if not is_image_url(each)]
    return [each for each in found if not _DECORATION.search(each)]


def _download_of(form: LexborNode, content: LexborNode | None, base: str, encoding: str) -> list[str]:
    """Return what a form asks for, if it may be a download of this page."""
    holds_the_text = any(each.mem_id == form.mem_id for each in _with_ancestors(content))
    request = _describe_form_request(form, base, encoding, holds_the_text=holds_the_text)
    return [f"form:{request}"] if request and not _is_in_a_menu(form) else []


def _is_in_a_menu(node: LexborNode) -> bool:
    return any(each.tag == "nav" for each in _with_ancestors(node))


def _is_icon(element: IndexedElement) -> bool:
    sizes = [element.get("width"), element.get("height")]
    is_lazy = any(name.startswith("data-") for name in element.attributes)  # its size may be a placeholder's
    return not is_lazy and all(len(size) < 3 and size.isdecimal() and int(size) <= _LARGEST_ICON for size in sizes)


def _is_site_wide(node: LexborNode, content: LexborNode | None) -> bool:
    """Return whether `node` is an advertisement, or in a header, footer or sidebar outside the page's content."""
    around_content = {each.mem_id for each in _with_ancestors(content)}
    found = False
    for each in _with_ancestors(node):
        if each.tag in ("article", "main") or (content is not None and each.mem_id == content.mem_id):
            return False
        if each.mem_id in around_content:  # it wraps the content, whatever it is called
            break
        names = f"{each.attrs.sget('class')} {each.attrs.sget('id')}"
        if _ADVERTISEMENT.search(names):
            return True
        found = found or each.tag in _SITE_WIDE_TAGS or bool(_SITE_WIDE_NAMES.search(names))
    return found


def _with_ancestors(node: LexborNode | None) -> Iterator[LexborNode]:
    """Yield `node` and the elements around it, below `<body>`."""
    while node is not None and node.tag not in ("body", "html"):
        yield node
        node = node.parent


# MERGED extract.file_names: Finds the files and pictures that a page names in its scripts, or in attributes that only
# a script reads.


# Fonts and favicons are no content, and "div.img" in a script is a selector.
_ENDINGS = (FILE_EXTENSIONS | {"csv", "txt", "dps", "et"}) - set("eot otf ttf woff woff2 ico img mid bin rm".split())
# Grouped by first letter, since `re` tries alternatives one by one at every dot of a page.
_ANY_ENDING = "|".join(
    f"{letter}(?:{'|'.join(sorted(each[1:] for each in _ENDINGS if each[0] == letter))})"
    for letter in sorted({each[0] for each in _ENDINGS})
)
_ENDING = re.compile(rf"\.(?=\w{{2,7}}+[\"'?#&\\\s>])(?i:{_ANY_ENDING})\b", re.ASCII)
_END_OF_STRING = re.compile(rf"""(\.(?i:{_ANY_ENDING})(?:[?#&][^"'\s<>\\]{{0,500}}+)?)\s?\\?(["'])""")
_START_TAG = re.compile(r"""<([a-zA-Z][\w:-]*+)((?:[^<>"']++|"[^"<]*+"|'[^'<]*+')*+)""")
_ATTRIBUTE = re.compile(r"""([^\s="']++)(?:\s*+=\s*+("[^"]*+"|'[^']*+'|\S*+))?""")
_PLAIN_NAME = re.compile(r"[a-z_][a-z0-9_-]{0,60}")
_LONGEST_NAME = 500
_MOST_ATTRIBUTES = 20

# The attributes that a browser itself reads as addresses. They are found as links and pictures.
_STANDARD = frozenset(
    [("a", "href"), ("area", "href"), *((tag, "src") for tag in "img iframe embed video source audio".split())]
)


def _find_file_attributes(html: str) -> list[str]:
    """Return the names of the unusual attributes in `html` whose values may name a file.

    Searching the source for endings costs far less than reading the attributes of every element.
    """
    names: dict[str, None] = {}
    searched_to = 0
    for ending in _ENDING.finditer(html):
        start, searched_to = html.rfind("<", searched_to, ending.start()), ending.end()
        if start < 0 or not (tag := _START_TAG.match(html, start)) or tag.end() < ending.start():
            continue
        for name, value in _ATTRIBUTE.findall(tag[2].lower()):
            if "." in value and _is_custom_attribute(tag[1].lower(), name) and _ENDING.search(f"{value} "):
                names[name] = None
    return list(filter(_PLAIN_NAME.fullmatch, names))[:_MOST_ATTRIBUTES]


def _is_custom_attribute(tag: str, attribute: str) -> bool:
    """Return whether a file in this attribute is neither a link, a picture nor a part of the page's styling."""
    return not (
        tag in ("link", "meta") or (tag, attribute) in _STANDARD or attribute == "style" or attribute.endswith("srcset")
    )


def _find_files_in_code(code: str) -> Iterator[str]:
    """Yield the quoted strings of a script or of JSON that end like a file's name, with or without a query."""
    for end in _END_OF_STRING.finditer(code):
        opening = code.rfind(end[2], max(end.start() - _LONGEST_NAME, 0), end.start())
        if opening >= 0 and (stem := code[opening + 1 : end.start()]) and "<" not in stem and "\n" not in stem:
            yield (stem + end[1]).replace("\\/", "/")


def files_in_value(value: str) -> Iterator[str]:
    """Yield an attribute's value if it ends like a file's name, and such strings of any code that it holds."""
    return _find_files_in_code(f'"{value}"')


# MERGED extract.download_forms: Reads what a download form asks for, which may be all that tells two notices apart.


_NOT_TYPED_IN = frozenset("hidden submit button image reset checkbox radio".split())
_SAYS_DOWNLOAD = re.compile(r"download|attachment|annex|下载|下載|附件", re.IGNORECASE)
# Fields that differ from visit to visit, or that say which page the form was on.
_PICKS_NO_FILE = re.compile(
    r"csrf|xsrf|nonce|sessid|sesskey|session|viewstate|timestamp|refer|redirect|return"
    r"|(?:authenticity|security|form)[_-]?token|form_?(?:hash|key|build_id)|^__|^(?:_token|_|t|ts|time|next|back)$",
    re.IGNORECASE,
)


def _describe_form_request(form: LexborNode, base: str, encoding: str, *, holds_the_text: bool) -> str | None:
    """Return the address and the values that a form sends, or None if it cannot be a download form.

    It can if it says so, or if it is only a button. Some frameworks wrap a form around every page's text.
    """
    own_path, _, own_query = strip_origin(base).partition("?")
    address = strip_origin(resolve_url(base, form.attrs.sget("action"), encoding) or base)
    path, _, query = address.partition("?")
    leads_to_a_file = path != own_path and bool(may_be_file_url(address) or _SAYS_DOWNLOAD.search(path))
    if holds_the_text and not leads_to_a_file:
        return None
    fields = form.css("input, button, textarea, option")
    says_download = leads_to_a_file or _says_download(form, fields)
    if not says_download and any(map(_is_typed_in, fields)):
        return None

    pairs = set(parse_qsl(query))
    if path == own_path:
        path, pairs = "", pairs.difference(parse_qsl(own_query))
    pairs |= {(each.attrs.sget("name"), each.attrs.sget("value")) for each in fields if not _is_typed_in(each)}
    pairs |= {("", each.attrs.sget("formaction")) for each in fields}
    pairs = {(name, value) for name, value in pairs if value and not _PICKS_NO_FILE.search(name)}
    # A plain token is a CSRF token, unless a download has nothing else to name its file by.
    picking = {(name, value) for name, value in pairs if name.lower() != "token"}
    if says_download and not any(name for name, _ in picking) and not any(map(str.isdigit, path)):
        picking = pairs
    return f"{path}?{sorted(picking)}" if path or picking else None


def _says_download(form: LexborNode, fields: list[LexborNode]) -> bool:
    return any(map(_SAYS_DOWNLOAD.search, [form.text(), *(each.attrs.sget("value")[:50] for each in fields)]))


def _is_typed_in(field: LexborNode) -> bool:
    return field.tag == "textarea" or (field.tag == "input" and field.attrs.sget("type").lower() not in _NOT_TYPED_IN)
