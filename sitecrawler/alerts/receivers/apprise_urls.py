"""Checks a URL of Apprise's, loads its plugin, and tells which parts of the URL are secret."""

import re
from contextlib import suppress
from typing import Any
from urllib.parse import unquote

from sitecrawler.alerts.receivers.apprise_log import capture_log, get_warnings
from sitecrawler.alerts.receivers.base import quote_service
from sitecrawler.exceptions import ConfigError
from sitecrawler.extract.hosts import split_host

# Apprise takes these robots' refusals for success, or signs wrongly for them.
_ROBOT_SCHEMES = frozenset({"dingtalk", "wecombot", "feishu", "lark"})
# These show on the desktop, write to the system's log, or drive a device.
_LOCAL_SCHEMES = frozenset(
    "blink1 cups cupss dbus gio glib gnome growl ipp ipps kde macosx qt rsyslog syslog windows".split()
)
_FILE_OPTION = re.compile("template|file|pgp|wkd|cert|pem")
# The values of these options are no secret, and a service's reason may well name them.
_PUBLIC_OPTION = re.compile("(?<=[?&])(?:to|cc|bcc|from|reply|name|smtp|mode|format|overflow)=[^&]*")
_MIN_SECRET_LENGTH = 4


def load_plugin(url: str, name: str, *, allow_local: bool) -> Any:
    """Return Apprise's plugin for the URL, or raise a ConfigError that calls it `name`."""
    # Importing Apprise and its plugins takes a third of a second.
    from apprise import Apprise, AppriseAsset, NotifyBase
    from apprise.plugins import N_MGR, url_to_dict

    scheme = url.partition(":")[0].lower()
    if scheme in _ROBOT_SCHEMES:
        raise ConfigError(f"Bad {name}: give the robot's own https:// URL, since {scheme}:// hides its refusals.")
    if not allow_local and scheme in _LOCAL_SCHEMES:
        raise ConfigError(f"Bad {name}: {scheme}:// acts on this machine, so only the command line takes it.")
    with capture_log() as records:
        if scheme not in ("http", "https") and scheme not in N_MGR:
            raise ConfigError(f"Bad {name}: it starts neither with https:// nor with a scheme that Apprise knows.")
        try:
            arguments = url_to_dict(url)  # type: ignore[no-untyped-call]
            if arguments and not allow_local:
                _check_options(arguments.get("qsd", {}), name)
            # With no URL for them, Apprise adds none of its own pictures.
            asset = AppriseAsset(app_id="sitecrawler", app_desc="sitecrawler", image_url_mask="", image_url_logo="")
            plugin = Apprise.instantiate(arguments, asset=asset, suppress_exceptions=False) if arguments else None
            # Apprise only warns of a bad recipient, and leaves it out.
            faults = get_warnings(records) if arguments else ["it lacks a part, or has one that is malformed"]
        except (TypeError, ValueError, AttributeError) as error:
            plugin, faults = None, [str(error)]
    if faults or plugin is None:
        cause = quote_service(faults[0] if faults else "no reason given", find_secrets(url))
        raise ConfigError(f"Bad {name}: Apprise cannot use it: {cause}.")
    # Apprise waits 5.5 s between two requests to a service whose limit it does not know.
    if plugin.request_rate_per_sec == NotifyBase.request_rate_per_sec:
        with suppress(AttributeError):  # A few plugins compute theirs.
            plugin.request_rate_per_sec = 0
    return plugin


def _check_options(options: dict[str, str], name: str) -> None:
    if option := next(filter(_FILE_OPTION.search, options), None):
        raise ConfigError(f'Bad {name}: "{option}" may read a file of this machine, so only the command line takes it.')


def find_secrets(url: str) -> frozenset[str]:
    """Return each part of the URL that may be a token or a password. Services put those anywhere, even in the host."""
    rest = _PUBLIC_OPTION.sub("", url.partition("://")[2])
    rest = re.sub(r"(?<=[?&])[^=&]*=", "", rest)
    rest = re.sub(r"(?:^|(?<=@))([\w.-]+)(:\d+)?(?=[/?]|$)", lambda match: "" if is_host(match[1]) else match[0], rest)
    parts = {*re.split("[/@:?&#]", rest), *re.split("[/?&]", rest)}
    return frozenset(form for part in parts for form in (part, unquote(part)) if len(form) >= _MIN_SECRET_LENGTH)


def is_host(text: str) -> bool:
    """Return True if what stands in a URL's place for a host is surely one, and no token."""
    parts = split_host(text)
    return bool(parts.ipv4 or (parts.suffix and parts.domain)) or text == "localhost"
