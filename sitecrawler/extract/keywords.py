"""Holds the Chinese and English keywords for logins, outages, empty lists, boilerplate, weekdays and navigation.

Similar lists stand side by side and are not merged, because each is tuned to the cost of a false match where it is
used. "Next" is also known in some other languages. The wording of other error pages is in `soft_errors`.
"""

import re
from urllib.parse import urlsplit

from sitecrawler.extract.lazy_regex import lazy_regex

# Logins

LOGIN_URL_WORDS = r"log[-_]?[io]n|sign[-_]?in|denglu|oauth2?/authorize"
# This finds them within longer names too, as in "weblogin", but not in "blogindex", "designinfo" or "signing".
LOGIN_URL_HINT = lazy_regex(rf"(?:{LOGIN_URL_WORDS})(?!(?-i:dex|fo(?!rm)|g))|/(?:cas|sso|auth)/", re.IGNORECASE)
LOGIN_TITLE = lazy_regex(r"登[录陆錄入]|身份认证|\b(?:log|sign)[ -]?[io]n\b", re.IGNORECASE)
LOGIN_FORM_WORDS = lazy_regex(r"log ?[io]n|sign ?in|password|登[录陆]|密码", re.IGNORECASE)
PASSWORD_FIELD = lazy_regex(r"""type\s*=\s*["']?password""", re.IGNORECASE)
LOGIN_PROMPTS = (
    r"请先登[录陆]|请登[录陆](?!\w)|未登[录陆]|重新登[录陆]|登[录陆](?:后|超时|已?[过失])|会话已?(?:过期|超时)"
    r"|please (?:log|sign) ?in|(?:log|sign) ?in (?:is )?required|not logged in|session (?:has )?(?:expired|timed out)"
)
# This is searched in a response's source, so it also covers the error code of a JSON API.
LOGIN_REQUIRED = lazy_regex(rf'{LOGIN_PROMPTS}|"code": ?"?401', re.IGNORECASE)
# Any sign that a list's session has ended. The pattern is loose, because a false match costs only one login.
LOGIN_HINT = lazy_regex(r"(?:log|logged|sign|signed)[ -]?[io]n|(?<!退出)登[录陆]|unauthori|expired|权限", re.IGNORECASE)
# The answer to a login with a wrong name or password.
WRONG_PASSWORD = lazy_regex(
    r"(?:密[码碼]|口令|用户名|[账帐]号)(?:错误|錯誤|不正确|有误|不对)|用户名?不存在|登[录陆]失败|log ?in failed"
    r"|(?:wrong|bad|invalid|incorrect) (?:user\w* (?:or|and) |e-?mail or )?(?:password|credentials)"
    r"|password (?:is |was )?(?:wrong|invalid|incorrect)",
    re.IGNORECASE,
)
# The labels of the links on a login page, such as "home", "register" and "forgot password".
LOGIN_PAGE_LINK = lazy_regex(
    r"(?:返回|网站)?[首主]页|.{0,4}(?:注册|登[录陆]|密码)\W?|帮助.*"
    r"|home|about(?: us)?|help|register|(?:log|sign) ?(?:in|up)|forgot.*",
    re.IGNORECASE,
)

# Temporary outages, rate limits and captchas

OUTAGE_WORDS = lazy_regex(
    r"维护中|正在维护|系统维护|网站维护|繁忙|频繁|稍[后候]再?[试访]|输入验证码"
    r"|maintenance|unavailable|too many requests|try again later|captcha",
    re.IGNORECASE,
)

# Lists without rows

# This is loose, so it is searched only in a short page or in the status of a JSON response.
END_NOTICE = lazy_regex(
    r"暂无|没有(?:更多|了|数据|记录|内容|找到)|无(?:数据|记录)"
    r"|\bno (?:more|results|records|posts|items|data|rows|entries)|\bnothing\b|\bempty\b"
    r"|不存在|(?:page|404) not found|out of range|the end\b",
    re.IGNORECASE,
)
# This is strict enough to be searched in a whole page, with its menus.
EMPTY_NOTICE = lazy_regex(
    r"(?:暂无|暂时没有|没有)(?:相关)?(?:数据|记录|内容|信息|公告|通知|文章)"
    r"|\bno (?:\w+ )?(?:results|records|posts|items|entries|notices|vacancies|tenders)\b",
    re.IGNORECASE,
)

# Boilerplate, by the class or id of an element

