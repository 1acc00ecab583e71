"""Serves a loopback site with plain pages and a list of notices, which tests can change or make fail."""

import gzip
import random
import uuid
import zlib

from tests.support.site import Reply, redirect

WORDS = """anchor berth buoy cargo channel crane current dock dredge ferry fog gull harbour hull jetty keel lighthouse
mooring pilot quay reef rope sail shoal tide tug vessel wave wharf winch""".split()
ROWS_PER_PAGE = 10
# Every text that a fault sends contains this, so that a test can tell it from the site's real text.
FAULT_MARK = "zzq"


def bare(title, body):
    """Return an HTML page without the site's menu and footer."""
    return f"<html><head><title>{title}</title></head><body>{body}</body></html>"


def parking(site, seen):
    """Return a page of a parked domain."""
    other = "/about" if seen.path == "/" else "/"
    return bare(f"Great names {seen.path}", f'<p>Willkommen, zzq {other}</p><a href="{other}">Mehr</a>')


def cut_gzip(site, seen):
    whole = site.html(seen.path)
    if whole is None:
        return Reply(status=404)
    packed = gzip.compress(whole.replace("<main>", f"<main><p>{FAULT_MARK}</p>").encode())
    return Reply(packed[: len(packed) * 3 // 4], headers={"Content-Encoding": "gzip", "ETag": '"cut"'})


# A fault is a function that returns the response to send in place of the real page.
FAULTS = {
    "login form": lambda site, seen: site.framed(
        "Sign in", '<form><p>Account zzq</p><input name="user"><input type="password" name="word"> Password</form>'
    ),
    "not found text": lambda site, seen: site.framed("Harbour", f"<p>Sorry zzq, {seen.path} was not found.</p>"),
    "empty body": lambda site, seen: "",
    "browser check": lambda site, seen: bare(
        "Just a moment...", '<meta name="robots" content="noindex"><p>Checking your browser zzq</p><script>1</script>'
    ),
    "captcha": lambda site, seen: bare("验证", '<form>请输入验证码 zzq <img src="/c.png"><input name="c"></form>'),
    "maintenance": lambda site, seen: bare("Sorry", f"<p>Down for maintenance zzq. Request {uuid.uuid4()}</p>"),
    "long foreign notice": lambda site, seen: bare(
        "Wartung", f"<p>{'Wir bauen gerade um, zzq, und sind bald wieder da. ' * 50}</p><p>Vorgang {len(site.log)}</p>"
    ),
    "for sale": lambda site, seen: bare("harbour.example", "<p>This domain is for sale, zzq.</p>"),
    "404": lambda site, seen: Reply("no such page", 404),
    "500": lambda site, seen: Reply("oops", 500),
    "moved to parking": lambda site, seen: redirect(site.parking_url, 301),
    "diverted to parking": lambda site, seen: redirect(site.parking_url, 302),
    "cut gzip": cut_gzip,
}


class ChangingSite:
    """Serves a home page that links to the pages /p/N.html and to the list /news/, with notices at /news/N.html."""

    def __init__(self, site, parking_site, pages=29, notices=0, seed=0):
        self._random = random.Random(seed)
        self.url, self.log, self.parking_url = site.url, site.log, parking_site.url()
        self.name, self.menu, self.footer = "Harbour", "Home", "Harbour office, Quay Road"
        # Both map a path to a title and a text.
        self.pages, self.notices = {}, {}
        self._text_count = 0
        self.bodies_sent = []
        self.recover()
        for _ in range(pages):
            self.add_page()
        for _ in range(notices):
            self.publish()
        self.config = f"name: news\nstart: {site.url('/news/')}\npages: {{next: a.next@href}}\nitems: ul.rows li\n"
        site.otherwise = self._answer
        parking_site.pages |= dict.fromkeys(["/", "/about"], lambda seen: parking(self, seen))

    def fail(self, fault, spared=(), after=0):
        """After `after` more requests, answer all paths but `spared` with `fault`: a function or a key of FAULTS."""
        self._fault, self._spared, self._after = FAULTS.get(fault, fault), spared, len(self.log) + after

    def recover(self):
        self._fault = None

    def new_text(self):
        self._text_count += 1
        sentences = (" ".join(self._random.choices(WORDS, k=12)).capitalize() + "." for _ in range(6))
        return f"{' '.join(sentences)} Reference w{self._text_count}x."

    def add_page(self):
        text = self.new_text()
        self.pages[f"/p/{self._text_count}.html"] = (f"Page {self._text_count}", text)

    def publish(self, title=None, text=None):
        made = self.new_text()
        path = f"/news/{self._text_count}.html"
        self.notices[path] = (title or f"{' '.join(self._random.sample(WORDS, 3))} {self._text_count}", text or made)
        return path

    @property
    def list_paths(self):
        count = -(-len(self.notices) // ROWS_PER_PAGE)
        return ["/news/" if number == 1 else f"/news/?page={number}" for number in range(1, count + 1)]

    def framed(self, title, main):
        """Return an HTML page with `main` between the site's menu and footer."""
        menu, footer = f'<nav><a href="/">{self.menu}</a></nav>', f"<footer>{self.footer}</footer>"
        return bare(f"{title} - {self.name}", f"{menu}<main>{main}</main>{footer}")

    def html(self, path):
        if article := self.pages.get(path) or self.notices.get(path):
            return self.framed(article[0], f"<h1>{article[0]}</h1><p>{article[1]}</p>")
        if path == "/":
            links = self.pages | ({"/news/": ("News", "")} if self.notices else {})
            return self.framed("Welcome", f"<ul>{self._items(links.items())}</ul>")
        if path in (paths := self.list_paths):
            index = paths.index(path)
            rows = list(self.notices.items())[::-1][index * ROWS_PER_PAGE :][:ROWS_PER_PAGE]
            pager = "".join(f'<a class="next" href="{url}">Next</a>' for url in paths[index + 1 :][:1])
            return self.framed("News", f'<ul class="rows">{self._items(rows)}</ul>{pager}')
        return None

    def _items(self, articles):
        return "".join(f'<li><a href="{path}">{title}</a></li>' for path, (title, _) in articles)

    def _answer(self, seen):
        if seen.path in ("/robots.txt", "/sitemap.xml"):
            return Reply(status=404)
        if (fault := self._fault) and seen.path not in self._spared and len(self.log) > self._after:
            return fault(self, seen)
        if (html := self.html(seen.path)) is None:
            return Reply("no such page", 404)
        tag = f'"{zlib.crc32(html.encode())}"'
        if seen.headers["If-None-Match"] == tag:
            return Reply(status=304, content_type=None)
        self.bodies_sent.append(seen.path)
        return Reply(html, headers={"ETag": tag})
