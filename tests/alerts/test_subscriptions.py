"""Tests which events a receiver gets, from when, and that a restart of the database server repeats none."""

import threading
from collections import Counter

from sitecrawler.config.folder import DataFolder
from tests.support.notices import NoticeList
from tests.support.receiver import FakeReceiver, get_row_numbers
from tests.support.site import Reply


def collect(collector, notices, receiver):
    collector.webhook = receiver and receiver.webhook
    collector.collect_by(f"{notices.folder}.yaml", notices.config(notices.folder))


def test_the_news_of_a_run_by_hand_is_posted_by_the_next_run_with_the_webhook(site, user):
    notices, path = NoticeList(site), "/hook"
    site.pages[path], config = Reply(status=204), user.write("a.yaml", notices.config())
    with_webhook = ("-s", f"SITECRAWLER_WEBHOOK={site.url(path)}")
    user.collect(config, *with_webhook)
    notices.publish(2)
    user.collect(config)
    assert "Waiting for the webhook: 2 items" in user.read("status")
    user.collect(config, *with_webhook)
    assert [get_row_numbers(seen) for seen in site.log if seen.path == path] == [[14, 13]]


def test_a_list_that_is_never_run_with_a_receiver_is_kept_from_it(site, collector):
    ours, theirs, private = (NoticeList(site, rows, folder=name) for name, rows in (("a", 3), ("b", 6), ("c", 9)))
    our_hook, their_hook = FakeReceiver(site, collector, "/ours"), FakeReceiver(site, collector, "/theirs")
    for _ in range(2):
        for notices, receiver in ((ours, our_hook), (theirs, their_hook), (private, None)):
            collect(collector, notices, receiver)
            notices.publish()
    assert (our_hook.send(), their_hook.send(), our_hook.waiting + their_hook.waiting) == ([4], [7], 1)


def test_a_list_that_joins_a_receiver_brings_only_the_news_since_that_receivers_last_run(site, collector, hook):
    watched, joining = NoticeList(site, 3, folder="a"), NoticeList(site, 6, folder="b")
    collect(collector, watched, hook)
    for _ in range(2):
        collect(collector, joining, None)
        joining.publish()
    assert hook.send() == []
    collect(collector, joining, None)
    collect(collector, joining, hook)
    assert hook.send() == [8]


def test_a_corrected_url_gets_what_waited_for_the_old_one(site, collector):
    notices, old, new = NoticeList(site), FakeReceiver(site, collector, "/old"), FakeReceiver(site, collector, "/new")
    old.answer = lambda _: Reply(status=404)
    collect(collector, notices, old)
    waiting = notices.publish()
    collect(collector, notices, old)
    assert (old.send(), old.waiting) == ([], 1)
    waiting += notices.publish()
    collect(collector, notices, new)
    assert (new.send(), new.waiting) == (waiting, 0)


def test_a_trial_with_another_url_takes_nothing_from_the_usual_one(site, collector, hook):
    notices, trial = NoticeList(site), FakeReceiver(site, collector, "/trial")
    collect(collector, notices, hook)
    new = notices.publish()
    for receiver in (trial, hook):
        collect(collector, notices, receiver)
        assert receiver.send() == new


def test_a_restart_of_the_database_repeats_only_the_request_in_flight(site, collector, hook, user, postgresql):
    url = postgresql.new_database()
    collector.folder, user.env["SITECRAWLER_DATABASE"] = DataFolder(user.data, url), url
    user.env["SITECRAWLER_WEBHOOK"] = hook.webhook.url
    notices = NoticeList(site, 1)
    notices.size = 500
    collector.collect_by("a.yaml", notices.config(extra="detail: false"))
    new = notices.publish(200)
    collector.collect_by("a.yaml", notices.config(extra="detail: false"))
    received, is_taken_over = Counter(), threading.Event()

    def receive(request):
        """Restart the server during the second request, and answer that only once another worker has begun to send."""
        received.update(get_row_numbers(request))
        if received.total() == 40:
            postgresql.restart()
            is_taken_over.wait(5)
        elif received.total() > 40:
            is_taken_over.set()
        return Reply(status=204)

    site.pages["/hook"] = receive
    others = [NoticeList(site, 1, folder=f"other{number}") for number in range(3)]
    configs = [user.write(f"{other.folder}.yaml", other.config(other.folder)) for other in others]
    for worker in [user.start("sitecrawler", "collect", config) for config in configs]:
        worker.communicate(timeout=120)
    assert (sorted(received), received.total() <= 220) == (new, True)
