"""The PDF's own signature, with no attestation to lean on."""

import asyncio
import logging
import select
import shutil
import socket
import subprocess
import time
from datetime import UTC, datetime
from io import BytesIO

import pypdf
import pytest
from cryptography import x509
from cryptography.hazmat.primitives.asymmetric import rsa
from pyhanko.pdf_utils import generic
from pyhanko.pdf_utils.incremental_writer import IncrementalPdfFileWriter

from auditor.signing.keys import load_identity
from auditor.signing.pades import sign_pdf
from auditor.signing.verify import VerificationError, verify, verify_pdf

needs_pdfsig = pytest.mark.skipif(not shutil.which("pdfsig"), reason="poppler's pdfsig is absent")


@pytest.fixture
def pdf(published):
    return (published / "report.pdf").read_bytes()


@pytest.fixture
def attached(published):
    return (published / "report.json").read_bytes()


def revised(pdf, edit):
    writer, output = IncrementalPdfFileWriter(BytesIO(pdf)), BytesIO()
    edit(writer)
    writer.write(output)
    return output.getvalue()


def pdfsig(pdf, folder):
    (folder / "checked.pdf").write_bytes(pdf)
    command = ["pdfsig", "-nocert", folder / "checked.pdf"]
    return subprocess.run(command, capture_output=True, text=True).stdout


@needs_pdfsig
def test_poppler_calls_the_untouched_pdf_valid_and_wholly_signed(pdf, tmp_path):
    said = pdfsig(pdf, tmp_path)
    assert "Signature is Valid" in said
    assert "- Total document signed" in said
    assert "ETSI.CAdES.detached" in said
    assert "Not total document signed" in pdfsig(pdf + b"\n", tmp_path)


@needs_pdfsig
def test_poppler_accepts_rsa(make_pair, blank_pdf, tmp_path):
    signer = load_identity(*make_pair(rsa.generate_private_key(65537, 2048)))
    assert "Signature is Valid" in pdfsig(sign_pdf(blank_pdf(), signer), tmp_path)


def test_the_signed_pdf_still_declares_pdf_a_and_carries_the_report(pdf, attached, identity):
    verify_pdf(pdf, attached, identity.certificate)
    reader = pypdf.PdfReader(BytesIO(pdf))
    assert reader.attachments["report.json"] == [attached]
    assert (reader.xmp_metadata.pdfaid_part, reader.xmp_metadata.pdfaid_conformance) == ("3", "A")


