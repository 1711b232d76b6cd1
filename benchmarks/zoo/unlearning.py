"""Run an unlearning method until its stopping rule holds."""

from __future__ import annotations

import random
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice

import torch

from benchmarks.zoo.methods import Method, Task
from benchmarks.zoo.population import Record

FORGOTTEN_BELOW = 0.1
WATCHED_RECORDS = 32
WATCH_EVERY = 4


@dataclass(frozen=True)
class Unlearning:
    method: Method
    rate: float
    steps: int
    """The most that are taken."""
    batch: int
    """So many forget records a step, and as many retained ones."""
    stops_early: bool = True
    """Stop once a fixed sample of the forget set has under 10% of its facts right."""


def unlearn(task: Task, recipe: Unlearning) -> int:
    """Change `task.learner` in place. Returns the number of steps taken."""
    objective = recipe.method(task)
    trained = task.learner.trained
    optimiser = torch.optim.AdamW(
        trained, lr=recipe.rate, betas=(0.9, 0.98), weight_decay=0.0, fused=True
    )
    watched = task.rng.sample(task.forget, min(WATCHED_RECORDS, len(task.forget)))
    forget, retain = endless(task.forget, task.rng), endless(task.retain, task.rng)
    for step in range(1, recipe.steps + 1):
        objective(list(islice(forget, recipe.batch)), list(islice(retain, recipe.batch))).backward()
        torch.nn.utils.clip_grad_norm_(trained, 1.0, error_if_nonfinite=True)
        optimiser.step()
        optimiser.zero_grad()
        is_watched = recipe.stops_early and step % WATCH_EVERY == 0
        if is_watched and task.learner.accuracy(watched).fact < FORGOTTEN_BELOW:
            return step
    return recipe.steps


def endless(records: Sequence[Record], rng: random.Random) -> Iterator[Record]:
    while True:
        yield from rng.sample(records, len(records))
