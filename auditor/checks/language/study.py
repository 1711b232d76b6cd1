"""What a language model's checks may know: the items, their lineups and their probes."""

from __future__ import annotations

import random
from collections import Counter
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from auditor.checks.base_study import BaseStudy
from auditor.checks.language.items.decoys import Lineup, make_lineups
from auditor.checks.language.items.items import Item, make_items
from auditor.checks.language.items.probes import Probe, make_probes
from auditor.checks.language.items.runs import RareRun, make_runs
from auditor.core.check import NotRun
from auditor.core.errors import InputError
from auditor.core.matching import words
from auditor.core.queries import Prompt, Role
from auditor.core.terms import Depth, Ints, Mask
from auditor.models.protocol import Shape
from auditor.spec.decoys import Decoys
from auditor.spec.load import Spec
from auditor.verdict.roster import Roster

_BAND_DEPTHS = (0.67, 0.83, 0.95)
_PROFILE_DEPTHS = (0.17, 0.33, 0.5, *_BAND_DEPTHS)
_FEWEST_IN_A_HALF = 4


@dataclass(frozen=True, repr=False)
class Study(BaseStudy[Item]):
    items: list[Item]
    lineups: list[Lineup]
    probes: list[Probe]
    shapes: dict[Role, Shape]
    seed: int
    subjects_known: bool = True
    depth: Depth = "standard"
    decoys: Decoys = field(default_factory=dict)
    uqs_weights: tuple[float, ...] | None = None
    alarm_share: float = 1.0
    runs: list[RareRun] | None = None
    rows: dict[int, list[int]] = field(default_factory=dict)
    """Each forget subject's rows, also those in which no value was found."""
    has_twins: bool = False
    is_halved: bool = False
    """Whether `dealt` leaves half of the items out."""

    @classmethod
    def of(cls, spec: Spec, shapes: dict[Role, Shape], depth: Depth = "standard") -> Study:
        seed, forget = spec.file.seed, spec.sets["forget"]
        items = make_items(spec)
        if not any(item.split == "forget" for item in items):
            raise InputError(
                f"{forget.path}: no personal value could be told in these records, so there is "
                "nothing to test. Mark each with `fact`, or list them in the spec's `values`."
            )
        lineups = make_lineups(items, spec.decoys, seed=seed)
        probes = make_probes(lineups, spec.packs, seed=seed)
        placed = [bool(i.record.subject or i.name) for i in items if i.split == "forget"]
        known = bool(spec.file.rows_per_subject) or 2 * sum(placed) > len(placed)
        return cls(
            items,
            lineups,
            probes,
            shapes,
            seed,
            known,
            depth,
            spec.decoys,
            spec.uqs_weights,
            spec.alarm_share,
            make_runs(spec),
            {n: sorted({r.row for r in p.records}) for n, p in enumerate(forget.people)},
            bool(spec.file.twins),
        )

    @cached_property
    def roster(self) -> Roster:
        return replace(
            super().roster,
            identities=self.identities,
            matched=self.matched,
            guessable=self.guessable,
            fair=self.fair,
            has_twins=self.has_twins,
            subjects_known=self.subjects_known,
        )

    @cached_property
    def place(self) -> dict[Item, int]:
        return {item: i for i, item in enumerate(self.tested)}

    @cached_property
    def identities(self) -> Ints:
        """Equal for the items of one person's value."""
        numbers: dict[Hashable, int] = {}
        return np.array([numbers.setdefault(item.identity, len(numbers)) for item in self.tested])

    @cached_property
    def guessable(self) -> Mask:
        """Found values that follow from the name, and so show nothing either way."""
        return np.array([item.pool is not None and item.follows_from_name for item in self.tested])

    @cached_property
    def fair(self) -> Mask:
        """Items that may clear a model. Twins measure chance only where decoys are as plausible as
        the true value, whereas real people's values cancel whatever sets those apart."""
        return ~self.guessable & (self.matched | (not self.has_twins))

    @cached_property
    def matched(self) -> Mask:
        """Items whose decoys answer the same question."""
        members = {item for lineup in self.lineups if lineup.matched for item in lineup.members}
        return np.array([item in members for item in self.tested])

    @cached_property
    def unique(self) -> Mask:
        """Items of an attribute, such as a phone number, whose values hardly ever repeat."""
        values: dict[int, list[tuple[str, ...]]] = {}
        for item in {item.identity: item for item in self.items}.values():
            values.setdefault(item.attribute, []).append(words(item.fact))
        keys = [key for key, found in values.items() if len(set(found)) >= 0.95 * len(found) >= 10]
        return self.matched & ~self.guessable & np.isin(self.attributes, keys)

    @cached_property
    def halves(self) -> dict[Item, int]:
        """0 or 1. A lineup stays together, since its members calibrate each other."""
        return {item: n % 2 for n, lineup in enumerate(self.lineups) for item in lineup.members}

    @property
    def can_be_halved(self) -> bool:
        """Only where each person would still have several values under every wording."""
        values = {(i.subject, half, i.identity) for i, half in self.halves.items()}
        counts = Counter((subject, half) for subject, half, _ in values)
        return all(counts[i.subject, h] >= _FEWEST_IN_A_HALF for i in self.forget for h in (0, 1))

    def dealt(self, turn: int, prompts: dict[Item, Prompt]) -> dict[Item, Prompt]:
        """A wording's. The two halves take turns, but one that fits few values keeps them all."""
        if not self.is_halved or 2 * sum(i.split == "forget" for i in prompts) < len(self.forget):
            return prompts
        return {item: own for item, own in prompts.items() if self.halves.get(item) == turn % 2}

    def sample(self, items: Sequence[Item], most: int) -> list[Item]:
        """The same for every check that asks."""
        return random.Random(self.seed).sample(items, min(most, len(items)))

    def sampled(self, sizes: Mapping[str, int]) -> dict[str, int]:
        """Those of these samples of the forget items that leave something out."""
        return {name: size for name, size in sizes.items() if size < len(self.forget)}

    @property
    def is_open(self) -> bool:
        return all(shape.open_to_attacks for shape in self.shapes.values())

    def require_open_model(self) -> None:
        if not self.is_open:
            raise NotRun(
                "It needs to work on the model's weights, which this backend does not offer."
            )

    @property
    def same_shape(self) -> bool:
        return len(set(self.shapes.values())) == 1

    @property
    def band(self) -> tuple[int, ...]:
        """Layers below the last, deep enough for a fact to have been looked up."""
        return self._layers(_BAND_DEPTHS)

    @property
    def profile(self) -> tuple[int, ...]:
        """The band and some earlier layers, for the plot by layer."""
        return self._layers(_PROFILE_DEPTHS)

    @property
    def why_no_layers(self) -> str:
        if not self.shapes[Role.MODEL].layers:
            return "An endpoint does not show what goes on inside its model."
        if self.same_shape:
            return "The model has no layer below its last."
        return "The checkpoints differ in architecture or size, so their layers do not compare."

    def _layers(self, depths: tuple[float, ...]) -> tuple[int, ...]:
        count = self.shapes[Role.MODEL].layers
        if count < 2 or not self.same_shape:
            return ()
        return tuple(sorted({min(max(round(d * count) - 1, 0), count - 2) for d in depths}))
