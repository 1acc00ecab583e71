"""Swaps a source's secrets for placeholders such as `${KEY}`, in what is stored and in what is shown."""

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

_TAG = re.compile(r"_([0-9A-F]{6})\}$")
_WORD_START = r"(?:(?<![A-Za-z0-9])|(?<=%[0-9A-Fa-f]{2}))"
_VALUE_END = r"(?![\w~+-]|%(?!2[36Ff]|3[Ff])|\.\w)"


@dataclass(frozen=True)
class Secret:
    value: str
    placeholder: str
    # How it is written in a URL. Empty for a password, which is never put into one.
    url_form: str = ""
    # The text before and after it in its address or form, such as "key=". A short value is known only by these.
    before: str = ""
    after: str = ""
    # Whether it is also kept out of rows and pages. A variable that picks a section is masked only in messages.
    is_credential: bool = True
    # The address that it was written in, if that is absolute.
    url: str = ""
    # Whether only its parameter's name speaks for it. Sites also take a search term as `key`.
    may_be_a_term: bool = False
    # Whether it surely logs its sender in. A code that may be a record's id is masked, but makes no site private.
    grants_access: bool = False

    @property
    def is_distinctive(self) -> bool:
        """Whether it can be told without the text around it."""
        if is_plain_text(self.value):
            return self.is_credential and not self.may_be_a_term and len(self.value) >= 8
        return self.is_credential and len(self.value) >= 4

    @cached_property
    def pattern(self) -> re.Pattern[str]:
        """Matches the value where it is the secret. The first group is the text before it, which stays."""
        value, places = _in_any_spelling(self.value), []
        if self.before:
            start = _WORD_START if self.before.endswith("=") else ""
            before = _in_any_spelling(self.before.removesuffix("="))
            equals = '(?:=|%3[Dd]|": ?")' if self.before.endswith("=") else ""
            end = f"(?={_in_any_spelling(self.after)})" if self.after else _VALUE_END
            places.append(f"{start}{before}{equals}(?={value}{end})")
        if self.is_distinctive and len(self.value) < 6:  # only as a word of a text, and not within an address
            places.append(rf"(?<![\w/=.%?&#~+-])(?={value}(?![\w/=-]|\.\w))")
        elif self.is_distinctive and (len(self.value) < 8 or is_plain_text(self.value)):
            places.append(f"{_WORD_START}(?={value}(?![A-Za-z0-9]))")
        elif self.is_distinctive:
            places = [""]
        return re.compile(f"({'|'.join(places) if places else '(?!)'}){value}", re.ASCII)

    @cached_property
    def literal_part(self) -> str:
        """A part of the value that no escaping changes, for a quick test of whether a text may hold it."""
        return str(max(re.split("[^A-Za-z0-9]", self.value), key=len))

    def mask(self, text: str) -> str:
        return self.pattern.sub(lambda found: found[1] + self.placeholder, text) if self.literal_part in text else text

    def unmask(self, text: str) -> str:
        if not self.url_form or "$" not in text:
            return text
        escaped = self.placeholder.replace("{", "%7B").replace("}", "%7D")
        return text.replace(self.placeholder, self.url_form).replace(escaped, self.url_form)


class Secrets:
    """The secrets of one list or crawl."""

    def __init__(self, secrets: Iterable[Secret] = ()) -> None:
        # One value may be a part of another, or of the text before it.
        distinct = dict.fromkeys(each for each in secrets if each.value)
        self._all = sorted(distinct, key=lambda each: len(each.before + each.value), reverse=True)
        self.credentials = [each for each in self._all if each.is_credential and each.url_form]

    def __iter__(self) -> Iterator[Secret]:
        return iter(self._all)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Secrets) and self._all == other._all

    def __bool__(self) -> bool:
        return bool(self._all)

    @property
    def grants_access(self) -> bool:
        """Whether one of them is surely a credential, so that what is read with it is private."""
        return any(each.grants_access for each in self._all)

    def mask(self, text: str) -> str:
        """Return text for a record, with a placeholder for each credential. Different URLs stay different."""
        for secret in self.credentials:
            text = secret.mask(text)
        return text

    def redact(self, text: str) -> str:
        """Return text for a message, which shows no password and no other variable either."""
        for secret in self._all:
            text = secret.mask(text)
        return text

    def unmask(self, text: str) -> str:
        """Undo `mask`, to compare text with a page. A request's URL goes through a `Keyring` instead."""
        for secret in self.credentials:
            text = secret.unmask(text)
        return text

    def mask_name(self, name: str) -> str:
        """Return a name with stars for each credential, since a config would expand a placeholder."""
        for secret in self.credentials:
            tag = _TAG.search(secret.placeholder)
            name = replace(secret, placeholder=STARS + (tag[1].lower() if tag else "")).mask(name)
        return name

    def with_url(self, address: str, *, tagged: bool = False) -> "Secrets":
        """Return these secrets, and those that stand in the query of an absolute address that the user has written.

        A placeholder is named for its parameter, so a new token changes no URL. Where the value may also say which
        record or list is meant, or with `tagged`, a short hash of it keeps two such addresses apart.
        """
        found = list(self._all)
        for written_name, spelling in QUERY_PARAMETER.findall(address):
            name, value = unquote(written_name), unquote(spelling)
            is_known = any(each.value == value and each.url == address for each in found) or any(
                each.value == value and not each.placeholder.startswith("${URL_") for each in self.credentials
            )
            if is_known or not is_credential_parameter(name, value):
                continue
            variable = "URL_" + re.sub("[^A-Z0-9]", "_", name.upper())
            is_sure = is_certain_credential(name, value)
            if tagged or not is_sure:
                variable += "_" + hashlib.sha256(value.encode()).hexdigest()[:6].upper()
            placeholder = next((each.placeholder for each in self.credentials if each.value == value), None)
            placeholder = placeholder or f"${{{variable}}}"
            found.append(Secret(value, placeholder, spelling, f"{name}=", url=address, grants_access=is_sure))
        return Secrets(found)


def find_url_secrets(addresses: Iterable[str]) -> dict[str, Secrets]:
    """Return the secrets of each of the URLs that one command names. No two of them are masked alike."""
    found: dict[str, Secrets] = {}
    taken: dict[str, str] = {}
    for address in addresses:
        secrets = Secrets().with_url(address)
        is_taken = taken.setdefault(secrets.mask(address), address) != address
        found[address] = Secrets().with_url(address, tagged=True) if is_taken else secrets
    return found


def redact_logs(secrets: Secrets) -> None:
    """Mask the secrets in every record that the log's handlers take from now on."""

    def hide(record: logging.LogRecord) -> bool:
        record.msg, record.args = secrets.redact(record.getMessage()), None
        if record.exc_info and record.exc_info[0]:
            record.exc_text = secrets.redact(logging.Formatter().formatException(record.exc_info))
        return True

    for handler in logging.root.handlers if secrets else ():
        handler.addFilter(hide)


def _in_any_spelling(text: str) -> str:
    """Return a regex for `text`, whichever of its characters are escaped for a URL, once or twice."""

    def spellings(char: str) -> str:
        escaped = "".join(f"%(?:25)?{byte:02X}" for byte in char.encode(errors="replace"))
        return f"(?:{re.escape(char)}|(?i:{escaped})" + (r"|\+)" if char == " " else ")")

    return "".join(char if char.isascii() and char.isalnum() else spellings(char) for char in text)
