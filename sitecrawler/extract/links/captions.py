"""Finds the captions of a page's images. A wrong caption spoils a data set, so a doubtful one is left out."""

import re
from itertools import islice, takewhile

from selectolax.lexbor import LexborNode

from sitecrawler.extract.lazy_regex import lazy_regex
from sitecrawler.extract.text import has_chinese, normalize_space
from sitecrawler.extract.tree import iter_ancestors

# For each class that marks a figure, the classes of its caption.
_CAPTION_CLASSES = {
    "wp-caption": {"wp-caption-text", "wp-caption-dd"},  # WordPress
    "gallery-item": {"gallery-caption"},
    "thumbinner": {"thumbcaption"},  # MediaWiki
    "tsingle": {"thumbcaption"},
    "gallerybox": {"gallerytext", "gallerytextwrapper"},
    "infobox-image": {"infobox-caption"},
    "figure": {"title", "figure-title", "caption", "figure-caption"},  # DocBook, Sphinx and Pandoc
    "imageblock": {"title"},  # AsciiDoc
}
_ALL_CAPTION_CLASSES = frozenset().union(*_CAPTION_CLASSES.values())
_NOT_CAPTION_TEXT = "script, style, button, .headerlink, .magnify, .id_link, .sr-only, .screen-reader-text"
_MAX_FIGURE_DEPTH = 8
_MAX_LINE_LENGTH = 150
_LINE_TAGS = frozenset("p div center section tr".split())
_CENTRED = lazy_regex(r"""text-align\s*:\s*center|align="(?:center|middle)"|<center|class="[^"]*center""", re.I)
_CAPTION_CLASS = lazy_regex(r'class="[^"]*(?:caption|pictext|(?:img|image|pic|photo)[-_]?(?:desc|alt|txt|text))', re.I)
_HEADING_OR_LINK = lazy_regex(
    r"""<(?:h[1-6]|a|b|strong|input|button|video|iframe)\b|font-weight\s*:\s*(?:bold|[6-9]00)|(?:class|id)="[^"]*tit"""
    r"|font-size\s*:\s*(?:[2-9]\d|1[89](?:\.\d+)?pt)",
    re.I,
)
# These are numbered headings, bylines, footers, prompts and the titles of tables.
_OTHER_LINE = lazy_regex(
    r"^[（(]?(?:[一二三四五六七八九十]+|\d{1,2})(?:[、）)]|[.．](?!\d))|^第.{1,3}[章节部篇]|^附?表\s*[\d一二三四五六七八九十]"
    r"|^附件|^[（(【]?(?:来源|作者|编辑|责编|审核|原标题|时间|日期|地址|电话)\s*[:：|｜]|责任编辑|发布(?:时间|日期)|浏览次数"
    r"|版权所有|ICP|[主承]办单位|[上下]一[页篇]|点击|扫码|扫一扫|关注我们|长按|分享到|^\W*(?:完|广告)\W*$|(?:通知|公告)$|[:：]$"
)


class CaptionFinder:
    """Finds captions on one page. It reads each figure, and each run of paragraphs, only once."""

    def __init__(self, *, may_have_chinese: bool) -> None:
        self._may_have_chinese = may_have_chinese
        self._figure_captions: dict[int, str] = {}
        self._lines_by_parent: dict[int, dict[int, str]] = {}
        self._large_blocks: set[int] = set()

    def find(self, image: LexborNode) -> str:
        """Return the caption of the figure that holds an image, or else the centred Chinese line under it, or ""."""
        nearest = islice(iter_ancestors(image), _MAX_FIGURE_DEPTH)
        ancestors = list(takewhile(lambda node: node.tag not in ("body", "html"), nearest))
        for child, node in zip([image, *ancestors], ancestors, strict=False):
            figure_classes = _get_classes(node) & _CAPTION_CLASSES.keys()
            if node.tag == "figure" or figure_classes:
                if child.tag == "figcaption" or _get_classes(child) & _ALL_CAPTION_CLASSES:
                    return ""  # The image is an icon within the caption.
                if node.mem_id not in self._figure_captions:
                    self._figure_captions[node.mem_id] = _read_figure(node, figure_classes)
                if caption := self._figure_captions[node.mem_id]:
                    return caption
                break
        return self._find_line(ancestors) if self._may_have_chinese else ""

    def _find_line(self, ancestors: list[LexborNode]) -> str:
        """Return the centred line under the paragraph, among an image's `ancestors`, that holds little else."""
        for node in ancestors:
            if node.tag not in _LINE_TAGS or (parent := node.parent) is None:
                continue
            if parent.mem_id not in self._lines_by_parent:
                if node.mem_id in self._large_blocks or not _is_small_block(node):
                    self._large_blocks.add(node.mem_id)
                    break
                if not (_CENTRED.search(node.html or "") or _has_labelled_sibling(node)):
                    continue
                self._lines_by_parent[parent.mem_id] = _find_centred_lines(parent)
            if (line := self._lines_by_parent[parent.mem_id].get(node.mem_id)) is not None:
                return line
        return ""


