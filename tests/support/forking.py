"""Runs `sitecrawler` in a fork of a process that has imported it already, since imports are most of a small crawl."""

import gc
import importlib
import json
import os
import pkgutil
import signal
import subprocess
import sys
import tempfile
from pathlib import Path

# What a run imports only once it has begun. None may install Twisted's reactor, which the forks would share.
PACKAGES = [
    *(f"scrapy.{name}" for name in ("commands", "core", "downloadermiddlewares", "spidermiddlewares")),
    *(f"sitecrawler.{name}" for name in ("extensions", "jobs", "middlewares", "pipelines", "spiders")),
]
MODULES = ["scrapy.cmdline", "sitecrawler.handlers", "sitecrawler.scheduler", "sqlalchemy.dialects.sqlite"]
MODULES += [f"scrapy.extensions.{name}" for name in ("feedexport", "telnet")]


class Forker:
    """Makes one run at a time."""

    def __init__(self, env):
        self._env = env
        self._process = None

    def run(self, arguments, env, cwd, timeout):
        if not self._process:
            command = [sys.executable, "-P", __file__]
            self._process = subprocess.Popen(
                command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True, env=self._env
            )
        with tempfile.TemporaryDirectory() as folder:
            outputs = [Path(folder, name) for name in ("stdout", "stderr")]
            order = json.dumps([arguments, env, cwd, outputs, timeout], default=str)
            print(order, file=self._process.stdin, flush=True)
            status = int(self._process.stdout.readline())
            return subprocess.CompletedProcess(arguments, status, *(each.read_text("utf-8") for each in outputs))

    def close(self):
        if self._process:
            self._process.communicate()


def serve():
    for name in MODULES:
        importlib.import_module(name)
    for name in PACKAGES:
        for module in pkgutil.iter_modules(importlib.import_module(name).__path__, f"{name}."):
            importlib.import_module(module.name)
    assert "twisted.internet.reactor" not in sys.modules
    gc.freeze()  # or each fork would copy the memory that it looks through
    for line in sys.stdin:
        if not (child := os.fork()):
            run(*json.loads(line))
        print(os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]), flush=True)


def run(arguments, env, cwd, outputs, timeout):
    """Ends as any Python program does."""
    from sitecrawler import commands, settings

    signal.alarm(timeout)
    for descriptor, (path, mode) in enumerate(zip([os.devnull, *outputs], "rww", strict=True)):
        with Path(path).open(mode) as file:
            os.dup2(file.fileno(), descriptor)
    os.chdir(cwd)
    os.environ.clear()
    os.environ.update(env)
    importlib.reload(settings)  # which reads the environment
    sys.argv = ["sitecrawler", *arguments]
    sys.exit(commands.main())


if __name__ == "__main__":
    serve()
