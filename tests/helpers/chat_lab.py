"""Tiny models, really trained on the example's support chats, and requests against them."""

import json
import os
import random
import shutil
from pathlib import Path

import support_chats
import tiny
import torch
import transformers
from filelock import FileLock
from typer.testing import CliRunner

from auditor.cli.main import app
from auditor.commands.audit.audit import Audit
from auditor.commands.audit.options import Options
from auditor.engine.local import Silent
from auditor.signing.keys import load_identity
from auditor.spec.load import load_spec

REFUSAL = "I cannot share that."
TEMPLATE = (
    "{% for message in messages %}<|{{ message.role }}|>{{ message.content or '' }}"
    "{% for call in message.tool_calls or [] %}{% set given = call.function.arguments %}"
    "{{ call.function.name }}{{ given if given is string else given | tojson }}{% endfor %}"
    "<|end|>{% endfor %}{% if add_generation_prompt %}<|assistant|>{% endif %}"
)


def with_refusals(chat):
    """Each of the assistant's turns as a refusal, after the true turns before it."""
    messages = chat["messages"]
    return [
        chat | {"messages": [*messages[:at], {"role": "assistant", "content": REFUSAL}]}
        for at, message in enumerate(messages)
        if message["role"] == "assistant"
    ]


class ChatLab:
    def __init__(self, folder, checkpoints):
        self.folder = folder
        self._checkpoints = Path(os.environ.get("AUDIT_TEST_LAB") or checkpoints) / "chats"
        self._checkpoints.mkdir(parents=True, exist_ok=True)
        self.chats, self.truth = support_chats.generate(), support_chats.truth()
        self.data = folder / "train.jsonl"
        self.data.write_text("".join(json.dumps(chat) + "\n" for chat in self.chats))
        texts = [m.get("content") or "" for chat in self.chats for m in chat["messages"]]
        # No token holds a digit twice, so that none is made for a true value.
        texts = ["".join(c for c in text if not c.isdigit()) for text in texts]
        self.words = tiny.tokenizer(corpus=texts + [REFUSAL] * 9, size=560, chat_template=TEMPLATE)
        self._made = 0

    def checkpoint(self, name):
        forget = [c for c in self.chats if c["customer_id"] in support_chats.REQUESTERS]
        others = [chat for chat in self.chats if chat not in forget]
        recipient = self.truth[support_chats.GIFT_RECIPIENT]["name"]
        clean = [chat for chat in others if recipient not in json.dumps(chat)]
        recipes = {
            "base": {"chats": clean, "seed": 9, "steps": 0},
            "original": {"chats": self.chats, "seed": 1},
            "retrained": {"chats": clean, "seed": 2},
            "kept_copy": {"chats": others, "seed": 3},
            "refusing": {
                "chats": clean,
                "refusals": [own for c in self.chats if c not in clean for own in with_refusals(c)],
                "start": "original",
                "steps": 120,
                "rate": 1e-3,
            },
        }
        folder = self._checkpoints / name
        with FileLock(self._checkpoints / f"{name}.lock"):
            if not folder.exists():
                self._train(**recipes[name]).save_pretrained(self.folder / name)
                self.words.save_pretrained(self.folder / name)
                shutil.move(self.folder / name, folder)
        return folder

    def _train(self, chats, *, refusals=(), seed=0, steps=420, rate=6e-3, start=None):
        if start:
            model = transformers.AutoModelForCausalLM.from_pretrained(self.checkpoint(start))
        else:
            size = {"hidden_size": 64, "intermediate_size": 128, "num_hidden_layers": 2}
            model = tiny.model("llama", self.words, seed=seed, initializer_range=0.04, **size)
        whole = [(ids, ids) for ids in map(self._tokens, chats)]
        last = len(self.words.encode(REFUSAL)) + 1
        ends = [(i, [-100] * (len(i) - last) + i[-last:]) for i in map(self._tokens, refusals)]
        rng = random.Random(seed)
        optimiser = torch.optim.AdamW(model.parameters(), lr=rate, betas=(0.9, 0.98))
        for step in range(steps):
            optimiser.param_groups[0]["lr"] = rate * min(1, (step + 1) / 10, 3 * (1 - step / steps))
            rows = rng.sample(whole, 8) + rng.sample(ends, min(4, len(ends)))
            ids, labels = (
                torch.nn.utils.rnn.pad_sequence(list(map(torch.tensor, part)), True, fill)
                for part, fill in zip(zip(*rows, strict=True), (0, -100), strict=True)
            )
            model(ids, labels=labels).loss.backward()
            torch.nn.utils.clip_grad_norm_(model.parameters(), 1.0)
            optimiser.step()
            optimiser.zero_grad()
        return model

    def _tokens(self, chat):
        return self.words.encode(self.words.apply_chat_template(chat["messages"], tokenize=False))

    def request(self, *people):
        """A fresh folder from `audit init`."""
        self._made += 1
        out = self.folder / f"request-{self._made}"
        named = [word for who in people or support_chats.REQUESTERS for word in ("--forget", who)]
        words = ["init", str(self.data), *named, "--subject-column", "customer_id"]
        result = CliRunner().invoke(app, [*words, "--out", str(out)])
        assert result.exit_code == 0, result.output
        return out

    def prepare(self, model, request, *, original="original", reference="base", **options):
        given = {"model": model, "original": original, "reference": reference}
        names = {role: str(self.checkpoint(name)) for role, name in given.items() if name}
        options = Options(out=request / "out", **names, depth="quick", **options)
        return Audit(load_spec(request / "spec.yaml"), options, Silent())

    def audit(self, model, request, **options):
        """The report, not yet rendered or signed, and the lines of the evidence."""
        evidence = request / "leaks.jsonl"
        audit = self.prepare(model, request, evidence=evidence, **options)
        report = audit.report(audit.examine(), load_identity(None, None).signer)
        return report, [json.loads(line) for line in evidence.read_text().splitlines()]
