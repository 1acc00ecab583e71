"""Fetches the article that a list row links to, with its further pages ("parts"), and builds the row's Page item."""

import mimetypes
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property, partial

from sitecrawler.config.lists import Detail
from sitecrawler.exceptions import ContentNotFoundError, HeldBackError, PageError, SelectorError
from sitecrawler.extract.dates.list_dates import get_local_now
from sitecrawler.extract.documents.files import MAX_CHARACTERS, TRUNCATED_MESSAGE, DownloadedFile, ParsedDocument
from sitecrawler.extract.markup.masking import mask_markup
from sitecrawler.extract.responses.download_names import choose_file_name, get_download_name, sanitize_file_name
from sitecrawler.extract.responses.file_types import FILE_EXTENSIONS, get_extension
from sitecrawler.extract.responses.garbled_text import GARBLED_TEXT_MESSAGE, is_garbled, is_mojibake
from sitecrawler.extract.responses.soft_errors import SoftError, detect_soft_error
from sitecrawler.extract.selection.selectors import FieldTemplate
from sitecrawler.extract.text import has_most_title_words, quote_excerpt
from sitecrawler.extract.urls import get_site, join_url, normalize_url
from sitecrawler.items import ATTACHMENT_MARK, Failure, Page, Row
from sitecrawler.lists.adapter import HttpRequest, HttpResponse, InterstitialKind, ListRequestKind
from sitecrawler.lists.fetching.client import HttpClient
from sitecrawler.lists.fetching.templates import (
    TOKEN_MARK,
    build_body_request,
    fill_dates,
    fill_times,
    fill_url_template,
)
from sitecrawler.lists.parsing.article_parser import Article, is_another_article, parse_article
from sitecrawler.lists.parsing.attachments import Attachment
from sitecrawler.lists.result import make_failure
from sitecrawler.lists.rows.recheck_state import Conditions, get_conditions
from sitecrawler.lists.rows.row_urls import is_unlinked

_MAX_PARTS = 500
_MAX_ERROR_LENGTH = 300
_MOJIBAKE_SAMPLE_LENGTH = 1000
# Files with these extensions are never markup. Old sites do serve HTML as .doc and .xls, and Office opens it.
_BINARY_EXTENSIONS = (".pdf", ".docx", ".xlsx", ".pptx", ".ofd", ".zip", ".rar", ".7z")


@dataclass(slots=True)
class RowDetail:
    """Holds the page that is being built for a row, with its attachments and whatever could not be fetched or read."""

    page: Page
    # The response to the row's own link. It is None if the config fetches no detail pages.
    response: HttpResponse | None = None
    # The parsed form of that response, unless it is a file.
    article: Article | None = None
    attachments: list[Attachment] = field(default_factory=list)
    # Maps each attachment and image URL to the URL of the article part that links to it.
    referrers: dict[str, str] = field(default_factory=dict)
    # The article parts and attachments that could not be fetched.
    failures: list[Failure] = field(default_factory=list)
    failed_images: list[Failure] = field(default_factory=list)
    # Maps each document's URL to the reason why its text is missing or truncated, or to None if it was read in full.
    document_errors: dict[str, str | None] = field(default_factory=dict)
    # The path of the response's body in the data folder, if it was saved.
    saved_path: str | None = None
    # The headers of a later conditional request for the page and for each attachment, by URL.
    conditions: dict[str, Conditions] = field(default_factory=dict)
    # The files that only one of this page and its stored version has.
    differing_paths: frozenset[str] = frozenset()

    @property
    def final_site(self) -> str:
        """Return the site that served the article, after any redirects."""
        return get_site(self.response.source.url) if self.response else self.page.site

    @property
    def file_name(self) -> str:
        """Return the name under which to save the response: the file's own name, or else the page's title."""
        assert self.response is not None
        if self.response.is_file:
            return choose_file_name(self.response.source, self.page.title)
        extension = mimetypes.guess_extension(self.response.source.media_type) or ".html"
        return sanitize_file_name(self.page.title.replace("/", "_").replace("\\", "_") + extension)

    def add_attachments_and_images(self, part: Article, part_url: str) -> None:
        """Add the attachment and image URLs of the article's page at `part_url`, without duplicates."""
        known_urls = {attachment.url for attachment in self.attachments}
        self.attachments += [attachment for attachment in part.attachments if attachment.url not in known_urls]
        linked_urls = [attachment.url for attachment in part.attachments]
        if images := part.page_images:
            self.page.add_images(images)
            linked_urls += images.urls
        for url in linked_urls:
            self.referrers.setdefault(url, part_url)