# Elements that are left out of a page's main text. These two match lower-case names.
NON_CONTENT_NAME = lazy_regex(
    r"comment(?!ary)|disqus|breadcrumb|related|recommend|newsletter|subscri(?!pt(?!ion))|social(?!.*embed)|shar(?:e|ing)"
    r"|promo|advert|sponsor|popup|modal|caption|credit|byline|copyright|outbrain|taboola"
    r"|trending|popular|pagination|signup|gallery|slideshow|nav(?:bar|header|igation)|docnav"
    r"|most-?(?:read|viewed)|(?<![a-z\d])(?:ads?|nav|menu|tags|meta|author|bio|widget|teaser|banner|rail)(?![a-z])"
    r"|(?<!\S)hidden(?!\S)"
)
FOOTER_NAME = lazy_regex(r"footer|(?<![a-z])foot(?![a-z])|(?<!\S)bottom(?!\S)")
# Elements whose images are ignored when pages are compared. A false match could hide a page, so these are strict.
SITE_WIDE_NAME = lazy_regex(
    r"(?:^|\s)(?:(?:site|top|side)[-_]?)?(?:banner|footer|header|logo|nav|navbar|sidebar)(?:\s|$)", re.IGNORECASE
)
ADVERTISEMENT_NAME = lazy_regex(r"(?:^|\s)(?:ads?|advert\w*)(?:[-_]\w+)?(?:\s|$)", re.IGNORECASE)
# Elements whose links are navigation, and not the content of a list or an article.
BOILERPLATE_NAME = lazy_regex(
    r"(?<![a-z])(?:nav|navbar|menu|header|footer|foot|aside|side|sidebar|pager|pagination)(?![a-z])"
)
# Elements whose groups of links are ranked lower when a list's config is inferred.
SIDEBAR_NAME = lazy_regex(
    r"(?<![a-z])(?:\w*nav(?:bar|igation)?|\w*menus?|header|foot(?:er)?|aside|side(?:bar)?|widget|related\w*|recommend\w*"
    r"|hot\w{0,4}|rank\w*|popular|trending|comments?|breadcrumbs?|toc\w*|share|social|friend\w*|banner|swiper"
    r"|slider?(?![-_]?(?:up|down|in|left|right))|carousel|dropdown)(?![a-z])",
    re.IGNORECASE,
)

# Boilerplate, by its text

SIDEBAR_HEADING = lazy_regex(
    r"(?:热门|热点|推荐|相关)\w{0,2}|\w{0,2}(?:排行榜?|推荐)|友情链接|(?:popular|related|most read)(?: \w+)?",
    re.IGNORECASE,
)
# A breadcrumb trail starts with one of these two.
BREADCRUMB_LABEL = lazy_regex(r"(?:当前|现在|所在|[您你])的?位置|^\W*位置\s*[:：]|you are here", re.IGNORECASE)
HOME_LABEL = lazy_regex(
    r"\W*(?:(?:网站)?[首主]页|home(?:page)?|startseite|accueil|inicio)\s*(?:[>»›→/]|$)", re.IGNORECASE
)
# A line that names an attachment, which unlike other links is part of the text.
ATTACHMENT_LINE = lazy_regex(r"^\W*(?:相关)?附件|\.(?:pdf|docx?|xlsx?|wps|et|ofd|zip|rar)\W*$", re.IGNORECASE)
# What a page calls its count of views.
VIEW_COUNT_NAME = (
    r"(?:(?:浏览|瀏覽|点击|點擊|點閱|阅读|閱讀|访问|訪問)(?:次[数數]|人次|[量数數率])?|人[气氣]|\b(?:views|hits))"
)
# A line with this label changes at every visit.
VIEW_COUNT_LABEL = lazy_regex(rf"{VIEW_COUNT_NAME}\s*[:：]", re.IGNORECASE)
_COPYRIGHT = "版权所有|ICP备|公网安备|©"
# Footer lines that score nothing when the main text is chosen.
SMALL_PRINT = lazy_regex(f"{_COPYRIGHT}|网站标识码|建议使用.*浏览器|^[主承]办(?:单位)?[:：]|技术支持[:：]")
# Footer lines that a page and its near-duplicate need not share.
COPYRIGHT_NOTICE = lazy_regex(f"{_COPYRIGHT}|all rights reserved", re.IGNORECASE)
# Footer text that does not count as prose when inference decides whether a page is an article.
FOOTER_WORDS = lazy_regex(r"版权所有|[地电][址话][:：]|ICP|©|copyright|cookie|powered by", re.IGNORECASE)
# Bylines and buttons that appear on an article, but not on a list.
ARTICLE_MARKS = lazy_regex(
    r"(?:发布|发表|更新|添加)(?:时间|日期|者)\s*[:：]|(?:来源|作者|编辑)\s*[:：]|(?:点击|浏览|阅读)(?:次?数|量|率)\s*[:：]"
    r"|[上下]一[篇条]|打印本页|关闭(?:窗口|本页)|\b(?:previous|next) (?:post|article)\b|leave a (?:reply|comment)",
    re.IGNORECASE,
)

# Weekdays

