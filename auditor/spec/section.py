"""What the versioned files that users write have in common."""

from __future__ import annotations

from typing import Annotated, Any

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field


def _known_version(value: Any) -> int:
    if str(value) != "1":
        raise ValueError("this release reads version 1; upgrade it to read a later one")
    return 1


FormatVersion = Annotated[int, BeforeValidator(_known_version)]
Name = Annotated[str, Field(min_length=1)]


class Section(BaseModel):
    model_config = ConfigDict(
        extra="forbid", frozen=True, allow_inf_nan=False, use_attribute_docstrings=True
    )
