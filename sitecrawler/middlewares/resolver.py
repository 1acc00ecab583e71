"""Asks the reactor's resolver, whose cache then gives a download the very same address."""

import asyncio
import ipaddress
from typing import Any

from sitecrawler.extract.addresses import is_loopback


def resolve(host: str) -> asyncio.Future[list[str]]:
    """No addresses if the name is unknown."""
    from twisted.internet import reactor

    answer: asyncio.Future[list[str]] = asyncio.get_running_loop().create_future()
    try:
        answer.set_result([str(ipaddress.ip_address(host))])
    except ValueError:
        if is_loopback(host):
            answer.set_result(["127.0.0.1"])
        else:
            reactor.nameResolver.resolveHostName(_Receiver(answer), host)
    return answer


class _Receiver:
    """Twisted's IResolutionReceiver."""

    def __init__(self, answer: asyncio.Future[list[str]]) -> None:
        self._answer = answer
        self._addresses: list[str] = []

    def resolutionBegan(self, resolution: object) -> None:  # noqa: N802
        pass

    def addressResolved(self, address: Any) -> None:  # noqa: N802
        self._addresses.append(address.host)

    def resolutionComplete(self) -> None:  # noqa: N802
        self._answer.set_result(self._addresses)
