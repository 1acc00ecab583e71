"""Expands environment variables such as `${KEY}` in a list config, and records which of their values are secrets."""

import os
import re
from pathlib import Path
from urllib.parse import quote, quote_plus, unquote

from sitecrawler.config.browser import is_from_browser
from sitecrawler.config.secrets import Secret, Secrets
from sitecrawler.credentials import (
    STARS,
    hints_at_credential,
    is_credential_name,
    is_credential_parameter,
    is_password_field,
    is_plain_text,
    looks_like_api_key,
    looks_like_section,
)
from sitecrawler.exceptions import ConfigError
from sitecrawler.extract.urls import get_site, parse_typed_url

_VARIABLE = re.compile(r"\$\{([A-Za-z_][A-Za-z0-9_]*)\}")
_ORIGIN = re.compile(r"(?:https?:)?//[^/?]*|[\w-]+(?:\.[\w-]+)+(?::\d+)?(?=/)", re.IGNORECASE)
_PERCENT_ENCODED = re.compile(r"(?:[\w.~-]|%[0-9A-F]{2})*", re.ASCII)
_MIN_UNHASHED_LENGTH = 6


class VariableExpander:
    """Expands `${NAME}` environment variables in one list's config, and records which values are secrets.

    A config that was inferred from a URL has placeholders for that URL's credentials. Their values come from
    `url_secrets` and not from the environment. A variable that is not set raises ConfigError, which gives `location`,
    the "path:line" of the text.
    """

    def __init__(self, url_secrets: Secrets | None = None) -> None:
        self._secrets = list(url_secrets or ())
        self._url_values = {secret.placeholder: secret.url_form for secret in self._secrets}
        self._site_names: set[str] = set()
        # Maps each spelling of a secret to the text that replaces it in the config hash, so that a new token does not
        # count as a changed config. The hashes of stored lists depend on this.
        self.unhashed: dict[str, str] = {}

    @property
    def secrets(self) -> Secrets:
        """Return the secrets found so far, except for values that were also used for a URL's scheme or host."""
        return Secrets(secret for secret in self._secrets if secret.value not in self._site_names)

    def expand(self, text: str, location: str) -> str:
        """Replace each `${NAME}` with its value and record no secret, for text such as a name or a selector."""
        return _VARIABLE.sub(lambda variable: self._look_up(variable, location), text)

    def expand_field(self, text: str, location: str, field: str, *, is_login: bool = False) -> str:
        """Replace each `${NAME}` in the value of the header or body field `field`, and record it as a secret.

        With `is_login`, a password field's value is recorded even if it is written out in the config.
        """
        is_password = is_login and is_password_field(field)
        for variable in _VARIABLE.finditer(text):
            value = self._look_up(variable, location)
            self._exclude_from_hash(value, variable[0])
            is_certain = is_password or hints_at_credential(variable[1]) or (not is_login and looks_like_api_key(value))
            secret = Secret(
                value,
                variable[0],
                url_form="" if is_password else quote(value, safe=""),
                before=f"{field}=",
                is_credential=is_certain or hints_at_credential(field),
                may_be_search_term=not is_certain,
                grants_access=_grants_access(variable[1], field, value),
            )
            self._secrets.append(secret)
        expanded = self.expand(text, location)
        if is_password and not _VARIABLE.fullmatch(text):
            self._exclude_from_hash(expanded, STARS)
            self._secrets.append(Secret(expanded, STARS, before=f"{field}="))
        return expanded

    def expand_url(self, text: str, location: str) -> str:
        """Replace each `${NAME}` in a URL or URL template. Those in the path and query are recorded as secrets."""
        expanded, position, in_query = "", 0, False
        for variable in _VARIABLE.finditer(text):
            literal, position = text[position : variable.start()], variable.end()
            expanded += literal
            in_query |= "?" in literal
            in_path = "/" in expanded and not _ORIGIN.fullmatch(expanded)
            value = self._look_up(variable, location)
            if variable[0] in self._url_values:
                expanded += value
            elif in_query or in_path:
                expanded += self._record_url_secret(variable, value, expanded, in_query=in_query)
            else:
                if not hints_at_credential(variable[1]):
                    self._site_names.add(value)
                expanded += value
        return expanded + text[position:]

    def _record_url_secret(self, variable: re.Match[str], value: str, prefix: str, *, in_query: bool) -> str:
        """Record a variable's value as a secret, and return it as it is to be written in the URL after `prefix`.

        With `in_query`, it is percent-encoded if need be and, unless short, is left out of the config hash.
        """
        origin = match[0] if (match := _ORIGIN.match(prefix)) else ""
        url = (parse_typed_url(prefix) or "") if origin and "{" not in origin else ""
        if in_query:
            self._exclude_from_hash(value, variable[0])
            url_form = value if _PERCENT_ENCODED.fullmatch(value) else quote(value, safe="")
            before = parameter = re.split("[?&]", prefix)[-1]
            value = unquote(url_form)
            is_code = looks_like_api_key(value) or not is_plain_text(value)
        else:
            url_form, parameter = value, ""
            path = prefix.removeprefix(origin).lstrip(".")
            before = get_site(url) + path if url else "/" + path.removeprefix("/")
            value = unquote(url_form)
            is_code = not looks_like_section(value)
        is_certain = is_code or hints_at_credential(variable[1])
        secret = Secret(
            value,
            variable[0],
            url_form,
            before=unquote(before.rpartition("}")[2]),
            after=unquote(re.split("[/?&#${]", variable.string[variable.end() :])[0]),
            is_credential=is_certain or hints_at_credential(parameter),
            url=url,
            may_be_search_term=not is_certain,
            grants_access=_grants_access(variable[1], unquote(parameter.partition("=")[0]), value),
        )
        self._secrets.append(secret)
        return url_form

    def _exclude_from_hash(self, value: str, replacement: str) -> None:
        if len(value) >= _MIN_UNHASHED_LENGTH:
            for spelling in (value, quote(value, safe=""), quote_plus(value)):
                self.unhashed.setdefault(spelling, replacement)

    def _look_up(self, variable: re.Match[str], location: str) -> str:
        name = variable[1]
        if variable[0] not in self._url_values and is_from_browser(Path(location.rpartition(":")[0])):
            raise ConfigError(f"{location}: a config from the browser cannot read the environment variable {name}.")
        value = self._url_values.get(variable[0], os.environ.get(name))
        if value is None:
            advice = " Set it, or collect the list by its whole URL." if name.startswith("URL_") else ""
            raise ConfigError(f"{location}: the environment variable {name} is not set.{advice}")
        if not value.isprintable():
            raise ConfigError(f"{location}: the environment variable {name} has a line break or stray byte.")
        return value


def _grants_access(variable: str, parameter: str, value: str) -> bool:
    """Return True if the value is ASCII, and the name of its variable or URL parameter marks it as a credential.

    The value alone does not decide, since a long code may also be the id of a site's section.
    """
    return value.isascii() and (is_credential_name(variable) or is_credential_parameter(parameter, value))
