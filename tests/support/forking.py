"""Starts a command as a fork of a process that has imported it already: imports are most of a small crawl."""

import gc
import importlib
import json
import multiprocessing.connection
import os
import pkgutil
import signal
import socket
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

# What a run imports only once it has begun. None may install Twisted's reactor, which the forks would share.
PACKAGES = [
    *(f"scrapy.{name}" for name in ("commands", "core", "downloadermiddlewares", "spidermiddlewares")),
    *(f"sitecrawler.{name}" for name in ("commands", "extensions", "runs", "middlewares", "pipelines", "spiders")),
    *(f"sitecrawler.{name}" for name in ("crawl", "images", "lists", "search", "store")),
]
MODULES = ["scrapy.cmdline", "sitecrawler.handlers.http", "sitecrawler.scheduler", "sqlalchemy.dialects.sqlite"]
MODULES += ["sitecrawler.commands.overrides.crawl", "sitecrawler.extract.facts.procurement", "rapidfuzz"]
MODULES += [f"scrapy.extensions.{name}" for name in ("feedexport", "telnet")]
MODULES += ["elasticsearch", "opensearchpy", "psycopg", "sqlalchemy.dialects.mysql", "sqlalchemy.dialects.postgresql"]
# Python reads these as it starts, so a fork cannot have others. It may only add to the end of the path.
READ_AT_THE_START = ("PYTHONPATH", "PYTHONIOENCODING", "LC_ALL")


class Forker:
    """Starts commands through a fork server, which is this file run as a program."""

    def __init__(self, env):
        self._env = env
        self._orders, theirs = socket.socketpair()
        command = [sys.executable, "-P", __file__]
        with theirs:
            # Python notes at its start whether stdout can seek, and a fork's will be a pipe.
            self._process = subprocess.Popen(command, stdin=theirs, stdout=subprocess.PIPE, env=env)

    def can_start(self, program, env):
        is_alike = all(env.get(name, "").split(":")[0] == self._env.get(name, "") for name in READ_AT_THE_START)
        return is_alike and program in ("sitecrawler", "scrapy")

    def start(self, command, env, cwd):
        # One for the order, the process id and the exit status, one for stdout, and one for stderr.
        (line, theirs), (stdout, to_stdout), (stderr, to_stderr) = socket.socketpair(), os.pipe(), os.pipe()
        handed_over = [theirs.detach(), to_stdout, to_stderr]
        socket.send_fds(self._orders, [b"."], handed_over)
        for descriptor in handed_over:
            os.close(descriptor)
        line.sendall(json.dumps([command, env, str(cwd)]).encode() + b"\n")
        return Fork(command, line, stdout, stderr)

    def close(self):
        self._orders.close()
        self._process.communicate()


class Fork:
    """Offers the part of Popen's interface that the tests use, for a forked command."""

    def __init__(self, command, line, stdout, stderr):
        self.args, self.returncode = command, None
        self.stdout, self.stderr = (os.fdopen(each, encoding="utf-8") for each in (stdout, stderr))
        self._line = os.fdopen(line.detach(), "rb", buffering=0)
        self.pid = int(self._line.readline())

    def poll(self):
        if self.returncode is None and multiprocessing.connection.wait([self._line], timeout=0):
            self.wait()
        return self.returncode

    def wait(self):
        if self.returncode is None:
            with self._line:
                self.returncode = int(self._line.readline())
        return self.returncode

    def communicate(self, timeout=None):
        with self.stdout, self.stderr, ThreadPoolExecutor() as pool:
            try:
                outputs = tuple(pool.map(lambda stream: stream.read(), (self.stdout, self.stderr), timeout=timeout))
            except BaseException:
                self.kill()
                raise
        self.wait()
        return outputs

    def send_signal(self, number):
        if self.poll() is None:
            with suppress(ProcessLookupError):
                os.kill(self.pid, number)

    def terminate(self):
        self.send_signal(signal.SIGTERM)

    def kill(self):
        self.send_signal(signal.SIGKILL)


def serve():
    from sitecrawler.extract.lazy_regex import LazyRegex

    for name in MODULES:
        importlib.import_module(name)
    for name in PACKAGES:
        for module in pkgutil.iter_modules(importlib.import_module(name).__path__, f"{name}."):
            importlib.import_module(module.name)
    for each in gc.get_objects():
        if type(each) is LazyRegex:
            each.compile()
    assert "twisted.internet.reactor" not in sys.modules
    gc.freeze()  # or each fork would copy the memory that it looks through

    orders, supervisors = socket.socket(fileno=0), 0
    while descriptors := socket.recv_fds(orders, 1, 3)[1]:
        if not os.fork():
            orders.detach()
            supervise(*descriptors)
        supervisors += 1
        for descriptor in descriptors:
            os.close(descriptor)
    for _ in range(supervisors):
        os.wait()


def supervise(line, stdout, stderr):
    """Run the command in a child, and report its pid and exit status, which only a parent can learn."""
    if not (child := os.fork()):
        run(line, stdout, stderr)
    os.close(stdout)
    os.close(stderr)
    try:
        os.write(line, b"%d\n" % child)
        os.write(line, b"%d\n" % os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]))
    finally:
        os._exit(0)


def run(line, stdout, stderr):
    """Run the command that arrives on `line` in this process, and exit as a Python program does."""
    from scrapy import cmdline

    from sitecrawler import commands, settings

    with os.fdopen(line) as order:
        sys.argv, env, cwd = json.loads(order.readline())
    for standard, descriptor in enumerate([os.open(os.devnull, os.O_RDONLY), stdout, stderr]):
        os.dup2(descriptor, standard)
        os.close(descriptor)
    os.chdir(cwd)
    os.environ.clear()
    os.environ.update(env)
    sys.path += env["PYTHONPATH"].split(":")[1:]
    importlib.reload(settings)  # which reads the environment
    sys.exit(cmdline.execute() if sys.argv[0] == "scrapy" else commands.main())


if __name__ == "__main__":
    serve()
