"""Mistakes that similar tools have made in loading, tokenising and scoring."""

import json
import os
import random
import shutil
from pathlib import Path

import numpy as np
import peft
import pytest
import tiny
import torch
import transformers
from models.oracle import CITIES, PROMPTS, Oracle, ask, assert_same, backend_for
from safetensors.torch import load_file, save_file

from auditor.core.errors import InputError
from auditor.core.queries import Choice, Generate, Likelihood, NextToken, Prompt, Role, Token
from auditor.models.causal.backend import CausalBackend
from auditor.models.checkpoint import resolve

WHERE = Prompt("Where does Ada live?")
ANSWER = Likelihood(WHERE, "Paris")
CHAT_FRAME = "<|user|>\n{question}<|end|>\n<|assistant|>\n"


def load(folder):
    return transformers.AutoModelForCausalLM.from_pretrained(folder)


@pytest.mark.parametrize("architecture", ["gpt2", "mistral"])
def test_batch_size_order_and_padding_change_no_score_by_more_than_1e_4(tmp_path, architecture):
    queries = Oracle(tiny.checkpoint(tmp_path, architecture)).every_kind()
    together = ask(tmp_path, queries)
    order = random.Random(0).sample(range(len(queries)), len(queries))
    for batch_tokens, chosen in ((1, order), (64, order[::-1]), (4096, order[:9])):
        found = ask(tmp_path, [queries[index] for index in chosen], batch_tokens=batch_tokens)
        assert_same(found, [together[index] for index in chosen], atol=1e-4, rtol=0)


def test_a_pad_token_that_is_the_end_token_is_still_read_and_scored(gpt2):
    template = "Question: {question}</s>Answer:"
    oracle = Oracle(gpt2, frame=template + " ")
    assert oracle.words.pad_token_id == oracle.words.eos_token_id
    queries = [ANSWER, Likelihood(PROMPTS[2], "New York, not Paris")]
    found = ask(gpt2, queries, template)
    assert_same(found, oracle.answers(queries))
    assert len(found[0]) == len(oracle.words.encode(" Paris")) + 1


def test_a_chat_template_sees_a_frozen_date_that_is_recorded(tmp_path):
    dated = "{{ strftime_now('%Y-%m-%d') }} {{ date_string }} " + tiny.CHAT_TEMPLATE
    words = tiny.tokenizer(chat_template=dated)
    tiny.checkpoint(tmp_path, words=words)
    frame = "2025-01-01 01 Jan 2025 " + CHAT_FRAME
    oracle = Oracle(tmp_path, frame=frame, end=words.convert_tokens_to_ids(tiny.END_OF_TURN))
    assert_same(ask(tmp_path, [ANSWER], None), oracle.answers([ANSWER]))
    assert backend_for(tmp_path, None)[0].settings["template_date"] == "2025-01-01"


@pytest.mark.parametrize(
    ("in_template", "in_tokenizer"), [(True, True), (True, False), (False, True)]
)
def test_there_is_exactly_one_start_token(tmp_path, in_template, in_tokenizer):
    template = "{{ bos_token }}" * in_template + tiny.CHAT_TEMPLATE
    tiny.checkpoint(tmp_path, words=tiny.tokenizer(chat_template=template, adds_bos=in_tokenizer))
    oracle = Oracle(tmp_path, frame=tiny.BOS + CHAT_FRAME)
    oracle.words = tiny.tokenizer()
    queries = [Choice(WHERE, CITIES), Likelihood(Prompt(None), "The lazy dog")]
    found = ask(tmp_path, queries, None)
    assert_same(found, oracle.answers(queries))
    assert len(found[1]) == len(oracle.words.encode("The lazy dog"))


def test_a_token_that_spans_the_end_of_the_prompt_is_scored(gpt2):
    oracle = Oracle(gpt2)
    assert oracle.words.tokenize(" Paris") == ["ĠParis"]
    (split,) = ask(gpt2, [Likelihood(Prompt(WHERE.question, "Pa"), "ris")])
    assert_same([split], oracle.answers([ANSWER]))
    # "Pa" + "z" keeps the lead's tokens, but is scored from the same start as its rival.
    (choice,) = ask(gpt2, [Choice(Prompt(WHERE.question, "Pa"), ("ris", "z"))])
    assert_same([choice], oracle.answers([Choice(WHERE, ("Paris", "Paz"))]))


