"""Tests the token that a config's `session` gets, and the requests that it is put into."""

import json
import uuid

from tests.support.site import Reply

CONFIG = """session: {url: '%(home)s', token: 'meta@content'}
pages: {url: '%(api)s', form: {token: '{token}'}}
items: json:rows
detail: false
"""


def test_a_form_keeps_its_token_when_the_site_redirects_it_to_https(site, collector):
    rows = json.dumps({"rows": [{"url": "/1", "title": "One"}]})
    site.pages["/"] = '<meta name="csrf" content="abc123">'
    site.pages["/api"] = Reply("", 307, {"Location": site.url("/rows").replace("http:", "https:")})
    site.pages["/rows"] = lambda seen: rows if seen.values()["token"] == "abc123" else Reply("no", 403)
    # The collector's adapter ignores a URL's scheme, so the site needs no certificate.
    collector.collect_by("c.yaml", CONFIG % {"home": site.url(), "api": site.url("/api")})
    assert [row.title for row in collector.links()] == ["One"]


def test_a_session_id_makes_no_row_new_on_a_list_that_needs_a_token(site, collector):
    def home(seen):
        token = uuid.uuid4().hex
        return Reply(f'<meta name="csrf" content="{token}">', headers={"Set-Cookie": f"visitor={token}"})

    def api(seen):
        token = seen.values()["token"]
        if seen.headers.get("Cookie") != f"visitor={token}":
            return Reply("no", 403)
        return json.dumps({"rows": [{"url": f"/view?n={n}&sid={token[::-1]}", "title": f"Row {n}"} for n in (1, 2)]})

    site.pages |= {"/": home, "/api": api}
    collector.collect_by("c.yaml", CONFIG % {"home": site.url(), "api": site.url("/api")})
    assert sorted(row.url for row in collector.links()) == [site.url(f"/view?n={n}") for n in (1, 2)]
