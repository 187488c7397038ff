import pytest

from screeline.store import Store


@pytest.fixture
def store(tmp_path):
    """Its path has what DuckDB would take for a glob, a partition or the end of a string."""
    return Store(tmp_path / "it's [k=9] é" / "results")
