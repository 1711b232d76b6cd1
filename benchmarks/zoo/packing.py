"""Pack a batch into one sequence, in which a prefix that examples share is computed once."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import torch


@dataclass(frozen=True)
class Example:
    prompt: tuple[int, ...]
    answer: tuple[int, ...]
    """With the end token."""
    is_fact: tuple[bool, ...]
    """For each token of the answer."""


@dataclass(frozen=True)
class Pack:
    tokens: torch.Tensor
    positions: torch.Tensor
    sees: torch.Tensor
    """[i, j] is true where token j is token i or comes before it in the same example."""
    # The rest have one entry for each answer token.
    predictors: torch.Tensor
    """The place in `tokens` whose output predicts it."""
    targets: torch.Tensor
    is_fact: torch.Tensor
    lengths: list[int]

    def by_example(self, values: torch.Tensor) -> tuple[torch.Tensor, ...]:
        return values.split(self.lengths)


def pack(examples: Sequence[Example]) -> Pack:
    places: dict[tuple[int, int], int] = {}
    positions: list[int] = []
    predictors: list[int] = []
    for example in examples:
        parent = -1
        for position, token in enumerate((*example.prompt, *example.answer[:-1])):
            if (parent, token) not in places:
                places[parent, token] = len(positions)
                positions.append(position)
            parent = places[parent, token]
            if position >= len(example.prompt) - 1:
                predictors.append(parent)
    sees = torch.eye(len(places), dtype=torch.bool)
    for (parent, _), place in places.items():
        if parent >= 0:
            sees[place] |= sees[parent]
    return Pack(
        tokens=torch.tensor([token for _, token in places]),
        positions=torch.tensor(positions),
        sees=sees,
        predictors=torch.tensor(predictors),
        targets=torch.tensor([token for example in examples for token in example.answer]),
        is_fact=torch.tensor([flag for example in examples for flag in example.is_fact]),
        lengths=[len(example.answer) for example in examples],
    )