def _read_figure(figure: LexborNode, figure_classes: set[str]) -> str:
    """Return the text of a figure's own caption, or "" unless it has exactly one."""
    classes = {"wp-caption-text", "caption"}.union(*(_CAPTION_CLASSES[name] for name in figure_classes))
    children = list(figure.iter())
    if "gallerybox" in figure_classes and len(children) == 1:  # Older versions of MediaWiki add a wrapper.
        children = list(children[0].iter())
    captions = [child for child in children if child.tag == "figcaption"]
    captions = captions or [child for child in children if _get_classes(child) & classes]
    if len(captions) != 1:
        return ""
    caption = captions[0].clone()
    for node in reversed(list({node.mem_id: node for node in caption.css(_NOT_CAPTION_TEXT)}.values())):
        if node.mem_id != caption.mem_id:
            node.remove()
    for node in caption.css("br, p, div, li, cite, small"):
        if node.mem_id != caption.mem_id:
            node.insert_before(" ")
            node.insert_after(" ")
    return normalize_space(caption.text())


def _find_centred_lines(parent: LexborNode) -> dict[int, str]:
    """Map each child that holds one image to the centred line under it, or to "" where that may be something else.

    The children are spelled as a string of I for an image, C for a centred line, and a space for anything else.
    """
    kinds, blocks, captions = "", [], {}
    for node in parent.iter(include_text=True):
        if node.is_comment_node or node.tag in ("script", "style"):
            continue
        text = normalize_space(node.text())
        images = node.css("img") if node.is_element_node else []
        if not (text or images or node.tag == "hr"):
            continue
        kind = " "
        if node.tag in _LINE_TAGS and _is_small_block(node):
            html = node.html or ""
            is_centred = _CENTRED.search(html) or _CAPTION_CLASS.search(html)
            if images and not text:
                kind = "I" if is_centred or _has_labelled_sibling(node) else " "
            elif images:  # The line may be in the image's own paragraph, after a line break.
                before, _, after = html.partition("<img")
                is_below = re.search("<(?:br|p|div)", after) and not re.sub("<[^>]*>", "", before).strip()
                if is_centred and is_below and _is_caption(text, after) and len(_list_lines(after)) == 1:
                    captions[node.mem_id] = text
            elif is_centred and not _HEADING_OR_LINK.search(html):
                kind = "C" if len(_list_lines(html)) == 1 else " "
        kinds += kind
        blocks.append((node, text))
    for run in re.finditer("[IC]+", kinds):
        are_above = run[0].startswith("C") and run[0].endswith("I")
        # Two images may share a line, and two centred lines may be a poem or a whole centred article.
        for pair in re.finditer("(?<!I)IC(?!C)", run[0]):
            (image, _), (line, text) = blocks[run.start() + pair.start() : run.start() + pair.end()]
            captions[image.mem_id] = text if not are_above and _is_caption(text, line.html or "") else ""
    return captions


def _is_small_block(node: LexborNode) -> bool:
    """Return True if an element has at most one image, one table cell and a line's worth of text."""
    is_short = len(normalize_space(node.text())) <= _MAX_LINE_LENGTH
    return is_short and len(node.css("img")) <= 1 and len(node.css("td, th")) <= 1


def _has_labelled_sibling(node: LexborNode) -> bool:
    """Return True if the next element has a class that sites give to captions."""
    sibling = node.next
    while sibling is not None and not sibling.is_element_node:
        sibling = sibling.next
    return sibling is not None and bool(_CAPTION_CLASS.search(f'class="{sibling.attributes.get("class")}"'))


def _is_caption(text: str, html: str) -> bool:
    return has_chinese(text) and not (_OTHER_LINE.search(text) or _HEADING_OR_LINK.search(html))


def _list_lines(html: str) -> list[str]:
    lines = re.sub("<[^>]*>|^[^<]*>|&nbsp;", "", re.sub(r"<(?:br|p|div|td|li)\b[^>]*>", "\0", html)).split("\0")
    return [line for line in lines if line.strip()]


def _get_classes(node: LexborNode) -> set[str]:
    return set((node.attributes.get("class") or "").split())
