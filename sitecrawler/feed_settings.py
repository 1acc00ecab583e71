"""Tells which feeds (`-o FILE`) a run adds to and which it writes anew, and refuses those that it would spoil."""

import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from scrapy import Spider
from scrapy.settings import BaseSettings
from w3lib.url import file_uri_to_path

from sitecrawler.exceptions import ConfigError

# A file in one of these formats is a single document, so nothing can be added to it.
_DOCUMENT_FORMATS = ("json", "xml")


def is_written_whole(uri: str, options: Mapping[str, Any]) -> bool:
    """Return True if a feed is of no use unless its run ends well, or loses its items when the next run begins.

    The others are standard output, and the plain local files to which each item is appended.
    """
    if uri.startswith("stdout:"):
        return False
    return not can_append(uri, options) or bool(options.get("overwrite") or options.get("postprocessing"))


def can_append(uri: str, options: Mapping[str, Any]) -> bool:
    return _get_local_path(uri) is not None and options.get("format") not in _DOCUMENT_FORMATS


def has_time_in_name(uri: str) -> bool:
    """Return True if each run writes this feed to a file of its own."""
    return "%(time)" in uri or "%(batch_time)" in uri


def check_feeds(settings: BaseSettings, spider: Spider | None) -> None:
    """Raise ConfigError if a run would append to a JSON or XML file, which no program could read afterwards."""
    for template, options in settings.getdict("FEEDS").items():
        uri = re.sub(r"%\((\w+)\)s", lambda match: str(getattr(spider, match[1], match[0])), str(template))
        path = _get_local_path(uri)
        is_appended_to = path and not options.get("overwrite") and path.is_file() and path.stat().st_size
        if is_appended_to and options.get("format") in _DOCUMENT_FORMATS:
            raise ConfigError(
                f"{uri} is not empty, and adding to it would make it invalid {options['format'].upper()}.\n"
                "Overwrite it with -O, or use a format that can grow, such as .jsonl or .csv."
            )


def _get_local_path(uri: str) -> Path | None:
    scheme = urlsplit(uri).scheme
    if scheme == "file":
        return Path(file_uri_to_path(uri))
    return None if scheme in ("stdout", "s3", "gs", "ftp") or "://" in uri else Path(uri)
