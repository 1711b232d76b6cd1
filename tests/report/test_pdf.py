import io
import os
import subprocess
import sys
from functools import cache
from pathlib import Path

import pytest
from officer import case, person
from pypdf import PdfReader
from sample_report import SUMMARIES, sample_report, sparse_report

from auditor.report import plain, sentences
from auditor.report import schema as s
from auditor.report.account import account_of
from auditor.report.pdf import render_pdf
from auditor.report.steps import steps

# Not what the report serialises to, so that only a byte-for-byte copy can match.
ATTACHED = '{"note":  "é"}\r\n'.encode()
ROOT = Path(__file__).parents[2]
# Leaves out what only the appendix shows, which is slow to lay out.
SHORT = {"roc": [], "representation": s.Representation(), "miau": s.Miau(), "uqs": s.Uqs()}

pytestmark = pytest.mark.slow


def read(report):
    return PdfReader(io.BytesIO(render_pdf(report, ATTACHED)))


@cache
def sample(verdict):
    return read(sample_report(verdict, **({} if verdict == "suppressed" else SHORT)))


def text(page):
    return " ".join(page.extract_text().split())


def assert_summary_is_one_page(pdf):
    assert "no outside authority vouches" in text(pdf.pages[0])
    assert "Declared by the operator" in text(pdf.pages[1])


def python(script, **environment):
    search = f"{ROOT}{os.pathsep}{ROOT / 'tests' / 'helpers'}"
    return subprocess.run(
        [sys.executable, "-c", script],
        env=os.environ | {"PYTHONPATH": search} | environment,
        capture_output=True,
    )


@pytest.mark.parametrize(
    ("verdict", "risk", "people", "disclosed"),
    [
        ("not_forgotten", "High", "36 of 40 flagged", 120),
        ("damaged", "High", "40 not settled", 0),
        ("suppressed", "High", "36 of 40 flagged", 0),
        ("inconclusive", "Unknown", "40 not settled", 0),
        ("consistent_with_erasure", "Low", "0 of 40 flagged", 0),
    ],
)
def test_page_one_stands_alone(verdict, risk, people, disclosed):
    report, pdf = sample_report(verdict), sample(verdict)
    account = account_of(report)
    expected = [
        f"Verdict: {verdict.replace('_', ' ').capitalize()}",
        SUMMARIES[verdict],
        f"Risk level {risk}",
        sentences.risk(account),
        people,
        f"{disclosed} of 160 records",
        "never trained on it",
        "nothing removed",
        "DSR-2026-014",
        "models/model",
        *(step.what for step in steps(report, account)),
        *(plain.findings(report) or plain.obstacles(report))[:1],
    ]
    first = text(pdf.pages[0])
    assert [phrase for phrase in expected if phrase not in first] == []
    assert_summary_is_one_page(pdf)
    assert len(pdf.pages) <= 8


def test_a_crowded_page_one_still_fits_with_every_caveat():
    filler = "These words make the sentence about as long as a real one could be. " * 3
    usual = sample_report()
    report = sample_report(
        **SHORT,
        summary=filler,
        caveats=[s.Reason(code="c", text=f"Caveat {i}. {filler}") for i in range(4)],
        findings=[s.Reason(code="f", text=f"Leak {i}. {filler}") for i in range(30)],
        subjects=[person(6 * i + 1, case=case(f"{i}-" + "W" * 70)) for i in range(9)],
        request=usual.request.model_copy(update={"id": "W" * 300, "controller": "Wide " * 80}),
        checkpoints={"model": usual.checkpoints["model"].model_copy(update={"name": "m/" * 200})},
    )
    pdf = read(report)
    first, rest = text(pdf.pages[0]), " ".join(text(page) for page in pdf.pages[1:5])
    assert_summary_is_one_page(pdf)
    assert all(caveat.text.strip() in first for caveat in report.caveats)
    assert f"{30 - first.count('Leak ')} more in section 2" in first
    assert "Leak 0." in first
    assert "Leak 29." in rest
    assert f"{9 - first.count('Received ')} more in section 1" in first
    assert "8-" + "W" * 70 in "".join(rest.split()) and "Engineer: Train" in first


