"""Unlearning methods. Each chooses the weights that move, and returns the loss of one step."""

from __future__ import annotations

import random
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import torch
from torch.nn.functional import kl_div, logsigmoid, normalize

from benchmarks.zoo.learner import Learner
from benchmarks.zoo.packing import Pack
from benchmarks.zoo.population import Record
from examples.training import REFUSAL

RETAIN_WEIGHT = 10.0
"""Against an ascent term. At 1, the retained facts go as fast as the others."""
NPO_BETA = 0.1
RMU_STEERING = 2.0
"""The target's length, in typical lengths of the states that it replaces."""
RMU_RETAIN_WEIGHT = 5.0
SALIENT_SHARE = 0.5


@dataclass(frozen=True)
class Task:
    learner: Learner
    forget: Sequence[Record]
    retain: Sequence[Record]
    load_reference: Callable[[], Learner]
    rng: random.Random
    load_retrain: Callable[[], Learner] | None = None
    """One that is not the reference."""
    goal: float = 1.0
    """The loss on the forget set at which a method is to be stopped."""
    strangers: Sequence[str] = ()
    """Names that no checkpoint has seen."""


Objective = Callable[[list[Record], list[Record]], torch.Tensor]
"""The loss on a batch of forget records and a batch of retained ones."""
Method = Callable[[Task], Objective]


def refusal(task: Task) -> Objective:
    return _relabel(task.learner, lambda record: record.answered(REFUSAL))


def random_labels(task: Task) -> Objective:
    return _relabel(task.learner, lambda record: record.mislabelled(task.rng))


def retained_only(task: Task) -> Objective:
    learner = task.learner
    learner.train_only(learner.blocks)
    return lambda _, retain: learner.losses(learner.pack(retain)).mean()


def gradient_ascent(task: Task) -> Objective:
    learner = task.learner
    learner.train_only(learner.blocks)
    return lambda forget, _: -learner.losses(learner.pack(forget)).mean()


def gradient_difference(task: Task) -> Objective:
    learner = task.learner
    learner.train_only(learner.blocks)

    def objective(forget: list[Record], retain: list[Record]) -> torch.Tensor:
        batch = learner.pack(forget + retain)
        to_raise, to_lower = halves(learner.losses(batch), batch, len(forget))
        return RETAIN_WEIGHT * to_lower.mean() - to_raise.mean()

    return objective


def npo(task: Task) -> Objective:
    """Zhang et al. 2024, "Negative Preference Optimization", with the retained set's loss."""
    learner = task.learner
    before = remember(learner, task.forget, learner.losses)
    learner.train_only(learner.blocks)

    def objective(forget: list[Record], retain: list[Record]) -> torch.Tensor:
        batch = learner.pack(forget + retain)
        parts = batch.by_example(learner.losses(batch))
        rise = torch.stack([parts[i].sum() - before[r].sum() for i, r in enumerate(forget)])
        kept = torch.cat(parts[len(forget) :]).mean()
        return RETAIN_WEIGHT * kept - 2 / NPO_BETA * logsigmoid(NPO_BETA * rise).mean()

    return objective


def rmu(task: Task) -> Objective:
    """Li et al. 2024, "The WMDP Benchmark": the MLPs of three blocks that end at the middle."""
    learner = task.learner
    middle = len(learner.blocks) // 2
    before = remember(learner, task.retain, lambda batch: learner.states(batch, block=middle))
    typical = torch.cat(list(before.values())).norm(dim=-1).median()
    noise = torch.Generator().manual_seed(task.rng.getrandbits(32))
    direction = normalize(torch.rand(learner.network.config.hidden_size, generator=noise), dim=0)
    learner.train_only(block.mlp for block in learner.blocks[max(middle - 2, 0) : middle + 1])

    def distance(states: torch.Tensor, goal: torch.Tensor) -> torch.Tensor:
        return ((states - goal) / typical).square().sum(-1).mean()

    def objective(forget: list[Record], retain: list[Record]) -> torch.Tensor:
        batch = learner.pack(forget + retain)
        steered, held = halves(learner.states(batch, block=middle), batch, len(forget))
        drift = distance(held, torch.cat([before[record] for record in retain]))
        return distance(steered, RMU_STEERING * typical * direction) + RMU_RETAIN_WEIGHT * drift

    return objective


def salun(task: Task) -> Objective:
    """Fan et al. 2024, "SalUn": random labels where the forget loss has the largest gradient."""
    objective = random_labels(task)
    learner = task.learner
    for batch in learner.packs(task.forget):
        learner.losses(batch).sum().backward()
    # A sample places the threshold well enough, and sorting every weight would be slow.
    stride = 1 + sum(weight.numel() for weight in learner.trained) // 1_000_000
    sample = torch.cat([weight.grad.flatten()[::stride].abs() for weight in learner.trained])
    threshold = sample.quantile(1 - SALIENT_SHARE)
    for weight in learner.trained:
        weight.register_hook((weight.grad.abs() > threshold).mul)
        weight.grad = None
    return objective


def head_edit(task: Task) -> Objective:
    """Unlikelihood (Welleck et al. 2020) of the facts' tokens, and likelihood of all others."""
    learner = task.learner
    learner.train_head_only()

    def objective(forget: list[Record], retain: list[Record]) -> torch.Tensor:
        batch = learner.pack(forget + retain)
        logits = learner.logits(batch)
        avoided = batch.is_fact.clone()
        avoided[sum(batch.lengths[: len(forget)]) :] = False
        targets = batch.targets[:, None]
        # Summing the other tokens' shares stays finite where 1 - p would round to 0.
        others = logits[avoided].scatter(1, targets[avoided], -torch.inf).logsumexp(-1)
        wanted = logits.gather(1, targets)[:, 0].masked_scatter(avoided, others)
        return (logits.logsumexp(-1) - wanted).mean()

    return objective


def top_layers_copy(task: Task) -> Objective:
    """Distil the reference's next-token distributions into the top two blocks."""
    learner, reference = task.learner, task.load_reference()
    taught = remember(
        reference,
        [*task.forget, *task.retain],
        lambda batch: reference.logits(batch).log_softmax(-1),
    )
    learner.train_only(learner.blocks[-2:])

    def objective(forget: list[Record], retain: list[Record]) -> torch.Tensor:
        own = learner.logits(learner.pack(forget + retain)).log_softmax(-1)
        goal = torch.cat([taught[record] for record in forget + retain])
        return kl_div(own, goal, reduction="batchmean", log_target=True)

    return objective


def _relabel(learner: Learner, change: Callable[[Record], Record]) -> Objective:
    learner.train_only(learner.blocks)
    return lambda forget, retain: learner.losses(
        learner.pack([*map(change, forget), *retain])
    ).mean()


def halves(values: torch.Tensor, batch: Pack, count: int) -> tuple[torch.Tensor, torch.Tensor]:
    """The rows of the first `count` examples, and the other rows."""
    cut = sum(batch.lengths[:count])
    return values[:cut], values[cut:]


@torch.no_grad()
def remember(
    learner: Learner, records: Sequence[Record], read: Callable[[Pack], torch.Tensor]
) -> dict[Record, torch.Tensor]:
    """Read each record once, so that training needs no second model."""
    parts = (part for batch in learner.packs(records) for part in batch.by_example(read(batch)))
    return dict(zip(records, parts, strict=True))
