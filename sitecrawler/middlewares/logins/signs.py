"""Reads from a crawl's responses the signs that it is not logged in, and the links that would log it out."""

import html

from scrapy import Request, signals
from scrapy.crawler import Crawler
from scrapy.http import HtmlResponse, Response

from sitecrawler import http
from sitecrawler.component import CrawlComponent
from sitecrawler.crawl import login_signs
from sitecrawler.crawl.login_signs import LoginSign
from sitecrawler.crawl.scope import SkipReason
from sitecrawler.exceptions import PageError
from sitecrawler.extensions.interrupt import get_interrupt_handler
from sitecrawler.extensions.sandboxes import create_page_sandbox
from sitecrawler.extract.page import HtmlSource
from sitecrawler.extract.responses.logins import LoginMarks, find_login_marks, is_logout_url, may_have_login_marks
from sitecrawler.extract.urls import escape_url_header, strip_origin


class SignReader(CrawlComponent):
    """Applies the rules of `crawl/login_signs.py` to responses, and adds the logout links in them to the job's."""

    def __init__(self, crawler: Crawler) -> None:
        super().__init__(crawler)
        self._login = self.job.config.login
        self._sandbox = create_page_sandbox(crawler.settings)
        crawler.signals.connect(self._sandbox.close, signals.spider_closed)

    def read_head(self, response: Response) -> LoginSign | None:
        """Return the sign in a response's status or redirect."""
        if target := http.get_valid_redirect_target(response):
            is_permanent = response.status in http.PERMANENT_REDIRECT_STATUSES
            return login_signs.judge_redirect(response.url, target, self._login.form_url, is_permanent=is_permanent)
        return login_signs.judge_status(response.status)

    async def read_body(self, request: Request, response: Response) -> LoginSign | None:
        """Return the sign in a page, as rendered if it was. A page that cannot be parsed has none."""
        if not (source := self.get_source(request, response)) or not may_have_login_marks(source):
            return None
        try:
            async with get_interrupt_handler(self.crawler).interruptible():
                marks = await self._sandbox.run(find_login_marks, source)
        except PageError:  # The spider reports that.
            return None
        if self._login.has_credentials:
            self._add_logout_urls(request, marks)
        return login_signs.judge_page(request.url, marks, self._login.form_url)

    def has_ok_text(self, request: Request, response: Response) -> bool | None:
        """Return whether a page has the text of `login.ok`, or None if there is no such text or it is no page."""
        if not (self._login.form and self._login.form.ok and (source := self.get_source(request, response))):
            return None
        return self._login.form.ok in source.html or self._login.form.ok in html.unescape(source.html)

    def get_source(self, request: Request, response: Response) -> HtmlSource | None:
        """Return the HTML of a response, or None if it is an error, a redirect or a file."""
        if not http.may_be_page(response):
            return None
        if http.LEASE not in request.meta or not isinstance(response, HtmlResponse):
            response = response.replace(cls=HtmlResponse, encoding=self.job.config.encoding)
        rendered, refresh = request.meta.get(http.RENDER_RESULT), response.headers.get("Refresh") or b""
        text = rendered.html if rendered else response.text
        return HtmlSource(request.url, text, response.encoding, refresh_header=escape_url_header(refresh))

    def _add_logout_urls(self, request: Request, marks: LoginMarks) -> None:
        for url in map(self.job.url_masker.mask, marks.logout_urls):
            # A link that logs out by a script has the page itself, or the home page, as its address.
            if url == request.url or url in self.job.config.start or not strip_origin(url):
                continue
            if url not in self.job.logout_urls:
                self.job.logout_urls.add(url)
                self.job.stats.skipped[SkipReason.LOGOUT] += 1
            if http.LEASE in request.meta and not is_logout_url(url):
                http.get_lease(request).version = None  # After a 304, the next crawl would not know of this link.
