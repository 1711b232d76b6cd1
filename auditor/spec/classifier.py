"""The spec's `classifier`: what only the audit of a classifier needs."""

from __future__ import annotations

import json
import re
from contextlib import suppress
from typing import Annotated, Any, Self

from pydantic import BeforeValidator, Field, WithJsonSchema, field_validator, model_validator

from auditor.spec.section import Name, Section

_ROWS = re.compile(r"([1-9][0-9]{0,8})(?:\s*-\s*([1-9][0-9]{0,8}))?")

Names = Annotated[
    tuple[Name, ...],
    BeforeValidator(lambda value: (value,) if isinstance(value, str) else value),
    WithJsonSchema(
        {"type": ["string", "integer", "array"], "items": {"type": ["string", "integer"]}}
    ),
]
Numbers = Annotated[
    tuple[float, ...],
    BeforeValidator(lambda value: (value,) if isinstance(value, str | float | int) else value),
    Field(min_length=1),
    WithJsonSchema({"type": ["number", "array"], "items": {"type": "number"}}),
]


class Selection(Section):
    """The part of the forget file that had to go. The rest of it is retained."""

    classes: Names = ()
    """Whole classes, as in `[3]`."""
    rows: Names = ()
    """Rows and ranges, counted from 1, as in `[4, 10-20]`."""
    indices: Name | None = None
    """A file of places, counted from 0: an array or a mask in `.npy`, `.npz` or `.pt`, or a list in
    JSON or text."""
    lowest_loss: int | None = Field(default=None, ge=1)
    """So many records, of those on which the original has the lowest loss."""
    highest_loss: int | None = Field(default=None, ge=1)
    """So many records, of those on which it has the highest."""

    @field_validator("rows")
    @classmethod
    def _are_rows(cls, rows: tuple[str, ...]) -> tuple[str, ...]:
        if not all((span := _span(entry)) and span[0] <= span[1] for entry in rows):
            raise ValueError(
                "list rows or ranges, counted from 1, as in [4, 10-20]. For places that count "
                "from 0, name their file as `indices`"
            )
        return rows

    @model_validator(mode="after")
    def _one_rule(self) -> Self:
        if sum(bool(value) for _, value in self) != 1:
            raise ValueError(f"give exactly one of {', '.join(type(self).model_fields)}")
        return self

    @property
    def spans(self) -> list[tuple[int, int]]:
        """The first and last row of each entry of `rows`."""
        return [span for entry in self.rows if (span := _span(entry))]


def _span(entry: str) -> tuple[int, int] | None:
    match = _ROWS.fullmatch(entry.strip())
    return None if match is None else (int(match[1]), int(match[2] or match[1]))


class Trigger(Section):
    """A backdoor that had to go."""

    inputs: Name
    """Unseen inputs that carry the trigger, with their true labels."""
    target: Annotated[Name, WithJsonSchema({"type": ["string", "integer"]})]
    """The attacker's label."""


class Cost(Section):
    """Two of MUBox's metrics, which only the operator can know."""

    seconds: float | None = Field(default=None, ge=0, le=1e12)
    """How long the unlearning took."""
    retrain_seconds: float | None = Field(default=None, ge=1e-3, le=1e12)
    """How long a retrain takes."""
    storage_mb: float | None = Field(default=None, ge=0)
    """The storage that the unlearning needed."""


def _typed(value: Any) -> Any:
    """A spec's scalars are all text, and a factory wants numbers and truth values as such."""
    if isinstance(value, dict):
        return {key: _typed(inner) for key, inner in value.items()}
    if isinstance(value, list):
        return list(map(_typed, value))
    with suppress(AttributeError, ValueError):
        if isinstance(parsed := json.loads(value.lower()), int | float):
            return parsed
    return value


class Normalize(Section):
    """What the data loader did: a number for all, or one for each channel or feature."""

    mean: Numbers
    """What it subtracted."""
    std: Numbers
    """What it divided by."""

    @field_validator("std")
    @classmethod
    def _positive(cls, std: tuple[float, ...]) -> tuple[float, ...]:
        if min(std) <= 0:
            raise ValueError("give numbers above 0")
        return std


class ClassifierSpec(Section):
    """What only the audit of a classifier needs."""

    select: Selection | None = None
    """The part of the forget file that had to go: give exactly one of its keys. The rest of the
    file is retained, as is any `retain` file."""
    factory: Annotated[str, Field(pattern=r"^.+\.py:\w+$")] | None = None
    """FILE.py:FUNCTION, which builds the module for checkpoints that are weights alone."""
    arguments: dict[str, Annotated[Any, BeforeValidator(_typed)]] = Field(default_factory=dict)
    """For the factory. Numbers, `true` and `false` are passed as such."""
    normalize: Normalize | None = None
    """What the data loader did: a number for all, or one for each channel or feature. It replaces
    any image processor."""
    features: Names = ()
    """The columns of a table that the model takes, in order. By default, every column of numbers
    but the label, `id`, `index` and one without a heading. A column may hold a list."""
    training_accuracy: float | None = Field(default=None, ge=0, le=1)
    """The original's accuracy on its own training records, as in 0.99. An original that scores
    significantly more than 5 points lower is being fed wrongly, and is refused."""
    labels: Names = ()
    """The names of the outputs, in order, for checkpoints that do not name their own."""
    trigger: Trigger | None = None
    downstream: Name | None = None
    """Another labelled set, with labels of its own, for k-NN transfer and CKA."""
    cost: Cost = Cost()

    @field_validator("labels")
    @classmethod
    def _distinct(cls, labels: tuple[str, ...]) -> Any:
        if len(set(labels)) < len(labels):
            raise ValueError("name each output once")
        return labels
