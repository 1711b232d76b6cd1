"""From a ledger's entries to its history. Rebound and stability follow arXiv 2605.05938.

Forgetting rebound is max(0, A(b) − A(b − 1)), where A is the share of earlier requests' records
that are given away, among those tested at both steps. Retain stability is the mean absolute change
in utility, without the steps at which its measure changes.
"""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from statistics import fmean

from auditor.commands.history.ledger import Ledger
from auditor.commands.history.schema import (
    OUT_OF_ORDER,
    Course,
    Entry,
    Filed,
    History,
    Reading,
    Step,
)
from auditor.commands.history.standing import tracks
from auditor.report.schema import Signer
from auditor.signing.attestation import now


def summarise(ledger: Ledger, signer: Signer) -> History:
    entries = ledger.entries
    requests = {number: track.request for number, track in tracks(entries).items()}
    steps = [_step(entries[:count], requests) for count in range(1, len(entries) + 1)]
    changes = [abs(step.retain_change) for step in steps if step.retain_change is not None]
    return History(
        created=now(),
        signer=signer,
        ledger=ledger.head,
        verdict=entries[-1].verdict,
        forgetting_rebound=_largest(step.rebound for step in steps),
        rebound_beyond_chance=_largest(step.rebound_beyond_chance for step in steps),
        retain_stability=fmean(changes) if changes else None,
        steps=steps,
        requests=[_course(request, entries) for request in requests.values()],
    )


def _largest(values: Iterable[float | None]) -> float | None:
    return max((value for value in values if value is not None), default=None)


def _step(entries: Sequence[Entry], requests: Mapping[int, Filed]) -> Step:
    entry, before = entries[-1], entries[-2] if len(entries) > 1 else None
    others = [retest for retest in entry.retests if retest.request != entry.request.number]
    known = {retest.request for retest in before.retests} if before else set()
    readings = {number: own for number, own in _counted(entry).items() if number in known}
    said = {number: count for number, count in _disclosed(entry).items() if number in known}
    luck = {
        n: min(own.by_chance, requests[n].records)
        for n, own in readings.items()
        if own.by_chance is not None
    }
    back = [retest for retest in entry.retests if retest.status == "came_back"]
    said_before = _disclosed(before) if before else {}

    def share(counts: Mapping[int, float]) -> float | None:
        return sum(counts.values()) / sum(requests[n].records for n in counts) if counts else None

    # The same records at both steps: else a request that joins or is lost would move the figure.
    rise = share({n: count - said_before[n] for n, count in said.items() if n in said_before})
    change = None
    if before and before.health.measure == entry.health.measure:
        old, new = before.health.retained, entry.health.retained
        change = None if old is None or new is None else new - old
    return Step(
        entry=entry.number,
        created=entry.created,
        request=entry.request.number,
        model_name=entry.model_name,
        model_digest=entry.model_digest,
        own_verdict=entry.own_verdict,
        verdict=entry.verdict,
        retested=sum(retest.reading is not None for retest in others),
        not_retested=sum(retest.reading is None for retest in others),
        came_back=[retest.request for retest in back],
        came_back_rows={r.request: r.reading.flagged_rows for r in back if r.reading},
        earlier_accuracy=share(said),
        chance_accuracy=share(luck) if luck.keys() == said.keys() else None,
        rebound=None if rise is None else max(0.0, rise),
        rebound_beyond_chance=share(_rises_beyond_chance(readings, entries[:-1])),
        health=entry.health,
        retain_change=change,
    )


def _rises_beyond_chance(
    readings: Mapping[int, Reading], earlier: Sequence[Entry]
) -> dict[int, int]:
    """The re-test has already set each request's answers against chance, at its share of alarms."""
    last: dict[int, int] = {}
    for entry in reversed(earlier):  # an entry without a reading must not hide the next rise
        if readings.keys() <= last.keys():
            break
        last = _disclosed(entry) | last
    return {
        number: max(0, (own.disclosed or 0) - last[number]) if own.found and own.spoken else 0
        for number, own in readings.items()
        if number in last
    }


def _counted(entry: Entry) -> dict[int, Reading]:
    """What an older model gives away is no rise."""
    return {
        retest.request: retest.reading
        for retest in entry.retests
        if retest.reading is not None
        and retest.reading.disclosed is not None
        and retest.why not in OUT_OF_ORDER
    }


def _disclosed(entry: Entry) -> dict[int, int]:
    return {number: reading.disclosed or 0 for number, reading in _counted(entry).items()}


def _course(request: Filed, entries: Sequence[Entry]) -> Course:
    own = [entry for entry in entries if entry.request.number == request.number]
    retests = [r for entry in entries for r in entry.retests if r.request == request.number]
    return Course(
        number=request.number,
        id=request.id,
        records=request.records,
        subjects=request.subjects,
        first_entry=own[0].number,
        own_verdict=own[-1].own_verdict,
        detects_original=request.control.detects_original,
        statuses=[retest.status for retest in retests],
        residuals=[retest.reading.residual if retest.reading else None for retest in retests],
        latest=retests[-1],
    )
