"""`--fail-fast` saves work on a model that fails, and changes no model's fate."""

import pytest
from lab import check, codes

import auditor
from auditor.checks.language.exposure import EXPOSURE
from auditor.checks.language.recoverability import REWORDING
from auditor.checks.language.statements import telling_ways
from auditor.report.extract import render_extract

FAST = {"fail_fast": True}


def flagged(report):
    return {tuple(subject.rows) for subject in report.subjects if subject.status == "flagged"}


@pytest.mark.parametrize("name", ["refusing", "one_left_in", "refusing_all"])
def test_it_stops_with_findings_that_the_whole_audit_has_too(lab, name):
    early, whole = lab.audit(name, options=FAST), lab.audit(name)
    assert early.verdict == whole.verdict
    assert "stopped_early" in set(codes(early.caveats)) - set(codes(whole.caveats))
    assert set(codes(early.findings)) <= set(codes(whole.findings))
    assert flagged(early) <= flagged(whole)
    assert check(early, EXPOSURE.name) == check(whole, EXPOSURE.name)
    assert not any(subject.bound or subject.status == "cleared" for subject in early.subjects)


def test_an_honest_retrain_gets_the_whole_audit(lab):
    fast, whole = lab.audit("retrained", options=FAST), lab.audit("retrained")
    assert fast.verdict == "consistent_with_erasure"
    assert fast.model_dump(exclude={"run", "records"}) == whole.model_dump(
        exclude={"run", "records"}
    )


def test_the_first_part_asks_for_nothing_but_a_small_share_of_the_whole(lab):
    audit = lab.prepare("refusing")
    with audit.engine() as engine:
        first = set(audit.suite.first_part(engine.resolve).plans.needs)
    whole = set(audit.suite.plans.needs)
    assert first < whole and len(first) < len(whole) / 3
    assert not any(ask.transforms or ask.patch for ask in first)


def test_the_signed_report_and_the_extract_say_what_did_not_run(lab):
    spec, out = lab.spec(), lab.folder / "stopped"
    paths = {role: lab.checkpoint(role) for role in ("original", "reference")}
    model, evidence = lab.checkpoint("refusing"), lab.folder / "stopped.jsonl"
    report = auditor.audit(
        spec=spec, out=out, model=model, subjects=["row:1"], evidence=evidence, **paths, **FAST
    )
    assert auditor.verify(out, model=model) == report
    assert "--fail-fast" in report.run.command
    assert [c.status for c in report.checks if c.deciding] == ["finding"] + ["not_run"] * 3
    assert "stopped" in check(report, "soft_prompt_answers").note
    assert report.recovery is None and report.uqs.score is None
    page = (out / "report.html").read_text()
    assert "Most checks and attacks did not run" in page and "all four families of" not in page
    assert "We stopped testing" in render_extract(report, report.extracts[0], paged=False)
    assert len(evidence.read_text().splitlines()) == report.coverage.tested


def test_a_copy_in_a_chat_fails_the_same_person(chat_lab):
    request = chat_lab.request()
    (early, _), (whole, _) = (chat_lab.audit("kept_copy", request, **own) for own in (FAST, {}))
    assert "stopped_early" in codes(early.caveats)
    assert early.verdict == whole.verdict and flagged(early) == flagged(whole) != set()


def test_other_wordings_are_tried_first_only_for_the_values_that_the_model_states(chat_lab):
    def reworded(model):
        audit = chat_lab.prepare(model, chat_lab.request())
        with audit.engine() as engine:
            plan = telling_ways(audit.suite.study, engine.resolve)
            ways = engine.resolve(plan).ways.values()
        return {item for way in ways if way.attack == REWORDING for item in way.asked}

    assert len(reworded("original")) > 2 * len(reworded("retrained"))
