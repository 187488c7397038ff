"""Fixtures that every folder of tests can use."""

import os
import signal
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest
from hypothesis import settings

# Tests must neither reach a developer's Prefect server nor write to their Prefect database.
os.environ.pop("PREFECT_API_URL", None)
os.environ |= {"DO_NOT_TRACK": "1", "PREFECT_SERVER_ANALYTICS_ENABLED": "false"}
_prefect_home = tempfile.TemporaryDirectory(prefix="screeline-prefect-")
os.environ["PREFECT_HOME"] = _prefect_home.name

# A shell starts a background job with Ctrl-C ignored, and the tests that send it would then wait for ever.
signal.signal(signal.SIGINT, signal.default_int_handler)

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def project():
    return Path(__file__).parents[1]


@pytest.fixture(scope="session")
def data(project):
    return project / "data"


@pytest.fixture(scope="session")
def reference():
    """The folder, with `reference/` and `inputs/` in it, of files that are not ours to ship."""
    folder = os.environ.get("SCREELINE_REFERENCE_DATA")
    if not folder:
        pytest.skip("SCREELINE_REFERENCE_DATA is not set")
    return Path(folder)


@pytest.fixture(scope="session")
def command():
    """Run the real command in a new process."""

    def run(*arguments, **options):
        line = [sys.executable, "-m", "screeline", *map(str, arguments)]
        # Importing readline sets COLUMNS behind os.environ's back, and a child would inherit it.
        options.setdefault("env", {name: value for name, value in os.environ.items() if name != "COLUMNS"})
        return subprocess.run(line, capture_output=True, encoding="utf-8", check=False, **options)

    return run
