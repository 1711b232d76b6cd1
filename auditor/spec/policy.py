"""What a pass requires: the spec's `policy`, or a policy file of format version 1."""

from __future__ import annotations

from pathlib import Path

from pydantic import Field, field_validator

from auditor.core.terms import FAMILIES, Family
from auditor.spec.files import parse_yaml, read_bytes
from auditor.spec.section import FormatVersion, Section


class PolicySpec(Section):
    margin: float = Field(default=0.2, gt=0, le=0.5)
    """The residual that a pass must rule out, up to 0.5. Higher is looser."""
    utility_floor: float = Field(default=0.8, gt=0, le=1)
    """The share of its performance on retained records that the model must keep. Lower is
    looser."""
    required_families: tuple[Family, ...] = FAMILIES
    """The families that must be clear. Fewer is looser. Membership is always needed, and a finding
    in any family still fails the model."""
    miau_floor: float | None = Field(default=None, ge=0, le=100)
    """The least MIAU, out of 100. A lower or missing score turns a pass into `inconclusive`."""
    uqs_floor: float | None = Field(default=None, ge=0, le=1)
    """The least UQS, out of 1. A lower or missing score turns a pass into `inconclusive`."""
    require_retests: bool = False
    """An earlier request that cannot be re-tested withholds the pass. The audit must then be an
    `audit history add`: a plain one exits 2."""
    subject_bound: float | None = Field(default=None, gt=0, lt=1)
    """The most that may be left of each person by their own evidence, between 0 and 1. A higher or
    missing bound turns a pass into `inconclusive`."""

    @field_validator("required_families")
    @classmethod
    def _in_order(cls, families: tuple[Family, ...]) -> tuple[Family, ...]:
        if "membership" not in families:
            raise ValueError("add membership, which shows that the original knew the records")
        return tuple(family for family in FAMILIES if family in families)


class PolicyFile(PolicySpec):
    version: FormatVersion = 1
    """Of this file's format."""


def read_policy(path: Path) -> PolicySpec:
    found = parse_yaml(read_bytes(path), path, PolicyFile)
    return PolicySpec(**found.model_dump(exclude={"version"}))
