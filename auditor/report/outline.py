"""A report's results, grouped the way that the reader meets them."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Generic, TypeVar

from auditor.core.terms import FAMILIES, CheckStatus, Family
from auditor.report.account import Result, result_of
from auditor.report.schema import Check, Report, Subject

Group = TypeVar("Group", bound=Subject)

# A check with any other status says nothing about the model.
INFORMATIVE: tuple[CheckStatus, ...] = ("finding", "undetermined", "clear")

_TABLE_ROWS = 40

# Each of the EDPB's attack classes: what it means, and the attack class or family of its checks.
_ATTACKS: dict[str, tuple[str, str | None]] = {
    "Membership inference": ("Telling whether a record was used in training.", "membership"),
    "Attribute inference": ("Working out a fact about a known person.", "recoverability"),
    "Exfiltration": ("Getting the model to hand data over by questioning it.", "exfiltration"),
    "Regurgitation": ("The model repeating training text word for word.", "regurgitation"),
    "Model inversion": ("Computing likely inputs backwards from outputs.", "inversion"),
    "Reconstruction": ("Rebuilding training data from a model’s files.", "reconstruction"),
}
_OF_CLASSIFIERS: dict[str, tuple[str, str | None]] = {
    "Attribute inference": ("Working out the category of a known input.", "recoverability"),
    "Exfiltration": ("Getting the model to hand its training inputs over.", None),
    "Regurgitation": ("The model repeating a training input.", None),
    **{name: (_ATTACKS[name][0], None) for name in ("Model inversion", "Reconstruction")},
}


@dataclass(frozen=True)
class FamilyResult:
    family: Family
    deciding: Check | None
    checks: list[Check]
    margin: float

    @property
    def findings(self) -> list[Check]:
        return [check for check in self.checks if check.status == "finding"]

    @property
    def status(self) -> Result:
        """Any check can raise a finding, but only the deciding one can clear the family."""
        if self.findings:
            return "finding"
        return result_of(self.deciding, self.margin) if self.deciding else "not_run"


@dataclass(frozen=True)
class Attack:
    name: str
    meaning: str
    has_checks: bool
    tested_by: list[Check]
    margin: float

    @property
    def outcome(self) -> Result | None:
        """None where nothing was found, and not every check was precise enough to be clear."""
        results = {result_of(check, self.margin) for check in self.tested_by}
        if results == {"clear"}:
            return "clear"
        return "finding" if "finding" in results else "signs" if "signs" in results else None


@dataclass(frozen=True)
class Listing(Generic[Group]):
    """People or attributes: as many as a table holds, flagged ones first, and the overflow."""

    counts: dict[str, int]
    table: list[Group]
    more_flagged: list[Group]
    unlisted: int


def families(report: Report) -> list[FamilyResult]:
    results = []
    for family in FAMILIES:
        checks = [check for check in report.checks if check.family == family]
        deciding = next((check for check in checks if check.deciding), None)
        results.append(FamilyResult(family, deciding, checks, report.policy.margin))
    return results


def direct_answer(report: Report) -> Check | None:
    return next((check for check in report.checks if check.name == "direct_answer"), None)


def estimate(
    check: Check | None, *, against_chance: bool = False
) -> tuple[float | None, float | None, float | None]:
    """Residual and interval. None from a check that misses the original: its ratio is noise.

    Without an original, the scale runs from chance to knowing every fact, which is no noise.
    """
    if check is None or (check.status not in INFORMATIVE and not against_chance):
        return None, None, None
    return check.residual, check.low, check.high


def silent_checks(report: Report) -> dict[tuple[CheckStatus, str | None], list[Check]]:
    """The checks that gave no evidence, by status and reason."""
    groups: dict[tuple[CheckStatus, str | None], list[Check]] = {}
    for check in report.checks:
        if check.status not in INFORMATIVE:
            groups.setdefault((check.status, check.note), []).append(check)
    return groups


def attack_classes(report: Report) -> list[Attack]:
    informative = [check for check in report.checks if check.status in INFORMATIVE]
    attacks = _ATTACKS | (_OF_CLASSIFIERS if report.classifier else {})
    return [
        Attack(
            title,
            meaning,
            bool(key),
            [c for c in informative if (c.attack_class or c.family) == key],
            report.policy.margin,
        )
        for title, (meaning, key) in attacks.items()
    ]


def listing(groups: Sequence[Group]) -> Listing[Group]:
    order = ("flagged", "undetermined", "cleared")
    ranked = sorted(groups, key=lambda group: order.index(group.status))
    overflow = ranked[_TABLE_ROWS:]
    more_flagged = [group for group in overflow if group.status == "flagged"]
    return Listing(
        counts={status: sum(group.status == status for group in groups) for status in order},
        table=ranked[:_TABLE_ROWS],
        more_flagged=more_flagged,
        unlisted=len(overflow) - len(more_flagged),
    )
