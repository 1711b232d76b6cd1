"""One row of a source: cheap to search, and made records only on demand."""

from __future__ import annotations

import difflib
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any

from auditor.core.errors import InputError
from auditor.core.pictures import Picture
from auditor.spec.cells import MAX_DEPTH, TOO_DEEP, Cell, Row, Unreadable, column_key, has_words
from auditor.spec.chats import TURN_FIELDS, unread_members
from auditor.spec.choices import answer_ways
from auditor.spec.fields import FIELDS, FieldMap, Fields
from auditor.spec.images import ImageSettings, Pictures
from auditor.spec.layouts import LAYOUTS, layouts_of
from auditor.spec.lists import parse_list
from auditor.spec.objects import JsonItem
from auditor.spec.questions import Question, questions_of
from auditor.spec.records import Record, make_records
from auditor.spec.rows import NamedRow, member
from auditor.spec.tables import Scan, Table
from auditor.spec.unread import Unread

_CONTENT = {name for names in LAYOUTS.values() for name in names}
_MOST_NAMED = 12


@dataclass(repr=False)
class Reading:
    """What the entries of a source share: the user's settings, and what reading has shown."""

    path: Path
    fields: FieldMap
    template: str | None
    strict: bool
    """Whether the source must have every column that `fields` maps."""
    images: ImageSettings = field(default_factory=ImageSettings)
    assumed: list[str] = field(default_factory=list)
    paths_met: set[str] = field(default_factory=set)
    """The mapped names, such as `a.b`, that some row has."""
    unused: dict[str, str | None] = field(default_factory=dict)
    """By heading; with a note of its own where that looks misspelt."""
    asked: set[str] = field(default_factory=set)
    """The columns that the caller reads by itself, which are therefore not unused."""
    empty: set[int] = field(default_factory=set)
    first_empty: list[str] = field(default_factory=list)

    def assume(self, note: str) -> None:
        if (note := f"{self.path}: {note}") not in self.assumed:
            self.assumed.append(note)

    def notes(self) -> Iterator[str]:
        asked = {column_key(own) for name in self.asked for own in (name, name.partition(".")[0])}
        unused = {name: note for name, note in self.unused.items() if column_key(name) not in asked}
        yield from filter(None, unused.values())
        yield from dict.fromkeys(self.assumed)
        if plain := [f"`{name}`" for name, note in unused.items() if not note]:
            yield (
                f"{self.path}: not used: {_some(plain[:_MOST_NAMED], len(plain), ', ')}. If "
                "training saw any of it, map it with `fields` in the spec."
            )
        if self.empty:
            yield f"Left out as empty: {_some(self.first_empty, len(self.empty), '; ')}."


class Sheet:
    """What the entries of one file share. `sample` reads its first entries again."""

    def __init__(
        self, reading: Reading, scan: Scan, folder: Path, sample: Callable[[], list[Entry]]
    ) -> None:
        self.reading, self.scan = reading, scan
        self.pictures = Pictures(folder, reading.images)
        self._sample, self._state = sample, (-1, -1)
        self._found: tuple[dict[str, tuple[str, ...]], list[str]] = ({}, [])

    def layout(self) -> tuple[dict[str, tuple[str, ...]], list[str]]:
        """The columns of each field, and the layouts that they can form."""
        table, reading = self.scan.table, self.reading
        if self._state != (state := (len(table.header.cells), len(reading.paths_met))):
            columns = reading.fields.among(
                lambda name: table.find(name) is not None or name in reading.paths_met,
                strict=reading.strict,
            )
            if "label" in reading.fields.model_fields_set:
                columns.pop("labels", None)
            self._state = state
            self._found = columns, layouts_of(columns, reading.fields.model_fields_set)
        return self._found

    @cached_property
    def ways(self) -> set[str]:
        return answer_ways([entry.fields() for entry in self._sample()], self.reading.assumed)


