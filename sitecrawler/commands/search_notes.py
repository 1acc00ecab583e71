"""Words what a reader must know about a search beside its hits, for the terminal and for an assistant."""

from sitecrawler.config.folder import DataFolder
from sitecrawler.formatting import pluralize
from sitecrawler.search.index import SearchIndex
from sitecrawler.search.query import SearchQuery
from sitecrawler.search.results import Relaxation
from sitecrawler.store.format_check import count_pending_pages, has_stamp

NO_WORDS = "Nothing to look for: give at least one word that is not excluded. Punctuation is not searched."


def describe_relaxation(relaxation: Relaxation) -> str:
    """Return how many pages match the query as typed, and what was changed to find more."""
    changes = [f"searched for {used} instead of {typed}" for typed, used in relaxation.corrected.items()]
    changes += (f"took {word} as the start of a word" for word in relaxation.completed)
    changes += (f"split {run} into {' '.join(parts)}" for run, parts in relaxation.split.items())
    if relaxation.ignored:
        changes.append(f"ignored {', '.join(relaxation.ignored)}")
    if relaxation.is_partial:
        changes.append("included pages with only some of the words")
    return f"Relaxed the query, which finds {pluralize(relaxation.exact_total, 'page')} as typed: {'; '.join(changes)}."


def describe_exclusions(query: SearchQuery) -> str | None:
    """Return the terms that the query excludes, if any, since the minus of `psql -c` may not have been meant so."""
    return f"Excluded pages with: {', '.join(map(str, query.excluded))}" if query.excluded else None


def describe_stale_index(index: SearchIndex, folder: DataFolder) -> str | None:
    """Return a warning if the store rejects the index's sync token, as it does after runs wrote to another index."""
    # The check is made twice, because a running crawl may change the stamp in the middle of one.
    if any(has_stamp(folder, index.get_stamp()) for _ in range(2)):
        return None
    return f"{index} is out of sync with the store in {folder.store_location}. See why with: sitecrawler status"


def describe_pending_pages(folder: DataFolder) -> str | None:
    """Return a warning if pages wait for the index, as they do during a run and after an outage of a search server."""
    if not (pending := count_pending_pages(folder)):
        return None
    return (
        f"Results may be incomplete: {pluralize(pending, 'page')} waiting for the search index. "
        "Catch up with: sitecrawler index sync"
    )
