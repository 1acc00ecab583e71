"""Defines every table of the store, in schema version (format) 5."""

import hashlib
from enum import StrEnum

from sqlalchemy import Boolean, Column, ColumnElement, Connection, Index, MetaData, Table, event, or_, true

from sitecrawler.store.columns import Bytes, CompressedText, HostText, JsonText, Number, Utf8Text, sanitize_text
from sitecrawler.store.format_check import STORE_TABLE

metadata = MetaData()

Key = Utf8Text(32)  # It holds a hash from `make_key`.
ShortKey = Utf8Text(16)  # It holds a crawl's id, a source's key or a config's hash.
Timestamp = Utf8Text(32)  # It holds ISO 8601 text. All but `published` are in UTC.
# A source has this in place of a config's hash until its first run, and from its migration until its next run.
UNKNOWN_CONFIG_HASH = ""
# Format 4 did not store the webhook's URL, so its waiting items go to the first receiver that a run has.
UNKNOWN_RECEIVER = ""
# This stands for the built-in alert of SITECRAWLER_WEBHOOK, which has no row in `alerts`.
WEBHOOK_ALERT_ID = 0


class DeliveryState(StrEnum):
    """Enumerates the states of an event for one receiver."""

    # It waits for its alert's digest, or for a webhook that another has replaced.
    HELD = "held"
    DUE = "due"
    SENT = "sent"


def make_key(url: str) -> str:
    """Return the hash of a URL that serves as its key in the store, because databases limit the length of a key."""
    return hashlib.blake2b(sanitize_text(url).encode(), digest_size=16).hexdigest()


def matches_site(column: ColumnElement[str], site: str | None) -> ColumnElement[bool]:
    """Return the SQL condition that `column` is `site`. A site without a port matches any port, and None any site."""
    return or_(column == site, column.startswith(f"{site}:", autoescape=True)) if site else true()


# Holds one row with the store's identity and format. On a server, every writer locks that row first.
store_info = Table(
    STORE_TABLE, metadata, Column("identity", Utf8Text(32), primary_key=True), Column("format", Number, nullable=False)
)

# Holds every stored page, whether a crawl or a list found it.
pages = Table(
    "pages",
    metadata,
    Column("id", Number, primary_key=True),
    Column("key", Key, nullable=False, unique=True),
    Column("url", Utf8Text, nullable=False),
    Column("site", HostText, nullable=False),
    Column("depth", Number, nullable=False),
    Column("published", Timestamp),
    Column("content_type", Utf8Text, nullable=False),
    Column("list", Utf8Text),
    Column("fields", JsonText, nullable=False),
    Column("files", JsonText, nullable=False),
    Column("duplicate_of", Utf8Text),
    Column("first_seen", Timestamp, nullable=False),
    Column("changed_at", Timestamp, nullable=False),
    Column("fetched_at", Timestamp, nullable=False),
    Column("title", Utf8Text, nullable=False),
    Column("text", Utf8Text, nullable=False),
    Column("other_text", Utf8Text, nullable=False),
    # This hashes the program's version and the config that read the page. It is null for a page of format 4.
    Column("extractor", ShortKey),
    Column("markup", CompressedText),
    # These are the page's typed values and the words that each was read from. Both are null if it has none.
    Column("facts", JsonText),
    Column("fact_quotes", JsonText),
    Column("withdrawn_at", Timestamp),  # It is set while a list's page is gone from its site.
    Index("pages_by_site", "site", "fetched_at"),
    sqlite_autoincrement=True,  # The search index refers to pages by id, so an id must never be reused.
)

# Holds the links (`clicks`) and redirect targets (`forwards`) of each fetched URL, in scope or not, even if it is a
# redirect or noindex. The key hashes crawl and URL together, since a crawl's `links` and `encoding` affect the result.
# An empty row also marks a URL that failed while it was backlog, so that it is not news later. See crawl/events.py.
outlinks = Table(
    "outlinks",
    metadata,
    Column("key", Key, primary_key=True),
    Column("site", HostText, nullable=False),
    Column("clicks", JsonText, nullable=False),
    Column("forwards", JsonText, nullable=False),
)