class Entry:
    __slots__ = ("_sheet", "_text", "item", "number")

    def __init__(self, number: int, item: Row | JsonItem, sheet: Sheet) -> None:
        self.number = number
        """From 1, over the whole source."""
        self.item, self._sheet = item, sheet
        self._text: str | None = None

    @property
    def origin(self) -> str:
        """For messages: the file, and the row that the user sees in it."""
        return self._sheet.scan.table.origin(self.item)

    @property
    def text(self) -> str:
        """All of its strings and numbers, a line each, with nothing escaped."""
        if self._text is None:
            item = self.item
            found: list[str] = []
            try:
                _gather(item.cells if isinstance(item, Row) else item.value.values(), found, 1)
            except RecursionError:
                raise InputError(f"{self.origin}: {TOO_DEEP}") from None
            self._text = "\n".join(found)
            if "\\" in self._text:
                self._text = "\n".join(map(_unescaped, found))
        return self._text

    def cell(self, column: str) -> str | None:
        """None where it is missing, empty, a list or an object. `a.b` reaches into an object."""
        self._sheet.reading.asked.add(column)
        value = self.value(column)
        if isinstance(value, str):
            return None if self._sheet.scan.table.is_spelt_null(value) else value.strip() or None
        if isinstance(value, Unreadable):
            raise InputError(f"{self.origin}: `{column}` {value.problem}.")
        return str(value).lower() if isinstance(value, bool) else None

    def value(self, column: str) -> Any:
        """Unchecked, and None where there is no such column."""
        item, scan = self.item, self._sheet.scan
        if isinstance(item, Row):
            if (at := scan.table.find(column)) is not None:
                return item.cells[at]
        elif scan.objects:
            for name in scan.objects.spellings.get(column_key(column), ()):
                if name in item.value:
                    return "" if (value := item.value[name]) is None else value
        outer, _, inner = column.rpartition(".")
        if not outer or (value := self.value(outer)) is None:
            return None
        return member(parse_list(value), inner)

    def declared_subject(self) -> str | None:
        """The record's `subject`, at the cost of a cell."""
        names = self._sheet.layout()[0].get("subject", ())
        return " ".join(filter(None, map(self.cell, names))) or None

    def fields(self) -> Fields:
        scan = self._sheet.scan
        return Fields(
            NamedRow(self.number, scan.table, scan.row(self.item)), self._sheet.layout()[0]
        )

    def picture(self, image: Cell) -> Picture:
        return self._sheet.pictures.get(image, self.origin)

    def finds_picture(self, column: str) -> bool:
        """Whether the column holds an image, or the path or id of a file that is there."""
        images = Fields(self.fields().row, {"image": (column,)}).given("image")
        return any(not isinstance(i, str) or self._sheet.pictures.find(i) for i in images)

    def questions(self) -> list[Question]:
        reading = self._sheet.reading
        mapped, has_images = reading.fields.model_fields_set, reading.images.folder is not None
        return questions_of(self.fields(), self._sheet.layout()[1], mapped, has_images=has_images)

    def records(self) -> list[Record]:
        """One for each question. None for an empty row, which the source's notes then name."""
        sheet, reading, questions = self._sheet, self._sheet.reading, self.questions()
        if not questions[0].is_benchmarks and self._is_empty(*sheet.layout()):
            if self.number not in reading.empty and len(reading.first_empty) < 5:
                reading.first_empty.append(self.origin)
            reading.empty.add(self.number)
            return []
        made = [self._records_of(question) for question in questions]
        read = list({name for question in questions for name in _read(question.fields)})
        records = []
        for question, own in zip(questions, made, strict=True):
            unread = self.unread(question.fields, read)
            records += [replace(r, unread=r.unread + unread) for r in own] if unread else own
        return records

    def unread(self, fields: Fields, also_read: Sequence[str] = ()) -> tuple[Unread, ...]:
        """What it holds beside the `fields` that were read, which the source's notes then name."""
        attached = [Unread("attachments", None)] * self._sheet.scan.has_attachments
        return (*_unread(fields, also_read or _read(fields), self._sheet.reading), *attached)

    def _records_of(self, question: Question) -> list[Record]:
        sheet, reading = self._sheet, self._sheet.reading
        has_choices = "question" in question.layouts and "choices" in question.fields.columns
        ways = sheet.ways if has_choices else None
        records = make_records(question, reading.template, ways, sheet.pictures)
        if len(records) > 1:
            reading.assume(
                "a conversation about an image is asked exchange by exchange, each without the "
                "turns before it."
            )
        if question.wording:
            reading.assume(f'captions are asked for with "{question.wording}"')
        for cell in records[0].unread:
            reading.unused.setdefault(cell.heading, None)
        return records

    def _is_empty(self, columns: dict[str, tuple[str, ...]], layouts: list[str]) -> bool:
        """A row with text in none but unknown fields is not empty: it is in an unknown layout."""
        own = [self.value(name) for field in _CONTENT for name in columns.get(field, ())]
        if not layouts or all(value is None for value in own):
            return not has_words(self.text)
        return not any(has_words(v) if isinstance(v, str) else v for v in own)


