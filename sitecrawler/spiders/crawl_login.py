"""Submits a crawl's login form through the list engine's session, so that a crawl logs in exactly as a list does."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass

from scrapy import Request
from scrapy.crawler import Crawler
from scrapy.http import Response
from twisted.python.failure import Failure

from sitecrawler.config.lists import ListConfig
from sitecrawler.config.services import Endpoint
from sitecrawler.config.site import SiteConfig
from sitecrawler.http import IS_LOGIN, PROXY
from sitecrawler.lists.adapter import PreparedRequest
from sitecrawler.lists.fetching.client import HttpClient
from sitecrawler.lists.fetching.session import ListSession
from sitecrawler.lists.result import ListResult
from sitecrawler.spiders.list_adapter import RequestSender, open_adapter


@dataclass(frozen=True, slots=True)
class LoggedInSession:
    """Holds the `meta` values of the requests that have logged in, with which a crawl carries their session on."""

    cookie_jar: Hashable
    proxy_session: Hashable
    proxy: Endpoint | None


async def submit_login(crawler: Crawler, config: SiteConfig, start_url: str) -> LoggedInSession:
    """Log in with a new cookie jar. The `login.ok` text may be on the page at `start_url`. Raises ListError."""
    login = config.login
    list_config = ListConfig.model_validate({"name": "login", "start": start_url, "items": "a"}).model_copy(
        update={
            "login": login.form,
            "headers": dict(login.headers) | login.get_headers(login.form_url, is_trusted=True),
            **{key: getattr(config, key) for key in ("encoding", "render", "insecure", "ban_marker")},
        }
    )
    sender = _LoginSender(crawler, login.cookie_file)
    async with open_adapter(crawler, sender) as adapter:
        session = ListSession(adapter, list_config)
        await session.log_in(HttpClient(adapter, session, ListResult(list_config)))
    return sender.session


class _LoginSender(RequestSender):
    """Downloads the requests of a login at once, since the crawl's scheduler would store them in its queue."""

    session: LoggedInSession

    async def download(self, prepared: PreparedRequest) -> Response | Failure:
        try:
            response = await self.crawler.engine.download_async(self.to_scrapy_request(prepared))
        except Exception as error:
            return Failure(error)  # type: ignore[no-untyped-call]
        if prepared.proxy_session is not None:
            self.session = LoggedInSession(prepared.cookie_jar, prepared.proxy_session, response.meta.get(PROXY))
        return response

    def to_scrapy_request(
        self, prepared: PreparedRequest, callback: Callable[[Response | Failure], None] | None = None
    ) -> Request:
        request = super().to_scrapy_request(prepared, callback)
        request.meta.update({IS_LOGIN: True, "dont_cache": True})
        return request
