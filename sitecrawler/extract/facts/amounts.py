"""Finds the numbers in a short text, each with its multiplier and currency, as exact decimals."""

import re
from collections.abc import Iterator, Sequence
from decimal import Decimal
from typing import NamedTuple

from sitecrawler.extract.lazy_regex import lazy_regex

# Each ISO 4217 code stands for itself too. A bare $ is taken as the US dollar, and a bare ¥ as the yuan.
_CURRENCY_NAMES = {
    "CNY": "人民币 RMB ¥ 元 圆 yuan",
    "USD": "US$ $ 美元 美金",
    "EUR": "€ 欧元 euro euros",
    "GBP": "£ 英镑",
    "JPY": "JP¥ 日元 円 yen",
    "HKD": "HK$ 港元 港币",
    "TWD": "NT$ 新台币",
    "MOP": "MOP$ 澳门元",
    "AUD": "A$ AU$ 澳元",
    "CAD": "C$ CA$ 加元",
    "NZD": "NZ$",
    "SGD": "S$",
    "BRL": "R$",
    "INR": "₹",
    "KRW": "₩ 韩元",
    "RUB": "₽ 卢布",
    "PLN": "zł",
    "TRY": "₺",
    "PHP": "₱",
    **dict.fromkeys("AED CHF CZK DKK HUF IDR KES MXN MYR NGN NOK SAR SEK THB VND ZAR".split(), ""),
}
_CURRENCIES = {name: code for code, names in _CURRENCY_NAMES.items() for name in (code, *names.split())}
# These signs are shared by several currencies, so a name beside them wins, as in "$5 CAD".
_SHARED_SIGNS = ("$", "¥", "元", "圆")
# In these currencies, 1.250 means 1250.
_DOT_GROUPED = ("EUR", "BRL", "DKK", "IDR", "TRY", "VND")
# The power of ten that each word stands for.
_MULTIPLIERS = {
    **{
        small + large: small_power + large_power
        for small, small_power in {"": 0, "十": 1, "拾": 1, "百": 2, "佰": 2, "千": 3, "仟": 3}.items()
        for large, large_power in {"": 0, "万": 4, "萬": 4, "亿": 8, "億": 8}.items()
        if small_power + large_power > 1
    },
    "万亿": 12,
    **{
        word + ending: power
        for word, power in {"thousand": 3, "lakh": 5, "million": 6, "crore": 7, "billion": 9, "trillion": 12}.items()
        for ending in ("", "s")
    },
    "bn": 9,
}
# These are read only beside a currency, as "5m" alone may as well be a length.
_SHORT_MULTIPLIERS = {"k": 3, "m": 6, "mn": 6, "mil": 6, "mio": 6, "cr": 7, "b": 9, "mrd": 9}
# A float holds this many digits exactly. A longer number is an identifier.
_MAX_DIGITS = 15

CURRENCY = "|".join(map(re.escape, sorted(_CURRENCIES, key=len, reverse=True)))
_MULTIPLIER = "|".join(sorted(_MULTIPLIERS | _SHORT_MULTIPLIERS, key=len, reverse=True))
# Chinese has everyday numerals (一二三), and capital numerals (壹贰叁) for sums of money.
_CAPITALS = "壹贰貳叁參肆伍陆陸柒捌玖拾"
_NUMERALS = f"{_CAPITALS}一二两三四五六七八九十"
_AMOUNT = lazy_regex(
    rf"(?P<minus>(?<![\w.)])[-−])?(?:(?<![A-Za-z])(?P<before>{CURRENCY})[ :]{{0,2}}(?P<sign>[$¥] ?)?)?"
    r"(?:(?P<inner_minus>(?<=[$¥€£])-)?(?P<digits>[0-9]{1,3}(?:[ '’][0-9]{3}(?![0-9]))+(?:[.,][0-9]+)?"
    r"|(?:(?<![\w.])\.)?[0-9]+(?:[.,][0-9]+)*)"
    rf"(?: ?\(?(?P<multiplier>(?i:{_MULTIPLIER}))(?!(?<=[A-Za-z])[A-Za-z0-9]))?"
    rf"|(?P<words>[{_NUMERALS}][{_NUMERALS}零百佰千仟万萬亿億]*+)"
    rf"(?P<cents>[元圆]零?(?:[{_NUMERALS}]角)?零?(?:[{_NUMERALS}]分)?)?)"
    rf"(?: ?\(?(?P<after>{CURRENCY})(?![A-Za-z])(?!(?<=[$¥€£]) ?[0-9])\)?(?P<name>[ (]?人民币)?)?"
)
# A match is only part of a number in 一点五亿 (1.5亿), 几十万 (some 100,000s), 100余万 (over 100万) and "3 hundred".
_UNREAD_START = lazy_regex(f"(?<=[{_NUMERALS}零〇]点)[{_NUMERALS}]|(?<=[数几])[十拾]|(?<=[百千零〇])[{_NUMERALS}]")
_UNREAD_END = lazy_regex(
    r"[余多来]?[百佰千仟万萬亿億](?![^\W元圆美万萬亿億])| ?(?:hundred|ten thousand)", re.IGNORECASE
)
# 一万五 is short for 15,000. A sum in capitals has no such short form, so it has lost either a 零 or a unit.
_MISSING_UNIT = lazy_regex(f"[佰仟万萬亿億](?!拾)[{_CAPITALS}]$")
_GROUPED = lazy_regex(r"[1-9]\d{0,2}(?:([,. '’])(?:\d\d\1)*\d{3}(?:\1\d{3})*)(?:(?!\1)[.,](\d+))?")
_UNGROUPED = lazy_regex(r"\d*\.\d+|\d+(?:,\d\d?)?|0,\d+")
_UNCOMMON_FORMS = str.maketrans("貳參陸萬億圆", "贰叁陆万亿元")


