"""Collects saved copies of real lists, which are not part of the project, and checks their model-labelled answers."""

import json
from urllib.parse import unquote

import pytest

from tests.support.real_lists import FOLDER, REMEDY
from tests.support.site import files_in
from tests.support.user import require

NUMBERED = {"url": "page/{page}/"}
# Each config is given as its `pages`, `items` and `fields`.
CONFIGS = {
    "bluemsun": ({"next": "a[rel=next]"}, "a:has(.summary)", {"title": ".font-bold", "published": "time"}),
    "castalio": ({"next": "a[aria-label=Next]"}, ".posts article", {"url": "h2 a", "published": ".post-date"}),
    "cecm-sast": ({"next": "a.next"}, "#main > article", {"title": ".article-title", "published": "time"}),
    "chalmers-ctf": ({"next": "a:contains('next')"}, "div.post", {"published": ".post-date"}),
    "jlesc": (NUMBERED, ".card-post", {"url": "h3 a", "published": ".card-date"}),
    "lemonade-notes": (NUMBERED, "article.md-post", {"url": "h2 a", "published": "time"}),
    "ncine": ({"next": "a[rel=next]"}, "section article", {"title": "h2::text", "published": "time"}),
    "ornl-excl": ({"next": ".pagination a:contains('Next')"}, "article.archive__item", {}),
    "prisdl": ({"next": "a.next"}, "article", {"published": "time"}),
    "x-lance": (NUMBERED, "ul.post-list > li", {"published": ".post-meta"}),
    "youmi": (
        {"next": "a.next"},
        "a.list-group-item",
        {"year": "xpath:preceding-sibling::p[1]", "day": "time", "published": {"template": "{year}-{day}"}},
    ),
}


@pytest.mark.parametrize("name", CONFIGS)
def test_a_real_list_gives_its_answer(site, user, name):
    require(FOLDER.is_dir(), REMEDY)
    answer, site.otherwise = json.loads((FOLDER / name / "answer.json").read_bytes()), files_in(FOLDER / name)
    config = dict(zip(("pages", "items", "fields"), CONFIGS[name], strict=True))
    user.collect(user.write("c.yaml", json.dumps(config | {"start": site.url(answer["start"]), "detail": False})))
    found = [
        {"path": unquote("/" + link["url"].split("/", 3)[3]), "title": link["title"], "date": link["published"]}
        for link in user.records("export", "links")
    ]
    assert [row | {"date": row["date"] and row["date"][:10]} for row in found] == answer["rows"]
