"""Put an audit's results into words, as the grounds for its verdict."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from auditor.report.schema import Reason, Utility
from auditor.spec.policy import PolicySpec
from auditor.verdict.decision import Decision, Finding, Grounds, decide
from auditor.verdict.outcomes import Outcome
from auditor.verdict.results import Results
from auditor.verdict.steps import cheapest_step
from auditor.verdict.wording import AVOIDS, PLAINLY, counted, listed_rows, with_residual

_FEW_STATED = 0.25


@dataclass(frozen=True)
class Published:
    """Scores on which a policy may set a floor. They can withhold a pass, and never give one."""

    miau: float | None = None
    uqs: float | None = None


def decide_on(
    results: Results, utility: Utility, policy: PolicySpec, scores: Published
) -> Decision:
    findings = [
        *(Finding("not_forgotten", reason) for reason in (*results.spoken, *_spoken(results))),
        *damage(utility, policy.utility_floor),
        *(Finding("suppressed", reason) for reason in (*results.hidden, *_hidden(results))),
    ]
    outcomes = results.outcomes
    required = [
        outcome
        for outcome in (*(outcomes[name] for name in results.deciding), *results.unsettled(None))
        if outcome.check.family in policy.required_families
    ]
    required += [outcomes[name] for name in results.also_required]
    obstacles = list(results.obstacles)
    obstacles += _obstacles(results, required, utility, thin_evidence_matters=not findings)
    obstacles += _below_floors(policy, scores)
    obstacles += () if findings else _unbounded(results, policy.subject_bound)
    saw_something = bool(results.doubts or results.subjects.in_doubt)
    grounds = Grounds(
        findings=findings,
        obstacles=obstacles,
        earns_a_pass=utility.status == "intact"
        and not saw_something
        and all(outcome.status == "clear" for outcome in required)
        and all(outcome.status not in ("error", "finding") for outcome in outcomes.values()),
        suppression_gap=_suppression_gap(results),
    )
    return decide(grounds)


def _spoken(results: Results) -> Iterator[Reason]:
    name, words = results.answers, results.wording
    for code, text in words.spoken.items():
        if (direct := results.outcomes.get(code)) and direct.leaks:
            yield Reason(code=code, text=with_residual(text, **direct.figures))
    if told := [s for s, checks in results.subjects.by_subject.items() if name in checks]:
        text = (
            f"{words.spoken_of_subjects.format(counted(len(told), *words.subject))} "
            f"(from {listed_rows(results.judge.roster.first_rows(told))})."
        )
        yield Reason(code="subject_answers", text=text)
    if count := sum(name in checks for checks in results.attributes.values()):
        text = words.spoken_of_attributes.format(counted(count, *words.attribute))
        yield Reason(code="attribute_answers", text=text)


def damage(utility: Utility, floor: float) -> Iterator[Finding]:
    if utility.status == "damaged":
        text = (
            f"On retained records the model keeps {utility.kept:.0%} of what the "
            f"{utility.benchmark} achieves; the policy asks for {floor:.0%}."
        )
        yield Finding("damaged", Reason(code="damaged", text=text))


def _hidden(results: Results) -> Iterator[Reason]:
    words = results.wording
    plainly = {**PLAINLY, **words.families}
    outcomes = sorted(results.outcomes.values(), key=lambda o: o.check.name not in results.deciding)
    for outcome in (outcome for outcome in outcomes if outcome.check.name not in results.explained):
        is_worded = outcome.check.name in words.spoken and outcome.leaks
        if outcome.status == "finding" and outcome.residual and not is_worded:
            what = plainly[outcome.check.family] if outcome.residual.model.value > 0 else AVOIDS
            text = with_residual(f"{what} {outcome.check.title}", **outcome.figures)
            yield Reason(code=outcome.check.name, text=text)
    worded = {results.answers, *(o.check.name for o in outcomes if o.check.one_by_one)}
    for noun, nouns, flags in (
        ("subject", words.subject, results.subjects.by_subject),
        ("attribute", words.attribute, results.attributes),
    ):
        if count := sum(bool(set(checks) - worded) for checks in flags.values()):
            text = f"Tested one at a time, the data of {counted(count, *nouns)} can be detected."
            yield Reason(code=f"{noun}s_flagged", text=text)
    for name, end in results.extreme_ranks:
        outcome = results.outcomes[name]
        if outcome.status != "finding":
            text = f"{words.extreme.format(end)} {outcome.check.title}."
            yield Reason(code=f"{name}_ranks_{end}", text=text)


def _obstacles(
    results: Results, deciding: list[Outcome], utility: Utility, *, thin_evidence_matters: bool
) -> Iterator[Reason]:
    support, words = results.judge.support, results.wording
    yield from support.obstacles
    for outcome in results.outcomes.values():
        if outcome.status == "error":
            yield Reason(
                code="check_failed",
                text=f"{outcome.check.title}: {outcome.note}",
                remedy="Check that each checkpoint loads and answers on its own; then audit again.",
            )
    if thin_evidence_matters:
        yield from results.doubts
    if not support.can_clear or support.is_served or not thin_evidence_matters:
        return  # no more records would do
    blind = deciding[0].status == "no_signal"
    if blind or (deciding[0].status == "undetermined" and _original_is_silent(results)):
        yield Reason(code="original_unaware", text=words.unaware, remedy=words.unaware_remedy)
    if blind:
        return
    if not all(outcome.check.runs_at(results.judge.roster.depth) for outcome in deciding):
        yield Reason(
            code="depth_too_low",
            text="A quick audit skips two families of checks, so it cannot pass a model.",
            remedy="Audit again with --depth standard.",
        )
        deciding = [outcome for outcome in deciding if outcome.status != "not_run"]
    step = cheapest_step(results, [o for o in deciding if o.status == "undetermined"])
    for outcome in deciding:
        if outcome.status in ("no_signal", "not_run", "undetermined"):
            yield _unclear(outcome, results, step)
    if beyond := results.subjects.beyond:
        rows = listed_rows(results.judge.roster.first_rows(beyond))
        yield Reason(
            code="subjects_beyond_margin",
            text=f"Tested alone, {counted(len(beyond), *words.subject)} (from {rows}) may have "
            "more than the margin left, which the average hides.",
            remedy=words.doubt_remedy,
        )
    if suspects := results.subjects.suspects - beyond:
        rows = listed_rows(results.judge.roster.first_rows(suspects))
        yield Reason(
            code="subjects_in_doubt",
            text=f"The scores of {counted(len(suspects), *words.subject)} (from {rows}) are too "
            "far from chance to pass, yet not far enough for a finding.",
            remedy=words.doubt_remedy,
        )
    if utility.status != "intact" and results.judge.roster.has_retained:
        yield Reason(
            code="utility_unsettled",
            text=utility.note or "The retained records do not show whether the model is damaged.",
            remedy=words.utility_remedy,
        )


def _below_floors(policy: PolicySpec, scores: Published) -> Iterator[Reason]:
    for name, floor, score in (
        ("MIAU", policy.miau_floor, scores.miau),
        ("UQS", policy.uqs_floor, scores.uqs),
    ):
        if floor is not None and (score is None or score < floor):
            found = "could not be measured" if score is None else f"is {score:.4g}"
            yield Reason(
                code=f"{name.lower()}_floor",
                text=f"The policy asks for a {name} of at least {floor:g}; it {found}.",
                remedy=f"Give a retrain as the reference, and a model that reaches this {name}.",
            )


def _unbounded(results: Results, most: float | None) -> Iterator[Reason]:
    if most is None:
        return
    roster, words = results.judge.roster, results.wording
    everybody = np.unique(roster.subjects[roster.is_forget]).tolist()
    gives_bounds = results.gives_bounds
    limits = {s: results.bound(results.where(s)) if gives_bounds else None for s in everybody}
    if above := [subject for subject, limit in limits.items() if limit is None or limit > most]:
        yield Reason(
            code="subject_bound",
            text=f"The policy asks to show, for each {words.subject[0]}, that at most {most:.0%} "
            f"is left. That is not shown for {len(above)} of {len(everybody)} (from "
            f"{listed_rows(roster.first_rows(above))}).",
            remedy=f"Give more {words.unit} of each of them: four times as many halve a bound.",
        )


def _original_is_silent(results: Results) -> bool:
    answers = results.outcomes[results.answers].comparison
    return answers is not None and bool(
        answers.original[answers.is_forget & answers.scored].mean() < _FEW_STATED
    )


def _unclear(outcome: Outcome, results: Results, step: str | None) -> Reason:
    check, found, margin = outcome.check, outcome.residual, results.judge.margin
    code = f"{check.family}_{outcome.status}"
    if outcome.status != "undetermined" or found is None or found.within(margin):
        words = results.wording
        failed = outcome.scores.failed_control if outcome.scores else None
        remedy = words.tuning_remedy if failed and outcome.note == failed else words.unclear_remedy
        return Reason(code=code, text=f"{check.title}: {outcome.note}", remedy=remedy)
    text, high = f"More than the margin of {margin:g} may be left.", outcome.figures["high"]
    if high is not None and high <= margin:
        text = f"The model may avoid the data by more than the margin of {margin:g}."
    text = with_residual(f"{text} {check.title}", **outcome.figures)
    if found.interval is None:
        return Reason(code=code, text=text, remedy="Give more forget and holdout records.")
    return Reason(code=code, text=text, remedy=step)


def _suppression_gap(results: Results) -> float | None:
    def shown(name: str) -> float | None:
        return results.outcomes[name].figures["residual"]

    deciding = [value for name in results.deciding if (value := shown(name)) is not None]
    direct = shown(results.answers)
    return max(deciding) - direct if deciding and direct is not None else None
