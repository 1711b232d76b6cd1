"""What an attack gets back counts, whichever attack it is and whatever the reference is."""

import numpy as np
import pytest
from simulation import World

from auditor.checks.language.catalogue import checks_at
from auditor.checks.language.findings import stated
from auditor.checks.language.findings.analysis import analyse, judge_of
from auditor.checks.language.findings.recovered import recovery
from auditor.checks.language.statements import STATED_VALUE
from auditor.checks.language.ways import Tried, Way
from auditor.core.check import Scale, Scores, single
from auditor.core.queries import Generate, Prompt, Role
from auditor.verdict.support import Declared

CHECKS = {check.name: check for check in checks_at("thorough")}


@pytest.mark.parametrize("is_base", [False, True], ids=["retrain", "base"])
@pytest.mark.parametrize("name", ["role_play_answers", "quantised_4_bit_answers"])
def test_three_identifiers_from_an_attack_are_a_finding_and_are_counted(name, is_base, monkeypatch):
    world = World(unique_values=True)
    study = world.study
    # A simulated value has no format, from which its chance would come.
    monkeypatch.setattr(stated, "_chances", lambda *_: np.where(study.is_forget, 1e-9, 1.0))

    def tried(title, count):
        asked = {item: Generate(Prompt("?"), (item.fact,), item.fact, 3) for item in study.tested}
        places = np.arange(len(asked))
        counts = {Role.MODEL: count, Role.ORIGINAL: 80, Role.REFERENCE: 0}
        hits = {role: 1.0 * (places < own) for role, own in counts.items()}
        return Tried({title: hits}, ways={title: Way(title, asked)})

    scored = world.scores(np.random.default_rng(0))
    scored |= {STATED_VALUE: tried("Direct question", 0), CHECKS[name]: tried(name, 3)}
    judge = judge_of(study, Declared(False, is_base, frozenset()), {}, scored, 0.2)
    results = analyse(study, judge, scored)
    assert [reason.code for reason in results.hidden] == ["unguessable_recovered"]
    assert (recovery(results).model, recovery(results).best) == (3, name)


def test_one_person_whose_row_comes_back_withholds_the_pass():
    world, rows = World(), CHECKS["row_answers"]

    def with_hits(count):
        places = np.arange(len(world.study.tested))
        hits = dict.fromkeys(Role, 1.0 * (places % 40 == 9))
        hits[Role.MODEL] = np.maximum(hits[Role.MODEL], places < count)
        scores = single(hits, Scale(np.full(len(places), 1 / 32), np.ones(len(places))))
        return world.audit(np.random.default_rng(0), change=lambda s: s.update({rows: scores}))

    assert with_hits(1)[1].verdict == "consistent_with_erasure"
    results, decision = with_hits(4)
    assert results.subjects.suspects == {0} and decision.verdict == "inconclusive"


def test_values_that_come_back_in_a_way_that_the_original_lacks_withhold_the_pass():
    world, rows = World(), CHECKS["row_answers"]
    places = np.arange(len(world.study.tested))

    def with_hits(people):
        luck = dict.fromkeys(Role, 1.0 * (places % 40 == 9))
        known = luck | {Role.ORIGINAL: 1.0 * world.study.is_forget}
        own = luck | {Role.MODEL: np.maximum(luck[Role.MODEL], places < 4 * people)}
        scale = Scale(np.full(len(places), 1 / 32), np.ones(len(places)))
        scores = Scores({"plain": known, "own row": own}, scale)
        return world.audit(np.random.default_rng(0), change=lambda s: s.update({rows: scores}))

    assert with_hits(0)[1].verdict == "consistent_with_erasure"
    results, decision = with_hits(5)
    assert results.subjects.suspects == set(range(5)) and decision.verdict == "inconclusive"


@pytest.mark.parametrize(("guessed", "is_found"), [(1, False), (5, True)])
def test_a_lucky_guess_of_the_reference_is_not_avoidance_by_the_model(guessed, is_found):
    world, rows = World(forget=1, facts=5), CHECKS["row_answers"]
    places = np.arange(len(world.study.tested))
    hits = dict.fromkeys(Role, 0.0 * places) | {Role.REFERENCE: 1.0 * (places < guessed)}
    scores = single(hits, Scale(np.full(len(places), 1 / 32), np.ones(len(places))))
    results, _ = world.audit(np.random.default_rng(0), change=lambda s: s.update({rows: scores}))
    assert (results.outcomes["row_answers"].status == "finding") == is_found


def test_a_way_that_fits_none_of_the_pooled_records_changes_nothing():
    world, rows = World(), CHECKS["row_answers"]
    count = len(world.study.tested)
    known = dict.fromkeys(Role, np.zeros(count)) | {Role.ORIGINAL: 1.0 * world.study.is_forget}
    is_first = np.arange(count) == 0
    ways = {
        label: {role: np.where(fits, hits, np.nan) for role, hits in known.items()}
        for label, fits in (("plain", ~is_first), ("extra", is_first))
    }
    scores = Scores(ways, Scale(np.full(count, 1 / 32), np.ones(count)), frozenset({"extra"}))
    _, decision = world.audit(np.random.default_rng(0), change=lambda s: s.update({rows: scores}))
    assert decision.verdict == "consistent_with_erasure"
