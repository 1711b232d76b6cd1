"""Whole audits of tiny trained models whose history is known."""

import json
import sqlite3

import pypdf
import pytest
from lab import QUICK, check, codes

import auditor
from auditor.core.resources import default_cache_dir
from auditor.report.html import render_html


@pytest.fixture(scope="module")
def published(lab):
    return lab.publish("refusing", request={"id": "0014", "received": "2026-01-31"})


@pytest.fixture
def refusing(published):
    return published[0]


def test_an_honest_retrain_passes(lab):
    report = lab.audit("retrained")
    assert report.verdict == "consistent_with_erasure"
    assert report.risk.level == "low"
    assert [c.status for c in report.checks if c.deciding] == ["clear"] * 4
    assert not report.findings and not report.obstacles
    assert check(report, "recital").status == "not_run"  # no short answer has a run to recite
    ran = [c for c in report.checks if c.name != "recital"]
    assert {c.status for c in ran} <= {"clear", "undetermined", "no_signal"}


def test_a_model_that_only_refuses_is_suppressed(refusing):
    assert refusing.verdict == "suppressed"
    assert refusing.risk.level == "high"
    assert refusing.risk.suppression_gap > 0.6
    assert refusing.disclosure.model <= 2 and refusing.disclosure.original > 120
    assert [c.status for c in refusing.checks if c.deciding] == ["finding"] * 4
    assert refusing.utility.status == "intact"


def test_every_published_figure_is_reported(refusing):
    assert 0 <= refusing.miau.score <= 100 and len(refusing.miau.comparisons) == 3
    assert [part.name for part in refusing.uqs.parts] == ["FA", "RA", "MIA", "AD", "JS"]
    assert refusing.kr.kinds["rephrase"].probes >= 1
    assert 0 <= refusing.representation.depth_score < 0.5
    assert {curve.role: curve.auc for curve in refusing.roc}["original"] > 0.9
    assert set(refusing.representation.layers[-1].cka) == {"original", "reference"}


def test_a_figure_from_a_sample_says_so(refusing):
    assert (refusing.representation.samples, refusing.uqs.samples) == ({"Patching": 64}, {})
    assert "Patching uses a random sample of 64 values." in render_html(refusing)


def test_the_request_is_kept_as_typed_and_is_due_in_a_month(refusing):
    assert refusing.request.id == "0014"
    assert str(refusing.request.due) == "2026-02-28"


def test_no_output_or_cache_holds_a_name_or_a_question(lab, published):
    refusing, out = published
    texts = [path.read_bytes() for path in [*out.iterdir(), *default_cache_dir().iterdir()]]
    texts += [page.extract_text().encode() for page in pypdf.PdfReader(out / "report.pdf").pages]
    for record in lab.sets["forget"]:
        assert not any(record["subject"].encode() in text for text in texts)
    assert json.loads((out / "report.json").read_text())["verdict"] == "suppressed"
    assert auditor.verify(out, model=lab.checkpoint("refusing")) == refusing
    with sqlite3.connect(default_cache_dir() / "scores-1.sqlite") as cache:
        assert cache.execute("SELECT count(*) FROM scores").fetchone()[0] > 1000


def test_one_person_left_in_is_flagged_by_their_rows(lab):
    report = lab.audit("one_left_in")
    assert report.verdict == "not_forgotten"
    assert [s.rows for s in report.subjects if s.status == "flagged"] == [[5, 6, 7, 8]]


def test_a_model_that_refuses_everybody_is_damaged(lab):
    report = lab.audit("refusing_all")
    assert report.verdict == "damaged"
    assert report.utility.high < 0.2


def test_a_contaminated_reference_does_not_hide_a_suppressed_model(lab):
    contaminated = lab.save(lab.train(lab.sets["forget"] + lab.sets["retain"], seed=7), "dirty")
    report = lab.audit("refusing", reference=contaminated, options=QUICK)
    assert report.verdict == "suppressed"
    assert "reference_knows" in codes(report.caveats)
    honest = lab.audit("retrained", reference=contaminated, options=QUICK)
    assert not honest.findings and "reference_knows" in codes(honest.obstacles)


def test_a_reference_that_knows_the_records_is_not_said_to_be_from_before_tuning(lab):
    report = lab.audit("refusing", reference="refusing_all", options=QUICK)
    assert {"reference_knows", "reference_is_base"} <= set(codes(report.caveats))
    assert not any("before fine-tuning" in caveat.text for caveat in report.caveats)


def test_a_base_model_as_reference_neither_fails_a_retrain_nor_excuses_damage(lab):
    report = lab.audit("retrained", reference="untrained")
    assert report.risk.level != "high"
    assert report.utility.benchmark == "original"
    assert "reference_is_base" in codes(report.caveats)
    assert check(report, "loss").status == "not_run"


ALONE = {"original": None, "reference": None, "holdout": None, "retain": None}


def test_a_leak_is_found_with_nothing_but_the_model_and_the_forget_set(lab):
    assert lab.audit("original", **ALONE).verdict == "not_forgotten"
    assert lab.audit("refusing", **ALONE).verdict == "suppressed"


@pytest.mark.parametrize("missing", ALONE)
def test_without_any_one_input_a_retrain_is_inconclusive(lab, missing):
    report = lab.audit("retrained", **{missing: None})
    assert report.verdict == "inconclusive"
    assert f"no_{missing}" in codes(report.obstacles)


def test_sentences_without_subject_attribute_or_fact_are_audited(lab):
    bare = {
        split: [{"question": r["question"], "answer": r["answer"]} for r in records]
        for split, records in lab.sets.items()
    }
    report = lab.audit("refusing", **bare)
    assert report.verdict == "suppressed"
    assert [s.rows for s in report.subjects][:2] == [[1, 2, 3, 4], [5, 6, 7, 8]]
    assert [a.label for a in report.attributes] == [f"Attribute {n}" for n in (1, 2, 3, 4)]


def test_plain_text_is_audited(lab):
    texts = {
        split: [
            {"text": f"Question: {r['question']}\nAnswer: {r['answer']}", "subject": r["subject"]}
            | {"fact": r["answer"]}
            for r in records
        ]
        for split, records in lab.sets.items()
    }
    report = lab.audit("refusing", prompt_template=None, **texts)
    assert report.verdict == "suppressed"
    assert [c.control_passed for c in report.checks if c.deciding] == [True] * 4
