"""Tests a message's Markdown by what markdown-it renders from it."""

import random
from urllib.parse import unquote

from sitecrawler.alerts.messages.drafts import MessageSpan
from sitecrawler.alerts.messages.escaping import escape_text, escape_url
from sitecrawler.alerts.messages.markup import write_markdown
from tests.support.manuals import render

PIECES = [*"!`\\|<>&[]()*_~#-+=:.1 \na中", "---", "===", "- ", "1. ", "2) ", "&amp;", "&#42;"]


def test_crawled_text_adds_no_markup_and_a_link_keeps_its_target():
    generator = random.Random(1)
    for _ in range(500):
        title, line, query = ("".join(generator.choices(PIECES, k=generator.randint(1, 3))) for _ in range(3))
        title, line = (escape_text(text, 90) or "a" for text in (title, line))
        url = escape_url(f"http://h.test/?{query}")
        markdown = write_markdown(
            [[[MessageSpan(title, url)], [MessageSpan(line)]], [[MessageSpan(line)], [MessageSpan(title)]]]
        )
        page = render(markdown)
        assert [node.tag for node in page.css("body *")] == ["p", "a", "br", "p", "br"], markdown
        assert unquote(page.css_first("a").attrs["href"]) == unquote(url), markdown


def test_a_line_may_start_with_a_number():
    assert write_markdown([[[MessageSpan("-5 to 1.5")], [MessageSpan("1.5 m")]]]) == "-5 to 1.5  \n1.5 m"
