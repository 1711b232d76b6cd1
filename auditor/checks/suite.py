"""A kind of audit: what to ask of one kind of model, and what to make of the answers."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from copy import copy
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from typing import Any, ClassVar, Generic, NoReturn, Self, TypeVar

from auditor.checks.attempts import Attempt, queries_in
from auditor.checks.base_study import BaseStudy
from auditor.checks.columns import column_obstacles
from auditor.core.check import Check, NeedsRetrain, NotRun, PutOff, Scores
from auditor.core.errors import InputError
from auditor.core.plans import Need, Plan, Runner
from auditor.core.queries import Query, Role
from auditor.core.terms import Depth, Floats
from auditor.models.hardware import Hardware
from auditor.models.protocol import Shape
from auditor.report import schema
from auditor.spec.load import Spec, Split
from auditor.verdict.outcomes import Judge
from auditor.verdict.results import Results, Scored
from auditor.verdict.support import Declared

S = TypeVar("S", bound=BaseStudy[Any])
R = TypeVar("R", bound=Results)


@dataclass(frozen=True, kw_only=True)
class Scope:
    """What an audit is to cover, besides the spec's records."""

    shapes: dict[Role, Shape]
    depth: Depth = "standard"
    further: tuple[Check, ...] = ()
    """From plug-ins."""
    requesters: Sequence[int] = ()
    """Rows of the forget file for which an extract is wanted."""
    reference_is_base: bool = False
    obstacles: Sequence[schema.Reason] = ()
    """What the audit cannot see."""


@dataclass(frozen=True, kw_only=True)
class Sections:
    """The report's keys that depend on the kind of model."""

    subjects: list[schema.Subject]
    attributes: list[schema.Attribute]
    disclosure: schema.Disclosure
    kr: schema.Kr
    coverage: schema.Coverage | None = None
    recovery: schema.Recovery | None = None
    tofu: schema.Tofu | None = None
    representation: schema.Representation = field(default_factory=schema.Representation)
    classifier: schema.Classifier | None = None


@dataclass(frozen=True)
class Plans:
    checks: dict[Check, Attempt[Scores]]
    baselines: dict[Role, Plan[Floats]]
    metrics: dict[str, Attempt[Any]]

    @property
    def needs(self) -> list[Need]:
        plans: list[Any] = [*self.checks.values(), *self.baselines.values(), *self.metrics.values()]
        return list(dict.fromkeys(need for plan in plans for need in plan.needs))


class Suite(ABC, Generic[S, R]):
    """Making one checks the records against the checkpoints' shapes, and asks nothing."""

    study: S
    subject: ClassVar[str]
    """What it audits, as in "a classifier"."""
    runs_on_ray: ClassVar[bool] = False
    states_values: ClassVar[bool] = False
    """Whether it has `evidence`."""

    def __init__(self, spec: Spec, scope: Scope) -> None:
        self.spec, self.scope = spec, scope

    @classmethod
    def read(cls, spec: Spec) -> Spec:
        """The spec with its records as this kind of model takes them."""
        return spec

    @classmethod
    @abstractmethod
    def backend_options(cls, spec: Spec, hardware: Hardware) -> dict[str, Any]:
        """For its backends, besides the checkpoints and `trust_remote_code`."""

    @abstractmethod
    def checks(self) -> Sequence[Check]:
        """In the report's order."""

    @abstractmethod
    def metrics(self) -> Mapping[str, Callable[[S], Plan[Any]]]:
        """Figures beside the verdict: `retained`, `miau`, `uqs`, `roc`, and any of its own."""

    @abstractmethod
    def baseline(self, role: Role) -> Plan[Floats]:
        """The plain answers from which `results` tells what the inputs can support."""

    @abstractmethod
    def judge(self, declared: Declared, baselines: Mapping[Role, Floats], scored: Scored) -> Judge:
        """With what the inputs can support."""

    @abstractmethod
    def results(
        self, declared: Declared, baselines: Mapping[Role, Floats], scored: Scored, run: Runner
    ) -> R:
        """Every check's outcome, which of them decide, and the suite's own findings."""

    @abstractmethod
    def sections(self, results: R, metrics: Mapping[str, Any]) -> Sections:
        """A metric that has no value is `Absent`."""

    @abstractmethod
    def sizes(self) -> Mapping[Split, tuple[int, int]]:
        """Records and subjects, before any were sampled."""

    @abstractmethod
    def names(self) -> set[str]:
        """The forget subjects' names and ids, which a ledger must not hold."""

    def evidence(self, results: R, run: Runner) -> list[dict[str, Any]]:
        """The lines of `--evidence`."""
        return []

    def obstacles(self) -> list[schema.Reason]:
        """What withholds a pass, whatever the answers. It is a caveat too."""
        return [*self.scope.obstacles, *column_obstacles(self.spec)]

    def first_plans(self, run: Runner) -> Mapping[Check, Callable[[S], Plan[Scores]]]:
        """Cheap checks for `--fail-fast`. No other check may be able to overturn their findings."""
        return {}

    def first_part(self, run: Runner) -> Self | None:
        """The same suite, with all but those checks and the model's utility put off."""
        if not (first := self.first_plans(run)):
            return None
        part, whole = copy(self), self.plans
        part.plans = Plans(
            {check: self._attempt(check, first.get(check, _put_off)) for check in whole.checks},
            whole.baselines,
            dict.fromkeys(whole.metrics, Attempt[Any](_put_off))
            | {"retained": whole.metrics["retained"]},
        )
        return part

    def half_plans(self) -> Mapping[Check, Callable[[S], Plan[Scores]]]:
        """Costly checks with half of their questions, which may be enough to settle them."""
        return {}

    @property
    def halvable(self) -> list[Check]:
        return [check for check in self.half_plans() if self.plans.checks[check].needs]

    def halved(self, checks: Collection[Check]) -> Self:
        """The same suite, with half of the questions of these checks."""
        part, whole, halves = copy(self), self.plans, self.half_plans()
        own = {check: self._attempt(check, halves[check]) for check in checks}
        part.plans = replace(whole, checks=whole.checks | own)
        return part

    def rehearse(self, run: Runner) -> None:
        """Settle whatever is chosen first. The audited model is asked about no record."""
        for check in self.plans.checks:
            if check.rehearsed:
                self.plans.checks[check] = self._attempt(check, partial(check.rehearsed, run=run))

    def queries(self) -> Iterator[Query]:
        return queries_in(self.plans.needs)

    @cached_property
    def plans(self) -> Plans:
        study, checks = self.study, (*self.checks(), *self.scope.further)
        if twice := [name for name, n in Counter(c.name for c in checks).items() if n > 1]:
            raise InputError(
                f"{self.spec.path}: `plugins`: two checks are named {twice[0]}. "
                "Rename the plug-in's."
            )
        return Plans(
            {check: self._attempt(check, check.plan) for check in checks},
            {role: self.baseline(role) for role in study.roles},
            {name: Attempt(partial(plan, study)) for name, plan in self.metrics().items()},
        )

    def _attempt(self, check: Check, plan: Callable[[S], Plan[Scores]]) -> Attempt[Scores]:
        def make() -> Plan[Scores]:
            if not check.runs_at(self.scope.depth):
                raise NotRun(f"The {self.scope.depth} depth skips it.")
            if check.needs_reference and self.scope.reference_is_base:
                raise NeedsRetrain
            return plan(self.study)

        return Attempt(make)


def _put_off(*_: object) -> NoReturn:
    raise PutOff
