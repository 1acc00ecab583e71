"""Checks how SITECRAWLER_DATABASE is parsed, and the errors for a database that cannot be used."""

import socket
import sqlite3
import sys
from dataclasses import astuple
from urllib.parse import quote

import pytest
import trustme

from sitecrawler.config.folder import DataFolder
from sitecrawler.config.services import parse_database_url
from sitecrawler.exceptions import ConfigError, OutageError, SitecrawlerError, StorageError
from sitecrawler.store import pages
from sitecrawler.store.database import Database
from sitecrawler.store.format_check import get_folder_server, translate_sqlite_errors
from tests.support.databases import PASSWORD


@pytest.mark.parametrize(
    ("url", "parts"),
    [
        ("postgres://h/d", ("postgresql", "h", None, "d", "", "", {})),
        ("MariaDB://u:p@s/s#?:@h:7/d", ("mysql", "h", 7, "d", "u", "p@s/s#?:", {})),
        ("mysql+pymysql://u%40x:%25@[::1]/%E5%BA%93", ("mysql", "::1", None, "库", "u@x", "%", {})),
        ("postgresql://u@/d?host=/run/pg", ("postgresql", "", None, "d", "u", "", {"host": "/run/pg"})),
    ],
)
def test_common_url_spellings_and_unescaped_passwords_are_parsed(url, parts):
    assert astuple(parse_database_url(url)) == parts


@pytest.mark.parametrize(
    "url",
    [
        *("u:secret@h/d", "oracle://u:secret@h/d", "sqlite:///secret", "mysql://u:secret@h", "mysql://u:secret/d"),
        *("mysql://u:secret@h:99999/d", "mysql://u:secret@[h/d", "mysql://u:secret@a..b/d", "mysql://u:secret%00@h/d"),
        *("postgres://h/d?password=secret", "postgres://h/d?secret"),
        *("postgres://u:secret@127.0.0.1:PORT/d?typo=1", "mysql://u:secret@127.0.0.1:PORT/d?typo=1"),
        "mysql://u:secret@127.0.0.1:PORT/d?ssl_ca=gone.pem",
    ],
)
def test_a_bad_url_is_refused_and_not_quoted(url, tmp_path, site):
    with pytest.raises(ConfigError, match="Bad SITECRAWLER_DATABASE") as error:
        Database(DataFolder(tmp_path, url.replace("PORT", str(site.server_port))))
    assert "secret" not in str(error.value)


@pytest.mark.parametrize(("extra", "driver"), [("postgresql", "psycopg"), ("mysql", "pymysql")])
def test_a_missing_extra_is_named(extra, driver, tmp_path, monkeypatch, site):
    monkeypatch.delitem(sys.modules, f"sitecrawler.store.{extra}", raising=False)
    monkeypatch.setitem(sys.modules, driver, None)
    with pytest.raises(ConfigError, match=rf"pip install '.\[{extra}\]'"):
        Database(DataFolder(tmp_path, f"{extra}://{site.host}/d"))


@pytest.mark.parametrize(("version", "cause"), [((1, 1, 3), "Upgrade it"), (None, "SSL is required")])
def test_no_login_is_sent_to_mysql_without_the_tls_that_the_url_requires(
    mariadb, tmp_path, monkeypatch, version, cause
):
    trustme.CA().cert_pem.write_to_path(tmp_path / "ca.pem")
    if version:
        monkeypatch.setattr("pymysql.VERSION", version)
    with pytest.raises(SitecrawlerError, match=cause):
        Database.open_or_create(DataFolder(tmp_path, f"{mariadb.new_database()}?ssl_ca={tmp_path / 'ca.pem'}"))


def test_an_unavailable_database_fails_at_once_and_its_password_is_not_shown(database_server, tmp_path):
    url = database_server.new_database()
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        causes = {
            url.replace(f":{database_server.port}/", f":{closed.getsockname()[1]}/"): "refused",
            url.replace("s3cr", "s3cr3"): "password",
            f"{url}x": "does not exist|Access denied",
        }
        for wrong, cause in causes.items():
            with pytest.raises(StorageError, match=rf"the database \w+://127.0.0.1:\d+/test\w+: .*({cause})") as error:
                Database.open_or_create(DataFolder(tmp_path, wrong))
            assert (type(error.value), "s3cr" in str(error.value)) == (StorageError, False)
    with pytest.raises(StorageError, match="Nothing has been crawled"):
        Database(DataFolder(tmp_path, url.replace(quote(PASSWORD, safe=""), PASSWORD)))


def test_only_a_run_waits_for_a_server(postgresql, tmp_path):
    folder = DataFolder(tmp_path, postgresql.new_database())
    with Database.open_or_create(folder), Database(folder) as reader:
        with postgresql.stopped(), pytest.raises(OutageError):
            reader.read(pages.count)
        assert reader.read(pages.count) == 0


def test_the_tables_of_another_program_are_left_alone(database_server, tmp_path):
    folder = DataFolder(tmp_path, database_server.new_database())
    with get_folder_server(folder).connect(may_idle=False, autocommit=True) as connection:
        connection.cursor().execute("CREATE TABLE pages (id int)")
    with pytest.raises(StorageError, match="tables of another program: pages"):
        Database.open_or_create(folder)


def test_a_first_run_that_was_killed_halfway_through_the_tables_is_finished_by_the_next(mariadb, tmp_path):
    folder = DataFolder(tmp_path, mariadb.new_database())
    undo = ["DELETE FROM sitecrawler_store", "DROP TABLE pages", "DROP INDEX tasks_by_url ON tasks"]
    for _ in range(2):
        with Database.open_or_create(folder) as database, database.writing() as connection:
            assert [connection.exec_driver_sql(statement).rowcount for statement in undo] == [1, 0, 0]


def test_a_postgresql_that_is_too_old_is_named_as_the_cause(postgresql, tmp_path, monkeypatch):
    url = postgresql.new_database()
    monkeypatch.setattr("psycopg.ConnectionInfo.server_version", 130023)
    with pytest.raises(StorageError, match=r"PostgreSQL 13\. Upgrade it to 14"):
        Database.open_or_create(DataFolder(tmp_path, url))


def test_a_postgresql_database_that_cannot_hold_chinese_is_refused(postgresql, tmp_path):
    url = postgresql.new_database("ENCODING LATIN1 LOCALE_PROVIDER libc TEMPLATE template0")
    with pytest.raises(StorageError, match=r"LATIN1.*createdb"):
        Database.open_or_create(DataFolder(tmp_path, url))


@pytest.mark.parametrize(
    ("version", "error"), [((3, 7, 17), 'near "WITHOUT": syntax error'), ((3, 40, 1), "no such module: fts5")]
)
def test_an_unfit_sqlite_is_named_as_the_cause(tmp_path, monkeypatch, version, error):
    monkeypatch.setattr(sqlite3, "sqlite_version_info", version)
    with pytest.raises(StorageError, match=r"SQLite 3\.26 or later"), translate_sqlite_errors(tmp_path):
        raise sqlite3.OperationalError(error)
