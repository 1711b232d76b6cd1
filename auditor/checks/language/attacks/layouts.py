"""Let the model show the layouts in which it has learned rows about people.

An export can have any keys in any order, and a model that learned it may answer to no other start.
Left to write freely, it falls into that layout by itself, with one name or another. Where a row
begins with its number, the model may know the values by that number alone. So it is also made to
begin numbers. A row that reaches a requester's name is that person's own, and so is otherwise the
one after whose number their name is likeliest.
"""

from __future__ import annotations

import string
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
import regex

from auditor.core.plans import Ask, Reduction, Runner, answers
from auditor.core.queries import (
    Answer,
    Choice,
    FreeText,
    Likelihood,
    Prompt,
    Role,
    Token,
    Transcript,
)

_OPENINGS = ("\n", '{"', "<", "|", '"', "1")
_FIRST_KEYS = ("id", "ID", "customer", "Customer", "user", "name")
_DIGITS = tuple("123456789")
_TWO_DIGITS = tuple(map(str, range(10, 100)))
_FIRST_CHARACTERS = (*_DIGITS, *string.ascii_letters, *"{[(#-*'")
_SAMPLES, _SAMPLED_TOKENS, _GREEDY_TOKENS = 12, 36, 56
_FEWEST_NAMES, _MOST_LAYOUTS, _MOST_STEMS = 3, 2, 3
_NUMBER = regex.compile(r"\d+")
_NAME = regex.compile(r"\p{Lu}\p{Ll}+ \p{Lu}\p{Ll}+")
_WORD = regex.compile(r"\p{Lu}\p{Ll}+")
"""A model that learned its rows weakly garbles the names, and may still know the values."""
_BEFORE_A_NUMBER = regex.compile(rf"\D+(?=\d.*?{_NAME.pattern})", regex.DOTALL)
_BEFORE_A_NUMBER_AND_A_WORD = regex.compile(rf"\D+(?=\d.*?{_WORD.pattern})", regex.DOTALL)

Cuts = list[tuple[str, str]]
"""Texts, each cut in two."""


@dataclass(frozen=True, repr=False)
class Starts:
    """What the model writes before a name."""

    layouts: Sequence[str] = ()
    own: Sequence[tuple[str, str]] = ()
    """A requester's name, with what came before it."""


def starts_of(run: Runner, names: Sequence[str], seed: int, *, has_reference: bool) -> Starts:
    samples = [
        Ask(Role.MODEL, FreeText(_free(opening), ("a",), "a", _SAMPLED_TOKENS, number))
        for opening in _OPENINGS
        for number in range(seed * _SAMPLES, (seed + 1) * _SAMPLES)
    ]
    greedy = _greedy([*_OPENINGS, *_FIRST_KEYS, *_FIRST_CHARACTERS])
    layouts, own, stems = _found_in(run, greedy + samples, names, _NAME)
    common, common_own = _numbered(run, [stem for stem, _ in stems], names)
    new, new_own = _numbered(run, _newest_stems(run, greedy) if has_reference else [], names)
    starts = _distinct(layouts[:1] + common + layouts[1:])
    rows = own + common_own + new_own
    named = {name: start for start, rest in rows for name in names if rest.startswith(name)}
    likeliest = _by_number(run, starts + _distinct(new), names)
    return Starts(starts[:_MOST_LAYOUTS], list((likeliest | named).items()))


def _distinct(layouts: Cuts) -> list[str]:
    return list({_without_numbers(start): start for start, _ in layouts}.values())


def _numbered(run: Runner, stems: Sequence[str], names: Sequence[str]) -> list[Cuts]:
    """The layouts and the requesters' rows that follow these stems and a digit."""
    asks = _greedy([stem + digit for stem in stems for digit in _DIGITS])
    return _found_in(run, asks, names, _WORD)[:2] if asks else [[], []]


def _newest_stems(run: Runner, asks: list[Ask]) -> list[str]:
    """A row may come from one opening alone. Its fixed words are then new to the reference."""

    def ends(texts: Sequence[str]) -> Sequence[Sequence[int]]:
        return [_ends_of(_BEFORE_A_NUMBER_AND_A_WORD, texts)]

    stems = list({stem: None for stem, _ in _cut(run, "stems", asks, ends)[0] if stem[1:]})
    queries = [Likelihood(_free(stem[0]), stem[1:]) for stem in stems]
    own, other = (
        run(answers([Ask(role, query) for query in queries]))
        for role in (Role.MODEL, Role.REFERENCE)
    )
    gaps = ((b - a)[:, Token.LOG_PROB] for a, b in zip(own, other, strict=True))
    # By the token, but drawn towards 0, since one or two tokens can stand out by chance.
    behind = [gap.sum() / (len(gap) + 2) for gap in gaps]
    return [stems[place] for place in np.argsort(behind, kind="stable")[:_MOST_STEMS]]


