"""The seam between the engine and a kind of model."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from typing import Protocol, runtime_checkable

from auditor.core.queries import Answer, Choice, Query, Transform
from auditor.models.checkpoint import Checkpoint

Answers = Iterator[tuple[int, Answer]]
"""Each with the index of its query, in any order."""


@dataclass(frozen=True)
class Shape:
    architecture: str
    layers: int
    width: int
    open_to_attacks: bool = field(default=False, kw_only=True, compare=False)
    """Whether its backend knows `Redirection`, `SoftPrompt` and `Distributions`."""


class Model(Protocol):
    """One checkpoint in memory."""

    def answer(self, queries: Sequence[Query]) -> Answers: ...

    def answer_patched(
        self, queries: Sequence[Choice], layer: int, trace: Callable[[int], Answer]
    ) -> Answers:
        """Answer with the layer's output replaced by another checkpoint's `Trace` of each query."""

    def transformed(self, transforms: Sequence[Transform]) -> AbstractContextManager[None]:
        """Inside, the model has had each in turn. Afterwards it is exactly as it was."""


class Backend(Protocol):
    """Loads and queries checkpoints of one kind, all with the same tokenizer and prompt format."""

    @property
    def key(self) -> str:
        """Everything besides the weights and the query that changes an answer."""

    @property
    def settings(self) -> dict[str, str]:
        """For the report: device, precision, prompt format, the date that templates see."""

    def shape(self, checkpoint: Checkpoint) -> Shape:
        """Read from the configuration, without loading weights."""

    def validate(self, queries: Iterable[Query]) -> None:
        """Raise `InputError`, naming the row, for a query that some checkpoint cannot take."""

    def load(self, checkpoint: Checkpoint) -> AbstractContextManager[Model]:
        """The memory is given back on exit."""


@dataclass(frozen=True)
class Work:
    tokens: int
    seconds: float
    memory: int = 0
    """The peak in bytes, where it may lie above the forecaster's `memory`."""


class Forecaster(Protocol):
    """What one checkpoint would take on this machine. Sizes are in bytes."""

    @property
    def weights(self) -> int: ...

    @property
    def memory(self) -> int: ...

    def work(
        self, queries: Sequence[Query], transforms: Sequence[Transform], layer: int | None
    ) -> Work:
        """For the queries after the transforms, and patched at `layer` if there is one."""


@runtime_checkable
class Rehearsing(Protocol):
    """A backend may offer this too. It does the same by itself before it first loads weights."""

    def rehearse(self) -> None:
        """Raise `InputError` for any of its checkpoints that would not load, in seconds."""


@runtime_checkable
class KeepingBase(Protocol):
    """A backend may offer this too."""

    def keeping_base(self) -> AbstractContextManager[None]:
        """Inside, the end of a `load` may leave a base in memory, for the next to use or drop."""


@runtime_checkable
class Forecasting(Protocol):
    """A backend may offer this too. Without it, a dry run only counts the queries."""

    def forecast(self, checkpoint: Checkpoint) -> Forecaster | None: ...
