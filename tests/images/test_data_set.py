"""Tests the search of captions, the gallery's thumbnails and groups, and the export of an image folder."""

import hashlib
import io
import json
import re
import shutil
from contextlib import closing
from urllib.parse import urljoin

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image
from selectolax.lexbor import LexborHTMLParser

from sitecrawler.config.folder import DataFolder
from sitecrawler.exceptions import ConfigError
from sitecrawler.export.image_folder import make_readable_name
from sitecrawler.export.owned_folder import MANIFEST, OwnedFolder
from sitecrawler.images import thumbnails
from tests.support.drawing import encode, scaled, scene
from tests.support.site import Site, served
from tests.support.user import User
from tests.web.conftest import make_client

SMALL = encode(scaled(scene(1, (640, 480)), 0.5), "JPEG")
PICTURES = {
    "/large.png": (encode(scene(1, (640, 480))), "A train on the <b>bridge</b>"),
    "/small.jpg": (SMALL, "Locomotives"),
    "/night.avif": (encode(scene(2), "AVIF"), "長江大橋夜景"),
    "/evil.webp": (encode(scene(3), "WEBP"), "../../CON/&lt;script&gt;" + "长" * 300),
    "/test_1.gif": (encode(scene(4), "GIF"), ""),
    "/logo.svg": (b'<svg xmlns="http://www.w3.org/2000/svg"/>', "Logo"),
}
# Hugging Face's `datasets` puts a file with such a name into a split of its own, without the metadata.
SPLIT_NAME = re.compile(r"(^|[-._ 0-9])(train|training|validation|valid|dev|val|test|testing|eval|evaluation)[-._ 0-9]")


@pytest.fixture(scope="module")
def crawled(tmp_path_factory):
    with closing(Site()) as site, closing(User(tmp_path_factory.mktemp("pictures"), site.url(""))) as user:
        site.pages = {path: served(content) for path, (content, _) in PICTURES.items()}
        figures = (f"<figure><img src={path}><figcaption>{text}</figure>" for path, (_, text) in PICTURES.items())
        site.pages["/"] = f"<meta charset=utf-8>{''.join(figures)}"
        user.crawl(site.url())
        return user.data


@pytest.fixture
def owner(user, crawled):
    shutil.copytree(crawled, user.data, dirs_exist_ok=True)
    return user


def export(user, *arguments):
    summary = user.read("images", "export", str(user.home / "out"), *arguments)
    return summary, list(map(json.loads, (user.home / "out/metadata.jsonl").read_bytes().splitlines()))


def test_an_export_follows_the_rules_of_an_image_folder(owner):
    summary, rows = export(owner)
    assert "Exported 4 pictures" in summary
    assert "Left out 1 SVG file" in summary
    names = {row["file_name"] for row in rows}
    assert {path.name for path in (owner.home / "out").iterdir()} == names | {"metadata.jsonl", MANIFEST}
    assert {name[:-15] for name in names} > {"a-Train-on-the-bridge", "長江大橋夜景", "Test-1"}
    assert not any(map(SPLIT_NAME.search, names))
    for row in rows:
        with Image.open(owner.home / "out" / row["file_name"], formats=["PNG", "JPEG", "GIF", "WEBP"]) as image:
            assert image.size == (row["width"], row["height"])
        assert not row.keys() & {"image", "label"}
        assert list(map(type, row.values())) == [str, int, int, str, str, str, str, bool, list]
    assert [(row["width"], len(row["pages"])) for row in rows if "train" in row["caption"]] == [(640, 1)]


def test_a_second_export_updates_its_own_files_and_leaves_all_others(owner):
    out, outside = owner.home / "out", owner.home / "outside"
    edited, linked, *_ = (out / row["file_name"] for row in export(owner)[1])
    edited.write_text("mine")
    linked.unlink()
    linked.symlink_to(outside)
    assert not {edited.name, linked.name} & {row["file_name"] for row in export(owner)[1]}
    summary, rows = export(owner, "--query", "大桥")
    assert ("Deleted 3 files" in summary, len(rows)) == (True, 1)
    assert (edited.read_text(), linked.is_symlink(), outside.exists()) == ("mine", True, False)
    assert export(owner, "--query", "locomotive")[1][0]["width"] == 640
    before = set(out.iterdir())
    for arguments, message in (
        (["out", "--site", "other.test"], 'so out was left as it is. No page of "other.test" is stored.'),
        (["new", "--query", "lokomotive"], "No picture matches, so nothing was exported.\n"),
    ):
        assert message in owner.run("sitecrawler", "images", "export", *arguments, status=2).stderr
    assert set(out.iterdir()) == before

    (out / "metadata.jsonl").write_text("mine")
    assert "not written by an export" in owner.run("sitecrawler", "images", "export", "out", status=2).stderr
    assert (out / "metadata.jsonl").read_text() == "mine"