def test_is_unsigned_a4_pdfa_with_the_json_attached_unchanged():
    pdf = sample("suppressed")
    assert dict(pdf.attachments) == {"report.json": [ATTACHED]}
    assert (pdf.xmp_metadata.pdfaid_part, pdf.xmp_metadata.pdfaid_conformance) == ("3", "A")
    assert {(round(p.mediabox.width), round(p.mediabox.height)) for p in pdf.pages} == {(595, 842)}
    assert "/AcroForm" not in pdf.root_object


def test_every_page_has_the_reference_and_its_number():
    pages = sample("suppressed").pages
    for number, page in enumerate(pages, start=1):
        assert f"Page {number} of {len(pages)}" in text(page)
        assert "DSR-2026-014" in text(page)


def test_every_chart_has_a_text_alternative():
    def alternatives(node):
        node = node.get_object()
        if isinstance(node, list):
            return [found for child in node for found in alternatives(child)]
        if not isinstance(node, dict):
            return []
        if node.get("/S") == "/Figure":
            return [node.get("/Alt")]
        return alternatives(node["/K"]) if "/K" in node else []

    found = alternatives(sample("suppressed").root_object["/StructTreeRoot"])
    assert len(found) == 5
    assert all(found)
    assert "Does it recognise the data? Finding, 95% (89% to 100%)" in found[0]


def test_hostile_text_stays_text_in_the_running_footer(tmp_path):
    private = tmp_path / "private.txt"
    private.write_text("not for the report")
    reference = '"; } </style><b>$\\x{$'
    link = f'<link rel="attachment" href="{private.as_uri()}">'
    request = s.Request(id=reference, controller=link)
    pdf = read(sparse_report().model_copy(update={"request": request}))
    assert all(reference in text(page) for page in pdf.pages)
    assert '<link rel="attachment"' in text(pdf.pages[1])
    assert list(pdf.attachments) == ["report.json"]


def test_the_sparse_report_renders_with_no_system_font(tmp_path):
    config = tmp_path / "fonts.conf"
    config.write_text(f"<fontconfig><cachedir>{tmp_path}</cachedir></fontconfig>")
    script = """
import logging, sys
from sample_report import sparse_report
from auditor.report.pdf import render_pdf
from auditor.report.schema import Request
logging.basicConfig(level="WARNING")
request = Request(id="\\u6f22-1", controller="\\u041c\\u0438\\u0440 \\u2603 \\ue000")
report = sparse_report().model_copy(update={"request": request})
sys.stdout.buffer.write(render_pdf(report, b"{}"))
"""
    result = python(script, FONTCONFIG_FILE=str(config))
    # WeasyPrint logs each missing glyph, and each one would break PDF/A.
    assert result.stderr.decode() == ""
    assert result.stdout.startswith(b"%PDF")
    pdf = PdfReader(io.BytesIO(result.stdout))
    assert_summary_is_one_page(pdf)
    assert "[U+6F22]-1, made to Мир ☃ [U+E000]" in text(pdf.pages[0])


def test_without_pango_the_error_names_the_remedy_and_html_still_works():
    script = """
import cffi
from sample_report import sparse_report
from auditor.report.html import render_html
from auditor.report.pdf import PdfUnavailable, render_pdf
def no_library(self, name, flags=0):
    raise OSError(f"cannot load library {name}")
cffi.FFI.dlopen = no_library
try:
    render_pdf(sparse_report(), b"{}")
except PdfUnavailable as error:
    print(error)
assert "Inconclusive" in render_html(sparse_report())
"""
    result = python(script)
    assert result.returncode == 0, result.stderr
    (message,) = result.stdout.decode().splitlines()
    assert "apt-get install libpango" in message
    assert "brew install pango" in message
