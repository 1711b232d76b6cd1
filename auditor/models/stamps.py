"""Tell, without reading a file again, that nobody has touched it since it was hashed.

The kernel sets a file's change time on every write, rename or reset of its other times, and no
user can set it back. So a change shows even after it has been undone.
"""

from __future__ import annotations

import hashlib
import time
from pathlib import Path

from auditor.core.errors import InputError

Stamp = tuple[int, ...]

# The kernel's clock ticks this rarely at worst, and two changes within a tick get the same time.
_TICK = 0.02


def stamp(path: Path) -> Stamp:
    """Of a file or folder, and of the link to it. Empty where there is none."""
    try:
        found = path.lstat(), path.stat()
    except OSError:
        return ()
    return tuple(n for s in found for n in (s.st_ino, s.st_size, s.st_mtime_ns, s.st_ctime_ns))


def settled_stamp(path: Path) -> Stamp:
    """One that any later change will alter."""
    found = stamp(path)
    if found and abs(time.time() - max(found[3::4]) / 1e9) < _TICK:
        time.sleep(_TICK)
    return found


def hashed(path: Path) -> tuple[str, Stamp]:
    """With the file's stamp from before it was read."""
    then = settled_stamp(path)
    try:
        with path.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest(), then
    except OSError as error:
        raise InputError(
            f"Cannot read {path}: {error.strerror}. Copy the checkpoint again."
        ) from error


def changed(path: Path) -> InputError:
    return InputError(
        f"{path} changed during the audit, so the scores might not be those of the files that "
        "would be signed. Audit a copy of the checkpoint that nothing writes to."
    )
