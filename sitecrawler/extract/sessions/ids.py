"""Distinguishes a session id in a URL from a record id that has the same name and form.

`?sid=HEX` is a session on one site and a record on the next. If a session id is kept, every page looks new on every
visit. If a record id is removed, the record is lost. So such a parameter is removed only after a probe (a second
request, with no cookies) has proved it to be a session id.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence

from sitecrawler.extract.lazy_regex import lazy_regex
from sitecrawler.extract.urls import get_site

# This is a link's URL with its anchor text.
LabelledLink = tuple[str, str]

_AMBIGUOUS_PARAMETER = lazy_regex(
    r"(?<=[?&])(?:(?:session_?id|sessid)=(?:[0-9a-z]{16,}|[0-9a-f-]{36})|sid=[0-9a-f]{32}|cfid=\d+&cftoken=[\w%-]+)"
    r"(?=[&#]|$)",
    re.IGNORECASE,
)
# The labels need not all agree, because a few may show a clock or a counter.
_MIN_EQUAL_LABEL_SHARE = 0.9


def find_session_candidate(urls: Iterable[str]) -> str | None:
    """Return the `name=value` in `urls` that may be a session id, or None.

    It must look like a session id, and account for more than half of all such parameters in `urls`.
    """
    counts = Counter(parameter for url in urls if "?" in url for parameter in _AMBIGUOUS_PARAMETER.findall(url))
    return next((parameter for parameter, count in counts.most_common(1) if 2 * count > counts.total()), None)


def is_worth_probing(parameter: str, urls: Sequence[str], own_url: str) -> bool:
    """Return whether fetching a page again could prove that the `name=value` in its links, `urls`, is a session id.

    It could not if `own_url` contains that `parameter`. It could if two links do. A single link may lead to a random
    record, so it is enough only if it is the page's one link within the site and the parameter is not named `sid`.
    """
    if parameter in own_url:
        return False
    count = sum(parameter in url for url in urls)
    on_site = sum(get_site(url) == get_site(own_url) for url in urls)
    return count > 1 or (count == on_site and get_parameter_name(parameter) != "sid")


def differ_in_value_only(parameter: str, first: Iterable[LabelledLink], second: Sequence[LabelledLink]) -> bool:
    """Return whether `second` repeats the links of `first` that contain `parameter`, with another value for it.

    That indicates a session id. Both are the (URL, anchor text) pairs from one visit to a page. Half of those links
    must recur, nearly all with the same text, or a page that links to a random record would pass.
    """
    other = find_session_candidate(url for url, _ in second)
    if other is None or other == parameter or get_parameter_name(other) != get_parameter_name(parameter):
        return False
    first_labels, second_labels = _group_labels(parameter, first), _group_labels(other, second)
    common = first_labels.keys() & second_labels.keys()
    equal = sum(first_labels[url] == second_labels[url] for url in common)
    return equal > 0 and 2 * len(common) >= len(first_labels) and equal >= _MIN_EQUAL_LABEL_SHARE * len(common)


def remove_parameter(url: str, parameter: str) -> str:
    """Return `url` without the `name=value` given as `parameter`, keeping the order of the other parameters."""
    if parameter not in url:
        return url
    address, mark, fragment = url.partition("#")
    path, _, query = address.partition("?")
    query = f"&{query}&".replace(f"&{parameter}&", "&")[1:-1]
    return (f"{path}?{query}" if query else path) + mark + fragment


def get_parameter_name(parameter: str) -> str:
    """Return the name in a `name=value` pair, in lower case."""
    return parameter.partition("=")[0].lower()


def _group_labels(parameter: str, links: Iterable[LabelledLink]) -> dict[str, set[str]]:
    """Return the anchor texts of the links that contain `parameter`, keyed by their URL without it."""
    labels = defaultdict(set)
    for url, label in links:
        if parameter in url:
            labels[remove_parameter(url, parameter)].add(label.replace(parameter, ""))
    return labels