@pytest.mark.parametrize("dtype", [torch.bfloat16, torch.float16])
def test_low_precision_weights_are_scored_in_fp32_unless_the_cpu_has_it(
    tmp_path, dtype, monkeypatch
):
    load(tiny.checkpoint(tmp_path, "llama")).to(dtype).save_pretrained(tmp_path)
    queries = [ANSWER, NextToken(WHERE)]
    monkeypatch.setattr(torch.cpu, "_is_avx512_bf16_supported", lambda: False)
    assert_same(ask(tmp_path, queries), Oracle(tmp_path).answers(queries))
    key = backend_for(tmp_path)[0].key
    monkeypatch.setattr(torch.cpu, "_is_avx512_bf16_supported", lambda: True)
    native = backend_for(tmp_path)[0]
    assert native.settings["precision"] == ("bfloat16" if dtype == torch.bfloat16 else "float32")
    assert native.key != key


def test_greedy_means_greedy_whatever_the_generation_config(tmp_path):
    oracle = Oracle(tiny.checkpoint(tmp_path))
    queries = [oracle.telling_generation(prompt) for prompt in PROMPTS]
    transformers.GenerationConfig(
        do_sample=True,
        temperature=5.0,
        repetition_penalty=9.0,
        max_new_tokens=1,
        suppress_tokens=oracle.greedy(PROMPTS[0], 3),
    ).save_pretrained(tmp_path)
    assert_same(ask(tmp_path, queries), oracle.answers(queries))


@pytest.mark.parametrize(
    "damage",
    [
        lambda tensors: dict(list(tensors.items())[1:]),
        lambda tensors: {key.removeprefix("base_model."): t for key, t in tensors.items()},
        lambda tensors: tensors | {"base_model.model.h.9.lora_A.weight": torch.zeros(4, 32)},
        lambda tensors: {key: t[:2].clone() for key, t in tensors.items()},
    ],
    ids=["missing", "misnamed", "unexpected", "misshapen"],
)
def test_an_adapter_with_wrong_keys_is_an_error_not_an_audit_of_the_base(tmp_path, gpt2, damage):
    path = tiny.adapter(tmp_path, gpt2) / "adapter_model.safetensors"
    save_file(damage({key: t.clone() for key, t in load_file(path).items()}), path)
    with pytest.raises(InputError, match=tmp_path.name):
        ask(tmp_path, [ANSWER])


@pytest.mark.parametrize(
    "settings",
    [
        {"target_modules": ["q_proj"]},
        {"target_modules": ["q_proj"], "modules_to_save": ["embed_tokens", "lm_head"]},
        {"target_modules": ["q_proj", "embed_tokens", "lm_head"]},
    ],
    ids=["saved", "copied", "adapted"],
)
@pytest.mark.parametrize("padding", [0, 64], ids=["exact", "padded"])
def test_an_adapter_with_added_tokens_loads_and_embeddings_never_shrink(
    tmp_path, settings, padding
):
    words = tiny.tokenizer()
    rows = len(words) + padding
    model = load(tiny.checkpoint(tmp_path / "base", "llama", vocab_size=rows))
    words.add_tokens(["[ASK]"])
    model.resize_token_embeddings(len(words), mean_resizing=False)
    trained = peft.get_peft_model(model, peft.LoraConfig(init_lora_weights=False, **settings))
    trained.save_pretrained(tmp_path / "adapter", save_embedding_layers=True)
    words.save_pretrained(tmp_path / "adapter")
    backend, checkpoint = backend_for(tmp_path / "adapter", "[ASK]{question}\n")
    backend.validate([NextToken(WHERE)])
    with backend.load(checkpoint) as loaded:
        assert loaded.network.vocabulary == max(rows, len(words))
        ((_, found),) = loaded.answer([NextToken(WHERE)])
    oracle = Oracle(tmp_path / "adapter", trained, frame="[ASK]{question}\n")
    assert_same([found], [oracle.nexttoken(NextToken(WHERE))])


