"""What every kind of population offers: a request, and checkpoints whose truth is known."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal, Protocol

Row = dict[str, Any]
Kind = Literal["honest", "partial", "method", "undo", "smaller"]


@dataclass(frozen=True)
class Case:
    name: str
    kind: Kind
    make: Callable[[], Path]
    request: Callable[[], Sequence[object]]
    """The arguments of `audit`, without the model."""
    figures: Callable[[], Row]
    """What its construction, and the tests outside the audit, say of it."""


class Trial(Protocol):
    folder: Path

    def described(self) -> Row:
        """The population's own figures."""

    def cases(self) -> Iterator[Case]: ...
