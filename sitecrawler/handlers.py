"""Scrapy's HTTP handler, made to check certificates by source, to stop on Ctrl-C, and to forgive bad headers."""

import ssl
from collections.abc import Callable, Iterator
from contextlib import suppress
from datetime import UTC, datetime
from functools import cached_property
from typing import Any, cast

from cryptography import x509
from OpenSSL import SSL
from OpenSSL.crypto import X509, X509StoreFlags
from scrapy import Request
from scrapy.core.downloader.handlers import http11
from scrapy.core.downloader.handlers.base import BaseDownloadHandler
from scrapy.crawler import Crawler
from scrapy.http import Response
from twisted.internet.abstract import isIPAddress, isIPv6Address
from twisted.internet.interfaces import IOpenSSLClientConnectionCreator
from twisted.protocols.tls import TLSMemoryBIOProtocol
from twisted.python.failure import Failure
from twisted.web.http_headers import InvalidHeaderName
from twisted.web.iweb import IPolicyForHTTPS
from urllib3.util import ssl_match_hostname
from zope.interface import implementer  # type: ignore[import-untyped]

from sitecrawler.component import CertificatePolicy, Component
from sitecrawler.config.certificates import CertificateError, get_ca_files
from sitecrawler.config.origins import Keyring
from sitecrawler.exceptions import ConfigError
from sitecrawler.extensions.interrupt import get_interrupt_handler
from sitecrawler.extract.urls import escape_url_header, join_url


class HttpHandler(BaseDownloadHandler):
    """Keeps two pools of connections, so that one that was opened unchecked never carries a checked request."""

    def __init__(self, crawler: Crawler) -> None:
        super().__init__(crawler)
        self._interrupt = get_interrupt_handler(crawler)
        self._policy = CertificatePolicy(crawler)
        crawl = Component(crawler).crawl_job
        self._keyring = crawl.keyring if crawl and crawl.config.secrets else None
        self._checked = _PooledHandler(crawler, verify=True)
        self._unchecked = _PooledHandler(crawler, verify=False)

    async def download_request(self, request: Request) -> Response:
        handler = self._checked if self._policy.should_verify(request) else self._unchecked
        async with self._interrupt.interruptible():
            if self._keyring:
                return await _download_unmasked(handler, request, self._keyring)
            return await handler.download_request(request)

    async def close(self) -> None:
        await self._checked.close()
        await self._unchecked.close()


async def _download_unmasked(handler: "_PooledHandler", request: Request, keyring: Keyring) -> Response:
    """Send a crawl's request with its secrets put back, and mask them in the target of a redirect.

    A middleware could not do this: it can change a URL only by scheduling a new request.
    """
    sent = request.replace(url=keyring.unmask(request.url), meta=request.meta | {"verbatim_url": True})
    if referrer := request.headers.get("Referer"):
        sent.headers["Referer"] = keyring.unmask(referrer.decode())
    try:
        response = await handler.download_request(sent)
    finally:
        request.meta.update(sent.meta)
    if location := response.headers.get("Location"):
        target = join_url(sent.url, escape_url_header(location))
        if target and (masked := keyring.mask(target)) != target:
            response.headers["Location"] = masked
    return response


class _PooledHandler(http11.HTTP11DownloadHandler):
    def __init__(self, crawler: Crawler, *, verify: bool) -> None:
        super().__init__(crawler)
        # Scrapy's context has the ciphers and the TLS versions of the settings, and checks nothing.
        self._tls = TlsPolicy(cast(Any, self._contextFactory).getContext, verify=verify)
        self._contextFactory = cast(Any, self._tls)
        # Neither Scrapy nor Twisted has a public way to choose the parser. This is how Scrapy installs its own.
        self._pool._factory = _Factory

    async def download_request(self, request: Request) -> Response:
        if request.url.startswith("https:"):
            _ = self._tls.context  # inside a proxy's tunnel, nothing would catch its error
        try:
            return await super().download_request(request)
        except Exception as error:
            for reason in getattr(error.__cause__ or error, "reasons", ()):
                if isinstance(reason.value, CertificateError):
                    raise reason.value from None
            raise


class _Parser(http11._LenientHTTPClientParser):
    """One header such as "Cache-Control : no-cache" would otherwise fail every page of its site."""

    MAX_LENGTH = 256 * 1024

    def headerReceived(self, name: bytes, value: bytes) -> None:  # noqa: N802
        with suppress(InvalidHeaderName):
            super().headerReceived(name.strip(), value)  # type: ignore[no-untyped-call]


class _Protocol(http11._LenientHTTP11ClientProtocol):
    def request(self, request: Any) -> Any:
        response = super().request(request)
        self._parser.__class__ = _Parser
        return response


class _Factory(http11._LenientHTTP11ClientFactory):
    def buildProtocol(self, addr: Any) -> _Protocol:  # noqa: N802
        return _Protocol(self._quiescentCallback)  # type: ignore[no-untyped-call]


# MERGED middlewares.tls: Checks servers' certificates as the HTTP handler connects, and says in plain words what is
# wrong with one.
#
# Scrapy's own check holds for a whole run, loads the trust store for each connection, and reports every fault of a
# chain as "certificate verify failed".


