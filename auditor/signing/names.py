"""The names of the files in a signed folder."""

import re
from pathlib import Path

REPORT = "report"
"""The kind of folder that an audit writes. The others are named by their `Signed.KIND`."""
JSON, HTML, PDF, ATTESTATION = "report.json", "report.html", "report.pdf", "attestation.json"
WAIVER = "waiver.json"
JUNIT, SUMMARY = "audit-junit.xml", "audit-summary.md"
EXTRACT_FILE = re.compile(r"extract-row-[0-9]+\.(html|pdf)")
REPLY = "-reply.docx"
"""Follows an extract's name. A reply is the officer's to edit, so nothing signs or verifies it."""


def files_of(kind: str) -> tuple[str, str, str]:
    return f"{kind}.json", f"{kind}.html", f"{kind}.pdf"


def extract_name(first_row: int) -> str:
    return f"extract-row-{first_row}"


def extracts_in(folder: Path) -> list[str]:
    """The names of the files in a folder that would be taken for extracts of its report."""
    return sorted(p.name for p in folder.glob("extract-*") if EXTRACT_FILE.fullmatch(p.name))


def replies_in(folder: Path) -> list[str]:
    """The replies that lie under the names that an audit gives them, edited or not."""
    names = (path.name for path in folder.glob(f"extract-*{REPLY}"))
    return sorted(name for name in names if EXTRACT_FILE.fullmatch(name.replace(REPLY, ".pdf")))
