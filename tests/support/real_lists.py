"""Serves saved copies of real lists, and scores an inferred config against their model-labelled answers."""

import json
import os
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import unquote, urlsplit

from sitecrawler.lists.infer.inference import format_config
from tests.support.site import Reply, files_in
from tests.support.user import CHECKOUT

FOLDER = Path(os.environ.get("REAL_LISTS") or CHECKOUT.parent / "shared/real-lists")
REMEDY = "set REAL_LISTS to a folder of saved lists with their answers"
NAMES = sorted(path.parent.name for path in FOLDER.glob("*/answer.json"))


@dataclass(frozen=True)
class Score:
    """Holds the fractions of rows found, of extra rows, and of right titles and dates, and whether paging worked."""

    rows: float
    extra_rows: float
    titles: float
    dates: float
    is_paged: bool

    @property
    def is_right(self):
        return self.rows >= 0.95 and self.extra_rows <= 0.05 and min(self.titles, self.dates) >= 0.9 and self.is_paged


def serve(site, name):
    """Serve a saved list, and return its answer. A page that was not saved is a 404, even if only its query differs."""
    answer, files = json.loads((FOLDER / name / "answer.json").read_bytes()), files_in(FOLDER / name)
    site.otherwise = lambda seen: (
        Reply(status=404) if "?" in seen.path and seen.path != answer["start"] else files(seen)
    )
    return answer


def path_in_answers(url):
    return unquote(urlsplit(url)._replace(scheme="", netloc="").geturl())


def infer_and_score(site, collector, name):
    """Infer a list's config, collect with it as it is printed, and return the score.

    If only page 1 was saved, paging is right if the request for page 2 is the one in the answer.
    """
    answer = serve(site, name)
    inferred = collector.infer(site.url(answer["start"]))
    result = collector.collect_by("inferred.yaml", format_config(inferred).replace("{files: true}", "false"))
    found = {path_in_answers(link.url): link for link in collector.links()}
    wanted = {row["path"]: row for row in answer["rows"]}
    both = [(found[path], wanted[path]) for path in found.keys() & wanted.keys()]
    following = inferred.preview.next_request
    if answer.get("next"):
        is_paged = bool(following) and path_in_answers(following.url) == unquote(answer["next"])
    else:
        is_paged = result.pages == answer["pages"] and ("next" in answer or not result.problems)
    return Score(
        rows=len(both) / len(wanted),
        extra_rows=1 - len(both) / max(len(found), 1),
        titles=sum(link.title == row["title"] for link, row in both) / max(len(both), 1),
        dates=sum((link.published and link.published[:10]) == row["date"] for link, row in both) / max(len(both), 1),
        is_paged=is_paged,
    )
