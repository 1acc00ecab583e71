"""Runs a real Redis on loopback, which a test may restart."""

import shutil
import socket
import subprocess
from contextlib import suppress

from redis import Redis, RedisError

from tests.support.user import require, wait_until

PASSWORD = "s3cret"


class RedisServer:
    def __init__(self, folder):
        require(shutil.which("redis-server"), "install redis-server")
        self._folder = folder
        folder.mkdir()
        # This socket is bound but not listening, so no other test takes the port while the server is down.
        self._reservation = socket.socket()
        self._reservation.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        self._reservation.bind(("127.0.0.1", 0))
        self.port = self._reservation.getsockname()[1]
        self.url = f"redis://:{PASSWORD}@127.0.0.1:{self.port}/0"
        self.client = Redis.from_url(self.url, decode_responses=True)
        self.start()

    def start(self):
        """Start the server, which loads its last saved snapshot if there is one."""
        options = {"bind": "127.0.0.1", "port": self.port, "dir": self._folder, "save": "", "requirepass": PASSWORD}
        words = [word for name, value in options.items() for word in (f"--{name}", str(value))]
        self._process = subprocess.Popen(["redis-server", *words], stdout=subprocess.DEVNULL)
        wait_until(self._is_up)

    def kill(self):
        self._process.kill()
        self._process.wait()

    def crawl_keys(self):
        return [key for key in self.client.scan_iter() if ":site:" not in key]

    def close(self):
        self.client.close()
        self.kill()
        self._reservation.close()

    def _is_up(self):
        with suppress(RedisError):
            return self.client.ping()
