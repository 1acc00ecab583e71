"""Tests which values count as secrets, and where they are masked."""

import pytest

from sitecrawler.config.catalog import read_catalog
from sitecrawler.config.origins import UrlMasker
from sitecrawler.config.secrets import Secrets, find_url_secrets
from sitecrawler.config.services import redact_login
from sitecrawler.config.site import load_site_config
from sitecrawler.credentials import redact_urls

H = "http://h.test"


@pytest.fixture
def read(tmp_path, monkeypatch):
    def read(text, **environment):
        for name, value in environment.items():
            monkeypatch.setenv(name, value)
        (tmp_path / "c.yaml").write_text(f"items: li\n{text}", "utf-8")
        return read_catalog([str(tmp_path / "c.yaml")]).lists

    return read


@pytest.mark.parametrize(
    ("start", "value", "text", "masked"),
    [
        ("/?key=${KEY}", "s3cr3tV4lue", "/a?k=s3cr3tV4lue#1 is s3cr3tV4lue", "/a?k=${KEY}#1 is ${KEY}"),
        ("/?key=${KEY}", "a+b/c9x==", "?key=a%2bb%2Fc9x%3D%3D&u=%3Fk%3Da%252Bb/c9x==", "?key=${KEY}&u=%3Fk%3D${KEY}"),
        ("/?key=${KEY}", "12345", "/12345.html?id=12345&key=12345", "/12345.html?id=12345&key=${KEY}"),
        ("/?key=${KEY}", "12", "?key=123&key=12.5&monkey=12&key=12-a", None),
        ("/?key=${KEY}", "ab3de", "/ab3de/xab3de?id=ab3de 密钥ab3de。", "/ab3de/xab3de?id=ab3de 密钥${KEY}。"),
        ("/${KEY}/", "news", f"{H}/news/news/1 {H}/a/news/", f"{H}/${{KEY}}/news/1 {H}/a/news/"),
        ("/${KEY}/", "news", f"{H}/newsletter/ http://other.test/news/ news", None),
        ("/bot${KEY}.xml", "7", f"{H}/bot7.xml {H}/bot77.xml", f"{H}/bot${{KEY}}.xml {H}/bot77.xml"),
        ("/?k=${X}", "zebra-quartz-9911", "?k=zebra-quartz-9911", "?k=${X}"),
        ("/${X}/", "9f8e7d6c5b4a", "/files/9f8e7d6c5b4a/1", "/files/${X}/1"),
        ("/?key=${X}", "procurement", "procurement news", None),
    ],
)
def test_a_value_is_masked_only_where_it_serves_as_a_credential(read, start, value, text, masked):
    (config,) = read(f"start: {H}{start}", KEY=value, X=value)
    assert config.secrets.mask(text) == (masked or text)
    assert (
        UrlMasker(config.secrets).unmask(config.secrets.mask(config.base_url))
        == config.base_url
        != config.redact(config.base_url)
    )


@pytest.mark.parametrize(
    ("start", "value"), [("/${X}/", "announcements"), ("/${X}/", "col1234"), ("/?id=${X}", "12"), ("/?q=${X}", "通知")]
)
def test_a_variable_that_picks_a_section_is_redacted_in_messages_but_not_masked_in_links(read, start, value):
    (config,) = read(f"start: {H}{start}", X=value)
    assert (config.secrets.mask(config.base_url), config.redact(config.base_url)) == (config.base_url, H + start)


@pytest.mark.parametrize("start", ["http://${HOST}/news/", "${BASE}/news/", "${HOST}/news/", "http://h${N}.test/news/"])
def test_a_variable_that_names_the_site_is_no_secret(read, start):
    (config,) = read(f"start: {start}\nheaders: {{Origin: '${{BASE}}'}}", HOST="h1.test", BASE="http://h1.test", N="1")
    assert config.redact(config.base_url) == "http://h1.test/news/"


def test_a_secret_is_put_back_only_for_its_own_list_and_site(read):
    lists = "[{name: a, start: 'https://a.test/?key=${KEY}'}, {name: b, start: 'https://b.test/'}]"
    a, b = read(f"login: {{url: /in, form: {{pw: '${{PW}}'}}}}\nlists: {lists}", KEY="s3cr3t", PW="hunter22")
    url_masker = UrlMasker(a.secrets, a.credential_urls)
    assert (
        url_masker.unmask("https://www.a.test/$%7BKEY%7D?a=${KEY}&b=${PW}")
        == "https://www.a.test/s3cr3t?a=s3cr3t&b=${PW}"
    )
    for url in ("http://a.test/?k=${KEY}", "https://sub.a.test/?k=${KEY}", "https://b.test/?k=${KEY}"):
        assert url_masker.unmask(url) == UrlMasker(b.secrets, b.credential_urls).unmask(url) == url
    given = "https://files.test/1?key=s3cr3t"
    assert url_masker.unmask(url_masker.mask(given)) == given != url_masker.mask(given)


