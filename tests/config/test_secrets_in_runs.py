"""Tests that a secret in a URL is sent to its site, and is neither stored nor printed."""

import json
import re
from urllib.parse import urlsplit

import pytest

from sitecrawler.config.folder import DataFolder
from sitecrawler.config.list_urls import get_inferred_config_path
from sitecrawler.config.lists import ListConfig
from sitecrawler.config.secrets import Secrets
from sitecrawler.config.services import parse_webhook
from tests.support.drawing import encode, scene
from tests.support.site import Reply, redirect, served

KEY, NEW_KEY = "s3cr3tV4lue", "n3wS3cr3t99"
IMAGE = encode(scene(1))
DETAIL = "detail: {files: true, images: all, next: a.more, fields: {own: 'a.more::attr(href)'}}\n"
UNMASKED_SETTINGS = """from sitecrawler.settings import *
from sitecrawler.config.site import SiteConfig
SiteConfig.with_masked_start_urls = lambda self: self"""


class KeyedSite:
    """Serves a list that refuses any request without its key, and repeats the key wherever it can."""

    def __init__(self, site, parameter="key", key=KEY):
        self.site, self.parameter, self.key, self.rows = site, parameter, key, 4
        self.refused, self.elsewhere = [], ""
        site.otherwise = self._answer

    @property
    def url(self):
        return self.site.url(f"/list?{self.parameter}={self.key}")

    def _answer(self, seen):
        path, query = urlsplit(seen.path).path, f"?{self.parameter}={self.key}"
        if path == "/robots.txt":
            return ""
        if path == "/sitemap.xml":
            return f"<urlset><url><loc>{self.site.url('/mapped' + query)}</loc></url></urlset>"
        if seen.values().get(self.parameter) != self.key:
            self.refused.append(seen.path)
            return Reply("no key", 403)
        kind, _, number = path[1:].partition("/")
        if kind == "list":
            rows = (
                f'<li><a href="/go/{n}{query}">Notice number {n} for {self.key}</a> 2026-01-{n:02}</li>'
                for n in range(self.rows, 0, -1)
            )
            return f"<title>List</title><ul>{''.join(rows)}</ul>"
        title = f"Notice number {number} for {self.key}"
        links = f'<a href="/form{number}.txt{query}">Form</a> <a href="/dead.pdf{query}">Gone</a> {self.elsewhere}'
        return {
            "go": redirect(f"/item/{number}{query}"),
            "item": f"<title>{title}</title><h1>{title}</h1><article><p>Text word{number}x, asked at {seen.path}</p>"
            f'<img src="/picture{query}">{links}</article><a class=more href="/item/{number[:1]}_2{query}">2</a>',
            "mapped": "<p>Only in the sitemap",
            "picture": served(IMAGE),
            "dead.pdf": Reply("gone", 404),
        }.get(kind, served(f"The form {kind}".encode(), "text/plain"))


def read_command_output(user):
    commands = [("status",), ("status", "--json"), ("search", "--json", "Notice")]
    commands += [("export", kind) for kind in ("pages", "links", "images", "failures")]
    return "".join(user.read(*command) for command in commands)


def read_data_folder(user):
    paths = list(user.data.rglob("*"))
    return repr(paths) + "".join(path.read_bytes().decode("latin-1") for path in paths if path.is_file())


def find_leaks(text):
    return re.findall(f".{{0,80}}(?:{KEY}|{NEW_KEY}).{{0,20}}", text) if KEY in text or NEW_KEY in text else []


def set_up_webhook(site, user):
    """Point the webhook at the site, and return a function that lists the items received so far."""
    user.env["SITECRAWLER_WEBHOOK"], site.pages["/hook"] = site.url("/hook"), "ok"
    return lambda: [item for seen in site.log if seen.path == "/hook" for item in json.loads(seen.body)["pages"]]


