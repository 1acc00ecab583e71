import gc
import os
from contextlib import closing

import pytest
from hypothesis import HealthCheck, settings

from tests.support.site import Site

pytest.register_assert_rewrite("tests.support.user")

from tests.support.collector import Collector  # noqa: E402
from tests.support.databases import database, database_server, database_url, mariadb, postgresql  # noqa: E402, F401
from tests.support.forking import Forker  # noqa: E402
from tests.support.history import history  # noqa: E402, F401
from tests.support.receiver import FakeReceiver  # noqa: E402
from tests.support.redis_server import RedisServer  # noqa: E402
from tests.support.search_server import Relay, SearchServer  # noqa: E402
from tests.support.tls import authority, new_site  # noqa: E402, F401
from tests.support.user import RESOLVER, User  # noqa: E402
from tests.support.workers import workers  # noqa: E402, F401

# No test may reach the data, or the server, of whoever runs it.
for name in [name for name in os.environ if name.upper().startswith(("SITECRAWLER_", "SCRAPY_"))]:
    del os.environ[name]
if ca_file := os.environ.get("TEST_SEARCH_SERVER_CA"):
    os.environ["SITECRAWLER_ELASTICSEARCH_CA"] = os.path.realpath(ca_file)

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, suppress_health_check=HealthCheck)
settings.load_profile("seeded")

# The fixtures, and the parameters that select one, which start a server or a command.
SLOW = {"site", "new_site", "forker", "redis", "server", "postgresql", "mariadb", "direct", "official client"}


def pytest_configure(config):
    # A test's server that fails drops the connection, and the test would pass or fail for the wrong reason.
    config.addinivalue_line("filterwarnings", "error::pytest.PytestUnhandledThreadExceptionWarning")
    # Scrapy's own call of w3lib.
    config.addinivalue_line("filterwarnings", "ignore:.*html_to_unicode:DeprecationWarning:scrapy")


@pytest.hookimpl(tryfirst=True)  # before `-m` selects
def pytest_collection_modifyitems(items):
    """Mark as `quick` each test that starts no server, browser or command."""
    for item in items:
        params = item.callspec.params.values() if hasattr(item, "callspec") else ()
        names = {*item.fixturenames, *(param for param in params if isinstance(param, str))}
        if names.isdisjoint(SLOW):
            item.add_marker("quick")


def pytest_collection_finish():
    gc.freeze()  # or every full collection of garbage would go through all the modules and tests
    gc.set_threshold(20_000, 10, 100)  # as the commands do


@pytest.fixture
def site():
    server = Site()
    yield server
    server.close()


@pytest.fixture
def web():
    """Serve every host other than 127.0.0.1, as a proxy. Its pages are keyed by whole URLs."""
    server = Site()
    yield server
    server.close()


@pytest.fixture
def parking_site():
    with closing(Site()) as server:
        yield server


@pytest.fixture(scope="session")
def forker():
    with closing(Forker(os.environ | RESOLVER)) as each:
        yield each


@pytest.fixture
def user(tmp_path, web, forker):
    with closing(User(tmp_path, web.url(), forker)) as person:
        yield person


@pytest.fixture
def collector(tmp_path):
    return Collector(tmp_path)


@pytest.fixture
def hook(site, collector):
    return FakeReceiver(site, collector)


@pytest.fixture
def redis(tmp_path):
    with closing(RedisServer(tmp_path / "redis")) as redis_server:
        yield redis_server


@pytest.fixture
def server():
    with closing(SearchServer()) as search_server:
        yield search_server


@pytest.fixture
def relay(server):
    with closing(Relay(server)) as through:
        yield through


@pytest.fixture(params=["embedded", "direct", "official client"])
def backend(request):
    """Return the settings that select each search back end in turn."""
    if request.param == "embedded":
        return {}
    server = request.getfixturevalue("server")
    url = server.url if request.param == "direct" else request.getfixturevalue("relay").url()
    return {"SITECRAWLER_ELASTICSEARCH": url, "SITECRAWLER_INDEX": server.alias}
