"""The one place that gives a verdict, for audits, imported logs and histories alike."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal, cast, get_args

from auditor.core.terms import Verdict
from auditor.report.schema import Reason, Report, Risk

Failure = Literal["not_forgotten", "damaged", "suppressed"]
"""The gravest comes first."""


@dataclass(frozen=True)
class Finding:
    shows: Failure
    reason: Reason


@dataclass(frozen=True, kw_only=True)
class Grounds:
    findings: Sequence[Finding]
    obstacles: Sequence[Reason]
    earns_a_pass: bool = False
    """Stated apart from the obstacles, so that a reason left unwritten can never mean a pass."""
    suppression_gap: float | None = None

    @classmethod
    def of(cls, report: Report) -> Grounds:
        """Grounds on which the same verdict is reached again."""
        shows = cast(Failure, report.verdict)
        return cls(
            findings=[Finding(shows, reason) for reason in report.findings],
            obstacles=report.obstacles,
            earns_a_pass=report.verdict == "consistent_with_erasure",
            suppression_gap=report.risk.suppression_gap,
        )


@dataclass(frozen=True)
class Decision:
    verdict: Verdict
    risk: Risk
    grounds: Grounds

    @property
    def findings(self) -> list[Reason]:
        return [finding.reason for finding in self.grounds.findings]

    @property
    def obstacles(self) -> list[Reason]:
        return list(self.grounds.obstacles)

    @property
    def keys(self) -> dict[str, Any]:
        """Its part of the report. `sentences.told` words the rest, once all figures are there."""
        names = ("verdict", "risk", "findings", "obstacles")
        return {name: getattr(self, name) for name in names} | {"summary": "", "next_steps": []}


def decide(grounds: Grounds) -> Decision:
    shown = {finding.shows for finding in grounds.findings}
    passes = grounds.earns_a_pass and not (grounds.findings or grounds.obstacles)
    otherwise: Verdict = "consistent_with_erasure" if passes else "inconclusive"
    verdict = next((failure for failure in get_args(Failure) if failure in shown), otherwise)
    risk = Risk(
        level="high" if shown else "low" if passes else "unknown",
        suppression_gap=grounds.suppression_gap,
    )
    return Decision(verdict, risk, grounds)
