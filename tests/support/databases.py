"""Starts real PostgreSQL and MariaDB servers, with deliberately awkward defaults such as Latin-1 and MyISAM."""

import itertools
import os
import pwd
import select
import shutil
import signal
import socket
import subprocess
import tempfile
import threading
import time
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from urllib.parse import quote

import pytest

from sitecrawler.config.folder import DataFolder
from sitecrawler.store.database import Database
from tests.support.user import require, wait_until

PASSWORD = "s3cr@t/密#x"
SERVERS = ["postgresql", "mariadb"]


class DatabaseServer:
    """Runs a database server on loopback, in a temporary folder. A test may stop and restart it."""

    def __init__(self):
        self.home = Path(tempfile.mkdtemp(prefix="sitecrawler-"))
        self.data = self.home / "data"
        self._options = {"cwd": self.home, "stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
        if os.getuid() == 0:  # Neither server will run as root.
            nobody = pwd.getpwnam("nobody")
            os.chown(self.home, nobody.pw_uid, nobody.pw_gid)
            self._options |= {"user": nobody.pw_uid, "group": nobody.pw_gid, "extra_groups": []}
        with socket.create_server(("127.0.0.1", 0)) as free:
            self.port = free.getsockname()[1]
        self._numbers = itertools.count()
        subprocess.run(self._installer(), check=True, **self._options)
        self.start()
        self.execute(self.add_user)

    def new_database(self, options=""):
        """Create an empty database and return its URL."""
        name = f"test{next(self._numbers)}"
        self.execute(*(sql.format(name=name, options=options) for sql in self.add_database))
        return f"{self.scheme}://crawler:{quote(PASSWORD, safe='')}@127.0.0.1:{self.port}/{name}"

    def execute(self, *statements):
        with closing(self._connect()) as connection, connection.cursor() as cursor:
            for statement in statements:
                cursor.execute(statement)

    def start(self):
        self._process = subprocess.Popen(self._command(), **self._options)
        wait_until(self._is_up)

    def stop(self, *, crash=False):
        self._process.send_signal(self.crash_signal if crash else self.stop_signal)
        self._process.wait()

    @contextmanager
    def stopped(self, *, crash=False):
        self.stop(crash=crash)
        try:
            yield
        finally:
            self.start()

    def restart(self):
        with self.stopped():
            pass

    def close(self):
        self.stop(crash=True)
        shutil.rmtree(self.home)

    def _is_up(self):
        assert self._process.poll() is None, f"it did not start: {self._process.args}"
        with suppress(self.driver.OperationalError):
            self._connect().close()
            return True
        return False

    @staticmethod
    def _find_program(name, package):
        places = [os.environ["PATH"], "/usr/sbin", *sorted(map(str, Path("/usr/lib/postgresql").glob("*/bin")))]
        path = shutil.which(name, path=os.pathsep.join(places))
        require(path, f"needs {name}: apt-get install {package}")
        return path


class PostgreSQL(DatabaseServer):
    scheme, stop_signal, crash_signal = "postgresql", signal.SIGINT, signal.SIGQUIT
    add_user = f"CREATE USER crawler PASSWORD '{PASSWORD}'"
    add_database = ("CREATE DATABASE {name} OWNER crawler {options}",)

    def __init__(self):
        import psycopg

        self.driver = psycopg
        self._initdb, self._postgres = (self._find_program(name, "postgresql") for name in ("initdb", "postgres"))
        super().__init__()

    def _installer(self):
        # This linguistic collation does not sort by code point.
        locale = ["--encoding=UTF8", "--locale=C", "--locale-provider=icu", "--icu-locale=en"]
        return [self._initdb, self.data, "--no-sync", "-Uadmin", "--auth-host=scram-sha-256", *locale]

    def _command(self):
        return [self._postgres, "-D", self.data, "-F", "-h", "127.0.0.1", "-p", str(self.port), "-k", self.home]

    def _connect(self):
        return self.driver.connect(
            host=str(self.home), port=self.port, user="admin", dbname="postgres", autocommit=True
        )


class MariaDB(DatabaseServer):
    scheme, stop_signal, crash_signal = "mysql", signal.SIGTERM, signal.SIGKILL
    add_user = f"CREATE USER crawler@'127.0.0.1' IDENTIFIED BY '{PASSWORD}'"
    add_database = ("CREATE DATABASE {name} CHARACTER SET latin1", "GRANT ALL ON {name}.* TO crawler@'127.0.0.1'")

    def __init__(self):
        import pymysql

        self.driver = pymysql
        self._install_db, self._mariadbd = (
            self._find_program(name, "mariadb-server") for name in ("mariadb-install-db", "mariadbd")
        )
        super().__init__()

    def _settings(self):
        fast = ["--innodb-log-file-size=48M", "--innodb-flush-log-at-trx-commit=2", "--innodb-flush-method=nosync"]
        # Each server needs its own tmpdir, because at startup it deletes all temporary tables there.
        folders = [f"--datadir={self.data}", f"--tmpdir={self.home}"]
        return ["--no-defaults", *folders, "--skip-name-resolve", "--debug-no-sync", *fast]

    def _installer(self):
        return [self._install_db, *self._settings(), "--auth-root-authentication-method=normal", "--skip-test-db"]

    def _command(self):
        where = ["--bind-address=127.0.0.1", f"--port={self.port}", f"--socket={self.home / 'socket'}"]
        return [self._mariadbd, *self._settings(), *where, "--sql-mode=", "--default-storage-engine=MyISAM"]

    def _connect(self):
        return self.driver.connect(unix_socket=str(self.home / "socket"), user="root")


class DatabaseRelay:
    """Relays TCP to a server, and counts the round trips, each of which it makes `delay` seconds longer.

    It disconnects once when the bytes in `disconnect_on` pass in either direction.
    """

    def __init__(self, server, delay=0):
        self.round_trips = 0
        self._delay = delay
        self._port = server.port
        self._listener = socket.create_server(("127.0.0.1", 0))
        self.disconnect_on = None
        threading.Thread(target=self._accept, daemon=True).start()

    def url(self, direct):
        return direct.replace(f":{self._port}/", f":{self._listener.getsockname()[1]}/")

    def close(self):
        self._listener.shutdown(socket.SHUT_RDWR)
        self._listener.close()

    def _accept(self):
        with suppress(OSError):
            while True:
                threading.Thread(target=self._relay, args=(self._listener.accept()[0],), daemon=True).start()

    def _relay(self, client):
        with suppress(OSError), client, socket.create_connection(("127.0.0.1", self._port)) as server:
            for peer in (client, server):
                peer.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            time.sleep(self._delay)  # This is TCP's handshake.
            is_awaited = True
            while True:
                source = select.select([client, server], [], [])[0][0]
                data, target = source.recv(65536), server if source is client else client
                if (trigger := self.disconnect_on) and trigger in data:
                    self.disconnect_on = None
                    target.sendall(data.partition(trigger)[0])
                    return
                if not data:
                    return
                if source is server and is_awaited:
                    self.round_trips += 1
                    time.sleep(self._delay)
                is_awaited = source is client
                target.sendall(data)


@pytest.fixture(scope="session")
def postgresql():
    with closing(PostgreSQL()) as server:
        yield server


@pytest.fixture(scope="session")
def mariadb():
    with closing(MariaDB()) as server:
        yield server


@pytest.fixture(params=SERVERS)
def database_server(request):
    return request.getfixturevalue(request.param)


@pytest.fixture(params=["sqlite", *SERVERS])
def database_url(request):
    """Return the value of SITECRAWLER_DATABASE for an empty database of each kind."""
    return "" if request.param == "sqlite" else request.getfixturevalue(request.param).new_database()


@pytest.fixture
def database(tmp_path, database_url):
    with Database.open_or_create(DataFolder(tmp_path / "data", database_url)) as opened:
        yield opened
