"""Scores headlines and publication dates on saved pages with answers, with htmldate as the peer for dates.

python -m benchmarks.metadata FOLDER...

A folder holds one <id>.html or <id>.html.gz a page, and answers.json, which gives each id a `date`, and may give it a
`title` and a `url`. The peer needs `pip install htmldate`.
"""

import gzip
import json
import sys
import time
from importlib.util import find_spec
from pathlib import Path
from typing import NamedTuple
from urllib.parse import urlsplit

from w3lib.encoding import html_to_unicode

from sitecrawler.extract.page import HtmlSource, parse_page

MIN_RIGHT, MAX_WRONG = 0.9, 0.04


class Reading(NamedTuple):
    """Holds a page's answers, and the title and day that were read from it."""

    answer: dict[str, str]
    title: str
    day: str | None


def load_page(folder: Path, name: str, answer: dict[str, str]) -> HtmlSource:
    path = folder / f"{name}.html"
    body = path.read_bytes() if path.exists() else gzip.decompress((folder / f"{name}.html.gz").read_bytes())
    url = urlsplit(answer.get("url", f"http://h.test/{name}.html"))
    return HtmlSource(url._replace(path=url.path or "/").geturl(), html_to_unicode(None, body)[1])


def read_with_sitecrawler(source: HtmlSource) -> tuple[str, str | None]:
    page = parse_page(source)
    return page.title, page.published and page.published[:10]


def read_with_htmldate(source: HtmlSource) -> tuple[str, str | None]:
    from htmldate import find_date

    return "", find_date(source.html, url=source.url, original_date=True)


def report(label: str, readings: list[Reading], *, has_titles: bool) -> bool:
    """Print how many dates and titles are right, and return whether that meets the targets."""
    count = len(readings)
    right = sum(each.day == each.answer["date"] for each in readings)
    wrong = sum(each.day not in (None, each.answer["date"]) for each in readings)
    line = f"  {label:22} {count:4} pages"
    line += f"  dates {right:3} right ({right / count:.0%}), {wrong:2} wrong ({wrong / count:.0%})"
    titles = count
    if has_titles:
        titles = sum("".join(each.title.split()) == "".join(each.answer["title"].split()) for each in readings)
        line += f"  titles {titles:3} right ({titles / count:.0%})"
    print(line)
    return min(right, titles) >= MIN_RIGHT * count and wrong <= MAX_WRONG * count


def score_folder(folder: Path) -> bool:
    """Print the figures for one folder, and return whether sitecrawler meets the targets on all of its pages."""
    answers = dict(sorted(json.loads((folder / "answers.json").read_bytes()).items()))
    sources = [load_page(folder, name, answer) for name, answer in answers.items()]
    readers = {"sitecrawler": read_with_sitecrawler} | (
        {"htmldate": read_with_htmldate} if find_spec("htmldate") else {}
    )
    print(folder.name if len(readers) > 1 else f"{folder.name} (htmldate is not installed)")
    is_met = {}
    for name, read in readers.items():
        start = time.process_time()
        readings = [Reading(answer, *read(source)) for answer, source in zip(answers.values(), sources, strict=True)]
        seconds = time.process_time() - start
        has_titles = name == "sitecrawler" and all("title" in answer for answer in answers.values())
        # The rules were worked out without looking at every third page.
        tuned_on = [reading for number, reading in enumerate(readings, 1) if number % 3]
        report(f"{name}, tuned on", tuned_on, has_titles=has_titles)
        report(f"{name}, held out", readings[2::3], has_titles=has_titles)
        is_met[name] = report(f"{name}, all", readings, has_titles=has_titles)
        print(f"  {name} took {seconds:.1f} CPU seconds")
    return is_met["sitecrawler"]


if __name__ == "__main__":
    if len(sys.argv) < 2:
        sys.exit(__doc__)
    results = [score_folder(Path(folder)) for folder in sys.argv[1:]]
    sys.exit(not all(results))
