"""Makes a page of a row: its article in all its parts, and its attachments."""

import mimetypes
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import partial

from sitecrawler.exceptions import ContentNotFoundError, HeldBackError, PageError, SelectorError
from sitecrawler.extract.documents.files import DownloadedFile
from sitecrawler.extract.file_types import FILE_EXTENSIONS, get_extension
from sitecrawler.extract.soft_errors import SoftError
from sitecrawler.extract.text import (
    GARBLED_TEXT_MESSAGE,
    contains_title,
    has_many_replacements,
    is_mojibake,
    quote_excerpt,
)
from sitecrawler.extract.urls import get_site, join_url, normalize_url
from sitecrawler.items import Failure, Page, Row
from sitecrawler.lists.adapter import RequestKind
from sitecrawler.lists.article_parser import Article, Attachment, is_another_article, parse_article
from sitecrawler.lists.client import HttpClient
from sitecrawler.lists.file_names import choose_file_name, get_download_name, sanitize_file_name
from sitecrawler.lists.messages import HttpRequest, HttpResponse, InterstitialKind
from sitecrawler.lists.row_documents import RowDocuments

_MOST_PARTS = 500
# Not .doc and .xls: old sites do save HTML under those names, and Office opens it.
_NEVER_MARKUP = (".pdf", ".docx", ".xlsx", ".pptx", ".zip", ".rar", ".7z")


@dataclass(slots=True)
class RowDetail:
    page: Page
    documents: RowDocuments
    # The reply to the row's own link.
    response: HttpResponse | None = None
    attachments: list[Attachment] = field(default_factory=list)
    # What is missing from it.
    failures: list[Failure] = field(default_factory=list)
    # For each attachment and image, the page that names it: a part of the article, wherever its link led.
    named_by: dict[str, str] = field(default_factory=dict)
    # As read from the row's own link. None if that gave no web page.
    article: Article | None = None

    def take_in(self, part: Article, url: str) -> None:
        """The attachments and images of a part that was read at `url`."""
        known = {each.url for each in self.attachments}
        self.attachments += (each for each in part.attachments if each.url not in known)
        if shows := part.page_images:
            earlier = self.page.page_images.urls if self.page.page_images else ()
            self.page.page_images = replace(shows, urls=tuple(dict.fromkeys(earlier + shows.urls)))
        for named in (*(each.url for each in part.attachments), *(shows.urls if shows else ())):
            self.named_by.setdefault(named, url)

    @property
    def reached_site(self) -> str:
        """The site that gave the article, after any redirects."""
        return get_site(self.response.source.url) if self.response else self.page.site

    @property
    def file_name(self) -> str:
        assert self.response is not None
        if self.response.is_file:
            return choose_file_name(self.response.source, self.page.title)
        ending = mimetypes.guess_extension(self.response.source.media_type) or ".html"
        return sanitize_file_name(self.page.title.replace("/", "_").replace("\\", "_") + ending)


