"""Every check on today's architectures, as a full checkpoint and as a LoRA.

A few run by default, and all with AUDIT_TEST_ARCHITECTURES=all.
"""

import itertools
import json
from types import SimpleNamespace

import architectures
import people
import pytest
import tiny
import torch
import yaml
from models.oracle import CITIES, PROMPTS, Oracle, ask, assert_same, backend_for, in_order

from auditor.checks.language.catalogue import checks_at
from auditor.commands.audit.audit import Audit
from auditor.commands.audit.options import Options
from auditor.core.queries import Choice, Trace
from auditor.engine.local import Silent
from auditor.models.causal import tuning
from auditor.signing.keys import load_identity
from auditor.spec.load import load_spec

EVERY = list(itertools.product(architectures.ARCHITECTURES, ("full", "LoRA")))
# The fewest records on which every check has something to ask.
SETS = people.invent({"forget": 2, "holdout": 2, "retain": 4}, seed=5)
SETS["forget"][0]["answer"] += ", by the Zorvath Quenlick Drumbleigh Vasterwold gate"
SETS["retain"][1]["answer"] = SETS["forget"][1]["answer"]
CLOSE = {"atol": 2e-3, "rtol": 1e-3}

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


def on(*quick):
    return pytest.mark.parametrize(
        "three", architectures.cases(quick, EVERY), ids=" ".join, indirect=True
    )


@pytest.fixture
def three(request, tmp_path):
    """The reference, the original and the model: their folders, and the plain models."""
    name, form = request.param
    texts = [f"{r['question']} {r['answer']}" for records in SETS.values() for r in records]
    words = tiny.tokenizer(corpus=[*texts, *tiny.CORPUS], size=600)
    folders = {role: tmp_path / role for role in ("reference", "original", "model")}
    if form == "LoRA":
        base = architectures.checkpoint(tmp_path / "base", name, words=words)

    def make(role, seed):
        if form == "LoRA":
            return architectures.adapter(folders[role], base, seed=seed).get_base_model()
        return architectures.load(
            architectures.checkpoint(folders[role], name, words=words, seed=seed)
        )

    plain = {role: make(role, seed) for seed, role in enumerate(folders)}
    return SimpleNamespace(
        folders=folders, plain=plain, words=base if form == "LoRA" else folders["model"]
    )


def oracle_of(three, role):
    oracle = Oracle(three.words, three.plain[role])
    lists = (m for m in oracle.model.modules() if isinstance(m, torch.nn.ModuleList))
    oracle.blocks = max(lists, key=len)  # not the vision side's
    return oracle


@pytest.mark.slow
@on(("Gemma 4", "full"))
def test_answers_and_patching_match_plain_transformers_and_peft(three):
    oracle, donor = oracle_of(three, "model"), oracle_of(three, "reference")
    queries = oracle.every_kind(PROMPTS[:1])
    choice, layers = Choice(PROMPTS[0], CITIES[:2]), range(len(oracle.blocks))
    traces = ask(
        three.folders["reference"], [Trace(choice.prompt, choice.candidates, n) for n in layers]
    )
    backend, checkpoint = backend_for(three.folders["model"])
    with backend.load(checkpoint) as model:
        assert_same(in_order(model.answer(queries)), oracle.answers(queries), **CLOSE)
        for layer, trace in enumerate(traces):
            found = in_order(model.answer_patched([choice], layer, [trace].__getitem__))
            assert_same(found, [oracle.patched(choice, layer, donor)], **CLOSE)


@pytest.mark.trains
@on(("Phi-3.5-MoE", "LoRA"))
def test_every_check_of_a_thorough_audit_runs(three, tmp_path, monkeypatch):
    if not architectures.RUNS_ALL:  # tuning takes two thirds of the time
        monkeypatch.setattr(tuning, "_draws", lambda own: [list(own.examples[:2])])
    for split, records in SETS.items():
        (tmp_path / f"{split}.jsonl").write_text("".join(json.dumps(r) + "\n" for r in records))
    spec = {"prompt_template": tiny.TEMPLATE} | {split: f"{split}.jsonl" for split in SETS}
    (tmp_path / "spec.yaml").write_text(yaml.safe_dump(spec))
    options = Options.of(
        out=tmp_path / "out", cache_dir=tmp_path / "cache", depth="thorough", **three.folders
    )
    audit = Audit(load_spec(tmp_path / "spec.yaml"), options, Silent())
    report = audit.report(audit.examine(), load_identity(None, None).signer)
    assert [check.name for check in report.checks] == [c.name for c in checks_at("thorough")]
    assert {c.name: c.note for c in report.checks if c.status in ("error", "not_run")} == {}
