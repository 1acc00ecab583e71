"""Parses the generic spider's responses in a sandbox process, and removes session ids and secrets from the result."""

import asyncio
from contextlib import nullcontext
from dataclasses import replace
from functools import lru_cache, partial
from html import escape

from scrapy.crawler import Crawler
from scrapy.http import HtmlResponse, Response

from sitecrawler import http
from sitecrawler.crawl.scope import SkipReason
from sitecrawler.crawl.task import CrawlTask, Lease
from sitecrawler.extensions.sandboxes import DocumentReader, create_page_sandbox
from sitecrawler.extract.documents.files import ParsedDocument
from sitecrawler.extract.documents.link_texts import find_link_texts
from sitecrawler.extract.links.finder import find_markdown_links
from sitecrawler.extract.links.references import make_digest_reference
from sitecrawler.extract.markup.masking import mask_markup
from sitecrawler.extract.page import HtmlSource, ParsedPage, parse_page, parse_robots_directives
from sitecrawler.extract.responses.file_types import is_scripted_page, may_be_file_url
from sitecrawler.extract.responses.garbled_text import is_garbled
from sitecrawler.extract.responses.page_source import PageSource
from sitecrawler.extract.selection.selected_fields import RuleResults, apply_rules
from sitecrawler.extract.sessions.ids import find_session_candidate, is_worth_probing, remove_parameter
from sitecrawler.extract.sessions.visits import parse_visit, proves_session_id
from sitecrawler.extract.urls import escape_url_header, get_site, strip_origin
from sitecrawler.items import Outlinks
from sitecrawler.middlewares.replay import REPLAYED
from sitecrawler.middlewares.sessions import SessionMiddleware
from sitecrawler.runs.crawl_job import CrawlJob
from sitecrawler.runs.crawl_stats import PageWarning
from sitecrawler.store import pages

# On its way to the sandbox a page exists in four copies, so large ones are sent one at a time.
_LARGE_PAGE_BYTES = 500_000
_MAX_LINK_TEXTS = 100_000


