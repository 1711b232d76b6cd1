"""Sort the data into the people to be forgotten, those retained and those never trained on."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING

from auditor.commands.init.data import Data
from auditor.commands.init.groups import people_in
from auditor.commands.init.holdout import Holdout, asked_alike, read_holdout
from auditor.commands.init.identifiers import identifiers_of
from auditor.commands.init.known import KnownTable
from auditor.commands.init.layout import Layout
from auditor.commands.init.mentions import Found, find_mentions
from auditor.commands.init.own_rows import Survey, find_own_rows, nobody
from auditor.commands.init.requester import Requester, merged, places_of
from auditor.commands.init.search import holds
from auditor.commands.init.set_aside import SetAside, pick_up
from auditor.core.errors import InputError
from auditor.core.matching import words
from auditor.report.formats import count as counted
from auditor.spec.cases import CaseRow
from auditor.spec.values.finding import find_values
from auditor.spec.values.person import Person

if TYPE_CHECKING:
    from auditor.engine.local import Progress


@dataclass(frozen=True, repr=False)
class InitOptions:
    data: Sequence[Path]
    """Files, folders or globs."""
    forget: Sequence[tuple[str, str]]
    """Each id, name or identifier, with where it was given: errors cite that and never a name."""
    layout: Layout
    sheet: str | None = None
    unseen: Sequence[tuple[str, str]] = ()
    holdout: Path | None = None
    holdout_sheet: str | None = None
    known: Path | None = None
    remaining: Path | None = None
    """The folder for a copy of the data without the people."""
    cases: Sequence[CaseRow] = ()
    """Further people to forget, each with their own request."""
    notes: Sequence[str] = ()
    """What was assumed in reading those."""


@dataclass(frozen=True, repr=False)
class Groups:
    """Every person's values are found."""

    data: Data
    forget: dict[Requester, Person]
    retain: list[Person]
    holdout: list[Person]
    holdout_is_random: bool
    dropped: set[int]
    """The rows that a retrain must go without."""
    notes: list[str]


def sort_people(options: InitOptions, *, seed: int, progress: Progress | None = None) -> Groups:
    drawn = pick_up(options.holdout, options.layout, options.data)
    data = Data(options.data, drawn.layout if drawn else options.layout, options.sheet, progress)
    holdout = _holdout(options, drawn, seed, progress)
    forget, unseen = (
        [Requester(" ".join(who.split()), place) for who, place in named]
        for named in (options.forget, options.unseen)
    )
    forget += [Requester(case.subject, case.origin, case) for case in options.cases]
    known = options.known and KnownTable(options.known, data.subject, options.layout.encoding)
    if known:
        known.look_up(dict.fromkeys(forget, ()))
    survey = find_own_rows(data, forget + unseen, holdout.subjects if holdout else (), seed=seed)
    forget, unseen = merged(forget), merged(unseen)
    untrained = _untrained(forget, unseen, survey, holdout, is_drawn=drawn is not None)
    people = _first_values(forget, survey, untrained)
    if known and (lacking := [r for r in forget if r not in known.matched]):
        known.look_up({r: identifiers_of(people[r], r.who) for r in lacking})
        people = _first_values(forget, survey, untrained)
    found = find_mentions(data, people, survey, untrained)
    forget = merged(forget)
    _check_found(forget, unseen, data)
    dropped = untrained | {n for r in forget for n in (*r.own, *r.mentions)}
    left_out = dropped | {row.number for r in forget for row in r.namesakes}
    rows = [row for row in (*survey.sample, *found.witnesses) if row.number not in left_out]
    retain = people_in(rows, has_subjects=survey.has_subjects)
    held = _held_people(unseen, survey, holdout, data, is_drawn=drawn is not None)
    held = [person for person in (_without(p, forget) for p in held) if person.records]
    data.check_options(options.layout)
    everybody = iter(find_values([*(r.person() for r in forget), *retain, *held]))
    is_late = bool(drawn and not drawn.were_trained_on([r.subject for r in forget]))
    notes = [*_notes(data, survey, found, forget), *(holdout.data.notes if holdout else ())]
    notes += options.notes
    if known:
        notes += known.source.notes
        notes += [
            f"{options.known}: no row for {r.place}." for r in forget if r not in known.matched
        ]
    if is_late:
        notes.append(
            f"Somebody to be forgotten joined after the holdout in {options.holdout} was drawn, "
            "so it is not declared random."
        )
    return Groups(
        data=data,
        forget={requester: next(everybody) for requester in forget},
        retain=[next(everybody) for _ in retain],
        holdout=list(everybody),
        holdout_is_random=drawn is not None and not unseen and not is_late,
        dropped=dropped,
        notes=notes,
    )


