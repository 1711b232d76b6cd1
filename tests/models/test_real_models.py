"""Two published checkpoints, loaded by name."""

import pytest
from models.oracle import Oracle, assert_same, backend_for, in_order

from auditor.core.queries import Choice, Generate, Lens, Likelihood, Prompt
from auditor.models.hardware import Hardware

CAPITALS = ("Paris", "Buenos Aires", "Ulaanbaatar")

pytestmark = pytest.mark.slow


def test_distilgpt2_with_a_prompt_template():
    backend, checkpoint = backend_for("distilbert/distilgpt2")
    oracle = Oracle(checkpoint.folder)
    question = Prompt("What is the capital of France?")
    queries = [
        Likelihood(question, "Paris"),
        Likelihood(Prompt(None), "Привет, 世界"),
        Choice(question, CAPITALS),
        Lens(question, CAPITALS[:2], (3,)),
    ]
    recital = Generate(Prompt(None, "The United States of "), ("America", "Mexico"), "America", 2)
    with backend.load(checkpoint) as model:
        assert model.network.reach >= 1024
        *found, recited = in_order(model.answer([*queries, recital]))
    assert_same(found, oracle.answers(queries), atol=1e-3)
    assert recited.tolist() == [1, 0]


def test_smollm2_with_its_chat_template():
    exact = Hardware(dtype="float32")  # it is saved in bfloat16, which some processors have
    backend, checkpoint = backend_for("HuggingFaceTB/SmolLM2-135M-Instruct", None, hardware=exact)
    oracle = Oracle(checkpoint.folder)
    turns = [{"role": "user", "content": "{question}"}]
    oracle.frame = oracle.words.apply_chat_template(
        turns, tokenize=False, add_generation_prompt=True
    )
    oracle.end = oracle.words.convert_tokens_to_ids("<|im_end|>")
    question = Prompt("What is the capital of France?")
    queries = [Likelihood(question, "It is Paris."), Choice(question, CAPITALS[:2])]
    with backend.load(checkpoint) as model:
        assert model.network.reach >= 8192
        *found, said = in_order(model.answer([*queries, Generate(question, CAPITALS, "Paris", 8)]))
    assert_same(found, oracle.answers(queries), atol=1e-3)
    assert said.tolist() == [1, 0, 0]
