"""When a request is closed, and all that must keep it open."""

import shutil
from datetime import UTC, datetime, timedelta

import pytest
import sample_ledger
from sample_report import sample_report

from auditor.commands.history.summary import summarise
from auditor.signing.attestation import attest
from auditor.signing.folder import keep_earlier
from auditor.signing.pades import sign_pdf

PASS, FAIL, UNSURE = "consistent_with_erasure", "suppressed", "inconclusive"
CLOSED, OVERDUE, UNVERIFIED = ("A", "closed"), ("A", "overdue"), ("", "unverified")


def spoil(folder):
    (folder / "report.html").write_text("Passed")
    return folder


def trail(pdf):
    pdf.write_bytes(pdf.read_bytes() + b"1 0 obj <</Officer (\nstartxref\n7\n%%EOF\n")


def test_overdue_requests_come_first_and_the_due_day_is_not_overdue(office):
    for reference, due in {"later": 9, "today": 0, "late": -1, "latest": -30}.items():
        office.audit(reference, FAIL, [reference], due=due)
    office.countersign(office.audit("done", cases=["done"], due=-90))
    office.audit("undated", cases=[None], request={"id": "undated", "due": None})
    assert [(row.reference, row.status, row.timing) for row in office.rows()] == [
        ("latest", "overdue", "30 days ago"),
        ("late", "overdue", "1 day ago"),
        ("today", "open", "today"),
        ("later", "open", "in 9 days"),
        ("undated", "open", ""),
        ("done", "closed", ""),
    ]


def test_only_a_named_officer_s_countersignature_closes_a_pass(office):
    folder = office.audit("a")
    assert office.statuses() == [OVERDUE]
    office.countersign(folder, "Fine by me", office.stranger)
    office.countersign(folder, None, office.auditor)
    (row,) = office.rows(officers=[office.auditor.cert_path])
    stranger, own = row.lines[0].decisions
    assert (row.status, stranger.reason) == ("overdue", "Fine by me")
    assert "not vouched for. Its certificate was not named" in stranger.text
    assert "not vouched for. It was made with the key that signed the report" in own.text
    assert office.statuses(signers=[office.stranger.cert_path]) == [OVERDUE]
    office.countersign(folder, "Geprüft ✓")
    (row,) = office.rows()
    assert (row.status, row.lines[0].decisions[-1].reason) == ("closed", "Geprüft ✓")


@pytest.mark.parametrize("verdict", [FAIL, UNSURE, "damaged"])
def test_a_cleared_person_is_no_better_than_the_report_even_if_it_is_countersigned(office, verdict):
    cleared = {"status": "cleared", "low": -0.1, "high": 0.1}
    office.countersign(office.audit("a", verdict, [("A", cleared), "B"]))
    row = office.rows()[0]
    assert (row.reference, row.status) == OVERDUE
    assert "Cleared" not in row.lines[0].standing


def test_a_pass_closes_nothing_for_a_person_of_whose_data_there_are_signs(office):
    signs = {"status": "undetermined", "residual": 0.9, "low": 0.4, "high": 1.9}
    office.countersign(office.audit("a", cases=[("A", signs), "B"]))
    first, second = office.rows()
    assert (first.reference, first.status, first.lines[0].verdict) == (*OVERDUE, "In doubt")
    assert (second.reference, second.status) == ("B", "closed")


def test_a_countersigned_extract_closes_that_person_s_request_alone(office):
    folder = office.audit("a", cases=["A", "B", None, None], request={"id": "Rest"})
    for pdf in (folder / "extract-row-1.pdf", folder / "extract-row-9.pdf"):
        pdf.write_bytes(sign_pdf(pdf.read_bytes(), office.officer, field="Officer"))
    assert office.statuses() == [("B", "overdue"), ("Rest", "overdue"), CLOSED]


