"""Judges by names and values what is a credential, and what is only a section's name or a record's id."""

import re
from urllib.parse import unquote

STARS = "***"
# It runs to the last @, because people paste passwords without escaping them.
_LOGIN = re.compile(r"(?<=://)(?P<user>[^\s/:\[]*):(?!\d+[/?#])\S+@")
# A value with a brace is a placeholder.
QUERY_PARAMETER = re.compile(r"""(?<=[?&])([\w.%\[\]-]+)=([^&#\s"'{}]+)(?![^&#\s"'])""")


def redact_urls(text: str) -> str:
    """Put stars for the passwords and the well-known credentials of any URLs in a message."""

    def starred(found: re.Match[str]) -> str:
        is_masked = found[2].startswith((STARS, "$%7B"))
        is_secret = not is_masked and is_credential_parameter(unquote(found[1]), unquote(found[2]))
        return f"{found[1]}={STARS}" if is_secret else found[0]

    text = QUERY_PARAMETER.sub(starred, text)
    return _LOGIN.sub(r"\g<user>:***@", text) if "@" in text else text


# Parameters that hold a credential wherever they occur. Their names are compared without case or punctuation.
_CREDENTIAL_PARAMETER = re.compile(
    r"(?:x|my)?(?:(?:access|api|app|auth|authorization|bearer|feed|id|oauth2?|personal|private|refresh|rss|security"
    r"|session|user|ws)token"
    r"|(?:access|api|app|auth|consumer|developer|feed|pass|private|rss|secret|service|subscription|user)key"
    r"|(?:api|app|client|consumer|corp|feed)?secret|pass(?:word|wd)|pwd|jwt)"
)
# With a code for a value, these endings are as sure, whatever stands before them.
_CREDENTIAL_ENDING = re.compile(
    r"(?:secret|passw(?:or)?d|(?:access|api|auth|refresh|security)token|(?:access|api|secret)key(?:id)?)$"
)
_NAME_PART = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+")
# A word of a name that speaks for a credential. Sites also use these for the id of a record or of a shared link.
_CREDENTIAL_WORD = re.compile(
    r".*(?:token|secret|signature|credential|passw(?:or)?d|apikey|accesskey).*|.*key"
    r"|o?auth(?:code|orization)?|pass(?:code|phrase)?|pwd|jwt|hmac|sign?|ak|sk"
)
# Names that have such a word, but stand for a place in a list, a search or a record.
_OTHER_MEANING = re.compile(
    r"(?:page|paging|pagination|next|prev|previous|cursor|continuation|continue|resumption|scroll|sync)(?:token|key)$"
    r"|(?:search|query|sort|order|filter|start|primary|row|record|item|doc|document|article|news|notice|project"
    r"|category|channel|column|menu|topic)key$|keywords?$|^key(?:id|no|name)$"
)
_HINT = re.compile(r"key(?!word)|token|secret|pass|pwd|auth(?!or(?!iz))|sign?(?:ature)?\b|cred|cookie", re.IGNORECASE)
_WORD = r"(?:[A-Z]{1,15}|[A-Z]?[a-z]{1,15}|\d{1,10})"
_WORDS = re.compile(rf"{_WORD}(?:[ ,./:_+-]+{_WORD})*")
_FOLDER = re.compile(r"(?:[A-Z]?[a-z]{2,15}|\d{1,6}|[_/-]){1,3}")
_SHORTEST_KEY, _LONGEST_ID = 12, 7


def is_ordinary(value: str) -> bool:
    """Tell whether a value is made of words and numbers, so that pages may hold it by chance."""
    return not value.isascii() or "://" in value or bool(_WORDS.fullmatch(value.strip("/")))


def is_password(field: str) -> bool:
    return bool(re.search("pass|pwd|^pw$|^mm$|mima|密码|secret", field, re.IGNORECASE))


def is_named_like_a_credential(*names: str) -> bool:
    return any(_HINT.search(name) for name in names)


def is_like_a_key(value: str) -> bool:
    """Tell whether a value is one long code, and not a search term or a record's number."""
    if len(value) < _SHORTEST_KEY or not value.isascii() or " " in value or "://" in value:
        return False
    is_mixed = any(map(str.isalpha, value)) and any(map(str.isdigit, value))
    return is_mixed or not is_ordinary(value) or is_named_like_a_credential(value)


def is_like_a_folder(value: str) -> bool:
    """Tell whether a part of a path reads like a section's name, such as news, PressReleases or col1234."""
    return is_ordinary(value) or bool(_FOLDER.fullmatch(value) and not is_named_like_a_credential(value))


def is_credential_name(name: str) -> bool:
    """Tell whether a name has a word such as key or token, and is not that of a page token, a search or a record."""
    has_the_word = any(_CREDENTIAL_WORD.fullmatch(word.lower()) for word in _NAME_PART.findall(name))
    return has_the_word and not _OTHER_MEANING.search(_bare(name))


def is_credential_parameter(name: str, value: str) -> bool:
    """Tell whether `name=value`, in a URL that the user has written, may be a credential, and so is to be masked."""
    if is_surely_a_credential(name, value):
        return True
    if _bare(name) == "token":
        return bool(value) and not (value.isdecimal() and len(value) <= _LONGEST_ID)
    is_a_phrase = "+" in value and is_ordinary(value)
    return is_like_a_key(value) and not is_a_phrase and is_credential_name(name)


def is_surely_a_credential(name: str, value: str) -> bool:
    """Tell whether `name=value` is a credential, and cannot be the id of a record."""
    if _CREDENTIAL_PARAMETER.fullmatch(_bare(name)):
        return bool(value)
    return is_like_a_key(value) and bool(_CREDENTIAL_ENDING.search(_bare(name)))


def _bare(name: str) -> str:
    return re.sub(r"[\W_]", "", name.lower())
