"""Expands `${NAME}` in a list config, and notes which of the values are secret."""

import os
import re
from urllib.parse import quote, quote_plus, unquote

from sitecrawler.config.secrets import Secret, Secrets
from sitecrawler.credentials import (
    STARS,
    hints_at_credential,
    is_credential_name,
    is_credential_parameter,
    is_password_field,
    is_plain_text,
    looks_like_key,
    looks_like_section,
)
from sitecrawler.exceptions import ConfigError
from sitecrawler.extract.urls import get_site, parse_typed_url

_VARIABLE = re.compile(r"\$\{([A-Za-z_][A-Za-z0-9_]*)\}")
_ORIGIN = re.compile(r"(?:https?:)?//[^/?]*|[\w-]+(?:\.[\w-]+)+(?::\d+)?(?=/)", re.IGNORECASE)
_ESCAPED = re.compile(r"(?:[\w.~-]|%[0-9A-F]{2})*", re.ASCII)
_SHORTEST_UNHASHED = 6


class Variables:
    """Reads the environment for one list. `pasted` has the secrets of the URL that a kept config is named by."""

    def __init__(self, pasted: Secrets | None = None) -> None:
        self._found = list(pasted or ())
        self._pasted = {each.placeholder: each.url_form for each in self._found}
        self._site_names: set[str] = set()
        # What the config's hash leaves out, in each spelling, and what stands in for it. Stored lists depend on this.
        self.unhashed: dict[str, str] = {}

    @property
    def secrets(self) -> Secrets:
        return Secrets(each for each in self._found if each.value not in self._site_names)

    def expand(self, text: str, place: str) -> str:
        return _VARIABLE.sub(lambda variable: self._value_of(variable, place), text)

    def expand_sent(self, text: str, place: str, field: str, *, is_login: bool = False) -> str:
        """Expand the value of a header, or of a field in a request's body."""
        is_a_password = is_login and is_password_field(field)
        for variable in _VARIABLE.finditer(text):
            value = self._value_of(variable, place)
            self._leave_unhashed(value, variable[0])
            is_sure = is_a_password or hints_at_credential(variable[1]) or (not is_login and looks_like_key(value))
            secret = Secret(
                value,
                variable[0],
                url_form="" if is_a_password else quote(value, safe=""),
                before=f"{field}=",
                is_credential=is_sure or hints_at_credential(field),
                may_be_a_term=not is_sure,
                grants_access=_grants_access(variable[1], field, value),
            )
            self._found.append(secret)
        expanded = self.expand(text, place)
        if is_a_password and not _VARIABLE.fullmatch(text):
            self._leave_unhashed(expanded, STARS)
            self._found.append(Secret(expanded, STARS, before=f"{field}="))
        return expanded

    def expand_address(self, text: str, place: str) -> str:
        """Expand a URL or a template of one. A variable before the path names the site, and any other is a secret."""
        expanded, end, is_in_query = "", 0, False
        for variable in _VARIABLE.finditer(text):
            literal, end = text[end : variable.start()], variable.end()
            expanded += literal
            is_in_query |= "?" in literal
            value = self._value_of(variable, place)
            if variable[0] in self._pasted:
                expanded += value
            elif is_in_query or (expanded and not _ORIGIN.fullmatch(expanded) and "/" in expanded):
                expanded += self._note_in_address(variable, value, expanded, is_in_query=is_in_query)
            else:
                if not hints_at_credential(variable[1]):
                    self._site_names.add(value)
                expanded += value
        return expanded + text[end:]

    def _note_in_address(self, variable: re.Match[str], value: str, head: str, *, is_in_query: bool) -> str:
        """Note the secret that follows `head` in an address, and return it as it is written there."""
        address = (parse_typed_url(head) or "") if _ORIGIN.match(head) and "{" not in _origin_of(head) else ""
        spelling, parameter = value, ""
        if is_in_query:
            self._leave_unhashed(value, variable[0])
            spelling = value if _ESCAPED.fullmatch(value) else quote(value, safe="")
            before = parameter = re.split("[?&]", head)[-1]
        else:
            path = head.removeprefix(_origin_of(head)).lstrip(".")
            before = get_site(address) + path if address else "/" + path.removeprefix("/")
        value = unquote(spelling)
        is_a_code = (
            (looks_like_key(value) or not is_plain_text(value)) if is_in_query else not looks_like_section(value)
        )
        is_sure = is_a_code or hints_at_credential(variable[1])
        secret = Secret(
            value,
            variable[0],
            spelling,
            before=unquote(before.rpartition("}")[2]),
            after=unquote(re.split("[/?&#${]", variable.string[variable.end() :])[0]),
            is_credential=is_sure or hints_at_credential(parameter),
            url=address,
            may_be_a_term=not is_sure,
            grants_access=_grants_access(variable[1], unquote(parameter.partition("=")[0]), value),
        )
        self._found.append(secret)
        return spelling

    def _leave_unhashed(self, value: str, stand_in: str) -> None:
        if len(value) >= _SHORTEST_UNHASHED:
            for spelling in (value, quote(value, safe=""), quote_plus(value)):
                self.unhashed.setdefault(spelling, stand_in)

    def _value_of(self, variable: re.Match[str], place: str) -> str:
        name = variable[1]
        if (value := self._pasted.get(variable[0], os.environ.get(name))) is None:
            cure = " Set it, or collect the list by its whole URL." if name.startswith("URL_") else ""
            raise ConfigError(f"{place}: the environment variable {name} is not set.{cure}")
        if not value.isprintable():
            raise ConfigError(f"{place}: the environment variable {name} has a line break or stray byte.")
        return value


def _grants_access(variable: str, parameter: str, value: str) -> bool:
    """Tell whether a variable surely holds a credential. A code alone may be a section's id, so a name must say so."""
    return value.isascii() and (is_credential_name(variable) or is_credential_parameter(parameter, value))


def _origin_of(address: str) -> str:
    return found[0] if (found := _ORIGIN.match(address)) else ""
