"""What both spiders need to read a response: a sandbox, and the signs that it was decoded wrongly."""

from scrapy.http import HtmlResponse, Response
from scrapy.settings import BaseSettings
from w3lib.encoding import html_body_declared_encoding, http_content_type_encoding

from sitecrawler import settings as project
from sitecrawler.documents.files import File
from sitecrawler.extract.sandbox import Sandbox
from sitecrawler.lists.file_names import given_name
from sitecrawler.lists.messages import Document

# What parsing one page may take, at the default DOWNLOAD_MAXSIZE. Both grow with that setting.
PARSER_MEGABYTES = 320
PARSER_SECONDS = 10


def sandbox_for(settings: BaseSettings) -> Sandbox:
    scale = scale_of(settings)
    return Sandbox(round(PARSER_MEGABYTES * scale), PARSER_SECONDS * scale)


def scale_of(settings: BaseSettings) -> float:
    return max(settings.getint("DOWNLOAD_MAXSIZE") / project.DOWNLOAD_MAXSIZE, 1)


def file_of(response: Response, encoding: str | None = None) -> File:
    content_type, disposition = (
        (response.headers.get(name) or b"").decode("latin-1") for name in ("Content-Type", "Content-Disposition")
    )
    name = given_name(Document(response.url, "", headers={"content-disposition": disposition}))
    return File(response.url, name, content_type, response.body, encoding)


def is_garbled(response: HtmlResponse) -> bool:
    # A page about Unicode may hold the replacement character on purpose.
    return "\ufffd" in response.text and response.text.count("\ufffd") > response.body.count("\ufffd".encode())


def is_encoding_unsure(response: HtmlResponse) -> bool:
    """Whether the text may be garbled with no replacement character to show it, as in any one-byte encoding."""
    if response.encoding.startswith(("utf", "gb")) or response.body.isascii():
        return False
    header = (response.headers.get("Content-Type") or b"").decode("latin-1")
    return len({http_content_type_encoding(header), html_body_declared_encoding(response.body)} - {None}) != 1
