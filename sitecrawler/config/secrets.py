"""Replaces the secrets of a list or a crawl with placeholders such as `${KEY}` in records, messages and logs.

Masking applies to stored text, covers only credentials, and can be undone. Redacting applies to messages, and also
covers passwords and the values of other variables.
"""

import hashlib
import logging
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from urllib.parse import unquote

from sitecrawler.credentials import (
    QUERY_PARAMETER,
    STARS,
    is_certain_credential,
    is_credential_parameter,
    is_plain_text,
)

_HASH_TAG = re.compile(r"_([0-9A-F]{6})\}$")
_WORD_START = r"(?:(?<![A-Za-z0-9])|(?<=%[0-9A-Fa-f]{2}))"
_VALUE_END = r"(?![\w~+-]|%(?!2[36Ff]|3[Ff])|\.\w)"


@dataclass(frozen=True)
class Secret:
    """Holds a secret value, the placeholder that replaces it, and the text around it in its URL or form ("key=")."""

    value: str
    placeholder: str
    # The value as it is written in a URL. This is empty for a password, which is never put into one.
    url_form: str = ""
    # The text around the value in its URL or form, such as "key=". A short value is recognized only by this context.
    before: str = ""
    after: str = ""
    # False for a variable that only picks a site's section. That is redacted in messages, but not masked in records.
    is_credential: bool = True
    # The URL in which the user wrote the value, if that URL is absolute.
    url: str = ""
    # True if only the parameter's name suggests a credential. Sites also take a search term as `key`.
    may_be_search_term: bool = False
    # True if the value certainly authenticates the user. A code that may be a record's id makes no site private.
    grants_access: bool = False

    @property
    def is_distinctive(self) -> bool:
        """Return True for a credential that is safe to replace even where no text such as "key=" precedes it.

        That takes 4 characters, or 8 for ordinary words, which must also not be a possible search term.
        """
        if is_plain_text(self.value):
            return self.is_credential and not self.may_be_search_term and len(self.value) >= 8
        return self.is_credential and len(self.value) >= 4

    @cached_property
    def literal_part(self) -> str:
        """Return the value's longest run of letters and digits. No escaping changes it, so it is a quick prefilter."""
        return str(max(re.split("[^A-Za-z0-9]", self.value), key=len))

    def mask(self, text: str) -> str:
        """Replace the value with its placeholder in `text`, however it is percent-encoded.

        A value that might occur by chance is replaced only after the text that preceded it in the config, as in "key=".
        """
        if self.literal_part not in text:
            return text
        return self._pattern.sub(lambda match: match[1] + self.placeholder, text)

    def unmask(self, text: str) -> str:
        """Replace the placeholder with the value as it is written in a URL. A password is never put back."""
        if not self.url_form or "$" not in text:
            return text
        escaped = self.placeholder.replace("{", "%7B").replace("}", "%7D")
        return text.replace(self.placeholder, self.url_form).replace(escaped, self.url_form)

    @cached_property
    def _pattern(self) -> re.Pattern[str]:
        """Return a regex for the occurrences to replace. Group 1 is any prefix, such as "key=", which is kept."""
        value = _build_regex(self.value)
        contexts = []
        if self.before:
            before = _build_regex(self.before.removesuffix("="))
            if self.before.endswith("="):
                before = f'{_WORD_START}{before}(?:=|%3[Dd]|": ?")'
            end = f"(?={_build_regex(self.after)})" if self.after else _VALUE_END
            contexts.append(f"{before}(?={value}{end})")
        if self.is_distinctive:
            if len(self.value) < 6:  # A very short value counts only as a word in prose, and not within a URL.
                contexts.append(rf"(?<![\w/=.%?&#~+-])(?={value}(?![\w/=-]|\.\w))")
            elif len(self.value) < 8 or is_plain_text(self.value):  # This counts only as a whole word.
                contexts.append(f"{_WORD_START}(?={value}(?![A-Za-z0-9]))")
            else:  # A long code counts anywhere.
                contexts = [""]
        return re.compile(f"({'|'.join(contexts) if contexts else '(?!)'}){value}", re.ASCII)


