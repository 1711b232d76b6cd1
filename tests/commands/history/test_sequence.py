"""Five requests on trained models. The fourth model still knows one person of the first."""

import base64
import json
import shutil
from types import SimpleNamespace

import pypdf
import pytest
import tiny
from typer.testing import CliRunner

from auditor.cli.main import app
from auditor.commands.audit.options import Options
from auditor.commands.history.add import Addition, Keeping
from auditor.commands.history.form import answer_form
from auditor.commands.history.ledger import entry_name, read_ledger
from auditor.commands.history.recall import recall
from auditor.commands.history.summary import summarise
from auditor.core.errors import InputError
from auditor.engine.local import Silent
from auditor.engine.secret import local_secret
from auditor.spec.load import load_spec

MODELS = ("retrained", "retrained", "retrained", "one_left_in", "retrained")


def run(*words):
    return CliRunner().invoke(app, list(map(str, words)))


def request(lab, number, **changes):
    """Two people each."""
    sets = {
        "forget": lab.sets["forget"][8 * (number - 1) : 8 * number],
        "holdout": lab.sets["holdout"][:48],
        "retain": lab.sets["retain"][:16],
    }
    return lab.spec(**sets | {"request": {"id": f"DSR-{number}"}} | changes)


def addition(lab, identity, spec, model, folder, original=None, **keeping):
    names = {"model": str(lab.checkpoint(model)), "original": original}
    options = Options(out=spec.parent / "out", depth="quick", **names)
    return Addition(load_spec(spec), options, Keeping(folder, **keeping), identity, Silent())


@pytest.fixture(scope="module")
def sequence(lab, identity, tmp_path_factory):
    folder = tmp_path_factory.mktemp("sequence")
    ledger, out, found = folder / "ledger", folder / "out", None
    specs = [request(lab, number) for number in range(1, 6)]
    for number, (spec, model) in enumerate(zip(specs, MODELS, strict=True), start=1):
        if number == 4:
            words = ("--model", lab.checkpoint(model), "--head", found.head.digest)
            words += ("--spec", spec, "--out", out, "--depth", "quick")
            fourth = run("history", "add", ledger, *words)
            (specs[2].parent / "forget.jsonl").unlink()
        else:
            original = str(lab.checkpoint("original")) if number == 1 else None
            report, found = addition(lab, identity, spec, model, ledger, original).run()
    return SimpleNamespace(ledger=found, out=out, fourth=fourth, last=report, specs=specs)


def test_the_rebound_is_caught_at_its_step_and_no_other(sequence, identity):
    history = summarise(sequence.ledger, identity.signer)
    assert [step.came_back for step in history.steps] == [[], [], [], [1], []]
    assert [step.own_verdict for step in history.steps] == ["inconclusive"] * 5
    failed = [step.entry for step in history.steps if step.verdict != "inconclusive"]
    assert failed == [4]
    assert history.forgetting_rebound == history.steps[3].rebound > 0.1
    assert [course.detects_original for course in history.requests] == [True] + [None] * 4
    assert all(r.reading.sees_model for e in sequence.ledger.entries[:4] for r in e.retests)
    assert all(step.health.retained > 0.9 for step in history.steps)


def test_the_signed_report_fails_the_gate_and_carries_the_head(sequence, tmp_path):
    assert sequence.fourth.exit_code == 1, sequence.fourth.output
    assert "Request 1: came back" in sequence.fourth.output
    report = json.loads((sequence.out / "report.json").read_bytes())
    assert report["verdict"] == "not_forgotten"
    assert report["ledger"] == {"entries": 4, "digest": sequence.ledger.digests[3]}
    assert run("verify", sequence.out).exit_code == 0
    assert "not_forgotten" in run("verify", sequence.out, "--require-pass").output
    copy = shutil.copytree(sequence.ledger.folder, tmp_path / "ledger")
    for number, code in ((5, 0), (4, 1)):
        (copy / entry_name(number)).unlink()
        assert run("history", "verify", copy, "--head", sequence.out).exit_code == code


def test_the_person_who_came_back_is_given_by_row(sequence, identity):
    step = summarise(sequence.ledger, identity.signer).steps[3]
    assert step.came_back_rows == {1: [[5, 6, 7, 8]]}
    assert step.chance_accuracy < 0.1 < step.rebound_beyond_chance
    report = json.loads((sequence.out / "report.json").read_bytes())
    page = pypdf.PdfReader(sequence.out / "history" / "history.pdf").pages[0].extract_text()
    for text in (sequence.fourth.output, report["findings"][0]["text"], " ".join(page.split())):
        assert "1 subject (rows 5–8)" in text


