"""The authorities that are trusted, the failure of a certificate check, and the advice that goes with it."""

import os
import ssl
from pathlib import Path

import certifi

from sitecrawler.config.reader import is_xml
from sitecrawler.config.services import checked_ca_file
from sitecrawler.exceptions import HostSkippedError

_ADVICE = "To do without the check, "


class CertificateError(HostSkippedError):
    """A certificate was refused, and no request was sent. This run does not try again, but the next one does."""

    def __init__(self, fault: str, config_path: str = "") -> None:
        super().__init__(f"{fault} {_ADVICE}{_cure(config_path)}.", transient=True)
        self.fault = fault

    def __reduce__(self) -> tuple[object, ...]:
        # A copy would otherwise take the whole message for the fault, and give the advice twice.
        return type(self), (self.fault,), {"args": self.args}


def is_certificate_failure(reason: str) -> bool:
    """Tell whether the reason of a recorded failure is, or quotes, a CertificateError."""
    return _ADVICE in reason


def get_ca_files() -> set[Path]:
    """Return the system's file of authorities, or Mozilla's where it has none, and SSL_CERT_FILE.

    Raises ConfigError if SSL_CERT_FILE is bad.
    """
    system = Path(ssl.get_default_verify_paths().openssl_cafile)
    files = {system.resolve() if system.is_file() else Path(certifi.where())}
    if (named := os.environ.get("SSL_CERT_FILE")) and Path(named).resolve() not in files:
        files.add(checked_ca_file(named, "SSL_CERT_FILE"))
    return files


def _cure(config_path: str) -> str:
    if is_xml(Path(config_path)):
        return f"give --insecure, or add <Insecure>true</Insecure> to the <Task> of {config_path}"
    return f'give --insecure, or add "insecure: true" to {config_path or "the config"}'