class ResponseParser:
    """Turns an HTML or document response into a `ParsedPage`, and counts warnings about it in the crawl's stats."""

    def __init__(self, crawler: Crawler, job: CrawlJob) -> None:
        self._crawler = crawler
        self._job = job
        self._sandbox = create_page_sandbox(crawler.settings)
        self._large_page_lock = asyncio.Lock()
        self._documents = DocumentReader(crawler.settings)
        # Maps the URL of each file that this worker has seen a link to, to the text of the first such link.
        self._link_texts: dict[str, str] = {}

    async def parse(self, response: Response, lease: Lease) -> ParsedPage:
        """Return the parsed page or document without session ids and secrets, or raise PageError if parsing fails.

        Raises RequestSkipped for a zip that holds no documents.
        """
        if isinstance(response, HtmlResponse):
            parsed = await self._parse_html(response, lease)
        else:
            parsed = await self._parse_document(response, lease.task)
        return self._mask_secrets(parsed) if self._job.config.secrets else parsed

    async def read_text(self, response: HtmlResponse) -> str:
        """Return the main text of a page that is not part of the crawl, such as a probe's. Raises PageError."""
        return (await self._sandbox.run(parse_page, self._build_source(response, response.url))).text

    async def read_fields(self, response: Response, url: str, parsed: ParsedPage) -> RuleResults:
        """Return the fields that the crawl's rules read from a page, without secrets. Raises PageError."""
        config, source = self._job.config, build_rule_source(response, url, parsed)
        async with self._large_page_lock if len(response.body) > _LARGE_PAGE_BYTES else nullcontext():
            results = await self._sandbox.run(partial(apply_rules, config.rules, parsed.title), source)
        results.fields = {name: config.secrets.mask(text) for name, text in results.fields.items()}
        return results

    async def close(self) -> None:
        await self._sandbox.close()
        await self._documents.close()

    async def _parse_html(self, response: HtmlResponse, lease: Lease) -> ParsedPage:
        url, config = lease.task.url, self._job.config
        async with self._large_page_lock if len(response.body) > _LARGE_PAGE_BYTES else nullcontext():
            parsed = await self._sandbox.run(parse_page, self._build_source(response, url))
            link_texts = await self._find_link_texts(parsed, response, url) if config.documents else {}
        if parameter := await self._find_session_id(parsed, response, url):
            parsed = _remove_session_id(parsed, parameter, url, sets_cookie="Set-Cookie" in response.headers)
            link_texts = {remove_parameter(href, parameter): text for href, text in link_texts.items()}
        if len(self._link_texts) > _MAX_LINK_TEXTS:
            self._link_texts.clear()
        for href, text in link_texts.items():
            self._link_texts.setdefault(self._job.url_masker.mask(href), text)

        links = parsed.links
        is_blank = not (parsed.text or links.redirects or (parsed.images and parsed.images.urls))
        is_stub_start = lease.task.depth == 0 and parsed.is_stub and not links.redirects
        is_dead_end = is_stub_start and get_site(url) not in map(get_site, links.hrefs)
        if fault := http.find_encoding_fault(response, config.encoding):
            is_uncertain = fault is http.EncodingFault.UNCERTAIN
            self._warn(response, PageWarning.UNCERTAIN_ENCODING if is_uncertain else PageWarning.GARBLED, url)
        if is_dead_end:
            self._warn(response, PageWarning.DEAD_END, url)
        if (is_blank or is_dead_end) and not config.render and is_scripted_page(response.text):
            self._warn(response, PageWarning.SCRIPT_SHELL, url)
            lease.version = None  # After a 304, the next crawl would not suggest rendering.
        if parsed.content_missed:
            self._warn(response, PageWarning.CONTENT_NOT_FOUND, url)
        if parsed.links_missed:
            self._warn(response, PageWarning.LINKS_NOT_FOUND, url)
        if (rendered := response.meta.get(http.RENDER_RESULT)) and rendered.warning:
            self._warn(response, PageWarning.PARTLY_RENDERED, f"{url}\nThere {rendered.warning}")
        return parsed

    async def _parse_document(self, response: Response, task: CrawlTask) -> ParsedPage:
        """Return a document as a page with its text, a digest of its bytes and its X-Robots-Tag rules.

        It has links only if it is a text file that the crawl starts from, or a site's llms.txt.
        """
        url, robots_headers = task.url, http.get_robots_headers(response)
        if not (document := await self._documents.read(http.response_to_file(response, self._job.config.encoding))):
            raise http.RequestSkipped(SkipReason.NOT_A_PAGE)
        hrefs: tuple[str, ...] = ()
        is_link_list = document.content_type == "text/plain" and (task.depth == 0 or url.endswith("/llms.txt"))
        if is_link_list and parse_robots_directives(robots_headers).isdisjoint(("nofollow", "none")):
            hrefs = await self._sandbox.run(partial(find_markdown_links, url), document.text)
        if document.may_be_garbled:
            self._warn(response, PageWarning.UNCERTAIN_ENCODING, url)
        if document.unread_pages:
            self._warn(response, PageWarning.PAGES_WITHOUT_TEXT, url)
        return replace(
            parse_page(HtmlSource(url, "", robots_headers=robots_headers)),
            title=document.title if document.has_own_title else self._borrow_title(document, task),
            links=Outlinks(hrefs),
            text=document.text,
            markup=None,
            published=document.published,
            is_stub=False,
            content_type=document.content_type,
            loss_reason=document.loss_reason,
            references=(make_digest_reference(response.body),),  # Two files with one text may hold different scans.
        )

    async def _find_link_texts(self, parsed: ParsedPage, response: HtmlResponse, url: str) -> dict[str, str]:
        """Return the texts of the page's links to documents that this worker has not seen a link to before.

        It takes a second parse, which few pages need, since the files in a site's menu are known after the first.
        """
        mask, scope = self._job.url_masker.mask, self._job.follower.scope
        new_urls = frozenset(
            href
            for href in parsed.links.hrefs
            if _may_be_document(href)
            and mask(href) not in self._link_texts
            and not (scope and scope.get_skip_reason(href))
        )
        if not new_urls:
            return {}
        texts = await self._sandbox.run(partial(find_link_texts, new_urls), self._build_source(response, url))
        return dict.fromkeys(new_urls, "") | texts

    def _borrow_title(self, document: ParsedDocument, task: CrawlTask) -> str:
        """Return a title for a document that has none: the text of the link to it, if that is known.

        The link is unknown if its page answered 304, or was read by another worker or run. So that this changes no
        title, an unchanged document keeps the one that it is stored with.
        """
        stored = self._job.database.read(pages.find, task.url)
        is_unchanged = stored and stored.text == self._job.config.secrets.mask(document.text)
        if stored and is_unchanged and stored.extractor == self._job.extractor:
            return stored.title
        return self._link_texts.get(task.via[0] if task.via else task.url) or document.title

    async def _find_session_id(self, parsed: ParsedPage, response: HtmlResponse, url: str) -> str | None:
        """Return the `name=value` in the page's links that proves to be a session id, or None if there is none.

        To prove it, this may fetch the page again without cookies, and compare the two.
        """
        urls = [*parsed.links.hrefs, *parsed.links.redirects]
        parameter = find_session_candidate(urls)
        if not parameter or not (sessions := self._crawler.get_downloader_middleware(SessionMiddleware)):
            return None

        async def compare_with_new_visit() -> bool:
            if (second_response := await sessions.fetch_as_new_visitor(url, response.encoding)) is None:
                return False
            first = await self._sandbox.run(parse_visit, self._build_source(response, url))
            second = await self._sandbox.run(parse_visit, self._build_source(second_response, url))
            return proves_session_id(parameter, first, second)

        probe = compare_with_new_visit if is_worth_probing(parameter, urls, url) else None
        return parameter if await sessions.detector.is_session_id(parameter, urls, probe) else None

    def _mask_secrets(self, parsed: ParsedPage) -> ParsedPage:
        """Return `parsed` with placeholders wherever it repeats a secret of the start URLs, such as a token.

        The download handler restores them in URLs.
        """
        mask, mask_urls = self._job.config.secrets.mask, self._job.url_masker.mask_all
        return replace(
            parsed,
            title=mask(parsed.title),
            text=mask(parsed.text),
            other_text=mask(parsed.other_text),
            markup=mask_markup(parsed.markup, mask),
            canonical=mask(parsed.canonical) if parsed.canonical else None,
            links=Outlinks(mask_urls(parsed.links.hrefs), mask_urls(parsed.links.redirects)),
            images=parsed.images.rewrite(self._job.url_masker.mask, mask) if parsed.images else None,
            references=tuple(map(mask, parsed.references)),
        )

    def _build_source(self, response: HtmlResponse, url: str) -> HtmlSource:
        rendered, config = response.meta.get(http.RENDER_RESULT), self._job.config
        return HtmlSource(
            url,
            rendered.html if rendered else response.text,
            response.encoding,
            is_xhtml=get_html_content_type(response) != "text/html",
            refresh_header=escape_url_header(response.headers.get("Refresh") or b""),
            link_header=escape_url_header(b",".join(response.headers.getlist("Link"))),
            robots_headers=http.get_robots_headers(response),
            content_selector=config.content,
            links_selector=config.links,
            images_selector=config.images,
            referrer_policy=http.get_header(response, "Referrer-Policy"),
        )

    def _warn(self, response: Response, warning: PageWarning, example: str) -> None:
        if REPLAYED not in response.flags:  # A replayed response was counted when it was first parsed.
            self._job.stats.add_warning(warning, example)


