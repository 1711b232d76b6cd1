import os

import pytest
from hypothesis import settings

# Sums depend on the number of threads, and training the tiny models magnifies the difference.
os.environ["OMP_NUM_THREADS"] = "1"

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=50, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session", autouse=True)
def private_state(tmp_path_factory):
    """Keep the tests' keys and cache away from the user's own."""
    os.environ["AUDIT_CONFIG_DIR"] = str(tmp_path_factory.mktemp("config"))
    os.environ["AUDIT_CACHE_DIR"] = str(tmp_path_factory.mktemp("cache"))


@pytest.fixture(scope="session")
def lab(tmp_path_factory):
    from lab import Lab

    return Lab(tmp_path_factory.mktemp("lab"))
