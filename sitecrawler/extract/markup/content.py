"""Builds the HTML of a stored page's main content and attachments, for its Markdown and its copy in the browser."""

from html import escape
from itertools import groupby

from selectolax.lexbor import LexborHTMLParser

from sitecrawler.extract.markup.sanitizer import DATA_ROW, ImageFinder, sanitize_markup
from sitecrawler.extract.text import remove_spaces
from sitecrawler.items import Page


def build_content_html(page: Page, *, with_title: bool, find_images: ImageFinder | None = None) -> str:
    """Return a page's sanitized markup, or its text as HTML if it has none.

    The result opens with the title as a heading, or without the title, whether or not the page's own text does.
    """
    html = sanitize_markup(page.markup, page.url, find_images) if page.markup else text_to_html(page.text)
    tree = LexborHTMLParser(f"<!doctype html><body>{html}")
    assert tree.body is not None
    title = remove_spaces(page.title)
    opens_with_title = bool(title) and remove_spaces(page.text[: 2 * len(page.title)]).startswith(title)
    blocks = tree.css("h1, h2, h3, h4, h5, h6, p, div") if opens_with_title else []
    # The innermost of the elements that hold only the title is the last of the first few.
    matches = [block for block in blocks[:20] if remove_spaces(block.text()) == title]
    heading = next((block for block in matches if block.tag not in ("p", "div")), None)
    if heading and with_title:
        return html
    if repeated := heading or next(iter(matches), None):
        for anchor_id in {node.id for node in repeated.css("[id]")}:
            anchor = tree.create_node("a")
            anchor.attrs["id"] = anchor_id
            repeated.insert_before(anchor)
        for image in repeated.css("img"):
            repeated.insert_before(image)
        repeated.decompose()
        html = tree.body.inner_html or ""
    return f"<h1>{escape(page.title)}</h1>{html}" if with_title and title else html


def build_attachment_html(page: Page) -> str:
    """Return the text of each of a page's attachments as a section of HTML, under the attachment's name."""
    sections = (
        f"<section><h2>{escape(name)}</h2>{text_to_html(text)}</section>" for name, text in page.attachment_texts
    )
    return "".join(sections)


def text_to_html(text: str) -> str:
    """Return `text` as a paragraph for each line. Consecutive lines with tabs between their cells become a table."""
    parts = []
    lines = (line for line in text.split("\n") if line.strip())
    for has_cells, run in groupby(lines, lambda line: "\t" in line):
        escaped = list(map(escape, run))
        if has_cells and any("\t" in line.lstrip() for line in escaped):
            rows = (f'<tr class="{DATA_ROW}"><td>{cells}</td></tr>' for cells in map(_split_cells, escaped))
            parts.append(f"<table><tbody>{''.join(rows)}</tbody></table>")
        else:
            parts += (f"<p>{line}</p>" for line in escaped)
    return "".join(parts)


def _split_cells(line: str) -> str:
    return line.replace("\t", "</td><td>")
