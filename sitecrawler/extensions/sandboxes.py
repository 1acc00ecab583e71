"""Creates the child processes that parse pages and documents, with memory and CPU limits that follow the settings."""

import asyncio
from dataclasses import replace
from functools import partial

from scrapy.http import HtmlResponse
from scrapy.settings import BaseSettings
from w3lib.encoding import http_content_type_encoding

from sitecrawler import settings as default_settings
from sitecrawler.exceptions import PageError
from sitecrawler.extract.documents.files import (
    DocumentFormat,
    DownloadedFile,
    ParsedDocument,
    detect_format,
)
from sitecrawler.extract.encodings import detect_encoding
from sitecrawler.extract.sandbox import Sandbox
from sitecrawler.extract.text import normalize_space
from sitecrawler.http import find_encoding_fault

# These limit the parsing of one page or document at the default DOWNLOAD_MAXSIZE, and grow with that setting.
_PAGE_MEGABYTES, _PAGE_CPU_SECONDS = 320, 10
_DOCUMENT_MEGABYTES, _DOCUMENT_CPU_SECONDS = 640, 30
# A blocked parser uses no CPU, so a document also has a wall-clock limit of this many times its CPU limit.
_WALL_CLOCK_FACTOR = 3


def create_page_sandbox(settings: BaseSettings) -> Sandbox:
    """Return a runner that parses HTML pages and sitemaps in a child process, with limits on memory and CPU time."""
    scale = _get_limit_scale(settings)
    return Sandbox(round(_PAGE_MEGABYTES * scale), _PAGE_CPU_SECONDS * scale)


class DocumentReader:
    """Parses documents one at a time in their own child process, so that no page waits behind them."""

    def __init__(self, settings: BaseSettings) -> None:
        scale = _get_limit_scale(settings)
        cpu_seconds = _DOCUMENT_CPU_SECONDS * scale
        self._create_sandbox = partial(Sandbox, round(_DOCUMENT_MEGABYTES * scale), cpu_seconds, "reading it")
        self._sandbox = self._create_sandbox()
        self._seconds = cpu_seconds * _WALL_CLOCK_FACTOR
        self._max_text_bytes = settings.getint("DOWNLOAD_MAXSIZE")
        self._lock = asyncio.Lock()

    async def read(self, file: DownloadedFile) -> ParsedDocument | None:
        """Return the parsed contents of `file`, or None if it is neither a document nor a zip of documents.

        Raises PageError if parsing fails. The error is never transient, since the download itself succeeded.
        """
        document_format = detect_format(file)
        if not document_format:
            return None
        async with self._lock:
            if document_format not in (DocumentFormat.TEXT, DocumentFormat.MARKUP):
                return await self._parse(document_format, "", file)
            if 0 < self._max_text_bytes < len(file.body):
                raise PageError(f"its text is larger than {self._max_text_bytes:,} bytes (DOWNLOAD_MAXSIZE)")
            text, may_be_garbled = decode_file(file)
            document = await self._parse(document_format, text, replace(file, body=b""))
            return document and replace(document, may_be_garbled=may_be_garbled)

    async def close(self) -> None:
        await self._sandbox.close()

    async def _parse(self, document_format: DocumentFormat, text: str, file: DownloadedFile) -> ParsedDocument | None:
        from sitecrawler.extract.documents.parser import parse_document  # Most crawls never need it.

        try:
            async with asyncio.timeout(self._seconds):
                return await self._sandbox.run(partial(parse_document, document_format, text), file)
        except PageError as error:
            raise PageError(normalize_space(str(error))[:300]) from None
        except TimeoutError:
            await self._sandbox.close()
            self._sandbox = self._create_sandbox()
            raise PageError(f"reading it did not end within {self._seconds:g} seconds") from None


def decode_file(file: DownloadedFile) -> tuple[str, bool]:
    """Return the text of a plain-text or markup file, and True if that text may be garbled.

    The encoding is detected, because servers declare one charset for whatever they send, and a site's files need not
    be in the encoding of its pages. A legacy encoding that is configured or declared only narrows the candidates.
    """
    # The charset of any other type comes from a download script, and says nothing about the file.
    content_type = file.content_type if file.content_type.startswith("text/") else ""
    expected = file.encoding or http_content_type_encoding(content_type)
    if expected in ("replacement", "x-user-defined"):  # These labels of the web name no real encoding.
        expected = None
    encoding = detect_encoding(file.body, expected)
    page = HtmlResponse(file.url, headers={"Content-Type": content_type}, body=file.body, encoding=encoding)
    return page.text, find_encoding_fault(page, file.encoding) is not None


def _get_limit_scale(settings: BaseSettings) -> float:
    """Return the factor by which the user has raised DOWNLOAD_MAXSIZE, which is at least 1."""
    return max(settings.getint("DOWNLOAD_MAXSIZE") / default_settings.DOWNLOAD_MAXSIZE, 1)
