import os
import shutil
import subprocess
import sys
from datetime import UTC, datetime
from pathlib import Path

import pytest
from officer import built, case, letter_text, person, with_extracts
from sample_report import sample_report
from typer.testing import CliRunner

from auditor.cli.main import app
from auditor.commands.desk import run
from auditor.commands.desk.reading import Trust
from auditor.signing.publish import publish

V1 = Path(__file__).parents[2] / "fixtures/v1"


def desk(office, *words, out=None):
    words = ["desk", *words, "--cert", office.auditor.cert_path, "--out", out or office.page]
    return CliRunner().invoke(app, list(map(str, words)))


def test_reports_of_the_first_release_appear(tmp_path):
    signers = [V1 / "cert.pem", V1 / "waived/cert.pem", V1 / "ledger-cert.pem"]
    trust, now = Trust(signers, [V1 / "waived/officer.pem"]), datetime(2026, 12, 31, tzinfo=UTC)
    report, waived = run.write_desk([V1], tmp_path / "desk.html", trust, now)
    assert (report.reference, report.status) == ("EXAMPLE-2026-014", "overdue")
    assert report.lines[0].entry.report.model == "examples/demo/retrained"
    assert (waived.reference, waived.status) == ("No reference", "waived")


def test_a_replaced_key_s_reports_verify_once_its_certificate_is_named(office):
    office.audit("a")
    office.audit("b", cases=["B"], identity=office.stranger, model="Unproven name")
    result = desk(office, office.root)
    assert (result.exit_code, result.stdout) == (0, f"Wrote {office.page}: 1 request, 1 overdue.\n")
    assert "1 folder did not verify" in result.stderr
    assert "Unproven name" not in office.page.read_text()
    result = desk(office, office.root, "--cert", office.stranger.cert_path)
    assert (result.exit_code, result.stderr) == (0, "")
    assert "Unproven name" in office.page.read_text()


def test_a_looser_policy_settles_nothing_until_it_is_named(office, tmp_path):
    def run_with(margin):
        (tmp_path / "policy.yaml").write_text(f"margin: {margin}\n")
        words = ["--officer", office.officer.cert_path, "--policy", tmp_path / "policy.yaml"]
        return desk(office, office.root, *words)

    loose = sample_report("inconclusive").policy.model_copy(update={"margin": 0.4})
    (office.countersign(office.audit("a", policy=loose)) / "extract-row-1-reply.docx").touch()
    office.waive(office.audit("b", "inconclusive", ["B"], policy=loose))
    result = run_with(0.3)
    assert "2 requests, 2 overdue" in result.stdout and "--policy" in result.stderr
    (line,) = office.rows()[0].lines
    assert (line.verdict, line.standing, line.links[-1].label) == ("In doubt", "", "Extract")
    assert "1 waived, 1 closed" in run_with(0.4).stdout
    assert "looser than usual" in office.page.read_text()
    assert run_with("wide").exit_code == 2


def test_links_are_followed_and_no_folder_is_read_twice(office, tmp_path):
    shutil.move(office.audit("b", cases=["B"]), tmp_path / "elsewhere")
    (office.root / "linked").symlink_to(tmp_path / "elsewhere")
    (office.root / "loop").symlink_to(office.root)
    (office.root / "other-tool").mkdir()
    (office.root / "other-tool/history.json").write_text("[]")
    (office.audit("a") / "report.pdf").unlink()
    statuses = office.statuses(roots=[office.root, office.root / "a"])
    assert statuses == [("B", "overdue"), ("", "unverified")]


@pytest.mark.skipif(os.geteuid() == 0, reason="root can read any folder")
def test_a_folder_that_cannot_be_read_is_listed(office):
    office.audit("a").chmod(0)
    assert office.statuses() == [("", "unverified")]


def test_several_processes_find_what_one_does(office, monkeypatch):
    office.countersign(office.audit("a"))
    office.audit("b", cases=["B"], identity=office.stranger)
    alone = office.rows()
    monkeypatch.setattr(run, "_FOLDERS_FOR_A_PROCESS", 1)
    assert office.rows() == alone


def test_nothing_but_a_desk_is_overwritten(office, tmp_path):
    folder = office.audit("a")
    (tmp_path / "link.html").symlink_to(folder / "report.html")
    (tmp_path / "folder.html").mkdir()
    for out in (folder / "report.html", tmp_path / "link.html", tmp_path / "folder.html"):
        result = desk(office, office.root, out=out)
        assert (result.exit_code, "is not a desk" in result.stderr) == (2, True)
    assert desk(office, office.root).exit_code == 0
    office.page.chmod(0o600)
    office.audit("b", cases=["Second"])
    assert desk(office, office.root).exit_code == 0
    assert "Second" in office.page.read_text()
    assert office.page.stat().st_mode & 0o777 == 0o600


def test_bad_input_and_a_full_disk_leave_the_earlier_desk_whole(office, tmp_path, monkeypatch):
    def refused(message, *words, out=None):
        result = desk(office, *words, out=out)
        assert (result.exit_code, message in result.stderr) == (2, True), result.stderr
        assert (office.page.read_bytes(), sorted(tmp_path.iterdir())) == before

    def full(_):
        raise OSError(28, "No space left on device")

    office.audit("a")
    office.rows()
    (tmp_path / "empty").mkdir()
    before = office.page.read_bytes(), sorted(tmp_path.iterdir())
    refused("is not a folder", office.root, tmp_path / "mistyped")
    refused("No report was found", tmp_path / "empty")
    refused("not a readable PEM", office.root, "--officer", office.page)
    refused("Name it FILE.html", office.root, out=tmp_path / "desk.csv")
    refused("Cannot write", office.root, out=office.page / "desk.html")
    monkeypatch.setattr(os, "fsync", full)
    refused("No space left", office.root)


@pytest.mark.slow
def test_it_needs_neither_torch_nor_pango(office):
    office.countersign(office.audit("a"))
    script = (
        "import atexit, sys; from auditor.cli.main import main;"
        "atexit.register(lambda: print({'torch', 'weasyprint'} & set(sys.modules)));"
        "main()"
    )
    words = ["--cert", office.auditor.cert_path, "--officer", office.officer.cert_path]
    call = [sys.executable, "-c", script, "desk", office.root, "--out", office.page, *words]
    done = subprocess.run(call, capture_output=True, text=True)
    assert (done.stdout, done.stderr) == (f"Wrote {office.page}: 1 request, 1 closed.\nset()\n", "")


@pytest.mark.slow
def test_a_published_reply_is_linked_and_may_be_edited_or_deleted(office):
    report = built("consistent_with_erasure", subjects=[person(case=case(language="de"))])
    run_now = report.run.model_copy(update={"created": datetime.now(UTC)})
    report = with_extracts(report).model_copy(update={"run": run_now})
    publish(report, office.auditor, folder := office.root / "a")
    office.countersign(folder)
    reply = office.page.parent / office.rows()[0].lines[0].links[-1].path
    assert "Ihr Antrag CASE-1" in letter_text(reply.read_bytes())
    reply.write_bytes(b"edited")
    (folder / f".~lock.{reply.name}#").touch()
    shutil.copy(reply, folder / "extract-row-1-reply final.docx")
    assert office.statuses() == [("CASE-1", "closed")]
    reply.unlink()
    (row,) = office.rows()
    assert (row.status, row.lines[0].links[-1].label) == ("closed", "Extract")
