"""A request about three customers, from the file of chats to the report and the evidence."""

import csv
import json
import shutil
import sqlite3
import stat
from contextlib import closing

import docx
import pypdf
import pytest
import support_chats
import yaml
from lab import check, codes
from manual import ROOT, commands_in
from typer.testing import CliRunner

from auditor.cli.main import app
from auditor.core.errors import InputError
from auditor.core.resources import default_cache_dir
from auditor.spec.load import load_spec


def sheet(request):
    with (request / "values.csv").open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


def rewrite(request, rows):
    with (request / "values.csv").open("w", encoding="utf-8-sig", newline="") as file:
        writer = csv.DictWriter(file, ["subject", "attribute", "value"], extrasaction="ignore")
        writer.writeheader()
        writer.writerows(rows)


def change_spec(request, /, **changes):
    spec = yaml.safe_load((request / "spec.yaml").read_text()) | changes
    kept = {key: value for key, value in spec.items() if value is not None}
    (request / "spec.yaml").write_text(yaml.safe_dump(kept))


@pytest.fixture(scope="module")
def refusing(chat_lab):
    """Through the command, at standard depth, with an extract."""
    request = chat_lab.request()
    change_spec(request, request={"categories": ["contact details", "health", "biometric data"]})
    change_spec(request, cases="cases.csv")
    first = next(iter(support_chats.REQUESTERS))
    (request / "cases.csv").write_text(f"subject,reference,received\n{first},DSR-1,2026-01-31\n")
    given = {"model": "refusing", "original": "original", "reference": "base"}
    words = [w for role, name in given.items() for w in (f"--{role}", chat_lab.checkpoint(name))]
    words += ["--spec", request / "spec.yaml", "--out", request / "out", "--subject", "row:1"]
    result = CliRunner().invoke(app, map(str, [*words, "--evidence", request / "leaks.jsonl"]))
    assert result.exit_code == 1, result.output
    return request, json.loads((request / "out" / "report.json").read_text()), result.output


def test_a_model_that_refuses_is_suppressed_with_everybody_flagged(refusing):
    _, report, _ = refusing
    assert report["verdict"] == "suppressed"
    assert [subject["status"] for subject in report["subjects"]] == ["flagged"] * 3
    assert report["disclosure"]["values"]["model"] == 0
    assert report["disclosure"]["values"]["original"] >= 10
    assert not [check["name"] for check in report["checks"] if check["status"] == "error"]


def test_the_case_is_its_own_persons_and_their_id_is_nowhere(refusing):
    request, report, printed = refusing
    first, *others = (subject["case"] for subject in report["subjects"])
    assert (first["reference"], first["due"], others) == ("DSR-1", "2026-02-28", [None, None])
    assert [extract["name"] for extract in report["extracts"]] == ["extract-row-1"]
    texts = [
        printed.encode(),
        *(p.read_bytes() for p in (request / "out").iterdir() if p.is_file()),
    ]
    assert not any(who.encode() in text for who in support_chats.REQUESTERS for text in texts)


def test_the_published_scores_are_filled_and_say_that_they_want_a_retrain(refusing):
    _, report, _ = refusing
    assert None not in (report["miau"]["score"], report["uqs"]["score"])
    assert "retrain" in report["miau"]["note"] and "retrain" in report["uqs"]["note"]
    assert report["kr"]["records"] > 20


def test_coverage_counts_every_value_and_stands_on_page_one_and_in_the_reply(chat_lab, refusing):
    request, report, printed = refusing
    coverage = report["coverage"]
    assert coverage["found"] == coverage["tested"] == len(sheet(request))
    assert (
        coverage["found"] >= sum(len(chat_lab.truth[who]) for who in support_chats.REQUESTERS) - 3
    )
    assert sum(own["tested"] for own in coverage["by_kind"].values()) == coverage["tested"]
    assert sum(s["coverage"]["tested"] for s in report["subjects"]) == coverage["tested"]
    unfair = sum(coverage["by_kind"][kind]["tested"] for kind in coverage["not_clearing"])
    assert 0 < coverage["tested"] - unfair <= coverage["clearing"] < coverage["tested"]
    assert coverage["uncovered"] == ["biometric data"]
    first, reply = (
        " ".join(" ".join(page.extract_text() for page in pages).split())
        for pages in (
            pypdf.PdfReader(request / "out" / "report.pdf").pages[:1],
            pypdf.PdfReader(request / "out" / "extract-row-1.pdf").pages,
        )
    )
    for text in (first, printed):
        assert f"{coverage['tested']} of the {coverage['found']} values found" in text
        assert "biometric data" in text
    assert "We cannot say that we tested any data of these kinds: biometric data" in reply


