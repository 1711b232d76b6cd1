"""What is left and what comes back, in the same sentences for page one and the terminal."""

from collections.abc import Sequence
from statistics import median_high

from auditor.report.account import Person, Tally
from auditor.report.formats import count


def bounds(people: Sequence[Person]) -> str | None:
    found = [person.bound for person in people if person.bound]
    if not found:
        return None
    if len(people) == 1:
        return f"At most {found[0]}% of the trace remains."
    whom = "each" if len(found) == len(people) else f"{len(found):,}"
    text = f"Tested alone, at most {max(found)}% of the trace remains for {whom}"
    if len(found) > 3 and median_high(found) < max(found):
        text += f", and at most {median_high(found)}% for half of them"
    rest = sum(person.bound is None and person.standing != "flagged" for person in people)
    return f"{text}." + (f" The evidence on {rest:,} sets no such limit." if rest else "")


def recovered(tally: Tally) -> str:
    text = f"The best attack got back {tally.given:,} of {count(tally.of, tally.unit)}"
    if tally.reference is None:
        return f"{text}."
    return f"{text}; from a model that never saw them, the best got {tally.reference:,}."
