"""Decides what a request may tell its host: where it comes from, and the user's credentials."""

import re
from collections.abc import Iterable

from sitecrawler.config.secrets import Secret, Secrets
from sitecrawler.extract.urls import get_site

_CREDENTIAL = re.compile("cookie|auth|token|key|secret|session", re.IGNORECASE)


def get_origin(url: str) -> str:
    """Return the scheme, host and port of a canonical URL, as the Origin header spells them."""
    return "/".join(url.split("/", 3)[:3])


def get_referrer(source: str, target: str) -> str:
    """Return the Referer of a request from the page `source` to `target`.

    Another origin gets only the page's origin, since a path or a query may be private. That is enough for hosts
    that refuse a picture to a visitor with no Referer.
    """
    origin = get_origin(source)
    return source.partition("#")[0] if origin == get_origin(target) else f"{origin}/"


def may_receive_credentials(url: str, own_addresses: Iterable[str]) -> bool:
    """Tell whether `url` is on a site that the user named. A site named with https gets nothing over http."""
    return any(
        get_site(own) == get_site(url) and (url.startswith("https:") or own.startswith("http:"))
        for own in own_addresses
    )


def has_credentials(header_names: Iterable[str]) -> bool:
    """Tell whether any of these request headers logs its sender in."""
    return any(_CREDENTIAL.search(name) for name in header_names)


# MERGED access.keyring: Takes secrets out of the URLs that pages give, and puts them back for requests to the user's
# own sites.


_REMEMBERED_URLS = 100_000


class Keyring:
    def __init__(self, secrets: Secrets, own_addresses: Iterable[str] = ()) -> None:
        """A secret may go to the sites of `own_addresses`, and to that of the address which it was written in."""
        self._secrets = secrets
        self._own = tuple(own_addresses)
        # Links to other sites that had a secret in them, by their masked form.
        self._as_given: dict[str, str] = {}

    def mask(self, url: str) -> str:
        """Return the form in which `url` is stored and shown."""
        masked = self._secrets.mask(url)
        if masked != url and "://" in url and "${" in self.unmask(masked):
            if len(self._as_given) > _REMEMBERED_URLS:
                self._as_given.clear()
            self._as_given[masked] = url
        return masked

    def mask_all(self, urls: Iterable[str]) -> tuple[str, ...]:
        return tuple(dict.fromkeys(map(self.mask, urls)))

    def unmask(self, url: str) -> str:
        """Return the URL to request.

        Any page can write a placeholder, so another site's URL never has one filled in. It is requested as a page
        of this run gave it, or else as it stands.
        """
        if "$" not in url:
            return url
        if given := self._as_given.get(url):
            return given
        for secret in self._secrets:
            if self._may_go_to(secret, url):
                url = secret.unmask(url)
        return url

    def _may_go_to(self, secret: Secret, url: str) -> bool:
        return may_receive_credentials(url, filter(None, (*self._own, secret.url)))
