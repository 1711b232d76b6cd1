"""`audit desk`, from the folders to the written page."""

from __future__ import annotations

import os
import signal
from collections.abc import Mapping, Sequence
from concurrent.futures import ProcessPoolExecutor
from datetime import datetime
from functools import partial
from pathlib import Path

from auditor.commands.compare.schema import Comparison
from auditor.commands.desk import page
from auditor.commands.desk.doubts import doubted
from auditor.commands.desk.folders import Unverified, absolute, search
from auditor.commands.desk.reading import Entry, Trust, read
from auditor.commands.desk.requests import gather
from auditor.commands.desk.rows import Row, Rows
from auditor.commands.history.schema import History
from auditor.core.errors import InputError
from auditor.signing.keys import signer_of

_FOLDERS_FOR_A_PROCESS = 50


def write_desk(roots: Sequence[Path], out: Path, trust: Trust, now: datetime) -> list[Row]:
    """`now` is in the officer's time zone, in which a due date ends."""
    page.check(out)
    signers, officers = ([*map(signer_of, named.values())] for named in trust.load())
    found = search(roots)
    if not (found.kinds or found.unverified):
        raise InputError(
            f"No report was found in {', '.join(map(str, roots))}. Name a folder that was given "
            "to an audit as --out, or one above it."
        )
    entries: list[Entry] = []
    histories, unverified = {}, list(found.unverified)
    # A comparison ranks models, and adds nothing to its candidates' own reports.
    kinds = {folder: kind for folder, kind in found.kinds.items() if kind != Comparison.KIND}
    for folder, result in zip(kinds, _read_all(kinds, trust), strict=True):
        if isinstance(result, Unverified):
            unverified.append(result)
        elif isinstance(result, History):
            histories[folder] = result
        else:
            entries += result
    requests = doubted(gather(entries, now.date()), unverified, histories)
    rows = Rows(absolute(out).parent, now.date()).of(requests, unverified)
    page.write(page.render(rows, now, signers, officers), out)
    return rows


def _read_all(kinds: Mapping[Path, str], trust: Trust) -> list[list[Entry] | History | Unverified]:
    """In processes, because parsing a PDF is pure Python."""
    reader = partial(read, trust=trust)
    workers = min(os.cpu_count() or 1, len(kinds) // _FOLDERS_FOR_A_PROCESS)
    if workers < 2:
        return list(map(reader, kinds, kinds.values()))
    deaf = partial(signal.signal, signal.SIGINT, signal.SIG_IGN)  # the command answers for them
    with ProcessPoolExecutor(workers, initializer=deaf) as pool:
        return list(pool.map(reader, kinds, kinds.values(), chunksize=8))
