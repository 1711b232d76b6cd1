"""A signed folder: one writer at a time, whole files only, and no earlier document overwritten.

The attestation arrives last and leaves first, so a folder that has one holds a complete document.
An earlier one leaves by way of `earlier/pending`, so that the next run can finish a move that a
kill cut short. Nothing heavy is imported, since a folder is claimed before anything else is done.
"""

from __future__ import annotations

import itertools
import json
import os
import shutil
import tempfile
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from contextvars import ContextVar
from datetime import UTC, datetime
from pathlib import Path

from filelock import FileLock, Timeout

from auditor.core.errors import InputError
from auditor.signing.names import (
    ATTESTATION,
    JSON,
    JUNIT,
    REPORT,
    SUMMARY,
    WAIVER,
    extracts_in,
    files_of,
    replies_in,
)

STAGING, _LOCK, _PENDING = ".audit-staging-", ".audit-lock", "earlier/pending"
_HELD: ContextVar[tuple[Path, ...]] = ContextVar("held", default=())


@contextmanager
def claimed(out: Path) -> Iterator[None]:
    """Hold `out` for a whole run, which may claim it again further in.

    An earlier report leaves at once, so that no failure or kill leaves its verdict to be taken for
    this run's. It returns only where the input is refused before `keep_earlier` is called.
    """
    if Path(os.path.realpath(out)) in _HELD.get():
        yield
        return
    with locked(out):
        if (out / _PENDING).exists():
            keep_earlier(out)
        with _moving_earlier(out, REPORT):
            _gather(out, REPORT)
        try:
            yield
        except InputError:
            with suppress(OSError):
                # A reply that was open meanwhile may have been saved again.
                back = [n for n in _files_in(out / _PENDING, REPORT) if n not in replies_in(out)]
                _move_all(back[::-1], out / _PENDING, out)
                _remove_empty([out / _PENDING, out / "earlier"])
            raise
        finally:
            with suppress(OSError):
                _file_pending(out, REPORT)


@contextmanager
def locked(out: Path) -> Iterator[None]:
    """Refuse a folder that another command is writing to. Leaves no trace of its own."""
    target = Path(os.path.realpath(out))
    if target in _HELD.get():
        yield
        return
    with ExitStack() as stack:
        stack.callback(
            _remove_empty, [p for p in (target, *target.parents) if not os.path.lexists(p)]
        )
        try:
            target.mkdir(parents=True, exist_ok=True)
            stack.enter_context(FileLock(target / _LOCK, timeout=0))
        except Timeout:
            raise InputError(
                f"Another audit is writing to {out}. Wait for it, or give --out another folder."
            ) from None
        except OSError as error:
            raise _unwritable(out, error) from error
        stack.callback(_remove_lock, target / _LOCK)
        stack.callback(_HELD.reset, _HELD.set((*_HELD.get(), target)))
        for leftover in target.glob(f"{STAGING}*"):
            shutil.rmtree(leftover, ignore_errors=True)
        yield


def withdraw_ci_files(out: Path) -> None:
    """They are unsigned, so nothing ties them to a request. The report stays."""
    with suppress(InputError, OSError):
        if present := [out / name for name in (JUNIT, SUMMARY) if (out / name).exists()]:
            with locked(out):
                for path in present:
                    path.unlink()


def check_writable(out: Path) -> None:
    """Refuse a folder that cannot take a report, before the long work. Leaves nothing behind."""
    try:
        with locked(out), staged({ATTESTATION: b"\n"}, Path(os.path.realpath(out))):
            pass
    except OSError as error:
        raise _unwritable(out, error) from error


def refuse_other_kinds(out: Path, kind: str) -> None:
    """Only a report may take the place of a document of another kind."""
    is_other = os.path.lexists(out / ATTESTATION) and not os.path.lexists(out / files_of(kind)[0])
    if is_other and kind != REPORT:
        raise InputError(f"{out} holds a signed document that is no {kind}. Give another --out.")