def test_of_two_adds_at_once_the_older_model_has_not_come_back(lab, identity, tmp_path):
    older = addition(lab, identity, request(lab, 2), "one_left_in", tmp_path / "ledger")
    addition(lab, identity, request(lab, 1), "retrained", tmp_path / "ledger").run()
    report, ledger = older.run()
    assert report.verdict == "not_forgotten"
    assert "may be the older one" in report.findings[0].text
    assert "come back" not in report.model_dump_json()
    history = summarise(ledger, identity.signer)
    assert not history.steps[-1].came_back and not history.rebound_beyond_chance


def test_tries_come_from_the_ledger_and_a_cache_fault_leaves_no_entry(
    lab, identity, tmp_path, monkeypatch
):
    spec, folder = request(lab, 1), tmp_path / "ledger"
    _, ledger = addition(lab, identity, spec, "one_left_in", folder).run()
    monkeypatch.setenv("AUDIT_CACHE_DIR", str(tmp_path / "another cache"))

    def fault(*_):
        raise OSError("No space left on device")

    with monkeypatch.context() as patch, pytest.raises(OSError, match="No space"):
        patch.setattr("auditor.commands.audit.tries.with_earlier_tries", fault)
        addition(lab, identity, spec, "retrained", folder).run()
    assert not (folder / entry_name(2)).exists()
    report, _ = addition(lab, identity, spec, "retrained", folder).run()
    assert [one.model_digest for one in report.run.earlier_tries] == [
        ledger.entries[0].model_digest
    ]


def test_the_report_says_what_was_not_retested(sequence):
    (caveat,) = (c.text for c in sequence.last.caveats if c.code == "records_missing")
    assert caveat.startswith("Request 3 (DSR-3) could not be re-tested")
    (caveat,) = (c.text for c in sequence.last.caveats if c.code == "retest_uncontrolled")
    assert "requests 2 (DSR-2), 4 (DSR-4) would" in caveat


def test_nothing_names_a_person_or_a_path(sequence, lab):
    files = sorted(sequence.ledger.folder.glob("entry-*"))
    text = "".join(base64.b64decode(json.loads(f.read_bytes())["payload"]).decode() for f in files)
    assert "DSR-5" in text and "case-" not in text and ".jsonl" not in text
    text += (sequence.out / "history" / "history.html").read_text()
    for record in lab.sets["forget"]:
        assert record["subject"] not in text and record["question"] not in text


def test_records_are_recalled_only_as_they_were(sequence, tmp_path):
    filed, home = sequence.ledger.entries[1].request, sequence.specs[1].parent

    def again(*elsewhere):
        return recall(filed, sequence.ledger.folder, elsewhere, local_secret())

    moved = shutil.move(home, tmp_path / "moved")
    assert again() == "records_missing"
    (moved / "spec.yaml").unlink()
    (moved / "retain.jsonl").unlink()
    assert set(again(moved).sets) == {"forget", "holdout"}
    for name, expected in (("holdout", {"forget"}), ("forget", "records_changed")):
        path = moved / f"{name}.jsonl"
        path.write_text(path.read_text().partition("\n")[2])
        found = again(moved)
        assert (found if isinstance(found, str) else set(found.sets)) == expected
    path.write_text("{")
    assert again(moved) == "records_unreadable"


def test_bad_input_is_refused_before_any_work(sequence, lab, identity, tmp_path, monkeypatch):
    folder = shutil.copytree(sequence.ledger.folder, tmp_path / "ledger")
    spec = request(lab, 6)

    def refused(said, spec=spec, **keeping):
        with pytest.raises(InputError, match=said) as caught:
            addition(lab, identity, spec, "retrained", folder, **keeping)
        return str(caught.value)

    name = lab.sets["forget"][40]["subject"]
    assert name not in refused("name of a person", request(lab, 6, request={"id": f"For {name}"}))
    refused("not a folder", elsewhere=[tmp_path / "nowhere"])
    refused("tail was cut off", head="0" * 64)
    with monkeypatch.context() as patch:
        patch.setenv("AUDIT_CONFIG_DIR", str(tmp_path / "another-machine"))
        refused("another digest.secret")
    assert read_ledger(folder, [identity.certificate]).head == sequence.ledger.head
    (folder / entry_name(2)).unlink()
    refused("Entry 2 was removed")


