"""The report as an unsigned A4 PDF/A-3a, with report.json attached."""

import contextlib
import io
import shutil
import warnings
import weakref
from collections.abc import Callable
from datetime import UTC, datetime
from typing import Any

from auditor.core.errors import AuditError
from auditor.report import fonts
from auditor.report.extract import render_extract
from auditor.report.html import Document
from auditor.report.schema import Extract, Report

# Items in each of page one's lists, and its type size, from roomiest to tightest.
_LAYOUTS = ((4, 1.05), (3, 0.98), (3, 0.9), (2, 0.83), (1, 0.76), (1, 0.66))


class PdfUnavailable(AuditError):
    """The system libraries that lay out a PDF are missing. The other formats do not need them."""


def render_pdf(report: Report, report_json: bytes) -> bytes:
    """`report_json` is attached byte for byte, so that a signature on the PDF covers it."""
    lay_out = _typesetter()
    attachment = _attachment("report.json", report_json, report.run.created)
    document = Document(report, paged=True)
    for shown, scale in _LAYOUTS:
        if len(lay_out(document.render(shown=shown, scale=scale, summary_only=True)).pages) == 1:
            break
    # Where even the tightest layout overflows, a second page is better than a lost caveat.
    return _written(lay_out(document.render(shown=shown, scale=scale)), attachment)


def render_extract_pdf(report: Report, extract: Extract) -> bytes:
    """Nothing is attached, since report.json holds other people's results."""
    return _written(_typesetter()(render_extract(report, extract, paged=True)))


def render_page_pdf(page: str, name: str, content: bytes, created: datetime) -> bytes:
    """Any paged HTML, such as a comparison, with its JSON attached as `name`."""
    return _written(_typesetter()(page), _attachment(name, content, created))


def _written(pages: Any, *attachments: Any) -> bytes:
    return bytes(pages.write_pdf(pdf_variant="pdf/a-3a", pdf_tags=True, attachments=attachments))


def _attachment(name: str, content: bytes, created: datetime) -> Any:
    return _import_weasyprint().Attachment(
        file_obj=io.BytesIO(content),
        name=name,
        description="The results in machine-readable form",
        created=created.astimezone(UTC),
        modified=created.astimezone(UTC),
        relationship="Source",
    )


def _typesetter() -> Callable[[str], Any]:
    weasyprint = _import_weasyprint()
    fetcher = weasyprint.urls.URLFetcher(allowed_protocols=("data",))
    font_config = weasyprint.text.fonts.FontConfiguration()
    faces = weasyprint.CSS(string=fonts.font_faces(), font_config=font_config, url_fetcher=fetcher)

    # WeasyPrint removes its copies of the fonts only if this object is collected before the exit.
    if folder := getattr(font_config, "_folder", None):
        weakref.finalize(font_config, shutil.rmtree, folder, ignore_errors=True)

    def lay_out(page: str) -> Any:
        source = weasyprint.HTML(string=fonts.escape_undrawable(page), url_fetcher=fetcher)
        return source.render(font_config=font_config, stylesheets=[faces], pdf_tags=True)

    return lay_out


def _import_weasyprint() -> Any:
    try:
        # Without Pango it prints advice to standard output; without system fonts it warns.
        with contextlib.redirect_stdout(io.StringIO()), warnings.catch_warnings(action="ignore"):
            import weasyprint
    except OSError as error:
        raise PdfUnavailable(
            "The PDF cannot be written, because the Pango library could not be loaded. Install it "
            "with `sudo apt-get install libpango-1.0-0 libpangoft2-1.0-0 libharfbuzz-subset0` "
            "(Debian, Ubuntu) or `brew install pango` (macOS), and run the audit again."
        ) from error
    return weasyprint
