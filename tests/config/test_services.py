"""Tests how the login is split from a service's URL."""

import pytest

from sitecrawler.config.services import ServiceUrl


@pytest.mark.parametrize(
    ("text", "without_login", "escaped"),
    [
        ("redis://h:6379/0", "redis://h:6379/0", "redis://h:6379/0"),
        ("redis://:a/b#c@d@h/0", "redis://h/0", "redis://:a%2Fb%23c@d@h/0"),
        ("redis://h/0?password=a@b", "redis://h/0?password=a@b", "redis://h/0?password=a@b"),
        ("mysql+pymysql://u:p%40@h/db", "mysql+pymysql://h/db", "mysql+pymysql://u:p%40@h/db"),
        ("u:p@h:9200", "h:9200", "u:p@h:9200"),
    ],
)
def test_the_login_runs_to_the_last_at_sign_before_any_password_parameter(text, without_login, escaped):
    url = ServiceUrl.parse(text)
    assert (url.without_login, url.escaped) == (without_login, escaped)
