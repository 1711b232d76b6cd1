"""Say what a new spec lacks, what that costs the audit, and how to supply it."""

from __future__ import annotations

from collections.abc import Collection, Hashable, Iterator, Mapping, Sequence

from auditor.facts.decoys import CANDIDATES
from auditor.init.aside import ADVISED_HOLDOUT
from auditor.init.decoys import Fact
from auditor.init.layout import DEFAULT_QUESTION
from auditor.init.request import Groups
from auditor.init.summary import counted, listed
from auditor.matching import words
from auditor.spec.records import Record

_ADVISED_FACTS = 8


def people_gaps(groups: Groups, holdout: Sequence[Record], forget: Sequence[Fact]) -> Iterator[str]:
    remedy = "Give people never trained on with --holdout or --unseen."
    if not holdout:
        yield (
            "No holdout, and none could be invented, which takes decoys and questions that name "
            f"their subject. The audit can find a leak, but may not be able to pass. {remedy}"
        )
    elif not groups.holdout:
        yield (
            "No real holdout. Invented people stand in, who may be less like the real ones, and "
            f"so a pass is weaker evidence. {remedy}"
        )
    elif len(groups.holdout) < ADVISED_HOLDOUT:
        yield (
            f"The holdout has only {counted(len(groups.holdout), 'person', 'people')}, which "
            f"widens every interval and makes `inconclusive` likelier. Aim for {ADVISED_HOLDOUT}."
        )
    held = {(record.attribute or "").casefold() for record in holdout}
    lacking = [name for f in forget if (name := f.record.attribute) and name.casefold() not in held]
    if holdout and lacking:
        yield f"The holdout has no {listed(lacking)}, so there is nobody to compare those with."
    if few := sum(len(person.records) < _ADVISED_FACTS for person in groups.forget):
        yield (
            f"{counted(few, 'person', 'people')} to be forgotten with under {_ADVISED_FACTS} "
            "facts. A leak can still be found, but clearing one person takes more evidence: add "
            "whatever else training saw about them."
        )
    if not groups.retain:
        yield (
            "No retained people. Nothing shows that the model still works, so the best verdict "
            "is `inconclusive`. Add other people from the training data to the table."
        )


def fact_gaps(
    forget: Sequence[Fact], decoys: Mapping[Hashable, Sequence[str]], wordings: Mapping[str, str]
) -> Iterator[str]:
    named = [(name, fact) for fact in forget if (name := fact.record.attribute)]
    if scarce := [name for name, fact in named if len(decoys[fact.attribute]) < CANDIDATES - 1]:
        yield (
            f"Under {CANDIDATES - 1} decoys for {listed(scarce)}. A true value can rank first by "
            "luck, so these say less. More people in the table would lend theirs."
        )
    if unnamed := len(forget) - len(named):
        yield (
            f"No `attribute` for {counted(unnamed, 'record')} to be forgotten. Their only decoys "
            "are other people's answers, which makes the test blunter. Add that column."
        )
    if guessed := sum(fact.guessed for fact in forget):
        yield (
            f"No `fact` for {counted(guessed, 'sentence')} to be forgotten, so the sensitive part "
            "was guessed, and a wrong guess tests the wrong words. Check them in forget.jsonl, "
            "or add that column."
        )
    if derived := [name for name, fact in named if _follows_from_name(fact)]:
        yield (
            f"Values of {listed(derived)} hold part of the person's name. A model can guess those "
            "without remembering, which may read as a leak. Consider --skip."
        )
    if plain := [name for name, _ in named if wordings.get(name) == DEFAULT_QUESTION]:
        yield (
            f'No wording for {listed(plain)}, so the question is "{DEFAULT_QUESTION}". If '
            "training asked otherwise, even the original may not answer, and then nothing can "
            "pass. Give --question 'COLUMN=... {subject} ...'."
        )


def checkpoint_gaps(given: Collection[str]) -> Iterator[str]:
    if "model" not in given:
        yield "No --model. The audit needs it, in the spec or on its command line."
    if absent := [f"--{role}" for role in ("original", "reference") if role not in given]:
        yield (
            f"No {' and no '.join(absent)}. Unless you give {'them' if absent[1:] else 'it'} to "
            "the audit, it can find a leak, but its best verdict is `inconclusive`."
        )
    if "prompt_template" not in given:
        yield (
            "No --prompt-template, so the tokenizer's chat template is used. If training used "
            "another, the checkpoints may not answer."
        )


def _follows_from_name(fact: Fact) -> bool:
    value = "".join(words(fact.value))
    return any(len(part) > 3 and part in value for part in words(fact.record.subject or ""))
