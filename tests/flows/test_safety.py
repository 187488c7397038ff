"""What a Prefect server receives, and what happens when it is lost."""

import socket
import subprocess
import sys
import threading
from contextlib import ExitStack, contextmanager, suppress
from urllib.parse import urlsplit

import httpx
import numpy as np
import polars as pl
from prefect.settings import PREFECT_API_URL, temporary_settings

import screeline
from screeline.flows.prefect.server import deaf_to_ctrl_c
from tests.flows.servers import eventually, running
from tests.safety.tables import files_with, in_duckdb, people, saved

SSN, ADDRESS, LITERAL = "zqssn", "zqaddress", "zqliteral"

OUTAGE = """
import logging, sys
import screeline
from screeline.store import Store

logging.basicConfig(filename="host.log", filemode="w")
catch_up = Store.catch_up

def then_wait(store, *arguments):
    print("stored", flush=True)
    sys.stdin.readline()
    return catch_up(store, *arguments)

Store.catch_up = then_wait
print(screeline.analyze("data.csv", name="outage", out="results", stages=["pca"]).run_id, flush=True)
"""


@contextmanager
def relay(url):
    """An address for the server. After the block it refuses, and its connections are cut, as if the server had died."""
    server = urlsplit(url)
    connections = []

    def pump(source, sink):
        with suppress(OSError):
            while content := source.recv(65536):
                sink.sendall(content)
            sink.shutdown(socket.SHUT_WR)

    def accept():
        with suppress(OSError):
            while True:
                pair = listener.accept()[0], socket.create_connection((server.hostname, server.port))
                connections.extend(pair)
                for ends in (pair, pair[::-1]):
                    threading.Thread(target=pump, args=ends, daemon=True).start()

    listener = socket.create_server(("127.0.0.1", 0))
    threading.Thread(target=accept, daemon=True).start()
    try:
        yield f"http://127.0.0.1:{listener.getsockname()[1]}/api"
    finally:
        for end in [listener, *connections]:
            with suppress(OSError):
                end.shutdown(socket.SHUT_RDWR)
            end.close()


def test_markers_are_nowhere_they_must_not_be(api, command, tmp_path):
    rows = range(40)
    table = people(
        email=[f"{ADDRESS}{row}@example.com" for row in rows],
        owner=[f"{ADDRESS}{row % 2}@example.org" for row in rows],
        ssn=[f"{SSN}{row}" for row in rows],
    )
    file, out = in_duckdb(table, tmp_path / "zqfolder"), tmp_path / "results"

    def run(query, *flags):
        line = ["run", file, "--name", "markers", "--out", out, "--input.exclude", "ssn", "--input.query", query]
        return command(*line, "--impute.method", "mean", "--kmeans.k", 2, *flags, env=api.env)

    stages = "--stages", "pca", "kmeans", "hierarchy", "report"
    finished = [run(f"from t where owner <> '{LITERAL}{week}'", *stages) for week in (1, 2)]
    failed = [run(f"from t where age = '{LITERAL}'"), run("from t", "--input.id", "owner")]
    assert [done.returncode for done in finished + failed] == [0, 0, 2, 2], finished[0].stderr
    assert LITERAL in failed[0].stderr  # whoever started the run gets the whole fault
    assert ADDRESS in failed[1].stderr

    assert files_with(SSN, out) == []
    assert "observations.parquet" in files_with(ADDRESS, out)
    assert "spec.yaml" in files_with(LITERAL, out)
    for marker in (ADDRESS, LITERAL, "zqfolder"):
        assert "report.html" not in files_with(marker, out)
    assert screeline.open_store(out).run("markers").rerun().identical

    flow_runs = api.flow_runs("markers")
    assert len(flow_runs) == 4
    for flow_run in flow_runs:
        eventually(lambda run=flow_run: "Finished in state" in api.log(run), 60)
        if flow_run["state_type"] == "FAILED":
            eventually(lambda run=flow_run: "FAILED" in {task["state_type"] for task in api.of(run, "task_runs")}, 60)
    assert any(name.startswith("prefect.db") for name in files_with("shop.duckdb", api.home))
    for marker in (SSN, ADDRESS, LITERAL):
        assert files_with(marker, api.home) == []
        assert marker not in "".join(done.stdout + done.stderr for done in finished)


def test_a_schedule_runs_its_query_without_telling_the_server(api, tmp_path):
    file, out = in_duckdb(people(), tmp_path), tmp_path / "results"
    line = "schedule", file, "--interval", 5, "--name", "served", "--out", out, "--stages", "pca", "--input.query"
    with running("screeline", *line, f"from t where '{LITERAL}' <> '' limit 30", log=tmp_path / "log", env=api.env):
        eventually(lambda: list(out.glob("runs/*")))
    for deployment in api.read("deployments", deployments={"name": {"like_": "served"}}):
        httpx.delete(f"{api.url}/deployments/{deployment['id']}", trust_env=False)  # or it would go on firing
    assert screeline.open_store(out).runs()["n_rows"].to_list() == [30]
    assert files_with(LITERAL, api.home) == []


def test_a_spec_that_pins_15000_columns_is_tracked(api):
    names = [f"expression_of_transcript_{place:05}" for place in range(15_000)]
    table = pl.DataFrame(np.random.default_rng(0).normal(size=(6, len(names))), names)
    pinned = {"features": names, "types": dict.fromkeys(names, "number")}
    with temporary_settings({PREFECT_API_URL: api.url}):
        screeline.analyze(table, name="wide", input=pinned, stages=[])
    assert [flow_run["state_type"] for flow_run in api.flow_runs("wide")] == ["COMPLETED"]


def test_a_stored_run_is_returned_with_a_notice_when_the_server_is_lost(api, tmp_path):
    saved(people(), tmp_path / "data.csv")
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True, "cwd": tmp_path}
    with ExitStack() as stack:
        with relay(api.url) as url:
            host = subprocess.Popen([sys.executable, "-c", OUTAGE], env=api.env | {"PREFECT_API_URL": url}, **pipes)
            stack.enter_context(host)
            stack.callback(host.kill)
            assert host.stdout.readline() == "stored\n"
        run_id, _ = host.communicate("\n", timeout=30)  # the process must be able to end, too
    assert host.returncode == 0
    assert (tmp_path / "results/runs" / run_id.strip()).is_dir()
    assert "Prefect server stopped answering" in (tmp_path / "host.log").read_text()  # which Prefect left open


def test_a_bad_settings_file_is_a_clear_error_for_a_tracked_run(api, command, data, tmp_path):
    (tmp_path / ".env").write_bytes("NAME=Zoë".encode("latin-1"))
    done = command("run", data / "usarrests.csv", cwd=tmp_path, env=api.env)
    assert done.returncode == 2
    assert ".env" in done.stderr


def test_on_windows_the_server_gets_a_process_group_of_its_own(monkeypatch):
    monkeypatch.setattr(subprocess, "CREATE_NEW_PROCESS_GROUP", 512, raising=False)
    with monkeypatch.context() as windows:
        windows.setattr(sys, "platform", "win32")
        options = deaf_to_ctrl_c()
    assert options == {"creationflags": 512}
