import shutil
import sys
from datetime import UTC, datetime, timedelta
from io import BytesIO

import pypdf
import pytest
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec, ed25519
from sample_report import sample_report

from auditor.publish import publish
from auditor.report.pdf import PdfUnavailable
from auditor.signing.attestation import attest
from auditor.signing.keys import generate_keys, load_identity
from auditor.signing.pades import sign_pdf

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
def published(tmp_path_factory, identity):
    """A whole report, shared by the tests and so never changed."""
    out = tmp_path_factory.mktemp("published")
    publish(sample_report("suppressed"), identity, out)
    return out


@pytest.fixture(scope="session")
def blank_pdf():
    def make(*attachments):
        writer, output = pypdf.PdfWriter(), BytesIO()
        writer.add_blank_page(100, 100)
        for content in attachments:
            writer.add_attachment("report.json", content)
        writer.write(output)
        return output.getvalue()

    return make


@pytest.fixture(scope="session")
def sign_blank_report(tmp_path_factory, blank_pdf):
    """Signs a report whose pages are blank, because laying one out takes seconds."""

    def sign(identity, verdict="suppressed", **overrides):
        report = sample_report(verdict, signer=identity.signer, **overrides)
        files = {"report.json": report.model_dump_json().encode(), "report.html": b"<p></p>"}
        files["report.pdf"] = sign_pdf(blank_pdf(files["report.json"]), identity)
        files["attestation.json"] = attest(report, files, identity)
        out = tmp_path_factory.mktemp("blank")
        for name, content in files.items():
            (out / name).write_bytes(content)
        return out

    return sign


@pytest.fixture
def folder(published, tmp_path):
    return shutil.copytree(published, tmp_path / "report")


@pytest.fixture
def without_pango(published, tmp_path_factory, monkeypatch):
    """Makes importing WeasyPrint fail as it does where Pango is not installed."""
    path = tmp_path_factory.mktemp("no-pango")
    (path / "weasyprint.py").write_text("raise OSError('cannot load library libpango-1.0-0')")
    monkeypatch.syspath_prepend(path)
    monkeypatch.delitem(sys.modules, "weasyprint")


@pytest.fixture
def publish_without_pdf(without_pango):
    def run(report, identity, out):
        with pytest.raises(PdfUnavailable):
            publish(report, identity, out)
        return out

    return run