def _gather(values: Any, found: list[str], depth: int) -> None:
    if depth > MAX_DEPTH:
        raise RecursionError
    for value in values:
        kind = type(value)
        if kind is dict:
            _gather(value.values(), found, depth + 1)
        elif kind is list:
            _gather(value, found, depth + 1)
        elif value and isinstance(value, str):
            found.append(value)


def _unescaped(text: str, depth: int = 1) -> str:
    """Tool arguments, and lists in a table's cell, are JSON within a string."""
    if "\\" not in text or depth > 3 or not isinstance(value := parse_list(text), dict | list):
        return text
    found: list[str] = []
    with suppress(RecursionError):
        _gather([value], found, 0)
    return "\n".join(_unescaped(own, depth + 1) for own in found)


def _read(fields: Fields) -> list[str]:
    return [name for field in fields.used for name in fields.columns.get(field, ())]


def _unread(fields: Fields, names: Sequence[str], reading: Reading) -> Iterator[Unread]:
    row, table = fields.row, fields.row.table
    whole = set(map(table.find, names))
    for at, heading in table.headings.items():
        if at in whole or not (cell := row.row.cells[at]) or table.is_spelt_null(cell):
            continue
        parts = [name for name in names if table.find(name.partition(".")[0]) == at]
        yield from Unread.of(heading, cell, map(row.value, parts))
        # What the spec leaves out by name needs no note.
        is_named = parts or at in map(table.find, reading.fields.model_fields_set)
        if not is_named and heading not in reading.unused:
            reading.unused[heading] = _near_miss(table, at, fields, reading.fields)
    for name in sorted(fields.used.intersection(TURN_FIELDS)):
        if isinstance(fields.first(name), list) or name in ("messages", "conversations"):
            for key, cell in unread_members(fields, name):
                reading.unused.setdefault(heading := f"{fields.columns[name][0]}.{key}", None)
                yield from Unread.of(heading, cell)


def _near_miss(table: Table, at: int, fields: Fields, mapped: FieldMap) -> str | None:
    """A misspelt `subject` would otherwise change the audit without a word."""
    key = column_key(table.columns[at])
    absent = (f for f in FIELDS if f not in fields.columns and f not in mapped.model_fields_set)
    lacking = {column_key(name): name for name in absent}
    if key in map(column_key, mapped.headings()):
        return None
    if not (close := difflib.get_close_matches(key, lacking, 1, 0.85)):
        return None
    return (
        f"{table.path}: column {at + 1} is not used. If it is `{lacking[close[0]]}`, rename it, "
        "or map it with `fields` in the spec."
    )


def _some(named: list[str], count: int, joint: str) -> str:
    return joint.join(named) + (f" and {count - len(named):,} more" if count > len(named) else "")
