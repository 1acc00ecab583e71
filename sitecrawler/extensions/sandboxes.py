"""The sandbox in which pages are parsed, with limits that follow the settings."""

import asyncio
from dataclasses import replace
from functools import partial

from scrapy.http import HtmlResponse
from scrapy.settings import BaseSettings

from sitecrawler import settings as project
from sitecrawler.exceptions import PageError
from sitecrawler.extract.documents.files import DocumentFormat, DownloadedFile, ParsedDocument, detect_format
from sitecrawler.extract.sandbox import Sandbox
from sitecrawler.extract.text import normalize_space
from sitecrawler.http import has_decoding_errors, is_encoding_uncertain

# What parsing one page may take, at the default DOWNLOAD_MAXSIZE. Both grow with that setting.
PARSER_MEGABYTES = 320
PARSER_SECONDS = 10


def create_page_sandbox(settings: BaseSettings) -> Sandbox:
    scale = _get_limit_scale(settings)
    return Sandbox(round(PARSER_MEGABYTES * scale), PARSER_SECONDS * scale)


def _get_limit_scale(settings: BaseSettings) -> float:
    return max(settings.getint("DOWNLOAD_MAXSIZE") / project.DOWNLOAD_MAXSIZE, 1)


# MERGED document_reader: Takes either spider's documents to a sandbox of their own, so that no page waits behind one.


# What reading one document may take, at the default DOWNLOAD_MAXSIZE. Both grow with that setting.
READER_MEGABYTES = 640
READER_SECONDS = 30
# A parser that is stuck uses no CPU, so it also gets this many times as long by the clock.
_PATIENCE = 3


class DocumentReader:
    def __init__(self, settings: BaseSettings) -> None:
        scale = _get_limit_scale(settings)
        self._new_sandbox = partial(Sandbox, round(READER_MEGABYTES * scale), READER_SECONDS * scale, "reading it")
        self._sandbox = self._new_sandbox()
        self._seconds = READER_SECONDS * scale * _PATIENCE
        self._largest_text = settings.getint("DOWNLOAD_MAXSIZE")
        self._turn = asyncio.Lock()

    async def read(self, file: DownloadedFile) -> ParsedDocument | None:
        """None if it is no document. Raises PageError, and never a transient one: the server did its part."""
        if not (kind := detect_format(file)):
            return None
        async with self._turn:
            if kind not in (DocumentFormat.TEXT, DocumentFormat.MARKUP):
                return await self._parse(kind, "", file)
            if 0 < self._largest_text < len(file.body):
                raise PageError(f"its text is larger than {self._largest_text:,} bytes (DOWNLOAD_MAXSIZE)")
            text, may_be_garbled = decode_file(file)
            return replace(await self._parse(kind, text, replace(file, body=b"")), may_be_garbled=may_be_garbled)

    async def close(self) -> None:
        await self._sandbox.close()

    async def _parse(self, kind: DocumentFormat, text: str, file: DownloadedFile) -> ParsedDocument:
        from sitecrawler.extract.documents.parser import parse_document  # most crawls meet no document

        try:
            async with asyncio.timeout(self._seconds):
                return await self._sandbox.run(partial(parse_document, kind, text), file)
        except PageError as error:
            raise PageError(normalize_space(str(error))[:300]) from None
        except TimeoutError:
            await self._sandbox.close()
            self._sandbox = self._new_sandbox()
            raise PageError(f"reading it did not end within {self._seconds:g} seconds") from None


def decode_file(file: DownloadedFile) -> tuple[str, bool]:
    """As a page is, and whether the text may be garbled."""
    page = HtmlResponse(file.url, headers={"Content-Type": file.content_type}, body=file.body)
    # Servers and download scripts name one charset for whatever they send.
    if has_decoding_errors(page) or not (
        file.content_type.startswith("text/") or page.encoding.startswith(("utf", "gb"))
    ):
        page = HtmlResponse(file.url, body=file.body)
    # A line or two of GBK is guessed to be UTF-16, which has zero bytes or a byte order mark.
    is_misjudged = page.encoding.startswith("utf-16") and b"\0" not in file.body and file.body[:1] < b"\xfe"
    # A site's files need not be in the encoding of its pages.
    is_unicode = page.encoding.startswith("utf") and not (is_misjudged or has_decoding_errors(page))
    if (file.encoding or is_misjudged) and not is_unicode:
        page = page.replace(encoding=file.encoding or "gb18030")
    return page.text, has_decoding_errors(page) or (not file.encoding and is_encoding_uncertain(page))
