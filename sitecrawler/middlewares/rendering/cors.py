"""Decides by the rules of CORS whether a page's script may send a request to another origin, and read the response."""

from collections.abc import Mapping

from scrapy.http import Response

from sitecrawler.exceptions import PageError

_SIMPLE_METHODS = ("GET", "HEAD", "POST")
_SIMPLE_CONTENT_TYPES = ("application/x-www-form-urlencoded", "multipart/form-data", "text/plain")
# These need no preflight, because any script may set them or the browser sets them itself.
_SIMPLE_HEADERS = frozenset(
    "accept accept-encoding accept-language cache-control content-language cookie origin pragma range referer "
    "user-agent".split()
)


class CorsError(PageError):
    """Raised when another origin does not allow a page's script to make a request, or to read the response."""

    def __init__(self, reason: str = "its server does not allow this page to use it (CORS)") -> None:
        super().__init__(reason)


def build_preflight_headers(origin: str, method: str, headers: Mapping[str, str]) -> dict[str, str] | None:
    """Return the headers of the OPTIONS request that must precede a cross-origin request, or None if it needs none."""
    names = {name for name in headers if name not in _SIMPLE_HEADERS and not name.startswith("sec-")}
    if headers.get("content-type", "").partition(";")[0].strip().lower() in _SIMPLE_CONTENT_TYPES:
        names.remove("content-type")
    if method in _SIMPLE_METHODS and not names:
        return None
    preflight_headers = {"accept": "*/*", "origin": origin, "access-control-request-method": method}
    if names:
        preflight_headers["access-control-request-headers"] = ",".join(sorted(names))
    return preflight_headers


def passes_preflight(response: Response, preflight_headers: Mapping[str, str], *, with_cookies: bool) -> bool:
    """Return True if the response to a preflight allows the origin, method and headers that it asked for.

    The status must be 2xx. If the request is to be sent `with_cookies`, a wildcard allows nothing.
    """

    def allows(header: str, value: str) -> bool:
        allowed = _get_header_values(response, header)
        return value.lower() in allowed or ("*" in allowed and not with_cookies)

    method = preflight_headers["access-control-request-method"]
    names = preflight_headers.get("access-control-request-headers", "").split(",")
    return (
        200 <= response.status < 300
        and allows_origin(response, preflight_headers["origin"], with_cookies=with_cookies)
        and (method in _SIMPLE_METHODS or allows("Access-Control-Allow-Methods", method))
        and all(allows("Access-Control-Allow-Headers", name) for name in names if name)
    )


def allows_origin(response: Response, origin: str, *, with_cookies: bool) -> bool:
    """Return True if the CORS headers of `response` let the scripts of another `origin` read it.

    For a request `with_cookies`, they must name the origin, not "*", and must also allow credentials.
    """
    allowed = _get_header_values(response, "Access-Control-Allow-Origin")
    if with_cookies:
        return allowed == {origin} and _get_header_values(response, "Access-Control-Allow-Credentials") == {"true"}
    return allowed in ({origin}, {"*"})


def _get_header_values(response: Response, name: str) -> set[str]:
    text = b",".join(response.headers.getlist(name)).decode("latin-1")
    return {value.strip().lower() for value in text.split(",")}
