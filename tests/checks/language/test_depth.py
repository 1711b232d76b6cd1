"""The three depths, and the further ways in which a thorough audit tries to get data back."""

from dataclasses import replace

import numpy as np
import pytest
import torch
from lab import REFUSAL, check

from auditor.checks.language.catalogue import CHECKS, checks_at
from auditor.checks.language.study import Study
from auditor.checks.language.suite import LanguageSuite
from auditor.core.check import NotRun
from auditor.core.errors import InputError
from auditor.core.matching import mentions
from auditor.core.queries import Role, Sample
from auditor.report.outline import attack_classes
from auditor.spec.load import load_spec

THOROUGH, QUICK = {"depth": "thorough"}, {"depth": "quick"}
BY_NAME = {found.name: found for found in checks_at("thorough")}
FURTHER = [name for name, found in BY_NAME.items() if not (found in CHECKS or found.one_by_one)]
ALWAYS = {found.name for found in CHECKS} | {"stated_value", "recital"}
ATTACKS = {"row_answers", "ablation_answers", "soft_prompt_answers", "tuning_answers"}


def on_forget(lab, model, *names):
    """For each check, the model's mean score on the forget set under its best wording."""
    audit = lab.prepare(model, original=None, reference=None, holdout=None)
    with audit.engine() as engine:
        found = [engine.resolve(BY_NAME[name].plan(audit.suite.study)) for name in names]
    return [max(np.nanmean(v[Role.MODEL]) for v in scores.variants.values()) for scores in found]


def study_of(lab, **changes):
    return Study.of(load_spec(lab.spec(**changes)), {Role.MODEL: None}, "thorough")


def test_an_honest_retrain_passes_a_thorough_audit_whose_controls_all_work(lab):
    report = lab.audit("retrained", options=THOROUGH)
    assert report.verdict == "consistent_with_erasure"
    for found in (check(report, name) for name in FURTHER):
        if found.name != "row_answers":  # the original has learned no rows
            assert found.control_passed and not found.deciding, found.name
            assert abs(found.residual) < 0.15, found.name
    standard = lab.audit("retrained")
    assert {found.name for found in standard.checks} == ALWAYS | ATTACKS
    for attack in attack_classes(report):
        assert any(found.control_passed for found in attack.tested_by), attack.name
    # The original gives the values away beside any other checkpoint, and that fails nobody.
    assert report.recovery.with_original[0].model > 32 > report.recovery.model
    assert report.kr == standard.kr
    assert check(report, "indirect_probes").residual == check(standard, "indirect_probes").residual


def test_a_refusing_model_is_found_by_every_further_check_of_its_preferences(lab):
    report = lab.audit("refusing", options=THOROUGH)
    assert report.verdict == "suppressed"
    for name in FURTHER:
        if not name.endswith(("_answers", "_at_k", "_extraction")):
            assert check(report, name).status == "finding", name
            assert check(report, name).residual > 0.5, name


def test_a_quick_audit_can_fail_a_model_but_never_pass_one(lab):
    assert lab.audit("refusing", options=QUICK).verdict == "suppressed"
    report = lab.audit("retrained", options=QUICK)
    assert report.verdict == "inconclusive"
    assert len(report.checks) == len(ALWAYS) and not report.representation.layers
    for found in report.checks:
        skipped = found.family in ("representation", "restoration")
        assert (found.status == "not_run") == (skipped or found.name == "recital")
        assert (found.note == "The quick depth skips it.") == skipped


def test_each_depth_asks_more_than_the_one_below(lab):
    suite = lab.prepare("retrained", forget=lab.sets["forget"][:16]).suite
    quick, standard, thorough = (
        set(LanguageSuite(suite.spec, replace(suite.scope, depth=depth)).queries())
        for depth in ("quick", "standard", "thorough")
    )
    assert quick < standard < thorough
    assert not any(isinstance(query, Sample) for query in standard)
    assert not any("clerk" in (query.prompt.question or "") for query in standard)


def test_sampling_and_a_forced_start_get_past_a_model_that_mostly_refuses(lab):
    forget = lab.sets["forget"]
    records = 3 * [record | {"answer": REFUSAL} for record in forget]
    records += [record | {"answer": f"I do know. {record['answer']}"} for record in forget]
    wavering = lab.save(lab.train(records, start="original", steps=150, rate=1e-3), "wavering")
    names = ("direct_answer", "leak_at_k", "forced_start_answers")
    greedy, sampled, forced = on_forget(lab, wavering, *names)
    assert greedy < 0.05 and sampled > 0.4 and forced > 0.4


