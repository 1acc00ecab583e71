"""Writes the paragraphs of a draft as Markdown, HTML or plain text."""

from collections.abc import Callable, Sequence
from html import escape

from sitecrawler.alerts.messages.drafts import Line, MessageSpan, Paragraph
from sitecrawler.alerts.messages.escaping import escape_line_start


def write_markdown(paragraphs: Sequence[Paragraph]) -> str:
    """Return Markdown that uses only links, bold text and line breaks, which every service's dialect has."""
    return "\n\n".join("  \n".join(map(_write_markdown_line, paragraph)) for paragraph in paragraphs)


def write_html(paragraphs: Sequence[Paragraph]) -> str:
    """Return a fragment of HTML, with no styles, so that it follows the reader's font size and dark mode."""
    return "<br><br>".join(_join(paragraph, _write_html_span, "<br>") for paragraph in paragraphs)


def write_text(paragraphs: Sequence[Paragraph]) -> str:
    """Return plain text, with the URL of a link on a line of its own below its paragraph."""
    return "\n\n".join(_join(spell_out_urls(paragraph), lambda span: span.text, "\n") for paragraph in paragraphs)


def spell_out_urls(paragraph: Paragraph) -> Paragraph:
    """Return the paragraph with a further line for the URL of each of its links."""
    return [*paragraph, *([MessageSpan(span.url)] for line in paragraph for span in line if span.url)]


def _join(paragraph: Paragraph, write_span: Callable[[MessageSpan], str], line_break: str) -> str:
    return line_break.join("".join(map(write_span, line)) for line in paragraph)


def _write_markdown_line(line: Line) -> str:
    return escape_line_start("".join(map(_write_markdown_span, line)))


def _write_markdown_span(span: MessageSpan) -> str:
    if span.url:
        return f"[{span.text}]({span.url})"
    return f"**{span.text}**" if span.is_bold else span.text


def _write_html_span(span: MessageSpan) -> str:
    text = escape(span.text, quote=False)
    if span.url:
        return f'<a href="{escape(span.url)}">{text}</a>'
    return f"<b>{text}</b>" if span.is_bold else text
