"""The tables of format 3. Times are ISO 8601 text in UTC."""

import hashlib

from sqlalchemy import (
    JSON,
    Boolean,
    Column,
    ColumnElement,
    Index,
    Integer,
    LargeBinary,
    MetaData,
    String,
    Table,
    Text,
    or_,
    true,
)

metadata = MetaData()


def key_of(url: str) -> str:
    """Rows are keyed by a hash of their URL, because databases limit how long a key may be."""
    return hashlib.blake2b(url.encode(), digest_size=16).hexdigest()


def on_site(column: ColumnElement[str], site: str | None) -> ColumnElement[bool]:
    """Matches `site`, which without a port stands for every port."""
    return or_(column == site, column.startswith(f"{site}:", autoescape=True)) if site else true()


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
# restored from a backup, shows as a mismatch. See stamps.py.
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

lists = Table(
    "lists",
    metadata,
    Column("id", Integer, primary_key=True),
    # Of name and site together. Its failures are filed under this, as a crawl's are.
    Column("crawl", String(16), nullable=False, unique=True),
    Column("name", Text, nullable=False),
    Column("site", String(260), nullable=False),
    Column("recipe", String(16), nullable=False),
    # See wholeness.py.
    Column("whole_through", Integer, nullable=False, default=0),
    Column("checked_through", Integer, nullable=False, default=0),
    Column("unchecked_since", String(32)),
    Column("unsure_since", String(32)),
    Column("is_oldest_first", Boolean, nullable=False, default=False),
    Column("last_run_at", String(32), nullable=False),
    Column("last_success_at", String(32)),
    Column("problem", Text),
    sqlite_autoincrement=True,
)

# Every row that a list has shown. It is the queue of details too: a row is owed until it is stored.
list_rows = Table(
    "list_rows",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("list_id", Integer, nullable=False),
    Column("key", String(32), nullable=False),
    Column("url", Text, nullable=False),
    Column("site", String(260), nullable=False),
    Column("title", Text, nullable=False),
    Column("published", String(32)),
    Column("fields", JSON, nullable=False),
    Column("referrer", Text, nullable=False),
    Column("state", String(16), nullable=False),
    Column("attempts", Integer, nullable=False),
    Column("reason", Text),
    # When to fetch it next. Null if it is done, or given up.
    Column("due_at", String(32)),
    # What was kept of its page, such as "text files". Another list that wants no more need not fetch it.
    Column("kept", String(64), nullable=False),
    Column("path", Text),
    Column("first_seen", String(32), nullable=False),
    Column("stored_at", String(32)),
    Index("list_rows_by_url", "key", "list_id", unique=True),
    Index("list_rows_due", "list_id", "due_at"),
    sqlite_autoincrement=True,
)

# Kept for a day, so that a list that is watched every few minutes costs its site no more than its pages.
robots_files = Table(
    "robots_files",
    metadata,
    Column("key", String(32), primary_key=True),
    Column("body", LargeBinary, nullable=False),
    Column("fetched_at", String(32), nullable=False),
)

# One for each file under images/.
pictures = Table(
    "pictures",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("sha256", String(64), nullable=False, unique=True),
    Column("path", Text, nullable=False),
    Column("format", String(8), nullable=False),
    Column("width", Integer),
    Column("height", Integer),
    Column("size", Integer, nullable=False, index=True),  # to be summed without reading every fingerprint
    Column("is_lossy", Boolean, nullable=False),
    Column("has_palette", Boolean, nullable=False),
    Column("has_transparency", Boolean, nullable=False),
    Column("fingerprint", LargeBinary),
    sqlite_autoincrement=True,  # a process learns of new pictures by their higher ids
)

# The head of each fingerprint. A run reads them all, and in the table above they lie 1 kB apart.
picture_heads = Table(
    "picture_heads", metadata, Column("id", Integer, primary_key=True), Column("head", LargeBinary, nullable=False)
)

# Every image URL that has been fetched, with what it gave.
images = Table(
    "images",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("key", String(32), nullable=False, unique=True),
    Column("url", Text, nullable=False),
    Column("site", String(260), nullable=False),
    Column("sha256", String(64), nullable=False, index=True),
    Column("format", String(8), nullable=False),
    Column("width", Integer),
    Column("height", Integer),
    # The best copy so far. Null for an icon.
    Column("picture_id", Integer, index=True),
    Column("fetched_at", String(32), nullable=False),
)

page_images = Table(
    "page_images",
    metadata,
    Column("page_key", String(32), nullable=False, index=True),
    Column("image_key", String(32), nullable=False, index=True),
    # "all", or a selector. A crawl that looks at part of a page must not undo what another saw in the rest.
    # For a link that only its response showed to be a picture, the link itself.
    Column("picked_by", Text, nullable=False),
)

# See picture_files.py.
loose_files = Table("loose_files", metadata, Column("path", Text, nullable=False))