# Holds each page's ETag and dates, with which a crawl checks it for changes. See crawl/versions.py.
versions = Table(
    "versions",
    metadata,
    Column("key", Key, primary_key=True),
    Column("links_key", Key, nullable=False),
    Column("recipe", ShortKey, nullable=False),  # It is the hash of the crawl's config.
    Column("etag", Utf8Text, nullable=False),
    Column("last_modified", Utf8Text),
    Column("lastmod", Utf8Text),
    Column("read_at", Timestamp, nullable=False),
    Column("images", JsonText, nullable=False),
)

# Holds the responses that may be error pages, which await review or were held back by it. See crawl/guard.py.
suspects = Table(
    "suspects",
    metadata,
    Column("key", Key, primary_key=True),
    Column("crawl", ShortKey, nullable=False, index=True),
    Column("site", HostText, nullable=False),
    Column("evidence", JsonText, nullable=False),
    Column("verdict", Utf8Text(16), nullable=False),
    Column("cause", Utf8Text),
)

# Queues the changed pages that the search index has not yet received. See outbox.py.
outbox = Table(
    "outbox",
    metadata,
    Column("id", Number, primary_key=True),
    Column("page_id", Number, nullable=False),
    sqlite_autoincrement=True,
)

# Holds the random tokens of index writes that show a search index to be in sync with this store. See outbox.py.
index_stamps = Table("index_stamps", metadata, Column("stamp", Utf8Text(32), primary_key=True))

# Holds the URLs whose last fetch failed. `crawl` is the id of the crawl, or the key of the list, that met the failure.
failures = Table(
    "failures",
    metadata,
    Column("key", Key, primary_key=True),
    Column("crawl", ShortKey, nullable=False),
    Column("url", Utf8Text, nullable=False),
    Column("site", HostText, nullable=False),
    Column("reason", Utf8Text, nullable=False),
    Column("status", Number),
    Column("is_transient", Boolean, nullable=False),
    Column("referrer", Utf8Text),
)


# Holds each list and each crawl under an id that lasts through a new name, an edited config and a move. See sources.py.
sources = Table(
    "sources",
    metadata,
    Column("id", Number, primary_key=True),
    # This names a list in locks, in Redis and in `failures`. For a source of format 4, it is the id that it had there.
    Column("key", ShortKey, nullable=False, unique=True),
    Column("kind", Utf8Text(8), nullable=False),
    Column("name", Utf8Text, nullable=False),
    Column("site", HostText, nullable=False),
    Column("start", Utf8Text),  # It is null until a valid config has given the source's start URLs.
    Column("config", Utf8Text),  # It is the absolute path of the config file, if that is known.
    Column("config_hash", ShortKey, nullable=False),
    # The next six columns are for `watch`. See schedules.py.
    Column("schedule", Number),  # It is the seconds between runs, or null if the source is run only on request.
    Column("hold", Utf8Text(8)),
    Column("due_at", Timestamp),
    Column("label", Utf8Text),  # It is the name that the console shows, if that is not `name`.
    Column("options", JsonText),  # It has the arguments and settings of the last run from the command line.
    Column("progress", JsonText),
    Column("moved_from", HostText),
    Column("moved_to", HostText),
    Column("problem", Utf8Text),  # It says why the last run that ended has failed.
    Column("warnings", JsonText, nullable=False),
    Column("last_success_at", Timestamp),
    Column("former_names", JsonText),  # It is null until a list is renamed. Feed URLs may still have these names.
    sqlite_autoincrement=True,
)

# Holds the name and the type of each fact that a config or an item has brought. See fact_types.py.
fact_types = Table(
    "fact_types",
    metadata,
    Column("id", Number, primary_key=True),
    Column("source_id", Number),  # It is null for a name that came with an item, and not from a config.
    Column("name", Utf8Text, nullable=False),
    Column("type", Utf8Text(8), nullable=False),
)

