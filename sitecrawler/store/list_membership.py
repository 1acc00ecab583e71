"""Builds the subqueries that tell which lists a stored page is on, for queries on pages, images and failures."""

from sqlalchemy import ColumnElement, Select, func, select

from sitecrawler.store.schema import list_rows, lists


def select_page_keys(name: str) -> Select[str]:
    """Return a query for the keys of the pages on the list called `name`. A row has the same key as its page."""
    return select(list_rows.c.key).join(lists, list_rows.c.list_id == lists.c.id).where(lists.c.name == name)


def select_list_names(key: ColumnElement[str]) -> ColumnElement[str]:
    """Return a column with the names of all lists that the page with `key` is on, separated by newlines."""
    names = select(func.aggregate_strings(lists.c.name, "\n"))
    query = names.join_from(list_rows, lists, list_rows.c.list_id == lists.c.id).where(list_rows.c.key == key)
    return query.scalar_subquery().label("lists")
