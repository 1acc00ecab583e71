"""Tests recognizing login pages and logout links."""

import pytest

from sitecrawler.extract.keywords import has_login_path
from sitecrawler.extract.page import HtmlSource
from sitecrawler.extract.responses.logins import find_login_marks, is_login_url, is_logout_url, may_have_login_marks

FORM = '<form>用户名 <input name="u"> 密码 <input type="password" name="p"><button>登录</button></form>'
MENU = '<nav><a href="/news">News</a> <a href="/tenders">Tenders</a></nav>'
ARTICLE = "<p>The harbour opens at six, and the ferry leaves on the hour.</p>"


def read(html):
    source = HtmlSource("http://h.test/page", html)
    assert may_have_login_marks(source)
    return find_login_marks(source)


@pytest.mark.parametrize(
    "html",
    [
        FORM,
        f'<title>OA 办公系统</title>{FORM}<a href="/reset">忘记密码？</a><p>© 2026 某某公司',
        f"<title>Portal</title>{MENU}{FORM}<footer>{ARTICLE * 9}</footer>",
        f'<title>Sign in - Portal</title>{MENU}<main>{FORM}{ARTICLE}<a href="/terms">Terms</a></main>',
        f'<title>用户登录</title><div class="login-modal">{FORM}</div>',
    ],
)
def test_a_login_page_is_recognized(html):
    assert read(html).is_login_form


@pytest.mark.parametrize(
    "html",
    [
        f"<title>How to log in</title><header>{FORM}{MENU}</header>{ARTICLE}",
        f"<header>{FORM}</header>{ARTICLE}",
        f'<title>Portal</title><table><tr><td><h3>用户登录</h3>{FORM}<td><a href="/1">通知</a></table>',
        f"<title>Portal</title>{MENU}<div>{FORM}</div><p>Welcome to the harbour",
        f"<form>{ARTICLE * 9}<input type=password></form>",
        "<form>Old <input type=password> New <input type=password></form>",
    ],
)
def test_a_page_that_only_has_a_password_field_is_none(html):
    assert not read(html).is_login_form


@pytest.mark.parametrize(
    "link",
    [
        '<a href="/x">退出</a>',
        '<a href="/x">退&nbsp;&nbsp;出</a>',
        '<a href="/x">退出管理</a>',
        '<a href="/x"> [注销登录] </a>',
        '<a href="/x"><span>Sign</span> <b>Out</b> (li)</a>',
        '<a href="/x">Exit</a>',
        '<a href="/x">[Quit]</a>',
        '<a href="/x"><img alt="Log off"></a>',
        '<a href="/x" title="安全退出"><i></i></a>',
        """<input type="button" value="登出" onclick="location.href='/x'">""",
    ],
)
def test_a_logout_link_is_known_by_its_label(link):
    others = '<a href="/a">企业注销公告</a><a href="/b">退出机制</a><a href="/c">How to log out</a>'
    others += '<a href="/d">exit()</a><a href="/e">EXIT</a><main><a href="/f">Exit</a></main>'
    assert read(link + others).logout_urls == ("http://h.test/x",)


def test_an_alert_that_asks_for_a_login_is_told_from_an_application_that_may_show_one():
    alert = "<script>alert('请先登录！');history.back()</script>"
    assert read(alert).is_login_alert
    assert not read(alert + ARTICLE).is_login_alert
    assert not read(f"<div id=app></div>{alert}<script>{'start();' * 200}</script>").is_login_alert


def test_urls_are_judged_by_whole_parts():
    logouts = (
        "logout",
        "logout2.jsp",
        "a/LogOff.aspx",
        "m.php?mod=logging&action=logout",
        "users/sign_out",
        "user!loginOut.do",
        "exit.asp",
    )
    logins = "login?next=/", "wp-login.php", "users/sign_in", "index.php?m=login", "cas/login"
    others = "blog/how-to-log-out", "catalogout", "docs/exit", "login-tips.html", "blogin"
    paths = (*logouts, *logins, *others)
    assert tuple(path for path in paths if is_logout_url(f"http://h.test/{path}")) == logouts
    assert tuple(path for path in paths if is_login_url(f"http://h.test/{path}")) == logins


def test_a_path_hints_at_a_login_within_a_longer_name_but_not_within_other_words():
    logins = "users/sign_in", "oauth2/authorize", "weblogin.jsp", "ShowLoginForm.do", "sso/start"
    others = "blogindex.html", "cataloginfo/1", "DesignInfo.aspx", "contract-signing"
    assert tuple(path for path in (*logins, *others) if has_login_path(f"http://h.test/{path}")) == logins
