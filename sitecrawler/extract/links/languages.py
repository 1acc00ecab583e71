"""Recognizes the links and the cookies with which a site lets its visitors choose a language."""

import re
from urllib.parse import unquote

from sitecrawler.extract.lazy_regex import lazy_regex
from sitecrawler.extract.urls import strip_origin

# Codes that are also common values of other cookies, such as "no" and "id", are left out.
_LANGUAGE = (
    r"(?:(?:ar|cn|cs|da|de|el|en|es|fa|fi|fr|he|hi|hu|it|ja|jp|ko|kr|nl|pl|pt|ro|ru|sv|th|tr|tw|uk|vi|zh)"
    r"(?:[-_][a-z]{2,4}){0,2}|eng|english|chs|cht|chinese|big5|gb2312|french|german|japanese|korean|russian|spanish)"
)
_SETTING = r"(?:lang(?:uage)?|locale|lng|culture)"
_LANGUAGE_VALUE = lazy_regex(f'"?{_LANGUAGE}"?', re.IGNORECASE)
_LANGUAGE_NAME = lazy_regex(
    rf"{_SETTING}(?:id|code|type|pref\w*|cookie)?(?![a-z])|i18n|googtrans|yuyan|^(?:hl|lan)$", re.IGNORECASE
)
_TOKEN = lazy_regex(r"[0-9A-Za-z]{16}")
_LANGUAGE_PARAMETER = lazy_regex(rf"[?&](?:{_SETTING}|hl)=([^&]+)", re.IGNORECASE)
_LANGUAGE_AT_END = lazy_regex(rf"(?:^|[/=]){_LANGUAGE}(?:$|/?[?&]|/$|\.\w+$)", re.IGNORECASE)
_HOME_PAGE = lazy_regex(r"(?:(?:index|default)\.\w+)?", re.IGNORECASE)
_SWITCH = lazy_regex(
    rf"(?:^|[/=])(?:(?:set|switch|change|select)[-_/]?{_SETTING}|{_SETTING}[-_/]?(?:set|switch|change))(?:$|[/.?&])"
    rf"|^{_SETTING}(?:\.\w+)?(?:/|\?\w+=){_LANGUAGE}/?(?:$|[?&])",
    re.IGNORECASE,
)


def is_language_cookie(name: str, value: str, url: str, *, is_redirect: bool) -> bool:
    """Return whether a cookie that `url` sets holds a language, judging by its value, its name and the URL.

    A value with a long token is taken for a session's, unless it comes from a language switch.
    """
    if _LANGUAGE_VALUE.fullmatch(value) or is_language_switch(url):
        return True
    if _TOKEN.search(value):
        return False
    # One cookie may hold several settings, as in ASP's "site=lang=en&skin=2".
    is_named = _LANGUAGE_NAME.search(name) or _LANGUAGE_NAME.search(unquote(value))
    return bool(is_named) or value in _LANGUAGE_PARAMETER.findall(url) or (is_redirect and names_language(url))


def is_language_switch(url: str) -> bool:
    """Return whether the job of a URL is to change the language, as with `/setlang.php?to=2` or `/lang/en`."""
    return bool(_SWITCH.search(strip_origin(url)))


def is_language_menu_link(url: str, referrer: str | None) -> bool:
    """Return whether a link only asks for its own page or the home page in a language, as `?lang=en` does."""
    if not _LANGUAGE_PARAMETER.search(url):
        return False
    page, linking_page = (_LANGUAGE_PARAMETER.sub("", each).replace("?", "&") for each in (url, referrer or ""))
    return page == linking_page or _HOME_PAGE.fullmatch(strip_origin(page)) is not None


def names_language(url: str) -> bool:
    """Return whether a URL is a language switch, has a language as a parameter, or ends with one."""
    return bool(_LANGUAGE_PARAMETER.search(url) or _LANGUAGE_AT_END.search(strip_origin(url))) or is_language_switch(
        url
    )
