"""Tests the probes that try an address or a config for the console."""

from contextlib import closing
from pathlib import Path

from sitecrawler.store.schema import events
from sitecrawler.watch import actions
from sitecrawler.watch.causes import Cause
from sitecrawler.watch.drafts import Drafts
from sitecrawler.watch.overview import describe_source, list_sources
from sitecrawler.watch.probes import Probes
from tests.support.board import Board, title
from tests.watch.conftest import result_of


def test_infer_offers_each_list_of_a_page_with_a_config_that_can_be_saved(site, console, probes):
    first, second = Board(site, rows=30, name="a"), Board(site, rows=9, name="b")
    lists = f'<ul class="x">{first.items(range(30, 20, -1))}</ul><ol class="y">{second.items(range(9, 1, -1))}</ol>'
    path = "/?token=a1B2c3D4e5F6g7H8"
    site.pages[path] = f"<title>通知公告 - 某某大学</title><h1>通知公告</h1>{lists}"
    result = result_of(probes, probes.start_infer(site.url(path)))
    assert [each["rows"][0]["title"] for each in result["candidates"]] == [title(30), title(9)]
    assert (result["title"], site.hits[path]) == ("通知公告 - 某某大学", 1)
    actions.add_list(console, result["candidates"][1]["config"])
    [source] = list_sources(console)
    assert source.url.startswith(site.url("/?token="))
    assert "a1B2" not in source.url + source.title + actions.read_config(console, source.id)
    assert path in actions.read_whole_config(console, source.id)


def test_a_home_page_offers_the_whole_lists_behind_its_more_links(site, probes):
    boards = {"通知": Board(site, rows=30, name="a"), "新闻": Board(site, rows=25, name="b")}
    site.pages["/"] = "".join(
        f'<h3>{name}</h3><a href="{board.base}">更多</a><ul>{board.items(range(board.count, 0, -1)[:5])}</ul>'
        for name, board in boards.items()
    )
    candidates = result_of(probes, probes.start_infer(site.url()))["candidates"]
    assert [(each["heading"], each["paging"]["has_pager"]) for each in candidates] == [("通知", True), ("新闻", True)]
    assert all(board.base in each["config"] for board, each in zip(boards.values(), candidates, strict=True))


def test_failures_have_a_kind_and_a_line(site, console, probes):
    failure = result_of(probes, probes.start_preview(f"start: {site.url()}\nitems: li\nitem: a"))["failure"]
    assert (failure["kind"], failure["line"]) == (Cause.CONFIG, 3)
    with closing(Probes(console, time_limit=0.05)) as hasty:
        assert result_of(hasty, hasty.start_site_check(site.url()))["failure"]["kind"] == Cause.TIME_LIMIT


def test_a_repair_keeps_the_list_and_its_settings_and_announces_only_what_is_new(site, collector, console, probes):
    board = Board(site, rows=12)
    source_id = actions.add_list(console, board.config + "\ntimezone: Asia/Shanghai # mine\n", name="Notices")
    config = Path(actions.get_source(console, source_id).config)
    collector.collect_by(config, config.read_text())
    items, html = board.items, board.html
    board.items = lambda numbers: items(numbers).replace("<li>", '<div class="row">').replace("</li>", "</div>")
    board.html = lambda *arguments: html(*arguments).replace('ul class="list"', 'section class="new"')
    board.publish(1)
    collector.collect_by(config, config.read_text())
    assert describe_source(console, source_id).cause is Cause.MISMATCH

    [repair] = result_of(probes, probes.start_repair(source_id))["candidates"]
    assert (repair["name"], repair["known_rows"], "Asia/Shanghai # mine" in repair["config"]) == ("Notices", 4, True)
    actions.save_config(console, source_id, repair["config"])
    collector.collect_by(config, config.read_text())
    assert [(source.id, source.problem) for source in list_sources(console)] == [(source_id, None)]
    announced = [event.url for event in console.database.fetch_all(events.select()) if event.url]
    assert announced == [site.url(board.path(13))]


def test_an_address_that_is_pasted_again_ends_its_earlier_probe(site, console, probes):
    drafts = Drafts(console, probes)
    [first], [second] = (drafts.add([site.url()], "list") for _ in range(2))
    assert (probes.get(first.probe.id), probes.get(second.probe.id)) == (None, second.probe)
