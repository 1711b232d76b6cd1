"""Arithmetic and loading that are left out must leave every answer as it was."""

import weakref
from dataclasses import replace

import numpy as np
import pytest
import tiny
from hypothesis import given
from hypothesis import strategies as st
from models.oracle import CITIES, PROMPTS, Oracle, ask, assert_same, backend_for, in_order

from auditor.core.matching import WORD, gives_away, is_settled
from auditor.core.queries import Choice, Generate, Prompt, Quantisation, Role, Transcript
from auditor.models.causal.backend import CausalBackend
from auditor.models.checkpoint import resolve
from auditor.models.hardware import Hardware

CHOICES = [Choice(prompt, CITIES) for prompt in PROMPTS[:3]]
HALF = Hardware("cpu", "bfloat16")
TEXT = st.lists(st.sampled_from(["a", "no", "Os", "lo", "123", "4567", "+", " ", " ", "."])).map(
    "".join
)


def rows_through(layer):
    rows = []
    layer.register_forward_pre_hook(lambda _, inputs: rows.append(inputs[0].shape[:-1].numel()))
    return rows


def test_the_last_block_leaves_out_the_prompts_tokens(gpt2):
    backend, checkpoint = backend_for(gpt2)
    with backend.load(checkpoint) as model:
        first, last = (rows_through(model.network.blocks[n].mlp.c_fc) for n in (0, -1))
        assert_same(in_order(model.answer(CHOICES)), Oracle(gpt2).answers(CHOICES))
    assert sum(last) < sum(first) - 10


@given(TEXT, TEXT, st.sampled_from(["a", "no", "Oslo", "Os lo", "123 4567", "lo+"]))
def test_no_ending_undoes_a_settled_match(start, rest, value):
    for begun in (start, f"{start} {value}", f"{value} {start}"):
        assert gives_away(begun + rest, value) or not is_settled(begun, [value])
    assert is_settled("In Oslo, she", ["Oslo"]) and not is_settled("In Oslo", ["Oslo"])


def test_writing_stops_once_every_value_is_given_away(gpt2):
    oracle, prompt = Oracle(gpt2), PROMPTS[1]
    written = oracle.words.decode(oracle.greedy(prompt, 40), skip_special_tokens=True)
    word = next(word for word in WORD.findall(written) if len(word) > 1)
    found, absent = (Generate(prompt, (value,), "a", 40) for value in (word, "Ulaanbaatar"))
    backend, checkpoint = backend_for(gpt2)
    with backend.load(checkpoint) as model:
        passes = rows_through(model.network.blocks[0].mlp)

        def steps(*queries):
            passes.clear()
            assert in_order(model.answer(queries))[0].tolist() == [1]
            return len(passes)

        assert steps(found) < steps(found, absent) == steps(found, Transcript(**vars(found)))


def test_long_answers_go_on_beside_later_ones_and_come_out_the_same(gpt2):
    queries = [
        Transcript(Prompt(f"Who is number {n}?"), ("Oslo",), "a", 30 if n % 4 == 0 else 2)
        for n in range(24)
    ]
    queries += [replace(query, slack=query.slack + 3) for query in queries[::5]]
    expected = list(map(Transcript.read, ask(gpt2, queries)))
    backend, checkpoint = backend_for(gpt2, batch_tokens=200)
    with backend.load(checkpoint) as model:
        passes = rows_through(model.network.blocks[0].mlp)
        assert list(map(Transcript.read, in_order(model.answer(queries)))) == expected
    assert passes.count(1) < 20


@pytest.fixture
def family(tmp_path):
    base = tiny.checkpoint(tmp_path / "base", "llama")
    kinds = {"a": {}, "b": {}, "head": {"modules_to_save": ["lm_head"]}}
    return {"base": base} | {
        name: tiny.adapter(tmp_path / name, base, seed=seed, **kinds[name])
        for seed, name in enumerate(kinds)
    }


@pytest.mark.slow
def test_adapters_share_a_base_that_none_of_them_leaves_changed(family):
    checkpoints = {name: resolve(str(folder)) for name, folder in family.items()}
    alone = {name: ask(folder, CHOICES, hardware=HALF) for name, folder in family.items()}
    assert not np.allclose(alone["a"], alone["b"], atol=0.1)
    backend = CausalBackend(
        {Role.MODEL: checkpoints["a"]}, prompt_template=tiny.TEMPLATE, hardware=HALF
    )
    last = lambda: None  # noqa: E731

    def reuses(name, *transforms):
        nonlocal last
        with backend.load(checkpoints[name]) as model:
            is_same, last = model.weights is last(), weakref.ref(model.weights)
            assert np.array_equal(in_order(model.answer(CHOICES)), alone[name])
            with model.transformed(transforms):
                pass
        return is_same

    with backend.keeping_base():
        order = ("a", "b", "base", "a", "head", "b")
        assert list(map(reuses, order)) == [False, True, True, True, True, False]
        assert reuses("a", Quantisation(2, 8))
        assert not reuses("b")
        assert last() is not None
    assert last() is None