# Holds the fields of each source's pages that did not fit their types when they were read. See misfits.py.
misfits = Table(
    "misfits",
    metadata,
    Column("key", Key, primary_key=True),
    Column("source_id", Number, nullable=False, index=True),
    Column("page_key", Key, nullable=False),
    Column("name", Utf8Text, nullable=False),
)

# Holds the runs of each source, with their results. See runs.py.
runs = Table(
    "runs",
    metadata,
    Column("id", Number, primary_key=True),
    Column("source_id", Number, nullable=False),
    # The next three columns are null for a list. The crawl's id changes with its options, while its source does not.
    Column("crawl", ShortKey),
    Column("start", Utf8Text),
    Column("max_depth", Number),
    Column("started_at", Timestamp, nullable=False),
    Column("got_cookies", Boolean, nullable=False, default=False),
    Column("has_joined", Boolean),  # It is true if other workers were running the crawl when this one started.
    Column("ended_at", Timestamp),
    Column("ending", Utf8Text(16)),
    Column("exit_status", Number),
    Column("stored", Number),
    Column("failed", Number),
    Column("problem", Utf8Text),
    Column("stats", JsonText),
    Index("runs_by_source", "source_id", "id"),
    sqlite_autoincrement=True,  # Events and list rows refer to runs that may have been deleted since.
)

# Holds what has happened to each source and its pages, in order of arrival. See events.py.
events = Table(
    "events",
    metadata,
    Column("id", Number, primary_key=True),
    Column("source_id", Number, nullable=False),
    Column("run_id", Number, nullable=False),
    Column("kind", Utf8Text(16), nullable=False),
    Column("at", Timestamp, nullable=False),
    # An event of a page has that page's key and URL, and one of a broken source has the cause as its message.
    Column("key", Key, index=True),
    Column("url", Utf8Text),
    Column("message", Utf8Text),
    # These two describe a change. A page that a crawl has removed leaves its last version, as JSON. See changes.py.
    Column("changes", JsonText),
    Column("diff", CompressedText),
    Column("last_version", CompressedText),
    Column("is_read", Boolean),  # It is null until the event has been read in the console. See news.py.
    Index("events_by_unread", "is_read", "id"),
    Index("events_by_source", "source_id", "id"),
    Index("events_by_run", "run_id"),
    Index("events_by_time", "at"),
    sqlite_autoincrement=True,
)

# Holds the alerts. See alerts/rules.py, which explains most columns.
alerts = Table(
    "alerts",
    metadata,
    Column("id", Number, primary_key=True),
    Column("name", Utf8Text(100), nullable=False, unique=True),
    Column("query", Utf8Text, nullable=False),
    Column("lists", JsonText, nullable=False),
    Column("sites", JsonText, nullable=False),
    Column("kinds", JsonText, nullable=False),
    Column("receivers", JsonText, nullable=False),  # Their URLs are secret.
    Column("language", Utf8Text(8), nullable=False),
    Column("digest", Utf8Text(5)),
    Column("time_zone", Utf8Text),
    Column("last_event_id", Number, nullable=False),  # The events up to this one have been matched.
    Column("after_run_id", Number, nullable=False),  # The runs up to this one are older than the alert.
    Column("next_digest_at", Timestamp),
    sqlite_autoincrement=True,
)

# Holds how far each receiver in SITECRAWLER_WEBHOOK has read the events of each list. See alerts/subscriptions.py.
subscriptions = Table(
    "subscriptions",
    metadata,
    Column("id", Number, primary_key=True),
    Column("receiver", Key, nullable=False),  # It is a hash of the receiver's URL, or UNKNOWN_RECEIVER.
    Column("source_id", Number, nullable=False),
    # The events with ids above the first, up to and including the second, have been queued in `deliveries`.
    Column("after_event_id", Number, nullable=False),
    Column("last_event_id", Number, nullable=False),
    Column("is_active", Boolean, nullable=False),  # It is false once the source has been run with another receiver.
    Index("subscriptions_by_source", "source_id", "receiver", unique=True),
    sqlite_autoincrement=True,
)

