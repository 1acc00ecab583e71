"""Finds config files, and parses YAML and XML with errors that name the line."""

import re
from pathlib import Path

import yaml
from lxml import etree
from w3lib.encoding import html_to_unicode

from sitecrawler.errors import ConfigError

_UNQUOTED_ID = re.compile(r"[ \t]+#[\w-]")
# Pasted from a web page, or typed with a Chinese keyboard, they look like the ": " and the indent that YAML wants.
_LOOKALIKE = re.compile(r"^[ -]*(?:[\xa0\u3000]+\w|[\w.-]+(?:：|:[\xa0\u3000]))", re.MULTILINE)
_XML_DECLARATION = re.compile(r"\A\s*(?:<\?xml\s[^>]*>)?")
_BARE_AMPERSAND = re.compile(r"&(?!(?:amp|lt|gt|quot|apos|#\w+);)")


def find_config(name: str) -> Path:
    path = next((path for path in (Path(name).expanduser(), "configs" / Path(name)) if path.exists()), None)
    if path is None:
        raise ConfigError(f"There is no config file {name}, here or under configs/.")
    return path


def is_xml(path: Path) -> bool:
    return path.suffix.lower() == ".xml"


def parse_yaml(path: Path) -> yaml.MappingNode:
    # Composing, not loading, leaves every value as text (`deny: no` stays a regex), and builds no object for a tag.
    try:
        root = yaml.compose(_read(path), yaml.SafeLoader)
    except yaml.MarkedYAMLError as error:
        if error.problem_mark and (found := _LOOKALIKE.search(error.problem_mark.buffer or "")):
            line = found.string.count("\n", 0, found.start()) + 1
            raise ConfigError(
                f"{path}:{line}: not valid YAML: this line has a full-width or no-break space, or a full-width colon. "
                "Type a plain one."
            ) from error
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        raise ConfigError(
            f"{path}:{line}: not valid YAML: {error.problem}.\n"
            "Indent with spaces, and put regexes, selectors and anything with {braces} in 'single quotes'."
        ) from error
    except yaml.YAMLError as error:
        raise ConfigError(f"{path}: not UTF-8 text. Save it as UTF-8.") from error
    except (ValueError, OverflowError):
        raise ConfigError(f'{path}: not valid YAML: a \\U in "double quotes" names no character.') from None
    except RecursionError:
        raise ConfigError(f"{path}: not valid YAML: it is nested too deeply.") from None
    if root is None:
        raise ConfigError(f"{path}: the config is empty. If `sitecrawler infer` was to write it, run that again.")
    if not isinstance(root, yaml.MappingNode):
        raise ConfigError(f'{path}: expected lines of "key: value", such as "start: https://example.org/".')
    return root


def text_of(node: yaml.ScalarNode, place: str) -> str:
    if not node.value and _UNQUOTED_ID.match(node.end_mark.buffer or "", node.end_mark.pointer):
        raise ConfigError(f"{place}: YAML takes # for a comment. Put the selector in 'single quotes'.")
    return "" if node.tag.endswith(":null") else str(node.value)


def parse_xml(path: Path) -> etree._Element:
    # Decoded as a browser would: a byte order mark outranks the declaration, and GB2312 stands for all of GBK.
    encoding, text = html_to_unicode(None, _read(path))
    if "\ufffd" in text:
        line = text.count("\n", 0, text.index("\ufffd")) + 1
        raise ConfigError(f"{path}:{line}: not {encoding} text. Save the file in the encoding that it declares.")
    parser = etree.XMLParser(remove_comments=True, remove_pis=True)
    try:
        return etree.fromstring(_XML_DECLARATION.sub(lambda found: "\n" * found[0].count("\n"), text), parser)
    except etree.XMLSyntaxError as error:
        is_ampersand = _BARE_AMPERSAND.search("".join(text.split("\n")[(error.lineno or 1) - 1 :][:1]))
        advice = "Write & as &amp;" if is_ampersand else "Check the tags. In a value, write < as &lt; and & as &amp;"
        raise ConfigError(
            f"{path}:{error.lineno}: not valid XML: {error.msg}.\n{advice} or put the value in <![CDATA[ … ]]>."
        ) from error


def _read(path: Path) -> bytes:
    try:
        return path.read_bytes()
    except OSError as error:
        raise ConfigError(f"Cannot read {path}: {error.strerror}.") from error
