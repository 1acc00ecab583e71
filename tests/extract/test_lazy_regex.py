import importlib
import pkgutil
import re

import pytest

from sitecrawler import extract
from sitecrawler.extract.lazy_regex import LazyRegex, lazy_regex


def test_a_pattern_is_compiled_at_its_first_use_with_its_flags():
    assert lazy_regex("st(or)k", re.IGNORECASE).findall("Stork STORK") == ["or", "OR"]
    malformed = lazy_regex("(")
    with pytest.raises(re.error):
        malformed.search("")


def test_every_lazy_pattern_compiles():
    modules = [
        importlib.import_module(each.name) for each in pkgutil.walk_packages(extract.__path__, f"{extract.__name__}.")
    ]
    values = [value for module in modules for value in vars(module).values()]
    patterns = [value for value in values if isinstance(value, LazyRegex)]
    assert patterns
    assert all(pattern.compile() for pattern in patterns)
