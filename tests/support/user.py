"""Runs the real commands, on a data folder of the test's own."""

import hashlib
import io
import json
import os
import subprocess
import sys
import textwrap
import time
from contextlib import chdir, redirect_stdout
from pathlib import Path
from unittest.mock import patch

import pytest

from sitecrawler import commands, settings

CHECKOUT = Path(__file__).parents[2]
BIN = Path(sys.executable).parent
RESOLVER = {"PYTHONPATH": str(Path(__file__).with_name("resolver")), "TEST_HOSTS": "{}"}


class User:
    def __init__(self, home, proxy, forker=None):
        self._forker = forker
        self.home = home
        self.data = home / "data"
        # Whatever is not for 127.0.0.1 goes to a server of the test's, so nothing leaves the machine.
        self.env = os.environ | {"SITECRAWLER_DATA": str(self.data), "no_proxy": "127.0.0.1"}
        self.env |= {"http_proxy": proxy, "https_proxy": proxy}
        self.env |= RESOLVER
        self.started = []

    def close(self):
        for process in self.started:
            if process.poll() is None:
                process.kill()
                process.communicate()

    def resolve(self, hosts):
        """Make each name in `hosts` resolve to its address, or to a list of them in turn. No other name resolves."""
        self.env["TEST_HOSTS"] = json.dumps(hosts)

    def start(self, *command, **options):
        program, *arguments = map(str, command)
        defaults = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "encoding": "utf-8", "env": self.env}
        defaults["cwd"] = CHECKOUT if program == "scrapy" else self.home
        if self._forker and not options and self._forker.can_start(program, self.env):
            self.started.append(self._forker.start([program, *arguments], self.env, defaults["cwd"]))
        else:
            self.started.append(subprocess.Popen([BIN / program, *arguments], **defaults | options))
        return self.started[-1]

    def run(self, *command, status=0, **options):
        return self.wait(self.start(*command, **options), status)

    def wait(self, process, status=0, timeout=120):
        stdout, stderr = process.communicate(timeout=timeout)
        assert "Traceback" not in (stderr or ""), stderr
        assert process.returncode == status, stderr
        return subprocess.CompletedProcess(process.args, status, stdout, stderr)

    def crawl(self, *arguments, status=0):
        """Run `sitecrawler crawl`, and return its summary."""
        return self.run("sitecrawler", "crawl", *arguments, status=status).stderr

    def serve(self):
        """Start `sitecrawler serve`, and return its URL."""
        return self.start("sitecrawler", "serve", "--port", 0).stdout.readline().split()[-1]

    def write(self, name, text):
        path = self.home / name
        path.parent.mkdir(exist_ok=True)
        path.write_text(text, "utf-8")
        return path

    def install(self, name, code):
        """Write a Python module, and make it importable by the commands. Return its path."""
        if str(self.home / "code") not in self.env["PYTHONPATH"]:
            self.env["PYTHONPATH"] += f":{self.home / 'code'}"
        return self.write(f"code/{name}.py", textwrap.dedent(code))

    def collect(self, *arguments, status=0):
        """Run `sitecrawler collect`, and return its summary."""
        return self.run("sitecrawler", "collect", *arguments, status=status).stderr

    def links(self, *arguments):
        return {path_of(link["url"]): link for link in self.records("export", "links", *arguments)}

    def records(self, *arguments):
        return [json.loads(line) for line in self.read(*arguments).splitlines()]

    def read(self, *arguments):
        """Return the output of a read-only command. It runs in this process, which saves the cost of a start."""
        with (
            patch.object(sys, "argv", ["sitecrawler", *map(str, arguments)]),
            patch.dict(os.environ, self.env, clear=True),
            patch.object(settings, "SITECRAWLER_DATA", self.env["SITECRAWLER_DATA"]),  # read at its import
            chdir(self.home),
            redirect_stdout(io.StringIO()) as output,
        ):
            assert commands.main() == 0
        return output.getvalue()

    def pages(self, *arguments):
        return {path_of(page["url"]): page for page in self.records("export", "pages", *arguments)}

    def depths(self):
        return {path: page["depth"] for path, page in self.pages().items()}

    def failures(self):
        return {path_of(failure["url"]): failure for failure in self.records("export", "failures")}

    def images(self, *arguments):
        return {path_of(image["url"]): image for image in self.records("export", "images", *arguments)}

    def picture_files(self, folder="images"):
        """Return the paths of the image files as records give them, after checking each file against its hash."""
        files = [path for path in (self.data / folder).rglob("*") if path.is_file()]
        assert [hashlib.sha256(path.read_bytes()).hexdigest() for path in files] == [path.stem for path in files]
        return {str(path.relative_to(self.data)) for path in files}

    def search(self, *arguments):
        return [path_of(hit["url"]) for hit in self.records("search", "--json", "--limit", "100000", *arguments)]


def path_of(url):
    return "/" + url.split("/", 3)[3] if url.startswith("http://127.0.0.1:") else url


def wait_until(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.005)


def read_until(stream, words):
    said = ""
    while words not in said:
        line = stream.readline()
        assert line, f"it ended without {words!r}:\n{said}"
        said += line


def require(is_present, remedy):
    """Skip the test unless `is_present`, or fail it under CI=true, where everything is installed."""
    if not is_present:
        (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)(remedy)
