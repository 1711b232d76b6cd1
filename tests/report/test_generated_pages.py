"""No page contradicts its figures, on results that the real verdict gives for simulated scores.

Each rule reads the page's words and the report's keys, and nothing of `account`.
AUDIT_TEST_PAGES=1000 tries that many audits.
"""

import os
import re

import numpy as np
import pytest
from officer import JARGON, SHORT, case, extract_of, page_one
from sample_report import sample_report
from simulation import KNOWN, World

from auditor.core.queries import Role
from auditor.report import schema as s
from auditor.report.sentences import told
from auditor.report.wording import FAMILY_QUESTIONS
from auditor.spec.policy import PolicySpec
from auditor.verdict import entries
from auditor.verdict.policy import loose_policy, stated_policy
from auditor.verdict.reasons import Published, decide_on

PASS = "consistent_with_erasure"
AUDITS = int(os.environ.get("AUDIT_TEST_PAGES", 24))


def generated(seed):
    rng = np.random.default_rng(seed)

    def pick(*choices):
        return choices[rng.integers(len(choices))]

    roles = pick(*[tuple(Role)] * 6, (Role.MODEL,), (Role.MODEL, Role.REFERENCE))
    world = World(pick(1, 2, 3, 8), pick(3, 12, 20), pick(2, 8, 12), roles=roles)
    people = world.study.subjects[world.study.is_forget]
    share = [0, 0, 0, rng.random(len(people)) < 0.3, people == 0, 1][seed % 6]
    kept = pick(KNOWN, KNOWN, 1.5, -KNOWN) * share
    policy = pick(*[PolicySpec()] * 3, PolicySpec(margin=0.4, required_families=("membership",)))
    results, _ = world.audit(rng, kept, speaks=pick(True, False), policy=policy)
    utility = sample_report(pick(*[PASS] * 7, "damaged")).utility
    report = sample_report(
        **SHORT,
        **decide_on(results, utility, policy, Published()).keys,
        caveats=[*results.judge.support.caveats, *loose_policy(policy)],
        checks=entries.checks(results),
        subjects=[entries.subject(results, n, case=case(f"C{n}")) for n in range(world.forget)],
        attributes=[],
        disclosure=entries.disclosure(results, len(people)),
        utility=utility,
        policy=stated_policy(policy),
        request=s.Request(),
        checkpoints={role.value: sample_report().checkpoints[role.value] for role in roles},
    )
    return told(report)


def of_page_one(report, text):
    """Each claim that the page makes, with whether the figures bear it out."""
    said, margin, passed = report.disclosure, report.policy.margin, report.verdict == PASS
    flagged = sum(subject.status == "flagged" for subject in report.subjects)
    found = any(finding.code != "damaged" for finding in report.findings)
    main = [c for c in report.checks if c.deciding and c.family in report.policy.required_families]
    is_open = any(check.status == "undetermined" for check in report.checks)
    claims = {
        "no longer states|does not state": said.model == 0,
        "as guessing would": said.model <= (said.reference or 0),
        "still gives the data away": said.model > 0,
        "behaves like one that was never trained": passed,
        "main tests are clear|main tests found no": all(c.status == "clear" for c in main),
        "is hidden in everyday use": found
        and (said.model == 0 or (report.risk.suppression_gap or 0) > 0),
        "All of what the model knew is hidden": said.model == 0,
        "can still be detected|is not gone|affected": found,
        r"\b0 of \d+ flagged": passed,
        "[Nn]o trace|every test": not is_open and not found,
        "could not say either way": is_open,
        "could not tell whether|not settled [A-Z]": not passed,
        "Keep the request open,": not passed,
        "File this report": passed,
        r"−|\b(?!100%)\d{3,}%": False,
    }
    yield from ((words, holds) for words, holds in claims.items() if re.search(words, text))
    yield "the count of what is stated", f"{said.model} of {said.records} record" in text
    if flagged:
        yield "the count of people", f"{flagged} of {len(report.subjects)} flagged" in text
    for most in re.findall(r"at most (\d+)% of the trace remains for each", text, re.IGNORECASE):
        yield "everybody's bound", all(100 * (p.high or 0) <= int(most) for p in report.subjects)
    for check in (check for check in report.checks if check.deciding):
        question = re.escape(FAMILY_QUESTIONS[check.family])
        status, shown = re.search(rf"{question} ([^,]+), ([^.]+)\.", text).groups()
        if status in ("Clear", "Not settled"):
            yield f"{check.family} is not beyond the margin", (check.low or 0) <= margin
        if shown.startswith("avoids"):
            yield f"{check.family} is avoided", check.high < -margin
        for obstacle in (o for o in report.obstacles if f" {check.title}: residual" in o.text):
            is_above = check.high is None or check.high > margin
            yield "the side that is open", ("may be left" in obstacle.text) == is_above
        if status == "Clear":
            yield f"{check.family} is clear", check.status == "clear"
        if ends := re.search(r"\((\d+)% to (\d+)%\)", shown):
            low, high = (int(end) / 100 for end in ends.groups())
            yield "its range", low <= max(check.low, 0) and high >= min(check.high, 1) - 1e-6


def of_an_extract(report, own, text):
    passed = report.verdict == PASS
    is_beyond = own.in_doubt or (own.low or 0) > report.policy.margin
    is_quiet = own.status != "flagged" and not is_beyond
    claims = {
        "never trained on (them|your)": passed and is_quiet,
        "Cleared|both for your records alone": passed and own.status == "cleared",
        "traces of your data": own.status == "flagged" or len(report.subjects) == 1,
        "could not tell whether|too limited": is_quiet and not passed,
        "[Aa]void": own.status == "flagged" or len(report.subjects) == 1,
        "did not pass": bool(report.findings),
        "signs that the model": is_beyond or (own.disclosed > 0 and bool(report.findings)),
        "apart from guessing": is_quiet and not report.findings,
    }
    yield from ((words, holds) for words, holds in claims.items() if re.search(words, text))
    admits = f"right answer for {own.disclosed} of your {len(own.rows)}" in text
    yield "what is stated is admitted", admits == (own.disclosed > 0)
    yield "a flag is admitted", own.status != "flagged" or "traces of your data" in text
    yield "nobody else is named", set(re.findall(r"\bC\d+\b", text)) == {own.case.reference}
    for most in re.findall(r"(?:up to|at most|At most left) (\d+)%", text):
        yield "their bound", is_quiet and 100 * max(own.high or 0, own.bound or 0) <= int(most)


@pytest.mark.slow
def test_no_sentence_contradicts_a_figure():
    verdicts, broken = set(), []
    for seed in range(AUDITS):
        report = generated(seed)
        verdicts.add(report.verdict)
        texts = [page_one(report), *(extract_of(report, own) for own in report.subjects)]
        claims = list(of_page_one(report, texts[0]))
        for own, text in zip(report.subjects, texts[1:], strict=True):
            claims += of_an_extract(report, own, text)
        claims += [(word, False) for text in texts for word in JARGON.findall(text)]
        broken += [(seed, report.verdict, claim) for claim, holds in claims if not holds]
    assert broken == []
    assert len(verdicts) == 5