def build_rule_source(response: Response, url: str, parsed: ParsedPage) -> PageSource:
    """Return what the selectors of a crawl's rules are applied to: a page's HTML, or a document's lines as HTML."""
    if rendered := response.meta.get(http.RENDER_RESULT) if response.request else None:
        markup = rendered.html
    elif isinstance(response, HtmlResponse):
        markup = response.text
    else:
        markup = "\n".join(f"<p>{escape(line, quote=False)}</p>" for line in parsed.text.splitlines())
    headers = {name.decode("latin-1").lower(): b", ".join(values) for name, values in response.headers.items()}
    return PageSource(url, markup, headers={name: value.decode("latin-1") for name, value in headers.items()})


def get_html_content_type(response: Response) -> str:
    """Return the content type to store for an HTML response: XHTML if it is declared so, and otherwise HTML."""
    is_xhtml = b"xhtml" in (response.headers.get("Content-Type") or b"").lower()
    return "application/xhtml+xml" if is_xhtml else "text/html"


def is_garbled_response(response: Response, parsed: ParsedPage) -> bool:
    """Return whether the page's title and main text were decoded with the wrong encoding."""
    text = parsed.title + parsed.text
    if not isinstance(response, HtmlResponse):
        return is_garbled(text, has_decoding_errors=True, may_be_mojibake=False)
    if text.isascii():
        return False
    fault = http.find_encoding_fault(response, None)
    return is_garbled(
        text,
        has_decoding_errors=fault is http.EncodingFault.UNDECODABLE,
        has_wrong_encoding=fault is http.EncodingFault.WRONG,
        may_be_mojibake=not response.encoding.startswith(("utf", "gb")),
    )


@lru_cache(maxsize=4096)  # The links of a site's menus are on every page.
def _may_be_document(url: str) -> bool:
    return may_be_file_url(strip_origin(url))


def _remove_session_id(parsed: ParsedPage, parameter: str, page_url: str, *, sets_cookie: bool) -> ParsedPage:
    """Return `parsed` without this `name=value` in its URLs, where it would make them new on every visit.

    Links that then lead to the page itself are dropped. A refresh to itself keeps the id, unless it `sets_cookie`.
    """
    hrefs = {url: remove_parameter(url, parameter) for url in parsed.links.hrefs}
    redirects = {url: remove_parameter(url, parameter) for url in parsed.links.redirects}
    if not sets_cookie:  # Without a cookie, a refresh to the page itself needs the id to get anywhere.
        redirects = {url: url if plain == page_url else plain for url, plain in redirects.items()}
    if images := parsed.images:
        images = images.rewrite(lambda url: hrefs.get(url, url))
    return replace(
        parsed,
        links=Outlinks(
            tuple(url for url in dict.fromkeys(hrefs.values()) if url != page_url),
            tuple(dict.fromkeys(redirects.values())),
        ),
        images=images,
        references=tuple(dict.fromkeys(remove_parameter(url, parameter) for url in parsed.references)),
        canonical=remove_parameter(parsed.canonical, parameter) if parsed.canonical else None,
    )
