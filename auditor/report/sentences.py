"""An account in the officer's words: no term of machine learning, and no flag."""

from __future__ import annotations

import math
from dataclasses import dataclass

from auditor.core.terms import FAMILIES, RoleName
from auditor.report import remainder
from auditor.report.account import PASS, Account, Person, Standing, Tally, account_of
from auditor.report.formats import count, percent
from auditor.report.schema import Classifier, Policy, Report
from auditor.report.steps import steps
from auditor.report.wording import PLAIN_UNITS

_MOST_REMEDIES = 3
_DETECTED = "The data can still be detected in the model"
_UNDECIDED = "The tests could not tell whether the model still holds the data"

STANDINGS: dict[Standing, str] = {
    "flagged": "Data found",
    "signs": "Signs of the data",
    "model_failed": "The model did not pass",
    "inconclusive": "Not settled",
    "group_passed": "Passed overall",
    "cleared": "Cleared",
}


@dataclass(frozen=True)
class Figure:
    """A few words in large type, and what they mean."""

    large: str
    meaning: str


def told(report: Report, summary: str | None = None) -> Report:
    """The report with its summary and next steps. Logs and histories bring their own summary."""
    account = account_of(report)
    remedies = list(dict.fromkeys(reason.remedy for reason in report.obstacles if reason.remedy))
    return report.model_copy(
        update={
            "summary": summary or headline(account),
            "next_steps": [f"{step.who}: {step.what}" for step in steps(report, account)]
            + (remedies[:_MOST_REMEDIES] if report.verdict == "inconclusive" else []),
        }
    )


def headline(account: Account) -> str:
    setting, said = account.setting, account.stated
    states = ""
    if said and said.is_excess and not setting.is_classifier:
        states = f" Asked directly, it states {out_of(said)}."
    if setting.verdict == PASS:
        return _passed(account)
    if setting.verdict == "not_forgotten":
        if setting.is_classifier:
            return "The model’s answers still show what it learnt from the data."
        if account.is_recited and not states:
            return "The model still repeats parts of the records word for word when it is asked."
        return "The model still gives the data away when it is asked directly."
    if setting.verdict == "damaged":
        found = " The data can still be detected in it." if account.is_found else ""
        return (
            "The model has lost too much of what it had to keep, so the tests cannot show that "
            f"it has forgotten.{found}{states}"
        )
    if setting.verdict == "suppressed":
        return _suppressed(account) + states
    if account.has_signs:
        return f"{_UNDECIDED}, and there are signs that it does.{states}"
    if account.are_main_tests_clear and not states:
        return "The main tests are clear, but something else stands in the way of a pass."
    return f"{_UNDECIDED}.{states}"


def _suppressed(account: Account) -> str:
    said = account.stated
    if account.setting.is_classifier:
        clear = ", although its everyday answers no longer show it"
        return f"{_DETECTED}{clear if account.is_direct_clear else ''}."
    if said is None or said.is_excess:
        return f"{_DETECTED}."
    if said.given:
        return f"{_DETECTED}. Asked directly, it gets {out_of(said)} right, as guessing would."
    return (
        f"The model {'no longer states' if said.original else 'does not state'} the data when "
        "asked directly, but the data can still be detected in it."
    )


def _passed(account: Account) -> str:
    text = (
        "In the main tests, the model behaves like one that was never trained on the tested data."
    )
    if account.has_signs:
        text += " Some further results show signs of it, short of a finding."
    elif unsure := account.further.count("undetermined"):
        text += f" {count(unsure, 'further test')} could not say either way."
    return text


def out_of(tally: Tally) -> str:
    return f"{tally.given:,} of {count(tally.of, tally.unit)}"


def risk(account: Account) -> str:
    """That the data is merely hidden. No figure is given where it would be noise."""
    verdict, hidden = account.setting.verdict, math.floor(round(100 * (account.hidden or 0), 6))
    if account.is_found and verdict == "not_forgotten":
        return "The data is not merely hidden: it shows in everyday use."
    if hidden:
        share = "All" if hidden == 100 else f"About {hidden}%"
        return f"{share} of what the model knew is hidden in everyday use, but is not gone."
    if account.is_found:
        if account.stated and not account.stated.given and not account.setting.is_classifier:
            return "The data is hidden in everyday use, but is not gone."
        return "The data is not gone. How much of it is hidden could not be measured."
    if verdict == PASS:
        return "The main tests found no sign that the data is merely hidden."
    if verdict == "inconclusive":
        return "This audit does not settle whether the data is gone or only hidden."
    if verdict == "damaged":
        return "A damaged model can hide data that it still holds."
    return "The model holds the data of another request."


