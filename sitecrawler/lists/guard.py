"""Decides whether the page that a list's row leads to is that row's article.

A page that shows its row's title nearly always is. One that does not is compared with the list's earlier articles.
"""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from sitecrawler.extract.soft_errors import (
    MIN_MASS_CHANGE_PAGES,
    SoftError,
    detect_soft_error,
    fingerprint_text,
    is_message_sized,
    remove_own_url,
    remove_request_ids,
)
from sitecrawler.extract.text import contains_title, quote_excerpt, split_tokens
from sitecrawler.items import Page
from sitecrawler.lists.article_parser import Article

# How many of a list's latest articles are compared.
RECENT_ARTICLES = 20
_NEARLY_ALL = 0.8
# An error inside the site's menus is no longer than this in UTF-8, and a long error page says what it is within it.
_A_FEW_SENTENCES = 300
# A page with a template of its own and so many links is a feature, and no error.
_MANY_LINKS = 5
_COME_BACK_LATER = re.compile("later|稍[后候]", re.IGNORECASE)


@dataclass(frozen=True, slots=True)
class Precedent:
    """What a list's stored articles on one site have in common."""

    show_titles: bool
    # The lines of menus and footers that nearly all of them have.
    template: frozenset[str]
    fingerprints: frozenset[str]
    # The words that several of their titles have, such as "notice".
    common_words: frozenset[str]

    @classmethod
    def of(cls, articles: Sequence[tuple[Page, bool]]) -> "Precedent":
        """Summarize stored articles. Each comes with whether it is on record as having shown its row's title."""
        pages, nearly_all = [page for page, _ in articles], max(len(articles) * _NEARLY_ALL, 2)
        lines = Counter(line for page in pages for line in set(page.other_text.splitlines()))
        words = Counter(word for page in pages for word in set(split_tokens(page.title)))
        return cls(
            show_titles=sum(is_titled or _has_its_title(page) for page, is_titled in articles) >= nearly_all,
            template=frozenset(line for line, count in lines.items() if count >= nearly_all),
            fingerprints=frozenset(map(_text_fingerprint, pages)),
            common_words=frozenset(word for word, count in words.items() if count > 1),
        )


def is_suspect(page: Page, article: Article) -> bool:
    """Return whether a row's page needs a closer look before it is stored."""
    return not article.has_row_title or _error_under_the_title(page) is not None


def content_key(page: Page, article: Article) -> tuple[object, ...]:
    """Return a value that is equal for two rows if their pages say and offer the same, whatever their titles."""
    return _text_fingerprint(page), article.file_urls, article.image_urls


def cause_to_hold(
    page: Page, article: Article, precedent: Precedent, *, rows_with_this_content: int, is_overdue: bool
) -> str | None:
    """Return why a suspect page is to be held back, or None if it may be stored.

    A page `is_overdue` once it has been held back for days. Weak evidence then gives way, so that no notice is missed.
    """
    lines = f"{page.text}\n{page.other_text}".splitlines()
    own_text = "\n".join(line for line in lines if line and line not in precedent.template)
    said = quote_excerpt(own_text) if own_text else "an empty page"
    is_repeated = rows_with_this_content >= MIN_MASS_CHANGE_PAGES
    if article.has_row_title:
        return f"gave {_error_under_the_title(page)} under its title, as other rows did" if is_repeated else None
    # A long article may open with such words, but it stands in the site's template.
    is_bare = precedent.template.isdisjoint(lines)
    soft_error = detect_soft_error(
        page.text[:_A_FEW_SENTENCES] if is_bare and not is_message_sized(page.text) else page.text
    )
    if soft_error and precedent.show_titles:
        return f"gave {soft_error} ({said}) in place of the article"
    if _text_fingerprint(page) in precedent.fingerprints and not precedent.show_titles:
        return None
    if page.text and is_repeated:
        return f"gave {said}, as other rows did, and not its own title"
    if is_overdue:
        return None
    if precedent.template and is_bare:
        is_a_feature = article.link_count >= _MANY_LINKS and not is_message_sized(page.text)
        if not is_a_feature and (precedent.show_titles or len(precedent.template) > 1):
            return f"gave {said} without the row's title, and without the menus of the list's other articles"
    elif precedent.show_titles and not _looks_like_a_notice(page.title, own_text, article, precedent):
        return f"gave {said} without the row's title, which the list's other articles show"
    return None


def stored_soft_errors(pages: Iterable[Page]) -> list[str]:
    """Return the URLs of stored articles that read like errors, or that lack their titles and share one text."""
    errors, untitled = [], []
    for page in pages:
        if _has_its_title(page):
            errors += [page.url] if _error_under_the_title(page) else []
        elif page.text and not page.files:
            untitled.append((page.url, _text_fingerprint(page), detect_soft_error(page.text)))
    repeats = Counter(text for _, text, _ in untitled)
    return errors + [url for url, text, soft_error in untitled if soft_error or repeats[text] > 1]


def _looks_like_a_notice(title: str, own_text: str, article: Article, precedent: Precedent) -> bool:
    """Return whether a page in the site's own template has anything that an error would lack."""
    telling_words = {word for word in split_tokens(title) if len(word.encode()) > 3} - precedent.common_words
    return (
        len(own_text.encode()) > _A_FEW_SENTENCES
        or bool(article.file_urls)
        or (bool(article.image_urls) and not own_text)
        or not telling_words.isdisjoint(split_tokens(own_text))
    )


def _error_under_the_title(page: Page) -> SoftError | None:
    """Return the error that stands under a page's title in place of its text, as when a site's database is down.

    A real notice may say no more than "closed for maintenance", so only wording that none would use counts.
    """
    if len(page.text) > _A_FEW_SENTENCES or detect_soft_error(page.title):
        return None
    kind = detect_soft_error(body := _body_of(page))
    is_an_outage = kind is SoftError.SERVER_ERROR or (kind is SoftError.MAINTENANCE and _COME_BACK_LATER.search(body))
    return kind if is_an_outage else None


def _text_fingerprint(page: Page) -> str:
    return fingerprint_text(remove_request_ids(remove_own_url(_body_of(page), page.url)))


def _body_of(page: Page) -> str:
    return page.text.removeprefix(f"{page.title}\n")


def _has_its_title(page: Page) -> bool:
    return contains_title(page.title, f"{page.text}\n{page.other_text}")
