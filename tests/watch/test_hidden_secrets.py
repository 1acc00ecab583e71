"""Tests that the console's editor shows no secret of a config, and that saving its text puts each one back."""

import pytest

from sitecrawler.watch.hidden_secrets import hide_secrets, restore_secrets


@pytest.mark.parametrize(
    "config",
    [
        "<Task><CheckLogin><LoginData>user=li&amp;pwd=SECRET</LoginData></CheckLogin></Task>",
        "<Task><logindata>\n  <![CDATA[txtPassword=SECRET&user=li]]>\n</logindata></Task>",
        "<Task><Location>http://h.test/?a=1&amp;access_token=SECRET</Location><Title>News</Title></Task>",
        "<Task><FormData>api_key=SECRET&amp;p={currentPage}</FormData></Task>",
        "<site><start>https://li:SECRET@h.test/</start><deny>@</deny></site>",
        "start: 'https://li:SECRET@h.test/?access_token=SECRET'",
        "pages: {form: {api_key: SECRET, token: '{token}'}}",
        "session: {url: /key, body: 'client_secret=SECRET&id=1'}",
        "login: {form: {user: li, password: SECRET}}\nheaders: {Cookie: 'a=1&access_token=SECRET'}",
    ],
)
def test_a_secret_is_hidden_and_the_rest_is_shown(config):
    expected = config.replace("a=1&access_token=SECRET'", "SECRET'").replace("SECRET", "(hidden-1)", 1)
    assert hide_secrets(config) == expected.replace("SECRET", "(hidden-2)")
    assert restore_secrets(hide_secrets(config), config) == config


def test_an_xml_password_with_signs_is_hidden_whole():
    config = "<Task><LoginData>pwd=a#b {c}&lt;d&amp;user=li</LoginData></Task>"
    assert hide_secrets(config) == "<Task><LoginData>pwd=(hidden-1)&amp;user=li</LoginData></Task>"
