"""Runs `crawl` and `collect` repeatedly against a changing site, with random faults and SIGKILLs.

python -m benchmarks.soak [--kills 1000] [--seed 1]

After each round, no good page may have been replaced by a bad one, or removed. A site grows, so after some rounds
a new one takes its place. Before that come healthy rounds, after which the store and the index must equal the site, and
the webhook must have heard of each new notice.
"""

import argparse
import json
import math
import os
import random
import re
import shutil
import signal
import sys
import traceback
from collections import Counter
from contextlib import closing
from pathlib import Path
from tempfile import TemporaryDirectory, mkdtemp

from benchmarks.kills import Killer, Moment
from tests.support.changing_site import FAULT_MARK, FAULTS, ChangingSite
from tests.support.forking import Forker
from tests.support.site import Reply, Seen, Site
from tests.support.user import RESOLVER, User, path_of

FAULT_CHANCE = 0.5
KILL_CHANCE = 0.9
ROUNDS_A_SITE = 40


class Soak:
    def __init__(self, user: User, site: Site, parking_site: Site, seed: int) -> None:
        self._user = user
        self._random = random.Random(seed)
        self._site = ChangingSite(site, parking_site, pages=20, notices=12, seed=seed)
        self._config = user.write("news.yaml", self._site.config + "fields: {heading: a}\n")
        self._killer = Killer(user.data, site.log, self._random)
        self._announced: Counter[str] = Counter()
        self._published: set[str] = set()
        self._stored: set[str] = set()
        self.counts: Counter[str] = Counter()
        parking_site.pages["/hook"] = self._receive
        user.env["SITECRAWLER_WEBHOOK"] = parking_site.url("/hook")

    def run(self, rounds: int, kills: float = math.inf) -> None:
        """Run the rounds, or fewer if that gives the `kills`. Raise AssertionError if a page is lost or is bad."""
        self._healthy_round()
        for number in range(1, rounds + 1):
            self._change_the_site()
            faults = [self._run_with_faults(command) for command in self._random.sample(self._commands, 2)]
            self._check_nothing_is_lost(f"round {number}: {faults}")
            if self.counts["kills"] >= kills:
                break
        # A crawl that was killed is first resumed, and does not ask again for the pages that it had.
        self._healthy_round()
        self._healthy_round()
        self._check_the_store_equals_the_site()
        self._check_the_index_equals_the_site()

    @property
    def _commands(self) -> list[list[str]]:
        # Each page of the list is one link deeper, and it grows past the default depth.
        return [["crawl", self._site.url(), "--depth", "1000"], ["collect", str(self._config)]]

    def _receive(self, seen: Seen) -> Reply:
        pages = json.loads(seen.body)["pages"]
        self._announced.update(path_of(page["url"]) for page in pages if FAULT_MARK not in page["text"])
        self.counts["bad pages announced"] += sum(FAULT_MARK in page["text"] for page in pages)
        self._killer.notice_message()
        return Reply(status=204)

    def _healthy_round(self) -> None:
        self._site.recover()
        for command in reversed(self._commands):
            process = self._user.start("sitecrawler", *command)
            self._killer.follow(process, command[0], None)
            self._user.wait(process)

    def _change_the_site(self) -> None:
        site, choose = self._site, self._random
        self._published.update(site.publish() for _ in range(choose.choice([0, 0, 1, 1, 3])))
        if choose.random() < 0.3:
            site.add_page()
        if choose.random() < 0.3 and len(site.pages) > 15:
            del site.pages[choose.choice(list(site.pages))]
        for articles in (site.pages, site.notices):
            if choose.random() < 0.4:
                title, text = articles[path := choose.choice(list(articles))]
                articles[path] = title, choose.choice([site.new_text(), f"{text} Amended."])
        if choose.random() < 0.05:
            site.footer = f"Harbour office, room {choose.randrange(100)}"

    def _run_with_faults(self, command: list[str]) -> str:
        """Run a command, at random with a fault or a kill, and return a description of what happened to it."""
        site, choose, met = self._site, self._random, command[0]
        site.recover()
        if is_faulty := choose.random() < FAULT_CHANCE:
            fault = choose.choice(list(FAULTS))
            spared = choose.choice([[], ["/", *site.list_paths]])
            site.fail(fault, spared, after=choose.choice([0, choose.randrange(30)]))
            self.counts["faults"] += 1
            met += f" {fault}, sparing {len(spared)}"
        moments = [moment for moment in Moment if moment is not Moment.SENDING or command[0] == "collect"]
        moment = choose.choice(moments) if choose.random() < KILL_CHANCE else None
        if moment in (Moment.INDEX, Moment.SENDING):  # Neither happens unless there is news.
            self._published.add(site.publish())
        process = self._user.start("sitecrawler", *command, "-s", "RETRY_TIMES=0")
        self._killer.follow(process, command[0], moment)
        self.counts["runs"] += 1
        _, summary = process.communicate(timeout=300)
        if process.returncode == -signal.SIGKILL:
            self.counts.update(["kills", f"kills {moment}"])
            return f"{met}, killed {moment}"
        self.counts["runs that held pages back"] += "Held back" in summary
        assert "Traceback" not in summary, summary
        assert process.returncode in ((0, 1) if is_faulty else (0,)), summary
        return met

    def _check_nothing_is_lost(self, when: str) -> None:
        pages = self._user.pages()
        articles = self._site.pages | self._site.notices
        bad = [path for path, page in pages.items() if FAULT_MARK in page["text"] or not page["text"]]
        assert not bad, f"{when}: bad pages are stored at {bad}"
        lost = (self._stored & articles.keys()) - pages.keys()
        assert not lost, f"{when}: {sorted(lost)} are lost"
        assert not self.counts["bad pages announced"], f"{when}: a bad page was announced"
        self._stored = set(pages)

    def _check_the_store_equals_the_site(self) -> None:
        site, pages = self._site, self._user.pages()
        articles = site.pages | site.notices
        assert pages.keys() == {"/", *site.list_paths, *articles}, pages.keys() ^ {"/", *site.list_paths, *articles}
        stale = [path for path, (title, text) in articles.items() if pages[path]["text"] != f"{title}\n{text}"]
        assert not stale, f"{stale} differ from the site"
        assert all(pages[path]["list"] == "news" and pages[path]["fields"] for path in site.notices)
        assert self._announced.keys() == self._published, self._announced.keys() ^ self._published
        self.counts["pages"], self.counts["new notices"] = len(pages), len(self._published)
        self.counts["notices announced twice"] = self._announced.total() - len(self._announced)

    def _check_the_index_equals_the_site(self) -> None:
        articles = self._site.pages | self._site.notices
        hits = self._user.search("reference")
        assert sorted(hits) == sorted(articles), f"the index differs at {set(hits) ^ articles.keys()}"
        for word in ("amended", *re.findall(r"w\d+x", " ".join(text for _, text in articles.values()))):
            expected = {path for path, (_, text) in articles.items() if word in text.lower()}
            assert set(self._user.search(f'"{word}"')) == expected, f"the index has {word} on other pages"


