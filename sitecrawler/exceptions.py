"""Defines the expected failures. Users see only the message, so each must name the cause and the cure."""

# This starts the failure reason of a page that was not stored because it looked like an error page.
HELD_BACK_PREFIX = "held back: "


class SitecrawlerError(Exception):
    """Base of the errors that end a command, which prints the message and exits with `exit_status`.

    The next run resumes the work.
    """

    exit_status = 1


class ConfigError(SitecrawlerError):
    """Raised for bad arguments, settings or configs, before anything is fetched."""

    exit_status = 2


class StorageError(SitecrawlerError):
    """Raised when the store or the search index cannot be read or written."""


class DamagedFileError(StorageError):
    """Raised when a database file is corrupt."""


class OutageError(StorageError):
    """Raised when a server that has answered before stops answering. The operation is retried for a while."""


class MisconfiguredIndexError(StorageError):
    """Raised for a search server error that no retry can cure, such as a wrong password or a name that is taken."""


class LockLostError(Exception):
    """Raised when a restart of the database server has freed a lock, so that another process may have had it since."""


class LeasesLostError(Exception):
    """Raised when Redis has put this worker's leased tasks back into the queue.

    That happens when Redis returns to an earlier state, or takes the worker for dead.
    """


class PageError(Exception):
    """Fails one page, while the run goes on. A `transient` error may pass if a later run tries the page again.

    `is_gone` means that the site says that it has no such page, by its status or in words.
    """

    def __init__(
        self, reason: str, status: int | None = None, transient: bool = False, *, is_gone: bool = False
    ) -> None:
        super().__init__(reason)
        self.status = status
        self.transient = transient
        self.is_gone = is_gone or status in (404, 410)


class RedirectLoopError(PageError):
    """Raised when a chain of redirects or refreshes never reaches a page."""


class HostSkippedError(PageError):
    """Fails one request, and not the run, because its host is blocked but inessential, such as a host of images."""


class PipelineError(PageError):
    """Fails a page on which an item pipeline has raised `cause`. `is_bug` is False if that is the store's failure."""

    def __init__(self, cause: BaseException | None) -> None:
        super().__init__(f"a pipeline failed: {cause!r}", transient=True)
        self.is_bug = not isinstance(cause, SitecrawlerError)


class SelectorError(PageError):
    """Raised when one of the user's selectors cannot be evaluated, so that it would fail on other pages too."""


class ContentNotFoundError(PageError):
    """Raised when the `content` selector matches nothing on a list row's detail page.

    `has_row_title` says whether the page shows the row's title. If not, the page may be at fault and not the selector.
    """

    def __init__(self, reason: str, *, has_row_title: bool, is_gone: bool = False) -> None:
        super().__init__(reason, is_gone=is_gone)
        self.has_row_title = has_row_title


class HeldBackError(PageError):
    """Raised when a row's detail page looks like an error, login or block page instead of its article.

    The page is held back, which means that it is not stored, and the row stays pending.
    """

    def __init__(self, cause: str, *, transient: bool = False, is_gone: bool = False) -> None:
        super().__init__(f"{HELD_BACK_PREFIX}{cause}", transient=transient, is_gone=is_gone)
        self.cause = cause


class NoListError(PageError):
    """Raised when `infer` finds no list of articles on a page. The message says what the page is, and what to try."""


class ListError(Exception):
    """Fails the collection of one configured list, while the run goes on with the others. The next run resumes it."""

    def __init__(self, reason: str, status: int | None = None) -> None:
        super().__init__(reason)
        self.status = status


class ConfigMismatchError(ListError):
    """Raised when a list's config does not fit its site, so that running it again would not help."""


class LoginError(ListError):
    """Raised when logging in fails, which fails every list that shares the login."""


class WrongPasswordError(LoginError):
    """Raised when a site refuses a login's name or password, so that trying it again could lock the account."""


class HostBlockedError(ListError):
    """Raised when a host cannot be crawled any further: it has banned us, keeps limiting us, or no proxy is left.

    The host's pages stay pending for the next run, in a crawl as in a list.
    """


class ProxyLostError(Exception):
    """Raised when a login session's proxy has failed, so that the session must log in again through another."""


def first_exception(error: BaseException) -> BaseException:
    """Return the first exception in a possibly nested exception group, or `error` itself if it is no group."""
    return first_exception(error.exceptions[0]) if isinstance(error, BaseExceptionGroup) else error


def describe_missing_extra(feature: str, extra: str) -> str:
    """Return the message for a feature whose optional dependencies are not installed."""
    return f"{feature} needs the extra [{extra}]. In the clone: pip install '.[{extra}]'"
