"""What the routes read from."""

from dataclasses import dataclass
from typing import cast

from flask import Flask, current_app

from sitecrawler.search.index import Index
from sitecrawler.store.database import Database


@dataclass(frozen=True, slots=True)
class Sources:
    database: Database
    index: Index

    def attach_to(self, app: Flask) -> None:
        app.extensions["sitecrawler"] = self


def sources() -> Sources:
    return cast(Sources, current_app.extensions["sitecrawler"])
