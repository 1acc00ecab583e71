"""Loads the trusted certificate authorities and describes certificate errors, for downloads and the webhook alike."""

import os
import ssl
from collections.abc import Callable
from pathlib import Path

import certifi

from sitecrawler.config.environment import check_ca_file
from sitecrawler.config.reader import is_xml
from sitecrawler.exceptions import HostSkippedError

# Maps OpenSSL's X509_V_ERR codes, which the ssl module does not name, to words that follow "The certificate".
TRUST_FAULTS = {
    18: "is self-signed",
    19: "is from an unknown authority",
    **dict.fromkeys((2, 20, 21), "is from an unknown authority, or its chain is missing an intermediate certificate"),
}


class CertificateError(HostSkippedError):
    """Raised when a server's certificate or TLS version is rejected, so no request is sent. The next run retries."""

    def __init__(self, fault: str, config_path: str = "") -> None:
        if is_xml(Path(config_path)):
            edit = f"add <Insecure>true</Insecure> to the <Task> of {config_path}"
        else:
            edit = f'add "insecure: true" to {config_path or "the config"}'
        super().__init__(f"{fault} To do without the check, give --insecure, or {edit}.", transient=True)
        self.fault = fault

    def __reduce__(self) -> tuple[object, ...]:
        # A copied or unpickled error would otherwise get the whole message as `fault`, and give the advice twice.
        return type(self), (self.fault,), {"args": self.args}


def load_trusted_cas(load_verify_locations: Callable[[Path, str | None], object]) -> None:
    """Load the system's authorities, or Mozilla's if it has none, and those in SSL_CERT_FILE into a TLS context.

    Pass the `load_verify_locations` method of an `ssl` or a pyOpenSSL context. Also allow partial chains on that
    context, so that SSL_CERT_FILE may hold an intermediate or the server's own certificate. Raises ConfigError if
    SSL_CERT_FILE is bad.
    """
    defaults = ssl.get_default_verify_paths()
    system = Path(defaults.openssl_cafile)
    files = {system.resolve() if system.is_file() else Path(certifi.where())}
    extra = os.environ.get("SSL_CERT_FILE")
    if extra and Path(extra).resolve() not in files:
        files.add(check_ca_file(extra, "SSL_CERT_FILE"))
    for file in files:
        load_verify_locations(file, defaults.capath)
