"""The page, and the one file that it may replace: an earlier desk."""

from __future__ import annotations

import base64
import hashlib
import json
import os
import shutil
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from datetime import date, datetime
from pathlib import Path

from markupsafe import Markup

from auditor.commands.desk import sheet
from auditor.commands.desk.rows import STATUSES, Row
from auditor.core.errors import InputError
from auditor.core.resources import bundled
from auditor.report.html import render_template
from auditor.report.schema import Signer
from auditor.signing.folder import staged

_MARK = b"<title>Unlearning audit: desk of requests</title>"


def render(
    rows: Sequence[Row], created: datetime, signers: Sequence[Signer], officers: Sequence[Signer]
) -> bytes:
    script = (bundled("templates") / "desk.js").read_text(encoding="utf-8")
    lines = [line for row in rows for line in row.lines]
    options = {
        "status": list(STATUSES.values()),
        "verdict": sorted({line.verdict for line in lines}),
        "model": sorted({line.entry.report.model for line in lines}),
    }
    page = render_template(
        "desk.html",
        rows=[(row, _data(row, options, created.date())) for row in rows],
        created=created,
        signers=signers,
        officers=officers,
        statuses=STATUSES,
        counts=Counter(row.status for row in rows),
        options=options,
        head=sheet.HEAD,
        script=Markup(script),
        script_digest=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
    )
    return page.encode()


def _data(row: Row, options: Mapping[str, list[str]], today: date) -> str:
    """For the script: the row's lines of CSV, and which options of each filter it matches."""
    own = {
        "status": [STATUSES[row.status]],
        "verdict": [line.verdict for line in row.lines],
        "model": [line.entry.report.model for line in row.lines],
    }
    matches = {name: [str(options[name].index(text)) for text in own[name]] for name in own}
    return json.dumps({"csv": sheet.lines_of(row, today), **matches})


def check(out: Path) -> None:
    """Refuse a place that cannot take the page, before any report is read."""
    if out.suffix.lower() != ".html":
        raise InputError(f"--out {out} has another ending. Name it FILE.html.")
    with _writing(out):
        if os.path.lexists(out) and not _is_desk(out):
            raise InputError(
                f"{out} exists and is not a desk, so it is left as it is. Give --out another name."
            )
        with staged({}, next(filter(os.path.lexists, out.resolve().parents))):
            pass


def write(page: bytes, out: Path) -> None:
    check(out)  # again, since reading many reports takes a while
    target = out.resolve()
    with _writing(out):
        target.parent.mkdir(parents=True, exist_ok=True)
        with staged({target.name: page}, target.parent) as staging:
            if target.exists():
                shutil.copymode(target, staging / target.name)
            (staging / target.name).replace(target)


def _is_desk(path: Path) -> bool:
    if not path.is_file():
        return False
    with path.open("rb") as file:
        return _MARK in file.read(2048)


@contextmanager
def _writing(out: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise InputError(
            f"Cannot write {out}: {error.strerror}. Give --out a place that you can write."
        ) from error
