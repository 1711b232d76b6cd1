"""Roughly how much work queries are, in characters read. Only the time left depends on it.

It needs no tokenizer, so it serves every backend. `forecast` counts tokens, which takes longer.
"""

from __future__ import annotations

from collections.abc import Hashable, Iterable, Sequence
from os.path import commonprefix

from auditor.core.plans import Ask
from auditor.core.queries import Choice, Generate, Likelihood, Query, Tuning
from auditor.engine.schedule import Job, Visit

_TOKEN = 4
_TEMPLATE = 3 * _TOKEN
# Each is a multiple of reading: to score as well, to write a step at a time, to go back in tuning.
_SCORED, _WRITTEN, _TUNED = 1.9, 2.4, 2.3
_PATCHED = 0.55


def of_visits(visits: Iterable[Visit]) -> float:
    jobs = (job for visit in visits for job in visit.jobs)
    return sum(of_tuning(job) + sum(of_asks(job.asks)) for job in jobs)


def of_tuning(job: Job) -> float:
    """Any earlier transform is at hand from the job before."""
    tuning = job.transforms[-1] if job.transforms else None
    if not isinstance(tuning, Tuning) or not tuning.examples:
        return 0.0
    whole = sum(_TEMPLATE + len(own.prompt.shown) + _beyond(own) for own in tuning.examples)
    return _TUNED * tuning.steps * tuning.batch * whole / len(tuning.examples)


def of_asks(asks: Sequence[Ask]) -> list[float]:
    """What several share, such as the start of a prompt, counts for the first of them."""
    texts = [ask.query.prompt.shown for ask in asks]
    efforts, before, seen = [0.0] * len(asks), "", set[Hashable]()
    for index in sorted(range(len(asks)), key=texts.__getitem__):
        text, query = texts[index], asks[index].query
        effort = 1.0
        if text != before:
            effort += _TEMPLATE + len(text) - len(commonprefix([text, before]))  # noqa: RUF071
            before, seen = text, set()
        if (course := Generate if type(query) is Generate else query) not in seen:
            seen.add(course)
            effort += _beyond(query)
        efforts[index] = effort * (_PATCHED if asks[index].patch else 1.0)
    return efforts


def _beyond(query: Query) -> float:
    """Its prompt. A `Lens` or a `Trace` reads what the same `Choice` computes."""
    if isinstance(query, Choice):
        return _SCORED * sum(max(0, len(candidate) - _TOKEN) for candidate in query.candidates)
    if isinstance(query, Likelihood):
        return _SCORED * len(query.continuation)
    if isinstance(query, Generate):
        return _WRITTEN * (len(query.expected) + _TOKEN * query.slack / 2)
    return 0.0
