"""Really signed reports whose pages are blank, because laying one out takes seconds."""

from io import BytesIO

import pypdf

from auditor.signing.attestation import attest
from auditor.signing.pades import sign_pdf


def blank_pdf(*attachments):
    writer, output = pypdf.PdfWriter(), BytesIO()
    drawing = pypdf.generic.ContentStream(None, writer)
    drawing.set_data(b"q Q")
    writer.add_blank_page(100, 100).replace_contents(drawing)
    for content in attachments:
        writer.add_attachment("report.json", content)
    writer.write(output)
    return output.getvalue()


def write_blank(report, identity, out):
    files = {"report.json": report.model_dump_json().encode(), "report.html": b"<p></p>"}
    files["report.pdf"] = sign_pdf(blank_pdf(files["report.json"]), identity)
    for extract in report.extracts:
        files[f"{extract.name}.html"] = b"<p></p>"
        files[f"{extract.name}.pdf"] = sign_pdf(blank_pdf(), identity)
    files["attestation.json"] = attest(report, files, identity)
    out.mkdir(parents=True, exist_ok=True)
    for name, content in files.items():
        (out / name).write_bytes(content)
    return out
