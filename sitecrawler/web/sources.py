"""What the routes read from."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, cast

from flask import Flask, current_app

from sitecrawler.search.index import Index
from sitecrawler.store.database import Database


@dataclass(frozen=True, slots=True)
class Sources:
    database: Database
    index: Index
    settings: Mapping[Any, Any]

    def attach_to(self, app: Flask) -> None:
        app.extensions["sitecrawler"] = self


def sources() -> Sources:
    return cast(Sources, current_app.extensions["sitecrawler"])
