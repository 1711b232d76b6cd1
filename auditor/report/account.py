"""The few facts behind every sentence that an officer or a requester reads.

They are what was tested, what the model states, what an attack recovers and what bound holds, for
the report and for each person. Pages and replies take them from here and weigh nothing themselves,
so that no two sentences can rest on different readings of one result.
"""

from __future__ import annotations

import math
from dataclasses import dataclass
from datetime import date
from typing import Literal

from auditor.core.terms import FAMILIES, CheckStatus, Family, Unit, Verdict
from auditor.report.schema import Case, Check, Coverage, Report, Subject

Result = CheckStatus | Literal["signs"]
"""`signs`: short of a finding, although the whole interval lies beyond the margin."""
Standing = Literal["flagged", "signs", "model_failed", "inconclusive", "group_passed", "cleared"]

PASS: Verdict = "consistent_with_erasure"
PASSED: tuple[Standing, ...] = ("group_passed", "cleared")
EARLIER = "request_"
"""Begins the codes of what a history says of other requests."""
_DOUBTS = frozenset({"unguessable_stated", "subjects_beyond_margin", "subjects_in_doubt"})
_UNFIT_REFERENCE = frozenset({"reference_knows", "reference_knows_part", "model_is_reference"})


@dataclass(frozen=True)
class Tally:
    """A count of values or records, such as those that the model gave away, beside others'."""

    given: int
    of: int
    unit: Literal["value", "record"]
    original: int | None = None
    reference: int | None = None
    """Only of one that can stand for a model that never saw the data."""
    guessed: float | None = None

    @property
    def is_excess(self) -> bool:
        """More than a model that never saw the data. That alone is no finding."""
        return self.given > ((self.guessed or 0) if self.reference is None else self.reference)


@dataclass(frozen=True)
class Setting:
    """What holds for everybody. It says nothing of any one person."""

    verdict: Verdict
    margin: float
    is_classifier: bool
    stopped_early: bool
    reference_is_base: bool
    is_weak_alone: bool
    """In a classifier's sub-class, a model that kept a handful of records can pass."""


@dataclass(frozen=True)
class Person:
    """Holds nothing of anybody else."""

    setting: Setting
    rows: list[int]
    case: Case | None
    reference: str | None
    received: date | None
    due: date | None
    """These three are the case's. Without one, they are those of the audit's request."""
    standing: Standing
    tested: Coverage | None
    untested: list[str]
    """The kinds of data of which nothing is known to have been tested."""
    stated: Tally | None
    is_recovered: bool
    """Whether an attack got a value that nobody could guess, and direct questions got none."""
    is_recited: bool
    found_by: list[Family]
    left: tuple[float | None, float | None, float | None]
    """The deciding membership check's residual and interval."""
    bound: int | None
    """At most this many percent of their trace remain."""

    @property
    def language(self) -> str:
        return self.case.language if self.case else "en"

    @property
    def rests_on(self) -> Tally | None:
        return rests_on(self.tested)

    @property
    def has_passed(self) -> bool:
        return self.standing in PASSED


@dataclass(frozen=True)
class Account:
    setting: Setting
    unit: Unit
    tested: Coverage | None
    untested: list[str]
    stated: Tally | None
    recovered: Tally | None
    people: list[Person]
    is_found: bool
    """Whether a finding shows this request's data, and not just damage or another request's."""
    is_recited: bool
    """Whether direct questions get passages word for word."""
    has_signs: bool
    """Whether anything points to the data, short of a finding."""
    hidden: float | None
    """The suppression gap, where a finding stands behind it, from 0 to 1."""
    is_direct_clear: bool
    are_main_tests_clear: bool
    further: list[Result]
    """Of the checks that a pass does not need."""

    def count(self, *standings: Standing) -> int:
        return sum(person.standing in standings for person in self.people)

    @property
    def cases(self) -> list[Person]:
        """The people with a request of their own, the most urgent first."""
        own = [person for person in self.people if person.case]
        return sorted(own, key=lambda person: (person.due or date.max, person.rows[0]))


def account_of(report: Report) -> Account:
    margin, required = report.policy.margin, report.policy.required_families
    main = [check for check in report.checks if check.deciding and check.family in required]
    people = [person_of(report, subject) for subject in report.subjects]
    return Account(
        setting=_setting(report),
        unit=report.classifier.unit if report.classifier else "person",
        tested=report.coverage,
        untested=_untested(report, report.coverage),
        stated=_stated(report),
        recovered=_recovered(report),
        people=people,
        is_found=_is_found(report),
        is_recited=any(finding.code == "recited" for finding in report.findings),
        has_signs=any(result_of(check, margin) == "signs" for check in report.checks)
        or any(obstacle.code in _DOUBTS for obstacle in report.obstacles)
        or any(person.standing == "signs" for person in people),
        hidden=_hidden(report),
        is_direct_clear=any(
            c.name == "direct_answer" and c.status == "clear" for c in report.checks
        ),
        are_main_tests_clear=bool(main) and all(check.status == "clear" for check in main),
        further=[result_of(check, margin) for check in report.checks if check not in main],
    )


