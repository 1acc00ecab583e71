"""Tests that servers with old TLS or odd certificates are reached: with checks if a browser would, or else without."""

import json
import socket
import ssl
from contextlib import closing

import pytest
import trustme
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization

from tests.support.old_tls import SiteWithoutRfc5746, sized
from tests.support.proxy import Proxy
from tests.support.site import RawReply

HOST, RSA = "127.0.0.1", trustme.KeyType.RSA
LOOPBACK_NAME = b"\x87\x04\x7f\0\0\1"
# This is a group of 1,024 bits, as Apache 2.2 and Java 8 use.
SHORT_DH_GROUP = """\
-----BEGIN DH PARAMETERS-----
MIGHAoGBAMFnJ+sPnAD0Vho+TE5tWtD4bZKL6FUCTUE70xK5Np/j+XI7H5Gv7TJX
MzgibqMq7tHV5Nf++7r3rAlgm3nqBHqE5eyYdpe8loj9WxubkNIO3i2gb01jMuN1
4glTgyMuYXFUBieQsBzQeqTDCMzUigDpyiM6I8fjv0tL0zkF6mBHAgEC
-----END DH PARAMETERS-----
"""

pytestmark = pytest.mark.filterwarnings("ignore:ssl.TLSVersion:DeprecationWarning")


def run(user, command, sites, *options, status=0):
    """Crawl or collect one notice from each site, and return the summary and the sites whose notice is stored."""
    for number, site in enumerate(sites):
        site.pages.setdefault("/", f"<li><a href='/1'>The notice of site {number}</a></li>")
        site.pages.setdefault("/1", f"<h1>The notice of site {number}</h1><p>Its text.</p>")
        user.write(f"lists/{number}.yaml", json.dumps({"start": site.url(), "items": "li"}))
    sources = [site.url() for site in sites] if command == "crawl" else ["lists"]
    summary = user.run("sitecrawler", command, *sources, *options, status=status).stderr
    return summary, [site for site in sites if site.url("/1") in user.pages()]


def with_names(authority, names):
    """Return a certificate whose alternative names are the DER elements in `names`, which no library would write."""
    model = authority.issue_cert(HOST)
    leaf = x509.load_pem_x509_certificate(model.cert_chain_pems[0].bytes())
    dates = leaf.not_valid_before_utc, leaf.not_valid_after_utc
    builder = x509.CertificateBuilder(leaf.issuer, leaf.subject, leaf.public_key(), 1, *dates)
    extension = x509.UnrecognizedExtension(x509.OID_SUBJECT_ALTERNATIVE_NAME, b"\x30" + sized(names, 1))
    key = serialization.load_pem_private_key(authority.private_key_pem.bytes(), None)
    signed = builder.add_extension(extension, critical=False).sign(key, hashes.SHA256())
    return trustme.LeafCert(model.private_key_pem.bytes(), signed.public_bytes(serialization.Encoding.PEM), [])


@pytest.mark.parametrize(("command", "through_a_proxy"), [("crawl", False), ("collect", False), ("crawl", True)])
def test_tls_1_0_and_1_1_need_insecure_and_the_error_says_so(user, authority, new_site, command, through_a_proxy):
    certificate = authority.issue_cert(HOST, key_type=RSA)
    sites = [new_site(certificate), new_site(certificate)]
    for site, version in zip(sites, (ssl.TLSVersion.TLSv1, ssl.TLSVersion.TLSv1_1), strict=True):
        site.tls.set_ciphers("AES128-SHA:ECDHE-RSA-AES128-SHA:@SECLEVEL=0")
        site.tls.minimum_version = site.tls.maximum_version = version
    with closing(Proxy()) as proxy:
        if through_a_proxy:
            user.env["SITECRAWLER_PROXIES"] = proxy.url
        summary, stored = run(user, command, sites, status=1)
        assert all(f"{site.host} offers no TLS version" in summary and site.log == [] for site in sites)
        assert ("give --insecure" in summary, stored) == (True, [])
        assert run(user, command, sites, "--insecure")[1] == sites


@pytest.mark.parametrize("command", ["crawl", "collect"])
def test_odd_servers_that_a_browser_accepts_pass_the_checks(user, authority, new_site, command):
    names = [b"\x82" + sized("港务局.test".encode(encoding), 1) for encoding in ("utf-8", "gbk")]
    sites = [new_site(with_names(authority, name + LOOPBACK_NAME)) for name in names]
    certificate = authority.issue_cert(HOST, key_type=RSA)
    prefers_short_key, hangs_up = new_site(certificate), new_site(certificate)
    prefers_short_key.tls.set_ciphers("DHE-RSA-AES128-SHA:AES128-SHA:@SECLEVEL=0")
    prefers_short_key.tls.maximum_version = ssl.TLSVersion.TLSv1_2
    prefers_short_key.tls.load_dh_params(user.write("dh.pem", SHORT_DH_GROUP))
    # It ends the body by closing the connection, without TLS's closing alert.
    hangs_up.pages["/1"] = RawReply(b"HTTP/1.0 200 OK\r\nContent-Type: text/html\r\n\r\n<h1>Notice</h1><p>Whole.</p>")
    with closing(SiteWithoutRfc5746(certificate)) as unpatched:
        with socket.create_connection(unpatched.server_address) as connection:
            strict = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
            strict.set_ciphers("AES128-GCM-SHA256")
            strict.options &= ~4  # This is OP_LEGACY_SERVER_CONNECT.
            with pytest.raises(ssl.SSLError, match="UNSAFE_LEGACY_RENEGOTIATION"):
                strict.wrap_socket(connection, server_hostname=HOST)
        sites += [prefers_short_key, hangs_up, unpatched]
        assert run(user, command, sites)[1] == sites


def test_a_name_that_is_not_ascii_matches_no_host_and_troubles_no_insecure_crawl(user, authority, new_site):
    sites = [new_site(with_names(authority, b"\x82" + sized("港.test".encode(code), 1))) for code in ("utf-8", "gbk")]
    summary, stored = run(user, "crawl", sites, status=1)
    assert ("is for another name (港.test)" in summary, stored) == (True, [])
    assert run(user, "crawl", sites, "--insecure")[1] == sites
