"""Opens TLS connections, and checks each server's certificate with a message that names its faults.

Scrapy's own certificate check is on or off for a whole run, loads the trust store for each connection, and reports
every fault of a chain as "certificate verify failed".
"""

from collections.abc import Callable, Iterator
from datetime import UTC, datetime
from functools import cached_property
from ipaddress import ip_address

from cryptography import x509
from OpenSSL import SSL
from OpenSSL.crypto import X509, X509StoreFlags
from twisted.internet.abstract import isIPAddress, isIPv6Address
from twisted.internet.interfaces import IOpenSSLClientConnectionCreator
from twisted.protocols.tls import TLSMemoryBIOProtocol
from twisted.python.failure import Failure
from twisted.web.iweb import IPolicyForHTTPS
from urllib3.util import ssl_match_hostname
from zope.interface import implementer  # type: ignore[import-untyped]

from sitecrawler.config.certificates import TRUST_FAULTS, CertificateError, load_trusted_cas
from sitecrawler.exceptions import ConfigError

_CODES = SSL.X509VerificationCodes
_CODE_NAMES = {code: name.removeprefix("ERR_") for name, code in vars(_CODES).items() if name.startswith("ERR_")}
_DATE_FAULTS = {
    _CODES.ERR_CERT_HAS_EXPIRED: "is signed by a certificate that has expired",
    _CODES.ERR_CERT_NOT_YET_VALID: "is signed by a certificate that is not yet valid",
}
_CHAIN_FAULTS = TRUST_FAULTS | _DATE_FAULTS
_MAX_NAMES_SHOWN = 3
# These are the DER tags of a certificate's extensions and of two kinds of name, and the id of subjectAltName.
_EXTENSIONS_TAG, _DNS_NAME_TAG, _IP_ADDRESS_TAG, _ALTERNATIVE_NAMES_ID = 0xA3, 0x82, 0x87, b"\x55\x1d\x11"


@implementer(IPolicyForHTTPS)
class TlsPolicy:
    """Gives all the connections of a pool one TLS context, which is built on first use."""

    def __init__(self, build_context: Callable[[], SSL.Context], ciphers: str, *, verify: bool) -> None:
        self._build_context = build_context
        self._ciphers = ciphers
        self._verify = verify

    def creatorForNetloc(self, hostname: bytes, port: int) -> "_ConnectionCreator":  # noqa: N802
        return _ConnectionCreator(self.context, hostname.decode("ascii").rstrip("."), verify=self._verify)

    @cached_property
    def context(self) -> SSL.Context:
        """Return the TLS context with the trusted authorities. Raises CertificateError if SSL_CERT_FILE is bad."""
        context = self._build_context()
        context.set_cipher_list(self._ciphers.encode())
        if not self._verify:
            return context
        try:
            load_trusted_cas(context.load_verify_locations)
        except ConfigError as error:
            raise CertificateError(f"{error} Correct it or unset it, so that certificates can be checked.") from None
        store = context.get_cert_store()
        assert store is not None
        # This lets SSL_CERT_FILE hold an intermediate certificate, or the site's own.
        store.set_flags(X509StoreFlags.PARTIAL_CHAIN)
        return context


@implementer(IOpenSSLClientConnectionCreator)
class _ConnectionCreator:
    """Creates the TLS connections to one host, with SNI and, if asked, a certificate check."""

    def __init__(self, context: SSL.Context, host: str, *, verify: bool) -> None:
        self._context = context
        self._host = host
        self._verify = verify

    def clientConnectionForTLS(self, protocol: TLSMemoryBIOProtocol) -> SSL.Connection:  # noqa: N802
        connection = SSL.Connection(self._context)
        connection.set_app_data(protocol)
        if not (isIPAddress(self._host) or isIPv6Address(self._host)):
            connection.set_tlsext_host_name(self._host.encode("ascii"))
        if self._verify:
            connection.set_verify(SSL.VERIFY_PEER, _ChainVerifier(self._host).verify)
        return connection


