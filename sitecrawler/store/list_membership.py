from sqlalchemy import ColumnElement, Select, func, select

from sitecrawler.store.schema import list_rows, lists


def select_page_keys(name: str) -> Select[str]:
    """The keys of a list's rows, and so of its pages."""
    return select(list_rows.c.key).join(lists, list_rows.c.list_id == lists.c.id).where(lists.c.name == name)


def select_list_names(key: ColumnElement[str]) -> ColumnElement[str]:
    """The names of the lists that a URL is on, a line each."""
    query = select(func.aggregate_strings(lists.c.name, "\n")).join_from(
        list_rows, lists, list_rows.c.list_id == lists.c.id
    )
    return query.where(list_rows.c.key == key).scalar_subquery().label("lists")
