"""Scores the main text on Scrapinghub's article-extraction-benchmark, by its own measure, and on three manuals.

scripts/fetch-sites && python -m benchmarks.main_text ARTICLES [HEADLINES]

ARTICLES has answers.json and one <id>.html.gz a page. HEADLINES has one <id>.html a page, and an answers.json with the
strings that each one's text `has` and `lacks`.
"""

import gzip
import json
import re
import sys
from collections import Counter
from pathlib import Path
from statistics import fmean

from sitecrawler.extract.page import HtmlSource, parse_page

TARGET = 0.97
CLEAN_TARGET = 0.9
SITES = Path(__file__).parent.parent / "build/sites"
# The element that holds the main text in each manual.
MANUALS = {
    "postgresql": "body > div:not(.navheader, .navfooter)",
    "python": "div.body",
    "handbook": "body > div:not(#banner)",
}


def four_word_runs(text: str) -> Counter[tuple[str, ...]]:
    words = re.findall(r"\w+", text)
    return Counter(tuple(words[at : at + 4]) for at in range(max(len(words) - 3, 1)) if words)


def precision_and_recall(found: str, answer: str) -> tuple[float, float]:
    ours, theirs = four_word_runs(found), four_word_runs(answer)
    shared = (ours & theirs).total()
    return shared / max(ours.total(), 1), shared / max(theirs.total(), 1)


def report(name: str, scores: list[tuple[float, float]]) -> float:
    precision, recall = (fmean(column) for column in zip(*scores, strict=True))
    f1 = 2 * precision * recall / (precision + recall)
    print(f"{name:10} {len(scores):4} pages  precision {precision:.3f}  recall {recall:.3f}  F1 {f1:.3f}")
    return f1


def score_a_manual(name: str) -> float:
    pages = (path.read_text("utf-8") for path in (SITES / name).rglob("*.html"))
    pairs = (
        [parse_page(HtmlSource("http://h.test/", html, content_selector=each)).text for each in (None, MANUALS[name])]
        for html in pages
    )
    return report(name, [precision_and_recall(*pair) for pair in pairs])


def score_clean_text(folder: Path) -> float:
    """Print and return the share of pages whose text has all that it must, and nothing that it must not."""
    results = []
    for name, answer in sorted(json.loads((folder / "answers.json").read_bytes()).items()):
        html = (folder / f"{name}.html").read_text("utf-8")
        text = "".join(parse_page(HtmlSource("http://h.test/", html)).text.split())
        has, lacks = (["".join(words.split()) in text for words in answer[key]] for key in ("has", "lacks"))
        results.append(all(has) and not any(lacks))
    print(f"clean text: {sum(results)} of {len(results)}, held out {sum(results[::3])} of {len(results[::3])}")
    return fmean(results)


def main(folder: Path, headlines: Path | None = None) -> int:
    is_clean = headlines is None or score_clean_text(headlines) >= CLEAN_TARGET
    scores = []
    for name, answer in sorted(json.loads((folder / "answers.json").read_bytes()).items()):
        html = gzip.decompress((folder / f"{name}.html.gz").read_bytes()).decode()
        text = parse_page(HtmlSource(answer["url"], html)).text
        scores.append(precision_and_recall(text, answer["articleBody"]))
    # The rules were worked out without looking at every third page.
    report("tuned on", [score for number, score in enumerate(scores) if number % 3])
    report("held out", scores[::3])
    return min(report("all", scores), *map(score_a_manual, MANUALS)) < TARGET or not is_clean


if __name__ == "__main__":
    sys.exit(main(*map(Path, sys.argv[1:])))
