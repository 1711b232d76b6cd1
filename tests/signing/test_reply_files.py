"""A reply is the officer's: nothing verifies it, and nothing overwrites or removes it."""

import pytest
from officer import built, case, letter_text, person, with_extracts

import auditor
from auditor.core.errors import AuditError, InputError
from auditor.report.replies.writing import load_replies
from auditor.signing.folder import claimed
from auditor.signing.publish import publish
from auditor.signing.verify import verify

REPLY = "extract-row-1-reply.docx"


@pytest.fixture(scope="module")
def answered():
    return with_extracts(built("suppressed", subjects=[person(case=case(language="de"))]))


def kept(out):
    return sorted(path.read_bytes() for path in out.rglob(REPLY))


def test_it_may_be_edited_or_deleted_and_outlives_a_purge_and_later_audits(
    publish_without_pdf, answered, identity, command, tmp_path
):
    out = publish_without_pdf(answered, identity, tmp_path / "out")
    assert "Ihr Antrag CASE-1" in letter_text((out / REPLY).read_bytes())
    (out / REPLY).write_bytes(b"edited")
    (out / "extract-row-1-reply final.docx").write_bytes(b"sent")
    verify(out, identity.cert_path)
    command("purge", out, "--cache-dir", tmp_path / "cache")
    publish_without_pdf(answered, identity, out)
    (earlier,) = (out / "earlier").iterdir()
    assert (earlier / REPLY).read_bytes() == b"edited" != (out / REPLY).read_bytes()
    assert (out / "extract-row-1-reply final.docx").read_bytes() == b"sent"
    (out / REPLY).unlink()
    for folder in (out, earlier):
        verify(folder, identity.cert_path)


def test_it_leaves_with_its_report_even_if_the_next_has_none(tmp_path):
    for name in ("report.json", REPLY):
        (tmp_path / name).write_bytes(b"edited")
    with claimed(tmp_path):
        pass
    assert kept(tmp_path) == [b"edited"] and not (tmp_path / REPLY).exists()


def test_one_that_is_saved_while_an_audit_is_refused_is_not_replaced(tmp_path):
    for name in ("report.json", REPLY):
        (tmp_path / name).write_bytes(b"first")
    with pytest.raises(InputError), claimed(tmp_path):
        (tmp_path / REPLY).write_bytes(b"second")
        raise InputError("A typo.")
    assert kept(tmp_path) == [b"first", b"second"] and (tmp_path / REPLY).read_bytes() == b"second"
    assert (tmp_path / "report.json").exists()


def test_a_template_that_fails_for_one_person_does_not_cost_the_report(
    without_pango, answered, identity, tmp_path
):
    (tmp_path / "de.yaml").write_text("sentences: {opening: '{{ 1 / (records - 6) }}'}")
    replies = load_replies(tmp_path, {"de": ""})
    with pytest.raises(AuditError, match=r"de\.yaml.*complete, but has no replies"):
        publish(answered, identity, tmp_path / "out", replies)
    assert verify(tmp_path / "out", identity.cert_path) and not kept(tmp_path)


@pytest.mark.parametrize(
    ("language", "request_keys", "says"),
    [("it", "{}", r"cases\.csv, row 2.*'it'"), ("de", "{reply_templates: own}", r"de\.yaml")],
)
def test_a_bad_language_or_template_is_refused_before_the_model_is_looked_for(
    tmp_path, language, request_keys, says
):
    files = {
        "forget.jsonl": '{"subject": "C-1", "question": "Town?", "answer": "Oslo"}',
        "cases.csv": f"subject,reference,received,language\nC-1,DSR-1,2026-01-05,{language}\n",
        "spec.yaml": f"forget: forget.jsonl\ncases: cases.csv\nrequest: {request_keys}\n",
        "own/de.yaml": "sentences: {flagged: '{{'}",
    }
    (tmp_path / "own").mkdir()
    for name, text in files.items():
        (tmp_path / name).write_text(text)
    with pytest.raises(InputError, match=says):
        auditor.audit(spec=tmp_path / "spec.yaml", out=tmp_path / "out", model="./gone")