class Secrets:
    """Holds the tokens, passwords and other secret values of one list or crawl, and replaces them in text."""

    def __init__(self, secrets: Iterable[Secret] = ()) -> None:
        distinct = dict.fromkeys(secret for secret in secrets if secret.value)
        # The longest go first, because one value may be a part of another, or of the context before it.
        self._all = sorted(distinct, key=lambda secret: len(secret.before + secret.value), reverse=True)
        self.credentials = [secret for secret in self._all if secret.is_credential and secret.url_form]

    def __iter__(self) -> Iterator[Secret]:
        return iter(self._all)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Secrets) and self._all == other._all

    def __bool__(self) -> bool:
        return bool(self._all)

    @property
    def grants_access(self) -> bool:
        """Return True if any secret is certainly a credential, which makes the pages fetched with it private."""
        return any(secret.grants_access for secret in self._all)

    def mask(self, text: str) -> str:
        """Replace each credential, except passwords, with its placeholder, for text that is stored.

        Different URLs stay different, and `unmask` reverses it.
        """
        for secret in self.credentials:
            text = secret.mask(text)
        return text

    def redact(self, text: str) -> str:
        """Replace every secret with its placeholder, passwords and other variables included, for a message."""
        for secret in self._all:
            text = secret.mask(text)
        return text

    def unmask(self, text: str) -> str:
        """Replace placeholders with their credentials, to compare text with a page.

        For a request's URL use `UrlMasker`, which checks that the site may receive them.
        """
        for secret in self.credentials:
            text = secret.unmask(text)
        return text

    def mask_name(self, name: str) -> str:
        """Replace each credential in a list's name with stars, since a config would expand a placeholder again."""
        for secret in self.credentials:
            tag = _HASH_TAG.search(secret.placeholder)
            name = replace(secret, placeholder=STARS + (tag[1].lower() if tag else "")).mask(name)
        return name

    def with_url(self, url: str, *, tagged: bool = False) -> "Secrets":
        """Return these secrets plus the credentials in the query of an absolute URL that the user wrote.

        A placeholder is named after its parameter, as in `${URL_API_KEY}`, so a new token changes no stored URL. If
        the value may also identify a record or a list, or if `tagged` is true, the name ends in a short hash of the
        value, which keeps two such URLs apart.
        """
        secrets = list(self._all)
        from_variables = {secret.value for secret in self.credentials if not secret.placeholder.startswith("${URL_")}
        for encoded_name, url_form in QUERY_PARAMETER.findall(url):
            name, value = unquote(encoded_name), unquote(url_form)
            is_known = value in from_variables or any(old.value == value and old.url == url for old in secrets)
            if is_known or not is_credential_parameter(name, value):
                continue
            variable = "URL_" + re.sub("[^A-Z0-9]", "_", name.upper())
            is_certain = is_certain_credential(name, value)
            if tagged or not is_certain:
                variable += "_" + hashlib.sha256(value.encode()).hexdigest()[:6].upper()
            placeholder = next((old.placeholder for old in self.credentials if old.value == value), f"${{{variable}}}")
            secrets.append(Secret(value, placeholder, url_form, f"{name}=", url=url, grants_access=is_certain))
        return Secrets(secrets)


def find_url_secrets(urls: Iterable[str]) -> dict[str, Secrets]:
    """Map each URL to the credentials in its query, with placeholders that keep any two of the URLs distinct."""
    by_url: dict[str, Secrets] = {}
    first_with_mask: dict[str, str] = {}
    for url in urls:
        secrets = Secrets().with_url(url)
        clashes = first_with_mask.setdefault(secrets.mask(url), url) != url
        by_url[url] = Secrets().with_url(url, tagged=True) if clashes else secrets
    return by_url


def redact_logs(secrets: Secrets) -> None:
    """Add a filter to the root logger's handlers that replaces the secrets with placeholders in all later logs."""

    def redact(record: logging.LogRecord) -> bool:
        record.msg, record.args = secrets.redact(record.getMessage()), None
        if record.exc_info and record.exc_info[0]:
            record.exc_text = secrets.redact(logging.Formatter().formatException(record.exc_info))
        return True

    if secrets:
        for handler in logging.root.handlers:
            handler.addFilter(redact)


def _build_regex(text: str) -> str:
    """Return a regex that matches `text` with any of its special characters percent-encoded, once or twice."""

    def match_any_spelling(char: str) -> str:
        encoded = "".join(f"%(?:25)?{byte:02X}" for byte in char.encode(errors="replace"))
        return f"(?:{re.escape(char)}|(?i:{encoded})" + (r"|\+)" if char == " " else ")")

    return "".join(char if char.isascii() and char.isalnum() else match_any_spelling(char) for char in text)
