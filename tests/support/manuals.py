"""Compares a manual's page with its Markdown, as markdown-it renders that."""

from collections import Counter

from markdown_it import MarkdownIt
from selectolax.lexbor import LexborHTMLParser

from sitecrawler.extract.markup.markdown import page_to_markdown
from sitecrawler.extract.page import HtmlSource, parse_page
from sitecrawler.items import Page

CONTENT_SELECTORS = {"postgresql": "body > div:not(.navheader, .navfooter)", "python": "div.body"}
URL = "http://h.test/docs/page.html"
_HEADINGS = "h1, h2, h3, h4, h5, h6"
RENDERER = MarkdownIt("commonmark", {"maxNesting": 100}).enable(["table", "strikethrough"])


def to_markdown(html, title=None, **source):
    parsed = parse_page(HtmlSource(URL, html, **source))
    title = parsed.title if title is None else title
    return page_to_markdown(Page(url=URL, site="h.test", title=title, text=parsed.text, markup=parsed.markup, depth=0))


def render(markdown):
    return LexborHTMLParser(RENDERER.render(markdown))


def find_losses(html, selector):
    """Return how many tables, code blocks and sections a page has, and `(kind, text)` for each that its Markdown lacks.

    A table must come out as one with the same cells in each row, and code as a block with the same lines, or as code
    in a cell. A section needs its heading, and the text of all its paragraphs and terms. A table that has no
    header, and only one column or one row, needs only its text. A <nav> is no content.
    """
    ours, theirs = render(to_markdown(html)), LexborHTMLParser(html)
    for node in theirs.css("a.headerlink, script, noscript, nav"):
        node.decompose()
    content = theirs.css_first(selector)
    text = _squeeze(ours.body).replace("-", "")
    headings = set(map(_squeeze, ours.css(_HEADINGS)))
    rows = set(map(_read_row, ours.css("tr")))
    blocks = set(map(_read_code, ours.css("pre")))
    cell_code = "".join(map(_squeeze, ours.css("td code, th code")))

    def has_text(node):
        return _squeeze(node).replace("-", "") in text

    def has_table(table):
        table_rows = list(filter(None, map(_read_row, table.css("tr"))))
        if not table.css_first("th") and (len(table_rows) < 2 or max(map(len, table_rows)) < 2):
            return all(map(has_text, table.css("p, a, td:not(:has(*))")))
        own_rows = (row for row in table.css("tr") if row.parent.parent.mem_id == table.mem_id)
        return all(row in rows for row in map(_read_row, own_rows) if row)

    def has_code(block):
        return _read_code(block) in blocks or (_find_cell(block) and _squeeze(block) in cell_code)

    results = [("table", table, has_table(table)) for table in content.css("table")]
    results += [("code block", block, has_code(block)) for block in content.css("pre") if _squeeze(block)]
    sections = {}
    heading = content
    for node in content.css(f"{_HEADINGS}, p:not(:has(ul, ol, table)), dt"):
        if node.tag not in ("p", "dt") and not _find_cell(node):
            heading = node
            sections[heading] = _squeeze(node) in headings
        else:
            sections[heading] = sections.get(heading, True) and has_text(node)
    results += [("section", node, is_kept) for node, is_kept in sections.items()]
    return Counter(kind for kind, _, _ in results), [(kind, _squeeze(node)) for kind, node, kept in results if not kept]


def _squeeze(node):
    return "".join(node.text().replace("\u200b", "").replace("\xad", "").split())


def _read_row(row):
    """Return the text of a row's cells that have any. Hyphens are left out, since a list in a cell gains them."""
    return tuple(filter(None, (_squeeze(cell).replace("-", "") for cell in row.iter())))


def _read_code(block):
    return tuple(line.rstrip() for line in block.text().replace("\u200b", "").strip("\n").rstrip().split("\n"))


def _find_cell(node):
    while node is not None and node.tag not in ("td", "th"):
        node = node.parent
    return node
