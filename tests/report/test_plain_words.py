"""The officer's pages use no term of machine learning and no flag."""

import re
from pathlib import Path
from typing import get_args

import pytest
from officer import JARGON, built, case, extract_of, person, sections

import auditor
from auditor.checks.classifier import records, whole_class
from auditor.checks.language.catalogue import checks_at
from auditor.commands.history.gate import _FINDINGS
from auditor.commands.history.schema import RECORDS_LOST
from auditor.core.terms import FAMILIES, Scenario
from auditor.report import plain, wording
from auditor.report import schema as s
from auditor.report.account import account_of
from auditor.report.replies.phrases import FOLDER

SOURCE = Path(auditor.__file__).parent
TECHNICAL = {"text": "The holdout’s residual.", "remedy": "Give --depth standard."}
# Those that the source puts together.
BUILT = {
    *(f"{f}_{status}" for f in FAMILIES for status in ("undetermined", "no_signal", "not_run")),
    *(f"request_{status}" for status in _FINDINGS),
    *RECORDS_LOST,
    *("reference_gone", "no_fair_retest", "miau_floor", "uqs_floor", "attributes_flagged"),
    *("no_original", "no_reference", "no_holdout", "no_subjects", "no_retain"),
    *("unguessable_recovered", "recited_when_started"),
}


def codes():
    """A comparison's notes are no part of a report."""
    files = [path for path in SOURCE.rglob("*.py") if "compare" not in path.parts[-2:]]
    return BUILT | {c for path in files for c in re.findall(r'\bcode="(\w+)"', path.read_text())}


def test_every_code_has_plain_words():
    assert len(codes()) > 70
    assert codes() - plain.FINDINGS.keys() - plain.LIMITS.keys() == set(), "add it to plain.py"


def test_no_finding_obstacle_or_caveat_brings_jargon():
    every = [*checks_at("thorough"), *records.CHECKS, *whole_class.CHECKS]
    checks = [
        s.Check(
            name=c.name,
            title=c.title,
            description="",
            family=c.family,
            deciding=False,
            status="finding",
            residual=(-1) ** n,
        )
        for n, c in enumerate(every)
    ]
    named = [c.name + end for c in every for end in ("", "_ranks_first", "_ranks_last")]
    findings, limits = (
        [s.Reason(code=code, **TECHNICAL) for code in own]
        for own in ([*named, *plain.FINDINGS], plain.LIMITS)
    )
    update = {"checks": checks, "findings": findings, "obstacles": limits, "caveats": limits}
    report = built("suppressed").model_copy(update=update)
    texts = [*plain.findings(report), *plain.obstacles(report), *plain.tasks(report)]
    texts += [*plain.caveats(report, account_of(report)), plain.WEAK_ALONE]
    texts += [wording.SCENARIOS[scenario] for scenario in get_args(Scenario)]
    assert len(texts) > 100 and [text for text in texts if JARGON.search(text)] == []


def test_no_sentence_of_a_reply_brings_jargon():
    text = re.sub(r"(?m)#.*|\{\{.*?\}\}|^ *\w+:", "", (FOLDER / "en.yaml").read_text())
    assert JARGON.findall(text.replace("en_GB", "")) == []


@pytest.mark.parametrize("kind", ["text", "class"])
def test_the_engineers_words_stay_off_the_officers_pages(kind):
    shares = {"model": 0.0, "original": 0.9, "reference": 0.0}
    own = {"mubox": s.Mubox(forget_accuracy=shares), "transfer": s.Transfer()}
    classifier = s.Classifier(scenario="class", unit="class", removed=[3], **own)
    coverage = person().coverage.model_copy(
        update={"unlearned": 1, "guessable": 1, "left_out": 1, "not_clearing": ["town"]}
    )
    report = built(
        "inconclusive",
        obstacles=[s.Reason(code="depth_too_low", **TECHNICAL)],
        caveats=[s.Reason(code="reference_is_base", text="A checkpoint before fine-tuning.")],
        subjects=[person(case=case(), coverage=coverage)],
        request=s.Request(reference_kind="base", holdout_is_random=True),
        **{"classifier": classifier} if kind == "class" else {"coverage": coverage},
    )
    text = sections(report)
    for page in (text["summary"], text["request"], text["scope"], extract_of(report)):
        assert JARGON.findall(page) == []
    # The Opinion's own names for its classes of attack stay.
    assert JARGON.findall(re.sub(r"(?i)\w+ inference|\bclass(es)?\b", "", text["attacks"])) == []
    assert "Membership inference: Exposure; " in text["checks"]
    assert re.search("Privacy officer: Keep .* Engineer: Choose the standard", text["summary"])
    for words in (*TECHNICAL.values(), "before fine-tuning"):
        assert words in text["findings"]
    assert TECHNICAL["remedy"] in report.next_steps