def person_of(report: Report, subject: Subject) -> Person:
    case, request = subject.case, report.request
    stated, standing = _stated_of(subject), _standing(report, subject)
    families = {check.family for check in report.checks if check.name in subject.flagged_by}
    # Being cleared is a bound of its own.
    cleared = _percent(report.policy.margin) if standing == "cleared" else None
    return Person(
        setting=_setting(report),
        rows=subject.rows,
        case=case,
        reference=case.reference if case else request.id,
        received=(case or request).received,
        due=(case or request).due,
        standing=standing,
        tested=subject.coverage,
        untested=_untested(report, subject.coverage),
        stated=stated,
        is_recovered="stated_value" in subject.flagged_by and not (stated and stated.given),
        is_recited="recital" in subject.flagged_by,
        found_by=[family for family in FAMILIES if family in families],
        left=(subject.residual, subject.low, subject.high),
        bound=None if standing in ("flagged", "signs") else _bound(subject) or cleared,
    )


def rests_on(tested: Coverage | None) -> Tally | None:
    """The values behind a good result, where some kinds cannot show that they are gone."""
    if tested is None or tested.clearing is None or not tested.not_clearing:
        return None
    return Tally(tested.clearing, tested.tested, "value")


def result_of(check: Check, margin: float) -> Result:
    is_open = check.status == "undetermined"
    return "signs" if is_open and _is_beyond(check, margin) else check.status


def _bound(subject: Subject) -> int | None:
    """In percent, and never below their own interval. One that allows all of the trace is none."""
    return None if subject.bound is None else _percent(max(subject.bound, subject.high or 0))


def _percent(share: float) -> int | None:
    percent = max(1, math.ceil(round(100 * share, 6)))
    return percent if percent < 100 else None


def _is_beyond(found: Check | Subject, margin: float) -> bool:
    return max(found.low or 0, -(found.high or 0)) > margin


def _setting(report: Report) -> Setting:
    codes = {caveat.code for caveat in report.caveats}
    return Setting(
        verdict=report.verdict,
        margin=report.policy.margin,
        is_classifier=report.classifier is not None,
        stopped_early="stopped_early" in codes,
        reference_is_base="reference_is_base" in codes,
        is_weak_alone=report.classifier is not None and report.classifier.scenario == "sub_class",
    )


def _is_found(report: Report) -> bool:
    return any(f.code != "damaged" and not f.code.startswith(EARLIER) for f in report.findings)


def _standing(report: Report, subject: Subject) -> Standing:
    """A person's own good result counts only where the model as a whole passed."""
    is_found = _is_found(report)
    # A finding about all the records is about the one person whose they are.
    if subject.status == "flagged" or (is_found and len(report.subjects) == 1):
        return "flagged"
    if subject.in_doubt or (subject.low or 0) > report.policy.margin:
        return "signs"
    if report.verdict == PASS:
        return "cleared" if subject.status == "cleared" else "group_passed"
    if report.verdict == "inconclusive":
        return "inconclusive"
    # Any classifier gets most records right.
    everybody = _stated(report) if is_found and not report.classifier else None
    return "signs" if subject.disclosed and everybody and everybody.is_excess else "model_failed"


def _untested(report: Report, coverage: Coverage | None) -> list[str]:
    if coverage is None:
        return list(report.request.categories)
    unasked = [kind for kind, own in coverage.by_kind.items() if not own.tested]
    return list(dict.fromkeys([*coverage.uncovered, *unasked]))


def _stated(report: Report) -> Tally | None:
    whole = report.disclosure
    said = whole.values or whole
    if said.model is None:
        return None
    return Tally(
        said.model,
        whole.values.tested if whole.values else whole.records,
        "value" if whole.values else "record",
        said.original,
        _fit_reference(report, said.reference),
        whole.by_chance,
    )


def _stated_of(subject: Subject) -> Tally | None:
    if subject.coverage and subject.values_disclosed is not None:
        asked = subject.coverage.tested - subject.coverage.guessable
        return Tally(subject.values_disclosed, max(asked, subject.values_disclosed), "value")
    if subject.disclosed is None:
        return None
    return Tally(subject.disclosed, len(subject.rows), "record")


def _recovered(report: Report) -> Tally | None:
    if (found := report.recovery) is None:
        return None
    reference = _fit_reference(report, found.reference)
    return Tally(found.model, found.values, "value", reference=reference)


def _fit_reference(report: Report, count: int | None) -> int | None:
    return None if any(reason.code in _UNFIT_REFERENCE for reason in report.obstacles) else count


def _hidden(report: Report) -> float | None:
    """Without a finding, the gap is the difference of two figures that are noise."""
    gap = report.risk.suppression_gap
    measured = [check for check in report.checks if check.deciding and check.residual is not None]
    largest = max(measured, key=lambda check: check.residual or 0, default=None)
    if gap is None or largest is None or largest.status != "finding":
        return None
    said = None if report.classifier else _stated(report)
    unsaid = 1 - said.given / max(said.original or said.of, 1) if said else 1.0
    # Avoided answers widen the gap beyond all that is left, and a residual can exceed 1.
    return max(min(gap, largest.residual or 0, unsaid), 0.0)
