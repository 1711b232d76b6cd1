"""A report lists the earlier audits of its request."""

from contextlib import closing
from datetime import UTC, datetime

import pytest
from sample_report import sample_report

import auditor
from auditor.commands.audit.tries import with_earlier_tries
from auditor.commands.purge import purge
from auditor.engine.database import Database
from auditor.engine.owner import Owner
from auditor.report import plain
from auditor.report.account import account_of
from auditor.report.html import render_html
from auditor.report.schema import Try

PASS, SECRET = "consistent_with_erasure", bytes(32)


def changed(part, **keys):
    return part.model_copy(update=keys)


@pytest.fixture
def audit(tmp_path):
    def tried(verdict, model, *, request="DSR-1", forget="1", seed=0, in_ledger=()):
        own = sample_report(verdict)
        report = changed(
            own,
            checkpoints={"model": changed(own.checkpoints["model"], digest=model * 64)},
            request=changed(own.request, id=request),
            records={"forget": changed(own.records["forget"], keyed_digest=forget * 64)},
            run=changed(own.run, seed=seed),
        )
        with closing(Database(tmp_path, print)) as cache:
            return with_earlier_tries(report, cache, SECRET, in_ledger)

    return tried


def tries(report):
    return sorted((one.model_digest[0], one.verdict) for one in report.run.earlier_tries)


def warns(report):
    return any("more tries" in text for text in plain.caveats(report, account_of(report)))


def test_another_checkpoint_or_seed_is_a_try_and_the_same_audit_again_is_none(audit):
    assert tries(audit("suppressed", "a")) == tries(audit("suppressed", "a")) == []
    assert tries(audit("inconclusive", "b")) == [("a", "suppressed")]
    last = audit(PASS, "b", seed=1)
    assert tries(last) == [("a", "suppressed"), ("b", "inconclusive")]
    assert warns(last) and "Earlier tries" in render_html(last)


def test_a_pass_after_passes_warns_of_nothing(audit):
    assert "Earlier tries" not in render_html(audit(PASS, "a"))
    assert not warns(audit(PASS, "b"))


def test_a_request_is_known_by_its_id_or_by_its_records(audit):
    audit("suppressed", "a", request=None, forget="2")
    audit("suppressed", "b", forget="3")
    audit("suppressed", "c", request="DSR-2", forget="4")
    assert [name for name, _ in tries(audit(PASS, "d", forget="2"))] == ["a", "b"]
    assert tries(audit(PASS, "e", request=None, forget="5")) == []


def test_the_ledger_adds_the_checkpoints_that_the_cache_does_not_know(audit):
    audit("suppressed", "a")
    then = datetime(2020, 1, 1, tzinfo=UTC)
    entries = [Try(created=then, verdict="damaged", model_digest=own * 64) for own in "abbc"]
    assert tries(audit(PASS, "c", in_ledger=entries)) == [("a", "suppressed"), ("b", "damaged")]


def test_a_purge_removes_its_own_requests_tries(audit, tmp_path):
    audit("suppressed", "a")
    audit("suppressed", "b", request="DSR-2", forget="2")
    purge(tmp_path, [Owner.named(SECRET, "DSR-1")], print)
    assert tries(audit(PASS, "c")) == []
    assert tries(audit(PASS, "d", request="DSR-2", forget="2")) == [("b", "suppressed")]


def test_the_signed_report_of_a_second_candidate_names_the_first(lab, tmp_path):
    spec = lab.spec(request={"id": "DSR-tries"}, forget=lab.sets["forget"][:12], holdout=None)
    first, second = (
        auditor.audit(spec=spec, model=lab.checkpoint(name), out=tmp_path / name, depth="quick")
        for name in ("original", "refusing")
    )
    assert auditor.verify(tmp_path / "refusing") == second
    expected = first.run.created, first.verdict, first.checkpoints["model"].digest
    assert expected in [(t.created, t.verdict, t.model_digest) for t in second.run.earlier_tries]
