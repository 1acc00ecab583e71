"""Keeps error pages out of the store, by checking that the page which a row links to is really the row's article.

A page that shows its row's title nearly always is. One that does not is a suspect, and is compared with the list's
earlier articles. A suspect that fails this review is held back: it is not stored, and its row stays pending.
"""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Self

from sqlalchemy import Connection, Row, func, select

from sitecrawler.extract.responses.soft_errors import (
    MIN_MASS_CHANGE_PAGES,
    SoftError,
    detect_soft_error,
    fingerprint_text,
    is_message_sized,
    remove_own_url,
    remove_request_ids,
)
from sitecrawler.extract.text import (
    MIN_EDIT_OVERLAP,
    has_most_title_words,
    measure_overlap,
    quote_excerpt,
    split_tokens,
)
from sitecrawler.items import Page, RowState
from sitecrawler.lists.details.fetcher import RowDetail
from sitecrawler.lists.parsing.article_parser import Article
from sitecrawler.lists.rows.page_buffer import PageBuffer
from sitecrawler.lists.rows.row_queue import TITLED_FLAG, PendingRow
from sitecrawler.lists.rows.row_urls import has_shared_link
from sitecrawler.store import pages, schema
from sitecrawler.store.bulk import stream_rows
from sitecrawler.store.schema import list_rows

# Suspects are reviewed in batches of this size, so that they can be compared with each other.
_REVIEW_BATCH_SIZE = 8
# A suspect is compared with this many of the list's latest articles.
_PROFILE_ARTICLES = 20
# A menu line, or showing the row's title, is typical of the list if this share of those articles has it.
_TYPICAL_SHARE = 0.8
# An error message inside the site's template is at most this long. A longer error page names the error within it.
_MAX_ERROR_LENGTH = 300
# A stored article that showed its title may still be an error page if its text is shorter than this.
_MAX_TITLED_ERROR_LENGTH = 1000
# A long page without the site's menus, but with this many links, is a standalone article and not an error page.
_MIN_STANDALONE_LINKS = 5
_TRY_AGAIN_LATER = re.compile("later|稍[后候]", re.IGNORECASE)


class ReviewedRow(NamedTuple):
    """Holds a row whose page looked like an error page, and why it must not be stored, or None if it may be."""

    pending: PendingRow
    detail: RowDetail
    hold_reason: str | None


