"""Sends the USER:PASSWORD that was typed in a list's URL, which the list's inferred config must not hold."""

from collections.abc import Mapping
from dataclasses import replace

from sitecrawler.config.origins import may_receive_credentials
from sitecrawler.lists.adapter import Adapter, PreparedRequest


def add_basic_auth(adapter: Adapter, authorizations: Mapping[str, str]) -> Adapter:
    """Return an adapter that sends each URL's Authorization header to that URL's site.

    No other site gets it, even if the inferred config names that site, since a page chose those names.
    """

    def authorize(prepared: PreparedRequest) -> PreparedRequest:
        url, prepare = prepared.request.url, prepared.prepare_subrequest
        start = next((start for start in authorizations if may_receive_credentials(url, [start])), None)
        if start is None:
            return prepared
        return replace(
            prepared,
            headers={"Authorization": authorizations[start], **prepared.headers},
            prepare_subrequest=(lambda target: authorize(prepare(target))) if prepare else None,
        )

    return replace(adapter, send=lambda prepared: adapter.send(authorize(prepared)))
