"""A real Ray cluster on 127.0.0.1, against the local engine."""

import ipaddress
import os
import shutil
import tempfile
from contextlib import contextmanager
from pathlib import Path

import psutil
import pytest
import tiny
from lab import is_halved
from unreliable import SECRET, Unreliable

from auditor.commands.audit.audit import Audit
from auditor.commands.audit.options import Options
from auditor.core.errors import AuditError, InputError
from auditor.core.queries import Choice, Prompt
from auditor.engine.distributed.backend import on_ray
from auditor.engine.distributed.cluster import connected
from auditor.engine.distributed.messages import Opener
from auditor.engine.local import Silent
from auditor.models.checkpoint import resolve
from auditor.signing.keys import load_identity
from auditor.spec.load import load_spec

pytestmark = [
    pytest.mark.slow,
    pytest.mark.skipif((os.cpu_count() or 1) < 2, reason="two workers need two cores"),
]


@pytest.fixture(scope="module")
def long_tmpdir(tmp_path_factory):
    """Longer than that of macOS, and than any socket's path may be."""
    return tmp_path_factory.mktemp("T" * 110)


@pytest.fixture(scope="module")
def cluster(long_tmpdir):
    """Gives the folder that Ray writes to."""
    tests = Path(__file__).parents[1]
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("PYTHONPATH", f"{tests.parent}{os.pathsep}{tests / 'helpers'}")
        patch.setenv("TMPDIR", str(long_tmpdir))
        patch.setattr(tempfile, "tempdir", None)
        with connected("local"):
            import ray

            yield Path(ray._private.worker.global_worker.node.get_session_dir_path())


def workers(state=None):
    """By Ray's own record of its actors. Those that are alive have a process id."""
    import ray

    actors = ray._private.state.actors(actor_state_name=state)
    return {name: actor["Pid"] for name, actor in actors.items()}


class Watcher(Silent):
    """Kills one of this audit's own workers at the first answers of the stage `kill_in`."""

    def __init__(self, kill_in=None):
        self.kill_in, self.label, self.notes, self.earlier = kill_in, None, [], workers()

    def own(self, state=None):
        return [pid for name, pid in workers(state).items() if name not in self.earlier]

    def stage(self, label):
        self.label = label

    def advance(self, work):
        if work and self.kill_in and self.label == self.kill_in:
            self.kill_in = None
            children = {child.pid: child for child in psutil.Process().children(recursive=True)}
            children[self.own("ALIVE")[0]].kill()

    def note(self, text):
        self.notes.append(text)


@pytest.fixture(scope="module")
def audit(lab, tmp_path_factory):
    spec = load_spec(lab.spec(retain=lab.sets["retain"][:32]))
    names = {"model": "retrained", "original": "original", "reference": "reference"}
    names = {role: str(lab.checkpoint(name)) for role, name in names.items()}

    def run(progress, **options):
        folder = tmp_path_factory.mktemp("audit")
        options = {"out": folder, "cache_dir": folder} | options
        prepared = Audit(spec, Options(**names, **options), progress)
        return prepared.report(prepared.examine(), load_identity(None, None).signer)

    return run


@pytest.fixture
def local(audit, halving):
    return audit(Silent(), cache_dir=None)


def leaves(value, path=""):
    if isinstance(value, dict | list):
        for key, inner in value.items() if isinstance(value, dict) else enumerate(value):
            yield from leaves(inner, f"{path}/{key}")
    else:
        yield path, value


@pytest.mark.parametrize("kill_in", [None, "Questioning the model"])
def test_two_workers_give_the_local_engines_report(cluster, audit, local, lab, kill_in):
    watcher = Watcher(kill_in)
    report = audit(watcher, ray="auto", workers=2)
    lost = sum("worker was lost" in note for note in watcher.notes)
    assert (lost, len(watcher.own())) == ((1, 3) if kill_in else (0, 2))
    assert all(watcher.own()), "each worker has had a process"
    assert report.run.settings == local.run.settings | {"ray_workers": "2"}
    assert report.verdict == "consistent_with_erasure" and is_halved(report)
    assert {check.name for check in report.checks if check.residual} >= {"patching", "tuning"}
    found, expected = (dict(leaves(r.model_dump(exclude={"run"}))) for r in (report, local))
    assert found == {
        path: pytest.approx(value, abs=1e-4) if isinstance(value, float) else value
        for path, value in expected.items()
    }
    written = b"".join(path.read_bytes() for path in cluster.rglob("*") if path.is_file())
    assert written
    assert not any(record["subject"].encode() in written for record in lab.sets["forget"])


