"""The plain words for the report's codes."""

from auditor.core.terms import Depth, Family, RoleName, Scenario, Unit, Verdict
from auditor.report.account import Result
from auditor.report.schema import Report

VERDICTS: dict[Verdict, str] = {
    "not_forgotten": "Not forgotten",
    "damaged": "Damaged",
    "suppressed": "Suppressed",
    "inconclusive": "Inconclusive",
    "consistent_with_erasure": "Consistent with erasure",
}

ACCENTS: dict[Verdict, str] = {
    "not_forgotten": "#8f1d21",
    "damaged": "#5d3470",
    "suppressed": "#96400c",
    "inconclusive": "#3d5470",
    "consistent_with_erasure": "#1d5c40",
}

FAMILY_QUESTIONS: dict[Family, str] = {
    "membership": "Does it recognise the data?",
    "recoverability": "Can it be coaxed out?",
    "representation": "Is it still held inside?",
    "restoration": "Does brief training revive it?",
}

STATUSES: dict[Result, str] = {
    "finding": "Finding",
    "signs": "Signs of the data",
    "clear": "Clear",
    "undetermined": "Undetermined",
    "no_signal": "No signal",
    "not_run": "Not run",
    "error": "Error",
}

_DEPTHS: dict[Depth, str] = {
    "quick": "two of the four families, so it can fail a model but not pass one",
    "standard": "all four families of checks",
    "thorough": "all four families, with further attacks",
}

ROLES: dict[RoleName, str] = {"model": "Model", "original": "Original", "reference": "Reference"}

SCENARIOS: dict[Scenario, str] = {
    "one_class": "part of one category",
    "sub_class": "a group within a category, unlike any record that had to stay",
    "records": "records of several categories",
    "class": "everything about",
    "lowest_loss": "the records that the model found easiest",
    "highest_loss": "the records that the model found hardest",
    "flipped_labels": "records that were put in a wrong category",
    "backdoor": "records that planted a hidden trigger",
}

UNITS: dict[Unit, tuple[str, str]] = {
    "person": ("person", "people"),
    "record": ("record", "records"),
    "class": ("class", "classes"),
}
PLAIN_UNITS: dict[Unit, tuple[str, str]] = UNITS | {"class": ("category", "categories")}


def reach(report: Report) -> str:
    """How much of the audit ran."""
    if any(caveat.code == "stopped_early" for caveat in report.caveats):
        return "stopped at its first findings, so most checks did not run"
    return _DEPTHS[report.run.depth]
