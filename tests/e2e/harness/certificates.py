"""Certificates for tests of TLS, made with the openssl program."""

import dataclasses
import pathlib
import ssl
import subprocess
import uuid

LOOPBACK = "DNS:localhost,IP:127.0.0.1"


@dataclasses.dataclass
class Certificate:
    """`cert` holds it alone; `chain` adds the intermediate CAs above it."""

    key: pathlib.Path
    cert: pathlib.Path
    chain: pathlib.Path

    @classmethod
    def root(cls, folder):
        return _make(folder, "basicConstraints=critical,CA:true", None)

    def intermediate(self):
        return _make(self.key.parent, "basicConstraints=critical,CA:true", self)

    def issue(self, names=LOOPBACK, days=2):
        """A server's certificate. With negative `days` it has expired."""
        return _make(self.key.parent, f"subjectAltName={names}", self, days)

    def server_context(self, sends_chain=True):
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        context.load_cert_chain(self.chain if sends_chain else self.cert, self.key)
        return context

    def client_context(self):
        """For a client that trusts this CA and no other."""
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
        context.load_verify_locations(self.cert)
        return context


def _openssl(*arguments, **options):
    command = ["openssl", *map(str, arguments)]
    return subprocess.run(command, check=True, capture_output=True, **options).stdout


def _make(folder, extension, issuer, days=2):
    name = uuid.uuid4().hex
    key, cert, chain, extensions = (
        folder / f"{name}.{end}" for end in ("key", "crt", "pem", "ext")
    )
    extensions.write_text(extension)
    _openssl("genpkey", "-algorithm", "EC", "-pkeyopt", "ec_paramgen_curve:P-256", "-out", key)
    request = _openssl("req", "-new", "-key", key, "-subj", f"/CN={name}")
    signer = ["-CA", issuer.cert, "-CAkey", issuer.key] if issuer else ["-key", key]
    _openssl(
        "x509", "-req", "-days", days, "-extfile", extensions, "-out", cert, *signer, input=request
    )
    chain.write_text(cert.read_text() + issuer.chain.read_text() if issuer else "")
    return Certificate(key, cert, chain)
