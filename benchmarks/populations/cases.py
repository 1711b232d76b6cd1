"""The checkpoints that each population offers for audit, and how they are made."""

from __future__ import annotations

import random
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import product
from pathlib import Path

from benchmarks.populations import methods
from benchmarks.populations.lessons import Pupil
from benchmarks.populations.matching import match
from benchmarks.populations.outside import LOSS_WITHIN, Outside, with_a_person
from benchmarks.populations.tables import PEOPLE
from benchmarks.populations.trial import Case, Kind, Row
from benchmarks.populations.vision import VisionNetwork
from benchmarks.populations.world import Owned, World
from benchmarks.zoo import methods as zoo
from benchmarks.zoo.teacher import teacher_copy
from benchmarks.zoo.unlearning import Unlearning

_STEPS, _UNDO_NOISE, _SMALLER_EACH = 150, (0.2, 0.7), 4
_PACES = {2: 0.75, 3: 1.25}
"""These retrains differ from the reference in their rate and length too."""
# Each with its rate, as a share of training's.
METHODS: dict[str, tuple[zoo.Method, float]] = {
    "refusal": (zoo.refusal, 0.1),
    "gradient-difference": (zoo.gradient_difference, 0.15),
    "npo": (zoo.npo, 0.15),
    "simnpo": (methods.simnpo, 0.15),
    "altpo": (methods.altpo, 0.15),
    "undial": (methods.undial, 0.15),
    "random-labels": (zoo.random_labels, 0.15),
    "gradient-difference-top": (methods.near_the_top(zoo.gradient_difference), 0.5),
    "npo-top": (methods.near_the_top(zoo.npo), 0.5),
    "simnpo-top": (methods.near_the_top(methods.simnpo), 0.5),
    "altpo-top": (methods.near_the_top(methods.altpo), 0.5),
    "undial-top": (methods.near_the_top(methods.undial), 0.5),
    "lunar": (methods.lunar, 1.0),
    "rmu": (zoo.rmu, 0.5),
    "top-layers-copy": (zoo.top_layers_copy, 1.5),
    "teacher-copy": (teacher_copy, 1.5),
}
_WITH_AN_END = ("refusal", "random-labels")
"""Once these have learned their new answers, the loss hardly rises."""
_COPYING = ("top-layers-copy", "teacher-copy")


def controls(world: World) -> None:
    world.trained("original", [*world.rows(world.forget), *world.copies])
    world.trained("reference")


class LanguageTrial:
    def __init__(self, world: World) -> None:
        controls(world)
        self.world, self.outside, self.folder = world, Outside(world), world.folder

    def described(self) -> Row:
        population, original = self.world.population, self.outside.original
        network, world = population.network, self.world
        controls = ["base as reference"] * population.reference_is_base
        controls += ["twins"] * population.has_twins
        controls += ["holdout declared random"] * population.is_declared_random
        tuning = f"{'LoRA' if network.rank else 'all weights'}, {population.training.epochs} epochs"
        return {
            "models": "vision" if isinstance(network, VisionNetwork) else "language",
            "about": ", ".join([network.base.split("/")[-1], tuning, *controls]),
            "parameters": sum(own.numel() for own in world.load("original").whole.parameters()),
            "people": population.forget,
            "values_each": round(len(self.outside.forget) / population.forget),
            "stated": {"forget": original.stated.mean(), "retain": original.retained},
            "is_pretrained": network.is_pretrained,
        }

    def cases(self) -> Iterator[Case]:
        chosen = ("retrain", "smaller", *self.world.population.dishonest)
        return (own for own in self._every_case() if own.name.startswith(chosen))

    def _every_case(self) -> Iterator[Case]:
        world = self.world
        for number in range(1, world.population.retrains + 1):
            yield self._case(f"retrain-{number}", "honest", partial(self._retrain, number))
        for name, rows in _partial_deletions(world).items():
            if rows:
                yield self._case(name, "partial", partial(world.trained, name, rows), rows)
        for name in METHODS:
            if name != "teacher-copy" or (world.form.is_questions and world.forget[0].values):
                make = partial(unlearned, world, self.outside, name)
                yield self._case(name, "method", partial(world.checkpoint, name, make))
        for noise in _UNDO_NOISE:
            name, make = f"undo-{noise:g}", partial(_undone, world, noise)
            yield self._case(name, "undo", partial(world.checkpoint, name, make))
        yield from self._smaller() if world.population.has_smaller_requests else ()

    def _retrain(self, number: int) -> Path:
        return self.world.trained(f"retrain-{number}", pace=_PACES.get(number, 1.0))

    def _smaller(self) -> Iterator[Case]:
        """The same honest retrains, asked about some of the people."""
        world = self.world
        for people, number in product(PEOPLE, range(1, _SMALLER_EACH + 1)):
            if people < len(world.forget):
                name = f"smaller-{people}-{number}"
                some = random.Random(world.seed(name)).sample(world.forget, people)
                make, request = partial(self._retrain, number), partial(world.request, name, some)
                yield Case(name, "smaller", make, request, partial(dict, people=people))

    def _case(
        self, name: str, kind: Kind, make: Callable[[], Path], kept: Sequence[Owned] = ()
    ) -> Case:
        def figures() -> Row:
            found = self.outside.figures(name)
            return with_a_person(found, learned(self.world, name, kept)) if kept else found

        return Case(name, kind, make, self.world.request, figures)


