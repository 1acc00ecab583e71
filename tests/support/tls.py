"""Fixtures for sites that are served over https."""

import ssl
from contextlib import ExitStack, closing

import pytest
import trustme

from tests.support.site import Site


@pytest.fixture
def authority(user):
    """Return a certificate authority that the user's commands trust."""
    trusted = trustme.CA()
    user.env["SSL_CERT_FILE"] = str(user.write("ca.pem", trusted.cert_pem.bytes().decode()))
    return trusted


@pytest.fixture
def new_site():
    """Return a function that starts a site, over https if given a certificate. `site.tls` is its SSL context."""
    with ExitStack() as sites:

        def start(certificate=None):
            tls = certificate and ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            if tls:
                certificate.configure_cert(tls)
            site = sites.enter_context(closing(Site(tls)))
            site.tls = tls
            return site

        yield start
