"""The page as an officer uses it, with names that hold markup and formulas."""

import csv
import os
import re
import shutil
import subprocess
from datetime import datetime, timedelta
from io import BytesIO
from pathlib import Path
from urllib.parse import unquote_to_bytes, urlparse

import openpyxl
import pypdf
import pytest
from browser import PHONE, scrolls_sideways

pytestmark = pytest.mark.slow

FORMULA = '=HYPERLINK("#A1";"x"),=1+1'
MARKUP = '</td></script><img src=x onerror="alert(1)">{{ 7*7 }}'
MODEL = "@SUM(1+1) <b>Müller’s</b> " + "long" * 20
REASON = '+1+1 "quoted"\n=2+2 <script>alert(2)</script>\u202e'
ODD = os.fsdecode(b"javascript:a #1?&%41 \"'<b>\\ caf\xe9 \xe6\xb8\xaf")


@pytest.fixture
def desk(office):
    folder = office.audit(ODD, "suppressed", [FORMULA], model=MODEL)
    (folder / "extract-row-1-reply.docx").touch()
    office.countersign(office.audit("b", cases=[MARKUP]), REASON)
    office.waive(office.audit("c", "inconclusive", ["00123"]), "-3+3 <u>why</u>")
    office.countersign(office.audit("d", cases=["2026-11"], due=5), by=office.stranger)
    office.audit("e", cases=["<h1>Unproven</h1>"], identity=office.stranger)
    office.page = office.root.with_name("for #officers") / "desk.html"
    office.rows()
    return office.page


def shown(page):
    return page.locator(".reference:visible").all_inner_texts()


def downloaded(page, path, press):
    with page.expect_download() as download:
        press()
    download.value.save_as(path)
    assert path.read_bytes().startswith(b"\xef\xbb\xbf")
    with path.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def test_it_is_searched_filtered_exported_and_printed_by_keyboard(desk, office, browse, tmp_path):
    page = browse(desk)
    everything = [FORMULA, "Unknown", "2026-11", "00123", MARKUP]
    assert shown(page) == everything
    assert page.locator("main img, main script, td b, td u, td i, td h1").count() == 0
    assert "<script>alert(2)</script>[U+202E]" in page.inner_text("tbody:last-child")
    assert not scrolls_sideways(page) and not page.is_visible("#stale")
    words = r"--[a-z]|holdout|residual|checkpoint|weights|logit|fine-tun|token|membership"
    assert not re.search(words, page.text_content("main"), re.IGNORECASE)

    links = page.locator("tbody a").evaluate_all("links => links.map(link => link.href)")
    files = [Path(os.fsdecode(unquote_to_bytes(urlparse(link).path))) for link in links]
    own = ["report.html", "report.pdf", "extract-row-1.pdf", "extract-row-1-reply.docx"]
    assert files[:5] == [*(office.root / ODD / name for name in own), office.root / "e"]
    assert all(path.exists() for path in files)

    keys = page.keyboard
    for _ in range(2):
        keys.press("Tab")
    keys.type("MULLER sum\n")
    assert shown(page) == [FORMULA]
    for key in ("Control+A", "Delete", "Tab", "w"):
        keys.press(key)
    assert shown(page) == ["00123"]
    for key in ("Home", "Tab", "c"):
        keys.press(key)
    assert shown(page) == ["2026-11", MARKUP]
    for key in ("Tab", "Tab", "Tab"):
        keys.press(key)
    rows = downloaded(page, tmp_path / "part.csv", lambda: keys.press("Enter"))
    assert [(row["Reference"], row["Status"]) for row in rows] == [
        ("'2026-11", "Open"),
        (MARKUP, "Closed"),
    ]
    assert "not vouched for" in rows[0]["Countersignatures and waivers"]

    pdf = pypdf.PdfReader(BytesIO(page.pdf(prefer_css_page_size=True)))
    printed = " ".join(" ".join(sheet.extract_text() for sheet in pdf.pages).split())
    assert "Showing 2 of 5 (verdict: Consistent with erasure)" in printed
    assert "1 folder does not verify" in printed and "reports/d/report.html" in printed
    assert "00123" not in printed and "Download CSV" not in printed
    for key in ("Shift+Tab", "Enter", "Tab", "Tab", "Tab", "Enter"):
        keys.press(key)
    assert shown(page) == everything
    assert page.get_by_text("The report says of all").first.is_visible()
    for key in ("Tab", "Enter"):
        keys.press(key)
    page.wait_for_url(links[0])
    assert page.inner_html("body") == "<p></p>"


def test_it_fits_a_phone_says_when_it_is_stale_and_reads_without_scripts(desk, browse):
    page = browse(desk, PHONE, has_touch=True)
    for key in ("Tab", "Tab", *"img"):
        page.keyboard.press(key)
    assert shown(page) == [MARKUP] and page.locator("main img").count() == 0
    for key in ("Tab", "Tab", "Tab", "Tab", "Enter"):
        page.keyboard.press(key)
    page.get_by_label("Model").select_option(label=MODEL)
    assert shown(page) == [FORMULA]
    page.get_by_text("Show all").tap()
    assert len(shown(page)) == 5 and not scrolls_sideways(page)
    page.clock.set_fixed_time(datetime.now() + timedelta(days=1))
    page.reload()
    assert page.is_visible("#stale")
    page = browse(desk, PHONE, java_script_enabled=False)
    assert len(shown(page)) == 5 and not page.is_visible("#filters")


@pytest.mark.skipif(not shutil.which("localc"), reason="LibreOffice Calc is absent")
def test_a_spreadsheet_takes_the_csv_s_text_for_text(desk, browse, tmp_path):
    page = browse(desk)
    rows = downloaded(page, tmp_path / "all.csv", page.get_by_text("Download CSV").click)
    assert rows[0]["Reference"] == f"'{FORMULA}" and rows[0]["Model"] == f"'{MODEL}"
    # The last line shows that Calc does run an unguarded formula, and drops leading zeros.
    with (tmp_path / "all.csv").open("a") as file:
        file.write('"=1+1","00123"\r\n')
    profile = f"-env:UserInstallation={(tmp_path / 'profile').as_uri()}"
    words = ["--headless", "--infilter=CSV:44/59,34,76", "--convert-to", "xlsx", "all.csv"]
    subprocess.run(["localc", profile, *words], cwd=tmp_path, check=True, capture_output=True)
    head, *lines, control = openpyxl.load_workbook(tmp_path / "all.xlsx").active.iter_rows()
    assert (control[0].data_type, control[1].value) == ("f", 123)
    for row, line in zip(rows, lines, strict=True):
        for name, cell in zip((cell.value for cell in head), line, strict=True):
            if row[name] and name not in ("Due", "Received", "Audited", "As of"):
                assert (cell.value, cell.data_type) == (row[name], "s")