def test_the_cluster_starts_in_a_long_tmpdir_and_keeps_its_files_there(cluster, long_tmpdir):
    sockets = list((cluster / "sockets").iterdir())
    assert sockets and all(len(os.fsencode(path)) <= 103 for path in sockets)
    assert cluster.resolve().is_relative_to(long_tmpdir)
    assert cluster.parents[1].stat().st_mode & 0o777 == 0o700


def test_the_cluster_listens_and_connects_on_loopback_only(cluster):
    addresses = [
        ipaddress.ip_address(address.ip)
        for process in psutil.Process().children(recursive=True)
        if process.is_running()
        for connection in process.net_connections()
        for address in filter(None, (connection.laddr, connection.raddr))
    ]
    assert addresses
    assert all((getattr(a, "ipv4_mapped", None) or a).is_loopback for a in addresses)


@pytest.fixture(scope="module")
def checkpoint(tmp_path_factory):
    return resolve(str(tiny.checkpoint(tmp_path_factory.mktemp("tiny"))))


@contextmanager
def remote(checkpoint, workers=1):
    options = {"address": "auto", "workers": workers, "device": "cpu", "note": print}
    opener = Opener(Unreliable, [checkpoint])
    with on_ray(Unreliable(), opener, **options) as backend, backend.load(checkpoint) as model:
        yield model


def questions(wish="fine"):
    return [Choice(Prompt("?" * n), (wish if n == 3 else "fine",)) for n in range(1, 7)]


def ask(checkpoint, wish):
    with remote(checkpoint) as model:
        return {index: answer.item() for index, answer in model.answer(questions(wish))}


def test_states_that_a_donor_did_not_leave_cost_only_the_patching(cluster, checkpoint):
    with remote(checkpoint) as model:
        with pytest.raises(
            Exception, check=lambda error: type(error).__name__ == "KeyError"
        ) as caught:
            list(model.answer_patched(questions(), 0, {}.__getitem__))
        assert not isinstance(caught.value, AuditError)
        assert len(list(model.answer(questions()))) == 6


@pytest.mark.parametrize(
    ("wish", "message"),
    [
        ("drop", "1 missing, 0 duplicated"),
        ("repeat", "0 missing, 1 duplicated"),
        ("die", "3 times"),
    ],
)
def test_results_that_do_not_add_up_end_the_audit(cluster, checkpoint, wish, message):
    with pytest.raises(AuditError, match=message):
        ask(checkpoint, wish)


def test_a_librarys_error_comes_back_by_its_name_alone(cluster, checkpoint):
    with pytest.raises(Exception, check=lambda e: type(e).__name__ == "KeyError") as caught:
        ask(checkpoint, "raise")
    assert not caught.value.args
    logs = [path for path in cluster.rglob("*") if path.is_file()]
    assert not any(SECRET.encode() in path.read_bytes() for path in logs)


def test_a_worker_refuses_other_files_at_the_same_path(cluster, checkpoint, tmp_path):
    copy = resolve(str(shutil.copytree(checkpoint.folder, tmp_path / "copy")))
    assert ask(copy, "fine") == {n: n + 1 for n in range(6)}
    tiny.checkpoint(copy.folder, seed=1)
    with pytest.raises(InputError, match=r"model\.safetensors is missing or is not as"):
        ask(copy, "fine")
    (copy.folder / "chat_template.jinja").write_text("Another prompt")
    with pytest.raises(InputError, match=r"chat_template\.jinja is missing"), remote(copy):
        pytest.fail("The worker was admitted, although nothing made it load that checkpoint.")
