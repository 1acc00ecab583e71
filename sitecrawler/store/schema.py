"""The tables of format 5. Times are ISO 8601 text in UTC."""

import hashlib

from sqlalchemy import Boolean, Column, ColumnElement, Connection, Index, MetaData, Table, event, or_, true

from sitecrawler.store.columns import Bytes, HostText, JsonText, Number, Utf8Text, sanitize_text
from sitecrawler.store.format_check import STORE_TABLE

metadata = MetaData()


def make_key(url: str) -> str:
    """Rows are keyed by a hash of their URL, because databases limit how long a key may be."""
    return hashlib.blake2b(sanitize_text(url).encode(), digest_size=16).hexdigest()


def matches_site(column: ColumnElement[str], site: str | None) -> ColumnElement[bool]:
    """Matches `site`, which without a port stands for every port."""
    return or_(column == site, column.startswith(f"{site}:", autoescape=True)) if site else true()


# Its one row says what this store is. On a server, writers take turns by locking that row.
store_info = Table(
    STORE_TABLE, metadata, Column("identity", Utf8Text(32), primary_key=True), Column("format", Number, nullable=False)
)

pages = Table(
    "pages",
    metadata,
    Column("id", Number, primary_key=True),
    Column("key", Utf8Text(32), nullable=False, unique=True),
    Column("url", Utf8Text, nullable=False),
    Column("site", HostText, nullable=False),
    Column("depth", Number, nullable=False),
    Column("published", Utf8Text(32)),
    Column("content_type", Utf8Text, nullable=False),
    Column("list", Utf8Text),
    Column("fields", JsonText, nullable=False),
    Column("files", JsonText, nullable=False),
    Column("duplicate_of", Utf8Text),
    Column("first_seen", Utf8Text(32), nullable=False),
    Column("changed_at", Utf8Text(32), nullable=False),
    Column("fetched_at", Utf8Text(32), nullable=False),
    Column("title", Utf8Text, nullable=False),
    Column("text", Utf8Text, nullable=False),
    Column("other_text", Utf8Text, nullable=False),
    Index("pages_by_site", "site", "fetched_at"),
    sqlite_autoincrement=True,  # the index knows pages by id, so none is ever used twice
)

# Where each fetched URL leads, in scope or not. Redirects and noindex pages have a row too.
# The key is of crawl and URL together, since a crawl's `links` and `encoding` decide what is read.
outlinks = Table(
    "outlinks",
    metadata,
    Column("key", Utf8Text(32), primary_key=True),
    Column("site", HostText, nullable=False),
    Column("clicks", JsonText, nullable=False),
    Column("forwards", JsonText, nullable=False),
)

# See versions.py.
versions = Table(
    "versions",
    metadata,
    Column("key", Utf8Text(32), primary_key=True),
    Column("links_key", Utf8Text(32), nullable=False),
    Column("recipe", Utf8Text(16), nullable=False),
    Column("etag", Utf8Text, nullable=False),
    Column("last_modified", Utf8Text),
    Column("lastmod", Utf8Text),
    Column("read_at", Utf8Text(32), nullable=False),
    Column("images", JsonText, nullable=False),
)

# The replies of a crawl that the guard has yet to judge, or has held back. See suspects.py.
suspects = Table(
    "suspects",
    metadata,
    Column("key", Utf8Text(32), primary_key=True),
    Column("crawl", Utf8Text(16), nullable=False, index=True),
    Column("site", HostText, nullable=False),
    Column("evidence", JsonText, nullable=False),
    Column("verdict", Utf8Text(16), nullable=False),
    Column("cause", Utf8Text),
)

# The pages that changed since the index last heard of them.
outbox = Table(
    "outbox",
    metadata,
    Column("id", Number, primary_key=True),
    Column("page_id", Number, nullable=False),
    sqlite_autoincrement=True,
)

# Every write to the index leaves a new stamp there and here. So an index of another store, or a store
# restored from a backup, shows as a mismatch. See stamps.py.
index_stamps = Table("index_stamps", metadata, Column("stamp", Utf8Text(32), primary_key=True))

failures = Table(
    "failures",
    metadata,
    Column("key", Utf8Text(32), primary_key=True),
    Column("crawl", Utf8Text(16), nullable=False),
    Column("url", Utf8Text, nullable=False),
    Column("site", HostText, nullable=False),
    Column("reason", Utf8Text, nullable=False),
    Column("status", Number),
    Column("is_transient", Boolean, nullable=False),
    Column("referrer", Utf8Text),
)


