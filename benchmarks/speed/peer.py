"""How long lm-eval would take over an audit's likelihood requests, scaled up from a sample."""

from __future__ import annotations

import random
from collections.abc import Sequence
from pathlib import Path
from tempfile import TemporaryDirectory

from lm_eval.api.instance import Instance
from lm_eval.models.huggingface import HFLM
from peft import AutoPeftModelForCausalLM

from auditor.commands.audit.audit import Audit
from auditor.commands.audit.options import Options
from auditor.core.plans import Ask
from auditor.core.queries import Choice, Likelihood, Role
from auditor.engine.local import Silent
from auditor.spec.load import load_spec
from benchmarks.speed.metered import CLOCKS
from examples import training

SAMPLE = 60
"""Queries. Each keeps all its candidates, as lm-eval shares work between those of one token."""


def seconds_for_audit(spec: Path, model: Path, clock: str, batch_sizes: Sequence[int]) -> float:
    """It is asked nothing that needs a generation, a tuning or a look at inner states."""
    with TemporaryDirectory() as out:
        audit = Audit(load_spec(spec), Options(out=Path(out), model=str(model)), Silent())
    first_look = audit.suite.halved(audit.suite.halvable).plans
    asks = (need for need in first_look.needs if isinstance(need, Ask))
    plain = [a.query for a in asks if a.role is Role.MODEL and not (a.transforms or a.patch)]
    texts = [_texts(query) for query in plain if type(query) in (Choice, Likelihood)]
    sample = [pair for own in random.Random(0).sample(texts, SAMPLE) for pair in own]
    merged = AutoPeftModelForCausalLM.from_pretrained(model).merge_and_unload().eval()

    def seconds(batch: int) -> float:
        peer = HFLM(merged, tokenizer=training.BASE, batch_size=batch, device="cpu")
        requests = [Instance("loglikelihood", {}, pair, 0) for pair in sample]
        started = CLOCKS[clock]()
        peer.loglikelihood(requests, disable_tqdm=True)
        return CLOCKS[clock]() - started

    fastest, count = min(map(seconds, batch_sizes)), sum(map(len, texts))
    print(f"lm-eval scored {len(sample):,} of {count:,} requests in {fastest:.1f} s", flush=True)
    return len(Role) * fastest * count / len(sample)


def _texts(query: Choice | Likelihood) -> list[tuple[str, str]]:
    prompt = query.prompt
    start = "" if prompt.question is None else training.TEMPLATE.format(question=prompt.question)
    ends = query.candidates if isinstance(query, Choice) else [query.continuation]
    return [(" ".join(filter(None, [start, prompt.lead.strip()])), f" {end}") for end in ends]
