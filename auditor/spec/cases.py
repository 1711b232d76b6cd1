"""`cases.csv`: each person's own request. An officer's list of requests is read the same way.

It is a file apart from the spec because it says who people are, and a report shows the spec's
plain digest. No error quotes a cell.
"""

from __future__ import annotations

import csv
import io
import re
import unicodedata
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from datetime import date, datetime
from functools import cache
from pathlib import Path

from babel import Locale

from auditor.core.errors import InputError
from auditor.core.matching import mentions, words
from auditor.spec.cells import MISSING, Dated, Row
from auditor.spec.deadline import due_date
from auditor.spec.tables import Table, read_table
from auditor.spec.values.person import Person
from auditor.spec.values.sheet import as_text, from_text

# The first heading that a list has counts. A bare "ID" or "Date" could mean anything.
_HEADINGS = {
    "subject": (
        *("subject", "subject id", "customer id", "customer number", "customer no", "user id"),
        *("kundennummer", "numéro client", "número de cliente"),
        *("data subject", "person", "requester", "customer", "full name", "name", "nom", "nombre"),
        *("email", "e-mail", "email address", "e-mail address"),
    ),
    "reference": (
        *("reference", "case reference", "case ref", "case id", "case number", "case no", "case"),
        *("request reference", "request id", "request number", "ref", "ticket"),
        *("aktenzeichen", "référence", "referencia"),
    ),
    "received": (
        *("received", "date received", "received on", "received date", "date of receipt"),
        *("eingang", "eingangsdatum", "date de réception", "fecha de recepción"),
    ),
    "language": ("language", "reply language", "sprache", "langue", "idioma"),
    "extended": (
        *("extended", "deadline extended", "extension"),
        *("verlängert", "prolongé", "prorrogado"),
    ),
}
_NEEDED = ("subject", "reference", "received")
_YES = {"yes", "y", "x", "true", "1", "ja", "wahr", "oui", "vrai", "sí", "si", "verdadero"}
_NO = {"", "no", "n", "false", "0", "nein", "falsch", "non", "faux", "falso"}
_ISO = re.compile(r"[0-9]{4}-[0-9]{2}-[0-9]{2}")
_LONGEST_REFERENCE = 80
_IDENTIFIERS = ("email", "phone", "card", "iban", "identifier")
# A shorter id, such as 7 or 2026, turns up in paths and references by chance.
_SHORTEST_ID = 5
_SHORTEST_NAME_PART = 3


@dataclass(frozen=True, repr=False)
class CaseRow:
    origin: str
    """Where it was given: messages cite that and never the person."""
    subject: str
    reference: str
    received: date
    extended: bool
    language: str
    also_called: tuple[str, ...] = ()
    """What else the list says that the person is called, such as the name beside an id."""

    @property
    def due(self) -> date:
        return due_date(self.received, extended=self.extended)


def case_of(origin: str, cells: Mapping[str, str], also_called: Sequence[str] = ()) -> CaseRow:
    """From the text of each of a case's columns."""
    subject, reference, received, language, extended = (
        " ".join(cells.get(name, "").split()) for name in _HEADINGS
    )
    try:
        for name in _NEEDED:
            if not words(cells.get(name, "")):
                raise ValueError(f"`{name}` is empty. Fill it in")
        if re.fullmatch(r"(?i)row: ?[0-9]+", subject):
            raise ValueError(
                "a row number would mean somebody else once the records are edited. Give the "
                "person's id or name"
            )
        if len(reference) > _LONGEST_REFERENCE or not reference.isprintable():
            raise ValueError(f"give as `reference` up to {_LONGEST_REFERENCE} visible characters")
        if extended.casefold() not in _YES | _NO:
            raise ValueError("`extended` is neither yes nor no. Write one of the two")
        is_extended = extended.casefold() in _YES
        day, code = _day(received), _language(language)
    except ValueError as error:
        raise InputError(f"{origin}: {error}.") from None
    return CaseRow(origin, subject, reference, day, is_extended, code, tuple(also_called))


def parse_cases(
    raw: bytes, path: Path, encoding: str | None = None
) -> tuple[list[CaseRow], list[str]]:
    """The cases, and what the user should check about how they were read."""
    expected = [heading for own in _HEADINGS.values() for heading in own]
    table = read_table(path, content=raw, encoding=encoding, expected=expected, split="cases")
    columns = {
        name: list(dict.fromkeys(at for at in map(table.find, own) if at is not None))
        for name, own in _HEADINGS.items()
    }
    if missing := [name for name in _NEEDED if not columns[name]]:
        raise InputError(
            f"{path}: no column is headed {' or '.join(f'`{name}`' for name in missing)}. Head the "
            "person's id or name `subject`, the case reference `reference`, and the date on which "
            "the request arrived `received`."
        )
    cases = []
    for row in table.rows:
        called = [text for at in columns["subject"] if (text := _text(table, row, at))]
        cells = {name: _text(table, row, own[0]) for name, own in columns.items() if own}
        if isinstance(dated := row.cells[columns["received"][0]], Dated):
            cells["received"] = dated.day.isoformat()
        cells["subject"] = next(iter(called), "")
        cases.append(case_of(table.origin(row), cells, called[1:]))
    refuse_repeated(cases)
    read = {*columns["subject"], *(own[0] for own in columns.values() if own)}
    if not (unread := [str(at + 1) for at in table.columns if at not in read]):
        return cases, []
    lacking = "".join(f" No column is headed `{name}`." for name in columns if not columns[name])
    return cases, [f"{path}: column {', '.join(unread)} was not read.{lacking}"]


