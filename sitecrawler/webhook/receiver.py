"""One POST to the webhook, with its failure put into words that hold nothing of the URL."""

from dataclasses import dataclass

from sitecrawler.config.webhook import Webhook

# Receivers answer so to a body that they dislike or choke on. Another may fare better.
_OF_THE_BODY = (400, 403, 413, 422, 500)


@dataclass(frozen=True, slots=True)
class Rebuff:
    reason: str
    is_a_refusal: bool = False
    is_a_timeout: bool = False


@dataclass(frozen=True, slots=True)
class Receiver:
    webhook: Webhook
    user_agent: str
    seconds: float

    async def post(self, body: bytes) -> Rebuff | None:
        # Most runs have nothing to send, and this import would be a good part of their time.
        import aiohttp
        from yarl import URL

        url, headers = URL(self.webhook.url, encoded=True), self.webhook.headers | {"User-Agent": self.user_agent}
        try:
            async with (
                aiohttp.ClientSession(timeout=aiohttp.ClientTimeout(self.seconds), trust_env=True) as session,
                session.post(url, data=body, headers=headers, allow_redirects=False) as response,
            ):
                return _rebuff_in(response.status)
        except TimeoutError:
            return Rebuff(f"gave no answer in {self.seconds:g} s", is_a_timeout=True)
        except aiohttp.ClientConnectorError as error:
            return Rebuff(f"cannot be reached: {error.os_error}")
        except (aiohttp.ClientError, ValueError) as error:  # whose text may quote the URL
            return Rebuff(f"gave no proper answer ({type(error).__name__})", is_a_refusal=True)


def _rebuff_in(status: int) -> Rebuff | None:
    if 200 <= status < 300:
        return None
    if 300 <= status < 400:
        return Rebuff(f"answered HTTP {status}, a redirect. Set SITECRAWLER_WEBHOOK to where it leads")
    return Rebuff(f"answered HTTP {status}", is_a_refusal=status in _OF_THE_BODY)