def test_a_waiver_counts_to_its_last_day_and_not_for_a_person_with_signs(office):
    office.waive(office.audit("a", UNSURE, ["A", ("B", {"low": 0.4, "high": 1.9})]), "Urgent")
    assert office.statuses(later=3) == [("B", "overdue"), ("A", "waived")]
    row = office.rows(later=4)[0]
    (waiver,) = row.lines[0].decisions
    assert (row.reference, row.status, waiver.reason) == (*OVERDUE, "Urgent")
    assert waiver.text.startswith("Waiver expired. Waived by Officer")


def test_a_stranger_s_a_borrowed_and_a_damaged_waiver_are_not_vouched_for(office):
    office.waive(office.audit("a", UNSURE), by=office.stranger)
    genuine = office.waive(office.audit("d", UNSURE, ["D"]))
    shutil.copy(genuine / "waiver.json", office.audit("b", UNSURE, ["B"]))
    (office.audit("c", UNSURE, ["C"]) / "waiver.json").write_bytes(b"\xff{")
    *doubted, _ = rows = office.rows()
    assert [row.status for row in rows] == ["overdue"] * 3 + ["waived"]
    for row, why in zip(doubted, ("not named", "another report", "cannot be read"), strict=True):
        text = row.lines[0].decisions[0].text
        assert text.startswith("Waiver not vouched for.") and why in text


def test_the_newest_report_counts_and_brings_its_due_date(office):
    office.countersign(office.audit("a"))
    office.audit("a", FAIL, [" a"], due=60)
    (row,) = office.rows()
    (line,) = row.lines
    assert (row.status, row.timing, line.verdict) == ("open", "in 60 days", "Suppressed")
    assert line.earlier[0].path.startswith("reports/a/earlier/")
    office.countersign(office.audit("b"))
    assert office.rows()[0].lines[0].notes == ["This same version failed an earlier audit."]


def test_of_one_second_the_failure_counts_and_of_two_copies_the_countersigned(office):
    moment = datetime.now(UTC)
    passed = office.audit("b", created=moment)
    for copy in ("a", "c"):
        shutil.copytree(passed, office.root / copy)
    office.countersign(passed)
    (row,) = office.rows()
    assert (row.status, row.lines[0].earlier) == ("closed", [])
    office.audit("d", FAIL, created=moment)
    assert office.statuses() == [OVERDUE]


@pytest.mark.parametrize("names", [("Search", "Assistant"), (None, None)])
def test_a_pass_on_one_model_hides_no_failure_on_another(office, names):
    office.audit("a", FAIL, model=names[0])
    office.countersign(office.audit("a", model=names[1], version="2"))
    (row,) = office.rows()
    assert row.status == "overdue"
    assert [line.verdict for line in row.lines] == ["Suppressed", "Consistent with erasure"]


def test_a_failed_version_counts_until_a_later_one_is_closed_and_stays_in_sight(office):
    office.audit("first", FAIL)
    second = office.audit("second", version="2")
    assert "It keeps the request open" in office.rows()[0].lines[0].notes[0]
    office.countersign(second)
    (row,) = office.rows()
    assert (row.status, row.lines[1].verdict) == ("closed", "Suppressed")
    assert "out of use" in row.lines[1].notes[0]
    office.audit("third", FAIL, version="3")
    assert office.statuses() == [OVERDUE]


def test_an_earlier_version_s_reply_is_not_at_hand_once_a_later_one_has_failed(office):
    for folder in (office.audit("first"), office.audit("second", FAIL, version="2")):
        (folder / "extract-row-1-reply.docx").touch()
    links = [link.path for line in office.rows()[0].lines for link in line.links]
    assert [path for path in links if "reply" in path] == [
        "reports/second/extract-row-1-reply.docx"
    ]


def test_a_pass_without_the_re_tests_that_its_policy_demands_closes_nothing(office):
    policy = sample_report(PASS).policy.model_copy(update={"require_retests": True})
    office.countersign(office.audit("a", policy=policy))
    (row,) = office.rows()
    assert (row.status, row.lines[0].verdict) == ("overdue", "In doubt")