def cases_bytes(cases: Iterable[CaseRow]) -> bytes:
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    writer.writerow(_HEADINGS)
    for case in cases:
        texts = map(as_text, (case.subject, case.reference))
        writer.writerow([*texts, case.received, case.language, "yes" if case.extended else "no"])
    return text.getvalue().encode("utf-8-sig")  # without the mark, Excel misreads accents


def refuse_repeated(cases: Iterable[CaseRow]) -> None:
    seen: dict[str, CaseRow] = {}
    for case in cases:
        key = unicodedata.normalize("NFKC", case.reference).casefold()
        if (first := seen.setdefault(key, case)) is not case:
            raise InputError(
                f"{first.origin} and {case.origin} have the same reference. Give each person "
                "their own."
            )


def one_person_twice(first: CaseRow, second: CaseRow) -> InputError:
    return InputError(
        f"{first.origin} and {second.origin} are about the same person. Keep the request that was "
        "received first."
    )


def refuse_telling_references(people: Mapping[CaseRow, Person]) -> None:
    """A signed report shows each reference, and cannot be redacted afterwards."""
    called = {case: names_of(case, person) for case, person in people.items()}
    everybody = [name for own in called.values() for name in own if is_telling(name)]
    for case, person in people.items():
        values = (v for record in person.records for v in record.values if v.kind in _IDENTIFIERS)
        whole = [*everybody, *(value.text for value in values if is_telling(value.text))]
        if any(mentions(case.reference, text) for text in whole) or any(
            _gives_away(case.reference, name) for name in called[case]
        ):
            raise InputError(
                f"{case.origin}: the reference holds a person's name, id or other identifier, "
                "which the signed report would show. Use a reference without it, such as DSR-0001."
            )


def names_of(case: CaseRow, person: Person) -> list[str]:
    found = (case.subject, *case.also_called, person.name, person.records[0].subject)
    return list(dict.fromkeys(filter(None, found)))


def is_telling(name: str) -> bool:
    letters = "".join(words(name))
    return len(letters) >= (2 if letters.isalpha() else _SHORTEST_ID)


def _gives_away(reference: str, name: str) -> bool:
    """Also by a part of the name, and without its spaces or accents, as in "DSR-7-JMuller"."""
    shown, parts = _bare_words(reference), _bare_words(name)
    whole, joined = "".join(parts), "".join(shown)
    if whole == joined:
        return True
    if not whole.isalpha() or "@" in name:
        return len(whole) >= _SHORTEST_ID and not whole.isdigit() and whole in joined
    pieces = re.findall(r"\D+", "0".join(shown))
    return any(
        part in joined if len(part) >= _SHORTEST_ID else part in pieces
        for part in (whole, *parts)
        if len(part) >= _SHORTEST_NAME_PART
    )


def _bare_words(text: str) -> tuple[str, ...]:
    letters = unicodedata.normalize("NFKD", text)
    return words("".join(letter for letter in letters if not unicodedata.combining(letter)))


def _text(table: Table, row: Row, column: int) -> str:
    text = table.text(row, column)
    return "" if text in MISSING or not words(text) else from_text(text)


def _day(text: str) -> date:
    try:
        day = datetime.fromisoformat(text).date() if _ISO.match(text) else None
    except ValueError:
        day = None
    if day is None:
        raise ValueError(
            "`received` is not a date written as YYYY-MM-DD, such as 2026-01-31. Write it so; in "
            "an Excel workbook (.xlsx), a cell that is formatted as a date will also do"
        )
    if day > date.today():
        raise ValueError("`received` is in the future. Give the day on which the request arrived")
    return day


def _language(text: str) -> str:
    """The code of "de", "de-AT", "German" or "Deutsch"."""
    said = words(text) or ("en",)
    code = said[0] if said[0] in Locale("en").languages else _languages().get(said)
    if code is None:
        raise ValueError("`language` is not a known language. Give its code, such as en or de")
    return code


@cache
def _languages() -> dict[tuple[str, ...], str]:
    return {
        words(name): code.partition("_")[0]
        for spoken in ("es", "fr", "de", "en")
        for code, name in Locale(spoken).languages.items()
    }
