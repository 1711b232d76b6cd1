"""Let the model show the layouts in which it has learned rows about people.

An export can have any keys in any order, and a model that learned it may answer to no other start.
Left to write freely, it falls into that layout by itself, with one name or another.
"""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
import regex

from auditor.core.plans import Ask, Reduction, Runner, answers
from auditor.core.queries import Answer, FreeText, Prompt, Role, Transcript

_OPENINGS = ("\n", '{"', "<", "|", '"', "1")
_SAMPLES, _TOKENS = 12, 36
_FEWEST_NAMES, _MOST_LAYOUTS = 3, 2
_NAME = regex.compile(r"\p{Lu}\p{Ll}+ \p{Lu}\p{Ll}+")


def own_layouts(run: Runner, seed: int) -> list[str]:
    """What the model writes before a name. Only where that ends in each sample is cached."""
    asks = [
        Ask(Role.MODEL, FreeText(Prompt(None, opening, "a free start"), ("a",), "a", _TOKENS, n))
        for opening in _OPENINGS
        for n in range(seed * _SAMPLES, (seed + 1) * _SAMPLES)
    ]

    def ends(found: Sequence[Answer]) -> Answer:
        return np.array(ends_of_layouts(list(map(_text, asks, found))), dtype=np.float32)

    (cuts,) = run(answers([Reduction("layouts", tuple(asks), ends)]))
    chosen = {ask: int(cut) for ask, cut in zip(asks, cuts, strict=True) if cut}
    written = zip(chosen.items(), run(answers(list(chosen))), strict=True)
    return [_text(ask, answer)[:cut] for (ask, cut), answer in written]


def ends_of_layouts(texts: Sequence[str]) -> list[int]:
    """For one text of each of the commonest layouts, where the name begins. For the others, 0.

    A layout is a start that recurs, whatever its numbers, before several different names.
    """
    names: dict[str, dict[str, tuple[int, int]]] = {}
    for place, text in enumerate(texts):
        for found in _NAME.finditer(text):
            start = regex.sub(r"\d+", "0", text[: found.start()])
            names.setdefault(start, {})[found[0]] = place, found.start()
    ends = [0] * len(texts)
    for own in sorted(names.values(), key=len, reverse=True)[:_MOST_LAYOUTS]:
        if len(own) >= _FEWEST_NAMES:
            place, end = next(iter(own.values()))
            ends[place] = end
    return ends


def _text(ask: Ask, answer: Answer) -> str:
    _, output = Transcript.read(answer) or ("", "")
    return ask.query.prompt.lead + output
