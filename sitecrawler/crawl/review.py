"""Reviews all the suspect replies of a crawl together, and decides which to hold back.

One changed page says little. Many different pages that turn into one text, or most of a site going at once, say that
the site is down, has blocked the crawler, or is in other hands.
"""

from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterator, Mapping

from sitecrawler.crawl.suspects import ABSENCES, Suspect, SuspectKind
from sitecrawler.extract.soft_errors import MIN_MASS_CHANGE_PAGES, SoftError

# A healthy site has these on a few URLs for good: broken links, and pages for members.
_ORDINARY_ERRORS = (SoftError.NOT_FOUND, SoftError.LOGIN, SoftError.DENIED, SoftError.SERVER_ERROR)
_ADDITIONS = (SuspectKind.NEW, SuspectKind.DEFERRED)


def review(
    suspects: Collection[Suspect],
    successors: Mapping[str, str],
    count_good_pages: Callable[[str, int], float],
) -> dict[str, str]:
    """Return the cause for each URL that is to be held back. All the other suspects are cleared.

    `successors` maps each stored page that has moved to the URL at which this crawl has read it instead.
    `count_good_pages(site, enough)` counts the site's pages that were read without suspicion, and may stop at `enough`.
    """
    held = {each.url: f"gave {each.description}" for each in suspects if each.is_conclusive}
    held = dict(_with_one_text(suspects)) | held
    by_url = {each.url: each for each in suspects}
    for url, successor in successors.items():
        if successor in held:
            held[url] = f"redirects to {successor}, which {held[successor]}"

    moved_whole = _moved_whole(successors, by_url, held)
    by_site = defaultdict(list)
    for each in suspects:
        by_site[each.site].append(each)
    for site, on_site in by_site.items():
        lost = _lost_pages(on_site, held, moved_whole)
        survivors = sum(not each.is_under_unrecognized_start for each in on_site) - len(lost)
        if len(lost) >= MIN_MASS_CHANGE_PAGES and survivors + count_good_pages(site, len(lost)) < len(lost):
            at_stake = (each for each in on_site if each.kind not in _ADDITIONS and each.url not in moved_whole)
            for each in (*lost, *at_stake):
                held.setdefault(each.url, f"gave {each.description}, and most of the site has gone or changed at once")

    is_start_held = any(each.is_unrecognized_start and each.url in held for each in suspects)
    held_wordings = {each.wording for each in suspects if each.url in held and each.wording}
    for each in suspects:
        if each.kind in _ADDITIONS and each.wording in held_wordings:
            held.setdefault(each.url, f"gave {each.description}, as other pages did")
        elif each.is_under_unrecognized_start and is_start_held:
            held.setdefault(each.url, "is new, and was found while the start page was held back")
    return held


def _with_one_text(suspects: Collection[Suspect]) -> Iterator[tuple[str, str]]:
    """Yield the URL and the cause for each of many different pages that now say the same."""
    groups = defaultdict(list)
    for each in suspects:
        if each.fingerprint:
            groups[each.fingerprint].append(each)
    for group in groups.values():
        # Two URLs of one page change together, so only pages that used to differ count.
        different = {each.old_fingerprint or each.url for each in group if _counts_in_a_group(each)}
        is_telling = any(each.has_collapsed or (each.soft_error and each.old_fingerprint) for each in group)
        if len(different) >= (2 if is_telling else MIN_MASS_CHANGE_PAGES):
            yield from ((each.url, f"gave {each.description}, as other pages did") for each in group)


def _counts_in_a_group(suspect: Suspect) -> bool:
    if suspect.kind is SuspectKind.NEW:
        return suspect.soft_error not in _ORDINARY_ERRORS
    return suspect.kind is not SuspectKind.DEFERRED


def _moved_whole(successors: Mapping[str, str], suspects: Mapping[str, Suspect], held: Collection[str]) -> set[str]:
    """Return the pages that live on at a URL of their own. Those that all lead to one page or one text do not."""

    def identity(url: str) -> str:
        return (url in suspects and suspects[url].fingerprint) or url

    arrivals = Counter(map(identity, successors.values()))
    return {
        url
        for url, target in successors.items()
        if target not in held and arrivals[identity(target)] < MIN_MASS_CHANGE_PAGES
    }


def _lost_pages(on_site: list[Suspect], held: Collection[str], moved_whole: Collection[str]) -> list[Suspect]:
    """Return the suspects for which the site no longer gives a page.

    A page with a full new text of its own is not lost, unless the start page is unrecognized too.
    """
    is_unrecognized = any(each.is_unrecognized_start for each in on_site)
    repeats = Counter(each.fingerprint for each in on_site)

    def is_lost(suspect: Suspect) -> bool:
        if suspect.kind in ABSENCES:
            return suspect.url not in moved_whole
        if suspect.kind in _ADDITIONS:
            return suspect.soft_error is not None and repeats[suspect.fingerprint] >= MIN_MASS_CHANGE_PAGES
        is_taken_over = is_unrecognized and suspect.has_new_title
        return suspect.url in held or is_taken_over or suspect.has_collapsed or suspect.soft_error is not None

    return list(filter(is_lost, on_site))
