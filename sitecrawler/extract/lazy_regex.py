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
        self._compiled: re.Pattern[str] | None = None

    def compile(self) -> re.Pattern[str]:
        """Return the compiled pattern. It is kept here, since the cache of `re` is too small for all."""
        if self._compiled is None:
            self._compiled = re.compile(self.pattern, self._flags)
        return self._compiled

    def __getattr__(self, name: str) -> Any:
        value = getattr(self.compile(), name)
        setattr(self, name, value)
        return value
