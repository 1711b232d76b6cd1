"""Line each fact up among other values of its attribute, alike for forget and holdout items.

Items are dealt into lineups that share one list of candidates. Every candidate is then scored
for many subjects, which shows how much a model likes that value whoever is asked about.
"""

from __future__ import annotations

import random
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass

from auditor.facts.items import Item
from auditor.matching import mentions, words

CANDIDATES = 32
# An attribute with fewer subjects than this borrows decoys from facts of the same form.
_FEWEST_SUBJECTS = 4


@dataclass(frozen=True, eq=False, repr=False)
class Lineup:
    candidates: tuple[str, ...]
    members: tuple[Item, ...]
    truths: tuple[int, ...]
    """Each member's own value, as an index into the candidates."""
    rivals: tuple[tuple[int, ...], ...]
    """The candidates that are certainly wrong for each member."""
    matched: bool
    """Whether the decoys answer the same question, so that chance is close to an even draw."""


def make_lineups(items: Sequence[Item], *, seed: int, candidates: int = CANDIDATES) -> list[Lineup]:
    """Retained items lend their values and are members of none."""
    lineups = []
    for pool, matched in _pools(items):
        facts_of: dict[int, set[tuple[str, ...]]] = {}
        for item in pool:
            facts_of.setdefault(item.subject, set()).add(words(item.fact))
        # Spans of sentences are long, so they cost more to score, and are poorer decoys.
        size = candidates if matched else candidates // 2
        for dealt, values in _deal(pool, size, random.Random(seed)):
            index = {words(value): i for i, value in enumerate(values)}
            members = [i for i in pool if i.split != "retain" and words(i.fact) in dealt]
            truths = tuple(index[words(item.fact)] for item in members)
            rivals = tuple(_rivals(item, values, facts_of[item.subject]) for item in members)
            lineups.append(Lineup(values, tuple(members), truths, rivals, matched))
    return lineups


def _pools(items: Sequence[Item]) -> Iterator[tuple[list[Item], bool]]:
    by_attribute: dict[int, list[Item]] = {}
    for item in items:
        by_attribute.setdefault(item.attribute, []).append(item)
    by_kind: dict[Hashable, list[Item]] = {}
    for pool in by_attribute.values():
        if len({item.subject for item in pool}) >= _FEWEST_SUBJECTS and _values(pool) > 1:
            yield pool, True
        else:
            for item in pool:
                by_kind.setdefault(item.kind, []).append(item)
    rest: list[Item] = []
    for pool in sorted(by_kind.values(), key=len):
        rest += pool
        if _values(rest) >= CANDIDATES // 4:
            yield rest, False
            rest = []
    if rest:
        yield rest, False


def _values(pool: list[Item]) -> int:
    return len({words(item.fact) for item in pool})


def _deal(
    pool: list[Item], size: int, rng: random.Random
) -> Iterator[tuple[set[tuple[str, ...]], tuple[str, ...]]]:
    """Each hand's own values, and its candidates: those, filled up with others from the pool."""
    spelling = {words(item.fact): item.fact for item in reversed(pool)}
    tested = sorted({words(item.fact) for item in pool if item.split != "retain"})
    rng.shuffle(tested)
    hands = max(1, round(len(tested) / size)) if tested else 0
    for hand in range(hands):
        values = tested[hand::hands]
        dealt = set(values)
        spare = sorted(spelling.keys() - dealt)
        values += rng.sample(spare, max(0, min(size - len(values), len(spare))))
        yield dealt, tuple(sorted(spelling[value] for value in values))


def _rivals(item: Item, values: tuple[str, ...], own: set[tuple[str, ...]]) -> tuple[int, ...]:
    """Not a value that the record shows, that overlaps the fact, or that is also the subject's."""
    shown = f"{item.record.question or ''} {item.record.answer}"
    return tuple(
        i
        for i, value in enumerate(values)
        if not (words(value) in own or mentions(shown, value) or mentions(value, item.fact))
    )