@event.listens_for(Index("failures_by_referrer", failures.c.referrer), "before_create")
def _index_long_urls(index: Index, connection: Connection, **_: object) -> None:
    """Let a server index URLs of any length. Given as arguments, these options would make SQLite load both dialects."""
    if connection.dialect.name == "postgresql":
        index.dialect_options["postgresql"]["using"] = "hash"
    elif connection.dialect.name == "mysql":
        index.dialect_options["mysql"]["length"] = 255


runs = Table(
    "runs",
    metadata,
    Column("id", Number, primary_key=True),
    Column("crawl", Utf8Text(16), nullable=False),
    Column("start", Utf8Text, nullable=False),
    Column("max_depth", Number, nullable=False),
    Column("started_at", Utf8Text(32), nullable=False),
    Column("got_cookies", Boolean, nullable=False, default=False),
    Column("ended_at", Utf8Text(32)),
    Column("ending", Utf8Text(16)),
    Column("exit_status", Number),
    Column("stored", Number),
    Column("failed", Number),
)

# Every URL that an unfinished crawl has met. See frontier/sql_queue.py.
tasks = Table(
    "tasks",
    metadata,
    Column("id", Number, primary_key=True),
    Column("crawl", Utf8Text(16), nullable=False),
    Column("key", Utf8Text(32), nullable=False),
    Column("url", Utf8Text, nullable=False),
    Column("host", HostText, nullable=False),
    Column("depth", Number, nullable=False),
    Column("referrer", Utf8Text),
    Column("via", JsonText, nullable=False),
    Column("state", Utf8Text(8), nullable=False),
    Column("outcome", Utf8Text(16)),
    Index("tasks_by_url", "crawl", "key", unique=True),
    Index("tasks_to_claim", "crawl", "state", "host", "depth"),
)

lists = Table(
    "lists",
    metadata,
    Column("id", Number, primary_key=True),
    # Of name and site together. Its failures are filed under this, as a crawl's are.
    Column("crawl", Utf8Text(16), nullable=False, unique=True),
    Column("name", Utf8Text, nullable=False),
    Column("site", HostText, nullable=False),
    Column("recipe", Utf8Text(16), nullable=False),
    # See wholeness.py.
    Column("whole_through", Number, nullable=False, default=0),
    Column("checked_through", Number, nullable=False, default=0),
    Column("unchecked_since", Utf8Text(32)),
    Column("unsure_since", Utf8Text(32)),
    Column("is_oldest_first", Boolean, nullable=False, default=False),
    Column("last_run_at", Utf8Text(32), nullable=False),
    Column("last_success_at", Utf8Text(32)),
    Column("problem", Utf8Text),
    sqlite_autoincrement=True,
)

# Every row that a list has shown. It is the queue of details too: a row is owed until it is stored.
list_rows = Table(
    "list_rows",
    metadata,
    Column("id", Number, primary_key=True),
    Column("list_id", Number, nullable=False),
    Column("key", Utf8Text(32), nullable=False),
    Column("url", Utf8Text, nullable=False),
    Column("site", HostText, nullable=False),
    Column("title", Utf8Text, nullable=False),
    Column("published", Utf8Text(32)),
    Column("fields", JsonText, nullable=False),
    Column("referrer", Utf8Text, nullable=False),
    Column("state", Utf8Text(16), nullable=False),
    Column("attempts", Number, nullable=False),
    Column("reason", Utf8Text),
    # When to fetch it next. Null if it is done, or given up.
    Column("due_at", Utf8Text(32)),
    # What was kept of its page, such as "text files". Another list that wants no more need not fetch it.
    Column("kept", Utf8Text(64), nullable=False),
    Column("path", Utf8Text),
    Column("first_seen", Utf8Text(32), nullable=False),
    Column("stored_at", Utf8Text(32)),
    Index("list_rows_by_url", "key", "list_id", unique=True),
    Index("list_rows_due", "list_id", "due_at"),
    sqlite_autoincrement=True,
)

# The rows that the webhook is to hear of, may be, or has. See announcements.py.
announcements = Table(
    "announcements",
    metadata,
    Column("row_id", Number, primary_key=True, autoincrement=False),
    Column("key", Utf8Text(32), nullable=False, index=True),
    Column("state", Utf8Text(8), nullable=False, index=True),
    Column("setbacks", Number, nullable=False),
)

# The recipe by which a list was last walked to its end. Unlike its wholeness, this outlasts `full` and `reset`.
baselines = Table(
    "baselines",
    metadata,
    Column("list_id", Number, primary_key=True, autoincrement=False),
    Column("recipe", Utf8Text(16), nullable=False),
)