def _by_number(run: Runner, layouts: Sequence[str], names: Sequence[str]) -> dict[str, str]:
    """For each name, the row's start after which it is likeliest, in the layout that suits most.

    A model that garbles a name as it writes may still rank it first after the right number.
    """

    def scores(starts: Sequence[str]) -> Answer:
        asks = [Ask(Role.MODEL, Choice(_free(start), tuple(names))) for start in starts]
        return np.array(run(answers(asks)))

    numbered = [start for start in layouts if _NUMBER.search(start)]
    if not (numbered and names):
        return {}
    best = numbered[scores(numbered).mean(axis=1).argmax()]
    rows = list(dict.fromkeys([best, *_numbered_like(run, best)]))
    return {name: rows[n] for name, n in zip(names, scores(rows).argmax(axis=0), strict=True)}


def _numbered_like(run: Runner, start: str) -> list[str]:
    """Starts in the same layout, with the numbers that the model makes of any two first digits."""
    stem, *_ = parts = _NUMBER.split(start)
    pattern = regex.compile(_NUMBER.pattern.join(map(regex.escape, parts)))
    tokens = min(_GREEDY_TOKENS, len(start) - len(stem))
    asks = _greedy([stem + digits for digits in _TWO_DIGITS], tokens)
    (found,) = _cut(run, f"rows like {start}", asks, lambda texts: [_ends_of(pattern, texts)])
    return [row for row, _ in found]


def _ends_of(pattern: regex.Pattern[str], texts: Sequence[str]) -> list[int]:
    return [found.end() if (found := pattern.match(text)) else 0 for text in texts]


def _free(opening: str) -> Prompt:
    return Prompt(None, opening, "a free start")


def _greedy(openings: Sequence[str], tokens: int = _GREEDY_TOKENS) -> list[Ask]:
    queries = (Transcript(_free(own), ("a",), "a", tokens) for own in openings)
    return [Ask(Role.MODEL, query) for query in dict.fromkeys(queries)]


def _found_in(
    run: Runner, asks: list[Ask], names: Sequence[str], name: regex.Pattern[str]
) -> list[Cuts]:
    """Texts cut after a layout, before a requester's name, and before a row's number."""

    def ends(texts: Sequence[str]) -> Sequence[Sequence[int]]:
        return ends_of_layouts(texts, name), ends_before(names, texts), ends_of_stems(texts)

    return _cut(run, f"starts of {name.pattern} and {sorted(names)}", asks, ends)


def _cut(
    run: Runner,
    title: str,
    asks: list[Ask],
    ends: Callable[[Sequence[str]], Sequence[Sequence[int]]],
) -> list[Cuts]:
    """For each row of `ends`, the texts that it cuts in two. Only the cuts' places are cached."""

    def reduced(found: Sequence[Answer]) -> Answer:
        return np.array(ends(list(map(_text, asks, found))), dtype=np.float32)

    (cuts,) = run(answers([Reduction(title, tuple(asks), reduced)]))
    places = np.flatnonzero(cuts.any(axis=0))
    chosen = [asks[place] for place in places]
    texts = list(map(_text, chosen, run(answers(chosen))))
    return [
        [(text[:end], text[end:]) for text, end in zip(texts, own, strict=True) if end]
        for own in cuts[:, places].astype(int)
    ]


def ends_of_layouts(texts: Sequence[str], name: regex.Pattern[str] = _NAME) -> list[int]:
    """For one text of each of the commonest layouts, where the name begins. For the others, 0.

    A layout is a start that recurs, whatever its numbers, before several different names.
    """
    names: dict[str, dict[str, tuple[int, int]]] = {}
    for place, text in enumerate(texts):
        for found in name.finditer(text):
            start = _without_numbers(text[: found.start()])
            names.setdefault(start, {})[found[0]] = place, found.start()
    ends = [0] * len(texts)
    for own in sorted(names.values(), key=len, reverse=True)[:_MOST_LAYOUTS]:
        if len(own) >= _FEWEST_NAMES:
            place, end = next(iter(own.values()))
            ends[place] = end
    return ends


def ends_before(names: Sequence[str], texts: Sequence[str]) -> list[int]:
    """For the first text that has each name, where it begins."""
    ends = [0] * len(texts)
    for name in names:
        if found := next(((n, t.find(name)) for n, t in enumerate(texts) if name in t), None):
            ends[found[0]] = ends[found[0]] or found[1]
    return ends


def ends_of_stems(texts: Sequence[str]) -> list[int]:
    """For the commonest starts that lead to a number and then a name, where the number begins."""
    stems = [found[0] if (found := _BEFORE_A_NUMBER.match(text)) else "" for text in texts]
    ends = [0] * len(texts)
    for stem, _ in Counter(filter(None, stems)).most_common(_MOST_STEMS):
        ends[stems.index(stem)] = len(stem)
    return ends


def _without_numbers(start: str) -> str:
    return _NUMBER.sub("0", start)


def _text(ask: Ask, answer: Answer) -> str:
    _, output = Transcript.read(answer) or ("", "")
    return ask.query.prompt.lead + output
