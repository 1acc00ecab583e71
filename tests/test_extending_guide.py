"""Tests that the examples in "Extending with Scrapy" do what it says, and that its public names exist."""

import json
import pkgutil
import re

from sitecrawler.stats import Counts, MemoryCollector
from tests.support.board import Board
from tests.support.site import files_in
from tests.support.user import BIN, CHECKOUT, path_of

GUIDE = (CHECKOUT / "docs/guides/extending.md").read_text("utf-8")


class Reader:
    """Follows the guide a section at a time: saves each Python block where its comment says, and runs each `sh` one."""

    def __init__(self, user, guide):
        self._user = user
        self.sections = dict(re.findall(r"^## (.*?)\n(.*?)(?=^## |\Z)", guide, re.DOTALL | re.MULTILINE))
        self.folder = user.home

    def follow(self, heading):
        """Return the results of the section's commands, and take it out of `sections`."""
        results = []
        for language, code in re.findall(r"```(\w+)\n(.*?)```", self.sections.pop(heading), re.DOTALL):
            if language == "python":
                is_added, name = re.match(r"# (Add to )?(\S+)\n", code).groups()
                with (self.folder / name).open("a" if is_added else "w", encoding="utf-8") as file:
                    file.write(code)
            else:
                results += filter(None, map(self._run, code.splitlines()))
        return results

    def _run(self, line):
        if line.startswith("cd "):
            self.folder /= line.removeprefix("cd ")
            return None
        env = self._user.env | {"PATH": str(BIN)}
        return self._user.run("/bin/sh", "-c", line, cwd=self.folder, env=env)


def test_the_examples_do_what_the_guide_says(site, user):
    site.otherwise = files_in(CHECKOUT / "sitecrawler/commands/demo/site")
    board = Board(site, rows=7, name="tzgg")
    site.pages["/tzgg/index.html"] = board.html(1)
    reader = Reader(user, GUIDE.replace("127.0.0.1:8765", site.host))
    reader.follow("Make a place for your code")

    _, search, _ = reader.follow("Edit or drop pages: a pipeline")
    assert "/guide/birds.html" in search.stdout
    assert (site.hits["/guide/visiting.html"], "/guide/visiting.html" in user.pages()) == (2, False)

    site.log.clear()
    reader.follow("Change requests: a middleware")
    assert len(user.links()) == 5
    assert {seen.headers["X-Token"] for seen in site.log} == {"open-sesame"}
    assert site.log[0].path == "/robots.txt"

    reader.follow("Choose links and read more from a page: a subclass")
    pages = map(json.loads, (reader.folder / "guides.jsonl").read_text("utf-8").splitlines())
    assert {path_of(page["url"]): page["fields"] for page in pages} == {
        "/guide/birds.html": {"paragraphs": "3", "topic": "waders"},
        "/guide/tides.html": {"paragraphs": "2"},
    }

    user.env["SITECRAWLER_DATA"] = str(user.home / "empty")
    stock, search, leased = reader.follow("Store what your own spider scrapes")
    assert "/zh/tender.html" in search.stdout
    assert all("'sitecrawler/pages/stored': 2" in run.stderr for run in (stock, leased))

    assert not [heading for heading, text in reader.sections.items() if re.search("```(python|sh)\n", text)]


def test_each_public_name_exists():
    *names, prefix = re.findall(r"^\| `(.+?)` \|", GUIDE.partition("## Public names")[2], re.MULTILINE)
    found = {name.rpartition(".")[2]: pkgutil.resolve_name(name) for name in names}
    assert (found["GenericSpider"].name, found["ConfigListSpider"].name) == ("generic", "listcfg")
    assert set(names) >= {*found["settings"].ITEM_PIPELINES, *found["settings"].ADDONS}
    Counts(stats := MemoryCollector())["pages/stored"] = 1
    assert stats.get_stats() == {f"{prefix}pages/stored": 1}
