"""Builds the egg that `scrapyd-deploy` sends to Scrapyd. pip does not use this file: it reads pyproject.toml.

Without it, `scrapyd-deploy` would write one that packs the tests and leaves out the package's data files.
"""

import shutil
from contextlib import chdir
from pathlib import Path
from tempfile import TemporaryDirectory

from scrapy.utils.conf import get_config
from setuptools import find_packages, setup

CHECKOUT = Path(__file__).resolve().parent

# Scrapyd puts an egg last on the path, where an installed sitecrawler would silently run in place of the deployed one.
EGG_SETTINGS = """\
import os
import sys

sys.path.insert(0, os.path.dirname(__file__))

from {module} import *
"""

settings_module = get_config().get("settings", "default")
# Building in a copy keeps the checkout clean, and keeps setuptools from reading pyproject.toml.
with TemporaryDirectory() as folder, chdir(folder):
    for package in {"sitecrawler", settings_module.partition(".")[0]}:
        shutil.copytree(CHECKOUT / package, package, ignore=shutil.ignore_patterns("__pycache__"))
    Path("egg_settings.py").write_text(EGG_SETTINGS.format(module=settings_module))
    setup(
        name="project",
        version="1.0",  # Scrapyd keeps a version of its own for each deployment.
        packages=find_packages(),
        package_data={"": ["**/*"]},
        py_modules=["egg_settings"],
        entry_points={"scrapy": ["settings = egg_settings"]},
    )
