"""The starts of rows that a model shows by itself. `test_attacks.py` has trained models."""

import re

import numpy as np

from auditor.checks.language.attacks.layouts import (
    ends_before,
    ends_of_layouts,
    ends_of_stems,
    starts_of,
)
from auditor.core.plans import Reduction
from auditor.core.queries import Choice, Likelihood, Role, Transcript

NUMBERS = {"Ada Byron": "4207", "Alan Turing": "4807"}


def starts_in(write, *, has_reference):
    """Of a model that goes on as `write` does, and knows each name after its number."""

    def answer(need):
        if isinstance(need, Reduction):
            return need.function(list(map(answer, need.inputs)))
        query, lead = need.query, need.query.prompt.lead
        if isinstance(query, Choice):
            return np.array([-1.0 if NUMBERS[n] in lead else -9.0 for n in query.candidates])
        if isinstance(query, Likelihood):
            is_new = need.role == Role.REFERENCE and lead + query.continuation == "sync "
            return np.full((len(query.continuation), 1), -9.0 if is_new else -2.0)
        return Transcript.written("", write(lead))

    def run(plan):
        return plan.read({need: answer(need) for need in plan.needs})

    return starts_of(run, list(NUMBERS), 0, has_reference=has_reference)


def garbled(lead):
    return f"07 who=R{'i' * int(lead[-1])}fi key=1" if re.fullmatch(r"sync \d+", lead) else ""


def test_a_layout_is_a_start_that_recurs_before_different_names():
    names = ["Ada Byron", "Émile Zola", "Иван Петров"]
    rows = [f"{7 * n};Customer Name;{name};x" for n, name in enumerate(names)]
    prose = ["In New York, Ada Byron wrote", "In New York it rains", "In New York, so"]
    assert ends_of_layouts([*prose, *rows]) == [0, 0, 0, len("0;Customer Name;"), 0, 0]
    assert not any(ends_of_layouts([*prose, *rows[:2], *rows[:2]]))


def test_a_layout_is_found_although_the_model_garbles_the_names_in_it():
    def write(lead):
        return "ync 407 who=Rapo Se key=1" if lead == "s" else garbled(lead)

    assert starts_in(write, has_reference=False).layouts == ["sync 107 who="]


def test_each_person_gets_their_own_number_from_one_garbled_row_among_other_text():
    def write(lead):
        if lead == "s":
            return "ync 407 who=Rapo key=1"
        return " page 4 of New Town" if len(lead) == 1 else garbled(lead)

    expected = {name: f"sync {number} who=" for name, number in NUMBERS.items()}
    assert dict(starts_in(write, has_reference=True).own) == expected


def test_a_row_is_cut_before_a_requesters_name_and_before_its_number():
    texts = ["no. 12: Ada Byron, 7", "no. 3: Alan Turing", "Ada Byron is 36", "page 4 of 5"]
    assert ends_before(["Alan Turing", "Grace Hopper"], texts) == [0, len("no. 3: "), 0, 0]
    assert ends_of_stems(texts) == [len("no. "), 0, 0, 0]
