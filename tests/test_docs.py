"""Tests that the docs' links lead somewhere, and that the reference and the code name the same things."""

import importlib
import json
import re
from urllib.parse import unquote

import pytest
from markdown_it import MarkdownIt

from sitecrawler.commands import COMMANDS
from tests.support.user import CHECKOUT

PAGES = [*CHECKOUT.glob("*.md"), *CHECKOUT.glob("docs/**/*.md")]
REFERENCE = {path.stem: path.read_text("utf-8") for path in CHECKOUT.glob("docs/reference/*.md")}


def read_source(package=""):
    return "\n".join(path.read_text("utf-8") for path in (CHECKOUT / "sitecrawler" / package).rglob("*.py"))


def read_anchors_and_links(path):
    tokens = MarkdownIt("js-default").parse(path.read_text("utf-8"))
    headings = (tokens[index + 1].content for index, token in enumerate(tokens) if token.type == "heading_open")
    links = (child.attrGet("href") or child.attrGet("src") for token in tokens for child in token.children or ())
    return {re.sub(r"[^\w -]", "", text.lower()).replace(" ", "-") for text in headings}, set(filter(None, links))


def test_every_link_leads_to_a_file_and_a_heading_and_the_readme_links_every_page():
    pages = {path: read_anchors_and_links(path) for path in PAGES}
    broken, unlisted = [], set(PAGES) - {CHECKOUT / "README.md"}
    for path, (_, links) in pages.items():
        for link in (link for link in links if "://" not in link):
            name, _, anchor = unquote(link).partition("#")
            target = (path.parent / name).resolve() if name else path
            if not target.exists() or (anchor and anchor not in pages[target][0]):
                broken.append(f"{path.name}: {link}")
            if path.name == "README.md":
                unlisted.discard(target)
    assert (broken, unlisted) == ([], set())


def test_the_reference_has_every_command_and_flag_and_no_other(capsys):
    for name in COMMANDS:
        with pytest.raises(SystemExit):
            importlib.import_module(f"sitecrawler.commands.{name}").run(["--help"])
    usage_lines = re.findall(r"(?m)^  (-.+?)(?:  |$)", capsys.readouterr().out)
    flags = {flag.removeprefix("no-") for flag in re.findall(r"--([a-z-]+)", " ".join(usage_lines))}
    commands, _, rest = REFERENCE["commands"].partition("## Arguments of a crawl")
    arguments = " ".join(re.findall(r"(?m)^\| (`.+?) \|", rest.partition("## Settings")[0])).replace("_", "-")
    documented = {*re.findall(r"--(?:no-|\[no-\])?([a-z][a-z-]+)", commands), *re.findall("`(.+?)`", arguments)}
    assert documented - {"start", "version", "word"} == flags
    assert set(re.findall(r"(?m)^\| `sitecrawler (\w+)", commands)) == set(COMMANDS)


def test_the_reference_has_every_setting_and_no_other():
    internal = {"SITECRAWLER_REFUSED_LOGINS", "SITECRAWLER_TOKEN"}  # A variable for child processes, and a marker.
    in_code, in_docs = (
        set(re.findall(r"SITECRAWLER_[A-Z_]+", text)) for text in (read_source(), REFERENCE["commands"])
    )
    assert in_code - internal == in_docs


def test_the_reference_has_every_key_of_a_list_config_and_no_other():
    schema = json.loads((CHECKOUT / "configs/list.schema.json").read_text("utf-8"))
    sections = {"pages": "Paging", "detail": "Detail", "login": "Login", "session": "Session"}
    keys = {f"{section}.{key}" for section, model in sections.items() for key in schema["$defs"][model]["properties"]}
    documented = set()
    for cell in re.findall(r"(?m)^\| (`.+?) \|", REFERENCE["configs"].partition("### Selectors")[0]):
        names = re.findall(r"`([\w.]+)`", cell)
        documented |= {names[0].partition(".")[0] + name if name[0] == "." else name for name in names}
    assert documented == keys | set(schema["properties"]) - set(sections)