class DetailFetcher:
    def __init__(self, visitor: HttpClient, is_a_row: Callable[[str], bool], *, accepts_changes: bool = False) -> None:
        self._accepts_changes = accepts_changes
        self._visitor = visitor
        self._config = visitor.config
        self._is_a_row = is_a_row

    async def read(self, row: Row, referrer: str) -> RowDetail:
        """Read a row's article, and return it with its secrets masked, as the row's are. Raises PageError."""
        if not (secrets := self._config.secrets):
            return await self._read(row, referrer)
        unmask = self._visitor.keyring.unmask
        detail = await self._read(replace(row, url=unmask(row.url), title=secrets.unmask(row.title)), unmask(referrer))
        detail.page.url = row.url
        self._mask(detail)
        return detail

    def _mask(self, detail: RowDetail) -> None:
        page, keyring, mask = detail.page, self._visitor.keyring, self._config.secrets.mask
        page.title, page.text, page.other_text = mask(page.title), mask(page.text), mask(page.other_text)
        page.fields = {name: mask(text) for name, text in page.fields.items()}
        page.page_images = page.page_images and replace(page.page_images, urls=keyring.mask_all(page.page_images.urls))
        detail.attachments = [Attachment(keyring.mask(each.url), mask(each.label)) for each in detail.attachments]
        detail.named_by = {keyring.mask(url): part for url, part in detail.named_by.items()}

    async def _read(self, row: Row, referrer: str) -> RowDetail:
        page = Page(
            url=row.url,
            site=get_site(row.url),
            title=row.title,
            text="",
            depth=1,
            published=row.published,
            list=self._config.name,
            fields=row.fields,
        )
        documents = RowDocuments(page, self._visitor.read_document, self._visitor.result)
        self._refuse_garbled(row.title, is_misread=self._visitor.has_misread_the_list)
        if self._config.detail is None:
            return RowDetail(page, documents)
        call = HttpRequest(row.url.partition("#")[0], referrer=referrer, fragment=row.url.partition("#")[2])
        reply = await self._fetch(
            call, RequestKind.FILE if get_extension(call.url) in FILE_EXTENSIONS else RequestKind.DETAIL
        )
        page.content_type = reply.source.media_type or page.content_type
        if reply.is_file:
            await documents.take_as_the_page(self._file(row.url, get_download_name(reply.source), reply))
            return RowDetail(page, documents, reply)

        article = await self._article(call, reply, row)
        page.title, page.published, page.fields = article.title, article.published, article.fields
        page.text, page.other_text = article.text, article.other_text
        detail = RowDetail(page, documents, reply, article=article)
        detail.take_in(article, reply.source.url)
        await self._join_the_rest(detail, article, row, seen={call.url, reply.source.url})
        self._note_doubts(detail, article)
        return detail

    async def download(self, attachment: Attachment, referrer: str) -> DownloadedFile:
        """Raises PageError."""
        reply = await self._fetch(HttpRequest(attachment.url, referrer=referrer), RequestKind.FILE)
        name, is_markup = choose_file_name(reply.source, attachment.label), reply.body[:1024].lstrip().startswith(b"<")
        is_a_page = not reply.is_file and (is_markup or reply.source.media_type.endswith(("html", "json")))
        if is_a_page or (is_markup and name.lower().endswith(_NEVER_MARKUP)):
            raise PageError(f"gave {reply.interstitial or 'a web page, such as a captcha,'} in place of the file")
        return self._file(attachment.url, name, reply)

    def failure(self, url: str, error: PageError, referrer: str | None) -> Failure:
        hide = self._config.redact
        return Failure(hide(url), hide(str(error)), error.status, referrer and hide(referrer), error.transient)

    def _file(self, url: str, name: str, reply: HttpResponse) -> DownloadedFile:
        content_type = reply.source.headers.get("content-type", "")
        mask = self._config.secrets.mask
        return DownloadedFile(mask(url), mask(name), content_type, reply.body, self._config.detail_encoding)

    async def _fetch(self, call: HttpRequest, purpose: RequestKind) -> HttpResponse:
        reply = await self._visitor.fetch(call, purpose)
        if reply.error:
            raise reply.error
        if not reply.body.strip():
            raise HeldBackError("gave an empty reply", transient=True)
        return reply

    async def _article(self, call: HttpRequest, reply: HttpResponse, row: Row) -> Article:
        article = await self._visitor.run_in_sandbox(partial(parse_article, self._config, row=row), reply.source)
        if call.fragment and call.url == call.referrer and not article.has_row_title:
            # The row is an anchor on the list's own page, which may show its title only as a link.
            is_titled = contains_title(row.title, f"{article.text}\n{article.other_text}")
            article = replace(article, has_row_title=is_titled)
        content, reached = self._config.detail and self._config.detail.content, reply.source.url
        is_missed = content in article.missed_selectors
        if self._is_sent_back(call, reached):
            # Sites do so with a deleted article. Another site's home page may be that of a parked domain.
            error = PageError if get_site(reached) == get_site(call.url) else HeldBackError
            raise error(f"redirects to {reached}, not to an article")
        self._refuse_garbled(article.text, is_misread=reply.has_wrong_encoding)
        is_described = self._visitor.browser.is_described(reached)
        # A notice may well be about logins or captchas. Its title, or its box of text, shows that it is there.
        if not (article.has_row_title or self._accepts_changes) and (is_missed or not content):
            if soft_error := SoftError.LOGIN if reply.interstitial is InterstitialKind.LOGIN else article.soft_error:
                cause = (
                    f"gave {soft_error} ({quote_excerpt(article.text or article.other_text)}) in place of the article"
                )
                raise HeldBackError(cause, transient=soft_error is not SoftError.NOT_FOUND)
            if (
                get_extension(call.url) in FILE_EXTENSIONS
                and not article.other_text
                and "html" in reply.source.media_type
            ):
                raise HeldBackError("gave a web page, such as a captcha, in place of the file")
        if content and is_missed and is_described:
            raise ContentNotFoundError(content.describe_miss(call.url), has_row_title=article.has_row_title)
        return article

    def _refuse_garbled(self, text: str, *, is_misread: bool) -> None:
        """Hold back a title or a text that decoding has ruined. `is_misread` says so of the page that it is from."""
        is_lost = self._visitor.result.may_be_garbled and has_many_replacements(text)
        if (is_lost or is_mojibake(text[:1000]) or (is_misread and not text.isascii())) and not self._accepts_changes:
            raise HeldBackError(f"gave {GARBLED_TEXT_MESSAGE}")

    def _is_sent_back(self, call: HttpRequest, reached: str) -> bool:
        """To a home page, or to the list."""
        places = (join_url(reached, "/"), call.referrer, self._config.base_url)
        return reached in places and call.url not in (*places, join_url(call.url, "/"))

    async def _join_the_rest(self, detail: RowDetail, article: Article, row: Row, seen: set[str]) -> None:
        assert detail.response is not None
        first, texts, before = article, [article.text], detail.response.source.url
        while (url := article.next_url) and url not in seen and not self._is_a_row(self._config.secrets.mask(url)):
            call = HttpRequest(url, referrer=before)
            try:
                if len(seen) > _MOST_PARTS:
                    raise PageError(f"the article goes on past {_MOST_PARTS} pages")
                reply = await self._fetch(call, RequestKind.DETAIL)
                article = await self._article(call, reply, row)
            except PageError as error:
                if isinstance(error, SelectorError | ContentNotFoundError):
                    raise
                if isinstance(error, HeldBackError) and error.transient:
                    raise HeldBackError(f"its part {url} {error.cause}", transient=True) from error
                if error.transient:
                    raise PageError(f"its part {url} failed: {error}", error.status, transient=True) from error
                detail.failures.append(self.failure(url, error, row.url))
                break
            if is_another_article(first, row.url, article, url):
                self._visitor.result.add_note(
                    f"{url} seems to be another article, so it was not joined to {row.url}", "part"
                )
                break
            seen |= {url, normalize_url(reply.source.url)}
            if article.text in texts:
                # Part 1 has a second address on many sites, and the last part any number of them.
                if len(seen) > len(texts) + 2:
                    break
            else:
                texts.append(article.text)
            detail.page.fields = article.fields | detail.page.fields
            before = reply.source.url
            detail.take_in(article, before)
        detail.page.text = "\n".join(filter(None, texts))

    def _note_doubts(self, detail: RowDetail, article: Article) -> None:
        result, url = self._visitor.result, detail.page.url
        for selector in article.missed_selectors:
            result.add_note(selector.describe_miss(url), selector)
        if not (detail.page.text or detail.attachments or (detail.page.page_images and detail.page.page_images.urls)):
            result.add_note(f"{url} has no text. It may be a picture, or be written by script.", "no text")