def run_until(kills: int, seed: int) -> Counter[str]:
    """Soak one new site after another until so many runs have been killed, and return the counts of all."""
    counts: Counter[str] = Counter()
    with closing(Forker(os.environ | RESOLVER)) as forker:
        while counts["kills"] < kills:
            with (
                TemporaryDirectory() as home,
                closing(Site()) as own,
                closing(Site()) as other,
                closing(User(Path(home), other.url(), forker)) as user,
            ):
                soak = Soak(user, own, other, seed)
                try:
                    soak.run(ROUNDS_A_SITE, kills - counts["kills"])
                except AssertionError:
                    kept = shutil.copytree(home, mkdtemp(prefix="soak-"), dirs_exist_ok=True)
                    sys.exit(f"{traceback.format_exc()}Failed with --seed {seed}. Its data is in {kept}.")
            counts.update(soak.counts)
            print(f"Seed {seed} passed: {counts['kills']:,} kills in {counts['runs']:,} runs so far", flush=True)
            seed += 1
    return counts


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kills", type=int, default=1000)
    parser.add_argument("--seed", type=int, default=1)
    options = parser.parse_args()
    totals = run_until(options.kills, options.seed)
    print("Passed:", ", ".join(f"{name} {count:,}" for name, count in sorted(totals.items())))
