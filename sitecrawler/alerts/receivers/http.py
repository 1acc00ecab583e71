"""Posts one request to a receiver, and explains a failure without quoting the URL, which may hold a token."""

import codecs
import ssl
from dataclasses import dataclass
from functools import cache
from typing import TYPE_CHECKING

from sitecrawler.alerts.receivers.base import DEFAULT_RETRY_SECONDS, Answer, Outcome, SendOptions
from sitecrawler.alerts.receivers.private_addresses import private_addresses
from sitecrawler.config.certificates import TRUST_FAULTS, load_trusted_cas
from sitecrawler.config.services import Webhook
from sitecrawler.exceptions import ConfigError

if TYPE_CHECKING:
    import aiohttp

# Receivers give these statuses to a body that they reject or cannot process, so another body may succeed.
_REJECTION_STATUSES = (400, 403, 413, 422, 500)
# A longer response body is not an error report.
_MAX_RESPONSE_BYTES = 65_536
_MAX_RETRY_SECONDS = 3600
_WRONG_NAME = "is for another name. Use one of its names in the URL"
# These are keyed by OpenSSL's X509_V_ERR codes, for which the ssl module has no names.
_CERTIFICATE_FAULTS = {
    9: "is not yet valid. Check this machine's clock",
    10: "has expired, or is signed by one that has. Renew it, or check this machine's clock",
    62: _WRONG_NAME,
    64: _WRONG_NAME,
}
_CERTIFICATE_TO_TRUST = {18: "that certificate", 19: "that authority's certificate"}


@dataclass(frozen=True, slots=True)
class ReceiverResponse:
    """Holds the status of a receiver's response, the start of its body, and the wait that it asks for if throttled."""

    status: int
    body: bytes
    retry_after_seconds: float

    @property
    def is_success(self) -> bool:
        return 200 <= self.status < 300

    def judge_by_status(self) -> Answer:
        """Return the answer that the status alone gives."""
        reason = f"answered HTTP {self.status}"
        if self.is_success:
            return Answer(Outcome.ACCEPTED, reason)
        if self.status == 429:
            return Answer(Outcome.THROTTLED, reason, self.retry_after_seconds)
        if 300 <= self.status < 400:
            return Answer(Outcome.DOWN, f"{reason}, a redirect. Use the URL that it leads to")
        return Answer(Outcome.REFUSED if self.status in _REJECTION_STATUSES else Outcome.DOWN, reason)


class NoResponseError(Exception):
    """Says that a request got no HTTP response. Its `answer` says why."""

    def __init__(self, reason: str, outcome: Outcome = Outcome.DOWN, *, split_later: bool = False) -> None:
        super().__init__(reason)
        self.answer = Answer(outcome, reason, split_later=split_later)


async def post(webhook: Webhook, body: str, options: SendOptions) -> ReceiverResponse:
    """Post a JSON body, following no redirect. Raise NoResponseError if no response comes."""
    # Most runs have nothing to send, and these imports would take a good part of their time.
    import aiohttp
    from yarl import URL

    headers = webhook.headers | {"User-Agent": options.user_agent}
    timeout = aiohttp.ClientTimeout(options.timeout_seconds)
    try:
        url = URL(webhook.url, encoded=True)
        tls = get_tls_context() if url.scheme == "https" else None
        with private_addresses(allowed=options.allow_private):
            async with (
                aiohttp.ClientSession(timeout=timeout, headers=headers, trust_env=True) as session,
                session.post(url, data=body.encode(), allow_redirects=False, ssl=tls or True) as response,
            ):
                return ReceiverResponse(
                    response.status, await _read_start_of_body(response), _get_retry_after(response)
                )
    except TimeoutError:
        raise NoResponseError(f"gave no answer in {options.timeout_seconds:g} s", split_later=True) from None
    except ConfigError as error:
        raise NoResponseError(f"cannot have its certificate checked. {error} Correct it or unset it") from None
    except aiohttp.ClientSSLError as error:
        raise NoResponseError(_explain_tls_error(error.__cause__)) from None
    except aiohttp.ClientConnectorError as error:
        raise NoResponseError(f"cannot be reached: {error.os_error}") from None
    except (aiohttp.ClientError, ValueError) as error:
        # Only the type is shown, because the error's text may quote the URL.
        raise NoResponseError(f"gave no proper answer ({type(error).__name__})", Outcome.REFUSED) from None


@cache
def get_tls_context() -> ssl.SSLContext:
    """Return a TLS context that trusts the same authorities as a crawl. Raise ConfigError if SSL_CERT_FILE is bad."""
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    load_trusted_cas(context.load_verify_locations)
    # This lets SSL_CERT_FILE hold an intermediate, or the receiver's own certificate.
    context.verify_flags |= ssl.VERIFY_X509_PARTIAL_CHAIN
    return context


async def _read_start_of_body(response: "aiohttp.ClientResponse") -> bytes:
    """Read about 64 KiB of the body at most, to look for a JSON error report, and stop early if it is no JSON object.

    Return b"" unless the status is 2xx or may reject the posted body. A read error is raised only if it cuts JSON
    short.
    """
    import aiohttp

    body = b""
    if not (200 <= response.status < 300 or response.status in _REJECTION_STATUSES):
        return body
    try:
        while len(body) < _MAX_RESPONSE_BYTES and (chunk := await response.content.readany()):
            body += chunk
            if body.removeprefix(codecs.BOM_UTF8).lstrip()[:1] not in (b"", b"{"):
                break
    except (TimeoutError, aiohttp.ClientError):
        # A truncated JSON object may have been an error report. Any other response is judged by its status.
        if (body.strip() or "json" in response.content_type) and not body.rstrip().endswith(b"}"):
            raise
    return body


def _get_retry_after(response: "aiohttp.ClientResponse") -> float:
    seconds = response.headers.get("Retry-After", "")
    return min(float(seconds), _MAX_RETRY_SECONDS) if seconds.isdecimal() else DEFAULT_RETRY_SECONDS


def _explain_tls_error(error: BaseException | None) -> str:
    """Return the cause and the cure of a TLS error, as a clause that follows the receiver's label."""
    if not isinstance(error, ssl.SSLCertVerificationError):
        reason = str(getattr(error, "reason", None) or "no reason given").lower().replace("_", " ")
        return f"failed the TLS handshake ({reason}). Check that it serves https on that port"
    code = error.verify_code
    if code in TRUST_FAULTS:
        certificate = _CERTIFICATE_TO_TRUST.get(code, "the certificate of its issuer")
        fault = f"{TRUST_FAULTS[code]}. To trust it, set SSL_CERT_FILE to a PEM file with {certificate}"
    else:
        fault = _CERTIFICATE_FAULTS.get(code, f"is not valid ({error.verify_message})")
    return f"has a certificate that {fault}"