def test_a_flipped_byte_is_rejected_without_noise(pdf, attached, identity, caplog):
    fields = pypdf.PdfReader(BytesIO(pdf)).get_fields()
    _, start, end, _ = fields["Auditor"]["/V"]["/ByteRange"]
    # A signature cannot cover its own container. The attestation does.
    spread = [*range(0, start, start // 20), *range(end, len(pdf), (len(pdf) - end) // 10)]
    caplog.set_level(logging.WARNING)
    caplog.clear()
    for position in [*spread, len(pdf) - 1]:
        changed = bytearray(pdf)
        changed[position] ^= 1
        with pytest.raises(VerificationError, match=r"^report\.pdf"):
            verify_pdf(bytes(changed), attached, identity.certificate)
    assert not caplog.records


@pytest.mark.parametrize("tail", [b"\n", b"% a comment\n%%EOF\n"])
def test_appended_bytes_are_rejected(pdf, attached, identity, tail):
    with pytest.raises(VerificationError, match=r"^report\.pdf"):
        verify_pdf(pdf + tail, attached, identity.certificate)


def test_a_new_title_in_a_later_revision_is_rejected(pdf, attached, identity):
    title = generic.DictionaryObject({generic.pdf_name("/Title"): generic.pdf_string("Passed")})
    changed = revised(pdf, lambda writer: writer.set_info(title))
    with pytest.raises(VerificationError, match="added to after it was signed"):
        verify_pdf(changed, attached, identity.certificate)


def test_a_swapped_attachment_is_rejected_even_beside_the_same_json(pdf, identity):
    def swap(writer):
        files = writer.root["/Names"]["/EmbeddedFiles"]["/Names"][1].get_object()["/EF"]
        files[generic.pdf_name("/F")] = writer.add_object(generic.StreamObject(stream_data=b"{}"))
        writer.update_container(files)

    changed = revised(pdf, swap)
    assert pypdf.PdfReader(BytesIO(changed)).attachments["report.json"] == [b"{}"]
    with pytest.raises(VerificationError, match="added to after it was signed"):
        verify_pdf(changed, b"{}", identity.certificate)


def test_an_attachment_that_is_not_the_json_beside_it_is_rejected(pdf, attached, identity):
    with pytest.raises(VerificationError, match=r"attachment that differs from report\.json"):
        verify_pdf(pdf, attached + b" ", identity.certificate)


@pytest.mark.parametrize("attachments", [(), (b"{}", b"[]")])
def test_exactly_one_attachment_is_required(identity, blank_pdf, attachments):
    with pytest.raises(VerificationError, match="exactly one"):
        verify_pdf(sign_pdf(blank_pdf(*attachments), identity), b"{}", identity.certificate)


def test_a_file_without_a_signature_is_rejected(identity, blank_pdf):
    with pytest.raises(VerificationError, match="not signed"):
        verify_pdf(blank_pdf(b"{}"), b"{}", identity.certificate)
    with pytest.raises(VerificationError, match="damaged"):
        verify_pdf(b"", b"{}", identity.certificate)


def test_another_signer_is_rejected(pdf, attached, stranger):
    with pytest.raises(VerificationError, match="another certificate"):
        verify_pdf(pdf, attached, stranger.certificate)


def test_pinning_an_authority_does_not_admit_those_that_it_certified(
    make_pair, authority, blank_pdf
):
    signed = sign_pdf(blank_pdf(b"{}"), load_identity(*make_pair(issuer=authority)))
    with pytest.raises(VerificationError, match="another certificate"):
        verify_pdf(signed, b"{}", authority.certificate)


def test_an_issued_rsa_certificate_verifies_offline(make_pair, authority, sign_blank_report):
    with socket.create_server(("127.0.0.1", 0)) as server:
        where = x509.UniformResourceIdentifier(f"http://127.0.0.1:{server.getsockname()[1]}/")
        methods = x509.AuthorityInformationAccessOID
        extensions = [
            x509.CRLDistributionPoints([x509.DistributionPoint([where], None, None, None)]),
            x509.AuthorityInformationAccess(
                [x509.AccessDescription(m, where) for m in (methods.OCSP, methods.CA_ISSUERS)]
            ),
        ]
        key = rsa.generate_private_key(65537, 2048)
        signer = load_identity(*make_pair(key, issuer=authority, extensions=extensions))
        verified = verify(sign_blank_report(signer), signer.cert_path)
        called, _, _ = select.select([server], [], [], 0)
    assert not called
    assert verified.has_pdf and not verified.report.signer.self_signed


def test_a_signature_outlives_its_certificate(make_pair, sign_blank_report, blank_pdf):
    signer = load_identity(*make_pair(valid=(-60, 3)))
    in_time = sign_blank_report(signer)
    left = signer.certificate.not_valid_after_utc - datetime.now(UTC)
    time.sleep(max(0, left.total_seconds() + 1.2))
    assert verify(in_time, signer.cert_path).has_pdf
    with pytest.raises(VerificationError, match="not signed while the certificate was valid"):
        verify_pdf(sign_pdf(blank_pdf(b"{}"), signer), b"{}", signer.certificate)


def test_signing_works_inside_an_event_loop(identity, blank_pdf):
    async def notebook_cell():
        verify_pdf(sign_pdf(blank_pdf(b"{}"), identity), b"{}", identity.certificate)

    asyncio.run(notebook_cell())