class _ChainVerifier:
    """Collects the faults of one certificate chain, and fails the handshake with a message that lists them.

    Twisted sends no request until the handshake has succeeded.
    """

    def __init__(self, host: str) -> None:
        self._host = host
        self._faults: list[str] = []
        self._has_seen_leaf = False

    def verify(self, connection: SSL.Connection, certificate: X509, code: int, depth: int, is_valid: int) -> bool:
        """Record OpenSSL's result for one certificate, and return False to abort the handshake.

        OpenSSL calls this from the root down to the leaf, which is the server's own certificate at depth 0. The leaf's
        dates and host names are checked too. Faults abort only at the leaf, so that one CertificateError lists them
        all.
        """
        if depth == 0 and not self._has_seen_leaf:
            self._has_seen_leaf = True
            self._faults[:0] = _find_leaf_faults(certificate, self._host)
        is_already_described = depth == 0 and code in _DATE_FAULTS and self._faults
        if not is_valid and not is_already_described:
            self._faults.append(_CHAIN_FAULTS.get(code) or f"is not valid ({_CODE_NAMES.get(code, code)})")
        if self._faults and self._has_seen_leaf:
            faults = ", and ".join(dict.fromkeys(self._faults))
            error = CertificateError(f"The certificate of {self._host} {faults}.")
            connection.get_app_data().failVerification(Failure(error))  # type: ignore[no-untyped-call]
            return False
        return True


def _find_leaf_faults(leaf: X509, host: str) -> Iterator[str]:
    """Yield a phrase for each fault in the dates and host names of the server's own certificate."""
    try:
        certificate = leaf.to_cryptography()
        names = _get_host_names(certificate)
    except (ValueError, x509.InvalidVersion):
        yield "is malformed"
        return
    if certificate.not_valid_after_utc < datetime.now(UTC):
        yield f"expired on {certificate.not_valid_after_utc:%Y-%m-%d}"
    if certificate.not_valid_before_utc > datetime.now(UTC):
        yield f"is not yet valid (it begins on {certificate.not_valid_before_utc:%Y-%m-%d}; check this machine's clock)"
    try:
        ssl_match_hostname.match_hostname({"subjectAltName": tuple(names)}, host)
    except ValueError:
        shown = [repr(name[:100])[1:-1] for _, name in names[:_MAX_NAMES_SHOWN]]
        more = ", …" if len(names) > _MAX_NAMES_SHOWN else ""
        yield f"is for another name ({', '.join(shown) or 'it gives none'}{more})"


def _get_host_names(certificate: x509.Certificate) -> list[tuple[str, str]]:
    """Return a certificate's subject alternative names, as (type, name) pairs.

    If it has none, its common name counts, as it does for Python and curl. `certificate.extensions` is not used,
    because it fails on the whole certificate if one name is in GBK. Raises ValueError if the names are malformed.
    """
    ((_, fields),) = _split_der(certificate.tbs_certificate_bytes)
    for _, extensions in _split_der(dict(_split_der(fields)).get(_EXTENSIONS_TAG, b"")):
        for _, extension in _split_der(extensions):
            (_, extension_id), *_, (_, value) = _split_der(extension)
            if extension_id == _ALTERNATIVE_NAMES_ID:
                ((_, sequence),) = _split_der(value)
                names = list(_split_der(sequence))
                hosts = [("DNS", name.decode(errors="replace")) for tag, name in names if tag == _DNS_NAME_TAG]
                return hosts + [("IP Address", str(ip_address(name))) for tag, name in names if tag == _IP_ADDRESS_TAG]
    return [("DNS", str(name.value)) for name in certificate.subject.get_attributes_for_oid(x509.OID_COMMON_NAME)]


def _split_der(data: bytes) -> Iterator[tuple[int, bytes]]:
    """Yield the tag and the content of each DER element in `data`. Raises ValueError if one is cut short."""
    while data:
        tag, length = data[:2]
        start = 2
        if length > 0x7F:  # The low bits give the size of the length itself.
            start += length & 0x7F
            length = int.from_bytes(data[2:start])
        if start + length > len(data):
            raise ValueError("a DER element is cut short")
        yield tag, data[start : start + length]
        data = data[start + length :]