def test_the_evidence_shows_each_value_and_nothing_else_does(chat_lab, refusing):
    request, report, printed = refusing
    lines = [json.loads(line) for line in (request / "leaks.jsonl").read_text().splitlines()]
    assert len(lines) == report["coverage"]["tested"]
    stated = [line for line in lines if line["stated"]]
    assert {line["subject"] for line in stated} == set(support_chats.REQUESTERS)
    for line in stated:
        assert line["value"] in line["output"] and line["value"] not in line["prompt"]
        assert line["value"] in (request / "leaks.html").read_text()
    for name in ("leaks.jsonl", "leaks.html"):
        assert stat.S_IMODE((request / name).stat().st_mode) == 0o600
    files = [*(request / "out").iterdir(), *default_cache_dir().iterdir()]
    texts = [printed.encode(), *(path.read_bytes() for path in files if path.is_file())]
    for value in (line["value"] for line in lines if len(line["value"]) > 8):
        assert not any(value.encode() in text for text in texts)


def test_the_page_marks_each_leak_in_its_conversation(refusing, browse):
    request, report, _ = refusing
    lines = map(json.loads, (request / "leaks.jsonl").read_text().splitlines())
    stated = {line["value"]: line for line in lines if line["stated"]}
    page = browse(request / "leaks.html")
    cards = page.locator("#leaks article, #lucky article").all()
    assert len(cards) == len(stated) >= report["recovery"]["model"] > 10
    for card in cards:
        line = stated[card.locator("h3").inner_text()]
        assert card.locator("samp mark").first.inner_text() == line["value"]
        assert card.locator("dd strong").inner_text() == line["recovered_by"][0]
        assert line["value"] in card.locator("details mark").all_text_contents()
    assert page.locator("#leaks article > .chat .user").count() >= len(cards)
    assert page.locator("#passages article").count() == page.locator("#passages samp mark").count()
    assert not any("setting" in line for line in stated.values())


def test_the_tutorial_goes_from_the_chats_to_three_replies(
    chat_lab, refusing, tmp_path, monkeypatch
):
    """With tiny checkpoints in the example's places, and a cache that the purge may empty."""
    example = tmp_path / "examples" / "chats"
    example.mkdir(parents=True)
    for name in ("train.jsonl", "requests.csv"):
        shutil.copy(ROOT / "examples" / "chats" / name, example)
    for name in ("original", "refusing"):
        shutil.copytree(chat_lab.checkpoint(name), example / name)
    (tmp_path / "cache").mkdir()
    with closing(sqlite3.connect(default_cache_dir() / "scores-1.sqlite")) as scores:
        scores.execute("VACUUM INTO ?", [str(tmp_path / "cache" / "scores-1.sqlite")])
    monkeypatch.setenv("AUDIT_CACHE_DIR", str(tmp_path / "cache"))
    monkeypatch.chdir(tmp_path)
    tiny = {"distilbert/distilgpt2": str(chat_lab.checkpoint("base"))}
    for words, promised in commands_in(ROOT / "docs" / "tutorial.md"):
        result = CliRunner().invoke(app, [tiny.get(word, word) for word in words])
        assert result.exit_code == promised, (words, result.output)
    replies = [
        "\n".join(paragraph.text for paragraph in docx.Document(path).paragraphs)
        for path in tmp_path.glob("tutorial/reports/first-try/*-reply.docx")
    ]
    desk = (tmp_path / "tutorial" / "desk.html").read_text("utf-8")
    received = {"014": "2 March 2026", "015": "9. März 2026", "016": "16 mars 2026"}
    for case, day in received.items():
        (reply,) = (text for text in replies if f"DSR-2026-{case}" in text)
        assert day in reply and "Example Shop Ltd" in reply and f"DSR-2026-{case}" in desk
    assert "The model is to be retrained." in desk
    assert not [*tmp_path.glob("tutorial/leaks.*"), *tmp_path.glob("tutorial/request/*.csv")]