_CODES = SSL.X509VerificationCodes
_NO_ISSUER = "is from an unknown authority, or the site's chain is missing an intermediate certificate"
_CHAIN_FAULTS = {
    _CODES.ERR_DEPTH_ZERO_SELF_SIGNED_CERT: "is self-signed",
    _CODES.ERR_SELF_SIGNED_CERT_IN_CHAIN: "is from an unknown authority",
    _CODES.ERR_UNABLE_TO_GET_ISSUER_CERT: _NO_ISSUER,
    _CODES.ERR_UNABLE_TO_GET_ISSUER_CERT_LOCALLY: _NO_ISSUER,
    _CODES.ERR_UNABLE_TO_VERIFY_LEAF_SIGNATURE: _NO_ISSUER,
    _CODES.ERR_CERT_HAS_EXPIRED: "is signed by a certificate that has expired",
    _CODES.ERR_CERT_NOT_YET_VALID: "is signed by a certificate that is not yet valid",
}
_DATE_CODES = (_CODES.ERR_CERT_HAS_EXPIRED, _CODES.ERR_CERT_NOT_YET_VALID)
_CODE_NAMES = {code: name.removeprefix("ERR_") for name, code in vars(_CODES).items() if name.startswith("ERR_")}
_NAMES_SHOWN = 3


@implementer(IPolicyForHTTPS)
class TlsPolicy:
    """Gives all its connections one TLS context, which is built for the first of them."""

    def __init__(self, new_context: Callable[[], SSL.Context], *, verify: bool) -> None:
        self._new_context = new_context
        self._verify = verify

    def creatorForNetloc(self, hostname: bytes, port: int) -> "_ConnectionCreator":  # noqa: N802
        return _ConnectionCreator(self.context, hostname.decode("ascii").rstrip("."), verify=self._verify)

    @cached_property
    def context(self) -> SSL.Context:
        """Raises CertificateError if SSL_CERT_FILE is bad."""
        context = self._new_context()
        if self._verify:
            _load_authorities(context)
        return context


@implementer(IOpenSSLClientConnectionCreator)
class _ConnectionCreator:
    def __init__(self, context: SSL.Context, host: str, *, verify: bool) -> None:
        self._context = context
        self._host = host
        self._verify = verify

    def clientConnectionForTLS(self, protocol: TLSMemoryBIOProtocol) -> SSL.Connection:  # noqa: N802
        connection = SSL.Connection(self._context)
        connection.set_app_data(protocol)
        if not (isIPAddress(self._host) or isIPv6Address(self._host)):
            connection.set_tlsext_host_name(self._host.encode("ascii"))
        if self._verify:
            connection.set_verify(SSL.VERIFY_PEER, _ChainCheck(self._host).check)
        return connection


class _ChainCheck:
    """Gathers the faults of one chain. Twisted holds the request back until the handshake has passed."""

    def __init__(self, host: str) -> None:
        self._host = host
        self._faults: list[str] = []
        self._has_seen_the_leaf = False

    def check(self, connection: SSL.Connection, certificate: X509, code: int, depth: int, is_valid: int) -> bool:
        """Take OpenSSL's finding on one certificate. It goes from the root down to the leaf, at depth 0."""
        if depth == 0 and not self._has_seen_the_leaf:
            self._has_seen_the_leaf = True
            self._faults[:0] = _leaf_faults(certificate, self._host)
        is_described = depth == 0 and code in _DATE_CODES and self._faults
        if not is_valid and not is_described:
            self._faults.append(_CHAIN_FAULTS.get(code) or f"is not valid ({_CODE_NAMES.get(code, code)})")
        if self._faults and self._has_seen_the_leaf:
            faults = ", and ".join(dict.fromkeys(self._faults))
            error = CertificateError(f"The certificate of {self._host} {faults}.")
            connection.get_app_data().failVerification(Failure(error))  # type: ignore[no-untyped-call]
            return False
        return True


def _load_authorities(context: SSL.Context) -> None:
    """Trust the system's authorities, or Mozilla's where it has none, and those in SSL_CERT_FILE."""
    try:
        files = get_ca_files()
    except ConfigError as error:
        raise CertificateError(f"{error} Correct it or unset it, so that certificates can be checked.") from None
    for file in files:
        context.load_verify_locations(file, ssl.get_default_verify_paths().capath)
    store = context.get_cert_store()
    assert store is not None
    # So that SSL_CERT_FILE may hold an intermediate, or the site's own certificate.
    store.set_flags(X509StoreFlags.PARTIAL_CHAIN)


def _leaf_faults(leaf: X509, host: str) -> Iterator[str]:
    try:
        certificate = leaf.to_cryptography()
        names = _names_of(certificate)
    except (ValueError, x509.DuplicateExtension, x509.InvalidVersion, x509.UnsupportedGeneralNameType):
        yield "is malformed"
        return
    if certificate.not_valid_after_utc < datetime.now(UTC):
        yield f"expired on {certificate.not_valid_after_utc:%Y-%m-%d}"
    if certificate.not_valid_before_utc > datetime.now(UTC):
        yield f"is not yet valid (it begins on {certificate.not_valid_before_utc:%Y-%m-%d}; check this machine's clock)"
    try:
        ssl_match_hostname.match_hostname({"subjectAltName": tuple(names)}, host)
    except ValueError:
        shown = [repr(name[:100])[1:-1] for _, name in names[:_NAMES_SHOWN]]
        more = ", …" if len(names) > _NAMES_SHOWN else ""
        yield f"is for another name ({', '.join(shown) or 'it gives none'}{more})"


def _names_of(certificate: x509.Certificate) -> list[tuple[str, str]]:
    """Return its alternative names. If it has none, its common name counts, as it does for Python and curl."""
    try:
        names = certificate.extensions.get_extension_for_class(x509.SubjectAlternativeName).value
    except x509.ExtensionNotFound:
        return [("DNS", str(name.value)) for name in certificate.subject.get_attributes_for_oid(x509.OID_COMMON_NAME)]
    addresses = [("IP Address", str(address)) for address in names.get_values_for_type(x509.IPAddress)]
    return [("DNS", name) for name in names.get_values_for_type(x509.DNSName)] + addresses