def test_a_key_that_rows_repeat_is_stored_nowhere_and_may_be_rotated(site, web, user):
    keyed, news = KeyedSite(site), set_up_webhook(site, user)
    keyed.elsewhere = f'<img src="{web.url("/photo.jpg?k=$%7BKEY%7D")}">'
    config = user.write("c.yaml", f"start: {site.url('/list?key=${KEY}')}\nitems: li\n{DETAIL}")
    user.env["KEY"] = KEY
    output = user.collect(config, "-L", "DEBUG")
    user.env["KEY"], keyed.key, keyed.rows = NEW_KEY, NEW_KEY, 5
    output += user.collect(config) + user.run("sitecrawler", "preview", config).stdout

    assert user.pages().keys() == {f"/go/{n}?key=${{KEY}}" for n in range(1, 6)}
    assert [item["url"] for item in news()] == [site.url("/go/5?key=${KEY}")]
    page = user.pages()["/go/1?key=${KEY}"]
    assert ("word1_2x" in page["text"], page["files"][0]["url"]) == (True, site.url("/form1.txt?key=${KEY}"))
    assert (user.images().keys(), keyed.refused) == ({"/picture?key=${KEY}"}, [])
    everything = (
        output
        + read_command_output(user)
        + read_data_folder(user)
        + str(news())
        + str([(s.path, str(s.headers)) for s in web.log])
    )
    assert (find_leaks(everything), web.hits.keys()) == ([], {"/photo.jpg?k=$%7BKEY%7D"})


def test_a_token_in_a_list_url_is_stored_nowhere_and_may_be_rotated(site, user):
    keyed, news = KeyedSite(site, "access_token"), set_up_webhook(site, user)
    output = user.collect(keyed.url, "-L", "DEBUG")
    keyed.key, keyed.rows = NEW_KEY, 5
    output += user.collect(keyed.url) + user.run("sitecrawler", "preview", keyed.url, status=2).stderr

    assert (len(user.pages()), len(news()), keyed.refused) == (5, 1, [])
    assert {page["list"] for page in user.pages().values()} == {f"{site.host}/list?access_token=***"}
    everything = output + read_command_output(user) + read_data_folder(user) + str(news())
    assert find_leaks(everything) == []
    assert "collect the list by its whole URL" in user.collect(user.data / "configs", status=2)


def test_an_inferred_config_works_as_printed_and_has_the_token_only_in_its_start(site, user, collector):
    keyed = KeyedSite(site, "access_token")
    inferred = user.run("sitecrawler", "infer", keyed.url, "--set=LOG_LEVEL=DEBUG")
    assert [line for line in (inferred.stdout + inferred.stderr).splitlines() if KEY in line] == [f"start: {keyed.url}"]
    assert (collector.collect_by("c.yaml", inferred.stdout).new, KEY in read_data_folder(user)) == (4, False)


def test_a_crawl_stores_its_token_nowhere(site, user, redis):
    keyed = KeyedSite(site, "access_token")
    user.env["SITECRAWLER_REDIS"] = redis.url
    output = user.crawl(keyed.url, "-L", "DEBUG")
    first = user.pages().keys()
    keyed.key = NEW_KEY
    output += user.crawl(keyed.url)

    token = "?access_token=${URL_ACCESS_TOKEN}"
    assert user.pages().keys() == first > {path + token for path in ("/list", "/item/4", "/form1.txt", "/mapped")}
    assert (user.images().keys(), user.failures().keys()) == ({f"/picture{token}"}, {f"/dead.pdf{token}"})
    everything = output + read_command_output(user) + read_data_folder(user)
    assert (find_leaks(everything), keyed.refused) == ([], [])


@pytest.mark.parametrize(
    ("start", "key"), [("/list?key=${KEY}", KEY), ("/list?key=${KEY}", "1"), ("/${KEY}/", "news1")]
)
def test_anchors_and_failures_of_the_lists_own_url_are_masked(site, user, collector, monkeypatch, start, key):
    monkeypatch.setenv("KEY", key)
    real = start.replace("${KEY}", key)
    site.pages[real] = "".join(f'<li><a href="#n{n}">Notice {n}</a> in news1.html' for n in range(3))
    config = f"start: {site.url(start)}\nitems: li"
    assert collector.collect_by("c.yaml", config).new == 3
    site.pages[real] = Reply(status=500)
    assert site.url(start) in collector.collect_by("c.yaml", config).problems[0]
    assert (user.pages().keys(), user.failures().keys()) == ({f"{start}#n{n}" for n in range(3)}, {start})
    assert real not in user.read("status", "--json")


