"""Defines regular expressions that are compiled when they are first used.

This package has hundreds, and one with a range of Chinese characters takes a millisecond or more to compile. Both a run
and its sandbox import them, and each uses only some.
"""

import re
from typing import Any, cast


def lazy_regex(pattern: str, flags: int = 0) -> re.Pattern[str]:
    """Return an object with the methods of `re.compile(pattern, flags)`. The functions of `re` do not accept it."""
    return cast(re.Pattern[str], LazyRegex(pattern, flags))


class LazyRegex:
    """Takes each attribute from the compiled pattern once, so that later calls go straight to that."""

    def __init__(self, pattern: str, flags: int) -> None:
        self.pattern = pattern
        self._flags = flags

    def __getattr__(self, name: str) -> Any:
        value = vars(self)[name] = getattr(re.compile(self.pattern, self._flags), name)
        return value
