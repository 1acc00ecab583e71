"""Tells in which time zone a notice means the times that it writes without one."""

from collections.abc import Mapping
from datetime import timedelta, timezone, tzinfo

from sitecrawler.extract.lazy_regex import lazy_regex
from sitecrawler.items import FactValue

# All of China keeps this time all year, as do Hong Kong, Macao, Taiwan and Singapore.
_CHINA_STANDARD_TIME = timezone(timedelta(hours=8))
_CHINESE = lazy_regex("[\u3400-\u9fff]")


def infer_time_zone(facts: Mapping[str, FactValue]) -> tzinfo | None:
    """Return China's zone for a notice with a sum in yuan or a fact in Chinese, or None for this machine's zone.

    Chinese notices give no offset, and the server that watches them is often set to UTC. The zone is not stored in
    the facts, because a day with no time cannot carry one.
    """
    is_chinese = facts.get("currency") == "CNY" or any(_CHINESE.search(str(value)) for value in facts.values())
    return _CHINA_STANDARD_TIME if "kind" in facts and is_chinese else None
