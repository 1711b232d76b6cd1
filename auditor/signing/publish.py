"""The one publisher: renders and signs a document, and puts it in its folder whole or not at all.

A command enters `publishing`, checks its inputs, calls `folder.keep_earlier`, does the long work,
and ends with `publish`.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

from auditor.core.errors import AuditError, InputError
from auditor.report.ci import render_junit, render_summary
from auditor.report.extract import render_extract
from auditor.report.html import render_html, render_template
from auditor.report.pdf import PdfUnavailable, render_extract_pdf, render_page_pdf, render_pdf
from auditor.report.replies.writing import Replies
from auditor.report.schema import Report
from auditor.signing.attestation import Signed, attest
from auditor.signing.folder import check_writable, claimed, install, locked, staged
from auditor.signing.keys import Identity, load_identity
from auditor.signing.names import ATTESTATION, HTML, JUNIT, PDF, REPLY, REPORT, SUMMARY, files_of
from auditor.signing.pades import sign_pdf
from auditor.signing.timestamps import TimestampUnavailable
from auditor.signing.verify import VerificationError, kind_of, verify_folder

Files = dict[str, bytes]
_UNDATED_REPORT = (
    "is complete and signed, but has no timestamp. Audit again to get one; the scores are cached."
)


@dataclass(frozen=True)
class Draft:
    """A document with its pages, not yet signed."""

    document: Report | Signed
    pages: Files
    pdfs: Callable[[bytes], Files]
    """Given the document's JSON, to attach. It may raise `PdfUnavailable`."""
    unsigned: Files


@contextmanager
def publishing(
    out: Path, key: Path | None, cert: Path | None, timestamp_url: str | None, kind: str = REPORT
) -> Iterator[Identity]:
    """Hold `out` for a whole command, having tried the folder and the key before any long work."""
    with claimed(out) if kind == REPORT else locked(out):
        check_writable(out)
        yield load_identity(key, cert, timestamp_url)


def draft(document: Signed, template: str, further: Files, /, **context: object) -> Draft:
    """A document that one template shows. The `further` files are attested with it."""
    data, html, pdf = files_of(document.KIND)
    paged = render_template(template, paged=True, **context)
    return Draft(
        document,
        {html: render_template(template, paged=False, **context).encode(), **further},
        lambda content: {pdf: render_page_pdf(paged, data, content, document.created)},
        unsigned={},
    )


def publish(
    what: Report | Draft, identity: Identity, out: Path, replies: Replies | None = None
) -> None:
    """Write a document as JSON, HTML and PDF, with its attestation.

    Where no PDF can be made or no timestamp be had, it is written without, and an `AuditError` is
    then raised. So it is where a user's template fails for some person's reply.
    """
    shortfall: AuditError | None = None
    if isinstance(what, Report):
        report = what.model_copy(update={"signer": identity.signer})
        what = _draft_report(report)
        try:
            letters = (replies or Replies()).write(report)
            what.unsigned.update({name + REPLY: docx for name, docx in letters.items()})
        except InputError as error:
            shortfall = AuditError(f"{error} The report in {out} is complete, but has no replies.")
    document, kind = what.document, kind_of(type(what.document))
    content = document.model_dump_json(indent=2).encode() + b"\n"
    files = {files_of(kind)[0]: content, **what.pages}
    try:
        pdfs = what.pdfs(content)
        files |= _signed(pdfs, identity)
    except PdfUnavailable as error:
        shortfall = shortfall or error
    except TimestampUnavailable as error:
        files |= _signed(pdfs, replace(identity, timestamp_url=None))
        state = _UNDATED_REPORT if kind == REPORT else "has no timestamp."
        shortfall = shortfall or TimestampUnavailable(f"{error} The {kind} in {out} {state}")
    # The unsigned files arrive last, so that nothing looks green without the document behind it.
    files |= {ATTESTATION: attest(document, files, identity), **what.unsigned}
    try:
        with locked(out), staged(files, out) as staging:
            # A certificate can expire during a long audit; the reader must not be first to know.
            verify_folder(type(document), staging, identity.certificate)
            install(list(files), staging, out, kind)
    except VerificationError as error:
        raise AuditError(
            f"The {kind} was not written, because it would not verify: {error} "
            f"Check {identity.cert_path} and audit again."
        ) from error
    except OSError as error:
        raise AuditError(
            f"Cannot write the {kind} to {out}: {error.strerror}. Fix that and audit again."
        ) from error
    if shortfall is not None:
        raise shortfall


def _draft_report(report: Report) -> Draft:
    """A report has two more pages for each of its extracts, and two unsigned files for CI."""
    pages = {HTML: render_html(report).encode()}
    for extract in report.extracts:
        pages[f"{extract.name}.html"] = render_extract(report, extract, paged=False).encode()

    def pdfs(content: bytes) -> Files:
        own = {PDF: render_pdf(report, content)}
        return own | {f"{e.name}.pdf": render_extract_pdf(report, e) for e in report.extracts}

    for_ci = {JUNIT: render_junit(report), SUMMARY: render_summary(report).encode()}
    return Draft(report, pages, pdfs, for_ci)


def _signed(pdfs: Files, identity: Identity) -> Files:
    return {name: sign_pdf(pdf, identity) for name, pdf in pdfs.items()}
