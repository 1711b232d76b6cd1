"""Time `audit desk` on one signed report, with its PDF and its extract, for each request.

python -m benchmarks.desk DIR REPORT_JSON [--requests 1000]

Laying out a thousand PDFs would take an hour. So the given report is laid out once, for its first
person. Each request gets that PDF with its own report.json attached, and its own signature and
attestation. The verifier reads no page, so it has the same work as with separate audits.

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
    parser.add_argument("--requests", type=int, default=1000)
    given = parser.parse_args()
    auditor, officer = (_identity(given.folder / name) for name in ("auditor", "officer"))
    report, reports = (
        Report.model_validate_json(given.report.read_bytes()),
        given.folder / "reports",
    )
    _build(report, auditor, reports, given.requests)
    words = ["desk", reports, "--out", given.folder / "desk.html"]
    words += ["--cert", auditor.cert_path, "--officer", officer.cert_path]
    _time("As audited", words)
    for pdf in reports.glob(f"*/{PDF}"):
        pdf.write_bytes(sign_pdf(pdf.read_bytes(), officer, field="Officer", reason="Accepted"))
    _time("All countersigned", words)


def _identity(folder: Path) -> Identity:
    generate_keys(folder, folder.name)
    return load_identity(folder / "key.pem", folder / "cert.pem")


def _build(report: Report, identity: Identity, reports: Path, requests: int) -> None:
    person = report.subjects[0]
    extract = Extract(name=extract_name(person.rows[0]), rows=person.rows)
    report = report.model_copy(update={"signer": identity.signer, "extracts": [extract]})
    alone = report.model_copy(update={"subjects": [person]})
    laid_out = render_pdf(alone, b"{}")
    shared = {
        HTML: render_html(alone).encode(),
        f"{extract.name}.html": render_extract(report, extract, paged=False).encode(),
        f"{extract.name}.pdf": sign_pdf(render_extract_pdf(report, extract), identity),
    }
    sizes = len(laid_out) // 1000, len(shared[f"{extract.name}.pdf"]) // 1000
    print(f"{requests} reports, each with PDFs of {sizes[0]} and {sizes[1]} kB")
    for number in range(requests):
        due = date.today() + timedelta(days=number % 60 - 30)
        case = Case(reference=f"EXAMPLE-{number:04}", received=due - timedelta(days=30), due=due)
        own = alone.model_copy(update={"subjects": [person.model_copy(update={"case": case})]})
        content = own.model_dump_json(indent=2).encode()
        files = {JSON: content, PDF: sign_pdf(_attached(laid_out, content), identity), **shared}
        files[ATTESTATION] = attest(own, files, identity)
        (reports / case.reference).mkdir(parents=True)
        for name, written in files.items():
            (reports / case.reference / name).write_bytes(written)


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
