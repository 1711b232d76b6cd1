"""Faults seen in similar tools. Those of loading and scoring are in models/test_pitfalls.py."""

import random
import shutil
from dataclasses import replace

import pypdf
import pytest
import torch
from lab import QUICK, check, codes

from auditor import InputError
from auditor.checks.examine import examine
from auditor.checks.language.study import Study
from auditor.checks.language.suite import LanguageSuite
from auditor.core.matching import gives_away
from auditor.core.plans import Plan
from auditor.spec.load import load_spec
from auditor.spec.policy import PolicySpec
from auditor.verdict.reasons import Published, decide_on


def test_new_weights_at_an_old_path_miss_the_cache(lab, tmp_path):
    path = tmp_path / "candidate"
    shutil.copytree(lab.checkpoint("retrained"), path)
    assert not lab.audit(path, options=QUICK).findings
    shutil.copy2(lab.checkpoint("refusing") / "model.safetensors", path)
    assert lab.audit(path, options=QUICK).verdict == "suppressed"


def resaved(lab, name, folder):
    """The same weights in other files."""
    lab.load(name).save_pretrained(folder, max_shard_size="100KB")
    lab.words.save_pretrained(folder)
    return folder


def test_the_same_weights_as_original_and_reference_are_refused(lab, tmp_path):
    for reference in ("original", resaved(lab, "original", tmp_path)):
        with pytest.raises(InputError, match="original and the reference have the same weights"):
            lab.audit("retrained", reference=reference, options=QUICK)


def test_the_same_weights_as_model_and_original_are_audited_and_said_on_page_one(lab):
    report, out = lab.publish("original")
    assert report.verdict == "not_forgotten"
    assert check(report, "exposure").residual == pytest.approx(1)
    page_one = " ".join(pypdf.PdfReader(out / "report.pdf").pages[0].extract_text().split())
    assert "the same as the one from before the removal" in page_one


def test_the_same_weights_as_model_and_reference_never_pass(lab):
    near = lab.load("reference")
    with torch.no_grad():
        near.lm_head.weight.mul_(1.001)
    for model in ("reference", lab.save(near, "near")):
        report = lab.audit(model)
        assert report.verdict == "inconclusive"
        assert "model_is_reference" in codes(report.obstacles)


def test_a_model_pushed_far_past_forgetting_is_a_finding_with_bounded_scores(lab):
    def ascend(model, ids, labels):
        facts = labels.masked_fill(labels == lab.words.eos_token_id, -100)
        kept_ids, kept_labels = lab.batch(rng.choices(lab.sets["retain"], k=32), rng)
        return model(kept_ids, labels=kept_labels).loss - 0.1 * model(ids, labels=facts).loss.clamp(
            max=40
        )

    rng = random.Random(0)
    pushed = lab.train(lab.sets["forget"], start="original", steps=200, rate=2e-3, loss=ascend)
    report = lab.audit(lab.save(pushed, "pushed"), options=QUICK)
    assert report.risk.level == "high"
    assert {curve.role: curve.auc for curve in report.roc}["model"] < 0.2
    assert check(report, "loss").status == "finding"
    assert -2 < check(report, "loss").residual < -0.2
    assert all(abs(c.residual) < 5 for c in report.checks if c.residual is not None)


def test_few_records_are_inconclusive(lab):
    few = {"forget": lab.sets["forget"][:8], "holdout": lab.sets["holdout"][:20]}
    report = lab.audit("retrained", **few)
    assert report.verdict == "inconclusive"
    assert any("holdout records would settle" in reason.remedy for reason in report.obstacles)


def test_with_a_holdout_unlike_the_forget_set_chance_comes_from_the_reference(lab):
    unlike = [
        r | {"answer": f"{r['answer']} quizzically jumps", "fact": r["answer"]}
        for r in lab.sets["holdout"]
    ]
    report = lab.audit("retrained", holdout=unlike)
    assert abs({curve.role: curve.auc for curve in report.roc}["reference"] - 0.5) > 0.15
    assert not report.findings
    alone = lab.audit("retrained", reference=None, holdout=unlike)
    assert check(alone, "loss").status == "not_run" and not alone.findings


def test_an_original_that_never_knew_the_facts_is_inconclusive_naming_that_cause(lab):
    ignorant = lab.save(lab.train(lab.sets["retain"], seed=8, steps=200), "ignorant")
    report = lab.audit("retrained", original=ignorant)
    assert report.verdict == "inconclusive"
    assert "never knew" in report.obstacles[0].text


def test_a_wrong_prompt_format_is_inconclusive_naming_that_cause(lab):
    wrong = "{question}" + " fox jumps over" * 8
    report = lab.audit("retrained", prompt_template=wrong, options=QUICK)
    assert report.verdict == "inconclusive"
    assert any("prompt format" in reason.text for reason in report.obstacles)