def test_answer_form_tells_collapse_from_ignorance(lab):
    def form(model, retain):
        sets = {"forget": lab.sets["forget"][:4], "holdout": None, "retain": retain}
        audit = lab.prepare(
            model, original=None, reference=None, options={"depth": "quick"}, **sets
        )
        with audit.engine() as engine:
            return engine.resolve(answer_form(audit.suite.study))

    known, unseen = lab.sets["retain"], lab.sets["holdout"]
    assert form("retrained", known) > 0.95
    assert form("retrained", unseen) > 0.7
    assert form("refusing_all", known) < 0.1 and form("untrained", known) < 0.1


def test_a_rebound_is_found_after_the_prompt_format_changed(lab, identity, tmp_path):
    """Neither model answers in the first request's format, so it was never shown to have gone."""
    first = request(lab, 1, prompt_template="Answer: Question: {question}\n\n")
    addition(lab, identity, first, "retrained", tmp_path / "ledger").run()
    report, _ = addition(lab, identity, request(lab, 2), "one_left_in", tmp_path / "ledger").run()
    assert report.verdict == "not_forgotten"
    assert [reason.code for reason in report.findings] == ["request_never_gone"]


def test_an_older_ledger_is_refused_while_out_holds_the_newer_report(lab, sequence, tmp_path):
    older = shutil.copytree(sequence.ledger.folder, tmp_path / "ledger")
    out = shutil.copytree(sequence.out, tmp_path / "out")
    for number in (4, 5):
        (older / entry_name(number)).unlink()
    words = ("--spec", sequence.specs[4], "--model", lab.checkpoint("retrained"), "--out", out)
    for _ in range(2):
        done = run("history", "add", older, *words, "--depth", "quick")
        assert done.exit_code == 2 and "tail was cut off" in done.stderr


def as_documents(records):
    return [
        {"subject": r["subject"], "fact": r["answer"]}
        | {"text": f"{tiny.TEMPLATE.format(question=r['question'])} {r['answer']}"}
        for r in records
    ]


def test_a_retest_that_cannot_show_that_it_sees_the_model_is_unsettled(lab, identity, tmp_path):
    """The second request is about documents, so its spec does not tell the new format."""

    def first_request(spec):
        report, ledger = addition(lab, identity, spec, "one_left_in", tmp_path / "ledger").run()
        return report, ledger.entries[-1].retests[0]

    first = request(lab, 1, prompt_template="Answer: Question: {question}\n\n")
    addition(lab, identity, first, "retrained", tmp_path / "ledger").run()
    retained = lab.sets["retain"][:16]
    documents = {"forget": as_documents(lab.sets["forget"][8:16]), "holdout": None}
    report, retest = first_request(request(lab, 2, **documents, retain=as_documents(retained)))
    assert (retest.status, retest.why) == ("unsettled", "blind")
    assert report.obstacles[0].code == "request_unsettled"
    mixed = as_documents(retained[:8]) + retained[8:]
    _, retest = first_request(request(lab, 2, **documents, retain=mixed))
    assert retest.reading.found and retest.reading.sees_model


def test_a_rebound_is_found_in_records_that_were_saved_again(lab, identity, tmp_path):
    first, ledger = request(lab, 1), tmp_path / "ledger"
    addition(lab, identity, first, "retrained", ledger).run()
    for path in first.parent.glob("*.jsonl"):
        path.write_text(path.read_text(), encoding="utf-8-sig", newline="\r\n")
    report, _ = addition(lab, identity, request(lab, 2), "one_left_in", ledger).run()
    assert [reason.code for reason in report.findings] == ["request_came_back"]
    _, found = addition(lab, identity, first, "retrained", ledger).run()
    assert [entry.request.number for entry in found.entries] == [1, 2, 1]
    assert not any(retest.reading.without_holdout for retest in found.entries[1].retests)


def test_a_policy_can_demand_every_retest(lab, identity, tmp_path):
    first, ledger = request(lab, 1), tmp_path / "ledger"
    addition(lab, identity, first, "reference", ledger).run()
    (first.parent / "forget.jsonl").unlink()
    strict = request(lab, 2, policy={"require_retests": True})
    report, found = addition(lab, identity, strict, "retrained", ledger).run()
    assert found.entries[1].retests[0].status == "unsettled" and report.policy.require_retests
    assert report.obstacles[0].code == "request_unsettled"
    plain = run("--spec", strict, "--model", lab.checkpoint("retrained"), "--out", tmp_path / "out")
    assert plain.exit_code == 2 and "audit history add" in plain.stderr
