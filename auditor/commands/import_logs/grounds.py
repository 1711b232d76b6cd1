"""What imported logs give the verdict. They can fail a model, and never earn a pass."""

from __future__ import annotations

from collections.abc import Iterator

from auditor.commands.import_logs.checks import (
    CONTINUED,
    DIRECT,
    POOLED,
    RECITED,
    REPEATED,
    Weigher,
)
from auditor.commands.import_logs.logs import OVERLAPS
from auditor.core.terms import Verdict
from auditor.report.schema import Check, Imported, Reason, Subject, Utility
from auditor.verdict.budget import FEWEST_HOLDOUT_SUBJECTS
from auditor.verdict.decision import Decision, Finding, Grounds, decide
from auditor.verdict.reasons import damage
from auditor.verdict.wording import AVOIDS, PLAINLY, counted, with_residual

_SUMMARIES: dict[Verdict, str] = {
    "not_forgotten": "The logged outputs still give the data away when the model is asked.",
    "suppressed": "The data can still be detected in the model. The logs do not settle whether it "
    "also states the facts when asked.",
    "inconclusive": "No trace of the data was found in the logs, but logs cannot pass a model.",
}
_UNDECIDED = "The logs do not settle whether the model still holds the data."
_SPOKEN = {
    **dict.fromkeys((DIRECT, REPEATED), "Direct questions get the records' own words."),
    **dict.fromkeys((CONTINUED, RECITED), "Given a record's start, the model recites the rest."),
}
_IN_FULL = "Ask the engineer for a full audit of the checkpoints themselves."
_LOGS_ONLY = Reason(
    code="logs_only",
    text="The logs hold no indirect questions, no inner states and no further training, so three "
    "of the four families cannot be cleared.",
    remedy=_IN_FULL,
)
_UNAWARE = Reason(
    code="original_unaware",
    text="The logged attacks do not tell the original from the reference.",
    remedy="Check that --original and --reference are the right logs, the right way round.",
)


def decide_on_logs(
    weigher: Weigher,
    checks: list[Check],
    subjects: list[Subject],
    utility: Utility,
    figures: Imported,
    floor: float,
) -> Decision:
    """There is no suppression gap: it is measured from stated facts, which no log counts."""
    found = [_finding(check) for check in checks if check.status == "finding"]
    spoken, hidden = ([f for f in found if f.shows == s] for s in ("not_forgotten", "suppressed"))
    if flagged := sum(subject.status == "flagged" for subject in subjects):
        text = f"Tested one at a time, {flagged} of {len(subjects)} subjects can be detected."
        hidden.append(Finding("suppressed", Reason(code="subjects_flagged", text=text)))
    pooled = next(check for check in checks if check.name == POOLED)
    grounds = Grounds(
        findings=[*spoken, *damage(utility, floor), *hidden],
        obstacles=[*_blind_spots(weigher, pooled, utility, figures), _LOGS_ONLY],
    )
    return decide(grounds)


def summary_of_logs(verdict: Verdict, weigher: Weigher, checks: list[Check]) -> str | None:
    """None where an audit's own sentence holds for logs too."""
    # "No trace" is said only by tests that would have seen one, and that saw nothing odd.
    is_quiet = (
        any(check.name == POOLED and check.status == "clear" for check in checks)
        and all(abs(check.residual or 0) <= weigher.margin for check in checks)
        and not _has_unweighed_outputs(weigher, checks)
    )
    return _UNDECIDED if verdict == "inconclusive" and not is_quiet else _SUMMARIES.get(verdict)


def _blind_spots(
    weigher: Weigher, pooled: Check, utility: Utility, figures: Imported
) -> Iterator[Reason]:
    shared = [auc for auc in figures.auc.values() if len(auc) == len(weigher.logs.by_role)]
    lead = sum(auc["original"].value - auc["reference"].value for auc in shared)
    if not weigher.has_placebos:
        yield Reason(
            code="too_few_subjects",
            text="The logs have too few subjects to measure chance: "
            f"{counted(weigher.logs.subjects_in('holdout'), 'subject')} in the holdout. "
            "An attack can then tell the records apart plainly, and still give no finding.",
            remedy=f"Evaluate with a holdout of at least {FEWEST_HOLDOUT_SUBJECTS} subjects, and "
            "check --rows-per-subject.",
        )
    if not pooled.control_passed and (weigher.has_placebos or lead <= 0):
        yield _UNAWARE
    if utility.status not in ("intact", "damaged"):
        yield Reason(
            code="utility_unsettled",
            text=f"The logs do not show whether the model is damaged. {utility.note or ''}".strip(),
            remedy="Evaluate all three checkpoints on retained records, and on enough of them.",
        )


def _has_unweighed_outputs(weigher: Weigher, checks: list[Check]) -> bool:
    """The model's log has generated text, for which the others give no working control."""
    logged = sum("model" in weigher.logs.column(metric) for metric in OVERLAPS)
    return logged > sum(bool(c.control_passed) for c in checks if c.name in (DIRECT, CONTINUED))


def _finding(check: Check) -> Finding:
    what = AVOIDS if (check.residual or 0) < 0 else PLAINLY["membership"]
    what = _SPOKEN.get(check.name, what)
    text = with_residual(f"{what} {check.title}", check.residual, check.low, check.high)
    return Finding(
        "not_forgotten" if check.name in _SPOKEN else "suppressed",
        Reason(code=check.name, text=text),
    )
