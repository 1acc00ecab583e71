"""Tells a session id in a URL from a record's id that has the same name and form.

`?sid=HEX` is a session on one site and a record on the next. Left in, a session makes every page new on every
visit. Removed, a record's id loses the record. So such a parameter is removed only once there is proof.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence

from sitecrawler.extract.urls import get_site

# A link's URL and its text.
LabelledLink = tuple[str, str]

_AMBIGUOUS = re.compile(
    r"(?<=[?&])(?:(?:session_?id|sessid)=(?:[0-9a-z]{16,}|[0-9a-f-]{36})|sid=[0-9a-f]{32}|cfid=\d+&cftoken=[\w%-]+)"
    r"(?=[&#]|$)",
    re.IGNORECASE,
)
# A few links may show a clock or a counter.
_LEAST_SHARE_ALIKE = 0.9


def find_session_candidate(urls: Iterable[str]) -> str | None:
    """Return the `name=value` that may be a session id: most of the `urls` that have such a parameter share it."""
    found = Counter(parameter for url in urls if "?" in url for parameter in _AMBIGUOUS.findall(url))
    return next((parameter for parameter, count in found.most_common(1) if 2 * count > found.total()), None)


def is_worth_probing(parameter: str, urls: Sequence[str], own_url: str) -> bool:
    """Return whether asking for a page again can show that `parameter` in its links is a session id.

    It cannot if the page's own URL has the value. Nor can a single link: it may lead to a random record.
    """
    if parameter in own_url:
        return False
    count = sum(parameter in url for url in urls)
    on_site = sum(get_site(url) == get_site(own_url) for url in urls)
    return count > 1 or (count == on_site and get_parameter_name(parameter) != "sid")


def differ_in_value_only(parameter: str, first: Iterable[LabelledLink], second: Sequence[LabelledLink]) -> bool:
    """Return whether a second visitor got the same links with another value, which proves a session id.

    The links' texts must agree too, or a page that features a random record would pass.
    """
    other = find_session_candidate(url for url, _ in second)
    if other is None or other == parameter or get_parameter_name(other) != get_parameter_name(parameter):
        return False
    ours, theirs = _labels(parameter, first), _labels(other, second)
    common = ours.keys() & theirs.keys()
    alike = sum(ours[url] == theirs[url] for url in common)
    return alike > 0 and 2 * len(common) >= len(ours) and alike >= _LEAST_SHARE_ALIKE * len(common)


def remove_parameter(url: str, parameter: str) -> str:
    """Return `url` without this `name=value`, and with the rest in its order."""
    if parameter not in url:
        return url
    address, mark, fragment = url.partition("#")
    path, _, query = address.partition("?")
    query = f"&{query}&".replace(f"&{parameter}&", "&")[1:-1]
    return (f"{path}?{query}" if query else path) + mark + fragment


def _labels(parameter: str, links: Iterable[LabelledLink]) -> dict[str, set[str]]:
    labels = defaultdict(set)
    for url, label in links:
        if parameter in url:
            labels[remove_parameter(url, parameter)].add(label.replace(parameter, ""))
    return labels


def get_parameter_name(parameter: str) -> str:
    return parameter.partition("=")[0].lower()