CHINESE_WEEKDAY = "(?:星期|[周週])[一二三四五六日天]"
ENGLISH_WEEKDAY = "(?i:(?:mon|tues?|wed(?:nes)?|thu(?:rs?)?|fri|sat(?:ur)?|sun)(?:day)?)"
WEEKDAY = rf"(?:{CHINESE_WEEKDAY}|\b{ENGLISH_WEEKDAY}\b)"

# Navigation links

_NEXT_PAGE = r"[下后後]\s*一?\s*[页頁]"
_NEXT = (
    rf"{_NEXT_PAGE}|更[旧早]的?(?:文章)?|较早的?(?:文章|帖子)?|加载更多"
    r"|load more(?: \w+)?|次へ|次のページ|다음"
    r"|(?:go to (?:the )?)?next(?: page| \d+)?|(?:next|older)(?: (?:posts|entries|articles|news|stories|results))?"
    r"|weiter|nächste(?: seite)?|(?:page )?suivante?|siguiente|próxim[ao]|successiv[ao]|volgende|далее|следующая"
)
_LAST = r"[尾末]\s*[页頁]|最后一?页|last(?: page)?"
_MORE = r"(?:查看|加载|了解)?更多(?:内容|新闻)?|(?:(?:read|view|see|show|load) )?more|(?:view|see) all"
_ADJACENT_ARTICLE = r"[上下前后]一[篇条則则]|(?:next|previous) (?:post|article)"
_OTHER_PAGE = (
    r"首\s*[页頁]|[上前]\s*一?\s*[页頁]|第一页|第?\d+页"
    r"|(?:prev(?:ious)?|first|last|newer)(?: page| posts| entries)?|page \d+"
)
_PAGER = f"{_NEXT}|{_LAST}|{_MORE}|{_OTHER_PAGE}"
_OTHER_NAVIGATION = (
    r"返回.{0,4}|跳?转到?|(?:查看|点击)?(?:详[情细]|全文)(?:信息|内容)?|阅读(?:全文|更多)|继续阅读|(?:点击)?(?:查看|下载|进入)"
    r"|go|home|details?|view|download|pdf|continue(?: reading)?|read on"
)
_MAX_LABEL_LENGTH = 30

_NEXT_LABEL = lazy_regex(rf"[\W_]*(?:{_NEXT})[\W_]*", re.IGNORECASE)
_LAST_LABEL = lazy_regex(rf"\W*(?:{_LAST})\W*", re.IGNORECASE)
_MORE_LABEL = lazy_regex(rf"\W*(?:{_MORE})\W*", re.IGNORECASE)
_PAGER_LABEL = lazy_regex(rf"[\W\d]*(?:(?:{_PAGER})\W*)?", re.IGNORECASE)
_NAVIGATION_LABEL = lazy_regex(rf"\W*(?:{_PAGER}|{_ADJACENT_ARTICLE}|{_OTHER_NAVIGATION})\W*|\W+", re.IGNORECASE)

# These two are matched at the start of a link's text, which may go on with a number or a title.
NEXT_PAGE_PREFIX = lazy_regex(rf"\W*(?:{_NEXT_PAGE}|next)", re.IGNORECASE)
ADJACENT_ARTICLE_PREFIX = lazy_regex(_ADJACENT_ARTICLE, re.IGNORECASE)
# Link texts that stand where a row's title would, but do not name the article.
PLACEHOLDER_TITLES = frozenset(
    "详情|详细|查看|查看详情|详细内容|阅读全文|更多|点击查看|more|read more|details|view|open".split("|")
)


def has_login_path(url: str) -> bool:
    """Return whether a URL's path hints at a login. That needs a second sign, such as a password field.

    `responses.logins.is_login_url` is the strict test, for a URL that is the only evidence.
    """
    return bool(LOGIN_URL_HINT.search(urlsplit(url).path))


def is_next_label(text: str) -> bool:
    """Return whether a link's whole text means "next page", "older posts" or "load more"."""
    return len(text) < _MAX_LABEL_LENGTH and bool(_NEXT_LABEL.fullmatch(text))


def is_last_label(text: str) -> bool:
    """Return whether a link's whole text means "last page"."""
    return len(text) < _MAX_LABEL_LENGTH and bool(_LAST_LABEL.fullmatch(text))


def is_more_label(text: str) -> bool:
    """Return whether a link's whole text means "more" or "view all"."""
    return len(text) < _MAX_LABEL_LENGTH and bool(_MORE_LABEL.fullmatch(text))


def is_pager_label(text: str) -> bool:
    """Return whether a link's whole text belongs in a pager: a word such as "previous", a number, or no word at all."""
    return len(text) < _MAX_LABEL_LENGTH and bool(_PAGER_LABEL.fullmatch(text))


def is_navigation_label(text: str) -> bool:
    """Return whether a link's whole text is only punctuation, or a phrase such as "next", "details" or "download"."""
    return len(text) < _MAX_LABEL_LENGTH and bool(_NAVIGATION_LABEL.fullmatch(text))
