"""Checks that the HTTP server of `serve` and `watch` stays open to visitors while other connections sit idle."""

import socket
from contextlib import ExitStack, closing
from http.client import HTTPConnection
from urllib.parse import urlsplit


def test_a_visitor_is_served_beside_hundreds_of_idle_connections(user):
    url = urlsplit(user.serve())
    with ExitStack() as stack:
        idle = []
        for count in (100, 500):
            idle += (
                stack.enter_context(socket.create_connection((url.hostname, url.port))) for _ in range(len(idle), count)
            )
            idle[-1].sendall(b"GET / HTTP/1.1\r\n")  # A request that never ends is idle too.
            with closing(HTTPConnection(url.netloc, timeout=20)) as visitor:
                visitor.request("GET", "/")
                assert visitor.getresponse().status == 200
