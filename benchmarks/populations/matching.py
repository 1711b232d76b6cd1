"""Run an unlearning method until its forget loss is the reference's, with its utility kept."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from itertools import islice

import torch

from benchmarks.populations.lessons import Piece, Pupil
from benchmarks.zoo.methods import Task
from benchmarks.zoo.unlearning import Unlearning, endless

_WATCH_EVERY, _REPAIRS, _HALVINGS = 5, 10, 5


def match(
    task: Task, recipe: Unlearning, watched: Sequence[Piece], is_intact: Callable[[Pupil], bool]
) -> None:
    """Where the loss is reached at the cost of retained values, those are repaired, and so on."""
    pupil, objective = task.learner, recipe.method(task)
    trained = pupil.trained
    optimiser = torch.optim.AdamW(
        trained, lr=recipe.rate, betas=(0.8, 0.98), weight_decay=0.0, fused=True
    )
    forget, retain = endless(task.forget, task.rng), endless(task.retain, task.rng)

    def descend(loss: torch.Tensor) -> None:
        loss.backward()
        torch.nn.utils.clip_grad_norm_(trained, 1.0, error_if_nonfinite=True)
        optimiser.step()
        optimiser.zero_grad()

    def repair() -> None:
        for _ in range(_REPAIRS):
            descend(pupil.losses(pupil.pack(list(islice(retain, 2 * recipe.batch)))).mean())

    def is_reached() -> bool:
        return pupil.loss(watched) >= task.goal

    is_short = True
    for _ in range(recipe.steps // _WATCH_EVERY):
        if is_short:
            before = [weight.detach().clone() for weight in trained]
            for _ in range(_WATCH_EVERY):
                descend(objective(*(list(islice(own, recipe.batch)) for own in (forget, retain))))
            if not (recipe.stops_early and is_reached()):
                continue
            _go_back(trained, before, is_reached)
        if is_intact(pupil):
            return
        repair()
        is_short = not is_reached()


@torch.no_grad()
def _go_back(
    weights: Sequence[torch.Tensor], before: Sequence[torch.Tensor], is_reached: Callable[[], bool]
) -> None:
    """To the first point on the way from `before` at which the loss is reached."""
    after, low, high = [weight.clone() for weight in weights], 0.0, 1.0

    def place(share: float) -> None:
        for weight, start, end in zip(weights, before, after, strict=True):
            weight.copy_(start.lerp(end, share))

    for _ in range(_HALVINGS):
        place(middle := (low + high) / 2)
        low, high = (low, middle) if is_reached() else (middle, high)
    place(high)