# Holds each event that an alert has matched, once for each of its receivers. See alerts/outbox.py.
deliveries = Table(
    "deliveries",
    metadata,
    # This is the first event with the same news, such as a page's arrival on the first of its lists.
    Column("first_event_id", Number, primary_key=True, autoincrement=False),
    Column("receiver", Key, primary_key=True),
    Column("alert_id", Number, primary_key=True, autoincrement=False),
    Column("event_id", Number, nullable=False, index=True),
    Column("state", Utf8Text(8), nullable=False),
    Column("attempts", Number, nullable=False),  # These are the failed ones that the event itself may have caused.
    Index("deliveries_by_state", "state", "receiver"),
)

# Holds what all processes must know about a receiver. See alerts/receiver_states.py.
receiver_states = Table(
    "receiver_states",
    metadata,
    Column("key", Key, primary_key=True),
    # These are Unix times: of the latest messages, and of the end of a pause that the service has asked for.
    Column("send_times", JsonText, nullable=False),
    Column("paused_until", Number, nullable=False),
    Column("problem", Utf8Text),  # It says why the last attempt has left events unsent.
)

# Holds the queue of each unfinished crawl: every URL that it has found, fetched or not. See crawl/queue.py.
tasks = Table(
    "tasks",
    metadata,
    Column("id", Number, primary_key=True),
    Column("crawl", ShortKey, nullable=False),
    Column("key", Key, nullable=False),
    Column("url", Utf8Text, nullable=False),
    Column("host", HostText, nullable=False),
    Column("depth", Number, nullable=False),
    Column("referrer", Utf8Text),
    Column("via", JsonText, nullable=False),
    Column("custom", Utf8Text),  # What a user's code has put on the request: see crawl.task.CustomRequest.
    Column("state", Utf8Text(8), nullable=False),
    Column("outcome", Utf8Text(16)),
    Index("tasks_by_url", "crawl", "key", unique=True),
    Index("tasks_to_claim", "crawl", "state", "host", "depth"),
)

# Holds what the runs of each list have learnt about it. See lists/paging/checkpoint.py.
list_states = Table(
    "list_states",
    metadata,
    Column("source_id", Number, primary_key=True, autoincrement=False),
    # The next four columns are the checkpoint.
    Column("complete_through", Number, nullable=False, default=0),
    Column("checked_through", Number, nullable=False, default=0),
    Column("unchecked_since", Timestamp),
    Column("unsure_since", Timestamp),
    Column("is_oldest_first", Boolean, nullable=False, default=False),
    # These are the list's own counts at its last finished pass, and the time of its last deep pass.
    Column("stated_rows", Number),
    Column("stated_pages", Number),
    Column("deep_pass_at", Timestamp),
    # This is the `ListConfig.rows_hash` with which the list was last read to its end. A full pass leaves it in place.
    Column("baseline", ShortKey),
    Column("is_end_known", Boolean, nullable=False, default=False),  # A short page or a count has proved that end.
    # The site has changed the links of the rows up to this id, which are known by title and date. See row_identity.py.
    Column("relinked_through", Number, nullable=False, default=0),
    Column("pager", Utf8Text(16)),  # It is set for a config with no `pages`. See lists/paging/pager_search.py.
    Column("detail_problem", Utf8Text),  # It is set while the detail pages keep failing. See lists/health.py.
)

