"""Serves the site's files, and its lists."""

from http.server import SimpleHTTPRequestHandler
from pathlib import Path
from typing import Any
from urllib.parse import parse_qsl, urlsplit

from sitecrawler.demo.lists import Ask, answer

_SITE = Path(__file__).parent / "site"


class DemoHandler(SimpleHTTPRequestHandler):
    def __init__(self, *args: Any) -> None:
        super().__init__(*args, directory=_SITE)

    def do_GET(self) -> None:
        if not self._answer_for_a_list(""):
            super().do_GET()

    def do_POST(self) -> None:
        length = self.headers.get("Content-Length", "")
        if not self._answer_for_a_list(self.rfile.read(int(length) if length.isdecimal() else 0).decode("latin-1")):
            self.send_error(404)

    def log_message(self, format: str, *args: Any) -> None:
        pass

    def _answer_for_a_list(self, form: str) -> bool:
        url = urlsplit(self.path)
        found = answer(Ask(url.path, dict(parse_qsl(f"{url.query}&{form}")), self.headers.get("Cookie", "")))
        if found:
            self.send_response(found.status)
            for name, value in (*found.headers.items(), ("Content-Length", str(len(found.body)))):
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(found.body)
        return found is not None
