"""Recognizes credentials in URL parameters, form fields and headers, and redacts them from messages.

Every list of words that marks a credential is here. The rules differ in strictness because their mistakes differ in
cost: a missed token is leaked, and a record's id that is taken for a token makes two URLs look like one.
"""

import re
from collections.abc import Iterable
from urllib.parse import unquote

STARS = "***"
# Matches name=value in a query, except where the value has a brace and so is a placeholder.
QUERY_PARAMETER = re.compile(r"""(?<=[?&])([\w.%\[\]-]+)=([^&#\s"'{}]+)(?![^&#\s"'])""")
# The login runs to the last @, because people paste passwords without escaping them.
URL_LOGIN = re.compile(r"(?<=://)(?P<user>[^\s/:\[]*):(?!\d+[/?#])\S+@")

# These parameters hold a credential whatever their value. Names are compared without case or punctuation.
_CERTAIN_NAME = re.compile(
    r"(?:x|my)?(?:(?:access|api|app|auth|authorization|bearer|feed|id|oauth2?|personal|private|refresh|rss|security"
    r"|session|user|ws)token"
    r"|(?:access|api|app|auth|consumer|developer|feed|pass|private|rss|secret|service|subscription|user)key"
    r"|(?:api|app|client|consumer|corp|feed)?secret|pass(?:word|wd)|pwd|jwt)"
)
# Parameters with these endings hold a credential if their value looks like a key.
_CERTAIN_SUFFIX = re.compile(
    r"(?:secret|passw(?:or)?d|(?:access|api|auth|refresh|security)token|(?:access|api|secret)key(?:id)?)$"
)
# These words in a name suggest a credential, but sites also use them for the id of a record or of a shared link.
_LIKELY_WORD = re.compile(
    r".*(?:token|secret|signature|credential|passw(?:or)?d|apikey|accesskey).*|.*key"
    r"|o?auth(?:code|orization)?|pass(?:code|phrase)?|pwd|jwt|hmac|sign?|ak|sk"
)
# These names contain such a word, but stand for a pagination cursor, a search or a record.
_HARMLESS_NAME = re.compile(
    r"(?:page|paging|pagination|next|prev|previous|cursor|continuation|continue|resumption|scroll|sync)(?:token|key)$"
    r"|(?:search|query|sort|order|filter|start|primary|row|record|item|doc|document|article|news|notice|project"
    r"|category|channel|column|menu|topic)key$|keywords?$|^key(?:id|no|name)$"
)
_HINT = re.compile(r"key(?!word)|token|secret|pass|pwd|auth(?!or(?!iz))|sign?(?:ature)?\b|cred|cookie", re.IGNORECASE)
_PASSWORD_FIELD = re.compile("pass|pwd|^pw$|^mm$|mima|密码|secret", re.IGNORECASE)
_LOGIN_HEADER = re.compile("cookie|auth|token|key|secret|session", re.IGNORECASE)
_PUBLIC_HEADER = re.compile(
    "accept|cache-control|connection|dnt|from|pragma|proxy-|sec-|upgrade-insecure-requests|user-agent", re.IGNORECASE
)

_WORD_IN_NAME = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+")
_WORD = r"(?:[A-Z]{1,15}|[A-Z]?[a-z]{1,15}|\d{1,10})"
_WORDS = re.compile(rf"{_WORD}(?:[ ,./:_+-]+{_WORD})*")
_SECTION_NAME = re.compile(r"(?:[A-Z]?[a-z]{2,15}|\d{1,6}|[_/-]){1,3}")
_MIN_KEY_LENGTH = 12
_MAX_ID_LENGTH = 7


def redact_urls(text: str) -> str:
    """Replace the passwords and credential parameters of all URLs in a message with stars."""

    def redact_parameter(match: re.Match[str]) -> str:
        name, value = match.groups()
        is_masked = value.startswith((STARS, "$%7B"))
        if not is_masked and is_credential_parameter(unquote(name), unquote(value)):
            return f"{name}={STARS}"
        return match[0]

    text = QUERY_PARAMETER.sub(redact_parameter, text)
    return URL_LOGIN.sub(rf"\g<user>:{STARS}@", text) if "@" in text else text


def is_credential_parameter(name: str, value: str) -> bool:
    """Return True if `name=value`, in a URL that the user wrote, may be a credential and so must be masked.

    That is so for a name such as "api_key", for "token" unless its value is a short number, and for any other name with
    a word such as "key" or "sign" if its value is one long code.
    """
    if is_certain_credential(name, value):
        return True
    if _normalize_name(name) == "token":
        return bool(value) and not (value.isdecimal() and len(value) <= _MAX_ID_LENGTH)
    is_phrase = "+" in value and is_plain_text(value)
    return looks_like_api_key(value) and not is_phrase and is_credential_name(name)


def is_certain_credential(name: str, value: str) -> bool:
    """Return True if `name=value` is a credential, and cannot be the id of a record.

    A name such as "access_token" needs only a value. One that merely ends that way needs a long code as its value.
    """
    if _CERTAIN_NAME.fullmatch(_normalize_name(name)):
        return bool(value)
    return looks_like_api_key(value) and bool(_CERTAIN_SUFFIX.search(_normalize_name(name)))


def is_credential_name(name: str) -> bool:
    """Return True if a name has a word such as "key" or "token", and is no harmless name such as "pageToken"."""
    has_word = any(_LIKELY_WORD.fullmatch(word.lower()) for word in _WORD_IN_NAME.findall(name))
    return has_word and not _HARMLESS_NAME.search(_normalize_name(name))


def hints_at_credential(text: str) -> bool:
    """Return True if the text contains "key", "pass", "auth" or the like, even inside a longer word."""
    return bool(_HINT.search(text))


def is_password_field(name: str) -> bool:
    """Return True if a login form's field of this name takes the password."""
    return bool(_PASSWORD_FIELD.search(name))


def has_login_header(names: Iterable[str]) -> bool:
    """Return True if one of these request headers authenticates the client, as Cookie and Authorization do."""
    return any(_LOGIN_HEADER.search(name) for name in names)


def is_public_header(name: str) -> bool:
    """Return True if a request header only describes the client, as Accept does. Any other may hold a secret."""
    return bool(_PUBLIC_HEADER.match(name))


def is_plain_text(value: str) -> bool:
    """Return True if a value is words and numbers, non-ASCII text or a URL, which a page may contain by chance."""
    return not value.isascii() or "://" in value or bool(_WORDS.fullmatch(value.strip("/")))


def looks_like_api_key(value: str) -> bool:
    """Return True if a value looks like an API key, and not like a search term or a record's number.

    It must be 12 or more ASCII characters, with no space and no URL. Plain words or digits count only if they mix
    letters with digits, or contain a word such as "secret".
    """
    if len(value) < _MIN_KEY_LENGTH or not value.isascii() or " " in value or "://" in value:
        return False
    has_letters_and_digits = any(map(str.isalpha, value)) and any(map(str.isdigit, value))
    return has_letters_and_digits or not is_plain_text(value) or hints_at_credential(value)


def looks_like_section(segment: str) -> bool:
    """Return True if a URL path segment reads like a site's section, such as news, PressReleases or col1234."""
    return is_plain_text(segment) or bool(_SECTION_NAME.fullmatch(segment) and not hints_at_credential(segment))


def _normalize_name(name: str) -> str:
    return re.sub(r"[\W_]", "", name.lower())
