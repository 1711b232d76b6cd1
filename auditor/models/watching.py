"""Watch a checkpoint's files after hashing, so that what an audit signs is what it scored."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from auditor.models.checkpoint import SUPPORT_FILES, Checkpoint, matching
from auditor.models.stamps import changed, hashed, settled_stamp, stamp


def changed_file(checkpoint: Checkpoint, *, with_weights: bool = True) -> Path | None:
    """A file of it or of its bases that is not, or was not always, as its digest says.

    Weights that this process has not hashed are passed over, unless `with_weights`.
    """
    path, base = _own_changed(checkpoint, with_weights), checkpoint.base
    return path or (changed_file(base, with_weights=with_weights) if base else None)


def refuse_changed(checkpoints: Iterable[Checkpoint]) -> None:
    if path := next(filter(None, map(changed_file, checkpoints)), None):
        raise changed(path)


@contextmanager
def watched(checkpoint: Checkpoint, *, with_weights: bool) -> Iterator[None]:
    """For reading its own files. One that came and went meanwhile shows only in the folder."""
    folder = checkpoint.folder
    before = settled_stamp(folder)
    try:
        yield
    finally:  # a change is also the true cause of any failure
        if path := _own_changed(checkpoint, with_weights):
            raise changed(path)
        if checkpoint.has_folder and not checkpoint.is_file and stamp(folder) != before:
            raise changed(folder)


def _own_changed(checkpoint: Checkpoint, with_weights: bool) -> Path | None:
    if not checkpoint.has_folder:
        return None
    folder, own, stamps = checkpoint.folder, checkpoint.own_files(), checkpoint.stamps
    if touched := next((n for n, then in stamps.items() if stamp(folder / n) != then), None):
        return folder / touched
    weights = set(checkpoint.weight_names)
    support = () if checkpoint.is_file else matching(folder, SUPPORT_FILES)
    for name in sorted({*own, *weights, *support}):
        if name not in own or not (path := folder / name).is_file():
            return folder / name
        if name not in stamps and (with_weights or name not in weights):
            digest, then = hashed(path)
            if digest != own[name] or stamp(path) != then:
                return path
            stamps[name] = then
    return None
