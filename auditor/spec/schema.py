"""The keys of `spec.yaml`, format version 1."""

from __future__ import annotations

from datetime import date
from typing import Annotated, Any, Literal

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, field_validator


def _known_version(value: Any) -> int:
    if str(value) != "1":
        raise ValueError("this release reads version 1; upgrade it to read a later one")
    return 1


def _iso_date(value: Any) -> date:
    try:
        return date.fromisoformat(str(value))
    except ValueError:
        raise ValueError("write the date as YYYY-MM-DD") from None


FormatVersion = Annotated[int, BeforeValidator(_known_version)]
Day = Annotated[date, BeforeValidator(_iso_date)]
Name = Annotated[str, Field(min_length=1)]


class Section(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)


class RequestSpec(Section):
    id: str | None = None
    controller: str | None = None
    received: Day | None = None
    due: Day | None = None
    categories: list[str] = []
    method: str | None = None


class PolicySpec(Section):
    margin: float = Field(default=0.2, gt=0, le=0.5)
    utility_floor: float = Field(default=0.8, gt=0, le=1)


class QualifiedBy(Section):
    report: Name
    cert: Name


class ImportSpec(Section):
    """All that can be declared about imported logs."""

    request: RequestSpec
    policy: PolicySpec = PolicySpec()


class SpecFile(Section):
    version: FormatVersion = 1
    forget: Name
    holdout: Name | None = None
    retain: Name | None = None
    model: Name | None = None
    original: Name | None = None
    reference: Name | None = None
    reference_kind: Literal["retrained", "base"] | None = None
    reference_origin: str | None = None
    holdout_is_random: bool = False
    holdout_is_invented: bool = False
    decoys: Name | None = None
    prompt_template: str | None = None
    rows_per_subject: int | None = Field(default=None, ge=1)
    probes: list[Name] = []
    seed: int = Field(default=0, ge=0, lt=2**31)
    request: RequestSpec = RequestSpec()
    policy: PolicySpec = PolicySpec()
    qualified_by: QualifiedBy | None = None

    @field_validator("prompt_template")
    @classmethod
    def _has_question(cls, template: str | None) -> str | None:
        if template is not None and "{question}" not in template:
            raise ValueError("put {question} where the question goes")
        if template is not None and "{answer}" in template:
            raise ValueError("end the template where the answer starts, without {answer}")
        return template