def keep_earlier(
    out: Path,
    kind: str = REPORT,
    further: Sequence[str] = (),
    note: Callable[[str], None] = lambda _: None,
) -> Path | None:
    """Move an earlier document and `further` files to `out/earlier/<its time>`, and return that."""
    refuse_other_kinds(out, kind)
    with _moving_earlier(out, kind):
        _gather(out, kind, further)
        earlier = _file_pending(out, kind, further)
    if earlier:
        note(f"The earlier {kind} was moved to {earlier}.")
    return earlier


@contextmanager
def staged(
    files: Mapping[str, bytes], out: Path, modes: Mapping[str, int] | None = None
) -> Iterator[Path]:
    """A temporary folder inside `out`, whose files are wholly on the disk."""
    with tempfile.TemporaryDirectory(dir=out, prefix=STAGING) as temporary:
        for name, content in files.items():
            Path(temporary, name).touch(modes[name] if modes else 0o666)
            with Path(temporary, name).open("wb") as file:
                file.write(content)
                file.flush()
                os.fsync(file.fileno())
        yield Path(temporary)


def install(names: Sequence[str], staging: Path, out: Path, kind: str = REPORT) -> None:
    """Put a staged document in the place of any earlier one, in the order given."""
    keep_earlier(out, kind, names)
    _move_all(names, staging, out)


def _files_in(folder: Path, kind: str, further: Sequence[str] = ()) -> list[str]:
    added = (WAIVER, *extracts_in(folder), *replies_in(folder)) if kind == REPORT else ()
    names = dict.fromkeys((ATTESTATION, *files_of(kind), *added, *further))
    return [name for name in names if os.path.lexists(folder / name)]


def _gather(out: Path, kind: str, further: Sequence[str] = ()) -> None:
    # Not kept: they repeat the report, and CI systems collect such files from any depth.
    for name in (JUNIT, SUMMARY) if kind == REPORT else ():
        (out / name).unlink(missing_ok=True)
    if names := _files_in(out, kind, further):
        if set(names) & set(_files_in(out / _PENDING, kind, further)):
            _file_pending(out, kind, further)
        (out / _PENDING).mkdir(parents=True, exist_ok=True)
        _move_all(names, out, out / _PENDING)


def _file_pending(out: Path, kind: str, further: Sequence[str] = ()) -> Path | None:
    pending = out / _PENDING
    names = _files_in(pending, kind, further)
    if not names:
        _remove_empty([pending])
        return None
    time = _time_of(pending, names[0])
    choices = itertools.chain([time], (f"{time}-{number}" for number in itertools.count(2)))
    free = (path for path in map(pending.with_name, choices) if not os.path.lexists(path))
    return pending.rename(next(free))


@contextmanager
def _moving_earlier(out: Path, kind: str) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise InputError(
            f"Cannot move the earlier {kind} in {out} to {out / 'earlier'}: {error.strerror}. "
            "Move it yourself, or give --out another folder."
        ) from error


def _move_all(names: Sequence[str], source: Path, target: Path) -> None:
    """Move all of the files in order, or put back those that were moved."""
    with ExitStack() as undo:
        for name in names:
            (source / name).replace(target / name)
            undo.callback((target / name).replace, source / name)
        undo.pop_all()


def _time_of(folder: Path, fallback: str) -> str:
    try:
        created = json.loads((folder / JSON).read_bytes())["run"]["created"]
        moment = datetime.fromisoformat(created).astimezone(UTC)
    except (OSError, ValueError, LookupError, TypeError, OverflowError, RecursionError):
        moment = datetime.fromtimestamp((folder / fallback).lstat().st_mtime, UTC)
    return f"{moment:%Y%m%dT%H%M%SZ}"


def _remove_lock(path: Path) -> None:
    # Safe while it is held, since filelock gives up a lock on a file that has been removed.
    with suppress(OSError):
        path.unlink()


def _remove_empty(folders: Sequence[Path]) -> None:
    for folder in folders:
        with suppress(OSError):
            folder.rmdir()


def _unwritable(out: Path, error: OSError) -> InputError:
    return InputError(
        f"Cannot write a report to {out}: {error.strerror}. Give --out a folder that you can write."
    )
