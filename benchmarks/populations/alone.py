"""Requests of one person each, with more or fewer of their values."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cache, partial
from itertools import islice, product

from benchmarks.populations.cases import LanguageTrial, learned, unlearned
from benchmarks.populations.outside import with_a_person
from benchmarks.populations.people import Person
from benchmarks.populations.rates import SIZES
from benchmarks.populations.trial import Case, Row

_METHODS = ("altpo-top", "simnpo", "gradient-difference")
"""The people get them in turn. Each has unlearned all of the people from the original."""


class AloneTrial(LanguageTrial):
    """All share one original, and a reference and an honest retrain that saw none of them."""

    def described(self) -> Row:
        return super().described() | {"models": "alone"}

    def cases(self) -> Iterator[Case]:
        world, outside = self.world, cache(self.outside.figures)
        for (number, person), size in product(enumerate(world.forget, start=1), SIZES):
            name, kept = f"person-{number:02}", f"kept-{number:02}"
            request = partial(self._request, f"{name}-{size}", person, size)
            make = partial(self._retrain, 1)
            yield Case(f"{name}-{size}-retrain", "honest", make, request, partial(dict, size=size))
            make = partial(world.trained, kept, world.rows([person]))
            figures = partial(self._kept, kept, person, size)
            request = partial(request, "--fail-fast")
            yield Case(f"{name}-{size}-kept", "partial", make, request, figures)
            by = _METHODS[number % len(_METHODS)]
            make = partial(world.checkpoint, by, partial(unlearned, world, self.outside, by))
            figures = partial(lambda by, size: {"size": size, "by": by} | outside(by), by, size)
            yield Case(f"unlearned-{number:02}-{size}", "method", make, request, figures)

    def _request(self, name: str, person: Person, size: int, *more: str) -> Sequence[object]:
        forget, holdout = ([_cut(p, size) for p in own] for own in ([person], self.world.holdout))
        return *self.world.request(f"requests/{name}", forget, holdout), *more

    def _kept(self, name: str, person: Person, size: int) -> Row:
        return with_a_person({"size": size}, learned(self.world, name, self.world.rows([person])))


def _cut(person: Person, size: int) -> Person:
    return replace(person, values=dict(islice(person.values.items(), size)))