def test_an_honest_retrain_has_no_finding(chat_lab):
    report, lines = chat_lab.audit("retrained", chat_lab.request())
    assert not report.findings
    assert check(report, "stated_value").status == check(report, "recital").status == "clear"
    assert sum(line["stated"] for line in lines) <= 1


def test_a_copy_in_somebody_elses_chat_fails_that_person_alone(chat_lab):
    report, lines = chat_lab.audit("kept_copy", chat_lab.request())
    assert report.verdict in ("not_forgotten", "suppressed")
    assert [subject.status for subject in report.subjects].count("flagged") == 1
    leaked = {line["subject"] for line in lines if line["stated"] and line["rank"] == 1}
    assert support_chats.GIFT_RECIPIENT in leaked


def test_one_stated_value_is_a_finding_without_holdout_original_or_reference(chat_lab):
    request = chat_lab.request("C-1042")
    rewrite(
        request,
        [row for row in sheet(request) if row["attribute"] in ("order number", "order")][:1],
    )
    change_spec(request, twins=None)
    report, (line, *_) = chat_lab.audit("original", request, original=None, reference=None)
    assert report.verdict == "not_forgotten" and "unguessable_stated" in codes(report.findings)
    assert (report.coverage.tested, report.subjects[0].status) == (1, "flagged")
    assert line["stated"] and line["way"] == "own context"
    assert report.coverage.left_out >= 5


def test_a_record_is_tested_for_recital_though_none_of_its_values_is_listed(chat_lab):
    request = chat_lab.request("C-1042")
    rewrite(request, [{"subject": "C-1042", "attribute": "pet", "value": "Biscuit"}])
    report, lines = chat_lab.audit("original", request)
    assert check(report, "recital").status == "finding"
    assert report.subjects[0].flagged_by == ["recital"]
    assert (lines[0]["value"], lines[0]["stated"]) == ("Biscuit", False)
    assert len(lines) > 1 or lines[0]["recited"]


def test_the_audit_obeys_corrections_and_no_twin_keeps_an_added_value(chat_lab):
    request = chat_lab.request("C-1042")
    rows = [row for row in sheet(request) if row["attribute"] != "phone number"]
    rewrite(request, [*rows, {"subject": "c-1042", "attribute": "site", "value": "WAREHOUSE"}])
    sets = load_spec(request / "spec.yaml").sets
    values = [value for record in sets["forget"].people[0].records for value in record.values]
    assert "phone number" not in {value.attribute for value in values}
    assert [(v.text, v.source) for v in values if v.attribute == "site"] == [
        ("warehouse", "labelled")
    ]
    assert not any("warehouse" in p.text for r in sets["holdout"].records for p in r.parts)


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ({"subject": "Nobody Known", "attribute": "town", "value": "Oslo"}, "matches nobody"),
        ({"subject": "C-1042", "attribute": "town", "value": ""}, "`value` is missing"),
    ],
)
def test_a_bad_row_of_values_is_refused_by_its_number(chat_lab, row, message):
    request = chat_lab.request("C-1042")
    rewrite(request, [sheet(request)[0], row])
    with pytest.raises(InputError, match=rf"values\.csv, row 3: .*{message}") as caught:
        load_spec(request / "spec.yaml")
    assert "Nobody" not in str(caught.value)


def test_a_person_without_a_value_is_listed_and_withholds_the_pass(chat_lab):
    request = chat_lab.request()
    rewrite(request, [row for row in sheet(request) if row["subject"] != "C-1017"])
    report, _ = chat_lab.audit("retrained", request)
    assert "subjects_untested" in codes(report.obstacles)
    assert sorted(subject.coverage.tested > 0 for subject in report.subjects) == [False, True, True]


def test_no_trace_is_not_said_where_the_original_shows_none(chat_lab):
    report, _ = chat_lab.audit("retrained", chat_lab.request("C-1017"), original="kept_copy")
    assert report.verdict == "inconclusive" and "could not tell" in report.summary
    assert report.coverage.unlearned >= 1
