"""Tests that only the compat package uses the private parts of Scrapy and Twisted."""

import ast
from pathlib import Path

import pytest

import sitecrawler

PACKAGE = Path(sitecrawler.__file__).parent


def find_private_uses(source):
    """Return the dotted names with an underscore part that `source` imports, or reads off an import, from either."""
    nodes = list(ast.walk(ast.parse(source)))
    imported = {}
    for node in nodes:
        if isinstance(node, ast.Import | ast.ImportFrom):
            prefix = f"{node.module}." if isinstance(node, ast.ImportFrom) else ""
            imported |= {alias.asname or alias.name: prefix + alias.name for alias in node.names}
    names = set(imported.values())
    for node in nodes:
        if isinstance(node, ast.Attribute):
            root, _, rest = ast.unparse(node).partition(".")
            names.add(f"{imported.get(root, root)}.{rest}")
    return {name for name in names if name.startswith(("scrapy.", "twisted.")) and "._" in name.replace(".__", "")}


@pytest.mark.parametrize(
    "source",
    [
        "from scrapy.utils._compression import x",
        "from scrapy.utils.decorators import _warn_spider_arg as warn",
        "import twisted.web._newclient",
        "from scrapy.downloadermiddlewares import cookies\ncookies._split_domain = None",
    ],
)
def test_each_kind_of_private_use_is_found(source):
    assert find_private_uses(source)


def test_no_other_module_uses_a_private_name_of_scrapy_or_twisted():
    users = {path.relative_to(PACKAGE) for path in PACKAGE.rglob("*.py") if find_private_uses(path.read_text("utf-8"))}
    assert users == {Path("compat/__init__.py"), Path("compat/http11.py")}
