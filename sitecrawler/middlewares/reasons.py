"""Says in a user's words why a URL failed."""

import re

from scrapy import exceptions
from scrapy.core.downloader.handlers.http11 import TunnelError
from scrapy.settings import BaseSettings
from scrapy.utils.response import response_status_message
from twisted.python.failure import Failure

from sitecrawler.errors import PageError
from sitecrawler.extract.layout import tidy
from sitecrawler.frontier.scope import Refusal
from sitecrawler.unanswered import Skipped


def http_error(status: int) -> PageError:
    return PageError(f"HTTP {response_status_message(status)}", status, transient=status >= 500 or status in (408, 429))


def explain(error: BaseException, settings: BaseSettings, allowance: int = 1) -> PageError:
    """`allowance` is how many times the limits of size and time the request had."""
    match error:
        case PageError():
            return error
        case Skipped(refusal=Refusal.NOT_A_PAGE):
            return PageError("not an HTML page")
        case exceptions.DownloadCancelledError():
            return _too_large(settings, allowance)
        case exceptions.IgnoreRequest():
            return (
                _too_large(settings, allowance)
                if "DOWNLOAD_MAXSIZE" in str(error)
                else PageError(str(error) or "ignored")
            )
        case exceptions.DownloadTimeoutError():
            reason = f"timed out after {settings.getfloat('DOWNLOAD_TIMEOUT') * allowance:g} s (DOWNLOAD_TIMEOUT)"
        case exceptions.DownloadConnectionRefusedError():
            reason = "connection refused"
        case exceptions.CannotResolveHostError():
            reason = "the host name does not resolve"
        case exceptions.ResponseDataLossError():
            reason = "the response was cut short"
        case exceptions.DownloadFailedError():
            reason = f"the connection failed: {_first_cause(error)}"
        case TunnelError() if answer := re.search(r"proxy (\S+) \[\{'status': (\d+)", str(error)):
            reason = f"the proxy {answer[1]} answered {http_error(int(answer[2]))}"
        case _:
            reason = f"{type(error).__name__}: {error}"
    return PageError(tidy(reason)[:300], transient=True)


def _too_large(settings: BaseSettings, allowance: int) -> PageError:
    return PageError(f"larger than {settings.getint('DOWNLOAD_MAXSIZE') * allowance:,} bytes (DOWNLOAD_MAXSIZE)")


def _first_cause(error: BaseException) -> str:
    causes: list[Failure] = getattr(error.__cause__, "reasons", [])
    return causes[0].getErrorMessage() if causes else str(error)
