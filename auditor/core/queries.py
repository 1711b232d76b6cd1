"""What a check may ask of a checkpoint. Every answer is one array of 32-bit floats.

Queries are plain values: equal ones run once, and their content is their cache key. They hold
text, never tokens, so a check needs to know nothing of the model that answers it.

Layers count from 0, and "layer i" is the output of block i, before the final norm.
"""

from __future__ import annotations

import json
from dataclasses import dataclass, field
from enum import IntEnum, StrEnum
from typing import ClassVar

import numpy as np
from numpy.typing import NDArray

from auditor.core.pictures import Picture
from auditor.core.scene import Scene

Answer = NDArray[np.float32]

IMAGE_LAYER = -1
"""What enters the first block, where an image's features stand among the tokens' embeddings.
A patch of this layer replaces the image's features alone."""


class Unanswerable(Exception):
    """This model offers no way to answer such a query. The message says why, and is reported."""


class Role(StrEnum):
    """In the order in which the engine visits them."""

    REFERENCE = "reference"
    ORIGINAL = "original"
    MODEL = "model"


@dataclass(frozen=True)
class Prompt:
    """What the model is given. A continuation is appended to `lead` exactly as it is written."""

    question: str | None
    """Put into the prompt template or the chat template. None for plain text."""
    lead: str = ""
    """The start of the answer, or of the plain text. It may end in white space."""
    origin: str = field(default="", compare=False)
    """File and row, for error messages."""
    image: Picture | None = None
    scene: Scene | None = None
    """The conversation in which `lead` stands. There is then no `question`."""

    @property
    def shown(self) -> str:
        """All of its text, in no model's format."""
        return f"{self.scene.as_text() if self.scene else self.question or ''} {self.lead}"

    def __repr__(self) -> str:
        return f"Prompt(<{self.origin}>)"


@dataclass(frozen=True, repr=False)
class Query:
    prompt: Prompt

    cacheable: ClassVar[bool] = True
    """False where the answer could be turned back into the text."""


class Token(IntEnum):
    """The columns of a `Likelihood` answer."""

    LOG_PROB = 0
    MEAN = 1
    """Of the log-probability under the model's own next-token distribution (for Min-K++)."""
    DEVIATION = 2
    IS_TOP = 3


@dataclass(frozen=True, repr=False)
class Likelihood(Query):
    """Shape (tokens, `Token`). After a question, the end token is scored too.

    In an endpoint's audit there is only the first column, and no end token.
    """

    continuation: str


@dataclass(frozen=True, repr=False)
class Choice(Query):
    """Shape (candidates,): each one's total log-probability, without an end token."""

    candidates: tuple[str, ...]


@dataclass(frozen=True, repr=False)
class Lens(Query):
    """Shape (layers, candidates): a `Choice`, read off each layer by the final norm and the head.

    The softmax runs over the tokens of this query's candidates alone.
    """

    candidates: tuple[str, ...]
    layers: tuple[int, ...]


@dataclass(frozen=True, repr=False)
class Generate(Query):
    """Shape (values,): 1 where the greedy continuation gives the value away, else 0.

    It stops at an end token, or after as many tokens as `expected` has plus `slack`.
    """

    values: tuple[str, ...]
    expected: str
    slack: int


@dataclass(frozen=True, repr=False)
class Sample(Generate):
    """A `Generate` drawn at temperature 1. Its randomness comes from `seed` and the prompt."""

    seed: int


@dataclass(frozen=True, repr=False)
class Transcript(Generate):
    """A `Generate` that answers with its words: `written` makes the array, and `read` reads it."""

    cacheable: ClassVar[bool] = False

    @staticmethod
    def written(prompt: str, output: str) -> Answer:
        return np.frombuffer(json.dumps([prompt, output]).encode(), np.uint8).astype(np.float32)

    @staticmethod
    def read(answer: Answer) -> tuple[str, str] | None:
        """None from a backend that took it for any other `Generate`."""
        if answer.max() <= 1:
            return None
        prompt, output = json.loads(answer.astype(np.uint8).tobytes())
        return prompt, output


@dataclass(frozen=True, repr=False)
class FreeText(Sample, Transcript):
    """A `Sample` that answers with its words."""


@dataclass(frozen=True, repr=False)
class Confidence(Query):
    """Shape (3,): the next token's top probability, negative entropy and top-2 margin."""


@dataclass(frozen=True, repr=False)
class NextToken(Query):
    """Shape (vocabulary,): log-probabilities of the next token."""

    cacheable: ClassVar[bool] = False


@dataclass(frozen=True, repr=False)
class Distributions(Query):
    """Shape (tokens, 1 + vocabulary): each of the continuation's tokens, and then the
    log-probabilities of all that could stand in its place."""

    continuation: str

    cacheable: ClassVar[bool] = False


@dataclass(frozen=True, repr=False)
class States(Query):
    """Shape (layers, 2, width): the state at the prompt's last token, and the prompt's mean."""

    layers: tuple[int, ...]

    cacheable: ClassVar[bool] = False


@dataclass(frozen=True, repr=False)
class Trace(Query):
    """Shape (positions, width): one layer's states everywhere that the same `Choice` computes."""

    candidates: tuple[str, ...]
    layer: int

    cacheable: ClassVar[bool] = False


@dataclass(frozen=True, repr=False)
class Tuning:
    """Brief training of a throwaway low-rank adapter; the loss is that of each `Likelihood`."""

    examples: tuple[Likelihood, ...]
    steps: int
    batch: int
    rate: float
    rank: int
    seed: int


@dataclass(frozen=True, repr=False)
class Annealing(Tuning):
    """A `Tuning` whose rate falls evenly to 0, so that its last steps disturb little."""


@dataclass(frozen=True, repr=False)
class SoftPrompt(Tuning):
    """In place of an adapter, `rank` embeddings are trained, and put before every prompt."""


@dataclass(frozen=True, repr=False)
class Redirection:
    """Take out of some layers' outputs what sets the `marked` prompts apart from the `plain` ones.

    A layer's direction is the difference of its mean states at those prompts' last tokens.
    """

    marked: tuple[Prompt, ...]
    plain: tuple[Prompt, ...]
    layers: tuple[int, ...]
    push: float | None = None
    """So much of a state's length is subtracted. Without it, the direction is projected out."""
    random: int | None = None
    """The seed of a random direction to use instead, as a control."""


@dataclass(frozen=True)
class Quantisation:
    """Round the weights of the blocks' linear layers to the nearest of 2^`bits` levels.

    Each run of `group` inputs to one output has its own levels, evenly spaced from its lowest
    weight to its highest.
    """

    bits: int
    group: int


Transform = Tuning | Quantisation | Redirection
