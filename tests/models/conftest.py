import pytest
import tiny


@pytest.fixture(scope="session")
def gpt2(tmp_path_factory):
    """A tiny checkpoint that no test may change."""
    return tiny.checkpoint(tmp_path_factory.mktemp("gpt2"))