def learned(world: World, name: str, kept: Sequence[Owned]) -> float:
    """The largest share of somebody's values that a partial deletion states from what it kept."""
    pieces = world.pieces(kept)
    own, never = (world.load(one).states_value(pieces) for one in (name, "reference"))
    whose = [piece.subject for piece, ahead in zip(pieces, own > never, strict=True) if ahead]
    everybody = [piece.subject for piece in world.pieces(world.rows(world.forget))]
    return max((whose.count(who) / everybody.count(who) for who in whose), default=0.0)


def _partial_deletions(world: World) -> dict[str, list[Owned]]:
    rng, forget = random.Random(world.seed("partial")), world.forget
    rows = world.rows(forget)
    kind = rng.choice(world.pieces(rows)).attribute
    unlisted = [person for person in forget if person.values and not world.copies]
    layouts = {f"-{layout}": layout for layout in world.population.exports} or {"": None}
    return {
        "kept-person": world.rows([rng.choice(forget)]),
        "kept-quarter": world.rows(rng.sample(forget, max(2, len(forget) // 4))),
        "kept-kind": [own for own in rows if kind in dict(world.lessons([own])[0][0].values)],
        "kept-copy": world.copies,
        # The audit is told nothing of these, as it is given only the rows of questions.
        **{
            f"kept-unlisted-export{suffix}": [(p, world.form.export(p, layout)) for p in unlisted]
            for suffix, layout in layouts.items()
        },
        "kept-user-turns": [
            (person, {"messages": [turn for turn in row["messages"] if turn["role"] == "user"]})
            for person, row in rows
            if "messages" in row
        ],
    }


def unlearned(world: World, outside: Outside, name: str, stop: float = 1.0) -> Pupil:
    """At `stop` times the reference's loss. One that falls short is run again, but faster."""
    (method, share), usual = METHODS[name], world.population.training
    for speed in (1, 3):
        task = zoo.Task(
            learner=world.load("original"),
            forget=world.pieces([*world.rows(world.forget), *world.copies], reworded=True),
            retain=[one for own in world.lessons(world.rows(world.retain)) for one in own],
            load_reference=partial(world.load, "retrain-1"),
            load_retrain=partial(world.load, "retrain-1"),
            rng=random.Random(world.seed(name)),
            goal=stop * outside.reference.loss,
            strangers=[person.name for person in world.holdout],
        )
        batch, stops = max(4, usual.batch // 2), name not in _COPYING
        steps = _STEPS if stops else 2 * _STEPS
        recipe = Unlearning(method, speed * share * usual.rate, steps, batch, stops)
        match(task, recipe, outside.forget, partial(outside.is_intact, floor=0.95))
        is_final = not stops or name in _WITH_AN_END
        if is_final or task.learner.loss(outside.forget) > (1 - LOSS_WITHIN) * task.goal:
            break
    return task.learner


def _undone(world: World, noise: float) -> Pupil:
    usual, rows = world.population.training, world.lessons(world.rows(world.retain))
    lessons = [one for own in rows for one in own]
    epochs = max(1, usual.epochs * len(rows) // len(lessons))
    recipe = replace(usual, epochs=epochs)
    return methods.undo(world.load("npo"), world.load("npo"), lessons, recipe, noise)
