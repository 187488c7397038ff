import pytest


@pytest.fixture
def saved(tmp_path):
    """Write text or bytes to a file, and give its path."""

    def save(content, name="table.csv"):
        path = tmp_path / name
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    return save


@pytest.fixture
def awkward(project):
    return lambda name: project / "tests" / "data" / "awkward" / f"{name}.csv"


@pytest.fixture
def misread(project):
    return lambda name: next((project / "tests" / "data" / "misread").glob(f"{name}.*"))