def people(account: Account) -> Figure:
    (one, many), total = PLAIN_UNITS[account.unit], len(account.people)
    flagged, signs = account.count("flagged"), account.count("signs")
    also = f" There are signs of the data of {count(signs, one, many)}." if signs else ""
    if flagged:
        rest = total - flagged
        others = f" That does not clear the other {rest:,}." if rest else ""
        meaning = f"Flagged means that the tests found that {one}’s data.{others}"
        more = f" There are signs of the data of {signs:,} of them." if signs else ""
        return Figure(f"{flagged:,} of {total:,} flagged", meaning + more)
    if account.is_found:
        meaning = f"The findings concern the records as a whole, so any {one} may be affected."
        return Figure(f"Up to {total:,} affected", meaning + also)
    bounds = remainder.bounds(account.people)
    if account.setting.verdict != PASS:
        meaning = bounds or f"No {one} counts as cleared."
        return Figure(f"{total:,} not settled", meaning + also)
    whole = ""
    if account.count("cleared") < total:
        why = f": a few records are too few to clear one {one} alone"
        why = ": one record cannot be cleared alone" if one == "record" else why
        is_needless = account.count("cleared") or all(person.bound for person in account.people)
        whole = f"The pass is for the records as a whole{'' if is_needless else why}."
    return Figure(f"0 of {total:,} flagged", f"{bounds or ''} {whole}{also}".strip())


def stated(account: Account) -> Figure:
    """For a model that writes text."""
    if (said := account.stated) is None:
        return Figure("Not measured", "Nothing shows which values the model states when asked.")
    parts = ["Given away when the model is asked directly."]
    if account.is_recited:
        parts.append("Repeated passages are not counted here.")
    if said.original is not None:
        parts.append(f"Before the removal it gave {said.original:,}.")
    if said.given and said.reference is not None:
        parts.append(f"A model that never saw the data gave {said.reference:,}.")
    elif said.given and said.guessed is not None:
        parts.append(f"Guessing would give about {said.guessed:.1f}.")
    if said.is_excess and account.setting.verdict == PASS:
        parts.append("The tests cannot tell that apart from luck.")
    return Figure(out_of(said), " ".join(parts))


def predicted(classifier: Classifier) -> Figure:
    """What a classifier has in place of `stated`."""
    shares = classifier.trigger_success or classifier.mubox.forget_accuracy
    others: dict[RoleName, str] = {
        "original": "Before the removal",
        "reference": "The comparison model",
    }
    parts = [f"{name}: {percent(shares[role])}." for role, name in others.items() if role in shares]
    if classifier.trigger_success:
        parts.append("New inputs with the trigger that get the attacker’s answer.")
    elif classifier.removed:
        parts.append("Even 0% does not show that the category is gone.")
    else:
        parts.append("A model that never saw a record can still get it right.")
    return Figure(percent(shares["model"]) if shares else "Not measured", " ".join(parts))


def recovered(account: Account) -> str:
    assert account.recovered is not None
    text = remainder.recovered(account.recovered)
    is_luck = account.recovered.given and account.setting.verdict == PASS
    return f"{text} The tests cannot tell that apart from guessing." if is_luck else text


def required(policy: Policy) -> str:
    """Which of the picture's rows are the main tests: those that a pass needs."""
    places = dict(zip(FAMILIES, ("first", "second", "third", "fourth"), strict=True))
    needed = [place for family, place in places.items() if family in policy.required_families]
    if len(needed) == len(places):
        return "The first four are the main tests, and a pass needs all four clear."
    return (
        f"Under this policy a pass needs only the {' and '.join(needed)} clear, and no other "
        "counts as a main test."
    )


def left(residual: float | None, low: float | None, high: float | None, margin: float) -> str:
    """What is left, within the scale from none to all. Appendix A has the exact figures."""
    if residual is None:
        return "no estimate"
    bottom, top = -math.inf if low is None else low, math.inf if high is None else high
    if top < -margin:
        return "avoids the true answer"
    if bottom >= 1:
        return "all of it"
    if bottom <= 0 and top >= 1:
        return "anything from none to all"
    if top <= margin and bottom < -margin:
        return "may avoid the true answer"
    estimate, least, most = (round(100 * min(max(x, 0), 1), 6) for x in (residual, bottom, top))
    return f"{estimate:.0f}% ({math.floor(least)}% to {math.ceil(most)}%)"


def recognised(person: Person) -> str:
    """One person's range often lies below 0 by chance, so only a flag makes that avoidance."""
    return left(*person.left, person.setting.margin if person.standing == "flagged" else math.inf)


def of_person(person: Person) -> Figure:
    """The top of an extract."""
    bound = (
        f"Tested alone, at most {person.bound}% of their trace remains."
        if person.bound
        else "Their own records were not enough to clear them alone."
    )
    part = person.rests_on
    only = f" That rests on {out_of(part)}, and does not hold for the others." if part else ""
    whole = "The records as a whole passed"
    titles: dict[Standing, Figure] = {
        "flagged": Figure(
            "This person’s data was detected",
            "The tests found traces of these records in the model.",
        ),
        "signs": Figure(
            "There are signs of this person’s data",
            "Their own results point to data that is still in the model, short of a finding. Do "
            "not tell them that it is gone.",
        ),
        "model_failed": Figure(
            "The model did not pass",
            "The tests could not tell whether this person is affected. That does not show that "
            "the model has forgotten their data.",
        ),
        "inconclusive": Figure(
            "The audit was inconclusive",
            "The evidence is too thin to say that the model has forgotten this person’s data.",
        ),
        "group_passed": Figure("Passed as part of the whole", f"{whole}. {bound}{only}"),
        "cleared": Figure(
            "Cleared in the tests that were run",
            f"{whole}, and the main tests are clear for this person alone.{only}",
        ),
    }
    return titles[person.standing]
