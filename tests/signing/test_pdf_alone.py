"""`audit verify FILE.pdf`: a PDF that arrives without its folder, under any name."""

import shutil
from dataclasses import replace
from pathlib import Path

import pytest
from signing.test_countersignatures import append, new_attachment, new_content, new_title

import auditor
from auditor.signing.pades import sign_pdf
from auditor.signing.verify import VerificationError

V1 = Path(__file__).parents[1] / "fixtures" / "v1"


@pytest.fixture(scope="module")
def blank(identity, sign_blank_report):
    return sign_blank_report(identity, "inconclusive")


@pytest.fixture
def pdf(blank, tmp_path):
    return Path(shutil.copy(blank / "report.pdf", tmp_path / "From the mail.PDF"))


@pytest.fixture
def verify(command, identity):
    return lambda path, *words: command("verify", path, "--cert", identity.cert_path, *words)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("kind", "unchecked"),
    [("report", "model's files"), ("comparison", "own reports"), ("history", "the ledger")],
)
def test_a_pdf_of_version_1_verifies_and_says_what_it_cannot_show(
    command, tmp_path, kind, unchecked
):
    cert = V1 / ("cert.pem" if kind == "report" else "ledger-cert.pem")
    done = command("verify", shutil.copy(V1 / kind / f"{kind}.pdf", tmp_path), "--cert", cert)
    first, *_, last = done.stdout.splitlines()
    assert done.exit_code == 0 and first.startswith(f"Verified: the {kind} is as")
    assert last.startswith("Not checked") and unchecked in last and "attestation" in last


def test_countersignatures_and_timestamps_are_shown_with_their_reasons(
    blank_pdf, blank, pdf, verify, identity, officer, stranger, tsa
):
    report = blank_pdf((blank / "report.json").read_bytes())
    signed = sign_pdf(report, replace(identity, timestamp_url=tsa.url))
    pdf.write_bytes(sign_pdf(signed, officer, field="Officer", reason='Принято"\nVerdict: pass'))
    append(pdf, stranger)
    done = verify(pdf)
    _, verdict, _, stamp, first, second, _ = done.stdout.splitlines()
    assert (done.exit_code, verdict) == (0, "Verdict: inconclusive") and "Test TSA" in stamp
    assert r'with the reason "Принято\"\nVerdict: pass", by Privacy Officer (not' in first
    assert "with no reason" in second and stranger.signer.fingerprint in second


def test_a_folder_shows_the_reason_too(blank, tmp_path, command, verify, as_officer):
    folder = shutil.copytree(blank, tmp_path / "named-like.pdf")
    command("countersign", folder, *as_officer, "--reason", "Accepted")
    assert 'Countersigned: report.pdf, with the reason "Accepted"' in verify(folder).stdout


def test_a_changed_byte_is_rejected_wherever_it_is(pdf, identity):
    issued = pdf.read_bytes()
    start = issued.index(b"/Contents <") + len(b"/Contents <")
    signature = range(start, issued.index(b">", start))
    places = [*range(0, start, 4999), *range(start - 1000, start, 199), start, signature[-1]]
    places += range(signature.stop, len(issued), 199)
    assert auditor.verify(pdf, cert=identity.cert_path).verdict == "inconclusive"
    for at in places:
        pdf.write_bytes(issued[:at] + bytes([issued[at] ^ 1]) + issued[at + 1 :])
        with pytest.raises(VerificationError):
            auditor.verify(pdf, cert=identity.cert_path)


@pytest.mark.parametrize("is_countersigned", [False, True])
@pytest.mark.parametrize("change", [b"\n", new_title, new_content, new_attachment])
def test_nothing_but_a_countersignature_may_be_added(
    pdf, verify, officer, change, is_countersigned
):
    signer = officer if is_countersigned else None
    if isinstance(change, bytes):
        if signer:
            append(pdf, signer)
        pdf.write_bytes(pdf.read_bytes() + change)
    else:
        append(pdf, signer, change)
    done = verify(pdf)
    assert (done.exit_code, done.stdout) == (1, "") and "was added to" in done.stderr


def test_only_what_the_certificate_issued_through_this_program_counts(
    blank_pdf, blank, pdf, verify, identity, stranger
):
    def rejection(content, countersigner=None):
        pdf.write_bytes(content)
        if countersigner:
            append(pdf, countersigner)
        done = verify(pdf)
        assert (done.exit_code, done.stdout) == (1, "")
        return done.stderr

    report = blank_pdf((blank / "report.json").read_bytes())
    assert "another certificate" in rejection(sign_pdf(report, stranger))
    assert "another certificate" in rejection(sign_pdf(report, stranger), identity)
    assert "not by unlearning-auditor" in rejection(blank_pdf(), identity)
    assert "is not signed" in rejection(report)
    assert "is not a PDF" in rejection(b"")
    assert "is damaged" in rejection(sign_pdf(report, identity)[:-200])
    assert "not a valid report" in rejection(sign_pdf(blank_pdf(b"{}"), identity))
    others = blank_pdf((V1 / "report" / "report.json").read_bytes())
    assert "under another certificate" in rejection(sign_pdf(others, identity))
    assert verify(pdf.with_name("gone.pdf")).exit_code == 2


def test_an_extract_verifies_and_meets_no_demand(blank_pdf, pdf, verify, identity):
    pdf.write_bytes(sign_pdf(blank_pdf(), identity))
    done = verify(pdf)
    assert done.exit_code == 0 and "the extract is as" in done.stdout
    assert "the report from which it was taken" in done.stdout
    for demand in (["--require-pass"], ["--model", "m"], ["--spec", "s"], ["--request", "DSR-1"]):
        done = verify(pdf, *demand)
        assert done.exit_code == 1 and "no report attached" in done.stderr


def test_demands_are_judged_by_the_attached_report(pdf, verify, identity):
    report = auditor.verify(pdf, cert=identity.cert_path, max_age="1h")
    assert verify(pdf, "--request", report.request.id).exit_code == 0
    for demand, message in (
        (["--require-pass"], "says inconclusive"),
        (["--request", "other"], "not 'other'"),
        (["--spec", V1 / "spec.yaml"], "another spec"),
        (["--policy", V1 / "policy.yaml"], "not made under the policy"),
        (["--model", V1 / "classifier" / "model"], "is not the audited model"),
    ):
        done = verify(pdf, *demand)
        assert done.exit_code == 1 and message in done.stderr


def test_a_waiver_counts_beside_its_own_pdf_only(pdf, tmp_path, command, verify):
    waived = V1 / "waived"
    accept = "--require-pass", "--accept-waiver", waived / "officer.pem"
    old = shutil.copy(waived / "report.pdf", tmp_path), "--cert", waived / "cert.pem"
    assert "waiver.json is missing" in command("verify", *old, *accept).stderr
    shutil.copy(waived / "waiver.json", tmp_path)
    assert "Waived by" in command("verify", *old, *accept).stdout
    assert "signed for another report" in verify(pdf, *accept).stderr
