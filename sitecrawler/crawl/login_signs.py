"""Judges whether a response asks the crawl to log in, and whether so many have that the site is behind a login wall."""

from collections import Counter
from dataclasses import dataclass, field
from enum import IntEnum, auto
from urllib.parse import parse_qsl, urlsplit

from sitecrawler.extract.responses.logins import LoginMarks, is_login_url
from sitecrawler.extract.urls import get_site, normalize_url

_REFUSAL_STATUSES = (401, 403, 419, 440)
_MIN_WALL_PAGES = 3
# A site is behind a wall if this share of the pages below its start asks for a login.
_WALL_SHARE_WITH_CREDENTIALS, _WALL_SHARE_WITHOUT = 0.5, 0.9


class Strength(IntEnum):
    """Enumerates how surely a response means that the visitor is not logged in."""

    HINT = auto()  # Ordinary pages do this too, as with a 404 or a login box.
    REFUSAL = auto()  # The page is withheld, though perhaps for another reason.
    LOGIN_PAGE = auto()  # It is a login page or leads to one, and must not be stored.


@dataclass(frozen=True, slots=True)
class LoginSign:
    """Describes a response that may mean that the visitor is not logged in. Its description follows the page's URL."""

    strength: Strength
    description: str
    # The target of a redirect whose URL does not show whether it is a login page.
    target: str | None = field(default=None, compare=False)


LOGIN_FORM = LoginSign(Strength.LOGIN_PAGE, "shows a login form")
LOGIN_ALERT = LoginSign(Strength.LOGIN_PAGE, "shows only an alert that asks for a login")
UNAUTHORIZED = LoginSign(Strength.REFUSAL, "answers HTTP 401")
FORBIDDEN = LoginSign(Strength.REFUSAL, "answers HTTP 403")
LACKS_OK_TEXT = LoginSign(Strength.HINT, 'lacks the text of "login.ok"')


def judge_status(status: int) -> LoginSign | None:
    if status in _REFUSAL_STATUSES:
        return LoginSign(Strength.REFUSAL, f"answers HTTP {status}")
    # Some sites deny that a members' page exists.
    return LoginSign(Strength.HINT, f"answers HTTP {status}") if status in (404, 410) else None


def judge_redirect(url: str, target: str, form_url: str, *, is_permanent: bool = False) -> LoginSign | None:
    """Return the sign in a redirect from `url` to `target`. `form_url` is that of the config's login, or ""."""
    place = target.partition("?")[0]
    if is_login_url(target) and not is_login_url(url):
        return LoginSign(Strength.LOGIN_PAGE, f"redirects to the login page {place}")
    if is_permanent:
        return None
    is_home = urlsplit(target).path == "/" != urlsplit(url).path
    is_refusal = is_home or (form_url and is_form_url(target, form_url))
    return LoginSign(Strength.REFUSAL if is_refusal else Strength.HINT, f"redirects to {place}", normalize_url(target))


def judge_page(url: str, marks: LoginMarks, form_url: str) -> LoginSign | None:
    if marks.is_login_form:
        return LOGIN_FORM
    redirect = judge_redirect(url, marks.redirect_url, form_url) if marks.redirect_url else None
    if marks.is_login_prompt and not (redirect and redirect.strength is Strength.LOGIN_PAGE):
        return LOGIN_ALERT if marks.is_login_alert else LoginSign(Strength.REFUSAL, "asks for a login")
    return redirect or (LoginSign(Strength.HINT, "offers a login") if marks.offers_login else None)


def is_form_url(url: str, form_url: str) -> bool:
    """Return True if `url` is `form_url`, apart from added parameters such as the page to return to."""
    parts, form = urlsplit(url), urlsplit(form_url)
    has_query = set(parse_qsl(form.query)) <= set(parse_qsl(parts.query))
    return get_site(url) == get_site(form_url) and parts.path == form.path and has_query


class WallCounter:
    """Counts the pages below the start that were served, and those that asked for a login."""

    def __init__(self) -> None:
        self.served = 0
        self._refused = 0
        # The URL and the sign of the first that asked.
        self.example: tuple[str, LoginSign] | None = None
        # A redirect's target is fetched once, so a login form there stands for all the pages that led to it.
        self._redirects = Counter[str]()
        self._login_forms: dict[str, bool] = {}

    @property
    def refused(self) -> int:
        return self._refused + sum(max(self._redirects[url], own) for url, own in self._login_forms.items())

    def add_redirect(self, target: str) -> None:
        self._redirects[target] += 1

    def add_login_form(self, url: str, *, is_refusal: bool) -> None:
        """Note a page that shows a login form. Unless `is_refusal`, only the pages that redirect to it count."""
        self._login_forms[url] = is_refusal
        self.example = self.example or (url, LOGIN_FORM)

    def add_refused(self, url: str, sign: LoginSign) -> None:
        self._refused += 1
        self.example = self.example or (url, sign)

    def is_wall(self, *, has_credentials: bool, is_whole_crawl: bool) -> bool:
        """Return True if the counts show a wall, and not a few pages that are only for members or administrators."""
        if has_credentials and is_whole_crawl and self.refused and not self.served:
            return True
        share = _WALL_SHARE_WITH_CREDENTIALS if has_credentials else _WALL_SHARE_WITHOUT
        return self.refused >= _MIN_WALL_PAGES and self.refused > share * (self.refused + self.served)
