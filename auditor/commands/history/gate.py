"""Write the re-tests into the report, so that its signed verdict is the gate's."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

from auditor.commands.history.schema import (
    FOUND,
    OUT_OF_ORDER,
    RECORDS_LOST,
    Filed,
    Retest,
    Status,
    Why,
)
from auditor.commands.history.wording import WHY, whose
from auditor.report.formats import clip, count
from auditor.report.schema import Reason, Report
from auditor.report.sentences import told
from auditor.verdict.decision import Finding, Grounds, decide

_MOST_NAMED = 5
_FINDINGS: dict[Status, str] = {
    "came_back": "The data of {} had gone, and has come back in this model.",
    "still_back": "The data of {} came back in an earlier model, and is still in this one.",
    "never_gone": "The data of {} is in this model, and was never shown to have gone.",
}
_NO_REBOUND = "The data of {} is in this model. That need be no rebound: {}."
_AGAIN = "Audit this model for that request too: `audit history add` with the request's spec."
_ELSEWHERE = "If they were moved, name their folder with --records."


def gated(report: Report, earlier: Sequence[Retest], requests: Mapping[int, Filed]) -> Report:
    """The re-tests add grounds, and so can only make the verdict worse."""
    found = [retest for retest in earlier if retest.status in FOUND]
    findings = [
        _finding(these, requests)
        for status in _FINDINGS
        for why in (None, *OUT_OF_ORDER)
        if (these := [r for r in found if r.status == status and _order(r) == why])
    ]
    obstacles = [
        Reason(
            code="request_unsettled",
            text=f"{_named(these, requests, start=True)} cannot be taken as gone: {text}.",
            remedy=_ELSEWHERE if why in RECORDS_LOST else _AGAIN,
        )
        for why, text in WHY.items()
        if (these := [r for r in earlier if r.status == "unsettled" and r.why == why])
    ]
    own = Grounds.of(report)
    joined = replace(
        own, findings=[*findings, *own.findings], obstacles=[*obstacles, *own.obstacles]
    )
    caveats = [*report.caveats, *_caveats(earlier, requests)]
    decision = decide(joined)
    summary = "The model passed for this request, but an earlier one is not settled."
    if found:
        summary = _summary_of_found(report, found)
    elif decision.verdict == report.verdict:
        summary = report.summary + _skipped(earlier)
    return told(report.model_copy(update=decision.keys | {"caveats": caveats}), summary)


def _order(retest: Retest) -> Why | None:
    return retest.why if retest.why in OUT_OF_ORDER else None


def _finding(alike: Sequence[Retest], requests: Mapping[int, Filed]) -> Finding:
    status, why, named = alike[0].status, _order(alike[0]), _named(alike, requests)
    sentences = [_NO_REBOUND.format(named, WHY[why]) if why else _FINDINGS[status].format(named)]
    sentences += [
        f"Flagged in request {retest.request}’s forget file: {whose(retest.reading.flagged_rows)}."
        for retest in alike
        if retest.reading and retest.reading.flagged_rows and len(alike) <= _MOST_NAMED
    ]
    spoken = any(retest.reading and retest.reading.spoken for retest in alike)
    reason = Reason(code=f"request_{status}", text=" ".join(sentences))
    return Finding("not_forgotten" if spoken else "suppressed", reason)


def _summary_of_found(report: Report, found: Sequence[Retest]) -> str:
    back = any(retest.status != "never_gone" for retest in found)
    lead = f"The data of an earlier request {'has come back' if back else 'is still there'}."
    if all(map(_order, found)):
        lead = "The data of another request in the ledger is in this model."
    if report.verdict != "consistent_with_erasure":
        return f"{lead} As for this request: {_lower(report.summary)}"
    return f"{lead} The figures below are about the new request, of which nothing was found."


def _skipped(earlier: Sequence[Retest]) -> str:
    skipped = sum(retest.reading is None for retest in earlier)
    return f" {count(skipped, 'earlier request')} could not be re-tested." if skipped else ""


def _caveats(earlier: Sequence[Retest], requests: Mapping[int, Filed]) -> Iterator[Reason]:
    if not earlier:
        text = "This is the first request in its ledger, so no earlier one was re-tested."
        yield Reason(code="first_in_ledger", text=text)
    for why, text in WHY.items():
        if these := [retest for retest in earlier if retest.reading is None and retest.why == why]:
            named = _named(these, requests, start=True)
            yield Reason(code=why, text=f"{named} could not be re-tested: {text}.")
    weak = [
        retest
        for retest in earlier
        if retest.reading is not None
        and not retest.reading.found
        and (
            retest.reading.without_holdout or not requests[retest.request].control.detects_original
        )
    ]
    if weak:
        yield Reason(
            code="retest_uncontrolled",
            text=f"Nothing shows that the re-test of {_named(weak, requests)} would notice the "
            "data: it was not seen to detect the original, or the holdout is gone.",
        )


def _named(retests: Sequence[Retest], requests: Mapping[int, Filed], *, start: bool = False) -> str:
    names = []
    for number in (retest.request for retest in retests):
        reference = requests[number].id if len(retests) <= _MOST_NAMED else None
        names.append(f"{number} ({clip(reference, 30)})" if reference else str(number))
    noun = f"{'R' if start else 'r'}equest{'s' if len(names) > 1 else ''}"
    return f"{noun} {', '.join(names)}"


def _lower(sentence: str) -> str:
    return sentence[:1].lower() + sentence[1:]
