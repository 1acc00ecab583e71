"""Tests collecting the images of a list's articles."""

import json

import pytest

from sitecrawler.lists.details import row_files, row_images
from tests.support.board import Board, article
from tests.support.drawing import encode, scene
from tests.support.site import Reply, linking, served, showing


def make_board_with_images(site, rows):
    board = Board(site, rows=rows)
    board.before_detail = lambda n: f"{showing('/logo.png')}<main>{article(n)}{showing(f'/{n}.png')}</main>"
    site.pages |= {f"/{n}.png": served(encode(scene(n))) for n in ("logo", *range(1, rows + 1))}
    return board


def test_images_are_off_by_default_and_turning_them_on_covers_stored_rows(site, user):
    board = make_board_with_images(site, 3)
    user.collect(user.write("news.yaml", board.config))
    assert user.images() == {}

    config = user.write("news.yaml", board.config + "\ndetail: {images: main}")
    assert site.url("/3.png") in user.run("sitecrawler", "preview", config).stdout
    assert "3 new pictures" in user.collect(config)
    assert "1 new picture, 3 fetched before" in user.collect(
        user.write("news.yaml", board.config + "\ndetail: {images: all}")
    )
    images = user.images("--list", "news")
    assert (images["/2.png"]["pages"], len(images["/logo.png"]["pages"])) == ([site.url(board.path(2))], 3)
    assert [site.hits[path] for path in images] == [1] * 4
    assert [seen.headers["Referer"] for seen in site.log if seen.path == "/2.png"] == [site.url(board.path(2))]


def test_a_failed_image_fails_no_list_and_is_retried_if_the_failure_is_transient(site, user):
    board = make_board_with_images(site, 2)
    working_image, site.pages["/1.png"], site.pages["/logo.png"] = (
        site.pages["/1.png"],
        Reply(status=503),
        Reply("<p>no"),
    )
    config = user.write("news.yaml", board.config + "\ndetail: {images: all}")
    assert "1 new picture, 2 failed" in user.collect(config)
    assert (len(user.pages()), user.failures().keys(), site.hits["/logo.png"]) == (2, {"/1.png", "/logo.png"}, 1)

    site.pages["/1.png"] = working_image
    board.forget_requests()
    user.collect(config)
    assert (board.detail_requests, user.images().keys()) == ([1], {"/1.png", "/2.png"})
    assert user.failures().keys() == {"/logo.png"}


def test_images_come_from_every_part_and_from_html_inside_json(site, user):
    board = make_board_with_images(site, 2)
    board.before_detail = lambda n: Reply(
        json.dumps({"html": f"<p>text {n}</p>{showing('/1.png')}", "next": "/part2"}), content_type="application/json"
    )
    site.pages["/part2"] = Reply(
        json.dumps({"html": f"<p>more</p>{showing('/2.png')}"}), content_type="application/json"
    )
    user.collect(
        user.write("news.yaml", board.config + "\ndetail: {content: 'json:html', next: 'json:next', images: all}")
    )
    assert {url: len(image["pages"]) for url, image in user.images().items()} == {"/1.png": 2, "/2.png": 2}


@pytest.mark.parametrize("cache_size", [0, 9])
def test_rows_that_share_a_file_and_an_image_are_complete_at_any_cache_size(site, collector, monkeypatch, cache_size):
    monkeypatch.setattr(row_files, "_REMEMBERED_URLS", cache_size)
    monkeypatch.setattr(row_images, "_REMEMBERED_URLS", cache_size)
    board = Board(site, rows=12)
    board.before_detail = lambda n: f"<main>{article(n)}{linking('/form.zip')}{showing('/gone.png')}</main>"
    site.pages["/form.zip"] = Reply(b"PK\3\4form", content_type="application/zip")
    assert collector.collect(board, "detail: {files: true, images: all}").new == 12
    assert [len(page.files) for page in collector.pages().values()] == [1] * 12
    assert [site.hits[path] == 1 for path in ("/form.zip", "/gone.png")] == [cache_size > 0] * 2