def test_two_organisations_may_use_one_reference(office):
    office.audit("a", FAIL, request={"controller": "North Ltd"})
    office.countersign(office.audit("b", request={"controller": "South Ltd"}))
    assert [(row.controller, row.status) for row in office.rows()] == [
        ("North Ltd", "overdue"),
        ("South Ltd", "closed"),
    ]


@pytest.mark.parametrize("cases", [(["A"], [None]), ([None], ["A"])])
def test_a_later_failure_holds_the_same_people_open_under_their_other_reference(office, cases):
    office.countersign(office.audit("a", PASS, cases[0], request={"id": "Batch"}))
    office.audit("b", FAIL, cases[1], request={"id": "Batch"})
    assert office.statuses() == [OVERDUE, ("Batch", "overdue")]


NEWEST = {
    "changed": lambda office: spoil(office.audit("a", FAIL)),
    "changed, in another folder": lambda office: spoil(office.audit("b", FAIL)),
    "claims to be older": lambda o: spoil(o.audit("b", created=datetime(2020, 1, 1, tzinfo=UTC))),
    "another key": lambda office: office.audit("b", identity=office.stranger),
    "from the future": lambda o: o.audit("b", created=datetime.now(UTC) + timedelta(days=1)),
    "unreadable": lambda office: (office.audit("a", FAIL) / "report.json").write_bytes(b"\xff"),
    "with bytes after its PDF": lambda office: trail(office.audit("b") / "report.pdf"),
    "without its JSON": lambda office: (office.audit("a", FAIL) / "report.json").unlink(),
    "unattested": lambda office: (office.audit("b", FAIL) / "attestation.json").unlink(),
    "never written": lambda office: keep_earlier(office.root / "a"),
}


@pytest.mark.parametrize("fault", NEWEST)
def test_an_older_pass_never_stands_in_for_a_report_that_does_not_verify(office, fault):
    (office.countersign(office.audit("a")) / "extract-row-1-reply.docx").touch()
    (
        office.countersign(office.audit("other", cases=["Other"])) / "extract-row-1-reply.docx"
    ).touch()
    NEWEST[fault](office)
    request, unverified, other = office.rows()
    assert (request.reference, request.status, request.lines[0].verdict) == (*OVERDUE, "In doubt")
    assert request.warnings[0].path == unverified.warnings[0].path
    assert (unverified.status, unverified.due, unverified.lines) == ("unverified", None, ())
    assert other.status == "closed"
    last = [row.lines[0].links[-1].label for row in (request, other)]
    assert last == ["Extract", "Draft reply (unsigned)"]


def test_a_superseded_report_that_does_not_verify_is_listed_and_holds_nothing_open(office):
    spoil(office.audit("a", FAIL))
    office.countersign(office.audit("a"))
    assert office.statuses() == [UNVERIFIED, CLOSED]


def test_searching_only_earlier_reports_closes_nothing(office):
    office.countersign(office.audit("a"))
    office.audit("a", FAIL)
    assert office.statuses(roots=[office.root / "a/earlier"]) == [OVERDUE, UNVERIFIED]


def test_a_request_is_open_while_its_ledger_s_newest_history_finds_the_data(office, tmp_path):
    def add(readings=None):
        ledger = sample_ledger.add(tmp_path / "ledger", office.auditor, readings)
        history = summarise(ledger, office.auditor.signer)
        files = {"history.json": history.model_dump_json().encode(), "history.html": b""}
        files["attestation.json"] = attest(history, files, office.auditor)
        (folder := office.root / f"history-{ledger.head.entries}").mkdir()
        for name, content in files.items():
            (folder / name).write_bytes(content)

    office.countersign(office.audit("a", request={"id": "DSR-2026-001"}))
    add()
    assert office.statuses() == [CLOSED]
    add({1: sample_ledger.LEAK})
    (row,) = office.rows()
    assert (row.status, row.warnings[0].path) == ("overdue", "reports/history-2")
    assert "its data was found" in row.warnings[0].label
    add()
    assert office.statuses() == [CLOSED]
