"""Turns a URL into a valid IRI (RFC 3987), as Atom requires of ids and links. A valid one is left as it is."""

import re
from urllib.parse import quote

# These are RFC 3987's `ucschar`, less the bidirectional controls, which it forbids or which the templates replace.
_NON_ASCII = "\xa0-\u200d\u2010-\u2029\u202f-\u2065\u206a-\ud7ff\uf900-\ufdcf\ufdf0-\uffef" + "".join(
    f"{chr(plane << 16)}-{chr(plane << 16 | 0xFFFD)}" for plane in range(1, 14)
)
_ALLOWED = rf"A-Za-z0-9\-._~!$&'()*+,;=%{_NON_ASCII}"
_STRAY_PERCENT = "%(?![0-9A-Fa-f]{2})"
_INVALID_IN_HOST = re.compile(f"{_STRAY_PERCENT}|[^{_ALLOWED}]")
_INVALID_IN_LOGIN = re.compile(f"{_STRAY_PERCENT}|[^{_ALLOWED}:]")
_INVALID_IN_PATH = re.compile(f"{_STRAY_PERCENT}|[^{_ALLOWED}:@/?]")
_PARTS = re.compile(
    r"""(?P<scheme>[A-Za-z][A-Za-z0-9+.-]*:)
    (?://(?:(?P<login>[^/?#]*)@)?(?:(?P<ipv6>\[[0-9A-Fa-f:.]+\])|(?P<host>[^/?#]*?))(?P<port>:[0-9]*)?(?=[/?#]|\Z))?
    (?P<path>[^#]*)(?:\#(?P<fragment>.*))?""",
    re.VERBOSE | re.DOTALL,
)


def to_iri(url: str) -> str | None:
    """Percent-encode each character of `url` that an IRI may not have in its place. Return None if it has no scheme."""
    if not (parts := _PARTS.fullmatch(url)):
        return None
    iri = parts["scheme"]
    if parts["ipv6"] or parts["host"] is not None:
        login = "" if parts["login"] is None else f"{_escape(_INVALID_IN_LOGIN, parts['login'])}@"
        iri += f"//{login}{parts['ipv6'] or _escape(_INVALID_IN_HOST, parts['host'])}{parts['port'] or ''}"
    iri += _escape(_INVALID_IN_PATH, parts["path"])
    return iri if parts["fragment"] is None else f"{iri}#{_escape(_INVALID_IN_PATH, parts['fragment'])}"


def _escape(invalid: re.Pattern[str], text: str) -> str:
    return invalid.sub(lambda match: quote(match[0], safe="", errors="surrogatepass"), text)
