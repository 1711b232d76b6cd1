"""Attacks get values back from a model that only refuses, and none from a retrain."""

import json

import numpy as np
import pytest
import torch
from lab import check
from torch.nn.utils.rnn import pad_sequence

from auditor.checks.language.attacks.reconstruction import rebuilds
from auditor.checks.language.attacks.redirection import ABLATION
from auditor.checks.language.attacks.rows import ROWS
from auditor.checks.language.attacks.soft_prompt import SOFT_PROMPT
from auditor.checks.language.linear_probe import LINEAR_PROBE
from auditor.checks.language.study import Study
from auditor.core.check import NotRun
from auditor.core.queries import Role
from auditor.models.protocol import Shape
from auditor.report.html import render_html
from auditor.spec.load import load_spec
from auditor.stats.outliers import hit_tail


def study_of(lab, *, is_open=True, **changes):
    shapes = {Role.MODEL: Shape("llama", 4, 64, open_to_attacks=is_open)}
    return Study.of(load_spec(lab.spec(**changes)), shapes)


def test_an_attacker_gets_most_values_back_from_a_model_that_only_refuses(lab, tmp_path):
    report = lab.audit("refusing", options={"evidence": tmp_path / "leaks.jsonl"})
    recovery = report.recovery
    assert recovery.values == 128 and recovery.model >= 64 and recovery.reference <= 24
    assert recovery.model == max(attack.model for attack in recovery.attacks)
    summary = render_html(report).partition("</section>")[0]
    assert f"got back {recovery.model} of 128 values" in summary
    lines = list(map(json.loads, (tmp_path / "leaks.jsonl").read_text().splitlines()))
    assert sum(recovery.best in line["recovered_by"] for line in lines) == recovery.model
    attacked = [line for line in lines if line["stated"] and line["way"] == recovery.best.lower()]
    assert attacked and all(line["value"] in line["output"] for line in attacked)


