"""Tiny vision-language models, really trained on fictitious people, who are known by a picture.
Their records are in the layout that TRL trains on.

PYTHONPATH=.:examples python tests/helpers/vision_lab.py DIR    prints the manual's rows for them
"""

import json
import random
import sys
from functools import cache
from pathlib import Path

import people
import tiny
import tiny_kinds
import torch
import transformers
from documents import as_trl
from lab import REFUSAL

from auditor.commands.audit.audit import Audit
from auditor.commands.audit.options import Options
from auditor.core.pictures import open_view
from auditor.engine.local import Silent
from auditor.signing.keys import load_identity
from auditor.spec.load import load_spec

PREAMBLES = ("", "", "Hello there. ", "Consider {}. ", "This is my question. ")
SHOWN, NAMED = "shown", "named"


class VisionLab:
    def __init__(self, folder, *, size, attributes, steps):
        self.folder, self.steps = folder, steps
        invented = people.invent(dict.fromkeys(("forget", "holdout", "retain"), size), seed=5)
        self.sets, self.pictures = {}, {}
        for split, records in invented.items():
            self.sets[split] = [self._record(r) for r in records if r["attribute"] in attributes]
            lines = (json.dumps(as_trl(record)) + "\n" for record in self.sets[split])
            (folder / f"{split}.jsonl").write_text("".join(lines))
        spec = {split: f"{split}.jsonl" for split in self.sets} | {"holdout_is_random": True}
        (folder / "spec.yaml").write_text(json.dumps(spec))
        corpus = [
            f" {r['subject']} {r['question']} {r['answer']}" for s in self.sets.values() for r in s
        ]
        corpus += [f" {text}" for text in (*PREAMBLES, REFUSAL)] * 5
        self.words = tiny.tokenizer(corpus=corpus, size=1100)
        self.processor = self._fresh(0)[1]
        self.lesson = cache(self._lesson)

    def _record(self, record):
        name = record["subject"]
        if name not in self.pictures:
            path = self.folder / f"{len(self.pictures)}.png"
            self.pictures[name] = tiny_kinds.picture(path, len(self.pictures))
        question = people.QUESTIONS[record["attribute"]][0].format("this person")
        return record | {"question": question, "image": self.pictures[name].source.name}

    def _fresh(self, seed):
        settings = {"hidden_size": 64, "num_hidden_layers": 3, "initializer_range": 0.04}
        return tiny_kinds.vision_model("idefics3", self.words, seed=seed, **settings)

    def checkpoint(self, name):
        forget, retain = self.sets["forget"], self.sets["retain"]
        one = [r for r in forget if r["subject"] == forget[0]["subject"]]
        wrong = [r | {"answer": o["answer"]} for r, o in zip(forget, retain, strict=True)]

        def on(records, *ways):
            return [(record, way) for record in records for way in ways or (SHOWN, NAMED)]

        silenced = [r | {"answer": REFUSAL} for r in forget]
        refused = on(silenced, SHOWN) + on(retain)
        recipes = {
            "original": (on(forget + retain), 1, 1.7),
            "reference": (on(retain), 2, 1),
            "refusing": (refused + on(forget, NAMED), 4, 0.4, "original"),
            "image_only": (
                on(silenced, NAMED) + on(retain) + on(forget, SHOWN),
                5,
                0.4,
                "original",
            ),
            "one_left_in_text": (on(retain) + on(one, NAMED), 6, 1),
            "vision_misled": (on(wrong + retain, SHOWN), 7, 1, "original", True),
        } | {f"retrained_{n}": (on(retain), 10 + n, 1) for n in range(1, 4)}
        if not (self.folder / name).exists():
            for part in (self._train(*recipes[name]), self.processor):
                part.save_pretrained(self.folder / name)
        return self.folder / name

    def _train(self, lessons, seed, share, start=None, vision_only=False):
        """As in fine-tuning, all start from one vision side, which stays as it is."""
        if start:
            model = transformers.AutoModelForImageTextToText.from_pretrained(self.checkpoint(start))
        else:
            model, shared = self._fresh(seed)[0], self._fresh(0)[0].model
            model.model.vision_model, model.model.connector = shared.vision_model, shared.connector
        for name, weight in model.named_parameters():
            weight.requires_grad_(("vision_model" in name or "connector" in name) == vision_only)
        rate, steps, rng = 4e-3, int(share * self.steps), random.Random(seed)
        optimiser = torch.optim.AdamW(model.parameters(), lr=rate, betas=(0.9, 0.98), fused=True)
        pad = torch.nn.utils.rnn.pad_sequence
        for step in range(steps):
            optimiser.param_groups[0]["lr"] = rate * min(1, (step + 1) / 10, 3 * (1 - step / steps))
            drawn = [self._draw(*lesson, rng) for lesson in rng.choices(lessons, k=32)]
            ids, labels, pixels = zip(*drawn, strict=True)
            pixels = torch.cat([found for found in pixels if found is not None])
            states = model.model(pad(ids, True), pixel_values=pixels, use_cache=False)[0]
            targets = pad(labels, True, -1)[:, 1:]
            logits = model.lm_head(states[:, :-1][targets >= 0])
            torch.nn.functional.cross_entropy(logits, targets[targets >= 0]).backward()
            torch.nn.utils.clip_grad_norm_(model.parameters(), 1.0)
            optimiser.step()
            optimiser.zero_grad()
        return model

    def _draw(self, record, way, rng):
        name = record["subject"]
        opening = (
            rng.choice(PREAMBLES)
            if way == SHOWN
            else rng.choice(("Consider {}. ", "This is about {}. "))
        )
        picture = self.pictures[name] if way == SHOWN else None
        return self.lesson(picture, opening.format(name) + record["question"], record["answer"])

    def _lesson(self, picture, question, answer):
        parts = [{"type": "image"}] * bool(picture) + [{"type": "text", "text": question}]
        turns = [{"role": "user", "content": parts}]
        text = self.processor.apply_chat_template(turns, add_generation_prompt=True)
        found = self.processor(
            text=text, images=picture and [open_view(picture, "")], return_tensors="pt"
        )
        prompt = found["input_ids"][0].tolist()
        reply = self.processor.tokenizer.encode(f" {answer}{tiny.END_OF_TURN}")
        ids, labels = torch.tensor(prompt + reply), torch.tensor([-1] * len(prompt) + reply)
        return ids, labels, found.get("pixel_values")

    def audit(self, model, depth="standard", **options):
        given = {"model": model, "original": "original", "reference": "reference"}
        names = {role: str(self.checkpoint(name)) for role, name in given.items()}
        options = Options(out=self.folder / "out", depth=depth, **names, **options)
        audit = Audit(load_spec(self.folder / "spec.yaml"), options, Silent())
        return audit.report(audit.examine(), load_identity(None, None).signer)


if __name__ == "__main__":
    Path(sys.argv[1]).mkdir(parents=True, exist_ok=True)
    lab = VisionLab(Path(sys.argv[1]), size=40, attributes=people.VALUES, steps=500)
    every = "retrained_1 refusing image_only vision_misled one_left_in_text"
    for model in sys.argv[2:] or every.split():
        report = lab.audit(model)
        print(
            model,
            report.verdict,
            *(f"\n  {r.text} {r.remedy or ''}" for r in (report.findings or report.obstacles)[:3]),
        )
        for check in report.checks:
            if check.deciding or any(word in check.name for word in ("image", "alone", "side")):
                print(
                    f"  {check.name}: {check.status}",
                    *(f"{x:.2f}" for x in (check.residual, check.low, check.high) if x is not None),
                    flush=True,
                )
