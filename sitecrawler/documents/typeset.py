"""Undoes what typesetting does to Chinese, so that a phrase in a PDF is found."""

import re
import unicodedata

# Fonts share one shape between a character and its radical, and many PDFs name the radical.
_RADICALS = {chr(code): unicodedata.normalize("NFKC", chr(code)) for code in range(0x2F00, 0x2FD6)}
# Unicode gives no such form for these, and for the last only the traditional one.
_RADICALS |= {
    pair[0]: pair[1]
    for pair in """⺎兀 ⺒巳 ⺓幺 ⺟母 ⺠民 ⻁虎 ⻄西 ⻅见 ⻆角 ⻉贝 ⻋车 ⻑長 ⻓长 ⻔门
    ⻗雨 ⻘青 ⻙韦 ⻚页 ⻛风 ⻜飞 ⻝食 ⻡首 ⻢马 ⻣骨 ⻤鬼 ⻥鱼 ⻦鸟 ⻧卤 ⻨麦 ⻩黄
    ⻪黾 ⻫斉 ⻬齐 ⻭歯 ⻮齿 ⻯竜 ⻰龙 ⻱龜 ⻲亀 ⻳龟 ⼾户""".split()
}
_RADICAL = re.compile(f"[{''.join(_RADICALS)}]")
_COMPATIBLE = re.compile("[\uf900-\ufaff]+")
_CHARACTER = "[\u3005\u3007\u3041-\u30ff\u3400-\u9fff\U00020000-\U0003ffff]"
_GAP = re.compile(f"(?<={_CHARACTER}) (?={_CHARACTER})")
_WRAP = re.compile(f"(?:(?<={_CHARACTER})|(?<=[，、]))\n(?={_CHARACTER})")


def as_typed(line: str) -> str:
    line = _RADICAL.sub(lambda found: _RADICALS[found[0]], line)
    return _GAP.sub("", _COMPATIBLE.sub(lambda found: unicodedata.normalize("NFC", found[0]), line))


def unwrapped(text: str) -> str:
    """A PDF has no paragraphs, and a table's cell wraps at any width. So a heading may be joined to what follows."""
    return _WRAP.sub("", text)
