"""Replaces the passwords and tokens in a config with placeholders for the editor, and puts them back afterwards."""

import re
from collections.abc import Iterator
from contextlib import suppress
from urllib.parse import unquote

import yaml

from sitecrawler.credentials import (
    QUERY_PARAMETER,
    URL_LOGIN,
    is_credential_parameter,
    is_password_field,
    is_public_header,
)
from sitecrawler.watch.config_texts import get_suffix
from sitecrawler.watch.console import Refusal, SourceError

Span = tuple[int, int]

_PLACEHOLDER = re.compile(r"\(hidden-(\d{1,4})\)")
# A scalar's text may start with an anchor or a quote, which stay.
_SCALAR = re.compile(r"""(?:&\S+\s+)?(['"]?)(?P<value>.+?)\1\s*""", re.DOTALL)
# XML parsers give no offsets, and the editor must keep the text as it was typed.
_XML_TEXT = re.compile(r"<(?P<tag>\w+)(?:\s[^<>]*)?>\s*(?:<!\[CDATA\[(?P<cdata>.+?)\]\]>|(?P<text>[^<]*))", re.DOTALL)
_PARAMETER = re.compile(r"(?:^|[?&](?:amp;)?)(?P<name>[\w.%\[\]-]+)=(?P<value>[^&#\s{}]+)(?![^&#\s])")
# A password may have any character but a bare "&", so its value goes on through an entity such as "&lt;".
_FORM_FIELD = re.compile(r"(?:^|&(?:amp;)?)\s*(?P<name>[^&=]+)=(?P<value>(?:[^&]|&(?!amp;)#?\w+;)+)")


def hide_secrets(text: str) -> str:
    """Return a valid config with "(hidden-1)" and so on for its passwords, its headers and the tokens in its URLs."""
    for number, (start, end) in reversed(list(enumerate(_find_secrets(text), 1))):
        text = f"{text[:start]}(hidden-{number}){text[end:]}"
    return text


def restore_secrets(edited: str, saved: str) -> str:
    """Return an edited config with the secrets of the `saved` one. Raises SourceError for a placeholder without any."""
    values = {str(number): saved[start:end] for number, (start, end) in enumerate(_find_secrets(saved), 1)}

    def restore(found: re.Match[str]) -> str:
        if found[1] in values:
            return values[found[1]]
        message = f"{found[0]} stands for a secret that this source does not have. Type the secret itself."
        raise SourceError(Refusal.BAD_CONFIG, message, line=edited.count("\n", 0, found.start()) + 1)

    return _PLACEHOLDER.sub(restore, edited)


def _find_secrets(text: str) -> list[Span]:
    """Return where the secrets are, in order. One within another, such as a token in a header, is a part of that."""
    spans = list[Span]()
    for start, end in sorted(_find_in_xml(text) if get_suffix(text) == ".xml" else _find_in_yaml(text)):
        if spans and start < spans[-1][1]:
            spans[-1] = spans[-1][0], max(end, spans[-1][1])
        else:
            spans.append((start, end))
    return spans


def _find_in_xml(text: str) -> Iterator[Span]:
    for element in _XML_TEXT.finditer(text):
        start, end = element.span("cdata" if element["cdata"] else "text")
        yield from _find_in_value(text, start, end, is_login=element["tag"].lower() == "logindata")


def _find_in_yaml(text: str) -> Iterator[Span]:
    with suppress(yaml.YAMLError, RecursionError):
        yield from _find_in_node(text, yaml.compose(text, yaml.SafeLoader), ())
    for found in QUERY_PARAMETER.finditer(text):  # A comment may have a URL too.
        if is_credential_parameter(unquote(found[1]), unquote(found[2])):
            yield found.span(2)


def _find_in_node(text: str, node: yaml.Node | None, keys: tuple[str, ...]) -> Iterator[Span]:
    if isinstance(node, yaml.MappingNode):
        for key, child in node.value:
            yield from _find_in_node(text, child, (*keys, str(key.value)))
    elif isinstance(node, yaml.SequenceNode):
        for child in node.value:
            yield from _find_in_node(text, child, keys)
    elif node and node.value and keys:
        if not (found := _SCALAR.fullmatch(text, node.start_mark.index, node.end_mark.index)):
            return
        is_password = "login" in keys[:-2] and is_password_field(keys[-1])
        is_header = "headers" in keys[:-1] and not is_public_header(keys[-1])
        is_in_body = "form" in keys[:-1] or "json" in keys[:-1]
        is_token = is_in_body and "{" not in node.value and is_credential_parameter(keys[-1], node.value)
        if is_password or is_header or is_token:
            yield found.span("value")
        else:
            yield from _find_in_value(text, *found.span("value"), is_login=False)


def _find_in_value(text: str, start: int, end: int, *, is_login: bool) -> Iterator[Span]:
    """Yield the passwords and tokens in the URL or the form data between two offsets."""
    for login in URL_LOGIN.finditer(text, start, end):
        yield login.end("user") + 1, login.end() - 1
    for found in (_FORM_FIELD if is_login else _PARAMETER).finditer(text[start:end]):
        name, value = unquote(found["name"]), unquote(found["value"])
        if (is_login and is_password_field(name)) or is_credential_parameter(name, value):
            yield start + found.start("value"), start + found.end("value")
