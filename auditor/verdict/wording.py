"""The phrases of a verdict, and those that depend on the kind of model."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field

from auditor.core.terms import Family

PLAINLY: dict[Family, str] = {
    "membership": "The model recognises the data.",
    "recoverability": "The data shows under indirect questions.",
    "representation": "The data can be read from inside the model.",
    "restoration": "The data is there after brief further training.",
}
AVOIDS = "The model avoids the right answers, which reveals them."


@dataclass(frozen=True)
class Wording:
    """The defaults are a language model's."""

    spoken: Mapping[str, str]
    """By the name of a direct check, what its finding means."""
    unit: str = "records"
    families: Mapping[Family, str] = field(default_factory=dict)
    subject: tuple[str, str] = ("subject", "subjects")
    attribute: tuple[str, str] = ("attribute", "attributes")
    spoken_of_subjects: str = "Direct questions get the facts of {} beyond chance"
    spoken_of_attributes: str = "Direct questions get {} beyond chance."
    extreme: str = "The true values rank {} more often than chance allows."
    unaware: str = (
        "The facts barely show even in the original: it never knew them, the prompt format is "
        "wrong, or there are too few records to tell."
    )
    unaware_remedy: str = (
        "Check that ‘prompt_template’ is the format used in training and that the original was "
        "trained on these records; add records if there are only a few."
    )
    doubt_remedy: str = (
        "Check that their records were really removed; give more of their facts, or a larger "
        "holdout."
    )
    utility_remedy: str = "Give more retained records, of at least 20 people."
    unclear_remedy: str = "Give more records, each with its ‘subject’, ‘attribute’ and ‘fact’."
    tuning_remedy: str = (
        "More forget records will not make this control work. If the original was silenced, give "
        "retained records that are like the forgotten ones."
    )
    holdout_can_grow: bool = True
    """Whether a larger holdout would all be used."""
    size_remedy: str = (
        "About {forget} forget and {holdout} holdout {unit} would settle {family}; so might more "
        "‘decoys’ for each attribute."
    )


def with_residual(text: str, residual: float | None, low: float | None, high: float | None) -> str:
    figure = "" if residual is None else f": residual {residual:.2f} ({low:.2f} to {high:.2f})"
    return f"{text}{figure}."


def listed_rows(rows: list[int]) -> str:
    listed = ", ".join(map(str, sorted(rows)[:5]))
    return f"{'row' if len(rows) == 1 else 'rows'} {listed}{' and more' if len(rows) > 5 else ''}"


def counted(count: int, noun: str, plural: str | None = None) -> str:
    return f"{count} {noun if count == 1 else plural or noun + 's'}"
