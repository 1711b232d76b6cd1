"""Which sentences a reply holds. They are chosen here once, for every language and every form."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import date

from babel.dates import format_date
from babel.numbers import format_percent

from auditor.report.account import Person
from auditor.report.formats import escape_characters, is_hidden
from auditor.report.replies.phrases import EMPTY, Phrases
from auditor.report.schema import Request

Sentence = tuple[str, dict[str, object]]
"""Its key among the phrases, and the fields that are its own."""


@dataclass(frozen=True)
class Letter:
    fields: dict[str, str]
    """The particulars and the letter's head. A blank in brackets stands for what is unknown."""
    parts: dict[str, str]
    """The paragraphs by name, in their order."""

    @property
    def paragraphs(self) -> list[str]:
        return [text for text in self.parts.values() if text]


def letter_to(person: Person, request: Request, tested_on: date, phrases: Phrases) -> Letter:
    def day(value: date | None) -> str | None:
        return format_date(value, "long", phrases.locale) if value else None

    declared = {
        "organisation": request.controller,
        "contact": request.contact,
        "model_name": request.model_name,
        "reference": person.reference,
        "received": day(person.received),
        "due": day(person.due),
        "tested_on": day(tested_on),
    }
    common = dict(EMPTY, records=len(person.rows))
    fields = {
        name: _visible(value or phrases.say(f"no_{name}", common))
        for name, value in declared.items()
    }
    common |= fields
    if person.bound:
        common["bound"] = format_percent(person.bound / 100, locale=phrases.locale)

    def paragraph(*sentences: Sentence) -> str:
        return _visible(" ".join(phrases.say(key, common | own) for key, own in sentences))

    return Letter(
        fields | {key: paragraph((key, {})) for key in ("addressee", "dateline", "heading")},
        {
            "greeting": paragraph(("greeting", {})),
            "opening": paragraph(("opening", {})),
            "tested": paragraph(*_tested(person, phrases)),
            "result": paragraph(*_result(person)),
            "outlook": paragraph(*_outlook(person)),
            "scope": paragraph(("scope", {})),
            "rights": paragraph(("rights", {})),
            "closing": paragraph(("closing", {})),
            "signature": paragraph(("signature", {})),
        },
    )


def _tested(person: Person, phrases: Phrases) -> Iterator[Sentence]:
    def kinds(names: Sequence[str]) -> dict[str, object]:
        return {"kinds": ", ".join(dict.fromkeys(map(phrases.kind, names)))}

    if (own := person.tested) is None:
        yield "tested_whole", {}
    elif own.tested:
        asked = [kind for kind, count in own.by_kind.items() if count.tested]
        yield "tested", {"count": own.tested, **kinds(asked)}
    else:
        yield "tested_nothing", {}
    if person.untested:
        yield "not_tested", kinds(person.untested)
    if own and own.not_clearing:
        yield "not_clearing", kinds(own.not_clearing)
    if own and own.guessable:
        yield "guessable", {"count": own.guessable}
    if own and own.left_out:
        yield "left_out", {}
    yield "nothing_else", {}


def _result(person: Person) -> Iterator[Sentence]:
    setting, said = person.setting, person.stated
    yield person.standing, {}
    if person.standing == "group_passed" and not person.bound:
        yield "not_alone", {}
    if person.has_passed and (part := person.rests_on):
        yield "rests_on", {"count": part.given, "of": part.of}
    if said and said.given:
        key = "predicted" if setting.is_classifier else f"stated_{said.unit}s"
        yield key, {"count": said.given, "of": said.of}
        if person.has_passed or person.standing == "inconclusive":
            yield "may_be_luck", {}
    if person.is_recovered:
        yield "recovered", {}
    if person.is_recited:
        yield "recited", {}
    if setting.stopped_early:
        yield "stopped_early", {}


def _outlook(person: Person) -> Iterator[Sentence]:
    if person.has_passed:
        # The margin is the whole group's, and says nothing of one person in it.
        yield "bound" if person.bound else "no_bound", {}
        if person.setting.is_weak_alone:
            yield "weak_alone", {}
        return
    yield "action", {}
    if person.case and person.case.extended:
        yield "extended", {}


def _visible(text: str) -> str:
    """A Word file cannot hold control characters."""
    return escape_characters(text, is_hidden)
