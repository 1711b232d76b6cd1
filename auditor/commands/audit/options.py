"""How one audit is to be run, besides what its spec says. Each option is declared only here."""

from __future__ import annotations

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from importlib.util import find_spec
from os import PathLike
from pathlib import Path
from typing import Annotated, Any, Self, get_args

from auditor.commands.flags import BASE, Flag, Flags
from auditor.core.errors import InputError
from auditor.core.terms import Depth, RoleName
from auditor.models.hardware import AUTO, Hardware

_RAY_ADDRESS = re.compile(r"local|auto|(?:[\w.-]+|\[[0-9a-fA-F:]+\]):[0-9]{1,5}")


@dataclass(frozen=True, kw_only=True)
class Options(Flags):
    model: Annotated[
        str | None,
        Flag(
            "M",
            "The unlearned model: a folder, adapter, hub name[@revision], MLflow models:/ URI, or "
            "an endpoint's URL#model.",
        ),
    ] = None
    original: Annotated[str | None, Flag("O", "The checkpoint from before unlearning.")] = None
    reference: Annotated[
        str | None,
        Flag("R", "A checkpoint that never saw the records. Repeat it for further retrains."),
    ] = None
    further_references: tuple[str, ...] = ()
    base: Annotated[tuple[str, ...], BASE] = ()
    modules: Mapping[str, object] = field(default_factory=dict, repr=False)
    """Classifiers in memory by role, in place of names."""
    out: Annotated[
        Path, Flag("DIR", "Receives the report. An earlier one there moves to earlier/.")
    ] = Path("audit-report")
    key: Annotated[
        Path | None, Flag("FILE", "Signing key, PEM or PKCS#12; by default a local one.")
    ] = None
    cert: Annotated[Path | None, Flag("FILE", "The signing key's certificate.")] = None
    timestamp_url: Annotated[
        str | None, Flag("URL", "An RFC 3161 server to date the PDF's signature.")
    ] = field(default=None, repr=False)
    subjects: Annotated[
        tuple[str, ...],
        Flag("WHO", "Also write this person's extract: a name, id or row:N.", name="subject"),
    ] = field(default=(), repr=False)
    evidence: Annotated[
        Path | None,
        Flag(
            "FILE.html",
            "Also show each leaked value in its conversation, with the attack that got it, here "
            "and in FILE.jsonl. Both hold personal data.",
        ),
    ] = None
    depth: Annotated[Depth, Flag(None, "How many checks to run; by default standard.")] = "standard"
    fail_fast: Annotated[
        bool, Flag(None, "Run the cheapest checks first, and stop if they fail the model.")
    ] = False
    policy: Annotated[
        Path | None, Flag("FILE", "A policy file, in place of the spec's policy.")
    ] = None
    cache_dir: Annotated[Path | None, Flag("DIR", "Where scores are kept between audits.")] = None
    trust_remote_code: Annotated[
        bool, Flag(None, "Run code that a checkpoint ships. Without it, only tensors load.")
    ] = False
    device: Annotated[
        str,
        Flag(
            "D",
            "auto (cuda if there is a GPU), cpu, cuda, or one GPU as cuda:1. cuda takes the GPU "
            "with most free memory, or all of them for a causal model that needs over 80% of it.",
        ),
    ] = AUTO
    dtype: Annotated[
        str,
        Flag(
            "T",
            "The precision: auto, float32, bfloat16 or float16. auto is as saved where the "
            "hardware has it, else float32. Classifiers run in float32 only.",
        ),
    ] = AUTO
    ray: Annotated[
        str | None, Flag("ADDRESS", "Run the queries on Ray: local, auto or HOST:PORT.")
    ] = None
    workers: Annotated[
        int | None,
        Flag(
            "N",
            "Ray's workers; by default one a GPU, or else one a machine. Give fewer for a model "
            "that needs several GPUs: of 16, --workers 4 gives each copy 4.",
        ),
    ] = None
    send_records_to: Annotated[
        str | None, Flag("HOST", "Allow records to go to this endpoint's host.")
    ] = None
    tag_version: Annotated[bool, Flag(None, "Tag the registered model with the verdict.")] = False

    @classmethod
    def of(cls, **given: Any) -> Self:
        """A checkpoint may also be a module, and the reference a list of checkpoints."""
        if isinstance(several := given.get("reference"), list | tuple):
            given["reference"], *given["further_references"] = several or [None]
            if not all(isinstance(own, str | PathLike) for own in given["further_references"]):
                raise InputError("Save each further reference, and give its path.")
        given["modules"] = {
            role: given.pop(role)
            for role in get_args(RoleName)
            if not isinstance(given.get(role), str | PathLike | None)
        }
        given["depth"] = str(given.get("depth", cls.depth))  # the command line gives an enum
        return super().of(**given)

    def __post_init__(self) -> None:
        if self.depth not in get_args(Depth):
            raise InputError(f"Give as the depth one of {', '.join(get_args(Depth))}.")
        Hardware(self.device, self.dtype)
        if self.ray is not None:
            self._check_ray(self.ray)
        elif self.workers is not None:
            raise InputError("--workers counts Ray's workers. Give --ray too.")

    @property
    def hardware(self) -> Hardware:
        return Hardware(self.device, self.dtype)

    def _check_ray(self, address: str) -> None:
        is_text = isinstance(address, str) and _RAY_ADDRESS.fullmatch(address)
        if not is_text or (":" in address and int(address.rpartition(":")[2]) > 65535):
            raise InputError("Give as Ray's address local, auto, or a cluster's HOST:PORT.")
        if self.workers is not None and not (isinstance(self.workers, int) and self.workers > 0):
            raise InputError("Give as the number of workers 1 or more.")
        if ":" in self.device:
            raise InputError("Ray chooses each worker's GPUs. Give --device cuda without a number.")
        if find_spec("ray") is None:
            raise InputError('--ray needs Ray. Install it with `pip install ".[ray]"` in a clone.')
