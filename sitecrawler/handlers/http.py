"""Downloads over HTTP and HTTPS, and checks each server's certificate unless its crawl or list is `insecure`."""

import re

from OpenSSL import SSL
from scrapy import Request
from scrapy.crawler import Crawler
from scrapy.http import Response

from sitecrawler import compat
from sitecrawler.compat.http11 import LenientDownloadHandler
from sitecrawler.component import Component
from sitecrawler.config.certificates import CertificateError
from sitecrawler.config.origins import UrlMasker
from sitecrawler.extensions.interrupt import get_interrupt_handler
from sitecrawler.extract.urls import escape_url_header, get_host, join_url
from sitecrawler.handlers.tls import TlsPolicy

# OpenSSL gives these reasons when a server has only versions, ciphers or keys that are no longer safe.
_OUTDATED_TLS = re.compile(
    "unsupported protocol|protocol version|handshake failure|insufficient security|key too small|wrong signature type"
    "|legacy sigalg"
)


class HttpHandler(Component):
    """Download handler that checks certificates, restores the secrets in a crawl's URLs, and stops on Ctrl-C.

    It has two connection pools, so that a connection opened without a check never carries a request that needs one.
    """

    lazy = False

    def __init__(self, crawler: Crawler) -> None:
        super().__init__(crawler)
        self._interrupt = get_interrupt_handler(crawler)
        job = self.crawl_job
        self._url_masker = job.url_masker if job and job.config.secrets else None
        self._verified = _PoolHandler(crawler, verify=True)
        self._unverified = _PoolHandler(crawler, verify=False)

    async def download_request(self, request: Request) -> Response:
        handler = self._verified if self.should_verify_certificate(request) else self._unverified
        async with self._interrupt.interruptible():
            if self._url_masker:
                return await _download_unmasked(handler, request, self._url_masker)
            return await handler.download_request(request)

    async def close(self) -> None:
        await self._verified.close()
        await self._unverified.close()


async def _download_unmasked(handler: "_PoolHandler", request: Request, url_masker: UrlMasker) -> Response:
    """Send a request with the real secrets in place of its URL's placeholders, and mask them in a Location header.

    A middleware could not do this, because it can change a URL only by scheduling a new request.
    """
    unmasked = request.replace(url=url_masker.unmask(request.url), meta=request.meta | {"verbatim_url": True})
    if referrer := request.headers.get("Referer"):
        unmasked.headers["Referer"] = url_masker.unmask(referrer.decode())
    try:
        response = await handler.download_request(unmasked)
    finally:
        request.meta.update(unmasked.meta)
    if location := response.headers.get("Location"):
        target = join_url(unmasked.url, escape_url_header(location))
        if target and (masked := url_masker.mask(target)) != target:
            response.headers["Location"] = masked
    return response


class _PoolHandler(LenientDownloadHandler):
    """Downloads through one connection pool, in which either all certificates are checked or none.

    A pool that checks none also accepts TLS 1.0 and 1.1, and weak keys.
    """

    def __init__(self, crawler: Crawler, *, verify: bool) -> None:
        super().__init__(crawler)
        settings = crawler.settings
        ciphers = settings["DOWNLOADER_CLIENT_TLS_CIPHERS"] or "DEFAULT"
        if not verify:
            ciphers += ":@SECLEVEL=0"
        elif ciphers == "DEFAULT":
            # Browsers offer no DHE. If it is offered, old servers choose it, with a key so short that OpenSSL refuses.
            ciphers += ":!kDHE"
        self._would_insecure_allow_more = verify and not settings["DOWNLOAD_TLS_MIN_VERSION"]
        build_context = self.get_tls_context_builder(allow_old_versions=not verify)
        self._tls_policy = TlsPolicy(build_context, ciphers, verify=verify)
        self.set_tls_policy(self._tls_policy)

    async def download_request(self, request: Request) -> Response:
        if request.url.startswith("https:"):
            # Building the context can fail, and inside a proxy's tunnel nothing would catch the error.
            _ = self._tls_policy.context
        try:
            return await super().download_request(request)
        except Exception as error:
            for failure in compat.get_underlying_failures(error):
                if isinstance(failure.value, CertificateError):
                    raise failure.value from None
                reason = isinstance(failure.value, SSL.Error) and _OUTDATED_TLS.search(str(failure.value))
                if reason and self._would_insecure_allow_more:
                    fault = f"{get_host(request.url)} offers no TLS version and cipher that pass the security check"
                    raise CertificateError(f"{fault} ({reason[0]}).") from None
            raise
