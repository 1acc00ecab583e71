import re

BOILERPLATE_NAME = re.compile(
    r"(?<![a-z])(?:nav|navbar|menu|header|footer|foot|aside|side|sidebar|pager|pagination)(?![a-z])"
)

OUTAGE_WORDS = re.compile(
    r"维护中|正在维护|系统维护|网站维护|繁忙|频繁|稍[后候]再?[试访]|输入验证码"
    r"|maintenance|unavailable|too many requests|try again later|captcha",
    re.IGNORECASE,
)
LOGIN_URL = re.compile(r"log-?[io]n|sign-?in|denglu|/(?:cas|sso|auth)/", re.IGNORECASE)

PASSWORD_FIELD = re.compile(r"""type\s*=\s*["']?password""", re.IGNORECASE)
LOGIN_REQUIRED = re.compile(
    r"请先登[录陆]|请登[录陆](?!\w)|"
    r"未登[录陆]|重新登[录陆]|登[录陆](?:后|超时|已?[过失])|会话已?(?:过期|超时)|please (?:log|sign) ?in"
    r"""|(?:log|sign) ?in (?:is )?required|not logged in|session (?:has )?(?:expired|timed out)|"code": ?"?401""",
    re.IGNORECASE,
)

LOGIN_TITLE = re.compile(r"登[录陆錄入]|身份认证|\b(?:log|sign)[ -]?[io]n\b", re.IGNORECASE)

SIDEBAR_NAME = re.compile(
    r"(?<![a-z])(?:\w*nav(?:bar|igation)?|\w*menus?|header|foot(?:er)?|aside|side(?:bar)?|widget|related\w*|recommend\w*"
    r"|hot\w{0,4}|rank\w*|popular|trending|comments?|breadcrumbs?|toc\w*|share|social|friend\w*|banner|swiper"
    r"|slider?(?![-_]?(?:up|down|in|left|right))|carousel|dropdown)(?![a-z])",
    re.IGNORECASE,
)
SIDEBAR_HEADING = re.compile(
    r"(?:热门|热点|推荐|相关)\w{0,2}|\w{0,2}(?:排行榜?|推荐)|友情链接|(?:popular|related|most read)(?: \w+)?",
    re.IGNORECASE,
)
