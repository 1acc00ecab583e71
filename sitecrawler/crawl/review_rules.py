"""Judges a crawl's suspect responses (possible error pages) together, and decides which to keep out of the store.

One changed page proves little. But if many different pages turn into one text, or most of a site disappears at once,
then the site is down, has blocked the crawler, or has changed owners.
"""

from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterator, Mapping

from sitecrawler.crawl.suspects import ABSENCE_KINDS, Suspect, SuspectKind
from sitecrawler.extract.responses.soft_errors import MIN_MASS_CHANGE_PAGES, SoftError

# A healthy site always gives these on a few URLs, such as broken links and pages for members.
_ORDINARY_ERRORS = (SoftError.NOT_FOUND, SoftError.LOGIN, SoftError.DENIED, SoftError.SERVER_ERROR)
_NEW_PAGE_KINDS = (SuspectKind.NEW, SuspectKind.DEFERRED)


def is_temporary_block(held: Collection[Suspect]) -> bool:
    """Return whether `held`, the responses kept out of the store, are all new pages behind a block that may pass.

    That is a captcha, a maintenance page, or an error page of no known kind. It is False if `held` is empty. If it is
    True the next run resumes, as a fresh crawl would meet the block at the same place. Otherwise it starts afresh, so
    that pages which are held back for good do not keep the rest from being crawled.
    """
    temporary = (SoftError.CAPTCHA, SoftError.MAINTENANCE, None)
    return bool(held) and all(suspect.kind is SuspectKind.NEW and suspect.soft_error in temporary for suspect in held)


def judge_suspects(
    suspects: Collection[Suspect], new_urls: Mapping[str, str], count_good_pages: Callable[[str, int], float]
) -> dict[str, str]:
    """Judge possible error pages together, and return the URLs to keep out of the store, each with the reason.

    A URL is kept out if its own response is conclusive, if different pages now share its text, or if most of its site
    is lost at once. So is a page that redirects to such a URL, repeats its text or was found through such a start page.
    `new_urls` maps each stored page that has moved to the URL at which this crawl has fetched it instead.
    `count_good_pages(site, enough)` counts the site's pages that raised no suspicion, and may stop at `enough`.
    """
    held = {suspect.url: f"gave {suspect.description}, as other pages did" for suspect in _find_same_text(suspects)}
    held |= {suspect.url: f"gave {suspect.description}" for suspect in suspects if suspect.is_conclusive}
    for url, new_url in new_urls.items():
        if new_url in held:
            held[url] = f"redirects to {new_url}, which {held[new_url]}"

    # If a site has lost more pages than it has left, every change to its stored pages is held back.
    moved = _find_intact_moves(suspects, new_urls, held)
    by_site = defaultdict(list)
    for suspect in suspects:
        by_site[suspect.site].append(suspect)
    for site, site_suspects in by_site.items():
        lost = _find_lost_pages(site_suspects, held, moved)
        survivors = sum(not suspect.is_under_unrecognized_start for suspect in site_suspects) - len(lost)
        if len(lost) >= MIN_MASS_CHANGE_PAGES and survivors + count_good_pages(site, len(lost)) < len(lost):
            stored = (suspect for suspect in site_suspects if suspect.kind not in _NEW_PAGE_KINDS)
            for suspect in lost:
                if suspect.kind is SuspectKind.NEW:  # It has not changed, as it was never stored.
                    held.setdefault(suspect.url, f"gave {suspect.description}, as other pages did")
            for suspect in (*lost, *(suspect for suspect in stored if suspect.url not in moved)):
                reason = f"gave {suspect.description}, and most of the site has gone or changed at once"
                held.setdefault(suspect.url, reason)

    # A new page is held back if it has the text of a held page, or was found through a held start page.
    is_start_held = any(suspect.is_unrecognized_start and suspect.url in held for suspect in suspects)
    held_wordings = {suspect.wording for suspect in suspects if suspect.url in held and suspect.wording}
    for suspect in suspects:
        if suspect.kind in _NEW_PAGE_KINDS and suspect.wording in held_wordings:
            held.setdefault(suspect.url, f"gave {suspect.description}, as other pages did")
        elif suspect.is_under_unrecognized_start and is_start_held:
            held.setdefault(suspect.url, "is new, and was found while the start page was held back")
    return held


def _find_same_text(suspects: Collection[Suspect]) -> Iterator[Suspect]:
    """Yield the responses whose text is now shared by at least three pages that used to differ.

    Two are enough if a stored page among them has lost most of its length or now reads like an error. New pages do not
    count toward the number if they look fine or give an everyday error, such as "not found".
    """
    groups = defaultdict(list)
    for suspect in suspects:
        if suspect.fingerprint:
            groups[suspect.fingerprint].append(suspect)
    for group in groups.values():
        # Two URLs of one page change together, so only pages that used to differ count.
        different = {suspect.old_fingerprint or suspect.url for suspect in group if _counts_toward_group(suspect)}
        is_strong = any(suspect.has_collapsed or (suspect.soft_error and suspect.old_fingerprint) for suspect in group)
        if len(different) >= (2 if is_strong else MIN_MASS_CHANGE_PAGES):
            yield from group


def _counts_toward_group(suspect: Suspect) -> bool:
    if suspect.kind is SuspectKind.NEW:
        return suspect.soft_error not in _ORDINARY_ERRORS
    return suspect.kind is not SuspectKind.DEFERRED


def _find_intact_moves(suspects: Collection[Suspect], new_urls: Mapping[str, str], held: Collection[str]) -> set[str]:
    """Return the old URLs of pages that really moved: their target is not held back, nor shared by many pages."""
    fingerprints = {suspect.url: suspect.fingerprint for suspect in suspects}
    destinations = {url: fingerprints.get(new_url) or new_url for url, new_url in new_urls.items()}
    arrivals = Counter(destinations.values())
    return {
        url for url in new_urls if new_urls[url] not in held and arrivals[destinations[url]] < MIN_MASS_CHANGE_PAGES
    }


def _find_lost_pages(site_suspects: list[Suspect], held: Collection[str], moved: Collection[str]) -> list[Suspect]:
    """Return those of a site's possible error pages that count as lost: the site no longer serves a real page there.

    `held` are the URLs already judged to be errors, and `moved` those that have really moved, which are not lost. Nor
    is a page with a full new text, unless its title is new and the start page has been replaced too.
    """
    is_start_unrecognized = any(suspect.is_unrecognized_start for suspect in site_suspects)
    repeats = Counter(suspect.fingerprint for suspect in site_suspects)

    def is_lost(suspect: Suspect) -> bool:
        if suspect.kind in ABSENCE_KINDS:
            return suspect.url not in moved
        if suspect.kind in _NEW_PAGE_KINDS:
            return suspect.soft_error is not None and repeats[suspect.fingerprint] >= MIN_MASS_CHANGE_PAGES
        is_taken_over = is_start_unrecognized and suspect.has_new_title
        return suspect.url in held or is_taken_over or suspect.has_collapsed or suspect.soft_error is not None

    return list(filter(is_lost, site_suspects))
