"""A real Postgres on loopback, which asks for a password."""

import os
import shutil
import subprocess
import tempfile
from contextlib import contextmanager
from pathlib import Path

import pytest

from tests.flows.servers import closed_port

PASSWORD = "marker-s3cret"


@contextmanager
def postgres_server():
    """Yields its URL. Postgres refuses to run as root, and so then runs as nobody."""
    found = shutil.which("initdb") or max(Path("/usr/lib/postgresql").glob("*/bin/initdb"), default=None)
    if not found:
        pytest.skip("Postgres is not installed")
    programs, user = Path(found).resolve().parent, "nobody" if os.geteuid() == 0 else None
    with tempfile.TemporaryDirectory(prefix="screeline-postgres-") as home:
        (Path(home) / "password").write_text(PASSWORD)
        if user:
            shutil.chown(home, user)
        with closed_port() as port:
            pass

        def run(program, *arguments):
            line = [programs / program, "-D", f"{home}/data", *arguments]
            subprocess.run(line, user=user, cwd=home, check=True, stdout=subprocess.DEVNULL)

        run("initdb", "-U", "analyst", "-A", "scram-sha-256", "-E", "UTF8", "--no-sync", f"--pwfile={home}/password")
        run("pg_ctl", "start", "-l", f"{home}/log", "-o", f"-p {port} -h 127.0.0.1 -k '' -c fsync=off")
        try:
            yield f"postgresql://analyst:{PASSWORD}@127.0.0.1:{port}/postgres"
        finally:
            run("pg_ctl", "stop", "-m", "immediate")
