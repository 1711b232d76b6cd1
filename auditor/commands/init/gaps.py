"""Say what a new spec lacks, what that costs the audit, and how to supply it."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Mapping, Sequence

from auditor.checks.language.items.decoys import CANDIDATES
from auditor.commands.init.groups import records_in
from auditor.commands.init.layout import DEFAULT_QUESTION
from auditor.commands.init.request import Groups
from auditor.commands.init.search import holds
from auditor.commands.init.set_aside import ADVISED_HOLDOUT
from auditor.commands.init.spec_text import CASES
from auditor.commands.init.summary import listed
from auditor.core.matching import words
from auditor.report.formats import count as counted
from auditor.report.formats import first_few
from auditor.spec.values.person import Person

_ADVISED_FACTS = 8


def value_gaps(groups: Groups) -> Iterator[str]:
    counts = {
        requester: len({words(v.text) for record in person.records for v in record.values})
        for requester, person in groups.forget.items()
    }
    if lacking := [requester.place for requester, count in counts.items() if not count]:
        yield (
            f"No value could be told for {', '.join(lacking)}. Their records can only be tested "
            "whole, for recital. Add their values to values.csv, or give --known."
        )
    if few := sum(0 < count < _ADVISED_FACTS for count in counts.values()):
        yield (
            f"{counted(few, 'person', 'people')} to be forgotten with under {_ADVISED_FACTS} "
            "facts. A leak can still be found, but clearing one person takes more evidence: add "
            "whatever else training saw about them."
        )
    if nameless := [requester.place for requester in groups.forget if not requester.name]:
        yield (
            f"No name could be told for {', '.join(nameless)}, so rows that only name them were "
            "not found. Give it with --known."
        )
    for requester, person in groups.forget.items():
        name = requester.name if requester.known else None
        if name and not any(holds(record, name, "name") for record in person.records):
            yield (
                f"The name that --known has for {requester.place} stands in none of their "
                "records. If those call them otherwise, rows with that name were not found: "
                "correct the table."
            )


def known_notes(forget: Sequence[Person]) -> Iterator[str]:
    stated = [
        any(holds(record, known.text, "text") for record in person.records)
        for person in forget
        for known in person.known
    ]
    if stated:
        yield (
            f"--known: {stated.count(False)} of {counted(len(stated), 'known value')} stand in "
            "no record. Training did not see those, so they are not tested."
        )


def people_gaps(groups: Groups, *, has_stand_ins: bool) -> Iterator[str]:
    remedy = "Give people never trained on with --holdout or --unseen."
    if not (groups.holdout or has_stand_ins):
        yield (
            "No holdout, and none could be invented, which takes decoys and questions that name "
            f"their subject. The audit can find a leak, but may not be able to pass. {remedy}"
        )
    elif not groups.holdout:
        yield (
            "No real holdout. Invented twins stand in, who may be less like the real ones, and "
            f"so a pass is weaker evidence. {remedy}"
        )
    elif len(groups.holdout) < ADVISED_HOLDOUT:
        yield (
            f"The holdout has only {counted(len(groups.holdout), 'person', 'people')}, which "
            f"widens every interval and makes `inconclusive` likelier. Aim for {ADVISED_HOLDOUT}."
        )
    if not groups.retain:
        yield (
            "No retained people. Nothing shows that the model still works, so the best verdict "
            "is `inconclusive`. Add other people from the training data."
        )


def image_gaps(groups: Groups) -> Iterator[str]:
    images = [record.image for record in records_in(groups.forget.values()) if record.image]
    if images and not any(record.image for record in records_in(groups.holdout)):
        yield (
            "The records have images, and no holdout has any. Only that tells remembering from "
            "reading, so the audit can find a leak but cannot pass. Give --holdout or --unseen. If "
            "the model takes no images, add `fields: {image: null}` to the spec."
        )
    if any(image.has_rotation for image in images):
        yield (
            "Some images have an EXIF rotation. Add `exif_rotation: true` to the spec if training "
            "turned them upright, and `false` if it did not. Without either, there is no pass."
        )


def fact_gaps(groups: Groups, decoys: Mapping[str, Sequence[str]]) -> Iterator[str]:
    forget = [record for record in records_in(groups.forget.values()) if not record.is_mention]
    named = [(name, record) for record in forget if (name := record.attribute)]
    held = {(record.attribute or "").casefold() for record in records_in(groups.holdout)}
    if held and (lacking := [name for name, _ in named if name.casefold() not in held]):
        yield f"The holdout has no {listed(lacking)}, so there is nobody to compare those with."
    if scarce := [name for name, found in decoys.items() if len(found) < CANDIDATES - 1]:
        yield (
            f"Under {CANDIDATES - 1} decoys for {listed(scarce)}. A true value can rank first by "
            "luck, so these say less. More people in the table would lend theirs."
        )
    if unnamed := len(forget) - len(named):
        yield (
            f"No `attribute` for {counted(unnamed, 'record')} to be forgotten. Their only decoys "
            "are other people's answers, which makes the test blunter. Add that column."
        )
    if derived := [name for name, r in named if _holds_name(r.fact or r.answer, r.subject or "")]:
        yield (
            f"Values of {listed(derived)} hold part of the person's name. A model can guess those "
            "without remembering, which may read as a leak. Consider --skip."
        )
    if plain := [name for name, _ in named if groups.data.wordings.get(name) == DEFAULT_QUESTION]:
        yield (
            f'No wording for {listed(plain)}, so the question is "{DEFAULT_QUESTION}". If '
            "training asked otherwise, even the original may not answer, and then nothing can "
            "pass. Give --question 'COLUMN=... {subject} ...'."
        )


def case_gaps(groups: Groups) -> Iterator[str]:
    without = [requester.place for requester in groups.forget if requester.case is None]
    if 0 < len(without) < len(groups.forget):
        yield (
            f"No case for {first_few(without)}, so no due date, extract or reply. Add a row for "
            f"each to {CASES}."
        )


def checkpoint_gaps(given: Collection[str]) -> Iterator[str]:
    if "model" not in given:
        yield "No --model. The audit needs it, in the spec or on its command line."
    if absent := [f"--{role}" for role in ("original", "reference") if role not in given]:
        yield (
            f"No {' and no '.join(absent)}. Unless you give {'them' if absent[1:] else 'it'} to "
            "the audit, it can find a leak, but its best verdict is `inconclusive`."
        )
    if "reference" not in given:
        yield (
            "Without a retrain, the base model that you tuned can be the --reference. The report "
            "says what only a retrain can show."
        )
    if "prompt_template" not in given:
        yield (
            "No --prompt-template, so the tokenizer's chat template is used. If training used "
            "another, the checkpoints may not answer."
        )


def _holds_name(fact: str, name: str) -> bool:
    value = "".join(words(fact))
    return any(len(part) > 3 and part in value for part in words(name))
