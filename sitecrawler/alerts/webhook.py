"""One POST to the webhook, with its failure put into words that hold nothing of the URL."""

import codecs
import ssl
from dataclasses import dataclass
from functools import cache
from typing import TYPE_CHECKING

from sitecrawler.alerts.response_errors import ReportedError, find_reported_error
from sitecrawler.config.certificates import get_ca_files
from sitecrawler.config.services import Webhook
from sitecrawler.exceptions import ConfigError

if TYPE_CHECKING:
    import aiohttp

# Receivers answer so to a body that they dislike or choke on. Another may fare better.
_OF_THE_BODY = (400, 403, 413, 422, 500)
# A longer reply is no error report.
_MOST_REPLY_BYTES = 65_536
_MOST_QUOTED_CHARACTERS = 300


@dataclass(frozen=True, slots=True)
class DeliveryFailure:
    reason: str
    is_a_refusal: bool = False
    # The items may be the cause, but finding out at once costs too much. A later pass sends them one by one.
    is_for_later: bool = False
    is_rate_limit: bool = False


@dataclass(frozen=True, slots=True)
class WebhookClient:
    webhook: Webhook
    user_agent: str
    seconds: float

    async def post(self, body: bytes) -> DeliveryFailure | None:
        # Most runs have nothing to send, and this import would be a good part of their time.
        import aiohttp
        from yarl import URL

        url, headers = URL(self.webhook.url, encoded=True), self.webhook.headers | {"User-Agent": self.user_agent}
        try:
            tls = tls_context() if url.scheme == "https" else None
            async with (
                aiohttp.ClientSession(timeout=aiohttp.ClientTimeout(self.seconds), trust_env=True) as session,
                session.post(url, data=body, headers=headers, allow_redirects=False, ssl=tls or True) as response,
            ):
                error = find_reported_error(await _start_of_body(response))
                return self._rebuff_for(response.status, error) if error else _rebuff_in(response.status)
        except TimeoutError:
            return DeliveryFailure(f"gave no answer in {self.seconds:g} s", is_for_later=True)
        except ConfigError as error:
            return DeliveryFailure(f"cannot have its certificate checked. {error} Correct it or unset it")
        except aiohttp.ClientSSLError as error:
            return DeliveryFailure(explain_tls_error(error.__cause__))
        except aiohttp.ClientConnectorError as error:
            return DeliveryFailure(f"cannot be reached: {error.os_error}")
        except (aiohttp.ClientError, ValueError) as error:  # whose text may quote the URL
            return DeliveryFailure(f"gave no proper answer ({type(error).__name__})", is_a_refusal=True)

    def _rebuff_for(self, status: int, error: ReportedError) -> DeliveryFailure:
        """Decide how to go on after an error in the body. A robot is not asked again at once: it takes 20 a minute."""
        quoted = f"{error.field}: {error.message}" if error.message else error.field
        for secret in sorted(self.webhook.secrets, key=len, reverse=True):
            quoted = quoted.replace(secret, "***")
        quoted = "".join(each if each.isprintable() else " " for each in quoted[:_MOST_QUOTED_CHARACTERS])
        reason = f"answered HTTP {status} with {quoted.rstrip('. ')}"
        if error.is_rate_limit:
            return DeliveryFailure(reason, is_rate_limit=True)
        if error.is_from_a_robot:
            advice = "If it is a chat robot, it takes only its own format: put a receiver that converts in between"
            return DeliveryFailure(f"{reason}. {advice}", is_for_later=True)
        return DeliveryFailure(reason, is_a_refusal=status < 300 or status in _OF_THE_BODY)


async def _start_of_body(response: "aiohttp.ClientResponse") -> bytes:
    """Read as much of the body as an error report could fill. Where the status is enough, read none."""
    import aiohttp

    body = b""
    if not (200 <= response.status < 300 or response.status in _OF_THE_BODY):
        return body
    try:
        while len(body) < _MOST_REPLY_BYTES and (chunk := await response.content.readany()):
            body += chunk
            if body.removeprefix(codecs.BOM_UTF8).lstrip()[:1] not in (b"", b"{"):
                break
    except (TimeoutError, aiohttp.ClientError):
        # Half a JSON object may have been an error. Any other reply is judged by its status.
        if (body.strip() or "json" in response.content_type) and not body.rstrip().endswith(b"}"):
            raise
    return body


def _rebuff_in(status: int) -> DeliveryFailure | None:
    if 200 <= status < 300:
        return None
    if 300 <= status < 400:
        return DeliveryFailure(f"answered HTTP {status}, a redirect. Set SITECRAWLER_WEBHOOK to where it leads")
    return DeliveryFailure(f"answered HTTP {status}", is_a_refusal=status in _OF_THE_BODY)


# MERGED webhook.tls: Checks the webhook's certificate against the authorities that a crawl trusts, and says what is
# wrong with it.


_TRUST = "To trust it, set SSL_CERT_FILE to a PEM file with"
_NO_ISSUER = (
    "is from an unknown authority, or its chain is missing an intermediate certificate. "
    f"{_TRUST} the certificate of its issuer"
)
_OTHER_NAME = "is for another name. Use one of its names in SITECRAWLER_WEBHOOK"
# By OpenSSL's X509_V_ERR codes, for which the ssl module has no names.
_FAULTS = {
    2: _NO_ISSUER,
    9: "is not yet valid. Check this machine's clock",
    10: "has expired, or is signed by one that has. Renew it, or check this machine's clock",
    18: f"is self-signed. {_TRUST} that certificate",
    19: f"is from an unknown authority. {_TRUST} that authority's certificate",
    20: _NO_ISSUER,
    21: _NO_ISSUER,
    62: _OTHER_NAME,
    64: _OTHER_NAME,
}


@cache
def tls_context() -> ssl.SSLContext:
    """Return the context for all requests to the webhook. Raises ConfigError if SSL_CERT_FILE is bad."""
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    for file in get_ca_files():
        context.load_verify_locations(file, ssl.get_default_verify_paths().capath)
    # So that SSL_CERT_FILE may hold an intermediate, or the receiver's own certificate.
    context.verify_flags |= ssl.VERIFY_X509_PARTIAL_CHAIN
    return context


def explain_tls_error(error: BaseException | None) -> str:
    """Return the cause and the cure, as a clause that follows the webhook's name."""
    if isinstance(error, ssl.SSLCertVerificationError):
        return "has a certificate that " + _FAULTS.get(error.verify_code, f"is not valid ({error.verify_message})")
    reason = str(getattr(error, "reason", None) or "no reason given").lower().replace("_", " ")
    return f"failed the TLS handshake ({reason}). Check that it serves https on that port"
