"""`screeline schedule` and prefect.yaml, against real servers."""

import re
import shutil
import signal
import subprocess
import sys

import httpx
import pytest

import screeline
from screeline.cli import main
from screeline.flows.prefect.serving import next_times, timetable
from tests.flows.servers import Api, alive, environment, eventually, running


@pytest.fixture
def clone(project, tmp_path):
    for name in ("data", "examples"):
        shutil.copytree(project / name, tmp_path / "clone" / name)
    shutil.copy(project / "prefect.yaml", tmp_path / "clone")
    return tmp_path / "clone"


def ended(api, deployment):
    runs = api.read("flow_runs", deployments={"name": {"like_": deployment}}, sort="EXPECTED_START_TIME_ASC")
    return [run for run in runs if run["state_type"] in ("COMPLETED", "FAILED", "CRASHED")]


def test_prefect_yaml_deploys_and_a_worker_writes_to_the_projects_store(api, clone, tmp_path):
    def prefect(*arguments):
        line, env = [sys.executable, "-m", "prefect", *arguments], api.env | {"PWD": str(clone)}
        done = subprocess.run(line, cwd=clone, env=env, capture_output=True, text=True, check=False)
        assert done.returncode == 0, done.stdout + done.stderr

    worker = "worker", "start", "--type", "process", "--pool", "screeline"
    env = api.env | {"PREFECT_WORKER_QUERY_SECONDS": "1"}
    with running("prefect", *worker, log=tmp_path / "worker.log", env=env, cwd=tmp_path):
        eventually(lambda: api.read("work_pools"))
        prefect("deploy", "--all")
        assert {"nightly-boston-grid", "weekly-segments"} <= {each["name"] for each in api.read("deployments")}
        prefect("deployment", "run", "screeline-deployed/weekly-segments", "-p", 'overrides={"kmeans.k": 4}')
        (flow_run,) = eventually(lambda: ended(api, "weekly-segments"))
    assert flow_run["state_name"] == "Completed", flow_run["state"]["message"]
    assert screeline.open_store(clone / "results").run("weekly_segments").table("runs")["cluster_k"].item() == 4


def test_a_schedule_fires_skips_rereads_its_spec_and_leaves_nothing_after_sigterm(clone, tmp_path):
    spec, log = clone / "examples/weekly_segments.yaml", tmp_path / "schedule.log"
    arguments = "schedule", "examples/weekly_segments.yaml", "--cron", "* * * * * */5", "--stages", "kmeans"
    with running("screeline", *arguments, log=log, cwd=clone, env=environment(tmp_path / "home")) as process:
        address = eventually(lambda: re.search(r"UI +(http://127.0.0.1:\d+)(?s:.*)Next runs", log.read_text()))[1]
        assert "<html" in httpx.get(address, trust_env=False, follow_redirects=True).text
        api = Api(f"{address}/api")
        eventually(lambda: len(ended(api, "weekly_segments")) >= 2)
        assert [run["state_name"] for run in ended(api, "weekly_segments")[:2]] == ["Completed", "Skipped"]
        spec.write_text(spec.read_text().replace("max_missing: 0.1", "max_missing: 0.001"))
        eventually(lambda: ended(api, "weekly_segments")[-1]["state_name"] == "Failed")
        eventually(lambda: len(process.children()) > 2)  # the server, Python's resource tracker, and the next run
        family = process.children(recursive=True)
        process.terminate()
        assert process.wait(90) == 0
        eventually(lambda: not alive(family), 5)
    assert "are unchanged since run" in log.read_text()
    assert "Traceback" not in log.read_text()
    store = screeline.open_store(clone / "results")
    assert len(store.sql("from runs")) == 1
    assert len(store.sql("from failed_runs")) >= 1


def test_ctrl_c_pauses_the_schedule_and_leaves_a_configured_server_running(api, data, tmp_path):
    log = tmp_path / "schedule.log"
    arguments = "schedule", data / "penguins.csv", "--interval", 3600, "--name", "hourly"
    with running("screeline", *arguments, log=log, cwd=tmp_path, env=api.env) as process:

        def deployment():
            return api.read("deployments", deployments={"name": {"like_": "hourly"}})

        eventually(lambda: deployment() and deployment()[0]["status"] == "READY")
        assert not process.children()
        process.send_signal(signal.SIGINT)
        assert process.wait(60) == 0
        assert deployment()[0]["paused"]
    assert api.url.removesuffix("/api") in log.read_text()


def test_next_times_are_in_the_zone_given():
    times = next_times(timetable("0 6 * * 1", None, "Asia/Tokyo"))
    assert [f"{time:%a %H:%M %z}" for time in times] == ["Mon 06:00 +0900"] * 3


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        (["--cron", "every monday"], "--cron"),
        (["--cron", "0 0 30 2 *"], "ever fires"),
        (["--cron", "0 6 * * 1", "--timezone", "Mars"], "--timezone"),
        (["--cron", "0 6 * * 1", "--interval", "5"], "either"),
        ([], "either"),
        (["--interval", "0"], "--interval"),
        (["--interval", "5", "--kmeans.kk", "3"], "kmeans.k"),
    ],
)
def test_a_bad_schedule_exits_2_before_anything_starts(flags, cause, data, tmp_path, capfd):
    assert main(["schedule", str(data / "penguins.csv"), "--out", str(tmp_path), *flags]) == 2
    message = capfd.readouterr().err
    assert message.startswith("Error: ")
    assert cause in message
