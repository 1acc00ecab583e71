import pytest
from hypothesis import HealthCheck, settings

from tests.support.site import Site

pytest.register_assert_rewrite("tests.support.user")

from tests.support.collector import Collector  # noqa: E402
from tests.support.user import User  # noqa: E402

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, suppress_health_check=HealthCheck)
settings.load_profile("seeded")


@pytest.fixture
def site():
    server = Site()
    yield server
    server.close()


@pytest.fixture
def web():
    """Every host but 127.0.0.1. Its pages are keyed by whole URLs."""
    server = Site()
    yield server
    server.close()


@pytest.fixture
def user(tmp_path, web):
    person = User(tmp_path, proxy=web.url())
    yield person
    for process in person.started:
        if process.poll() is None:
            process.kill()
            process.communicate()


@pytest.fixture
def collector(tmp_path):
    return Collector(tmp_path)