# Holds every row seen on a list. It is also the queue of the detail pages to fetch. See lists/rows/row_queue.py.
list_rows = Table(
    "list_rows",
    metadata,
    Column("id", Number, primary_key=True),
    Column("list_id", Number, nullable=False),  # It is the id of the list's source.
    Column("run_id", Number, nullable=False, server_default="0"),  # It is the run that found the row, or 0 if unknown.
    # The row keeps its first URL, under which its page is stored. `link` is its latest, if that differs.
    Column("key", Key, nullable=False),
    Column("url", Utf8Text, nullable=False),
    Column("link", Utf8Text),
    Column("link_key", Key, index=True),
    Column("guid_key", Key, index=True),
    Column("site", HostText, nullable=False),
    Column("title", Utf8Text, nullable=False),
    Column("published", Timestamp),
    Column("fields", JsonText, nullable=False),
    Column("referrer", Utf8Text, nullable=False),
    Column("state", Utf8Text(16), nullable=False),
    Column("attempts", Number, nullable=False),
    Column("reason", Utf8Text),
    # The detail page is next fetched at this time. It is null once the row is done or is no longer retried.
    Column("due_at", Timestamp),
    # This names the stored parts of the page, such as "text files". A list that needs no other part skips the fetch.
    Column("kept", Utf8Text(64), nullable=False),
    Column("detail_hash", ShortKey),  # It is the `ListConfig.detail_hash` with which the page was read, if known.
    Column("path", Utf8Text),
    Column("first_seen", Timestamp, nullable=False),
    Column("stored_at", Timestamp),
    Column("novelty", Utf8Text(16), nullable=False, server_default="backlog"),  # It is an `items.Novelty`.
    # These three serve the rechecks of a stored row. See lists/details/rechecks.py and recheck_state.py.
    Column("checked_at", Timestamp),
    Column("missing_since", Timestamp),
    Column("recheck_state", JsonText),
    Index("list_rows_by_url", "key", "list_id", unique=True),
    Index("list_rows_by_run", "run_id", "first_seen"),
    Index("list_rows_due", "list_id", "due_at"),
    sqlite_autoincrement=True,
)


@event.listens_for(Index("failures_by_referrer", failures.c.referrer), "before_create")
@event.listens_for(Index("list_rows_by_title", list_rows.c.title), "before_create")
def _index_long_text(index: Index, connection: Connection, **_: object) -> None:
    """Set the options that let a server index text of any length. As arguments, they would import both dialects."""
    if connection.dialect.name == "postgresql":
        index.dialect_options["postgresql"]["using"] = "hash"
    elif connection.dialect.name == "mysql":
        index.dialect_options["mysql"]["length"] = 255


# Holds the sites that have been read with a login. See private_sites.py.
private_sites = Table(
    "private_sites", metadata, Column("key", Key, primary_key=True), Column("site", HostText, nullable=False)
)

# Holds the unfinished work of a `forget`: a row for each file to delete, and a row with no path for the index.
leftovers = Table("leftovers", metadata, Column("subject", Utf8Text, nullable=False), Column("path", Utf8Text))

# Caches robots.txt files. See robots_cache.py.
robots_files = Table(
    "robots_files",
    metadata,
    Column("key", Key, primary_key=True),
    Column("body", Bytes, nullable=False),
    Column("fetched_at", Timestamp, nullable=False),
)

# Holds a row for each file under images/, which is the best copy of an image.
pictures = Table(
    "pictures",
    metadata,
    Column("id", Number, primary_key=True),
    Column("sha256", Utf8Text(64), nullable=False, unique=True),
    Column("path", Utf8Text, nullable=False),
    Column("format", Utf8Text(8), nullable=False),
    Column("width", Number),
    Column("height", Number),
    Column("size", Number, nullable=False, index=True),  # The index lets SUM avoid reading every fingerprint.
    Column("is_lossy", Boolean, nullable=False),
    Column("has_palette", Boolean, nullable=False),
    Column("has_transparency", Boolean, nullable=False),
    Column("fingerprint", Bytes),
    sqlite_autoincrement=True,  # A process finds the images that others have added by their higher ids.
)

# Holds the first bytes of each fingerprint. A run reads them all, which is slow from the 1 kB rows of `pictures`.
picture_heads = Table(
    "picture_heads",
    metadata,
    Column("id", Number, primary_key=True, autoincrement=False),
    Column("head", Bytes, nullable=False),
)

