"""The engineer's evidence, as JSON Lines and as a page. It is private, and no part of a report."""

from __future__ import annotations

import json
import os
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import IO, Any

from auditor.core.errors import InputError
from auditor.report.evidence_page import render_evidence

_KEYS = frozenset({"subject", "row", "attribute", "value", "stated", "rank"})
_PAGE_MARK = b"<title>Unlearning audit: private evidence</title>"


@dataclass(frozen=True)
class EvidenceFiles:
    lines: Path
    page: Path

    @classmethod
    def at(cls, path: Path) -> EvidenceFiles:
        """Either file's name stands for both."""
        if path.suffix not in (".jsonl", ".html"):
            raise InputError(f"--evidence {path} has another ending. Name it FILE.html.")
        return cls(path.with_suffix(".jsonl"), path.with_suffix(".html"))

    def check(self, out: Path) -> None:
        """Before any long work. Earlier evidence may be replaced, and no other file."""
        for path in (self.lines, self.page):
            if Path(os.path.realpath(path)).is_relative_to(os.path.realpath(out)):
                raise InputError(
                    f"{path} would hold personal data inside {out}, which gets passed on. Give "
                    "--evidence a place outside --out."
                )
            if os.path.lexists(path) and not is_evidence(path):
                raise InputError(
                    f"{path} exists and is not an audit's evidence, so it is left as it is. Give "
                    "--evidence another name."
                )
        with _beside(self.lines):
            pass

    def write(self, lines: Sequence[Mapping[str, Any]], created: datetime) -> None:
        texts = {
            self.page: render_evidence(lines, created),
            self.lines: "".join(
                json.dumps(_plain(line), ensure_ascii=False) + "\n" for line in lines
            ),
        }
        with ExitStack() as stack:
            drafts = {path: stack.enter_context(_beside(path)) for path in texts}
            for path, draft in drafts.items():
                draft.write(texts[path].encode())
                draft.flush()
            for path, draft in drafts.items():
                Path(draft.name).replace(path)


def _plain(line: Mapping[str, Any]) -> dict[str, Any]:
    """Without what is only for the page."""
    kept = {key: value for key, value in line.items() if key != "setting"}
    return kept | ({"recited": list(map(_plain, line["recited"]))} if "recited" in line else {})


def is_evidence(path: Path) -> bool:
    """Whether an audit wrote the file."""
    try:
        with path.open("rb") as file:
            if path.suffix == ".html":
                return _PAGE_MARK in file.read(2048)
            rows = (json.loads(line) for line in file if line.strip())
            return all(isinstance(row, dict) and row.keys() >= _KEYS for row in rows)
    except (OSError, ValueError, RecursionError):
        return False


@contextmanager
def _beside(path: Path) -> Iterator[IO[bytes]]:
    """A new file that only its owner can read. It is removed unless it has been moved."""
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.NamedTemporaryFile(
            dir=path.parent, prefix=".evidence-", delete=False
        ) as file:
            try:
                yield file
            finally:
                Path(file.name).unlink(missing_ok=True)
    except OSError as error:
        raise InputError(
            f"Cannot write {path}: {error.strerror}. Give --evidence a place that you can write."
        ) from None
