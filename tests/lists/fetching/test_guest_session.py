"""Tests the token that a config's `session` gets, and the requests that it is put into."""

import json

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
