"""Tests that the package works when it is installed outside the checkout, and that each command imports cleanly."""

import subprocess
import sys

import pytest

from sitecrawler.commands import COMMANDS
from tests.support.user import BIN, CHECKOUT


def pip(*arguments):
    # The dependencies are those of the running tests, so this needs no network.
    options = ("--quiet", "--no-deps", "--no-build-isolation", "--no-index")
    subprocess.run([sys.executable, "-m", "pip", arguments[0], *options, *arguments[1:]], check=True)


def wheel(folder):
    pip("wheel", "--wheel-dir", folder, CHECKOUT)
    return next(folder.glob("*.whl"))


def git_url(folder):
    if not (CHECKOUT / ".git").exists():
        pytest.skip("needs a git checkout")
    return f"git+{CHECKOUT.as_uri()}"


@pytest.mark.parametrize("source", [wheel, git_url])
def test_an_installed_copy_crawls_and_searches_outside_the_checkout(user, source):
    target = user.home / "installed"
    pip("install", "--target", target, source(user.home))
    user.env["PYTHONPATH"] = str(target)
    assert str(target) in user.run("python", "-c", "import sitecrawler; print(sitecrawler.__file__)").stdout

    program = target / "bin/sitecrawler"
    url = user.start(program, "demo", "--port", 0).stdout.readline().split()[-1]
    user.run(program, "crawl", url)
    assert "/zh/tender.html" in user.run(program, "search", "招标").stdout


@pytest.mark.parametrize("command", COMMANDS)
def test_each_command_starts_on_its_own_imports(user, command):
    """Start the command in a fresh process. Most tests fork one with everything imported, which would hide a cycle."""
    assert f"sitecrawler {command}" in user.run(BIN / "sitecrawler", command, "--help").stdout
