"""What to do next, and who does it."""

from __future__ import annotations

from typing import Literal, NamedTuple

from auditor.report import plain
from auditor.report.account import EARLIER, PASS, Account
from auditor.report.schema import Report

_MOST_TASKS = 3
_HOLD = "Keep the request open, and do not approve this model for use."
_LIMIT = "If the model is in use, limit access to it now."
_REDO = (
    "Train the model again without the records, or remove them more thoroughly. Then audit again."
)


class Step(NamedTuple):
    who: Literal["Privacy officer", "Engineer"]
    what: str


def steps(report: Report, account: Account) -> list[Step]:
    if report.verdict == PASS:
        return _after_a_pass(report, account)
    is_back = any(finding.code.startswith(EARLIER) for finding in report.findings)
    officer = [f"{_HOLD} Treat it as still holding the data." if account.is_found else _HOLD]
    officer += ["Reopen the other requests that section 2 names."] * is_back
    officer.append(
        "Tell each person by their due date what is being done, even if it is unfinished."
        + _replies(report)
    )
    engineer = [_LIMIT] * (report.verdict == "not_forgotten" or is_back)
    engineer += [_REDO] * account.is_found
    if is_back:
        engineer.append("Find out whether it was trained on old data, or from an old version.")
    if report.utility.status == "damaged":
        engineer.append("Deliver a model that still knows what it had to keep, and audit that.")
    if report.verdict == "inconclusive":
        tasks = plain.tasks(report)[:_MOST_TASKS]
        engineer += [*tasks, "Audit again. Section 2 has the exact remedies."]
    elif report.imported:
        engineer.append("Audit the new model’s own files, since logs cannot pass it.")
    return [
        *(Step("Privacy officer", what) for what in officer),
        Step("Engineer", " ".join(engineer)),
    ]


def _after_a_pass(report: Report, account: Account) -> list[Step]:
    doubted = "Keep the request open for anybody of whose data there are signs."
    return [
        Step("Engineer", "Confirm that the audited model is the one in use."),
        *[Step("Privacy officer", doubted)] * bool(account.count("signs")),
        Step(
            "Privacy officer",
            "Have the data removed from data sets, backups, logs and earlier versions of the "
            "model. This audit does not cover them.",
        ),
        Step(
            "Privacy officer",
            f"File this report, and answer each person by their due date.{_replies(report)}",
        ),
    ]


def _replies(report: Report) -> str:
    return " Draft replies come with this report." if report.extracts else ""
