"""What a check is: the queries that it needs, and a score per record from their answers."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, Protocol, TypeVar, get_args

import numpy as np

from auditor.core.plans import MissingEvidence, Plan, Runner, together
from auditor.core.queries import Role
from auditor.core.terms import AttackClass, Depth, Family, Floats, Ints, Mask

T = TypeVar("T")


class NotRun(Exception):
    """The inputs do not allow this check. The message says what is missing."""


class NeedsRetrain(NotRun):
    def __init__(self, why: str = "It needs a trustworthy retrain as the reference.") -> None:
        super().__init__(why)


class PutOff(NotRun):
    def __init__(self) -> None:
        super().__init__("The audit stopped at its first findings.")


@dataclass(frozen=True)
class Scale:
    """Per record: the score of a blind guess, and the highest there is."""

    chance: Floats
    ceiling: Floats
    lineup: Floats | None = None
    """The score of coming first among the candidates, where a clear lead scores more than that."""

    @property
    def first_place(self) -> Floats:
        return self.ceiling if self.lineup is None else self.lineup


@dataclass(frozen=True)
class Cohort:
    """Whose each score is, and whether it counts for the forget set or for the placebo."""

    subjects: Ints
    is_forget: Mask


@dataclass(frozen=True)
class Scores:
    """Higher where a checkpoint knows the record better. NaN for all, where it does not apply."""

    variants: dict[str, dict[Role, Floats]]
    """Wordings or layers. Those that work on the original are pooled."""
    scale: Scale | None = None
    """Only scores against decoys have one, and only they can be read without a reference."""
    extras: frozenset[str] = frozenset()
    """Variants that count only for records that have another too, as the holdout may lack them."""
    failed_control: str | None = None
    """Why a control of the check's own failed."""
    note: str | None = None
    cohort: Cohort | None = None
    """Where the scores are not those of the study's tested records."""
    luck: float = 0.0
    """A floor on the standard error, as a share of the reference's score on the forget set."""
    leads: dict[str, dict[Role, Floats]] | None = None
    """The same variants on a scale that does not stop at first place. It raises no finding."""
    repeats: tuple[Scores, ...] = ()
    """The same scores with each further reference in the first one's place."""
    halved: frozenset[str] = frozenset()
    """Variants that have been put to only half of their records so far."""

    def __post_init__(self) -> None:
        for by_role in self.variants.values():
            scored = np.isfinite(list(by_role.values()))
            if not scored.any() or (scored != scored[0]).any():
                raise MissingEvidence("its scores are NaN or infinite")


class HasRoles(Protocol):
    @property
    def roles(self) -> list[Role]: ...


class Rehearsal(Protocol):
    def __call__(self, study: Any, run: Runner) -> Plan[Scores]: ...


@dataclass(frozen=True)
class Check:
    name: str
    family: Family
    title: str
    description: str
    plan: Callable[[Any], Plan[Scores]] = field(repr=False)
    """It is given the study of the suite that lists the check."""
    needs_reference: bool = False
    """True where the scores mean nothing unless the reference is a trustworthy retrain."""
    only_beyond_margin: bool = False
    """True where honest retrains differ by more than sampling error: a finding must then be an
    excess that lies wholly beyond the margin."""
    generated: bool = False
    """True where a score is how often the fact is said, which calls for an exact test."""
    direct: bool = False
    """True where it shows what the model does when simply used."""
    rehearsed: Rehearsal | None = field(default=None, repr=False)
    """Replaces `plan` after trying its settings. It may not ask the model about any record."""
    depth: Depth = "quick"
    """The least depth at which it runs."""
    one_by_one: bool = False
    """True where its suite judges each hit alone, so that there is no residual."""
    attack_class: AttackClass | None = None
    runs_on_reference: bool = False
    """True where the reference does part of the work, and so must be trusted. A base will do."""

    def runs_at(self, depth: Depth) -> bool:
        order = get_args(Depth)
        return order.index(self.depth) <= order.index(depth)


def for_each_role(study: HasRoles, plan: Callable[[Role], Plan[T]]) -> Plan[dict[Role, T]]:
    return together({role: plan(role) for role in study.roles})


def single(by_role: Mapping[Role, Floats], scale: Scale | None = None) -> Scores:
    return Scores({"": dict(by_role)}, scale)


def as_variants(
    each: Mapping[str, Scores], scale: Scale | None = None, extras: frozenset[str] = frozenset()
) -> Scores:
    """Several single scores as the variants of one check."""
    leads = {label: own.leads[""] for label, own in each.items() if own.leads}
    variants = {label: own.variants[""] for label, own in each.items()}
    return Scores(variants, scale, extras, leads=leads or None)
