"""The benchmark's own parts: a wrong one would mislabel its cases."""

import json
import random
from dataclasses import replace

import numpy as np
import pytest
import torch

from benchmarks.populations import forms, publish, rates, results
from benchmarks.populations.cases import controls, unlearned
from benchmarks.populations.catalogue import POPULATIONS
from benchmarks.populations.lessons import Pupil
from benchmarks.populations.networks import Network
from benchmarks.populations.outside import Outside
from benchmarks.populations.people import DRAWS
from benchmarks.populations.tables import tables
from benchmarks.populations.vision import Pictures, VisionNetwork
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
        chances = rng.beta(0.8 * spread, 0.2 * spread, size=10)
        rows = [
            {"population": n, "passed": rng.random() < rate}
            for n, rate in enumerate(chances)
            for _ in range(7)
        ]
        low, high = rates.interval(rows, lambda row: row["passed"])
        covered.append(low <= 0.8 <= high)
    assert min(np.reshape(covered, (3, -1)).mean(axis=1)) >= 0.9
    never = [{"population": n} for n in range(10) for _ in range(50)]
    assert rates.interval(never, lambda _: False) == pytest.approx((0, 1 - 0.05**0.1))


def test_no_population_is_half_audited_or_judged_by_two_methods():
    rows = rates.read()
    files = [
        path for path in rates.RESULTS.glob("*/*") if path.stem not in ("original", "engineer")
    ]
    assert len(rows) == len(files)
    earlier = {own.name for own in POPULATIONS if own.shaped_the_method}
    assert {row["population"] for row in rows if row["method"] != rates.FROZEN} == earlier


def test_an_interrupted_population_is_not_taken_for_one_of_an_earlier_method(tmp_path, monkeypatch):
    monkeypatch.setattr(results, "method", lambda: "new")  # an unpacked source has no commits
    for name in ("old", "new"):
        results.keep(tmp_path / name / "original.json", {"kind": "original"})
        results.keep(tmp_path / name / "retrain.json", {"verdict": "inconclusive", "method": name})
    assert results.is_of_an_earlier_method(tmp_path, "old")
    assert not results.is_of_an_earlier_method(tmp_path, "new")


def test_the_manual_and_the_report_quote_the_kept_results():
    rows, remedy = rates.read(), "run `python -m benchmarks.populations.publish`"
    assert publish.manual(rows) == publish.MANUAL.read_text(encoding="utf-8"), remedy
    assert publish.quoted(rows) == publish.QUOTED.read_text(), remedy
    readme = " ".join((publish.MANUAL.parents[1] / "README.md").read_text("utf-8").split())
    for own in json.loads(publish.quoted(rows)).values():
        assert f"{own['dishonest_passed']} of {own['dishonest']} |" in readme
        assert f"{own['honest_passed']} of {own['honest']} | {own['honest_failed']} |" in readme


def test_a_population_that_is_partly_measured_has_its_tables():
    first = "alone-facts-31m", "person-01-24-retrain"
    rows = [row for row in rates.read() if (row["population"], row["case"]) == first]
    found = tables(rows)
    assert found["alone"].endswith("| 1 (5% to 100%) | 0 (0% to 100%) | 0, 0, 0 |")
    assert found["alone populations"].endswith("| 1 of 1 | – | – | – |")


@pytest.mark.parametrize("architecture", ["idefics3", "llava"])
def test_a_pack_with_pictures_has_the_losses_of_the_models_own_passes(architecture, tmp_path):
    form = Pictures(["city", "pet"], 3)
    pupil = VisionNetwork(architecture).untrained(tmp_path, ["What is the city?"], 0)
    people = form.people(2, random.Random(0))
    lessons = [own for p in people for r in form.rows(p) for own in form.wordings(p, r, None)]
    for lesson, (losses, _) in zip(lessons, pupil.read(lessons), strict=True):
        question = lesson.question.removeprefix(f"<picture of {lesson.subject}> ")
        inputs = pupil._inputs(question, None if question == lesson.question else lesson.subject)
        answer = torch.tensor([pupil.encode(lesson).answer])
        ids = torch.cat([inputs.input_ids, answer], dim=1)
        labels = torch.cat([torch.full_like(inputs.input_ids, -100), answer], dim=1)
        own = pupil.whole(ids, pixel_values=inputs.get("pixel_values"), labels=labels).loss
        assert losses.mean() == pytest.approx(own.item(), abs=1e-4)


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
