"""Serves a site over a TLS 1.2 that lacks secure renegotiation (RFC 5746), which OpenSSL cannot be made to do.

It speaks only what one response needs: an RSA key exchange, and AES-128-GCM.
"""

import hashlib
import hmac
import os
import threading
from contextlib import suppress
from socketserver import StreamRequestHandler, ThreadingTCPServer

from cryptography import x509
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric.padding import PKCS1v15
from cryptography.hazmat.primitives.ciphers.aead import AESGCM

VERSION, CIPHER_SUITE = b"\3\3", b"\x00\x9c"
CHANGE_CIPHER, HANDSHAKE, DATA = b"\x14", b"\x16", b"\x17"
SERVER_HELLO, CERTIFICATE, HELLO_DONE, FINISHED = b"\x02", b"\x0b", b"\x0e", b"\x14"


def sized(data, size=3):
    return len(data).to_bytes(size) + data


def derive(secret, seed, length):
    """Compute TLS 1.2's pseudorandom function."""
    output, chain = b"", seed
    while len(output) < length:
        chain = hmac.digest(secret, chain, "sha256")
        output += hmac.digest(secret, chain + seed, "sha256")
    return output[:length]


class SiteWithoutRfc5746(ThreadingTCPServer):
    daemon_threads = True

    def __init__(self, certificate):
        super().__init__(("127.0.0.1", 0), Handler)
        self.key = serialization.load_pem_private_key(certificate.private_key_pem.bytes(), None)
        leaf = x509.load_pem_x509_certificate(certificate.cert_chain_pems[0].bytes())
        self.certificate = leaf.public_bytes(serialization.Encoding.DER)
        self.pages = {}
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()

    def url(self, path="/"):
        return f"https://127.0.0.1:{self.server_address[1]}{path}"

    def close(self):
        self.shutdown()
        self.server_close()


class Handler(StreamRequestHandler):
    def handle(self):
        with suppress(ConnectionError):
            self.shake_hands()
            page = self.server.pages.get(self.decrypt(DATA, 1).split()[1].decode(), "")
            head = f"HTTP/1.0 {200 if page else 404} X\r\nContent-Type: text/html\r\n\r\n"
            self.encrypt(DATA, 1, (head + page).encode())

    def shake_hands(self):
        transcript = self.receive(HANDSHAKE)
        client_random, random = transcript[6:38], os.urandom(32)
        messages = SERVER_HELLO + sized(VERSION + random + b"\0" + CIPHER_SUITE + b"\0")
        messages += CERTIFICATE + sized(sized(sized(self.server.certificate))) + HELLO_DONE + sized(b"")
        self.send(HANDSHAKE, messages)
        key_exchange = self.receive(HANDSHAKE)
        premaster = self.server.key.decrypt(key_exchange[6:], PKCS1v15())
        master = derive(premaster, b"master secret" + client_random + random, 48)
        self.keys = derive(master, b"key expansion" + random + client_random, 40)
        self.receive(CHANGE_CIPHER)
        transcript += messages + key_exchange + self.decrypt(HANDSHAKE, 0)
        self.send(CHANGE_CIPHER, b"\1")
        proof = derive(master, b"server finished" + hashlib.sha256(transcript).digest(), 12)
        self.encrypt(HANDSHAKE, 0, FINISHED + sized(proof))

    def receive(self, kind):
        header = self.rfile.read(5)
        if header[:1] != kind:
            raise ConnectionAbortedError
        return self.rfile.read(int.from_bytes(header[3:]))

    def send(self, kind, data):
        self.wfile.write(kind + VERSION + sized(data, 2))

    def decrypt(self, kind, number):
        record = self.receive(kind)
        header = number.to_bytes(8) + kind + VERSION + (len(record) - 24).to_bytes(2)
        return AESGCM(self.keys[:16]).decrypt(self.keys[32:36] + record[:8], record[8:], header)

    def encrypt(self, kind, number, data):
        nonce = number.to_bytes(8)
        header = nonce + kind + VERSION + len(data).to_bytes(2)
        self.send(kind, nonce + AESGCM(self.keys[16:32]).encrypt(self.keys[36:] + nonce, data, header))