# The sites that have been read with a login. See private_sites.py.
private_sites = Table(
    "private_sites",
    metadata,
    Column("key", Utf8Text(32), primary_key=True),
    Column("site", HostText, nullable=False),
)

# What a `forget` has yet to do once the records are gone: a row for each file, and one with no path for the index.
leftovers = Table("leftovers", metadata, Column("subject", Utf8Text, nullable=False), Column("path", Utf8Text))

# Kept for a day, so that a list that is watched every few minutes costs its site no more than its pages.
robots_files = Table(
    "robots_files",
    metadata,
    Column("key", Utf8Text(32), primary_key=True),
    Column("body", Bytes, nullable=False),
    Column("fetched_at", Utf8Text(32), nullable=False),
)

# One for each file under images/.
pictures = Table(
    "pictures",
    metadata,
    Column("id", Number, primary_key=True),
    Column("sha256", Utf8Text(64), nullable=False, unique=True),
    Column("path", Utf8Text, nullable=False),
    Column("format", Utf8Text(8), nullable=False),
    Column("width", Number),
    Column("height", Number),
    Column("size", Number, nullable=False, index=True),  # to be summed without reading every fingerprint
    Column("is_lossy", Boolean, nullable=False),
    Column("has_palette", Boolean, nullable=False),
    Column("has_transparency", Boolean, nullable=False),
    Column("fingerprint", Bytes),
    sqlite_autoincrement=True,  # a process learns of new pictures by their higher ids
)

# The head of each fingerprint. A run reads them all, and in the table above they lie 1 kB apart.
picture_heads = Table(
    "picture_heads",
    metadata,
    Column("id", Number, primary_key=True, autoincrement=False),
    Column("head", Bytes, nullable=False),
)

# One for each file under similar/, and for each that has been pruned from there.
similar_files = Table(
    "similar_files",
    metadata,
    Column("id", Number, primary_key=True),
    Column("sha256", Utf8Text(64), nullable=False, unique=True),
    # Null once it is pruned.
    Column("path", Utf8Text),
    # Its best copy.
    Column("picture_id", Number, nullable=False, index=True),
    Column("format", Utf8Text(8), nullable=False),
    Column("width", Number),
    Column("height", Number),
    Column("size", Number, nullable=False),
    Column("is_lossy", Boolean, nullable=False),
    Column("has_palette", Boolean, nullable=False),
    Column("has_transparency", Boolean, nullable=False),
    Column("fingerprint", Bytes),
    # The head of that, in hex. Files with equal pixels share it.
    Column("head", Utf8Text(24), nullable=False, index=True),
)

# Every image URL that has been fetched, with what it gave.
images = Table(
    "images",
    metadata,
    Column("id", Number, primary_key=True),
    Column("key", Utf8Text(32), nullable=False, unique=True),
    Column("url", Utf8Text, nullable=False),
    Column("site", HostText, nullable=False),
    Column("sha256", Utf8Text(64), nullable=False, index=True),
    Column("format", Utf8Text(8), nullable=False),
    Column("width", Number),
    Column("height", Number),
    # The best copy so far. Null for an icon.
    Column("picture_id", Number, index=True),
    Column("fetched_at", Utf8Text(32), nullable=False),
    # The hash of the file that has exactly its pixels: `sha256`, unless an equal file is kept instead.
    Column("own_sha256", Utf8Text(64), index=True),
)

page_images = Table(
    "page_images",
    metadata,
    Column("page_key", Utf8Text(32), nullable=False, index=True),
    Column("image_key", Utf8Text(32), nullable=False, index=True),
    # "all", or a selector. A crawl that looks at part of a page must not undo what another saw in the rest.
    # For a link that only its response showed to be a picture, the link itself.
    Column("picked_by", Utf8Text, nullable=False),
)

# See picture_files.py.
loose_files = Table("loose_files", metadata, Column("path", Utf8Text, nullable=False))

# Only pages of one family can be copies of each other. The key is the page's. See families.py.
page_families = Table(
    "page_families",
    metadata,
    Column("key", Utf8Text(32), primary_key=True),
    Column("family", Utf8Text(32), nullable=False, index=True),
    Column("canonical", Utf8Text),
)

# The links and pictures of each page that a crawl has read. The key is the page's. See families.py.
page_references = Table(
    "page_references",
    metadata,
    Column("key", Utf8Text(32), primary_key=True),
    Column("urls", JsonText, nullable=False),
)

# The families in which a page has come, changed or gone since they were last sorted. See copies.py.
unsorted_families = Table(
    "unsorted_families",
    metadata,
    Column("id", Number, primary_key=True),
    Column("family", Utf8Text(32), nullable=False),
    sqlite_autoincrement=True,
)