# Holds a row for each file under similar/, and for each file that has been pruned from there.
similar_files = Table(
    "similar_files",
    metadata,
    Column("id", Number, primary_key=True),
    Column("sha256", Utf8Text(64), nullable=False, unique=True),
    Column("path", Utf8Text),  # It is null once the file is pruned.
    Column("picture_id", Number, nullable=False, index=True),  # It refers to the best copy, in `pictures`.
    Column("format", Utf8Text(8), nullable=False),
    Column("width", Number),
    Column("height", Number),
    Column("size", Number, nullable=False),
    Column("is_lossy", Boolean, nullable=False),
    Column("has_palette", Boolean, nullable=False),
    Column("has_transparency", Boolean, nullable=False),
    Column("fingerprint", Bytes),
    # These are the fingerprint's first bytes, in hex. Files with equal pixels share them.
    Column("head", Utf8Text(24), nullable=False, index=True),
)

# Holds every image URL that has been fetched, with the hash, format and size of the file that it returned.
images = Table(
    "images",
    metadata,
    Column("id", Number, primary_key=True),
    Column("key", Key, nullable=False, unique=True),
    Column("url", Utf8Text, nullable=False),
    Column("site", HostText, nullable=False),
    Column("sha256", Utf8Text(64), nullable=False, index=True),
    Column("format", Utf8Text(8), nullable=False),
    Column("width", Number),
    Column("height", Number),
    Column("picture_id", Number, index=True),  # It refers to the best copy so far, and is null for an icon.
    Column("fetched_at", Timestamp, nullable=False),
    # This is the hash of the stored file with exactly these pixels: `sha256`, unless an equal file is stored instead.
    Column("own_sha256", Utf8Text(64), index=True),
    Column("etag", Utf8Text),
    Column("last_modified", Utf8Text),
    Column("redirected_to", Utf8Text),
    Column("old_sha256", Utf8Text(64)),  # It is the hash of another file that the URL gave before.
    # The URL must be fetched again, since its page has changed or it gave a placeholder. See images/revalidation.py.
    Column("stale_since", Timestamp),
    # Each of these is true or null. A placeholder, and an image below the user's minimum size, have no file.
    Column("is_removed", Boolean),
    Column("is_placeholder", Boolean),
    Column("is_too_small", Boolean),
    # A row with this holds a picture that its URL no longer gives. It is the key of the URL's current row.
    Column("replaced_by", Key, index=True),
)

# Records which pages show which image URLs.
page_images = Table(
    "page_images",
    metadata,
    Column("page_key", Key, nullable=False, index=True),
    Column("image_key", Key, nullable=False, index=True),
    # This is "all" or the selector that found the image, so that a crawl of part of a page leaves other rows alone.
    # For a link that turned out to be an image only when it was fetched, it is the link's URL.
    Column("picked_by", Utf8Text, nullable=False),
    # This is the key of the image that a link around this one leads to. It is cleared if the two turn out to differ.
    Column("link_key", Key, index=True),
    Column("alt", Utf8Text),
    Column("caption", Utf8Text),
    Column("referrer_policy", Utf8Text),
)

# Lists the image files that may have no record, so that they can be deleted after a kill. See images/storage.py.
loose_files = Table("loose_files", metadata, Column("path", Utf8Text, nullable=False))

# Assigns each page to a bucket (`family`). Only pages in one bucket can be near-duplicates. See duplicate_buckets.py.
page_families = Table(
    "page_families",
    metadata,
    Column("key", Key, primary_key=True),
    Column("family", Key, nullable=False, index=True),
    Column("canonical", Utf8Text),
)

# Holds the link and image URLs of each crawled page, which help to tell it from a near-duplicate.
page_references = Table(
    "page_references", metadata, Column("key", Key, primary_key=True), Column("urls", JsonText, nullable=False)
)

# Queues the buckets in which a page was added, changed or removed since they were last checked for near-duplicates.
unsorted_families = Table(
    "unsorted_families",
    metadata,
    Column("id", Number, primary_key=True),
    Column("family", Key, nullable=False),
    sqlite_autoincrement=True,
)
