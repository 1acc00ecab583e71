"""04/05/2026 names two days, and 04/05/26 three. The other rows of the list tell which."""

import re

from sitecrawler.lists.infer.dates import day_in, orderliness
from sitecrawler.lists.infer.draft import Fields

THREE_NUMBERS = re.compile(r"(?<![\d/.-])(\d\d?)([-/.])(\d\d?)\2(\d{4}|\d\d)(?!\d|[-/.]\d)")
_ORDERS = (("day", "month", "year"), ("month", "day", "year"), ("year", "month", "day"))


def in_their_order(texts: list[str]) -> Fields:
    """The fields that take the numbers apart. Empty if the rows do not tell, or are read rightly as they are."""
    found = [each for text in texts if (each := THREE_NUMBERS.search(text))]
    mark, is_short = re.escape(found[0][2]), len(found[0][4]) == 2
    template = "20" * is_short + "{year}-{month}-{day}"
    readings: dict[tuple[str, ...], list[str]] = {}
    for order in _ORDERS if is_short else _ORDERS[:2]:
        days = [day_in(template.format(**dict(zip(order, each.group(1, 3, 4), strict=True)))) or "" for each in found]
        if all(days):
            readings[order] = days

    def merit(days: list[str]) -> tuple[int, bool]:
        """Days that are taken for years are many years."""
        return -len({day[:4] for day in days}), orderliness(days) == 1

    most = max(map(merit, readings.values()), default=None)
    best = [order for order, days in readings.items() if merit(days) == most]
    if len(best) != 1 or (best[0][0] == "year" and found[0][2] == "-"):
        return {}
    numbers = [r"\d\d?", r"\d\d?", r"\d\d" if is_short else r"\d{4}"]
    fields: Fields = {
        name: r"re:(?<![\d/.-])"
        + mark.join(f"({each})" if at == best[0].index(name) else each for at, each in enumerate(numbers))
        for name in ("year", "month", "day")
    }
    return fields | {"published": {"template": template}}
