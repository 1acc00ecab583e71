"""Tells the pages that a browser may show otherwise than they were sent."""

import re

_SCRIPT = re.compile(r"""<script\b(?![^<>]{0,200}\btype\s*=\s*["']?[\w/+]*json)|\sonload\s*=""", re.IGNORECASE)
# Old sites send JSON, JSONP and XML as text/html.
_DATA = re.compile(r"\s*(?:[\w$.]{1,100}\s*\(\s*)?[{\[]")
_PAGE = re.compile(r"<(?:html|head|body|!doctype html)\b", re.IGNORECASE)


def runs_scripts(text: str) -> bool:
    if _DATA.match(text) or not _SCRIPT.search(text):
        return False
    before, cdata, _ = text.partition("<![CDATA[")
    return not cdata or bool(_PAGE.search(before) or _SCRIPT.search(before))
