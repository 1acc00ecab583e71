"""Tests logging in to a list's site and renewing the session, through the real command."""

import json
from http.cookies import SimpleCookie

import pytest

from tests.support.board import Board
from tests.support.site import Reply, redirect

PASSWORD = "p&ss wörd+{page}"
LOGIN_FORM = """<form action="/search"><input name="q"></form>
<form action="{action}" method="post"><input type="hidden" name="token" value="{token}">
<input name="user"><input type="password" name="pw"><input type="submit" name="go" value="Go"></form>"""


class LoginWall:
    """Puts a board behind a login. A session lasts for `lasts_for` requests, after which they get `refusal`."""

    def __init__(self, site, board, lasts_for=1000, refusal=None):
        self.action, self.posts, self._requests_left = "/session", [], {}
        self._lasts_for, self._refusal = lasts_for, refusal or redirect("/login")
        self._board_pages, site.otherwise = site.otherwise, self._check_session
        site.pages |= {"/login": self._form, "/session": self._submit, "/home": "<p>欢迎您</p>", "/": "<p>Home"}
        site.pages["/robots.txt"] = "User-agent: *\nDisallow: /login\nDisallow: /session"
        form = "{user: li, pw: '${SITE_PASSWORD}'}"
        self.config = f"{board.config}login: {{url: /login, form: {form}, ok: 欢迎您}}\n"

    def _form(self, seen):
        token = f"t{len(self.posts)}"
        return Reply(LOGIN_FORM.format(action=self.action, token=token), headers={"Set-Cookie": f"csrf={token}"})

    def _submit(self, seen):
        self.posts.append(seen)
        token = SimpleCookie(seen.headers["Cookie"])["csrf"].value
        if seen.values() != {"token": token, "user": "li", "pw": PASSWORD, "go": "Go"}:
            return self._form(seen)
        self._requests_left[session := f"session=s{len(self.posts)}"] = self._lasts_for
        return redirect("/home", Set_Cookie=session)

    def _check_session(self, seen):
        session = next(filter(self._requests_left.get, seen.headers.get("Cookie", "").split("; ")), None)
        if session is None:
            return self._refusal
        self._requests_left[session] -= 1
        return self._board_pages


@pytest.fixture(autouse=True)
def password(user):
    user.env["SITE_PASSWORD"] = PASSWORD


def test_the_lists_of_a_config_share_one_login_and_its_secrets_go_nowhere_else(site, web, user):
    board, other = Board(site, rows=6), Board(site, rows=2, name="other")
    board.items = lambda numbers: Board.items(board, numbers) + f'<li><a href="{web.url("/x")}">Elsewhere</a>'
    board.before_detail = lambda number: redirect(web.url("/x?moved")) if number == 1 else None
    web.otherwise, user.env["SITE_TOKEN"] = "<p>another site", "sesame-token"
    wall = LoginWall(site, board)
    lists = f"lists:\n- name: one\n- {{name: two, start: '{other.base}?key=${{SITE_TOKEN}}'}}\n"
    config = wall.config + "headers: {Authorization: 'Bearer ${SITE_TOKEN}', Cookie: theme=dark}\n" + lists
    log = user.collect(user.write("c.yaml", config), "-L", "DEBUG")

    assert (len(user.pages()), len(wall.posts)) == (9, 1)
    assert {seen.headers["Authorization"] for seen in board.list_requests} == {"Bearer sesame-token"}
    assert all("theme=dark" in seen.headers["Cookie"] for seen in board.list_requests)
    assert web.hits == {"/x": 1, "/x?moved": 1}
    assert not any(name in seen.headers for seen in web.log for name in ("Cookie", "Authorization"))
    stored = log.encode() + b"".join(path.read_bytes() for path in user.data.rglob("*") if path.is_file())
    assert not any(secret.encode() in stored for secret in (PASSWORD, "p%26ss", "sesame-token", "session=s1"))


@pytest.mark.parametrize(
    "refusal",
    [
        redirect("/login"),
        redirect("/"),
        Reply("You must be logged in."),
        Reply("", 401),
        Reply(LOGIN_FORM),
        Reply("<script>alert('请先登录'); history.back()</script>"),
        Reply(json.dumps({"code": 401})),
    ],
)
def test_a_session_that_expires_is_renewed(site, user, refusal):
    board = Board(site, rows=12)
    wall = LoginWall(site, board, lasts_for=2, refusal=refusal)
    user.collect(user.write("c.yaml", wall.config))
    assert {path for path, page in user.pages().items() if "word" in page["text"]} == board.paths
    assert len(wall.posts) == 8


def test_a_cookie_or_token_is_sent_only_for_its_own_list_and_site(web, user):
    web.otherwise = lambda seen: '<li><a href="http://blog.uni.test/1">One</a>'
    lists = "[{name: a, headers: {Cookie: region=A}}, {name: b, headers: {Cookie: region=B}}]"
    config = f"start: http://uni.test/?key=${{SITE_PASSWORD}}\nitems: li\nlists: {lists}"
    log = user.collect(user.write("c.yaml", config), "-L", "DEBUG")
    asked = {(seen.path.partition("?")[0], seen.headers["Cookie"]) for seen in web.log if "robots" not in seen.path}
    assert asked == {
        ("http://uni.test/", "region=A"),
        ("http://uni.test/", "region=B"),
        ("http://blog.uni.test/1", None),
    }
    assert {seen.values()["key"] for seen in web.log if "?" in seen.path} == {PASSWORD}
    assert b"%7Bpage" not in log.encode() + (user.data / "store.sqlite").read_bytes()


def test_pages_forbidden_to_the_account_cause_few_logins(site, user):
    board = Board(site)
    wall, board.before_detail = LoginWall(site, board), lambda number: Reply("no", 403) if number < 20 else None
    user.collect(user.write("c.yaml", wall.config))
    assert (len(user.pages()), len(wall.posts)) == (4, 3)


def test_an_xml_task_logs_in(site, user):
    board = Board(site, "xml_page")
    wall = LoginWall(site, board)
    login = (
        "<LoginUrl>/login</LoginUrl><LoginData>user=li&amp;pw=${SITE_PASSWORD}</LoginData><LoginMark>欢迎您</LoginMark>"
    )
    task = board.config.replace("<Item>", f"<HasCookie>true</HasCookie><CheckLogin>{login}</CheckLogin><Item>")
    user.collect(user.write("c.xml", task))
    assert (user.pages().keys(), len(wall.posts)) == (board.paths, 1)


def test_a_wrong_password_is_tried_once(site, user):
    board = Board(site)
    wall, user.env["SITE_PASSWORD"] = LoginWall(site, board), "not the one"
    summary = user.collect(user.write("c.yaml", wall.config + "lists: [{name: a}, {name: b}]"), status=1)
    assert f'The login at {site.url("/login")} failed: "欢迎您" does not show after it' in summary
    assert (len(wall.posts), board.list_requests, "not the one" in summary) == (1, [], False)


@pytest.mark.parametrize("how", ["action", "redirect"])
def test_a_password_is_not_passed_on_to_another_site(site, web, user, how):
    wall = LoginWall(site, Board(site))
    if how == "action":
        wall.action = web.url("/session")
    else:
        site.pages["/session"] = redirect(web.url("/session"), 307)
    assert "not sent to another site" in user.collect(user.write("c.yaml", wall.config), status=1)
    assert web.log == []


def test_a_login_page_in_place_of_the_list_is_reported(site, user):
    board = Board(site)
    LoginWall(site, board)
    site.pages["/robots.txt"] = ""
    assert "gave a login page in place of the list" in user.collect(user.write("c.yaml", board.config), status=1)
