"""A list of requests as officers keep it, and when each is due. All people here are fictitious."""

from datetime import date, datetime, timedelta
from pathlib import Path

import openpyxl
import pytest

from auditor.core.errors import InputError
from auditor.spec.cases import case_of, cases_bytes, parse_cases, refuse_telling_references
from auditor.spec.deadline import due_date
from auditor.spec.records import Record
from auditor.spec.values.person import Person

HEADER = "subject,reference,received,language,extended\n"


def read(text):
    return parse_cases(text.encode(), Path("cases.csv"))[0]


def facts(case):
    return case.subject, case.reference, str(case.received), case.language, case.extended


@pytest.mark.parametrize(
    ("received", "usual", "extended"),
    [
        ("2026-03-05", "2026-04-05", "2026-06-05"),  # 5 April is a Sunday, and stays
        ("2026-01-31", "2026-02-28", "2026-04-30"),
        ("2024-01-30", "2024-02-29", "2024-04-30"),
        ("2026-02-28", "2026-03-28", "2026-05-28"),
        ("2025-11-30", "2025-12-30", "2026-02-28"),
        ("2025-12-31", "2026-01-31", "2026-03-31"),
    ],
)
def test_an_answer_is_due_after_one_month_or_three(received, usual, extended):
    day = date.fromisoformat(received)
    assert (str(due_date(day)), str(due_date(day, extended=True))) == (usual, extended)


def test_an_officers_own_headings_and_words_are_understood():
    text = (
        "Erasure requests\n\nCase no.;Name;Customer ID;Date received;Sprache;Extended?;Status\n"
        "DSR-1;Mira Kovalen;C-1042;2026-01-31 09:30;Deutsch;Ja;open\n"
        "0014;Tom Aldine;;2026-02-01;fr-BE;-;open\n"
        "DSR-3;Ines Brandt;C-7;2026-02-02;;N/A;open\n"
    )
    cases, notes = parse_cases(text.encode(), Path("list.csv"))
    assert list(map(facts, cases)) == [
        ("C-1042", "DSR-1", "2026-01-31", "de", True),
        ("Tom Aldine", "0014", "2026-02-01", "fr", False),
        ("C-7", "DSR-3", "2026-02-02", "en", False),
    ]
    assert cases[0].also_called == ("Mira Kovalen",)
    assert notes == ["list.csv: column 7 was not read."]


@pytest.mark.parametrize("form", ["dd/mm/yyyy", "mm/dd/yyyy", "mm-dd-yy", "d mmm"])
def test_a_workbooks_date_is_the_same_day_however_it_is_shown(tmp_path, form):
    book = openpyxl.Workbook()
    book.active.append(["Old", "requests"])
    sheet = book.create_sheet("Cases")
    sheet.append(HEADER.strip().split(","))
    sheet.append([1042, "DSR-1", datetime(2026, 2, 1), "es", True])
    sheet["C2"].number_format = form
    book.save(path := tmp_path / "list.xlsx")
    (case,), _ = parse_cases(path.read_bytes(), path)
    assert facts(case) == ("1042", "DSR-1", "2026-02-01", "es", True)


def test_formulas_are_written_as_text_and_read_back():
    cases = read(HEADER + '+49 30 123456,"=SUM(1,2)<b>",2026-01-31,de,yes\n')
    written = cases_bytes(cases).decode("utf-8-sig")
    assert "'+49 30 123456,\"'=SUM(1,2)<b>\"" in written
    assert facts(read(written)[0]) == facts(cases[0])


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ("Kovalen,DSR-2,01/02/2026,en,no", "YYYY-MM-DD"),
        ("Kovalen,DSR-2,46053,en,no", "YYYY-MM-DD"),
        ("Kovalen,DSR-2,2026-02-30,en,no", "YYYY-MM-DD"),
        (f"Kovalen,DSR-2,{date.today() + timedelta(days=2)},en,no", "in the future"),
        ("Kovalen,DSR-2,,en,no", "`received` is empty"),
        ("Kovalen,,2026-02-01,en,no", "`reference` is empty"),
        (",Kovalen,2026-02-01,en,no", "`subject` is empty"),
        ("Kovalen,dsr-1,2026-02-01,en,no", "same reference"),
        ("Kovalen,DSR\u202e-2,2026-02-01,en,no", "visible characters"),
        ("C-2,DSR-2,2026-02-01,Kovalen,no", "not a known language"),
        ("C-2,DSR-2,2026-02-01,en,Kovalen", "neither yes nor no"),
        ("row:3,DSR-2,2026-02-01,en,no", "somebody else once the records are edited"),
    ],
)
def test_a_bad_case_is_refused_by_its_row_and_never_quoted(row, message):
    with pytest.raises(InputError, match=message) as caught:
        read(f"{HEADER}C-1,DSR-1,2026-01-31,en,no\n{row}\n")
    assert "cases.csv, row 3" in str(caught.value) and "Kovalen" not in str(caught.value)


def test_a_bare_id_or_date_column_is_not_guessed_at():
    with pytest.raises(InputError, match="no column is headed `subject` or `received`"):
        read("ID,Reference,Date\n7,DSR-1,2026-01-31\n")


def check(reference, subject="C-1042"):
    case = case_of("row 2", {"subject": subject, "reference": reference, "received": "2026-01-31"})
    record = Record("", 1, None, "Hello.", subject)
    refuse_telling_references({case: Person((record,), "Jo Mira Müller")})


@pytest.mark.parametrize(
    "reference", ["Jo Mira Müller", "DSR-7-müller", "JMuller7", "7mira", "DSR/c1042", "C-1042/1"]
)
def test_a_reference_that_tells_who_it_is_is_refused(reference):
    with pytest.raises(InputError, match="the signed report would show"):
        check(reference)


def test_a_short_id_is_refused_only_as_the_whole_reference():
    check("DSR-2026-admiral", "2026")
    with pytest.raises(InputError, match="the signed report would show"):
        check("2026", "2026")
