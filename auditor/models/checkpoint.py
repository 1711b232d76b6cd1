"""Find a checkpoint's files and fingerprint them, without importing torch."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Checkpoint:
    name: str
    """As the user gave it."""
    folder: Path
    files: dict[str, str]
    """SHA-256 by relative path, in path order. An adapter's base is listed under `base/`."""
    digest: str
    """SHA-256 of the files' raw digests in path order, as in OpenSSF model-signing."""
    weights_digest: str
    """The same over the weight files alone, the base's included."""
    base: Checkpoint | None
    """What an adapter applies to; None for a full checkpoint."""


def resolve(name: str) -> Checkpoint:
    raise NotImplementedError