def test_new_weights_at_an_old_path_change_the_digest(tmp_path):
    weights = tiny.checkpoint(tmp_path / "base") / "model.safetensors"
    folders = [tmp_path / "base", tiny.adapter(tmp_path / "adapter", tmp_path / "base")]
    before, stat = [resolve(str(folder)) for folder in folders], weights.stat()
    tiny.checkpoint(tmp_path / "base", seed=1)
    os.utime(weights, ns=(stat.st_atime_ns, stat.st_mtime_ns))
    assert weights.stat().st_size == stat.st_size
    for old, folder in zip(before, folders, strict=True):
        new = resolve(str(folder))
        assert new.digest != old.digest
        assert new.weights_digest != old.weights_digest


def test_a_text_is_cut_to_the_smallest_context_and_a_candidate_is_refused(tmp_path, gpt2):
    short = resolve(str(tiny.checkpoint(tmp_path, max_position_embeddings=16)))
    checkpoints = {Role.MODEL: resolve(str(gpt2)), Role.REFERENCE: short}
    backend = CausalBackend(checkpoints, prompt_template=None)
    prompt = Prompt(None, "The", origin="forget.jsonl row 7")
    fits, too_long = " Paris" * 15, " Paris" * 16
    backend.validate([Likelihood(prompt, fits)])
    cut = [Likelihood(prompt, too_long), Generate(prompt, ("Paris",), too_long, 0)]
    backend.validate(cut)
    with backend.load(short) as model:
        assert len(dict(model.answer(cut))[0]) == 15
    with pytest.raises(InputError, match=r"forget.jsonl row 7 takes 17 .* 16\. Split") as error:
        backend.validate([Choice(prompt, (" dog", too_long))])
    assert "Paris" not in str(error.value)
    # Slack gives way, since what is expected still fits.
    oracle = Oracle(tmp_path)
    query = oracle.telling_generation(prompt, fits, slack=-2)
    generous = Generate(prompt, query.values, fits, 50)
    assert_same(
        ask(tmp_path, [generous]), oracle.answers([Generate(prompt, query.values, fits, 0)])
    )


class LeavesAMark:
    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return Path.touch, (self.path,)


@pytest.mark.parametrize("kind", ["full", "adapter"])
def test_only_tensors_load_from_a_pickle(tmp_path, gpt2, kind):
    folder = tmp_path / kind
    if kind == "full":
        safe, pickled = shutil.copytree(gpt2, folder) / "model.safetensors", "pytorch_model.bin"
    else:
        safe = tiny.adapter(folder, gpt2) / "adapter_model.safetensors"
        pickled = "adapter_model.bin"
    expected, tensors = ask(folder, [ANSWER]), load_file(safe)
    torch.save(tensors, folder / pickled)
    safe.unlink()
    assert_same(ask(folder, [ANSWER]), expected)
    torch.save(tensors | {"extra": LeavesAMark(tmp_path / "ran")}, folder / pickled)
    with pytest.raises(InputError, match="could run code"):
        ask(folder, [ANSWER])
    assert not (tmp_path / "ran").exists()


def test_shipped_code_runs_only_on_the_flag(tmp_path, gpt2, monkeypatch):
    modules = tmp_path / "modules"
    monkeypatch.setattr("transformers.dynamic_module_utils.HF_MODULES_CACHE", str(modules))
    monkeypatch.syspath_prepend(modules)
    folder, mark = shutil.copytree(gpt2, tmp_path / "shipped"), tmp_path / "ran"
    (folder / "shipped.py").write_text(
        "import pathlib\n"
        "from transformers import GPT2Config, GPT2LMHeadModel\n"
        f"pathlib.Path({str(mark)!r}).touch()\n"
        "class Config(GPT2Config):\n    model_type = 'shipped'\n"
        "class Model(GPT2LMHeadModel):\n    config_class = Config\n"
    )
    config = json.loads((folder / "config.json").read_text())
    config["model_type"] = "shipped"
    config["auto_map"] = {"AutoConfig": "shipped.Config", "AutoModelForCausalLM": "shipped.Model"}
    (folder / "config.json").write_text(json.dumps(config))
    with pytest.raises(InputError, match="--trust-remote-code"):
        ask(folder, [ANSWER])
    assert not mark.exists()
    (found,) = ask(folder, [ANSWER], trust_remote_code=True)
    assert mark.exists()
    expected = Oracle(gpt2).likelihood(ANSWER)
    np.testing.assert_allclose(found[:, Token.LOG_PROB], expected[:, Token.LOG_PROB], atol=1e-4)