def test_a_key_in_a_template_is_masked_but_a_rows_own_token_is_not(site, collector, monkeypatch):
    monkeypatch.setenv("KEY", KEY)
    site.pages["/"] = Reply(json.dumps([{"t": f"own{n}Token", "title": f"N{n}"} for n in (1, 2)]))
    site.pages |= {f"/v?token=own{n}Token&key={KEY}": f"<p>N{n}" for n in (1, 2)}
    fields = "fields: {t: 'json:t', url: {template: '/v?token={t}&key=${KEY}'}}"
    collector.collect_by("c.yaml", f"start: {site.url('/')}\nitems: 'json:[*]'\n{fields}")
    assert collector.pages().keys() == {f"/v?token=own{n}Token&key=${{KEY}}" for n in (1, 2)}


def collect_unmasked(collector, monkeypatch, file, config):
    """Store a list with its secrets, as release 0.1.0 did."""
    with monkeypatch.context() as patch:
        patch.setattr(ListConfig, "with_url_secrets", lambda self: self)
        patch.setattr(ListConfig, "secrets", Secrets())
        collector.collect_by(file, config)


def test_rows_that_were_stored_with_the_key_are_masked_and_are_not_new(
    site, user, collector, monkeypatch, database_url
):
    collector.folder, user.env["SITECRAWLER_DATABASE"] = DataFolder(user.data, database_url), database_url
    keyed, collector.webhook = KeyedSite(site), parse_webhook(site.url("/hook"), "hook")
    monkeypatch.setenv("KEY", KEY)
    config = f"start: {site.url('/list?key=${KEY}')}\nitems: li\n"
    for name in ("a", "b"):
        collect_unmasked(collector, monkeypatch, f"{name}.yaml", config + "detail: {images: all}")
    user.read("index", "sync")
    assert KEY in read_command_output(user)
    keyed.rows, before = 5, len(collector.delivered)
    assert [collector.collect_by(f"{name}.yaml", config + "detail: {images: all}").new for name in "ab"] == [1, 1]

    user.read("index", "sync")
    assert (len(user.pages()), len(user.search("Notice")), len(collector.delivered) - before) == (5, 5, 1)
    assert [len(image["pages"]) for image in user.images().values()] == [5]
    assert (KEY in read_command_output(user), json.loads(user.read("status", "--json"))["webhook_waiting"]) == (
        False,
        1,
    )


def test_an_inferred_config_that_was_saved_with_its_token_is_masked(site, user, collector, monkeypatch):
    keyed, news = KeyedSite(site, "access_token"), set_up_webhook(site, user)
    config = f"name: {keyed.url.removeprefix('http://')}\nstart: {keyed.url}\nitems: li\n{DETAIL}"
    collect_unmasked(collector, monkeypatch, "old.yaml", config)
    user.write(get_inferred_config_path(DataFolder(user.data), keyed.url), config)
    keyed.rows = 5
    user.collect(keyed.url)

    assert (len(user.pages()), len(news()), len(json.loads(user.read("status", "--json"))["lists"])) == (5, 1, 1)
    (kept,) = (user.data / "configs").iterdir()
    assert KEY not in read_command_output(user) + kept.name + kept.read_text()


def test_pages_that_were_stored_with_the_token_are_masked_and_not_duplicated(site, user, tmp_path):
    keyed = KeyedSite(site, "access_token")
    # Store a crawl with its secrets, as release 0.1.0 did.
    user.write("unmasked.py", UNMASKED_SETTINGS)
    user.run(
        "sitecrawler", "crawl", keyed.url, env=user.env | {"SCRAPY_SETTINGS_MODULE": "unmasked", "PYTHONPATH": tmp_path}
    )
    before = len(user.pages())
    assert KEY in read_command_output(user)
    user.crawl(keyed.url)
    assert (len(user.pages()), len(user.images()), find_leaks(read_command_output(user))) == (before, 1, [])


def test_moving_a_token_into_a_variable_makes_no_row_new(site, collector, monkeypatch):
    keyed = KeyedSite(site, "token")
    collector.collect_by("c.yaml", f"start: {keyed.url}\nitems: li")
    keyed.key = NEW_KEY
    monkeypatch.setenv("KEY", NEW_KEY)
    assert collector.collect_by("c.yaml", f"start: {site.url('/list?token=${KEY}')}\nitems: li").new == 0
    assert collector.pages().keys() == {f"/go/{n}?token=${{KEY}}" for n in range(1, 5)}
