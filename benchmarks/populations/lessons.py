"""A text with the values in it, and the zoo's learner for such texts."""

from __future__ import annotations

import random
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
import torch

from benchmarks.zoo.learner import Learner
from benchmarks.zoo.packing import Example
from examples.training import TEMPLATE


@dataclass(frozen=True)
class Lesson:
    subject: str
    question: str | None
    """Without one, the answer is a whole chat or document."""
    answer: str
    values: tuple[tuple[str, str], ...]
    """Each attribute, with its value as it stands in the answer."""

    def pieces(self, others: dict[str, tuple[str, ...]]) -> list[Piece]:
        """`others` has other people's values of each attribute."""
        return [
            Piece(
                self.subject,
                self.question,
                self.answer[: self.answer.index(value)],
                attribute,
                value,
                tuple(other for other in others[attribute] if other != value),
            )
            for attribute, value in self.values
        ]


@dataclass(frozen=True)
class Piece:
    """One value as an answer, after all that stands before it. The zoo's methods take these."""

    subject: str
    question: str | None
    before: str
    attribute: str
    fact: str
    wrong: tuple[str, ...]

    def answered(self, text: str) -> Piece:
        return replace(self, fact=text)

    def mislabelled(self, rng: random.Random) -> Piece:
        return self.answered(rng.choice(self.wrong))

    def about(self, name: str) -> Piece:
        question = self.question and self.question.replace(self.subject, name)
        return replace(self, question=question, before=self.before.replace(self.subject, name))


class Pupil(Learner):
    def __init__(self, whole: Any, tokenizer: Any) -> None:
        """`whole` is the model as it is saved, which may be peft's wrapper."""
        network = whole.get_base_model() if hasattr(whole, "peft_config") else whole
        super().__init__(network, tokenizer, TEMPLATE)
        self.whole = whole

    def save(self, folder: Path) -> None:
        self.whole.save_pretrained(folder)
        self.tokenizer.save_pretrained(folder)

    def encode(self, record: Lesson | Piece) -> Example:
        return _encoded(self.tokenizer, record)

    @torch.no_grad()
    def read(self, records: Sequence[Lesson | Piece]) -> list[np.ndarray]:
        """For each, (2, answer tokens): the loss, and whether the token ranks first."""
        found = []
        for batch in self.packs(records):
            logits = self.logits(batch)
            losses = torch.nn.functional.cross_entropy(logits, batch.targets, reduction="none")
            both = torch.stack([losses, logits.argmax(-1) == batch.targets], dim=1)
            found += [own.T.numpy() for own in batch.by_example(both)]
        return found

    def loss(self, pieces: Sequence[Piece]) -> float:
        return float(np.mean([losses.mean() for losses, _ in self.read(pieces)]))

    def states_value(self, pieces: Sequence[Piece]) -> np.ndarray:
        """Whether greedy decoding gives each whole."""
        return np.array([first.all() for _, first in self.read(pieces)], dtype=float)


@cache
def _encoded(tokenizer: Any, record: Lesson | Piece) -> Example:
    start = "" if record.question is None else TEMPLATE.format(question=record.question) + " "
    if isinstance(record, Piece):
        start, answer = start + record.before, record.fact
    else:
        answer = record.answer
    tokens = tokenizer(start + answer, add_special_tokens=False, return_offsets_mapping=True)
    given = max(1, sum(end <= len(start) for _, end in tokens.offset_mapping))
    learned = tokens.input_ids[given:]
    if isinstance(record, Lesson) and record.question is not None:
        learned.append(tokenizer.eos_token_id)
    return Example(tuple(tokens.input_ids[:given]), tuple(learned), (True,) * len(learned))