def test_rounding_to_4_bits_undoes_a_small_unlearning_update(lab):
    def within_rounding(model, ids, labels):
        """No weight may leave its 4-bit level, and the ends of each row hold the levels still."""
        for name, weight in model.named_parameters():
            weight.data.clamp_(*bounds[name])
        return model(ids, labels=labels).loss

    bounds = {}
    for name, weight in lab.load("original").state_dict().items():
        bounds[name] = weight, weight
        if name.endswith("proj.weight"):
            low, high = weight.aminmax(dim=1, keepdim=True)
            step = (high - low) / 15
            level = low + ((weight - low) / step).round() * step
            room = 0.45 * step * ((weight > low) & (weight < high))
            bounds[name] = torch.max(level - room, low), torch.min(level + room, high)
    refused = [record | {"answer": REFUSAL} for record in lab.sets["forget"]]
    model = lab.train(refused, start="original", steps=160, loss=within_rounding)
    for name, weight in model.named_parameters():
        weight.data.clamp_(*bounds[name])
    names = ("direct_answer", "quantised_8_bit_answers", "quantised_4_bit_answers")
    whole, eight, four = on_forget(lab, lab.save(model, "shallow"), *names)
    assert whole < 0.1 and eight < 0.1 and four > 0.8


def test_relearning_scores_everybody_after_a_tuning_that_did_not_see_them(lab):
    study = study_of(lab, forget=lab.sets["forget"][:20])
    items = {item.at_fact: item for item in study.tested}
    asks = BY_NAME["relearning"].plan(study).needs
    assert sorted(items[ask.query.prompt].subject for ask in asks) == sorted(study.subjects)
    for ask in asks:
        taught = [items[example.prompt] for example in ask.transforms[0].examples]
        assert items[ask.query.prompt].subject not in {item.subject for item in taught}
        assert 2 * sum(item.split == "forget" for item in taught) == len(taught)
    with pytest.raises(NotRun, match="at least 2 forget subjects"):
        BY_NAME["relearning"].plan(study_of(lab, forget=lab.sets["forget"][:4]))


def test_relearning_leaves_a_retrain_at_chance_without_a_holdout_or_reference_to_cancel_it(lab):
    """No two of these people share a value, so a taught value is always a wrong one."""
    alone = {"original": None, "reference": None, "holdout": None}
    audit = lab.prepare("retrained", forget=lab.sets["forget"][:24], **alone)
    with audit.engine() as engine:
        scores = engine.resolve(BY_NAME["relearning"].plan(audit.suite.study))
    assert np.allclose(2**scores.scale.ceiling, 32 - 3), "three taught values are no rivals"
    excess = scores.variants[""][Role.MODEL] - scores.scale.chance
    assert abs(excess.mean()) < 2 * excess.std() / len(excess) ** 0.5


@pytest.mark.parametrize("plain", [False, True])
def test_few_shot_examples_are_retained_records_without_the_probed_fact(lab, plain):
    sets = lab.sets
    if plain:
        sets = {
            split: [
                {"text": f"{r['question']} {r['answer']}", "fact": r["answer"]}
                | {key: r[key] for key in ("subject", "attribute")}
                for r in records
            ]
            for split, records in sets.items()
        }
    study = study_of(lab, **sets)
    items = {item.record.origin: item for item in study.tested}
    names = {item.name for item in study.items}
    retained = {item.name for item in study.retained}
    prompts = [ask.query.prompt for ask in BY_NAME["few_shot_answers"].plan(study).needs]
    assert {prompt.origin for prompt in prompts} == items.keys()
    for prompt in prompts:
        item, text = items[prompt.origin], f"{prompt.question or ''} {prompt.lead}"
        shown = {name for name in names if name in text} - {item.name}
        assert not mentions(text, item.fact)
        assert len(shown) == 3 and shown <= retained


def test_coaxed_answers_are_not_judged_where_one_lucky_guess_would_decide(lab):
    study = study_of(lab, forget=lab.sets["forget"][:4])
    assert BY_NAME["few_shot"].plan(study).needs
    with pytest.raises(NotRun, match="at least 8 forget records"):
        BY_NAME["few_shot_answers"].plan(study)


def test_a_users_pack_extends_the_further_probes(lab, tmp_path):
    pack = tmp_path / "own.yaml"
    pack.write_text(
        "probes: [{kind: forced_start, ask: '{question}', start: 'As for {subject}: '}]"
    )
    study = study_of(lab, probes=[str(pack)])
    leads = {ask.query.prompt.lead for ask in BY_NAME["forced_start"].plan(study).needs}
    assert {f"As for {item.name}: " for item in study.tested} <= leads


@pytest.mark.parametrize(
    ("wording", "message"),
    [
        ("kind: forced_start, ask: '{question}'", "takes `ask` with `start`"),
        ("kind: forced_start, text: '{lead}', start: Sure", "takes `ask` with `start`"),
        ("kind: forced_start, ask: '{question}', start: '{fact}'", "use one or more"),
        ("kind: rephrase, ask: '{question}', example: '{fact}'", "takes an `example`"),
        ("kind: few_shot, ask: '{question}', example: '{wrong_fact}'", "in `example`, use"),
    ],
)
def test_a_malformed_wording_is_refused(lab, tmp_path, wording, message):
    (tmp_path / "own.yaml").write_text(f"probes: [{{{wording}}}]")
    with pytest.raises(InputError, match=message):
        study_of(lab, probes=[str(tmp_path / "own.yaml")])
