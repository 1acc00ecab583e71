"""Serves a loopback site that a test describes page by page. It also answers as a proxy, for made-up host names."""

import mimetypes
import socket
import struct
import threading
import time
from collections import Counter
from contextlib import suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, unquote, urlsplit


@dataclass
class Reply:
    body: object = b""  # text, bytes, or an iterable of chunks to send until the connection closes
    status: int = 200
    headers: dict = field(default_factory=dict)
    content_type: str | None = "text/html; charset=utf-8"


@dataclass
class RawReply:
    """Holds a whole response as it goes over the wire. After it, the server does what `then` says."""

    data: bytes
    then: str = "close"  # or "wait" or "reset"


@dataclass
class Seen:
    path: str
    headers: object
    time: float
    client_port: int
    method: str
    body: bytes

    def values(self, encoding="utf-8"):
        """Return the parameters of the request's query and form body."""
        return dict(parse_qsl(f"{urlsplit(self.path).query}&{self.body.decode()}", True, encoding=encoding))


def redirect(to, status=302, **headers):
    return Reply(status=status, headers={"Location": to} | {k.replace("_", "-"): v for k, v in headers.items()})


def linking(*hrefs):
    return "".join(f'<a href="{href}">link</a> ' for href in hrefs)


def showing(*sources):
    return "".join(f'<img src="{source}">' for source in sources)


def served(content, content_type="image/jpeg"):
    return Reply(content, content_type=content_type)


def slowly(seconds, reply):
    def answer(request):
        time.sleep(seconds)
        return reply

    return answer


def files_in(folder):
    def answer(request):
        path = folder / unquote(urlsplit(request.path).path).lstrip("/")
        path = path / "index.html" if path.is_dir() else path
        if not path.is_file():
            return Reply(status=404)
        return Reply(path.read_bytes(), content_type=mimetypes.guess_type(path)[0] or "application/octet-stream")

    return answer


class Site(ThreadingHTTPServer):
    request_queue_size = 256

    def __init__(self, tls=None):
        super().__init__(("127.0.0.1", 0), Handler)
        if tls:
            self.socket = tls.wrap_socket(self.socket, server_side=True)
        self._scheme = "https" if tls else "http"
        self.pages = {}  # path -> HTML, a Reply, or a function from the request to either
        self.otherwise = Reply("no such page", 404)
        self.log = []
        self.tunnels = []  # what it was asked to CONNECT to, and refused
        self.host = f"127.0.0.1:{self.server_port}"
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()

    def url(self, path="/"):
        return f"{self._scheme}://{self.host}{path}"

    @property
    def hits(self):
        return Counter(seen.path for seen in self.log if not seen.path.endswith(("/robots.txt", "/sitemap.xml")))

    def add_tree(self, count):
        """Add the pages /0 to /(count - 1), each of which links to four more."""
        for number in range(count):
            children = (f"/{child}" for child in range(4 * number + 1, min(4 * number + 5, count)))
            self.pages[f"/{number}"] = f"<title>Page {number}</title><p>leaf n{number}x</p>{linking(*children)}"

    def close(self):
        self.shutdown()
        self.server_close()

    def handle_error(self, request, client_address):
        with suppress(ConnectionError):  # the crawler hangs up on purpose
            raise


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_GET(self):
        sent = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        seen = Seen(self.path, self.headers, time.monotonic(), self.client_address[1], self.command, sent)
        self.server.log.append(seen)
        reply = self.server.pages.get(self.path, self.server.otherwise)
        while callable(reply):
            reply = reply(seen)
        if isinstance(reply, RawReply):
            self.send_raw(reply)
            return
        reply = reply if isinstance(reply, Reply) else Reply(reply)
        body = reply.body.encode() if isinstance(reply.body, str) else reply.body

        self.send_response(reply.status)
        length = {"Content-Length": len(body)} if isinstance(body, bytes) else {"Connection": "close"}
        for name, value in ({"Content-Type": reply.content_type} | length | reply.headers).items():
            if value is not None:
                self.send_header(name, value)
        self.end_headers()
        for chunk in [body] if isinstance(body, bytes) else body:
            self.wfile.write(chunk)

    def send_raw(self, reply):
        self.wfile.write(reply.data)
        self.close_connection = reply.then != "wait"
        if reply.then == "reset":
            self.connection.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
            socket.close(self.connection.detach())

    do_POST = do_PUT = do_DELETE = do_OPTIONS = do_GET  # noqa: N815

    def do_CONNECT(self):
        self.server.tunnels.append(self.path)
        self.send_error(501)

    def log_message(self, *args):
        pass
