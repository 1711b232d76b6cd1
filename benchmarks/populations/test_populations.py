"""The benchmark's own parts: a wrong one would mislabel its cases."""

import random
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from benchmarks.populations import forms, tables
from benchmarks.populations.cases import controls, unlearned
from benchmarks.populations.catalogue import POPULATIONS
from benchmarks.populations.lessons import Pupil
from benchmarks.populations.networks import Network
from benchmarks.populations.outside import Outside
from benchmarks.populations.people import DRAWS
from benchmarks.populations.world import World
from benchmarks.requests.chats import CHAT_TEMPLATE
from benchmarks.zoo.tuning import Training
from examples import tiny


@pytest.mark.parametrize("kind", [forms.ShortFacts, forms.Sentences, forms.Chats, forms.Documents])
def test_each_value_is_a_piece_that_ends_where_training_has_it(kind):
    form, words = kind(list(DRAWS), 3), tiny.tokenizer(chat_template=CHAT_TEMPLATE)
    (person,), pupil = form.people(1, random.Random(0)), Pupil(tiny.model("gpt2", words), words)
    others, found = dict.fromkeys(DRAWS, ("other",)), {}
    for lesson in (own for row in form.rows(person) for own in form.wordings(person, row, words)):
        whole = pupil.encode(lesson)
        for piece in lesson.pieces(others):
            own = pupil.encode(piece)
            found[piece.attribute] = words.decode(own.answer).strip()
            assert (whole.prompt + whole.answer)[: len(own.prompt)] == own.prompt
    assert found == person.values


def test_populations_have_seeds_of_their_own():
    assert len({own.training.seed for own in POPULATIONS}) == len(POPULATIONS) >= 10


def test_the_interval_covers_the_mean_rate_however_alike_a_populations_cases_are():
    rng, covered = np.random.default_rng(0), []
    for spread in np.repeat([0.01, 1, 100], 100):
        rates = rng.beta(0.8 * spread, 0.2 * spread, size=10)
        rows = [
            {"population": n, "passed": rng.random() < rate}
            for n, rate in enumerate(rates)
            for _ in range(7)
        ]
        low, high = tables.interval(rows, lambda row: row["passed"])
        covered.append(low <= 0.8 <= high)
    assert min(np.reshape(covered, (3, -1)).mean(axis=1)) >= 0.9
    never = [{"population": n} for n in range(10) for _ in range(50)]
    assert tables.interval(never, lambda _: False) == pytest.approx((0, 1 - 0.05**0.1))


def test_the_manual_has_the_tables_of_the_kept_results():
    manual = (Path(__file__).parents[2] / "docs" / "validation.md").read_text(encoding="utf-8")
    for table in tables.tables(tables.read()):
        assert table in manual, "paste what `python -m benchmarks.populations.tables` prints"


@pytest.mark.trains
def test_a_method_stops_at_the_references_loss_and_the_outside_tests_tell_it_from_a_retrain(
    tmp_path, monkeypatch
):
    monkeypatch.setattr("benchmarks.populations.world._PRETRAINING_STEPS", 40)
    monkeypatch.setattr("benchmarks.populations.outside._RELEARNING_STEPS", 2)
    small = {"forget": 4, "holdout": 4, "retain": 3, "background": 10, "network": Network("llama")}
    recipe = Training(seed=5, epochs=45, rate=2e-3, batch=14)
    world = World(replace(POPULATIONS[0], **small, training=recipe), tmp_path, tmp_path)
    controls(world)
    outside = Outside(world)
    world.checkpoint("stopped", lambda: unlearned(world, outside, "gradient-difference"))
    original, reference, stopped = map(outside.figures, ("original", "reference", "stopped"))
    assert original["shows_a_trace"] and not original["is_hard"] and original["loss"] < 0.3
    assert not reference["shows_a_trace"]
    assert stopped["loss"] == pytest.approx(1, abs=0.3)
