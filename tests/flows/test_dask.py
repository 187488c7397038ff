"""Runs on a real Dask cluster of two worker processes."""

import pickle
from contextlib import ExitStack
from types import SimpleNamespace

import numpy as np
import pytest
from distributed import Client
from prefect.settings import PREFECT_API_URL, temporary_settings

import screeline
from screeline.errors import SpecError
from screeline.flows.dask.worker import Work, packed
from tests.checks import assert_same_results
from tests.flows.servers import closed_port, environment, eventually, free_port, running


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    folder, port = tmp_path_factory.mktemp("dask"), free_port()
    address = f"tcp://127.0.0.1:{port}"
    with ExitStack() as stack:

        def start(name, *arguments):
            local = "--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"
            options = {"log": folder / f"{name}.log", "cwd": folder, "env": environment(folder / "home")}
            return stack.enter_context(running("dask", *arguments, *local, **options))

        def add_worker(name):
            return start(name, "worker", address, "--name", name, "--nthreads", 1, "--no-nanny")

        start("scheduler", "scheduler", "--port", port)
        workers = {name: add_worker(name) for name in ("one", "two")}
        client = stack.enter_context(Client(address, timeout=120, set_as_default=False))
        client.wait_for_workers(2, timeout=120)
        yield SimpleNamespace(address=address, client=client, workers=workers, add_worker=add_worker)


@pytest.fixture(scope="module")
def local(data):
    return screeline.analyze(data / "airquality.csv")


def test_the_callers_own_client_is_used_and_left_open(cluster, data):
    def executed():
        return sum(cluster.client.run(lambda dask_worker: dask_worker.state.executed_count).values())

    before = executed()
    screeline.analyze(data / "usarrests.csv", dask=cluster.client, stages=["grid"])
    assert executed() > before


def test_a_cluster_gives_the_bits_of_a_local_run(cluster, local, data):
    assert_same_results(screeline.analyze(data / "airquality.csv", dask=cluster.address), local)
    executed = cluster.client.run(lambda dask_worker: dask_worker.state.executed_count)
    assert min(executed.values()) > 0
    assert not any(cluster.client.run(lambda: "prefect" in __import__("sys").modules).values())


def test_the_members_of_a_tracked_sweep_overlap_and_equal_local_runs(cluster, api, data, tmp_path):
    settings = {"name": "spread", "stages": ["kmeans", "stability"], "sweep": {"seed": [1, 2]}}
    with temporary_settings({PREFECT_API_URL: api.url}):
        remote = screeline.analyze(data / "penguins.csv", dask=cluster.address, out=tmp_path, **settings)
    here = screeline.analyze(data / "penguins.csv", **settings)
    for one, other in zip(remote.experiment, here.experiment, strict=True):
        assert_same_results(one, other)
    overlap = "select epoch(max(started_at)) < min(epoch(started_at) + seconds) from runs"
    assert screeline.open_store(tmp_path).sql(overlap).item()
    (flow_run,) = api.flow_runs("spread")
    assert len(api.of(flow_run, "artifacts")) == 2


def test_a_worker_killed_midway_changes_no_bit(cluster, local, data, tmp_path):
    arguments = "run", data / "airquality.csv", "--dask", cluster.address, "--out", tmp_path
    address, name = next((at, about["name"]) for at, about in cluster.client.scheduler_info()["workers"].items())
    worker = cluster.workers[name]
    worker.suspend()  # so that it is sure to die holding unfinished work
    with running("screeline", *arguments, log=tmp_path / "run.log") as run:
        eventually(lambda: cluster.client.processing()[address])
        worker.kill()
        assert run.wait(180) == 0, (tmp_path / "run.log").read_text()
    assert_same_results(screeline.open_store(tmp_path).run("airquality"), local)
    cluster.workers["three"] = cluster.add_worker("three")
    cluster.client.wait_for_workers(2, timeout=120)


def test_a_scheduler_that_cannot_be_reached_is_a_clear_error(data):
    with closed_port() as port, pytest.raises(SpecError, match="Cannot reach a Dask scheduler"):
        screeline.analyze(data / "penguins.csv", dask=f"tcp://127.0.0.1:{port}")


def test_arrays_arrive_with_their_layout():
    x = np.arange(60.0).reshape(6, 10)
    for sent in (x, x.T, x[:, :3], x.T[1:4], x[::-1, ::2], x[:, 4]):
        arrived = pickle.loads(packed(sent))
        assert np.array_equal(arrived, sent)
        assert (arrived.strides, arrived.flags.writeable, arrived.flags.aligned) == (sent.strides, True, True)


def test_an_array_that_jobs_share_is_sent_once():
    x = np.zeros(100_000)
    assert len(packed(Work(len, [(x, job) for job in range(50)]))) < 1.1 * x.nbytes
