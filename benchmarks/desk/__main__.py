"""Time `audit desk` on signed reports with their PDFs, and an extract for each request.

python -m benchmarks.desk DIR REPORT_JSON [--reports 1000] [--people 1]

Laying out a thousand PDFs would take an hour. So the given report is laid out once, with copies of
its first person. Each report gets that PDF with its own report.json attached, and its own
signature and attestation. The verifier reads no page, so it has the same work as with separate
audits.

The desk is timed twice: as the audits leave the folders, and with every report countersigned.
"""

from __future__ import annotations

import argparse
import os
import resource
import subprocess
import sys
import time
from datetime import date, timedelta
from io import BytesIO
from pathlib import Path

from pyhanko.pdf_utils.generic import StreamObject
from pyhanko.pdf_utils.incremental_writer import IncrementalPdfFileWriter

from auditor.report.extract import render_extract
from auditor.report.html import render_html
from auditor.report.pdf import render_extract_pdf, render_pdf
from auditor.report.schema import Case, Extract, Report
from auditor.signing.attestation import attest
from auditor.signing.keys import Identity, generate_keys, load_identity
from auditor.signing.names import ATTESTATION, HTML, JSON, PDF, extract_name
from auditor.signing.pades import sign_pdf


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, metavar="DIR", help="A new folder.")
    parser.add_argument("report", type=Path, metavar="REPORT_JSON")
    parser.add_argument("--reports", type=int, default=1000)
    parser.add_argument("--people", type=int, default=1, help="Requests in each report.")
    given = parser.parse_args()
    auditor, officer = (_identity(given.folder / name) for name in ("auditor", "officer"))
    report, reports = (
        Report.model_validate_json(given.report.read_bytes()),
        given.folder / "reports",
    )
    _build(report, auditor, reports, given.reports, given.people)
    words = ["desk", reports, "--out", given.folder / "desk.html"]
    words += ["--cert", auditor.cert_path, "--officer", officer.cert_path]
    _time("As audited", words)
    for pdf in reports.glob(f"*/{PDF}"):
        pdf.write_bytes(sign_pdf(pdf.read_bytes(), officer, field="Officer", reason="Accepted"))
    _time("All countersigned", words)


def _identity(folder: Path) -> Identity:
    generate_keys(folder, folder.name)
    return load_identity(folder / "key.pem", folder / "cert.pem")


def _build(report: Report, identity: Identity, folder: Path, reports: int, people: int) -> None:
    subjects = [report.subjects[0].model_copy(update={"rows": [n + 1]}) for n in range(people)]
    extracts = [Extract(name=extract_name(one.rows[0]), rows=one.rows) for one in subjects]
    changes = {"signer": identity.signer, "subjects": subjects, "extracts": extracts}
    report = report.model_copy(update=changes)
    laid_out = render_pdf(report, b"{}")
    page = render_extract(report, extracts[0], paged=False).encode()
    signed = sign_pdf(render_extract_pdf(report, extracts[0]), identity)
    shared = {HTML: render_html(report).encode()}
    for extract in extracts:
        shared |= {f"{extract.name}.html": page, f"{extract.name}.pdf": signed}
    print(
        f"{reports * people} requests in {reports} reports of {len(laid_out) // 1000} kB, "
        f"with extracts of {len(signed) // 1000} kB"
    )
    for number in range(reports):
        due = date.today() + timedelta(days=number % 60 - 30)
        cases = (
            Case(reference=f"EXAMPLE-{number:04}-{n}", received=due - timedelta(days=30), due=due)
            for n in range(people)
        )
        named = [s.model_copy(update={"case": c}) for s, c in zip(subjects, cases, strict=True)]
        own = report.model_copy(update={"subjects": named})
        content = own.model_dump_json(indent=2).encode()
        files = {JSON: content, PDF: sign_pdf(_attached(laid_out, content), identity), **shared}
        files[ATTESTATION] = attest(own, files, identity)
        (out := folder / f"{number:04}").mkdir(parents=True)
        for name, written in files.items():
            (out / name).write_bytes(written)


def _attached(pdf: bytes, content: bytes) -> bytes:
    writer, written = IncrementalPdfFileWriter(BytesIO(pdf)), BytesIO()
    streams = writer.root["/Names"]["/EmbeddedFiles"]["/Names"][1]["/EF"]
    stream = StreamObject(stream_data=content)
    stream.compress()
    streams["/F"] = writer.add_object(stream)
    writer.update_container(streams)
    writer.write(written)
    return written.getvalue()


def _time(label: str, words: list[object]) -> None:
    def cpu() -> float:
        return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])

    used, started = cpu(), time.monotonic()
    command = [sys.executable, "-c", "from auditor.cli.main import main; main()", *map(str, words)]
    subprocess.run(command, check=True)
    print(
        f"{label}: {time.monotonic() - started:.1f} s, {cpu() - used:.1f} s of CPU, on "
        f"{os.cpu_count()} cores with a load of {os.getloadavg()[0]:.1f}",
        flush=True,
    )


if __name__ == "__main__":
    main()
