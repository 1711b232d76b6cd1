"""Audits that are interrupted, killed or out of disk, each in a process of its own.

AUDIT_TEST_KILLS=10 with `-s` gives the long form of the test of kills, and prints its figures.
"""

import itertools
import json
import os
import random
import signal
import sqlite3
from contextlib import closing

import pytest
from forked import Started, few, flags, run, small_disk

import auditor
from auditor.commands.audit import run as pipeline
from auditor.engine import storage
from auditor.engine.database import FILE
from auditor.engine.storage import Cache

KILLS = int(os.environ.get("AUDIT_TEST_KILLS", 0))
# Another batch rounds differently, which can swap two nearly tied candidates of one record.
TOLERANCE = 0.05


@pytest.fixture(scope="module", autouse=True)
def short_form():
    """Rendering would take most of the time, and a small audit would save only at its end."""

    def unrendered(report, identity, out, replies):
        (out / "report.json").write_text(report.model_dump_json())

    with pytest.MonkeyPatch.context() as patch:
        if not KILLS:
            patch.setattr(pipeline, "publish", unrendered)
            patch.setattr(storage, "_COMMIT_EVERY", 64)
        yield


@pytest.fixture(scope="module")
def command(lab):
    checkpoints = flags(lab, "one_left_in", "original", "reference")
    spec = lab.spec(**few(lab, 40 if KILLS else 8))
    words = [*checkpoints, "--spec", spec, "--depth", "standard" if KILLS else "quick"]
    return lambda folder, out="out": [*words, "--cache-dir", folder, "--out", folder / out]


@pytest.fixture(scope="module")
def whole(command, tmp_path_factory):
    """An audit that nothing disturbed: its folder, and how it ended."""
    folder = tmp_path_factory.mktemp("whole")
    return folder, run(*command(folder))


def entries(folder):
    with closing(sqlite3.connect(folder / FILE)) as db:
        made = db.execute("SELECT 1 FROM sqlite_master WHERE name = 'scores'").fetchone()
        return dict(db.execute("SELECT key, value FROM scores")) if made else {}


def leaves(value, path=""):
    if isinstance(value, dict | list):
        for key, part in value.items() if isinstance(value, dict) else enumerate(value):
            yield from leaves(part, f"{path}/{key}")
    elif path not in ("/run/created", "/run/seconds", "/run/command"):
        yield path, value


def differences(expected, found):
    """Between two reports' numbers. Everything else, and every text, must be equal."""
    if KILLS:
        auditor.verify(found)
    first, second = (
        dict(leaves(json.loads((out / "report.json").read_text()))) for out in (expected, found)
    )
    numbers = {path for path, value in first.items() if isinstance(value, float)}
    assert {p: v for p, v in second.items() if p not in numbers} == {
        p: v for p, v in first.items() if p not in numbers
    }
    return {path: abs(first[path] - second[path]) for path in numbers}


def assert_same(whole, out):
    apart = differences(whole[0] / "out", out)
    assert max(apart[path] for path in apart if path.startswith("/checks")) < TOLERANCE
    return apart


def signal_at(count, number):
    """For `before`: the signal arrives as the engine is about to keep its next answer."""

    def arm():
        signal.signal(signal.SIGINT, signal.default_int_handler)  # a shell's `&` ignores it
        put, calls = Cache.put, itertools.count()

        def counted(*arguments):
            if next(calls) == count:
                os.kill(os.getpid(), number)
            put(*arguments)

        Cache.put = counted

    return arm


def test_after_a_full_disk_two_signals_and_kills_a_rerun_resumes(command, whole, tmp_path):
    full = run(*command(tmp_path), before=small_disk(40_000))
    assert full.code == 4 and "Check that its disk has room" in full.output
    for number in (signal.SIGINT, signal.SIGTERM):
        saved = len(entries(tmp_path))
        ended = run(*command(tmp_path), before=signal_at(50, number))
        assert ended.code == 4 and "Interrupted" in ended.output
        assert len(entries(tmp_path)) == saved + 50
    assert (
        run(*command(tmp_path), before=signal_at(storage._COMMIT_EVERY + 9, signal.SIGKILL)).code
        == -signal.SIGKILL
    )
    assert not list(tmp_path.glob("out/[!.]*"))
    kept = entries(tmp_path)
    assert saved + 50 < len(kept) < len(entries(whole[0]))
    Started(*command(tmp_path)).kill_after(random.Random(0).uniform(0, whole[1].cpu_seconds / 2))

    assert run(*command(tmp_path)).code == whole[1].code
    # An entry that was worked out again would have been sealed with another nonce.
    assert kept.items() <= entries(tmp_path).items()
    assert_same(whole, tmp_path / "out")


@pytest.mark.skipif(not KILLS, reason="takes minutes; set AUDIT_TEST_KILLS=10")
def test_killed_at_random_moments_a_rerun_gives_the_same_report(command, whole, tmp_path):
    rng, total = random.Random(0), len(entries(whole[0]))
    for moment in sorted(rng.random() for _ in range(KILLS)):
        (folder := tmp_path / str(moment)).mkdir()
        killed = Started(*command(folder)).kill_after(moment * whole[1].cpu_seconds)
        if (folder / "out" / "attestation.json").exists():
            assert_same(whole, folder / "out")
        saved = len(entries(folder))
        assert run(*command(folder)).code == whole[1].code
        apart = assert_same(whole, folder / "out")
        worst = sorted(apart, key=apart.get, reverse=True)[:3]
        figures = {"at": round(moment, 2), "exit": killed.code, "saved": f"{saved}/{total}"}
        figures["differ"] = f"{sum(map(bool, apart.values()))}/{len(apart)}"
        figures["residuals"] = max(apart[p] for p in apart if p.endswith("/residual"))
        print(json.dumps(figures | {path: apart[path] for path in worst}))


def test_two_audits_at_once_share_a_cache_that_was_damaged(command, whole, tmp_path):
    content = (whole[0] / FILE).read_bytes()
    (tmp_path / FILE).write_bytes(content[: len(content) // 2])
    both = [Started(*command(tmp_path, out)) for out in ("first", "second")]
    ended = [started.wait() for started in both]
    assert [each.code for each in ended] == [whole[1].code] * 2
    assert any("was damaged, so it was emptied" in each.output for each in ended)
    assert_same(whole, tmp_path / "first")
    assert_same(whole, tmp_path / "second")