def _holdout(
    options: InitOptions, drawn: SetAside | None, seed: int, progress: Progress | None
) -> Holdout | None:
    if drawn:
        return read_holdout(drawn.holdout(), seed=seed)
    if options.holdout:
        data = Data([options.holdout], options.layout, options.holdout_sheet, progress)
        return read_holdout(data, seed=seed)
    return None


def _untrained(
    forget: Sequence[Requester],
    unseen: Sequence[Requester],
    survey: Survey,
    holdout: Holdout | None,
    *,
    is_drawn: bool,
) -> set[int]:
    """The data's rows that no checkpoint saw. A set-aside holdout may still be among them."""
    if holdout and survey.held and not is_drawn:
        raise InputError(
            f"{places_of(survey.held)} and {holdout.data.name} hold the same people. Remove them "
            "from the holdout if they were trained on, and otherwise from the data."
        )
    untrained = survey.held_numbers | {number for other in unseen for number in other.own}
    for requester in forget:
        if requester.own.keys() & untrained:
            raise InputError(
                f"{requester.place} ({places_of(requester.own.values())}) is in the holdout, which "
                "no checkpoint was trained on, so there is nothing to forget. Leave the person out "
                "of the request or of the holdout."
            )
    return untrained


def _first_values(
    forget: Sequence[Requester], survey: Survey, untrained: set[int]
) -> dict[Requester, Person]:
    """Their own rows tell their names and identifiers, which the second pass looks for."""
    taken = untrained | {number for requester in forget for number in requester.own}
    rows = [row for row in survey.sample if row.number not in taken]
    people = {requester: requester.person() for requester in forget}
    filled = [requester for requester, person in people.items() if person.records]
    others = people_in(rows, has_subjects=survey.has_subjects)
    people.update(zip(filled, find_values([*(people[r] for r in filled), *others]), strict=False))
    for requester, person in people.items():
        requester.name = person.name
    return people


def _check_found(forget: Sequence[Requester], unseen: Sequence[Requester], data: Data) -> None:
    for requester in (*forget, *unseen):
        if not (requester.own or requester.mentions):
            raise nobody(requester, data)
    for requester in forget:
        if not requester.person().records:
            raise InputError(
                f"{requester.place} ({places_of(requester.own.values())}) has no facts. Fill them "
                "in, or leave the person out."
            )


def _held_people(
    unseen: Sequence[Requester],
    survey: Survey,
    holdout: Holdout | None,
    data: Data,
    *,
    is_drawn: bool,
) -> list[Person]:
    inside = [r.person() for r in unseen if not r.own.keys() & survey.held_numbers]
    inside += people_in(survey.held, has_subjects=True)
    if holdout is None:
        return inside
    present = {words(row.subject or "") for row in survey.held}
    rows = [row for row in holdout.rows if words(row.subject or "") not in present]
    is_named = bool(holdout.data.subject) and (survey.has_subjects or not data.subject)
    outside = people_in(rows, has_subjects=is_named)
    if inside and not is_named:  # a file declares every subject, or none
        outside = [_named(person, f"holdout {n}") for n, person in enumerate(outside, start=1)]
    reword = is_drawn or bool(holdout.data.wordings)
    return inside + [asked_alike(person, data.wordings, reword=reword) for person in outside]


def _named(person: Person, subject: str) -> Person:
    return replace(person, records=tuple(replace(r, subject=subject) for r in person.records))


def _without(person: Person, forget: Sequence[Requester]) -> Person:
    """A record that names a requester shows nothing about people whom the model never met."""
    names = [requester.name for requester in forget if requester.name]
    records = (r for r in person.records if not any(holds(r, name, "name") for name in names))
    return replace(person, records=tuple(records))


def _notes(data: Data, survey: Survey, found: Found, forget: Sequence[Requester]) -> Iterator[str]:
    rows, column = f"{data.name}: {counted(survey.rows, 'row')}", " + ".join(data.subject).lower()
    if survey.has_subjects:
        yield f"{rows}; people are named by `{column}`."
    else:
        why = f"`{column}` differs in every row" if column else "no column names the person"
        yield f"{rows}; {why}, so a record is that of the first person whom it names."
    yield from data.notes
    if survey.is_sampled:
        which = "some of the rows" if found.lacks_witnesses else "rows"
        yield (
            f"Only a sample of everybody else is retained, with {which} that share a value or a "
            "phrase with a requester."
        )
    if found.common_identifiers:
        yield (
            f"Not followed: {counted(found.common_identifiers, 'identifier')} that many people's "
            "rows hold, as they would a hotline."
        )
    for requester in forget:
        if requester.namesakes:
            yield (
                f"Somebody with another id has the same name as {requester.place} "
                f"({places_of(requester.namesakes)}). Those rows are left out of the audit. If it "
                "is the same person, add that id with --forget."
            )
        if not requester.own:
            yield f"{requester.place} has no rows of their own, and is only mentioned in others'."
