"""One small collection, served once. All that strangers wrote in it is hostile."""

from contextlib import closing
from dataclasses import dataclass

import pytest
import urllib3

from sitecrawler.search.collection import Collection
from sitecrawler.web.access import AccessPolicy
from sitecrawler.web.app import create_app
from tests.support.board import Board
from tests.support.drawing import encode, scaled, scene
from tests.support.site import Reply, Site, linking, served, showing
from tests.support.user import User

MARKUP = '"><script>document.title="ran"</script><img src=x onerror=alert(1)> ]]> {{7*7}}'
ESCAPED = MARKUP.replace("&", "&amp;").replace("<", "&lt;")
SCRIPT = '<script>fetch("/api/search?q=ran"); document.documentElement.id = "ran"</script>'
SVG = f'<svg xmlns="http://www.w3.org/2000/svg" width="90" height="90">{SCRIPT}<rect width="90" height="90"/></svg>'
HOSTILE_PATH = "/odd'&x=%22%3E%3Cb%3E%00%1B"
MANUAL = (
    f"<title>Manual</title><h1>Manual</h1><p>Mind the sluice.</p>{'<p>The dike is long.</p>' * 150}"
    "<h2 id=gates>Sluice gates</h2><p>Open the gates with the winch.</p>"
)
LOCAL = AccessPolicy("127.0.0.1", "127.0.0.1")
PUBLIC = AccessPolicy("0.0.0.0", "0.0.0.0")


@dataclass
class Served:
    url: str
    site: Site
    user: User

    def get(self, path, method="GET", **headers):
        with urllib3.PoolManager(retries=False) as pool:
            return pool.request(method, self.url + path, headers={k.replace("_", "-"): v for k, v in headers.items()})


def get_settings(user):
    return {name: value for name, value in user.env.items() if name.startswith("SITECRAWLER_")}


def make_client(user, access=LOCAL):
    """Return Flask's test client for the user's collection, so that nothing listens."""
    return create_app(Collection(get_settings(user), is_public=access.is_public), access).test_client()


def serve_history(history, access=LOCAL):
    """Return Flask's test client for the store that a History writes."""
    return create_app(Collection(history.settings, is_public=access.is_public), access).test_client()


def describe(site):
    site.pages["/"] = "<title>Home</title><p>heron</p>" + linking("/copy", HOSTILE_PATH, "/gone", "/manual")
    site.pages["/"] += showing("/a.png")
    site.pages["/manual"] = MANUAL
    site.pages["/copy"] = f"<title>Copy</title><p>heron {'w' * 300}</p>" + showing("/b.jpg", "/c.svg")
    site.pages[HOSTILE_PATH] = f"<title>{ESCAPED}\x1b\uffff</title><p>hostile {ESCAPED} \x0b\x02\ufffe\u202e end</p>"
    site.pages |= {"/a.png": served(encode(scene(1))), "/b.jpg": served(encode(scaled(scene(1), 0.5), "JPEG"))}
    site.pages["/c.svg"] = served(SVG.encode(), "image/svg+xml")
    site.pages["/form.html.txt"] = Reply(f"<html>{SCRIPT}</html>", content_type="application/octet-stream")
    board = Board(site, rows=23)
    attached = '<h1>附件通知</h1><div class="article"><p>请下载。</p><a href="/form.html.txt">表 100%.txt</a></div>'
    board.before_detail = lambda number: number == 23 and attached
    return {
        "news.yaml": f"name: 通知 & <i>news\n{board.config}detail: {{content: .article, files: true}}",
        "moved.yaml": board.config.replace("/linked/", "/moved/"),
    }


@pytest.fixture(scope="package")
def collection(tmp_path_factory, forker):
    with (
        closing(Site()) as site,
        closing(Site()) as web,
        closing(User(tmp_path_factory.mktemp("web"), web.url(), forker)) as user,
    ):
        user.collect(*(user.write(name, config) for name, config in describe(site).items()), status=1)
        user.crawl(site.url())
        yield Served(user.serve(), site, user)
