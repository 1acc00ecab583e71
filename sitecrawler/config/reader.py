"""Finds and reads config files, as text values that know their file and line, for use in error messages.

XML is parsed here, and YAML in `yaml_reader.py`. Both check only the syntax, and leave the meaning of keys and values
to site configs and list configs. A location is "path:line". Every failure is a ConfigError.
"""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Self

from lxml import etree
from w3lib.encoding import html_to_unicode

from sitecrawler.config.browser import LOCAL_FILE_KEYS, is_from_browser
from sitecrawler.exceptions import ConfigError

_XML_DECLARATION = re.compile(r"\A\s*(?:<\?xml\s[^>]*>)?")
_BARE_AMPERSAND = re.compile(r"&(?!(?:amp|lt|gt|quot|apos|#\w+);)")


def find_config(name: str) -> Path:
    """Return the path of a config file or folder: `name` as given, or else under configs/. Raises ConfigError."""
    for path in (Path(name).expanduser(), Path("configs", name)):
        if path.exists():
            return path
    raise ConfigError(f"There is no config file {name}, here or under configs/.")


def is_xml(path: Path) -> bool:
    return path.suffix.lower() == ".xml"


class LocatedText(str):
    """Holds a config value as a string that also knows its dotted key, such as "pages.url", and its location."""

    key: str
    location: str

    def __new__(cls, text: str, key: str = "", location: str = "") -> Self:
        self = super().__new__(cls, text)
        self.key, self.location = key, location
        return self


class LocatedDict(dict[str, Any]):
    """Holds a YAML mapping as a dict that also knows its location."""

    def __init__(self, values: Mapping[str, Any], location: str) -> None:
        super().__init__(values)
        self.location = location


@dataclass(frozen=True, slots=True)
class XmlElement:
    """Holds one element of an XML config, without its namespace."""

    name: str
    location: str
    text: str = ""
    attributes: dict[str, str] = field(default_factory=dict)
    children: tuple["XmlElement", ...] = ()


def read_xml(path: Path) -> XmlElement:
    """Parse an XML file and return its root element. Raise ConfigError if it is unreadable or not valid XML."""
    # Decode as a browser would: a byte order mark overrides the declaration, and GB2312 means all of GBK.
    encoding, text = html_to_unicode(None, read_config_bytes(path))
    if "\ufffd" in text:
        line = text.count("\n", 0, text.index("\ufffd")) + 1
        raise ConfigError(f"{path}:{line}: not {encoding} text. Save the file in the encoding that it declares.")
    # lxml rejects decoded text that declares an encoding. The line breaks stay, to keep the line numbers right.
    source = _XML_DECLARATION.sub(lambda match: "\n" * match[0].count("\n"), text)
    if "<!DOCTYPE" in source and is_from_browser(path):
        line = source.count("\n", 0, source.index("<!DOCTYPE")) + 1
        raise ConfigError(f"{path}:{line}: a config from the browser cannot have a DOCTYPE, which may name a file.")
    try:
        root = etree.fromstring(source, etree.XMLParser(remove_comments=True, remove_pis=True))
    except etree.XMLSyntaxError as error:
        bad_line = dict(enumerate(text.split("\n"), 1)).get(error.lineno or 1, "")
        if _BARE_AMPERSAND.search(bad_line):
            advice = "Write & as &amp;"
        else:
            advice = "Check the tags. In a value, write < as &lt; and & as &amp;"
        raise ConfigError(
            f"{path}:{error.lineno}: not valid XML: {error.msg}.\n{advice} or put the value in <![CDATA[ … ]]>."
        ) from error
    return _convert_element(root, path)


def refuse_local_file(path: Path, key: str, location: str) -> None:
    """Raise ConfigError if a config from the browser has a key that names a file on this machine."""
    if key.lower() in LOCAL_FILE_KEYS and is_from_browser(path):
        raise ConfigError(f'{location}: a config from the browser cannot have "{key}", which reads a local file.')


def _convert_element(node: etree._Element, path: Path) -> XmlElement:
    refuse_local_file(path, etree.QName(node).localname, f"{path}:{node.sourceline}")
    # Attributes with a namespace, such as xsi:nil, come from a serializer and not from the user.
    attributes = {str(name): str(value) for name, value in node.items() if not str(name).startswith("{")}
    children = tuple(_convert_element(child, path) for child in node)
    return XmlElement(etree.QName(node).localname, f"{path}:{node.sourceline}", node.text or "", attributes, children)


def read_config_bytes(path: Path) -> bytes:
    try:
        return path.read_bytes()
    except OSError as error:
        raise ConfigError(f"Cannot read {path}: {error.strerror}.") from error
