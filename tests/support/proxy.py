"""Provides a forward proxy on loopback for plain HTTP and CONNECT, which connects only to 127.0.0.1."""

import select
import socket
import threading
from base64 import b64encode
from contextlib import closing, suppress
from http.client import HTTPConnection
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import urlsplit


class Proxy(ThreadingHTTPServer):
    """Runs the proxy in a thread.

    A test recognizes its requests by the X-Proxy header, or over HTTPS by a client port that is in `ports`.
    """

    request_queue_size = 256

    def __init__(self, login=None, port=0):
        super().__init__(("127.0.0.1", port), Handler)
        self.host = f"127.0.0.1:{self.server_port}"
        self.url = f"http://{self.host}"
        self.authorization = login and f"Basic {b64encode(login.encode()).decode()}"
        self.fault = None  # Set it to a status to answer every request with, or to "hang up".
        self.log, self.ports = [], set()
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()

    def close(self):
        self.shutdown()
        self.server_close()

    def handle_error(self, request, client_address):
        with suppress(ConnectionError):
            raise


class Handler(BaseHTTPRequestHandler):
    disable_nagle_algorithm = True

    def do_GET(self):
        body, url = self.rfile.read(int(self.headers.get("Content-Length", 0))), urlsplit(self.path)
        if not (upstream := self._connect(url.hostname, url.port)):
            return
        headers = {name: value for name, value in self.headers.items() if name != "Proxy-Authorization"}
        with closing(HTTPConnection(url.netloc)) as connection:
            connection.sock = upstream
            path = "/" + self.path.split("/", 3)[3]
            connection.request(self.command, path, body or None, headers | {"X-Proxy": self.server.host})
            response = connection.getresponse()
            self._answer(response.status, response.getheaders(), response.read())

    do_POST = do_GET  # noqa: N815

    def do_CONNECT(self):
        host, _, port = self.path.partition(":")
        if not (upstream := self._connect(host, int(port))):
            return
        with upstream:
            self.server.ports.add(upstream.getsockname()[1])
            self._answer(200)
            other_end = {self.connection: upstream, upstream: self.connection}
            while data := (ready := select.select(list(other_end), [], [])[0][0]).recv(65536):
                other_end[ready].sendall(data)

    def _connect(self, host, port):
        self.server.log.append(self.path)
        if self.server.fault == "hang up":
            return None
        is_authorized = self.headers["Proxy-Authorization"] == self.server.authorization
        if is_authorized and not self.server.fault and host == "127.0.0.1":
            with suppress(ConnectionRefusedError):
                return socket.create_connection((host, port))
        return self._answer(self.server.fault or (502 if is_authorized else 407), [("Content-Length", 0)])

    def _answer(self, status, headers=(), body=b""):
        self.send_response_only(status)
        for name, value in (*headers, ("Connection", "close")):
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *args):
        pass
