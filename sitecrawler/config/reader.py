"""Finds config files, and parses YAML and XML with errors that name the line."""

import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

import yaml
from lxml import etree
from w3lib.encoding import html_to_unicode

from sitecrawler.config.values import as_a_sentence, refuse_curly_quotes, suggest_name
from sitecrawler.exceptions import ConfigError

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


# MERGED config.site_files: Reads a site config, YAML or XML, into plain text values, keeping the line of each for
# error messages.


@dataclass(frozen=True, slots=True)
class ConfigEntry:
    """One value of a key. A key with a list of values has an entry for each."""

    key: str
    value: str
    place: str


def read_entries(path: Path) -> list[ConfigEntry]:
    return list(_read_xml(path) if is_xml(path) else _read_yaml(path))


def _read_yaml(path: Path) -> Iterator[ConfigEntry]:
    keys: set[str] = set()
    for key_node, node in parse_yaml(path).value:
        key, place = str(key_node.value), f"{path}:{key_node.start_mark.line + 1}"
        if key in keys:
            raise ConfigError(f'{place}: "{key}" is given twice. For several values, write a list.')
        keys.add(key)
        for item in node.value if isinstance(node, yaml.SequenceNode) else [node]:
            if not isinstance(item, yaml.ScalarNode):
                raise ConfigError(f'{place}: "{key}" takes text or a list of texts.')
            yield ConfigEntry(key, text_of(item, place), place)


def _read_xml(path: Path) -> Iterator[ConfigEntry]:
    root = parse_xml(path)
    for element in (root, *root):
        if element.attrib and not all(str(name).startswith("{") for name in element.attrib):
            raise ConfigError(f"{path}:{element.sourceline}: give settings as elements, not as attributes.")
    for element in root:
        key, place = etree.QName(element).localname.lower(), f"{path}:{element.sourceline}"
        if len(element):
            raise ConfigError(f"{place}: <{key}> takes text. For several values, repeat the element.")
        yield ConfigEntry(key, element.text or "", place)


# MERGED config.elements: The elements of an XML task as typed values. Names ignore case, and an empty element means
# the default.


Value = TypeVar("Value")

_CHILDREN = {
    "Task": "TaskName TaskHost CollectModel DefaultEncode RequestMethod HasCookie Insecure ListPage CheckLogin "
    "PageContent Item",
    "ListPage": "TotalPageRegex TotalPageMark ContentResultRegex ListPageUrlRegex",
    "CheckLogin": "LoginUrl LoginData LoginMark",
    "PageContent": "PageEncode CollectCountMax IsSaveAsFile IsSaveDataBase PageTitleRegex PageContentRegex "
    "PageInfoRegex",
    "Item": "Title NotCollect ResetCollect Location StartUrl PageList Parameters FormDate FormData",
}
_SWITCHES = {"true": True, "1": True, "yes": True, "false": False, "0": False, "no": False}


class ConfigElement:
    """One that is absent acts as an empty one, at the line of its parent."""

    def __init__(self, name: str, node: etree._Element | None, path: Path, line: object = 1) -> None:
        self.name = name
        self._path = path
        self._line = line if node is None else node.sourceline
        self.place = f"{path}:{self._line}"
        self.exact_text = "" if node is None else node.text or ""
        self.text = self.exact_text.strip()
        if name not in ("TaskName", "Title", "LoginMark") and not name.endswith("Regex"):  # these hold a site's words
            refuse_curly_quotes(self.text, self.place)
        # Those with a namespace, such as xsi:nil, are a serializer's.
        self.attributes = {} if node is None else {str(k): str(v) for k, v in node.items() if str(k)[0] != "{"}
        self._children: list[ConfigElement] = [self._child(child) for child in (() if node is None else node)]
        if self.attributes and name != "Parameters":
            raise self.error("takes no attributes. Give each setting as an element")

    def __getitem__(self, name: str) -> "ConfigElement":
        first, *others = self.all(name) or [ConfigElement(name, None, self._path, self._line)]
        if others:
            raise others[0].error("is given twice")
        return first

    def all(self, name: str) -> "list[ConfigElement]":
        return [child for child in self._children if child.name == name]

    def error(self, predicate: str) -> ConfigError:
        return ConfigError(as_a_sentence(f"{self.place}: <{self.name}> {predicate}"))

    def read(self, parse: Callable[[str], Value], text: str | None = None) -> Value:
        """`parse` raises ValueError with the reason."""
        try:
            return parse(self.text if text is None else text)
        except ValueError as error:
            raise ConfigError(f"{self.place}: Bad <{self.name}>: {error}.") from None

    def choice(self, choices: Mapping[str, Value], default: Value) -> Value:
        by_lower_case = {name.lower(): value for name, value in choices.items()}
        if self.text and self.text.lower() not in by_lower_case:
            names = ["true", "false"] if choices is _SWITCHES else list(choices)
            raise self.error(f'is "{self.text}", but should be {", ".join(names[:-1])} or {names[-1]}')
        return by_lower_case.get(self.text.lower(), default)

    def switch(self, default: bool = False) -> bool:
        return self.choice(_SWITCHES, default)

    def _child(self, node: etree._Element) -> "ConfigElement":
        given, place = etree.QName(node).localname, f"{self._path}:{node.sourceline}"
        if self.name not in _CHILDREN:
            raise ConfigError(f"{place}: <{self.name}> takes text, not <{given}>. Put its value in <![CDATA[ … ]]>.")
        names = _CHILDREN[self.name].split()
        if name := next((name for name in names if name.lower() == given.lower()), None):
            return ConfigElement(name, node, self._path)
        parents = (parent for parent, children in _CHILDREN.items() if given.lower() in children.lower().split())
        advice = next((f"It belongs in <{parent}>." for parent in parents), suggest_name(given, names, "elements"))
        raise ConfigError(f"{place}: Unknown element <{given}> in <{self.name}>. {advice}")
