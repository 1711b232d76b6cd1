"""What all tests share, the benchmarks' own included.

`make test-fast` leaves out the tests that are marked `trains` or `slow`. A test gets `trains` by
using a fixture that trains. One that trains by itself must carry the marker, and fails until it
does. `slow` is for the others that take seconds, counting all their parameters.
"""

import gc
import os
import sys

import pytest
from hypothesis import settings

pytest_plugins = ["browser"]

# Sums depend on the number of threads, and training the tiny models magnifies the difference.
os.environ["OMP_NUM_THREADS"] = "1"

# As in the command: the libraries make millions of lasting objects, which each collection visits.
gc.set_threshold(100_000)

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=50, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def shared_folder(tmp_path_factory):
    """One folder for all of a run's worker processes."""
    own = tmp_path_factory.getbasetemp()
    return own.parent if "PYTEST_XDIST_WORKER" in os.environ else own


@pytest.fixture(scope="session", autouse=True)
def private_state(shared_folder):
    """Keep the tests' keys and cache away from the user's own."""
    os.environ["AUDIT_CONFIG_DIR"] = str(shared_folder / "config")
    os.environ["AUDIT_CACHE_DIR"] = str(shared_folder / "cache")


@pytest.fixture(scope="session")
def training():
    """A fixture that trains asks for this one, which marks all the tests that use it."""


@pytest.fixture(scope="session")
def lab(tmp_path_factory, shared_folder, training):
    from lab import Lab

    return Lab(tmp_path_factory.mktemp("lab"), shared_folder / "checkpoints")


@pytest.fixture
def halving(monkeypatch):
    """The lab's people have four values each, and half of those are usually too few."""
    monkeypatch.setattr("auditor.checks.language.study._FEWEST_IN_A_HALF", 2)


@pytest.hookimpl(tryfirst=True)  # before `-m` selects
def pytest_collection_modifyitems(items):
    for item in items:
        if "training" in item.fixturenames:
            item.add_marker("trains")
    if "PYTEST_XDIST_WORKER" in os.environ:
        _put_long_files_first(items)


def _put_long_files_first(items):
    """So that the workers end together. While one trains the lab, the others need none of it."""
    long = {i.path for i in items if any(map(i.get_closest_marker, ("trains", "slow")))}
    in_lab = [item.path for item in items if "lab" in item.fixturenames]
    rank = dict.fromkeys(long, 1) | dict.fromkeys(in_lab, 2) | dict.fromkeys(in_lab[:1], 0)
    items.sort(key=lambda item: rank.get(item.path, 3))


def pytest_collection_finish():
    gc.freeze()  # spares each later collection all that the imports made


@pytest.hookimpl(wrapper=True)
def pytest_runtest_protocol(item):
    if item.get_closest_marker("trains") or "torch" not in sys.modules:
        return (yield)
    from torch.optim.optimizer import register_optimizer_step_pre_hook

    def refuse(*_):
        pytest.fail("This test trains. Mark it `trains`, or let its fixture ask for `training`.")

    with register_optimizer_step_pre_hook(refuse):
        return (yield)
