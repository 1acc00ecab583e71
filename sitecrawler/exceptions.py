"""Expected failures. Their message is all that a user sees, so it names the cause and the cure."""

# How the reason begins for anything that the guard has kept out of the store.
HELD_BACK_PREFIX = "held back: "


class SitecrawlerError(Exception):
    """The job failed; the next run carries on."""

    exit_status = 1


class ConfigError(SitecrawlerError):
    """Bad arguments or config. Nothing was fetched."""

    exit_status = 2


class StorageError(SitecrawlerError):
    """The store or the index could not be read or written."""


class DamagedFileError(StorageError):
    """A database file is corrupt."""


class OutageError(StorageError):
    """A server that has answered before does not now. See patience.py."""


class MisconfiguredIndexError(StorageError):
    """Unlike an outage, it will not pass: a wrong password, say, or a name that is taken."""


class LeasesLostError(Exception):
    """Redis has gone back to an earlier state, or took this worker for dead. Its leases are in the queue again."""


class PageError(Exception):
    """Costs one page, not the job. A transient one may pass if the page is tried in a later run."""

    def __init__(self, reason: str, status: int | None = None, transient: bool = False) -> None:
        super().__init__(reason)
        self.status = status
        self.transient = transient


class RedirectLoopError(PageError):
    """Redirects or refreshes that reach no page."""


class HostSkippedError(PageError):
    """A site that the run can do without, such as a host of pictures, is asked no more."""


class SelectorError(PageError):
    """A selector of the user's cannot be applied, so the next page would fare no better."""


class ContentNotFoundError(PageError):
    """The selector of a detail's text matched nothing."""

    def __init__(self, reason: str, *, has_row_title: bool) -> None:
        super().__init__(reason)
        # Without the row's title, it may be the page that is wrong, and not the selector.
        self.has_row_title = has_row_title


class HeldBackError(PageError):
    """The guard takes a row's page for something else than its article. The row stays pending."""

    def __init__(self, cause: str, *, transient: bool = False) -> None:
        super().__init__(f"{HELD_BACK_PREFIX}{cause}", transient=transient)
        self.cause = cause


class NoListError(PageError):
    """A page has no list to write a config for. The message says what it is, and what to try."""


class ListError(Exception):
    """Costs one list, not the others. The next run carries on."""

    def __init__(self, reason: str, status: int | None = None) -> None:
        super().__init__(reason)
        self.status = status


class ConfigMismatchError(ListError):
    """The config does not fit the site, so the next run would fare no better."""


class LoginError(ListError):
    """Costs the lists that share the login."""


class HostBlockedError(ListError):
    """A ban, a limit that does not pass, or no proxy left. The site's pages stay owed, in a crawl as in a list."""


class ProxyLostError(Exception):
    """A session's proxy is at rest, so the session has to begin anew through another."""


def first_exception(error: BaseException) -> BaseException:
    return first_exception(error.exceptions[0]) if isinstance(error, BaseExceptionGroup) else error


def describe_missing_extra(what: str, extra: str) -> str:
    return f"{what} needs the extra [{extra}]. In the clone: pip install '.[{extra}]'"
