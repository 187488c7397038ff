"""Real Prefect servers, Dask clusters and workers, on loopback."""

import os
import socket
import subprocess
import sys
import time
from contextlib import contextmanager, suppress

import httpx
import psutil


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


@contextmanager
def closed_port():
    """A port of ours that refuses connections."""
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        yield held.getsockname()[1]


def environment(home, **more):
    quiet = {"DO_NOT_TRACK": "1", "PREFECT_SERVER_ANALYTICS_ENABLED": "false"}
    return os.environ | quiet | {"PREFECT_HOME": str(home)} | more


def eventually(condition, seconds=180):
    """The first true value of the condition."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.1)
    return value


def alive(processes):
    found = []
    for process in processes:
        with suppress(psutil.NoSuchProcess):
            if process.is_running() and process.status() != psutil.STATUS_ZOMBIE:
                found.append(process)
    return found


@contextmanager
def running(module, *arguments, log, **options):
    """`python -m module`, ended with all its children after the block."""
    with log.open("w") as file:
        line = [sys.executable, "-m", module, *map(str, arguments)]
        process = psutil.Popen(line, stdin=subprocess.DEVNULL, stdout=file, stderr=file, **options)
    try:
        yield process
    finally:
        with suppress(psutil.NoSuchProcess):
            for member in [*process.children(recursive=True), process]:
                with suppress(psutil.NoSuchProcess):
                    member.kill()
        process.wait()


class Api:
    """What a Prefect server has recorded, read without Prefect's client."""

    def __init__(self, url, env=None, home=None):
        self.url, self.env, self.home = url, env, home

    def answers(self):
        with suppress(httpx.TransportError):
            return httpx.get(f"{self.url}/health", trust_env=False).is_success

    def read(self, kind, **filters):
        response = httpx.post(f"{self.url}/{kind}/filter", json=filters, trust_env=False, timeout=60)
        return response.raise_for_status().json()

    def flow_runs(self, name):
        return self.read("flow_runs", flow_runs={"name": {"any_": [name]}})

    def of(self, flow_run, kind):
        return self.read(kind, **{kind: {"flow_run_id": {"any_": [flow_run["id"]]}}})

    def log(self, flow_run):
        return "\n".join(line["message"] for line in self.of(flow_run, "logs"))


@contextmanager
def prefect_server(home):
    port = free_port()
    url = f"http://127.0.0.1:{port}/api"
    env = environment(home, PREFECT_API_URL=url, PREFECT_SERVER_SERVICES_TASK_RUN_RECORDER_FLUSH_INTERVAL="0.2")
    arguments = "server", "start", "--host", "127.0.0.1", "--port", port, "--no-ui"
    with running("prefect", *arguments, log=home / "server.log", env=env):
        eventually((api := Api(url, env, home)).answers)
        yield api