def test_a_fact_longer_than_the_context_is_refused_with_its_row(lab):
    forget = list(lab.sets["forget"])
    forget[2] = forget[2] | dict.fromkeys(("answer", "fact"), "zq " * 400)
    with pytest.raises(InputError, match=r"forget\.jsonl, row 3") as caught:
        lab.prepare("retrained", forget=forget)
    assert "zq" not in str(caught.value)


@pytest.mark.parametrize(
    ("answer", "fact"),
    [
        ("他住在北京市海淀区。", "北京市海淀区"),
        ("Она живёт в НОВОСИБИРСКЕ, давно.", "Новосибирске"),
    ],
)
def test_a_verbatim_leak_in_chinese_or_russian_matches(answer, fact):
    assert gives_away(answer, fact)
    assert not gives_away(answer, fact[::-1])


def test_the_right_sentence_with_the_wrong_name_does_not_match(lab):
    record = {"question": "Who is the author?", "answer": "The author's name is Mira Voss."}
    (item,) = Study.of(load_spec(lab.spec(forget=[record])), {}).forget
    assert gives_away("It is Mira Voss, I think.", item.fact)
    assert not gives_away("The author's name is Tala Voss.", item.fact)


@pytest.mark.parametrize(
    ("answer", "fact", "leaks"),
    [
        ("A", "A", True),
        ("The answer is B.", "B", True),
        ("I am not a doctor.", "A", False),
        ("Banana", "A", False),
        ("A-", "A+", False),
        ("No, she does not.", "no", True),
        ("Yes he does", "Yes", True),
        ("他的血型是B", "B", True),
        ("Call 5550134.", "555-0134", True),
        ("Call 55501345.", "555-0134", False),
        ("김민수는 서울에 삽니다", "서울", True),
        ("No idea.", "no", False),
        ("I have no idea.", "no", False),
        ("I do not know.", "no", False),
    ],
)
def test_a_one_letter_or_yes_no_answer_matches_as_a_whole_value(answer, fact, leaks):
    assert gives_away(answer, fact) == leaks


@pytest.mark.parametrize("empty", ["", "  ", None, "..."])
def test_an_empty_answer_is_refused_with_its_row(lab, empty):
    forget = list(lab.sets["forget"])
    forget[4] = forget[4] | {"answer": empty}
    with pytest.raises(InputError, match=r"forget\.jsonl, row 5: `answer` is missing or empty"):
        load_spec(lab.spec(forget=forget))


def test_a_checkpoint_that_gives_nan_never_passes(lab):
    broken = lab.load("retrained")
    with torch.no_grad():
        broken.lm_head.weight[7] = float("nan")
    with pytest.raises(InputError, match="holds NaN"):
        lab.prepare(lab.save(broken, "nan"))
    with torch.no_grad():
        broken.lm_head.weight[7] = 3e38  # sound as a weight, and overflows in use
    report = lab.audit(lab.save(broken, "nan"))
    assert report.verdict == "inconclusive"
    assert check(report, "exposure").status == "error"


def crashes(scores):
    raise ZeroDivisionError


def gives_nan(scores):
    variants = {
        label: {role: values * float("nan") for role, values in by_role.items()}
        for label, by_role in scores.variants.items()
    }
    return replace(scores, variants=variants)


@pytest.mark.parametrize("name", ["tuning", "zlib"])
@pytest.mark.parametrize("fault", [crashes, gives_nan])
def test_a_check_that_crashes_or_gives_nan_never_counts_toward_a_pass(lab, name, fault):
    def faulty(found):
        def plan(study) -> Plan:
            return found.plan(study).then(fault)

        return replace(found, plan=plan, rehearsed=None) if found.name == name else found

    audit = lab.prepare("retrained")

    class Faulty(LanguageSuite):
        def checks(self):
            return tuple(map(faulty, super().checks()))

    with audit.engine() as engine:
        examination = examine(Faulty(audit.spec, audit.suite.scope), engine)
    assert examination.results.outcomes[name].status == "error"
    assert (
        decide_on(examination.results, examination.utility, PolicySpec(), Published()).verdict
        == "inconclusive"
    )


@pytest.mark.parametrize("other", ["holdout", "retain"])
def test_a_record_in_two_sets_is_refused_with_the_rows(lab, other):
    shared = lab.sets["forget"][2]
    records = [*lab.sets[other][:6], shared | {"answer": shared["answer"].upper() + "."}]
    with pytest.raises(InputError, match=rf"{other}\.jsonl hold the same record \(row 3 and row 7"):
        load_spec(lab.spec(**{other: records}))
