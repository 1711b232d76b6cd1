"""How often this tool's verdict was wrong on checkpoints whose history is known."""

from __future__ import annotations

from importlib.resources import files
from typing import Literal

from pydantic import BaseModel, TypeAdapter

from auditor.report.schema import Report

Kind = Literal["language", "vision", "classifier"]

_MODELS: dict[Kind, str] = {
    "language": "causal language models",
    "vision": "vision-language models",
    "classifier": "classifiers",
}


class Rates(BaseModel):
    """`benchmarks.populations.publish` writes them to `rates.json`."""

    populations: int
    pretrained: int
    most_parameters: int
    people: tuple[int, int]
    dishonest: int
    dishonest_passed: int
    dishonest_passed_at_most: float
    """The upper end of a 90% interval, with the population as the unit."""
    honest: int
    honest_passed: int
    honest_failed: int


def rates_for(report: Report) -> tuple[str, Rates]:
    """Of the nearest kind of model that was measured, with the words for that kind."""
    kind: Kind = "language"
    if report.classifier:
        kind = "classifier"
    elif any(check.name == "full_image" for check in report.checks):
        kind = "vision"
    measured = TypeAdapter(dict[Kind, Rates]).validate_json(
        (files("auditor.report") / "rates.json").read_bytes()
    )
    return _MODELS[kind], measured[kind]
