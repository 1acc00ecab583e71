"""Makes a page of a row: its article in all its parts, and its attachments."""

import mimetypes
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import partial

from sitecrawler.collector.row_documents import RowDocuments
from sitecrawler.collector.services import Purpose
from sitecrawler.collector.visitor import Visitor
from sitecrawler.documents.files import File
from sitecrawler.errors import ContentMissedError, PageError, SelectorError
from sitecrawler.extract.layout import tidy
from sitecrawler.extract.media import FILE_ENDINGS, ending_of
from sitecrawler.extract.urls import absolute, canonical, site_of
from sitecrawler.items import Failure, Page, Row
from sitecrawler.lists.article import Article, is_another_article, read_article
from sitecrawler.lists.attachments import Attachment
from sitecrawler.lists.file_names import file_name, given_name, safe_name
from sitecrawler.lists.messages import Call, Obstacle, Reply

_MOST_PARTS = 500
_IF_IT_IS_THE_ARTICLE = " (if that is the article, have the config select its content)"
# Not .doc and .xls: old sites do save HTML under those names, and Office opens it.
_NEVER_MARKUP = (".pdf", ".docx", ".xlsx", ".pptx", ".zip", ".rar", ".7z")


@dataclass(slots=True)
class Detail:
    page: Page
    documents: RowDocuments
    # The reply to the row's own link.
    reply: Reply | None = None
    attachments: list[Attachment] = field(default_factory=list)
    # What is missing from it.
    failures: list[Failure] = field(default_factory=list)
    # For each attachment and image, the page that names it: a part of the article, wherever its link led.
    named_by: dict[str, str] = field(default_factory=dict)

    def take_in(self, part: Article, url: str) -> None:
        """The attachments and images of a part that was read at `url`."""
        known = {each.url for each in self.attachments}
        self.attachments += (each for each in part.attachments if each.url not in known)
        if shows := part.shows:
            earlier = self.page.shows.urls if self.page.shows else ()
            self.page.shows = replace(shows, urls=tuple(dict.fromkeys(earlier + shows.urls)))
        for named in (*(each.url for each in part.attachments), *(shows.urls if shows else ())):
            self.named_by.setdefault(named, url)

    @property
    def file_name(self) -> str:
        assert self.reply is not None
        if self.reply.is_file:
            return file_name(self.reply.document, self.page.title)
        ending = mimetypes.guess_extension(self.reply.document.media_type) or ".html"
        return safe_name(self.page.title.replace("/", "_").replace("\\", "_") + ending)


