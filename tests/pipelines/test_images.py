"""Tests that the image pipeline follows the pipelines before it, and loses no picture when a run is killed."""

import json
import random
import signal

import pytest

from tests.support.board import Board, article
from tests.support.drawing import encode, scene
from tests.support.site import linking, served, showing, slowly
from tests.support.user import wait_until

EDITOR = """
from scrapy.exceptions import DropItem

class Editor:
    def process_item(self, page):
        if page.url.endswith("/2.html"):
            raise DropItem("unwanted")
        page.image_urls = [url for url in page.image_urls if "advert" not in url] + ["/added.png"]
        return page
"""


def add_board(site, user, rows, pictures_of):
    """Serve a list whose articles show pictures, and a home page that links to them. Return each command's target."""
    board = Board(site, rows=rows, size=20)
    board.before_detail = lambda number: article(number).replace("</p>", f"{showing(*pictures_of(number))}</p>", 1)
    site.pages["/"] = linking(*sorted(board.paths))
    return board, {"crawl": site.url(), "collect": user.write(board.file, f"{board.config}\ndetail: {{images: all}}")}


@pytest.mark.parametrize("command", ["crawl", "collect"])
def test_an_earlier_pipeline_may_edit_the_image_urls_or_drop_them_with_their_page(site, user, command):
    _, targets = add_board(site, user, 2, lambda number: [f"/{number}.png", "/advert.png"])
    for seed, name in enumerate(["1", "2", "advert", "added"]):
        site.pages[f"/{name}.png"] = served(encode(scene(seed)), "image/png")
    user.install("mine", EDITOR)
    user.run("sitecrawler", command, targets[command], "-s", 'ITEM_PIPELINES={"mine.Editor": 899}')
    assert user.images().keys() == {path for path in site.hits if path.endswith(".png")} == {"/1.png", "/added.png"}
    assert site.url("/linked/item/1.html") in user.images()["/added.png"]["pages"]


@pytest.mark.parametrize("command", ["crawl", "collect"])
def test_eight_kills_lose_no_page_and_no_picture(site, user, command):
    rng, rows = random.Random(1), 90
    board, targets = add_board(site, user, rows, lambda number: [f"/{number}.png"])
    for number in range(1, rows + 1):
        site.pages[f"/{number}.png"] = slowly(0.05, served(encode(scene(number, (80, 60))), "image/png"))
    arguments = ("sitecrawler", command, targets[command], "-s", "CONCURRENT_REQUESTS_PER_DOMAIN=2")
    arguments += ("-s", "SITECRAWLER_DUPLICATES=bytes", "-O", "feed.json")

    def count_pictures():
        return sum(path.endswith(".png") for path in site.hits)

    for _ in range(8):
        goal, process = count_pictures() + rng.randint(2, 8), user.start(*arguments)
        wait_until(lambda goal=goal: count_pictures() >= goal)
        process.kill()
        user.wait(process, -signal.SIGKILL)
    user.run(*arguments)
    assert user.pages().keys() - {"/"} == board.paths
    assert {path: image["pages"] for path, image in user.images().items()} == {
        f"/{number}.png": [site.url(board.path(number))] for number in range(1, rows + 1)
    }
    assert len(user.picture_files()) == rows
    exported = [page["url"] for page in json.loads((user.home / "feed.json").read_text())]
    assert sorted(exported) == sorted(page["url"] for page in user.pages().values())