class DetailFetcher:
    """Fetches and parses the detail pages and attachments of one list's rows.

    `is_row_url` tells whether a URL is a row of the list, so that a link to the next article is not taken for a further
    page of this one. With `accepts_changes`, pages that look like errors or garbled text are accepted.
    """

    def __init__(self, client: HttpClient, is_row_url: Callable[[str], bool], *, accepts_changes: bool = False) -> None:
        self._client = client
        self._config = client.config
        self._result = client.result
        self._is_row_url = is_row_url
        self._accepts_changes = accepts_changes

    @cached_property
    def _extractor(self) -> str:
        return self._config.extractor

    async def fetch(
        self, row: Row, referrer: str, link: str | None = None, conditions: Conditions | None = None
    ) -> RowDetail:
        """Fetch and parse the article or file that a list row links to, and return it with the config's secrets masked.

        `link` is where the row now leads, if that is not its URL. If the config has no `detail`, or the row no link,
        the page is built from the row alone. Raises PageError if it fails. The subclass HeldBackError means that
        something else came in its place. With `conditions`, an unchanged page raises PageError with the status 304.
        """
        secrets, unmask = self._config.secrets, self._client.url_masker.unmask
        unmasked_row = replace(row, url=unmask(link or row.url), title=secrets.unmask(row.title))
        detail = await self._fetch_detail(unmasked_row, unmask(referrer), conditions or {})
        # After a redirect, the validators are those of another URL.
        if detail.response and detail.response.source.url == unmasked_row.url:
            detail.conditions[row.url] = get_conditions(detail.response)
        detail.page.url, detail.page.site = row.url, get_site(row.url)
        if secrets:
            self._mask_secrets(detail)
        return detail

    async def download_attachment(
        self, attachment: Attachment, referrer: str, conditions: Conditions
    ) -> tuple[DownloadedFile, Conditions]:
        """Download an attachment, and return it with the headers of a later conditional request.

        Raises PageError if that fails, if a web page comes in place of the file, or if `conditions` bring a 304.
        """
        request = HttpRequest(attachment.url, referrer=referrer, conditions=conditions)
        response = await self._fetch_body(request, ListRequestKind.FILE)
        name = choose_file_name(response.source, attachment.label)
        is_markup = response.body[:1024].lstrip().startswith(b"<")
        is_page = not response.is_file and (is_markup or response.source.media_type.endswith(("html", "json")))
        if is_page or (is_markup and name.lower().endswith(_BINARY_EXTENSIONS)):
            raise PageError(f"gave {response.interstitial or 'a web page, such as a captcha,'} in place of the file")
        return self._to_file(attachment.url, name, response), get_conditions(response)

    async def add_attachment_text(self, detail: RowDetail, file: DownloadedFile) -> None:
        """Append an attachment's name and text to the page's `other_text`, so that a search finds the article by it.

        Text beyond the size limit is cut off. That, or a failure to read the file, goes to `detail.document_errors`.
        """
        page = detail.page
        if document := await self._read_document(detail, file):
            joined = f"{page.other_text}\n{ATTACHMENT_MARK}{file.name}\n{document.text}".lstrip("\n")
            page.other_text = joined[: max(MAX_CHARACTERS, len(page.other_text))]
            if len(joined) > len(page.other_text):
                detail.document_errors[file.url] = f"{TRUNCATED_MESSAGE}, with that of the files before it"

    async def _fetch_detail(self, row: Row, referrer: str, conditions: Conditions) -> RowDetail:
        page = Page(
            url=row.url,
            site=get_site(row.url),
            title=row.title,
            text="",
            depth=1,
            published=row.published,
            list=self._config.name,
            fields=row.fields,
            extractor=self._extractor,
        )
        self._check_not_garbled(row.title, has_wrong_encoding=self._client.list_has_wrong_encoding)
        if self._config.detail is None or is_unlinked(row.url):
            return RowDetail(page)
        url, _, fragment = row.url.partition("#")
        request = HttpRequest(url, referrer=referrer, fragment=fragment, conditions=conditions)
        if self._config.detail.url and not _is_file_url(url):
            request = self._build_text_request(self._config.detail, row)
        response = await self._fetch_body(
            request, ListRequestKind.FILE if _is_file_url(url) else ListRequestKind.DETAIL
        )
        page.content_type = response.source.media_type or page.content_type
        detail = RowDetail(page, response)
        if response.is_file:
            file = self._to_file(row.url, get_download_name(response.source), response)
            if document := await self._read_document(detail, file):
                page.text, page.content_type = document.text, document.content_type
                page.title = page.title or document.title
                page.published = page.published or document.published
            return detail

        detail.article = article = await self._parse_article(request, response, row)
        page.title, page.published, page.fields = article.title, article.published, article.fields
        page.other_text = article.other_text
        detail.add_attachments_and_images(article, response.source.url)
        await self._add_later_parts(detail, row, seen_urls={url, response.source.url})
        for selector in article.missed_selectors:
            self._result.add_note(selector.describe_miss(row.url), selector)
        if not (page.text or detail.attachments or page.image_urls):
            self._result.add_note(f"{row.url} has no text. It may be a picture, or be written by script.", "no text")
        return detail

    def _build_text_request(self, detail: Detail, row: Row) -> HttpRequest:
        """Return the request that `detail.url` and `detail.body` make for a row. Raises PageError if they cannot."""
        now, encoding = get_local_now(self._config.timezone), self._config.encoding or "utf-8"
        values = {"url": row.url, "title": row.title, **row.fields, "token": TOKEN_MARK}
        template, body = fill_times([detail.url, detail.body], now)
        body = body and fill_dates(body, values, self._config.timezone)
        url = join_url(row.url, fill_url_template(template, values, encoding, self._config.timezone), encoding)
        if not url or not FieldTemplate(f"{template} {body}").can_fill(values):
            raise PageError('its row lacks a field that "detail.url" or "detail.body" needs')
        return HttpRequest(url, referrer=row.url) if body is None else build_body_request(url, body, values, row.url)

    async def _fetch_body(self, request: HttpRequest, kind: ListRequestKind) -> HttpResponse:
        """Fetch a request, and raise PageError if the response has an error status or an empty body."""
        response = await self._client.fetch(request, kind)
        if response.error:
            raise response.error
        if not response.body.strip():
            raise HeldBackError("gave an empty reply", transient=True)
        return response

    async def _parse_article(self, request: HttpRequest, response: HttpResponse, row: Row) -> Article:
        """Parse one page of a list row's article.

        Raises PageError if it is a redirect to the home page or the list, an error or login page, or garbled, or if
        `detail.content` matches nothing.
        """
        article = await self._client.run_in_sandbox(partial(parse_article, self._config, row=row), response.source)
        if request.fragment and request.url == request.referrer and not article.has_row_title:
            # The row is an anchor on the list's own page, which may show its title only as a link.
            has_row_title = has_most_title_words(row.title, f"{article.text}\n{article.other_text}")
            article = replace(article, has_row_title=has_row_title)
        final_url = response.source.url
        if self._is_redirect_to_home_or_list(request, final_url):
            # Sites do this with a deleted article. Another site's home page, though, may be a parked domain.
            is_gone = get_site(final_url) == get_site(request.url)
            raise (PageError if is_gone else HeldBackError)(
                f"redirects to {final_url}, not to an article", is_gone=is_gone
            )
        self._check_not_garbled(article.text, has_wrong_encoding=response.has_wrong_encoding)

        selector = self._config.detail and self._config.detail.content
        has_content_match = selector and selector not in article.missed_selectors
        # A real notice may be about logins or captchas, so one with its title or its content element is not checked.
        if not (article.has_row_title or has_content_match or self._accepts_changes):
            soft_error = SoftError.LOGIN if response.interstitial is InterstitialKind.LOGIN else article.soft_error
            if soft_error:
                excerpt = quote_excerpt(article.text or article.other_text)
                cause, is_gone = (
                    f"gave {soft_error} ({excerpt}) in place of the article",
                    soft_error is SoftError.NOT_FOUND,
                )
                raise HeldBackError(cause, transient=not is_gone, is_gone=is_gone)
            if _is_file_url(request.url) and not article.other_text and "html" in response.source.media_type:
                raise HeldBackError("gave a web page, such as a captcha, in place of the file")
        if selector and not has_content_match and self._client.is_covered_by_config(final_url):
            is_gone = len(article.text) < _MAX_ERROR_LENGTH and detect_soft_error(article.text) is SoftError.NOT_FOUND
            raise ContentNotFoundError(
                selector.describe_miss(request.url), has_row_title=article.has_row_title, is_gone=is_gone
            )
        return article

    def _is_redirect_to_home_or_list(self, request: HttpRequest, final_url: str) -> bool:
        landing_urls = (join_url(final_url, "/"), request.referrer, self._config.base_url)
        return final_url in landing_urls and request.url not in (*landing_urls, join_url(request.url, "/"))

    def _check_not_garbled(self, text: str, *, has_wrong_encoding: bool) -> None:
        """Raise HeldBackError if decoding has ruined `text`, unless the user has chosen to accept such pages.

        `has_wrong_encoding` means that its page was clearly decoded with the wrong encoding.
        """
        if self._accepts_changes:
            return
        flags = {"has_decoding_errors": self._result.may_be_garbled, "has_wrong_encoding": has_wrong_encoding}
        # Mojibake is judged by the opening of the text, since a long table of figures below it would hide it.
        if is_garbled(text, **flags, may_be_mojibake=False) or is_mojibake(text[:_MOJIBAKE_SAMPLE_LENGTH]):
            raise HeldBackError(f"gave {GARBLED_TEXT_MESSAGE}")

    async def _add_later_parts(self, detail: RowDetail, row: Row, seen_urls: set[str]) -> None:
        """Follow the "next page" links of a multi-page article, and add each page's text, fields and files to `detail`.

        It stops at `seen_urls` or another article. A page that fails for good is recorded in `detail.failures`. A
        transient failure or a selector's error is raised, and fails the whole row.
        """
        assert detail.article is not None
        assert detail.response is not None
        part, part_url = detail.article, detail.response.source.url
        texts, markups = [part.text], [part.markup]
        while (url := part.next_url) and url not in seen_urls and not self._is_row_url(self._config.secrets.mask(url)):
            request = HttpRequest(url, referrer=part_url)
            try:
                if len(seen_urls) > _MAX_PARTS:
                    raise PageError(f"the article goes on past {_MAX_PARTS} pages")
                response = await self._fetch_body(request, ListRequestKind.DETAIL)
                part = await self._parse_article(request, response, row)
            except (SelectorError, ContentNotFoundError):
                raise
            except PageError as error:
                if isinstance(error, HeldBackError) and error.transient:
                    raise HeldBackError(f"its part {url} {error.cause}", transient=True) from error
                if error.transient:
                    raise PageError(f"its part {url} failed: {error}", error.status, transient=True) from error
                detail.failures.append(make_failure(self._config, url, error, row.url))
                break
            if is_another_article(detail.article, row.url, part, url):
                self._result.add_note(f"{url} seems to be another article, so it was not joined to {row.url}", "part")
                break
            part_url = response.source.url
            seen_urls |= {url, normalize_url(part_url)}
            if part.text not in texts:
                texts.append(part.text)
                markups.append(part.markup)
            elif len(seen_urls) > len(texts) + 2:
                # A repeat or two is normal, as part 1 often has a second URL. The last part may have endless ones.
                break
            detail.page.fields = part.fields | detail.page.fields
            detail.add_attachments_and_images(part, part_url)
        detail.page.set_content("\n".join(filter(None, texts)), "".join(filter(None, markups)) or None)

    async def _read_document(self, detail: RowDetail, file: DownloadedFile) -> ParsedDocument | None:
        """Return a file's title and text with secrets masked, and record any error in `detail.document_errors`.

        Return None if the file is no document or is unreadable, or if the config saves no text.
        """
        if not self._config.task.save_text:
            return None
        try:
            document = await self._client.adapter.read_document(file)
        except PageError as error:
            detail.document_errors[file.url] = str(error)
            return None
        detail.document_errors[file.url] = document.loss_reason if document else None
        if not document:
            return None
        if document.unread_pages:
            self._result.add_note(f"Some pages of {file.url} gave no text. They may be scanned.", "unread pages")
        if document.may_be_garbled:
            self._result.add_encoding_warning(file.url)
        mask = self._config.secrets.mask
        return replace(document, title=mask(document.title), text=mask(document.text))

    def _to_file(self, url: str, name: str, response: HttpResponse) -> DownloadedFile:
        content_type = response.source.headers.get("content-type", "")
        mask = self._config.secrets.mask
        return DownloadedFile(mask(url), mask(name), content_type, response.body, self._config.detail_encoding)

    def _mask_secrets(self, detail: RowDetail) -> None:
        page, url_masker, mask = detail.page, self._client.url_masker, self._config.secrets.mask
        page.title, page.other_text = mask(page.title), mask(page.other_text)
        page.set_content(mask(page.text), mask_markup(page.markup, mask))
        page.fields = {name: mask(text) for name, text in page.fields.items()}
        if images := page.page_images:
            page.image_urls, page.image_links, page.image_uses = [], {}, {}
            page.add_images(images.rewrite(url_masker.mask, mask))
        detail.attachments = [Attachment(url_masker.mask(file.url), mask(file.label)) for file in detail.attachments]
        detail.referrers = {url_masker.mask(url): referrer for url, referrer in detail.referrers.items()}


def _is_file_url(url: str) -> bool:
    return get_extension(url) in FILE_EXTENSIONS
