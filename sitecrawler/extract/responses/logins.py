"""Recognizes login pages and logout links, by their URLs and in HTML."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from urllib.parse import unquote

from selectolax.lexbor import LexborHTMLParser, LexborNode

from sitecrawler.extract.keywords import LOGIN_PAGE_LINK, LOGIN_PROMPTS, LOGIN_TITLE, LOGIN_URL_HINT, LOGIN_URL_WORDS
from sitecrawler.extract.lazy_regex import lazy_regex
from sitecrawler.extract.links.finder import find_script_targets
from sitecrawler.extract.page import HtmlSource, parse_page
from sitecrawler.extract.responses.soft_errors import is_message_sized
from sitecrawler.extract.text import normalize_space
from sitecrawler.extract.tree import find_ancestor, iter_ancestors
from sitecrawler.extract.urls import get_host, resolve_url, strip_origin

# These match a whole part of a URL, so that an article at /how-to-log-out is none.
_URL_PART = (
    r"(?:^|[/?&=!.])(?:(?:do|to|wp|users?|member|account|admin|sso|cas|ajax|sys|j_spring_security)[-_]?)?"
    r"(?:{})(?:page|form|action|servlet|_user)?(?:$|[/?&=;!.])"
)
_LOGIN_URL = lazy_regex(_URL_PART.format(LOGIN_URL_WORDS), re.IGNORECASE)
_LOGIN_HOST = lazy_regex(r"(?:login|signin|sso|cas|passport)\.")
_LOGOUT_URL = lazy_regex(
    _URL_PART.format(r"(?:log|login|sign)[-_]?(?:out|off)\d?|tuichu|zhuxiao|end[-_]?session")
    + r"|(?:^|/)(?:exit|quit)\.(?:php|aspx?|ashx|jsp|do|action)\b|[?&](?:a|act|action|do|op)=(?:exit|quit)\b",
    re.IGNORECASE,
)
_LOGOUT_LABEL = lazy_regex(
    r"\W*(?:(?:安全|用户|我要)?(?:退 ?出|[注註] ?[销銷]|登 ?出)"
    r"(?:登[录陆錄入]|系[统統]|[账帐帳][号户號]|用户|管理|后台)?"
    r"|(?:log|sign)[ -]?(?:me )?(?:out|off)(?: now)?)(?:\s*[(（\[].*)?\W*",
    re.IGNORECASE,
)
# Manuals have pages named exit() and EXIT, so this matches one spelling only, and only counts outside a page's content.
_EXIT_LABEL = lazy_regex(r"[\s\[(|]*(?:Exit|Quit)[\s\])|]*")
_LOGOUT_WORD = lazy_regex(
    r"[退登](?:\s|&nbsp;)*出|[注註](?:\s|&nbsp;)*[销銷]|&#x?(?:36864|9000|27880|6ce8);|(?:log|sign).{0,6}o(?:ut|ff)"
    r"|(?-i:Exit|Quit)\b",
    re.IGNORECASE,
)
_PASSWORD_INPUT = lazy_regex(r"""<input\b[^<>]{0,1000}?\btype\s*=\s*["']?password""", re.IGNORECASE)
_PROMPT = lazy_regex(LOGIN_PROMPTS, re.IGNORECASE)
_PROMPT_ALERT = lazy_regex(rf"""\balert\(\s*["'][^"']{{0,40}}(?:{LOGIN_PROMPTS})""", re.IGNORECASE)
_MAX_ALERT_PAGE_LENGTH = 1000
_REDIRECT_CODE = lazy_regex(r"refresh|location|window\.navigate", re.IGNORECASE)
_MAX_REDIRECT_PAGE_LENGTH = 20_000
# A login box that is on every page lies in one of these.
_TEMPLATE = "header, nav, aside, footer, dialog, " + ", ".join(
    f":is([class*={word} i], [id*={word} i])" for word in "header topbar navbar sidebar modal popup".split()
)
# A login form with no heading has at most this much text beside it, or the least if its page has a menu.
_MAX_TEXT_BESIDE_FORM, _MAX_TEXT_BESIDE_FORM_AND_MENU = 200, 10


@dataclass(frozen=True, slots=True)
class LoginMarks:
    """Holds what a page shows of logging in and out. The defaults mean nothing at all."""

    # The page is there to log in on, and not one with content that has a login box too.
    is_login_form: bool = False
    # The page says little, other than that the visitor must log in.
    is_login_prompt: bool = False
    # It is such a page, and says so in an alert() alone.
    is_login_alert: bool = False
    # It has a login box, or asks the visitor to log in, beside its content.
    offers_login: bool = False
    redirect_url: str | None = None
    logout_urls: tuple[str, ...] = ()


def is_login_url(url: str) -> bool:
    """Return whether a whole part of a URL, or the start of its host, names a login."""
    return bool(_LOGIN_URL.search(strip_origin(url)) or _LOGIN_HOST.match(get_host(url)))


def is_logout_url(url: str) -> bool:
    return bool(_LOGOUT_URL.search(strip_origin(url)))


def has_password_input(html: str) -> bool:
    return bool(_PASSWORD_INPUT.search(html))


def may_be_login_alert(html: str) -> bool:
    """Return True for a very short page whose script asks for a login, as in alert('请先登录');history.back()."""
    return len(html) < _MAX_ALERT_PAGE_LENGTH and bool(_PROMPT_ALERT.search(html))


