import pytest

from tests.flows.servers import prefect_server


@pytest.fixture(scope="session")
def api(tmp_path_factory):
    """A server started with `prefect server start`."""
    with prefect_server(tmp_path_factory.mktemp("prefect")) as server:
        yield server
