import shutil
import sys
import threading
from datetime import UTC, datetime, timedelta
from http.server import BaseHTTPRequestHandler, HTTPServer

import blank_report
import pytest
from asn1crypto import keys, tsp
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec, ed25519, rsa
from cryptography.hazmat.primitives.serialization import pkcs12
from sample_report import sample_report
from typer.testing import CliRunner

from auditor.cli.main import app
from auditor.report.pdf import PdfUnavailable
from auditor.signing.hanko import asn1
from auditor.signing.keys import generate_keys, load_identity
from auditor.signing.publish import publish

PEM = serialization.Encoding.PEM


def new_identity(folder):
    generate_keys(folder)
    return load_identity(folder / "key.pem", folder / "cert.pem")


@pytest.fixture(scope="session")
def identity(tmp_path_factory):
    return new_identity(tmp_path_factory.mktemp("keys"))


@pytest.fixture(scope="session")
def stranger(tmp_path_factory):
    return new_identity(tmp_path_factory.mktemp("keys"))


@pytest.fixture(scope="session")
def officer(make_pair):
    return load_identity(*make_pair(name="Privacy Officer"))


@pytest.fixture(scope="session")
def as_officer(identity, officer):
    """The options with which the officer adds to a report that `identity` signed."""
    key = officer.cert_path.with_name("key.pem")
    return "--report-cert", identity.cert_path, "--key", key, "--cert", officer.cert_path


@pytest.fixture(scope="session")
def command():
    return lambda *words: CliRunner().invoke(app, [str(word) for word in words])


@pytest.fixture(scope="session")
def make_pair(tmp_path_factory):
    """Writes a key and its certificate, valid between two offsets in seconds from now."""

    def make(key=None, *, name="Test", issuer=None, valid=(-3600, 3600), extensions=()):
        key = key or ec.generate_private_key(ec.SECP256R1())
        subject = x509.Name.from_rfc4514_string(f"CN={name}")
        start, end = (datetime.now(UTC) + timedelta(seconds=offset) for offset in valid)
        builder = x509.CertificateBuilder(
            issuer_name=issuer.certificate.subject if issuer else subject,
            subject_name=subject,
            public_key=key.public_key(),
            serial_number=x509.random_serial_number(),
            not_valid_before=start,
            not_valid_after=end,
        )
        for extension in extensions:
            builder = builder.add_extension(extension, critical=False)
        digest = None if isinstance(key, ed25519.Ed25519PrivateKey) else hashes.SHA256()
        chain = [builder.sign(issuer.key if issuer else key, digest)]
        chain += [issuer.certificate] if issuer else []
        folder = tmp_path_factory.mktemp("pair")
        (folder / "cert.pem").write_bytes(b"".join(cert.public_bytes(PEM) for cert in chain))
        (folder / "key.pem").write_bytes(
            key.private_bytes(PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
        )
        return folder / "key.pem", folder / "cert.pem"

    return make


@pytest.fixture(scope="session")
def authority(make_pair):
    is_ca = x509.BasicConstraints(ca=True, path_length=None)
    return load_identity(*make_pair(name="Test CA", extensions=[is_ca]))


@pytest.fixture(scope="session")
def make_p12(tmp_path_factory):
    def make(identity, password):
        lock = serialization.BestAvailableEncryption(password.encode()) if password else None
        path = tmp_path_factory.mktemp("p12") / "org.p12"
        path.write_bytes(
            pkcs12.serialize_key_and_certificates(
                b"org",
                identity.key,
                identity.certificate,
                identity.issuers,
                lock or serialization.NoEncryption(),
            )
        )
        return path

    return make


@pytest.fixture(scope="session")
def stamper(make_pair):
    from pyhanko.sign.timestamps import DummyTimeStamper

    usage = x509.ExtendedKeyUsage([x509.ExtendedKeyUsageOID.TIME_STAMPING])
    key = rsa.generate_private_key(65537, 2048)
    pair = load_identity(*make_pair(key, name="Test TSA", extensions=[usage]))
    der = key.private_bytes(
        serialization.Encoding.DER, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
    )
    return DummyTimeStamper(asn1(pair.certificate), keys.PrivateKeyInfo.load(der))


@pytest.fixture
def tsa(stamper):
    """An RFC 3161 server on loopback. A test sets `fault` to make it misbehave.

    As a proxy it lets nothing through, and lists what was asked for in `proxied`.
    """

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            request = tsp.TimeStampReq.load(self.rfile.read(int(self.headers["Content-Length"])))
            if server.fault == "other digest":
                request["message_imprint"]["hashed_message"] = bytes(32)
            reply = stamper.request_tsa_response(request).dump()
            self.send_response(503 if server.fault == "down" else 200)
            self.send_header("Content-Type", "application/timestamp-reply")
            self.end_headers()
            self.wfile.write(b"<html>" if server.fault == "junk" else reply)

        def do_CONNECT(self):
            server.proxied.append(self.path)
            self.send_error(403)

        def log_message(self, *_):
            pass

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.fault, server.proxied = None, []
        server.url = f"http://127.0.0.1:{server.server_port}/"
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


@pytest.fixture(scope="session")
def report(identity):
    """Its request is in three scripts."""
    fields = {"controller": "ООО «Гавань» 港湾ヘルス株式会社", "method": "Дообучение 再学習"}
    request = sample_report().request.model_copy(update=fields)
    return sample_report("suppressed", signer=identity.signer, request=request)


@pytest.fixture(scope="session")
def published(tmp_path_factory, report, identity):
    """A whole report, shared by the tests and so never changed."""
    out = tmp_path_factory.mktemp("published")
    publish(report, identity, out)
    return out


@pytest.fixture(scope="session")
def blank_pdf():
    return blank_report.blank_pdf


@pytest.fixture(scope="session")
def sign_blank_report(tmp_path_factory):
    def sign(identity, verdict="suppressed", age=timedelta(0), **overrides):
        run = sample_report().run.model_copy(update={"created": datetime.now(UTC) - age})
        report = sample_report(verdict, signer=identity.signer, run=run, **overrides)
        return blank_report.write_blank(report, identity, tmp_path_factory.mktemp("blank"))

    return sign


@pytest.fixture
def folder(published, tmp_path):
    return shutil.copytree(published, tmp_path / "report")


@pytest.fixture
def without_pango(tmp_path_factory, monkeypatch):
    """Makes importing WeasyPrint fail as it does where Pango is not installed."""
    path = tmp_path_factory.mktemp("no-pango")
    (path / "weasyprint.py").write_text("raise OSError('cannot load library libpango-1.0-0')")
    monkeypatch.syspath_prepend(path)
    monkeypatch.delitem(sys.modules, "weasyprint", raising=False)


@pytest.fixture
def publish_without_pdf(without_pango):
    def run(report, identity, out):
        with pytest.raises(PdfUnavailable):
            publish(report, identity, out)
        return out

    return run