def may_be_login_redirect(html: str) -> bool:
    """Return True for a short page that has code to redirect, and names a login."""
    return len(html) < _MAX_REDIRECT_PAGE_LENGTH and bool(_REDIRECT_CODE.search(html) and LOGIN_URL_HINT.search(html))


def may_have_login_marks(source: HtmlSource) -> bool:
    """Return False if `find_login_marks` would find nothing, which saves a parse."""
    html = source.html
    may_redirect = source.refresh_header or (len(html) < _MAX_REDIRECT_PAGE_LENGTH and _REDIRECT_CODE.search(html))
    return bool(may_redirect or _LOGOUT_WORD.search(html) or has_password_input(html) or _PROMPT.search(html))


def find_login_marks(source: HtmlSource) -> LoginMarks:
    """Return what a page shows of logging in and out. This runs in the sandbox."""
    tree = LexborHTMLParser(source.html.encode(errors="ignore"))
    logout_urls = tuple(dict.fromkeys(_find_logout_urls(tree, source)))
    tree.strip_tags(["script", "style", "template"])
    text = _get_text(tree.body)
    redirect_url, is_prompt = None, False
    if is_message_sized(text):
        parsed = parse_page(source)
        redirect_url = next(iter(parsed.links.redirects), None)
        # The request to log in may be in an alert().
        is_prompt = parsed.is_stub and not logout_urls and bool(_PROMPT.search(text or source.html))
    fields = tree.css("input[type=password i]")
    is_form = bool(fields) and not logout_urls and _is_main_content(tree, fields[0], source.url)
    is_alert = is_prompt and not text and may_be_login_alert(source.html)
    return LoginMarks(is_form, is_prompt, is_alert, bool(fields or _PROMPT.search(text)), redirect_url, logout_urls)


def _is_main_content(tree: LexborHTMLParser, field: LexborNode, url: str) -> bool:
    """Return True if a page exists for the form that has this password field. This alters the tree."""
    form = find_ancestor(field, "form")
    has_login_url = is_login_url(url)
    if not has_login_url and len((form or tree).css("input[type=password i]")) > 1:
        return False  # It changes a password, or opens an account.
    # A class such as "has-sidebar" on an element around the whole page marks no part of it.
    template = [node for node in tree.css(_TEMPLATE) if node.tag not in ("html", "body") and not node.css("main")]
    is_in_template = not {node.mem_id for node in template}.isdisjoint(node.mem_id for node in iter_ancestors(field))
    has_menu = _has_content_links(tree, url)
    if is_in_template and has_menu and not has_login_url:
        return False
    headings = [_get_text(tree.css_first("title"))]
    for node in reversed(template):
        node.remove()
    headings += map(_get_text, tree.css("h1"))
    if has_login_url or (not is_in_template and any(map(LOGIN_TITLE.search, headings))):
        return is_message_sized(_get_text(tree.body))
    if _has_content_links(tree, url):
        return False
    # ASP.NET wraps a whole page in its form.
    if form and not is_in_template and len(_get_text(form)) < _MAX_TEXT_BESIDE_FORM:
        form.remove()
    text = _get_text(tree.body)
    if is_in_template or (has_menu and not LOGIN_TITLE.search(text)):
        return len(text) < _MAX_TEXT_BESIDE_FORM_AND_MENU
    return len(text) < _MAX_TEXT_BESIDE_FORM


def _has_content_links(tree: LexborHTMLParser, url: str) -> bool:
    """Return True if a page leads to a page of its host other than by "register", "forgot password" and the like."""
    for node in tree.css("a[href], iframe[src]"):
        target = resolve_url(url, node.attrs.sget("href") or node.attrs.sget("src"))
        is_internal = target and target != url and get_host(target) == get_host(url) and not is_login_url(target)
        if is_internal and not LOGIN_PAGE_LINK.fullmatch(_get_text(node)):
            return True
    return False


def _find_logout_urls(tree: LexborHTMLParser, source: HtmlSource) -> Iterator[str]:
    """Yield the targets of the links and buttons that are labelled "Log out", "退出" or the like."""
    base = tree.css_first("base[href]")
    base_url = (base and resolve_url(source.url, base.attrs.sget("href"))) or source.url
    for node in tree.css("a[href], area[href], [onclick]"):
        if _has_logout_label(node):
            href = node.attrs.sget("href")
            scripts = (target for target, _ in find_script_targets(f"{unquote(href)};{node.attrs.sget('onclick')}"))
            hrefs = filter(None, (href.partition("#")[0], *scripts))
            yield from filter(None, (resolve_url(base_url, each, source.encoding) for each in hrefs))


def _has_logout_label(node: LexborNode) -> bool:
    named = (node, *node.css("img")[:1])
    values = (part.attrs.sget(name) for part in named for name in ("title", "aria-label", "alt", "value"))
    labels = [label for label in (_get_text(node), *values) if len(label) < 80]
    if any(map(_LOGOUT_LABEL.fullmatch, labels)):
        return True
    is_exit = any(map(_EXIT_LABEL.fullmatch, labels))
    return is_exit and not find_ancestor(node, "main", "article")


def _get_text(node: LexborNode | None) -> str:
    return normalize_space(node.text(separator=" ")) if node else ""
