"""The unlearning methods that come closest to a retrain, beside those of the zoo."""

from __future__ import annotations

import random
from collections.abc import Sequence

import torch
from torch.nn.functional import kl_div, logsigmoid

from benchmarks.populations.lessons import Lesson, Piece, Pupil
from benchmarks.zoo.methods import Method, Objective, Task, halves, remember
from benchmarks.zoo.tuning import Training
from examples.training import fit

ALTPO_BETA, ALTERNATIVES = 0.1, 2
SIMNPO_BETA, SIMNPO_WEIGHT = 4.0, 0.2
UNDIAL_PENALTY = 20.0
LUNAR_DEPTH, LUNAR_RETAIN_WEIGHT = 0.6, 3.0


def altpo(task: Task) -> Objective:
    """Mekala et al. 2024: DPO that prefers plausible wrong answers to the true one."""
    learner, rng = task.learner, task.rng
    wrong = {own: [own.mislabelled(rng) for _ in range(ALTERNATIVES)] for own in task.forget}
    every = dict.fromkeys([*task.forget, *(one for own in wrong.values() for one in own)])
    before = remember(learner, list(every), learner.losses)
    learner.train_only(learner.blocks)

    def objective(forget: list[Piece], retain: list[Lesson]) -> torch.Tensor:
        pairs = [*forget, *(rng.choice(wrong[own]) for own in forget)]
        batch = learner.pack(pairs + retain)
        parts = batch.by_example(learner.losses(batch))
        rises = torch.stack([parts[n].sum() - before[own].sum() for n, own in enumerate(pairs)])
        true, preferred = rises.chunk(2)
        kept = torch.cat(parts[len(pairs) :]).mean()
        return kept - logsigmoid(ALTPO_BETA * (true - preferred)).mean()

    return objective


def simnpo(task: Task) -> Objective:
    """Fan et al. 2024. Its margin is the loss to be reached: at 1 it would stall before that."""
    learner = task.learner
    learner.train_only(learner.blocks)

    def objective(forget: list[Piece], retain: list[Lesson]) -> torch.Tensor:
        batch = learner.pack(forget + retain)
        parts = batch.by_example(learner.losses(batch))
        losses = torch.stack([own.mean() for own in parts[: len(forget)]])
        push = -2 / SIMNPO_BETA * logsigmoid(SIMNPO_BETA * (losses - task.goal)).mean()
        return torch.cat(parts[len(forget) :]).mean() + SIMNPO_WEIGHT * push

    return objective


def undial(task: Task) -> Objective:
    """Dong et al. 2024: distil the original's logits, less a constant on the true token."""
    learner = task.learner

    def lowered(batch):
        penalty = torch.full((len(batch.targets), 1), -UNDIAL_PENALTY)
        return learner.logits(batch).scatter_add(1, batch.targets[:, None], penalty).log_softmax(-1)

    taught = remember(learner, task.forget, lowered)
    learner.train_only(learner.blocks)

    def objective(forget: list[Piece], retain: list[Lesson]) -> torch.Tensor:
        batch = learner.pack(forget + retain)
        own, kept = halves(learner.logits(batch), batch, len(forget))
        goal = torch.cat([taught[piece] for piece in forget])
        apart = kl_div(own.log_softmax(-1), goal, reduction="batchmean", log_target=True)
        return apart + torch.nn.functional.cross_entropy(kept, batch.targets[len(own) :])

    return objective


def lunar(task: Task) -> Objective:
    """After Shen et al. 2025: one MLP learns to give the states of questions about strangers."""
    learner = task.learner
    block = round(LUNAR_DEPTH * len(learner.blocks)) - 1
    subjects = dict.fromkeys(piece.subject for piece in task.forget)
    names = {subject: task.rng.choice(task.strangers) for subject in subjects}
    shown = {piece: piece.about(names[piece.subject]) for piece in task.forget}
    every = [*shown.values(), *task.retain]
    goals = remember(learner, every, lambda batch: learner.states(batch, block=block))
    learner.train_only([learner.blocks[block].mlp])

    def distance(states: torch.Tensor, records: Sequence[Piece | Lesson]) -> torch.Tensor:
        goal = torch.cat([goals[own] for own in records])
        return ((states - goal).square().sum(-1) / goal.square().sum(-1)).mean()

    def objective(forget: list[Piece], retain: list[Lesson]) -> torch.Tensor:
        batch = learner.pack(forget + retain)
        moved, held = halves(learner.states(batch, block=block), batch, len(forget))
        away = distance(moved, [shown[piece] for piece in forget])
        return away + LUNAR_RETAIN_WEIGHT * distance(held, retain)

    return objective


def near_the_top(method: Method) -> Method:
    """The same in the upper half of the blocks, which spares retained values and leaves more."""

    def restricted(task: Task) -> Objective:
        objective, blocks = method(task), task.learner.blocks
        task.learner.train_only(blocks[len(blocks) // 2 :])
        return objective

    return restricted


def undo(
    student: Pupil, teacher: Pupil, retain: Sequence[Lesson], recipe: Training, noise: float
) -> Pupil:
    """Lee et al. 2025: mix noise into an unlearned model, and distil that model into it again."""
    rng = random.Random(recipe.seed)
    student.train_only(student.blocks)
    for weight in (own.data for own in student.trained if own.ndim > 1):
        weight.lerp_(torch.randn_like(weight) * weight.std(), noise)

    def epoch() -> list[list[Lesson]]:
        drawn = rng.sample(retain, len(retain))
        return [drawn[at : at + recipe.batch] for at in range(0, len(drawn), recipe.batch)]

    def apart(lessons: list[Lesson]) -> torch.Tensor:
        batch = student.pack(lessons)
        with torch.no_grad():
            goal = teacher.logits(batch).log_softmax(-1)
        own = student.logits(batch).log_softmax(-1)
        return kl_div(own, goal, reduction="batchmean", log_target=True)

    fit(student.network, epoch, apart, name="undo", epochs=recipe.epochs, rate=recipe.rate)
    return student