def test_only_files_that_an_export_wrote_are_its_own(tmp_path):
    (tmp_path / "out").mkdir()
    (tmp_path / "out/Heron.PNG").write_text("x")
    (tmp_path / "outside").write_text("x")
    OwnedFolder(tmp_path / "out").write("killed.png", b"x")
    with (tmp_path / "out" / MANIFEST).open("a") as manifest:
        manifest.write(f'\n{hashlib.sha256(b"x").hexdigest()} "../outside"\nabc "cut sho')
    folder = OwnedFolder(tmp_path / "out")
    assert (folder.is_available("heron.png"), folder.is_available("killed.png")) == (False, True)
    assert (folder.delete_unused(), (tmp_path / "outside").exists()) == (1, True)
    (tmp_path / MANIFEST).symlink_to(tmp_path / "out" / MANIFEST)
    with pytest.raises(ConfigError, match="not written by an export"):
        OwnedFolder(tmp_path)


@settings(max_examples=100, derandomize=True)
@given(st.lists(st.text() | st.sampled_from(["test", "/", "..", "val", "1", "长" * 29, " ", "_"])).map("".join))
def test_any_text_gives_a_short_plain_name_that_makes_no_split(text):
    name = make_readable_name(text) + "-0123456789.png"
    assert re.fullmatch(r"[^\0-,./:-@\[-`{-\x7f]*\.png", name)
    assert len(name.encode()) < 120
    assert not SPLIT_NAME.search(name)


def test_the_gallery_and_exports_are_searched_by_caption(owner):
    client = make_client(owner)
    counts = {"TRAINS bridge": 1, "rain": 0, '"bridge train"': 0, "train -locomotive": 0, "大桥 夜景": 1, "%": 0, "": 5}
    pages = {words: LexborHTMLParser(client.get("images", query_string={"q": words}).text) for words in counts}
    assert {words: len(page.css("figure")) for words, page in pages.items()} == counts
    assert not pages[""].css("script")
    assert owner.images("--query", "bridge").keys() == {"/large.png", "/small.jpg"}
    assert owner.read("export", "images", "--format", "csv").splitlines()[0].endswith(",alt,caption")


def test_a_group_shows_thumbnails_which_go_with_their_pictures(owner):
    client = make_client(owner)
    (group,) = LexborHTMLParser(client.get("images").text).css(".group")
    assert re.search(r"9\d\.\d% similar", group.text())
    shown = [
        Image.open(io.BytesIO(client.get(urljoin("/images", image.attrs["src"])).data)) for image in group.css("img")
    ]
    assert [(image.format, image.size) for image in shown] == [("WEBP", (480, 360)), ("WEBP", (320, 240))]
    path = f"/images/{hashlib.sha256(SMALL).hexdigest()}"
    best = client.get(urljoin(path, client.get(path).location))
    assert "A train on the bridge" in best.text

    cached = [len(list(owner.data.glob("thumbnails/*/*")))]
    for command in (["images", "prune"], ["forget", "--site", "127.0.0.1"]):
        owner.run("sitecrawler", *command)
        cached.append(len(list(owner.data.glob("thumbnails/*/*"))))
    assert cached == [2, 1, 0]


def test_the_cache_of_thumbnails_is_bounded(tmp_path, monkeypatch):
    monkeypatch.setattr(thumbnails, "MAX_FILES_PER_FOLDER", 2)
    for number in range(3):
        (tmp_path / f"ab{number}.jpg").write_bytes(SMALL)
        thumbnails.load_thumbnail(DataFolder(tmp_path), tmp_path / f"ab{number}.jpg")
    assert len(list(tmp_path.glob("thumbnails/*/*"))) == 2