class ArticleGuard:
    """Sets aside a list's detail pages that may be error pages, and decides in batches which of them may be stored.

    `accepts_changes` turns the check off.
    """

    def __init__(self, buffer: PageBuffer, list_id: int, *, accepts_changes: bool) -> None:
        self._buffer = buffer
        self._accepts_changes = accepts_changes
        self._suspects: list[tuple[PendingRow, RowDetail]] = []
        self._content_counts: Counter[tuple[object, ...]] = Counter()
        is_article = list_rows.c.kept.contains("text") & schema.pages.c.content_type.contains("html")
        self._select_articles = (
            select(schema.pages, list_rows.c.title.label("row_title"), list_rows.c.kept)
            .join_from(list_rows, schema.pages, schema.pages.c.key == list_rows.c.key)
            .where(list_rows.c.list_id == list_id, list_rows.c.state == RowState.STORED, is_article)
        )

    def is_suspect(self, detail: RowDetail) -> bool:
        """Return True if a detail page may be an error page: it lacks its row's title, or shows an error under it.

        It is False for a file, for a link that several rows share, with `accepts_changes`, and if a list has already
        stored much the same text for the URL.
        """
        page, article = detail.page, detail.article
        if self._accepts_changes or not article or has_shared_link(page.url):
            return False
        if article.has_row_title and not _find_error_under_title(page):
            return False
        old = self._buffer.stored_pages.get(page.url)
        return not (old and old.list and old.text and measure_overlap(old.text, page.text) >= MIN_EDIT_OVERLAP)

    def add_suspect(self, pending: PendingRow, detail: RowDetail) -> None:
        """Keep a possible error page in memory for the next `review`, and count its content to detect repeats.

        Its row stays unacknowledged.
        """
        self._suspects.append((pending, detail))
        self._content_counts[_get_content_key(detail)] += 1

    @property
    def is_review_due(self) -> bool:
        return len(self._suspects) >= _REVIEW_BATCH_SIZE

    def review(self) -> list[ReviewedRow]:
        """Return the possible error pages that were set aside, each with any reason not to store it, and forget them.

        They are compared with each other and with the list's latest stored articles.
        """
        suspects, self._suspects = self._suspects, []
        profiles = {site: self._load_profile(site) for site in {detail.final_site for _, detail in suspects}}
        reviewed = []
        for pending, detail in suspects:
            assert detail.article is not None
            reason = _get_hold_reason(
                detail.page,
                detail.article,
                profiles[detail.final_site],
                is_repeated=self._content_counts[_get_content_key(detail)] >= MIN_MASS_CHANGE_PAGES,
                is_overdue=bool(pending.held_since) and not pending.can_stay_pending,
            )
            reviewed.append(ReviewedRow(pending, detail, reason))
        return reviewed

    def find_stored_errors(self, connection: Connection) -> list[str]:
        """Return the URLs of the list's stored articles that are probably error pages.

        These show an error under their row's title, or lack the title and either read like an error or share their
        text.
        """
        is_short = func.length(schema.pages.c.text) < _MAX_TITLED_ERROR_LENGTH
        query = self._select_articles.where(~list_rows.c.kept.contains(TITLED_FLAG) | is_short)
        error_urls, untitled = [], []
        for page in map(_to_page, stream_rows(connection, query, buffer_size=20)):
            if _shows_own_title(page):
                if _find_error_under_title(page):
                    error_urls.append(page.url)
            elif page.text and not (page.files or has_shared_link(page.url)):
                untitled.append((page.url, _fingerprint_body(page), detect_soft_error(page.text)))
        counts = Counter(fingerprint for _, fingerprint, _ in untitled)
        return error_urls + [url for url, fingerprint, soft_error in untitled if soft_error or counts[fingerprint] > 1]

    def _load_profile(self, site: str) -> "_ArticleProfile":
        query = self._select_articles.where(list_rows.c.site == site)
        query = query.order_by(list_rows.c.stored_at.desc(), list_rows.c.id).limit(_PROFILE_ARTICLES)
        self._buffer.commit()
        articles = self._buffer.database.fetch_all(query)
        return _ArticleProfile.from_articles([(_to_page(stored), TITLED_FLAG in stored.kept) for stored in articles])


@dataclass(frozen=True, slots=True)
class _ArticleProfile:
    """Summarizes what a list's stored articles on one site have in common."""

    # True if nearly all of them show their rows' titles.
    shows_titles: bool
    # The lines of menus and footers that nearly all of them have.
    template_lines: frozenset[str]
    fingerprints: frozenset[str]
    # The words that several of their titles have, such as "notice".
    common_title_words: frozenset[str]

    @classmethod
    def from_articles(cls, articles: Sequence[tuple[Page, bool]]) -> Self:
        """Summarize what stored articles have in common. Each is paired with True if it showed its row's title."""
        threshold = max(len(articles) * _TYPICAL_SHARE, 2)
        lines = Counter(line for page, _ in articles for line in set(page.other_text.splitlines()))
        words = Counter(word for page, _ in articles for word in set(split_tokens(page.title)))
        return cls(
            shows_titles=sum(is_titled or _shows_own_title(page) for page, is_titled in articles) >= threshold,
            template_lines=frozenset(line for line, count in lines.items() if count >= threshold),
            fingerprints=frozenset(_fingerprint_body(page) for page, _ in articles),
            common_title_words=frozenset(word for word, count in words.items() if count > 1),
        )


