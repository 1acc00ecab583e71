"""Detects and fingerprints soft errors: error pages that a site sends with status 200.

Wording alone is never proof, since a real notice may be about maintenance or logins. Callers, which keep error pages
from overwriting stored ones, combine it with other evidence, such as many pages having the same fingerprint.
"""

import hashlib
import re
from collections.abc import Container
from enum import StrEnum

from sitecrawler.extract.keywords import LOGIN_PROMPTS
from sitecrawler.extract.lazy_regex import lazy_regex
from sitecrawler.extract.text import normalize_space
from sitecrawler.extract.urls import strip_origin

# When at least this many pages get the same text or disappear together, that is suspicious. Fewer may be for real.
MIN_MASS_CHANGE_PAGES = 3
ACCEPT_CHANGES_HINT = "If the site has really changed in this way, run once with --accept-changes."
# The limit is in UTF-8 bytes, since a Chinese character takes three and carries about as much as three letters.
_MAX_MESSAGE_BYTES = 1500


class SoftError(StrEnum):
    """Enumerates the kinds of error page that sites send with status 200. Each value is a noun phrase for messages."""

    CAPTCHA = "a captcha or a browser check"
    MAINTENANCE = "a notice of maintenance or overload"
    PARKED = "a parked domain's page"
    LOGIN = "a login page"
    NOT_FOUND = 'a "not found" page'
    DENIED = "a refusal"
    SERVER_ERROR = "a server's error message"


# These match lower-cased text, which is several times faster than re.IGNORECASE. The first kind that matches wins.
_WORDING = {
    SoftError.CAPTCHA: (
        r"captcha|checking (?:your browser|if the site)|just a moment|verifying your browser|javascript and cookies",
        r"(?:you are|you.re|are you) (?:a )?human|(?:not|are you) a (?:ro)?bot|unusual traffic|ddos protection",
        r"(?:browser|security) (?:check|verification)",
        r"输入.{0,6}验证码|(?:人机|安全|滑动|滑块|完成|访问)验证|拖动.{0,4}滑块|环境异常",
        r"(?:检查|检测|验证).{0,4}浏览器",
    ),
    SoftError.MAINTENANCE: (
        r"maintenance|unavailable|too many requests|under construction|temporarily (?:down|offline)",
        r"(?:try again|come back|check back) (?:later|soon|shortly)|be (?:right back|back (?:soon|shortly))",
        r"维护中|(?:正在|系统|网站|升级|停机)维护|(?:正在|系统|网站)升级|暂停(?:访问|服务)",
        r"繁忙|频繁|稍[后候]再?[试访]",
    ),
    SoftError.PARKED: (
        r"domain\b.{0,60}(?:for sale|expired|parked)|(?:buy|purchase) this domain|\.\w+ (?:is|may be) for sale",
        r"account (?:has been |is )?suspended|welcome to nginx|apache2? .{0,10}default page",
        r"域名.{0,30}(?:出售|转让|[过到]期|停放)|没有找到站点|(?:网站|站点)已?(?:暂停|关闭|停止)|未备案",
    ),
    SoftError.LOGIN: (
        LOGIN_PROMPTS,
        r"(?:log|sign) ?in to (?:continue|read|view|see)|subscribe to (?:continue|read)|开通会员",
    ),
    SoftError.NOT_FOUND: (
        r"^404\b|(?:error|http) 404|not (?:be )?found|(?:does not|doesn.t|no longer) exist",
        r"(?:can.t|cannot|couldn.t|could not) find|no such (?:page|file|article)",
        r"(?:页面|网页|文章|信息|内容|文件|资源|公告|记录).{0,6}(?:不存在|已经?被?(?:删除|撤回|下架|下线)|未找到|找不到)",
        r"(?:page|article|notice|post|item|content|listing|tender) (?:has been|was) (?:removed|deleted|withdrawn)",
        r"(?:page|article|notice|post|item|content|listing|tender) is no longer available",
        r"(?:找不到|未找到).{0,8}(?:页面|网页|文章|内容)",
    ),
    SoftError.DENIED: (
        r"^403\b|(?:error|http) 403|access denied|you have been blocked",
        r"仅允许.{0,12}访问|(?:无权|没有权限|禁止|拒绝)访问|拦截|防火墙",
    ),
    SoftError.SERVER_ERROR: (
        r"(?:server|fatal|database) error|error establishing|bad gateway|ole db|odbc|\Bexception\b",
        r"(?:系统|服务器|数据库)\w{0,4}(?:异常|错误|出错|失败)|参数(?:有误|错误)|出错[了啦]",
        r"something went wrong|an error (?:has )?occurred",
    ),
}
_PATTERNS = {kind: lazy_regex("|".join(parts), re.MULTILINE) for kind, parts in _WORDING.items()}
_NUMBER_OR_ID = lazy_regex(r"(?<![0-9a-z])(?:[a-z]*[0-9][0-9a-z]*|[a-f]{8,})(?:[-:._][0-9a-f]+\b)*", re.IGNORECASE)
_REQUEST_ID = lazy_regex(
    r"\b(?:[0-9a-f]{8}-[0-9a-f-]{27}|(?=[0-9]*[a-f])[0-9a-f]{8,}|\d\d:\d\d:\d\d(?:\.\d+)?)\b", re.IGNORECASE | re.ASCII
)


def is_message_sized(text: str) -> bool:
    """Return whether `text` is short enough to be an error message."""
    return len(text) < _MAX_MESSAGE_BYTES and len(text.encode(errors="ignore")) < _MAX_MESSAGE_BYTES


def detect_soft_error(text: str) -> SoftError | None:
    """Return the kind of error page (captcha, login…) that `text` reads like, or None. Long text gives None."""
    if not is_message_sized(text):
        return None
    lowered = text.lower()
    return next((kind for kind, pattern in _PATTERNS.items() if pattern.search(lowered)), None)


def find_numbers(text: str) -> set[str]:
    """Return the numbers and ids in `text`, such as 42, 10:30, a7f3 or a long hexadecimal string."""
    return set(_NUMBER_OR_ID.findall(text))


def remove_numbers(text: str, keep: Container[str]) -> str:
    """Remove the numbers and ids from `text`, except those in `keep`. Error pages often differ in nothing else."""
    return _NUMBER_OR_ID.sub(lambda number: number[0] if number[0] in keep else "", text)


def remove_request_ids(text: str) -> str:
    """Remove hexadecimal ids and clock times from `text`, but keep ordinary numbers such as prices."""
    return _REQUEST_ID.sub("", text)


def remove_own_url(text: str, url: str) -> str:
    """Remove a page's own URL and path from `text`, since many error pages quote them."""
    path = "/" + strip_origin(url)
    return text.replace(url, "").replace(path, "") if len(path) > 1 else text


def fingerprint_text(*parts: str) -> str:
    """Return a short hash of `parts` that ignores differences in whitespace."""
    return hashlib.blake2b(normalize_space("\n".join(parts)).encode(errors="ignore"), digest_size=8).hexdigest()