class Amount(NamedTuple):
    """Holds a number in whole units, with its currency, and the range `start:end` of the text that states it."""

    value: Decimal
    currency: str | None = None
    # True if a currency or a multiplier stands with the number, so that it needs no unit from elsewhere.
    has_unit: bool = False
    # The value of its last digit. 668.79万 stands for any amount within 100 of it.
    step: Decimal = Decimal(1)
    start: int = 0
    end: int = 0

    def agrees_with(self, other: "Amount") -> bool:
        """Return whether the two amounts are equal, or one is the other rounded to a hundredth of itself or finer."""
        if self.currency and other.currency and self.currency != other.currency:
            return False
        tolerance = min(max(self.step, other.step), abs(self.value) / 100)
        return self.value == other.value or abs(self.value - other.value) < tolerance


def find_amounts(text: str) -> Iterator[Amount | None]:
    """Yield the numbers of a normalized text in order, with None for each that is malformed, such as 1.2.3."""
    for match in _AMOUNT.finditer(text):
        # Chinese numerals are parts of many words, so they count only with a currency, in capitals, or alone.
        words = match["words"]
        is_capital = words and len(words) > 1 and words[0] in _CAPITALS and words[-1] not in "陆陸"
        if not words or is_capital or match["cents"] or match["after"] or match[0] == text:
            yield _read_match(match)


def merge_amounts(amounts: Sequence[Amount | None]) -> Amount | None:
    """Return the most exact of these statements of one amount, or None if there is none or they disagree."""
    readable = [amount for amount in amounts if amount]
    if not readable or len(readable) < len(amounts):
        return None
    best = min(readable, key=lambda amount: amount.step)
    # Only a number with a unit may be another one rounded: "5-5.01" is a range.
    if not all(other.value == best.value or (other.step > best.step and other.has_unit) for other in readable):
        return None
    currency = next((amount.currency for amount in readable if amount.currency), None)
    best = best._replace(currency=currency)
    return best if all(map(best.agrees_with, readable)) else None


def _read_match(match: re.Match[str]) -> Amount | None:
    if _is_incomplete(match):
        return None
    names = [name for name in (match["before"], match["after"], (match["cents"] or "")[:1]) if name]
    currency = _CURRENCIES[min(names, key=_SHARED_SIGNS.__contains__)] if names else None
    word = (match["multiplier"] or "").lower()
    if word in _SHORT_MULTIPLIERS and not currency:
        return None
    power = (_MULTIPLIERS | _SHORT_MULTIPLIERS).get(word, 0)
    if match["words"]:
        number = read_numerals(match["words"] + (match["cents"] or ""))
    else:
        number = _read_digits(match["digits"], is_dot_grouped=currency in _DOT_GROUPED and not power)
    if number is None or len(number.normalize().as_tuple().digits) > _MAX_DIGITS:
        return None
    if number.adjusted() + power >= _MAX_DIGITS:
        return None
    # Trailing zeros are often padding, as in 668.790000万.
    step = Decimal(1).scaleb(min(int(number.normalize().as_tuple().exponent), 0) + power)
    value = number.scaleb(power) * (-1 if match["minus"] or match["inner_minus"] else 1)
    return Amount(value, currency, bool(currency or power or match["words"]), step, *match.span())


def _is_incomplete(match: re.Match[str]) -> bool:
    """Return whether a match is only part of a number, which could be wrong by powers of ten."""
    if match["words"]:
        return bool(_UNREAD_START.match(match.string, match.start("words")) or _MISSING_UNIT.search(match["words"]))
    return bool(not match["after"] and _UNREAD_END.match(match.string, match.end()))


def _read_digits(digits: str, *, is_dot_grouped: bool) -> Decimal | None:
    if _UNGROUPED.fullmatch(digits) and not (is_dot_grouped and _GROUPED.fullmatch(digits)):
        return Decimal(digits.replace(",", "."))
    if grouped := _GROUPED.fullmatch(digits):
        whole = digits[: grouped.start(2) - 1] if grouped[2] else digits
        return Decimal(f"{whole.replace(grouped[1], '')}.{grouped[2] or 0}")
    return None


def read_numerals(words: str) -> Decimal | None:
    """Return the number that Chinese numerals spell, or None if they are malformed."""
    # It is slow to import, and few texts need it.
    import cn2an  # type: ignore[import-untyped, unused-ignore]

    whole, _, cents = words.translate(_UNCOMMON_FORMS).partition("元")
    try:
        number = Decimal(cn2an.cn2an(whole, "normal"))
        # 角 is a tenth of a yuan, and 分 a hundredth.
        for digit, unit in re.findall("(.)([角分])", cents):
            number += Decimal(cn2an.cn2an(digit, "normal")) / (10 if unit == "角" else 100)
    except (ValueError, LookupError):
        return None
    return number