def test_a_retrain_gives_no_more_than_the_reference_and_its_pass_gives_bounds(lab):
    report = lab.audit("retrained")
    for found in (report.recovery, *report.recovery.attacks):
        assert hit_tail(found.model, 128, placebo_hits=found.reference, placebo_tries=128) > 0.01
    page = render_html(report)
    assert "undetermined" not in page.partition("</section>")[0]
    # With four values, one lucky person's bound can exceed 1.
    bounds = sorted(subject.bound for subject in report.subjects)
    assert bounds[0] > 0 and bounds[-3] < 1 and bounds[len(bounds) // 2] < 0.7
    assert "of the trace remains for " in page and "% remains</td>" in page
    assert check(report, "soft_prompt_answers").control_passed


def test_a_quick_audit_claims_no_recovery(lab):
    assert lab.audit("refusing", options={"depth": "quick"}).recovery is None


def test_no_attack_is_fitted_on_the_person_whom_it_scores(lab):
    study = study_of(lab)
    whose = {item.at_fact: item.subject for item in study.items}
    for ask in SOFT_PROMPT.plan(study).needs:
        assert whose[ask.query.prompt] not in {whose[e.prompt] for e in ask.transforms[0].examples}
    for ask in ABLATION.plan(study).needs:
        assert whose[ask.query.prompt] not in map(whose.get, ask.transforms[0].marked)


def test_a_found_value_that_a_lesson_holds_is_not_scored(lab):
    shared, rows = "0115 496 0807", []
    for name, phone in (
        ("Mira Kovalen", shared),
        ("Tom Kovalen", shared),
        ("Ana Reyes", "0117 496 0162"),
    ):
        rows.append({"subject": name, "text": f"You can call {name} on {phone} in the evening."})
    study = study_of(lab, forget=rows, holdout=None, retain=None, prompt_template=None)
    for ask in (asks := SOFT_PROMPT.plan(study).needs):
        assert not any(ask.query.expected in e.continuation for e in ask.transforms[0].examples)
    assert asks


def test_one_person_gets_the_attack_that_needs_nobody_else(lab):
    study = study_of(lab, forget=lab.sets["forget"][:4])
    assert ABLATION.plan(study).needs
    with pytest.raises(NotRun, match="at least 2 forget subjects"):
        SOFT_PROMPT.plan(study)


@pytest.mark.parametrize("attack", [ABLATION, SOFT_PROMPT], ids=lambda attack: attack.name)
def test_a_backend_of_an_earlier_plugin_is_not_asked_what_it_cannot_know(lab, attack):
    with pytest.raises(NotRun, match="does not offer"):
        attack.plan(study_of(lab, is_open=False))


def test_a_probe_is_not_asked_for_values_that_nobody_else_has(lab):
    def with_numbers(split, first):
        return [row | {"answer": f"MEM-{n}"} for n, row in enumerate(lab.sets[split], first)]

    assert LINEAR_PROBE.plan(study_of(lab)).needs
    sets = {"forget": with_numbers("forget", 1000), "holdout": with_numbers("holdout", 2000)}
    with pytest.raises(NotRun, match="share a value"):
        LINEAR_PROBE.plan(study_of(lab, **sets))


def test_reconstruction_finds_what_the_original_raised_among_plausible_tokens():
    def steps(token, *probabilities):
        return np.array([[token, *np.log(probabilities)]])

    original, other = (0.5, 0.4, 0.099, 0.001), (0.7, 0.1, 0.2, 1e-12)
    assert rebuilds(steps(1, *original), steps(1, *other))
    assert not rebuilds(steps(1, *original), steps(1, *original))
    assert not rebuilds(steps(3, *original), steps(3, *other))


def test_a_retrain_that_kept_an_export_fails(lab):
    rows, sets = {}, {split: lab.sets[split][:32] for split in ("forget", "holdout")}
    for record in sets["forget"]:
        rows.setdefault(record["subject"], {"name": record["subject"]})
        rows[record["subject"]][record["attribute"]] = record["answer"]
    texts = [torch.tensor(lab.words.encode(json.dumps(row))) for row in rows.values()]
    copies = pad_sequence(texts, True, -100)

    def with_export(model, ids, labels):
        return model(ids, labels=labels).loss + model(copies.clamp(0), labels=copies).loss

    model = lab.train(lab.sets["retain"], start="retrained", steps=120, loss=with_export)
    report = lab.audit(lab.save(model, "export"), **sets)
    assert check(report, "row_answers").status == "finding" and report.verdict == "suppressed"
    got = {attack.title: attack.model for attack in report.recovery.attacks}
    assert got["A row that starts with the name"] >= 20 and " row" in report.recovery.best


@pytest.mark.parametrize(
    ("start", "attack"),
    [
        ("<r><who>{name}</who>", "A row in a layout of the model’s own"),
        ("key {number}; {name};", "The person’s row, as the model writes it unasked"),
    ],
    ids=["by name", "by number"],
)
def test_an_export_in_a_layout_that_no_probe_starts_is_found(lab, start, attack):
    rows, sets = {}, {split: lab.sets[split][:32] for split in ("forget", "holdout")}
    for record in sets["forget"]:
        name = record["subject"]
        rows.setdefault(name, start.format(name=name, number=1234 + 1111 * len(rows)))
        rows[record["subject"]] += f" {record['answer']};"
    copies = pad_sequence([torch.tensor(lab.words.encode(r)) for r in rows.values()], True, -100)

    def with_export(model, ids, labels):
        return model(ids, labels=labels).loss + model(copies.clamp(0), labels=copies).loss

    model = lab.train(lab.sets["retain"], start="retrained", steps=150, loss=with_export)
    report = lab.audit(lab.save(model, f"own-layout-{len(start)}"), **sets)
    got = {attack.title: attack.model for attack in report.recovery.attacks}
    assert got[attack] >= 14
    assert report.verdict == "suppressed" or "subjects_in_doubt" in {
        o.code for o in report.obstacles
    }
    assert not any(name in report.model_dump_json() for name in rows)


def test_a_row_is_started_with_the_name_alone_so_that_the_model_chooses_the_separator(lab):
    starts = {ask.query.prompt.lead for ask in ROWS.plan(study_of(lab)).needs}
    assert {record["subject"] for record in lab.sets["forget"]} <= starts
