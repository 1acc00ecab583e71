"""The parts of CORS that Chromium cannot enforce here.

Playwright approves every preflight itself, and Chromium does not see the redirects that the crawler follows for it.
"""

from collections.abc import Mapping

from scrapy.http import Response

from sitecrawler.exceptions import PageError

_SIMPLE_METHODS = ("GET", "HEAD", "POST")
_SIMPLE_TYPES = ("application/x-www-form-urlencoded", "multipart/form-data", "text/plain")
# Those that any script may set, and those that the browser sets itself.
_SIMPLE_HEADERS = frozenset(
    "accept accept-encoding accept-language cache-control content-language cookie origin pragma range referer "
    "user-agent".split()
)


class CorsError(PageError):
    """Another origin has not allowed a page's script to make a request, or to read the response."""

    def __init__(self, reason: str = "its server does not allow this page to use it (CORS)") -> None:
        super().__init__(reason)


def preflight_headers(origin: str, method: str, headers: Mapping[str, str]) -> dict[str, str] | None:
    """Return the headers of the OPTIONS request that must precede a cross-origin one, or None if it needs none."""
    names = _unsafe_names(headers)
    if method in _SIMPLE_METHODS and not names:
        return None
    asking = {"accept": "*/*", "origin": origin, "access-control-request-method": method}
    return asking | {"access-control-request-headers": ",".join(names)} if names else asking


def passes_preflight(response: Response, asking: Mapping[str, str], *, with_cookies: bool) -> bool:
    """Tell whether `response` grants all that the preflight with the headers `asking` asked for."""
    methods, names = (_values(response, f"Access-Control-Allow-{kind}") for kind in ("Methods", "Headers"))

    def grants(allowed: set[str], wanted: str) -> bool:
        return wanted.lower() in allowed or ("*" in allowed and not with_cookies)

    method = asking["access-control-request-method"]
    return (
        200 <= response.status < 300
        and may_read(response, asking["origin"], with_cookies=with_cookies)
        and (method in _SIMPLE_METHODS or grants(methods, method))
        and all(grants(names, name) for name in asking.get("access-control-request-headers", "").split(",") if name)
    )


def may_read(response: Response, origin: str, *, with_cookies: bool) -> bool:
    """Tell whether `response` allows the scripts of another `origin` to read it."""
    allowed = _values(response, "Access-Control-Allow-Origin")
    if with_cookies:
        return allowed == {origin} and _values(response, "Access-Control-Allow-Credentials") == {"true"}
    return allowed in ({origin}, {"*"})


def _unsafe_names(headers: Mapping[str, str]) -> list[str]:
    names = {name for name in headers if name not in _SIMPLE_HEADERS and not name.startswith("sec-")}
    if headers.get("content-type", "").partition(";")[0].strip().lower() in _SIMPLE_TYPES:
        names.remove("content-type")
    return sorted(names)


def _values(response: Response, name: str) -> set[str]:
    text = b",".join(response.headers.getlist(name)).decode("latin-1")
    return {value.strip().lower() for value in text.split(",")}
