"""The tables of format 1. Times are ISO 8601 text in UTC."""

import hashlib

from sqlalchemy import JSON, Boolean, Column, Index, Integer, MetaData, String, Table, Text

metadata = MetaData()


def key_of(url: str) -> str:
    """Rows are keyed by a hash of their URL, because databases limit how long a key may be."""
    return hashlib.blake2b(url.encode(), digest_size=16).hexdigest()


pages = Table(
    "pages",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("key", String(32), nullable=False, unique=True),
    Column("url", Text, nullable=False),
    Column("site", String(260), nullable=False),
    Column("depth", Integer, nullable=False),
    Column("published", String(32)),
    Column("content_type", Text, nullable=False),
    Column("list", Text),
    Column("fields", JSON, nullable=False),
    Column("files", JSON, nullable=False),
    Column("duplicate_of", Text),
    Column("first_seen", String(32), nullable=False),
    Column("changed_at", String(32), nullable=False),
    Column("fetched_at", String(32), nullable=False),
    Column("title", Text, nullable=False),
    Column("text", Text, nullable=False),
    Column("other_text", Text, nullable=False),
    Index("pages_by_site", "site", "fetched_at"),
    sqlite_autoincrement=True,  # the index knows pages by id, so none is ever used twice
)

# Where each fetched URL leads, in scope or not. Redirects and noindex pages have a row too.
# The key is of crawl and URL together, since a crawl's `links` and `encoding` decide what is read.
outlinks = Table(
    "outlinks",
    metadata,
    Column("key", String(32), primary_key=True),
    Column("site", String(260), nullable=False),
    Column("clicks", JSON, nullable=False),
    Column("forwards", JSON, nullable=False),
)

# The pages that changed since the index last heard of them.
outbox = Table(
    "outbox",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("page_id", Integer, nullable=False),
    sqlite_autoincrement=True,
)

# Every write to the index leaves a new stamp there and here. So an index of another store, or a store
# restored from a backup, shows as a mismatch.
index_stamps = Table("index_stamps", metadata, Column("stamp", String(32), primary_key=True))

failures = Table(
    "failures",
    metadata,
    Column("key", String(32), primary_key=True),
    Column("crawl", String(16), nullable=False),
    Column("url", Text, nullable=False),
    Column("site", String(260), nullable=False),
    Column("reason", Text, nullable=False),
    Column("status", Integer),
    Column("is_transient", Boolean, nullable=False),
    Column("referrer", Text),
)

runs = Table(
    "runs",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("crawl", String(16), nullable=False),
    Column("start", Text, nullable=False),
    Column("max_depth", Integer, nullable=False),
    Column("started_at", String(32), nullable=False),
    Column("got_cookies", Boolean, nullable=False, default=False),
    Column("ended_at", String(32)),
    Column("ending", String(16)),
    Column("exit_status", Integer),
    Column("stored", Integer),
    Column("failed", Integer),
)

# Every URL that an unfinished crawl has met. See frontier/sql_queue.py.
tasks = Table(
    "tasks",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("crawl", String(16), nullable=False),
    Column("key", String(32), nullable=False),
    Column("url", Text, nullable=False),
    Column("host", String(260), nullable=False),
    Column("depth", Integer, nullable=False),
    Column("referrer", Text),
    Column("via", JSON, nullable=False),
    Column("state", String(8), nullable=False),
    Column("outcome", String(16)),
    Index("tasks_by_url", "crawl", "key", unique=True),
    Index("tasks_to_claim", "crawl", "state", "host", "depth"),
)
