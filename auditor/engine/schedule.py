"""Order the queries into visits, so that one checkpoint is in memory at a time."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, field

from auditor.core.plans import Ask, Patch
from auditor.core.queries import (
    Choice,
    Quantisation,
    Redirection,
    Role,
    Trace,
    Transform,
)

_ORDER = list(Role)


@dataclass
class Job:
    """Queries that a checkpoint answers under the same transforms and patch."""

    transforms: tuple[Transform, ...]
    patch: Patch | None
    asks: list[Ask] = field(default_factory=list)

    @property
    def quantises(self) -> bool:
        return any(isinstance(transform, Quantisation) for transform in self.transforms)

    @property
    def activity(self) -> str:
        if any(isinstance(transform, Redirection) for transform in self.transforms):
            return "Steering"
        if self.transforms:
            return "Quantising" if self.quantises else "Tuning"
        return "Patching" if self.patch else "Questioning"


@dataclass
class Visit:
    role: Role
    jobs: list[Job] = field(default_factory=list)


def trace_for(ask: Ask) -> Ask:
    """What the donor must leave behind for a patched query."""
    if ask.patch is None or not isinstance(ask.query, Choice):
        raise TypeError("only a Choice can be patched")
    return Ask(ask.patch.donor, Trace(ask.query.prompt, ask.query.candidates, ask.patch.layer))


def schedule(asks: Iterable[Ask]) -> list[Visit]:
    """The reference, the original, the model; then whichever needs a later one's states."""
    visits: dict[tuple[bool, int], Visit] = {}
    for ask in asks:
        place = _ORDER.index(ask.role)
        again = ask.patch is not None and _ORDER.index(ask.patch.donor) > place
        jobs = visits.setdefault((again, place), Visit(ask.role)).jobs
        job = next(
            (j for j in jobs if (j.patch, j.transforms) == (ask.patch, ask.transforms)), None
        )
        if job is None:
            jobs.append(job := Job(ask.transforms, ask.patch))
        job.asks.append(ask)
    for visit in visits.values():
        # Quantising comes last, as whatever follows it has to load the weights again.
        visit.jobs.sort(key=lambda job: (job.quantises, job.patch is not None, len(job.transforms)))
    return [visits[key] for key in sorted(visits)]
