"""Checks with seeded histories that each row which appears after a list's first run is announced, and only once."""

import random
from contextlib import ExitStack, closing
from datetime import timedelta

import pytest

from tests.support.notices import NoticeList
from tests.support.site import Reply, Site

STEPS = 25


class History:
    """Changes a list, its config and its site at random, and collects it in between, not always to the end."""

    def __init__(self, seed, site, new_site, collector, hook):
        self.random = rng = random.Random(seed)
        self._new_site, self._collector, self._hook = new_site, collector, hook
        rows = rng.choice([3, 13, 22])
        self.notices = NoticeList(site, rows, is_dated=rng.random() < 0.7, is_counted=rng.random() < 0.5)
        self._backlog, self._name, self._start_site = set(self.notices.made), "news", site
        if rng.random() < 0.3:
            self.notices.link = lambda number: f"/news/item/{number}.html?t={rng.randrange(10**9, 10**10)}"
        self._extra, self._deleted = "", set()
        self.sent = []
        self.run()

    @property
    def expected(self):
        """Return the rows that must have been announced. One that was deleted may have come and gone unseen."""
        return sorted(set(self.notices.made) - self._backlog - (self._deleted - set(self.sent)))

    def run(self, *, has_webhook=True, interrupt_after=None):
        self._collector.webhook = self._hook.webhook if has_webhook else None
        config = self.notices.config(self._name, self._extra, self._start_site)
        self._collector.collect_by("a.yaml", config, interrupt_after=interrupt_after)
        if has_webhook and interrupt_after is None:
            self.sent += self._hook.send()

    def publish(self):
        self.notices.publish(self.random.choice([1, 1, 2, 5, 7]))

    def pin(self):
        self.notices.pinned = self.random.sample(self.notices.rows, self.random.randrange(3))

    def back_date(self):
        self.notices.insert(self.random.randrange(len(self.notices.rows)), self.random.choice([None, "2019-06-01"]))

    def delete(self):
        if len(self.notices.rows) > 3:
            notice = self.notices.rows.pop(self.random.randrange(len(self.notices.rows) - 1))
            self.notices.pinned = [pinned for pinned in self.notices.pinned if pinned is not notice]
            self._deleted.add(notice.number)

    def rename(self):
        self._name += "x"

    def edit(self):
        self._extra = "" if self._extra else "detail: {content: .article}"

    def move(self):
        self.notices.serve_on(self._new_site())
        if self.random.random() < 0.5:
            self._start_site = self.notices.site

    def run_in_an_outage(self):
        self.notices.before = lambda _: self.random.random() < 0.4 and Reply("down", 503)
        self._hook.answer = lambda _: self.random.random() < 0.5 and Reply(status=503)
        self.run()
        self.notices.before = self._hook.answer = lambda _: None

    def run_by_hand(self):
        self.run(has_webhook=False)

    def run_and_kill(self):
        self.run(interrupt_after=self.random.randrange(12))

    def wait(self):
        self._collector.let_time_pass(timedelta(hours=self.random.choice([2, 30])))


CHANGES = [History.publish, History.pin, History.back_date, History.delete, History.rename, History.edit, History.move]
RUNS = [History.run, History.run_in_an_outage, History.run_by_hand, History.run_and_kill, History.wait]


@pytest.mark.parametrize("seed", range(16))
def test_each_row_that_appears_after_the_first_run_is_announced_once(site, collector, hook, seed):
    with ExitStack() as sites:
        history = History(seed, site, lambda: sites.enter_context(closing(Site())), collector, hook)
        for _ in range(STEPS):
            history.random.choice([History.publish, *CHANGES, *RUNS])(history)
        collector.let_time_pass(timedelta(days=7))
        history.run()
    assert sorted(history.sent) == history.expected
    assert len(collector.links()) <= len(history.notices.made)
