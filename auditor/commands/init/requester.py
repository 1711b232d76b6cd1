"""Somebody named on the command line, and what the search has learned about them so far."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from typing import Protocol

from auditor.commands.init.data import Row
from auditor.commands.init.groups import distinct
from auditor.core.errors import InputError
from auditor.core.matching import words
from auditor.spec.cases import CaseRow, one_person_twice
from auditor.spec.records import Record
from auditor.spec.values.person import Known, Person

MOST_ROWS = 10_000
"""Of one person. More than that is a word of the company's, not a name."""


@dataclass(eq=False, repr=False)
class Requester:
    who: str
    place: str
    """Where `who` was given: messages cite that and never the name."""
    case: CaseRow | None = None
    id: str | None = None
    """Their cell in the subject column."""
    name: str | None = None
    known: tuple[Known, ...] = ()
    own: dict[int, Row] = field(default_factory=dict)
    mentions: dict[int, list[Record]] = field(default_factory=dict)
    namesakes: list[Row] = field(default_factory=list)

    @property
    def subject(self) -> str:
        return self.id or self.who

    def person(self) -> Person:
        own = [record for _, row in sorted(self.own.items()) for record in row.records()]
        others = [r for _, found in sorted(self.mentions.items()) for r in found]
        records = [*own, *map(_as_mention, others)]
        named = distinct(replace(record, subject=self.subject) for record in records)
        return Person(named, self.name, self.known)

    def check_count(self, rows: int) -> None:
        if rows > MOST_ROWS:
            raise self.too_much(f"more than {MOST_ROWS:,} rows")

    def too_much(self, extent: str) -> InputError:
        return InputError(
            f"{self.place} matches {extent}, so it cannot mean one person. Give their id with "
            "--subject-column, their whole name, or an identifier such as an e-mail address."
        )


def merged(requesters: Sequence[Requester]) -> list[Requester]:
    """Somebody who was given twice, such as by id and by name, is one person."""
    kept: list[Requester] = []
    for new in requesters:
        same = (old for old in kept if old.subject == new.subject or _share_rows(old, new))
        if old := next(same, None):
            if old.case and new.case:
                raise one_person_twice(old.case, new.case)
            old.case = old.case or new.case
            old.own |= new.own
            old.mentions = {
                number: records
                for number, records in (new.mentions | old.mentions).items()
                if number not in old.own
            }
            old.name, old.known = old.name or new.name, old.known or new.known
        else:
            kept.append(new)
    return kept


def _share_rows(first: Requester, second: Requester) -> bool:
    are_two = first.name and second.name and words(first.name) != words(second.name)
    return not are_two and not first.own.keys().isdisjoint(second.own)


def _as_mention(record: Record) -> Record:
    """Its labels are about the other person."""
    return replace(record, attribute=None, fact=None, perturbed_answers=(), is_mention=True)


class Placed(Protocol):
    @property
    def number(self) -> int: ...
    @property
    def origin(self) -> str: ...


def places_of(rows: Iterable[Placed]) -> str:
    """Such as "train.csv, rows 2, 3"."""
    origins = [row.origin for row in sorted(rows, key=lambda row: row.number)]
    by_file: dict[tuple[str, str], list[str]] = {}
    for origin in origins[:8]:
        file, _, place = origin.rpartition(", ")
        unit, _, number = place.partition(" ")
        by_file.setdefault((file, unit) if file else (origin, ""), []).append(number)
    listed = "; ".join(
        f"{file}, {unit}{'s' * (len(numbers) > 1)} {', '.join(numbers)}" if unit else file
        for (file, unit), numbers in by_file.items()
    )
    return listed + (f" and {len(origins) - 8} more" if len(origins) > 8 else "")