@pytest.mark.parametrize(
    ("parameter", "is_secret"),
    [
        *((f"{name}=abc12", True) for name in ("access_token", "api_key", "apiKey", "token", "secret", "password")),
        ("key=AIzaSyA1b2C3d4E5f6", True),
        *((pair, False) for pair in ("key=123", "key=environmental", "key=%E9%80%9A%E7%9F%A5", "token=42", "api_key=")),
        *((f"{name}=a1b2c3d4e5f6a7b8", False) for name in ("id", "pageToken", "keyword")),
    ],
)
def test_a_url_parameter_is_judged_by_its_name(parameter, is_secret):
    url = f"{H}/?page=1&{parameter}"
    assert (Secrets().with_url(url).mask(url) != url, redact_urls(url) != url) == (is_secret, is_secret)


CERTAIN = """accessKeyId refresh_token session_token consumer_secret consumer_key feed_secret rss_key passkey
developerKey X-Amz-Security-Token page_access_token search_api_key webhookSecret auth.token user%5Bpassword%5D"""
POSSIBLE = "license_key sessionKey X-Amz-Signature X-Amz-Credential sign ak key token api_sig authcode registrationkey"
NEITHER = """id appid keyword key_word keyId searchKey articleKey next_page_token continuation-token design author
assignId passage task"""


@pytest.mark.parametrize(
    ("names", "is_masked", "is_certain"), [(CERTAIN, True, True), (POSSIBLE, True, False), (NEITHER, False, False)]
)
def test_a_code_is_masked_under_any_name_that_suggests_a_credential(names, is_masked, is_certain):
    for name in names.split():
        url, other = (f"{H}/?page=1&{name}={code}" for code in ("Jj8Kk9Ll0Mm1Nn2Oo", "Aa1Bb2Cc3Dd4Ee5Ff"))
        crawl = load_site_config({"start": url})
        assert (crawl.start != (url,), redact_urls(url) != url) == (is_masked, is_masked), name
        assert (crawl.has_access_key, crawl.start == load_site_config({"start": other}).start) == (
            is_certain,
            is_certain,
        ), name
        assert UrlMasker(crawl.secrets).unmask(crawl.start[0]) == url


@pytest.mark.parametrize("query", ["session_key=9158", "is_secret=1", "sign=capricorn", "key=road+works+2026"])
def test_words_and_short_numbers_are_not_masked_under_a_credential_name(query):
    assert not Secrets().with_url(f"{H}/?{query}")


@pytest.mark.parametrize(
    ("rest", "value", "grants_access"),
    [
        ("/?access_token=${X}", "abc12", True),
        ("/?key=${X}", "9f8e7d6c5b4a", True),
        ("/${KEY}/", "9f8e7d6c5b4a", True),
        ("/?api_key=abc12", "", True),
        ("/\npages: {url: /api, form: {page: '{page}', api_key: '${X}'}}", "abc12", True),
        ("/?key=9f8e7d6c5b4a", "", False),
        ("/${X}/", "9f8e7d6c5b4a", False),
        ("/?id=${X}", "9f8e7d6c5b4a", False),
        ("/?key=${X}", "procurement", False),
        ("/?key=${KEY}", "招标", False),
        ("/?access_token=${X}", "", False),
    ],
)
def test_only_a_certain_credential_makes_a_list_private(read, rest, value, grants_access):
    (config,) = read(f"start: {H}{rest}", KEY=value, X=value)
    assert config.secrets.grants_access == grants_access


@pytest.mark.parametrize("name", ["access_token", "token"])
def test_urls_that_differ_only_in_their_tokens_stay_distinct_when_masked(read, name):
    urls = [f"{H}/?{name}=first1", f"{H}/?{name}=second2"]
    assert len({secrets.mask(url) for url, secrets in find_url_secrets(urls).items()}) == 2
    lists = read(f"lists: [{{name: a, start: '{urls[0]}'}}, {{name: b, start: '{urls[1]}'}}]")
    assert len({config.secrets.mask(config.base_url) for config in lists} - set(urls)) == 2
    crawl = load_site_config({"start": [*urls, f"http://other.test/?{name}=third3"]})
    assert [UrlMasker(crawl.secrets).unmask(url) for url in crawl.start] == [*urls, f"http://other.test/?{name}=third3"]


def test_a_token_that_may_be_an_id_gives_each_value_its_own_start_url():
    assert len({load_site_config({"start": f"{H}/?token={value}"}).start for value in ("first1", "second2")}) == 2
    assert len({load_site_config({"start": f"{H}/?api_key={value}"}).start for value in ("first1", "second2")}) == 1


@pytest.mark.parametrize("scheme", ["mysql", "https"])
def test_a_password_that_looks_like_a_parameter_is_still_the_login(scheme):
    assert redact_login(f"{scheme}://u:a&password=b@h/db") == f"{scheme}://USER:PASSWORD@h/db"