def _get_hold_reason(
    page: Page, article: Article, profile: _ArticleProfile, *, is_repeated: bool, is_overdue: bool
) -> str | None:
    """Return why a detail page seems to be an error page and must not be stored, or None if it may be.

    `profile` describes the list's stored articles. `is_repeated` means that several rows gave this same content.
    `is_overdue` means that the row's page has been refused for days. Weak evidence is then ignored, so that no real
    notice is missed.
    """
    if article.has_row_title:
        return f"gave {_find_error_under_title(page)} under its title, as other rows did" if is_repeated else None
    lines = f"{page.text}\n{page.other_text}".splitlines()
    own_text = "\n".join(line for line in lines if line and line not in profile.template_lines)
    excerpt = quote_excerpt(own_text) if own_text else "an empty page"
    lacks_template = profile.template_lines.isdisjoint(lines)
    is_long = not is_message_sized(page.text)
    # A long page is searched for error words only if it lacks the template, as a real article may open with them too.
    soft_error = detect_soft_error(page.text[:_MAX_ERROR_LENGTH] if lacks_template and is_long else page.text)
    if soft_error and profile.shows_titles:
        return f"gave {soft_error} ({excerpt}) in place of the article"
    if _fingerprint_body(page) in profile.fingerprints and not profile.shows_titles:
        return None
    if page.text and is_repeated:
        return f"gave {excerpt}, as other rows did, and not its own title"
    if is_overdue:
        return None
    if profile.template_lines and lacks_template:
        is_standalone = is_long and article.link_count >= _MIN_STANDALONE_LINKS
        if not is_standalone and (profile.shows_titles or len(profile.template_lines) > 1):
            return f"gave {excerpt} without the row's title, and without the menus of the list's other articles"
    elif profile.shows_titles and not _has_real_content(page.title, own_text, article, profile):
        return f"gave {excerpt} without the row's title, which the list's other articles show"
    return None


def _has_real_content(title: str, own_text: str, article: Article, profile: _ArticleProfile) -> bool:
    """Return True if a page has what an error page would lack: a long text, files, only images, or title words.

    `own_text` is its text without the site's menus. Title words count only if they are rare in the list's titles.
    """
    distinctive_words = {word for word in split_tokens(title) if len(word.encode()) > 3} - profile.common_title_words
    return (
        len(own_text.encode()) > _MAX_ERROR_LENGTH
        or bool(article.file_urls)
        or (bool(article.image_urls) and not own_text)
        or not distinctive_words.isdisjoint(split_tokens(own_text))
    )


def _find_error_under_title(page: Page) -> SoftError | None:
    """Return the server or maintenance error that a short page shows under its title in place of a text, or None.

    A real notice may say no more than "closed for maintenance", so only wording that no notice would use counts.
    """
    if len(page.text) > _MAX_ERROR_LENGTH or detect_soft_error(page.title):
        return None
    body = page.text_below_title
    error = detect_soft_error(body)
    is_outage = error is SoftError.SERVER_ERROR or (error is SoftError.MAINTENANCE and _TRY_AGAIN_LATER.search(body))
    return error if is_outage else None


def _get_content_key(detail: RowDetail) -> tuple[object, ...]:
    """Return a value that is equal for two rows whose pages have the same text, files and images, titles aside."""
    assert detail.article is not None
    return _fingerprint_body(detail.page), detail.article.file_urls, detail.article.image_urls


def _fingerprint_body(page: Page) -> str:
    """Hash a page's text without its title, its own URL and request ids, which vary between copies of an error page."""
    return fingerprint_text(remove_request_ids(remove_own_url(page.text_below_title, page.url)))


def _shows_own_title(page: Page) -> bool:
    return has_most_title_words(page.title, f"{page.text}\n{page.other_text}")


def _to_page(stored: Row[*tuple[Any, ...]]) -> Page:
    """Return a stored article as a Page with its row's title, which is the title that the guard looks for."""
    return replace(pages.row_to_page(stored._mapping), title=stored.row_title)
