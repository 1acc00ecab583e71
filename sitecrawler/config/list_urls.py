"""Handles a list that is named by its URL, whose config is inferred on the first run and kept in the data folder."""

import hashlib
import re
from collections.abc import Iterable
from pathlib import Path

from sitecrawler.config.folder import DataFolder, translate_file_errors, write_atomically
from sitecrawler.config.list_values import has_pagination_placeholder
from sitecrawler.config.secrets import Secrets
from sitecrawler.config.services import build_basic_auth
from sitecrawler.config.site_login import find_user_info
from sitecrawler.exceptions import ConfigError
from sitecrawler.extract.urls import get_site, parse_typed_url, strip_origin

_MAX_STEM_LENGTH = 60


def is_list_url(name: str) -> bool:
    return name.lower().startswith(("http://", "https://"))


def normalize_list_url(typed: str) -> str:
    """Return the canonical form of a list's URL, without any USER:PASSWORD.

    A fragment such as #/news is kept, since in a single-page app it may be what identifies the list. Raises ConfigError
    if the URL is not http(s), or has a placeholder such as {page}.
    """
    if not (url := parse_typed_url(typed.strip())):
        raise ConfigError(f'Bad URL "{typed}": not an http or https address.')
    if has_pagination_placeholder(typed):
        raise ConfigError(f'Bad URL "{typed}": give the address of page 1, with no placeholder.')
    route = re.search(r"#[/!]\S*", typed)
    return url + route[0] if route else url


def find_authorizations(typed_urls: Iterable[str]) -> dict[str, str]:
    """Map the canonical form of each URL that has USER:PASSWORD to its Authorization header."""
    logins = {normalize_list_url(url): find_user_info(url.strip()) for url in typed_urls}
    return {url: build_authorization(login) for url, login in logins.items() if login}


def build_authorization(user_info: str) -> str:
    return build_basic_auth(user_info if ":" in user_info else f"{user_info}:")


def name_list_url(url: str, secrets: Secrets) -> str:
    """Return the name of a list that has no config yet: its URL without the scheme and the secrets."""
    return secrets.mask_name(f"{get_site(url)}/{strip_origin(url)}".rstrip("/"))


def get_inferred_config_path(folder: DataFolder, url: str) -> Path:
    """Return the path for the inferred config of `url`. Saved configs are found by it, so it must not change."""
    stem = "-".join(re.findall(r"[A-Za-z0-9.]+", url.partition("://")[2]))[:_MAX_STEM_LENGTH].lstrip(".")
    return folder.configs / f"{stem}-{hashlib.sha256(url.encode()).hexdigest()[:8]}.yaml"


def find_inferred_config(folder: DataFolder, url: str, secrets: Secrets) -> Path:
    """Return the path that the inferred config of `url` has or will have.

    If an earlier release saved that config with `secrets` in plain text, it is moved to this path, with placeholders in
    their place.
    """
    path, unmasked_path = get_inferred_config_path(folder, secrets.mask(url)), get_inferred_config_path(folder, url)
    if unmasked_path != path and unmasked_path.exists() and not path.exists():
        with translate_file_errors(unmasked_path):
            write_atomically(path, secrets.mask(unmasked_path.read_text("utf-8")).encode())
            unmasked_path.unlink()
    return path