class DetailReader:
    def __init__(self, visitor: Visitor, is_a_row: Callable[[str], bool]) -> None:
        self._visitor = visitor
        self._config = visitor.config
        self._is_a_row = is_a_row

    async def read(self, row: Row, referrer: str) -> Detail:
        """Raises PageError."""
        page = Page(
            url=row.url,
            site=site_of(row.url),
            title=row.title,
            text="",
            depth=1,
            published=row.published,
            list=self._config.name,
            fields=row.fields,
        )
        documents = RowDocuments(page, self._visitor.read, self._visitor.result)
        if self._config.detail is None:
            return Detail(page, documents)
        call = Call(row.url.partition("#")[0], referrer=referrer, fragment=row.url.partition("#")[2])
        reply = await self._fetch(call, Purpose.FILE if ending_of(call.url) in FILE_ENDINGS else Purpose.DETAIL)
        page.content_type = reply.document.media_type or page.content_type
        if reply.is_file:
            await documents.take_as_the_page(self._file(row.url, given_name(reply.document), reply))
            return Detail(page, documents, reply)

        article = await self._article(call, reply, row)
        page.title, page.published, page.fields = article.title, article.published, article.fields
        page.text, page.other_text = article.text, article.other_text
        detail = Detail(page, documents, reply)
        detail.take_in(article, reply.document.url)
        await self._join_the_rest(detail, article, row, seen={call.url, reply.document.url})
        self._note_doubts(detail, article)
        return detail

    async def download(self, attachment: Attachment, referrer: str) -> File:
        """Raises PageError."""
        reply = await self._fetch(Call(attachment.url, referrer=referrer), Purpose.FILE)
        name, is_markup = file_name(reply.document, attachment.label), reply.body[:1024].lstrip().startswith(b"<")
        is_a_page = not reply.is_file and (is_markup or reply.document.media_type.endswith(("html", "json")))
        if is_a_page or (is_markup and name.lower().endswith(_NEVER_MARKUP)):
            raise PageError(f"gave {reply.obstacle or 'a web page, such as a captcha,'} in place of the file")
        return self._file(attachment.url, name, reply)

    def failure(self, url: str, error: PageError, referrer: str | None) -> Failure:
        hide = self._config.hide
        return Failure(hide(url), hide(str(error)), error.status, referrer and hide(referrer), error.transient)

    def _file(self, url: str, name: str, reply: Reply) -> File:
        content_type = reply.document.headers.get("content-type", "")
        return File(url, name, content_type, reply.body, self._config.detail_encoding)

    async def _fetch(self, call: Call, purpose: Purpose) -> Reply:
        reply = await self._visitor.fetch(call, purpose)
        if reply.error:
            raise reply.error
        if not reply.body.strip():
            raise PageError("the reply is empty", reply.status, transient=True)
        return reply

    async def _article(self, call: Call, reply: Reply, row: Row) -> Article:
        article = await self._visitor.parse(partial(read_article, self._config, row=row), reply.document)
        content, reached = self._config.detail and self._config.detail.content, reply.document.url
        is_missed = content in article.missed
        if self._is_sent_back(call, reached):
            raise PageError(f"redirects to {reached}, not to an article")
        # A notice may well be about logins or captchas. Its title, or its box of text, shows that it is there.
        if not article.has_the_rows_title and (is_missed or not content):
            if reply.obstacle is Obstacle.LOGIN:
                raise PageError(f"gave {reply.obstacle} in place of the article{_IF_IT_IS_THE_ARTICLE}")
            if article.is_a_notice_of_trouble:
                notice = tidy(article.text)[:60]
                raise PageError(f'gave "{notice}" in place of the article{_IF_IT_IS_THE_ARTICLE}', transient=True)
            if ending_of(call.url) in FILE_ENDINGS and not article.other_text and "html" in reply.document.media_type:
                raise PageError("gave a web page, such as a captcha, in place of the file")
        if content and is_missed and self._visitor.browser.is_described(reached):
            raise ContentMissedError(content.missed(call.url))
        return article

    def _is_sent_back(self, call: Call, reached: str) -> bool:
        """To a home page, or to the list."""
        places = (absolute(reached, "/"), call.referrer, self._config.home)
        return reached in places and call.url not in (*places, absolute(call.url, "/"))

    async def _join_the_rest(self, detail: Detail, article: Article, row: Row, seen: set[str]) -> None:
        assert detail.reply is not None
        first, texts, before = article, [article.text], detail.reply.document.url
        while (url := article.next) and url not in seen and not self._is_a_row(url):
            call = Call(url, referrer=before)
            try:
                if len(seen) > _MOST_PARTS:
                    raise PageError(f"the article goes on past {_MOST_PARTS} pages")
                reply = await self._fetch(call, Purpose.DETAIL)
                article = await self._article(call, reply, row)
            except PageError as error:
                if isinstance(error, SelectorError | ContentMissedError):
                    raise
                if error.transient:
                    raise PageError(f"its part {url} failed: {error}", error.status, transient=True) from error
                detail.failures.append(self.failure(url, error, row.url))
                break
            if is_another_article(first, row.url, article, url):
                self._visitor.result.add_note(
                    f"{url} seems to be another article, so it was not joined to {row.url}", "part"
                )
                break
            seen |= {url, canonical(reply.document.url)}
            if article.text in texts:
                # Part 1 has a second address on many sites, and the last part any number of them.
                if len(seen) > len(texts) + 2:
                    break
            else:
                texts.append(article.text)
            detail.page.fields = article.fields | detail.page.fields
            before = reply.document.url
            detail.take_in(article, before)
        detail.page.text = "\n".join(filter(None, texts))

    def _note_doubts(self, detail: Detail, article: Article) -> None:
        result, url = self._visitor.result, detail.page.url
        for selector in article.missed:
            result.add_note(selector.missed(url), selector)
        if not (detail.page.text or detail.attachments or (detail.page.shows and detail.page.shows.urls)):
            result.add_note(f"{url} has no text. It may be a picture, or be written by script.", "no text")
