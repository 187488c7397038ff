"""Runs that Prefect tracks, on a temporary server and on a configured one."""

import json
import sqlite3
import subprocess
import sys
from contextlib import closing

import numpy as np
import polars as pl
import pytest
from markdown_it import MarkdownIt
from prefect.settings import PREFECT_API_URL, temporary_settings

import screeline
from screeline.errors import SpecError
from screeline.flows.prefect.artifact import escaped
from tests.checks import assert_same_results
from tests.flows.servers import closed_port, environment, eventually


@pytest.fixture
def configured(api):
    with temporary_settings({PREFECT_API_URL: api.url}):
        yield api


def test_tables_are_equal_in_process_with_prefect_and_through_analyze(command, data, tmp_path):
    file, env = data / "penguins.csv", environment(tmp_path / "home")
    plain = command("run", file, "--out", tmp_path / "plain", env=env)
    tracked = command("run", file, "--out", tmp_path / "tracked", "--prefect", env=env)
    assert (plain.returncode, tracked.returncode) == (0, 0), tracked.stderr
    assert "Traceback" not in tracked.stderr
    assert tracked.stdout.splitlines()[1:-3] == plain.stdout.splitlines()[1:-3]
    with closing(sqlite3.connect(tmp_path / "home/prefect.db")) as database:
        recorded = database.execute("select state_type from task_run").fetchall()
    stages = screeline.open_store(tmp_path / "tracked").run("penguins").table("stage_timings")
    assert recorded == [("COMPLETED",)] * len(stages)
    in_memory = screeline.analyze(file)
    for store in ("plain", "tracked"):
        assert_same_results(screeline.open_store(tmp_path / store).run("penguins"), in_memory)


def test_a_run_in_process_imports_neither_prefect_nor_dask(data):
    code = "import sys, screeline; screeline.analyze(sys.argv[1], stages=['pca']); print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", code, data / "penguins.csv"], text=True).split()
    assert not {"distributed", "prefect"} & {*modules}


def test_a_flow_run_has_tasks_logs_and_a_summary_but_not_the_frame(configured):
    frame = pl.DataFrame(np.random.default_rng(0).normal(size=(6, 2)), ["a", "b"])
    frame[0, "a"] = 1.23456789
    run = screeline.analyze(frame, name="six rows", stages=["pca", "kmeans"])
    assert run.table("clusterings")["k"].max() < 10  # the default was trimmed, not refused as a request
    (flow_run,) = configured.flow_runs("six rows")
    assert flow_run["state_type"] == "COMPLETED"
    assert flow_run["parameters"] == {"spec": {"name": "six rows", "stages": ["pca", "kmeans"]}}
    stages = sorted(run.table("stage_timings")["stage"])
    eventually(lambda: len(configured.of(flow_run, "task_runs")) == len(stages), 30)
    assert sorted(task["name"].rpartition("-")[0] for task in configured.of(flow_run, "task_runs")) == stages
    eventually(lambda: "is in memory" in configured.log(flow_run), 30)
    (artifact,) = configured.of(flow_run, "artifacts")
    assert "6 rows and 2 features" in artifact["data"]
    assert "1.2345678" not in json.dumps([configured.of(flow_run, kind) for kind in ("task_runs", "logs", "artifacts")])


def test_tasks_have_edges_from_the_stages_whose_values_they_take_and_the_grid_is_a_table(configured, data, tmp_path):
    run = screeline.analyze(data / "usarrests.csv", name="edges", out=tmp_path, kmeans={"k": 2}, grid={"repeats": 2})
    (flow_run,) = configured.flow_runs("edges")
    eventually(lambda: len(configured.of(flow_run, "task_runs")) == len(run.table("stage_timings")), 30)
    tasks = configured.of(flow_run, "task_runs")
    names = {task["id"]: task["name"].rpartition("-")[0] for task in tasks}
    edges = {names[t["id"]]: {names[edge["id"]] for some in t["task_inputs"].values() for edge in some} for t in tasks}
    assert edges["load"] == set()
    assert edges["grid"] == edges["complete"] == {"scale", "plan"}
    assert edges["pca"] == {"complete", "plan"}
    assert edges["assess"] >= {"pca", "plan"}
    assert edges["store"] == edges.keys() - {"store", "report"}
    assert edges["report"] == {"store"}
    (grid,) = [each for each in configured.of(flow_run, "artifacts") if each["type"] == "table"]
    assert [cell["mse"] for cell in json.loads(grid["data"])] == run.table("completion_grid")["mse"].to_list()


def test_a_server_in_a_profile_is_found_and_no_prefect_ignores_one(api, command, data, tmp_path):
    env = {name: value for name, value in environment(tmp_path).items() if name != "PREFECT_API_URL"}
    (tmp_path / "profiles.toml").write_text(f'active = "work"\n[profiles.work]\nPREFECT_API_URL = "{api.url}"\n')
    line = ["run", data / "usarrests.csv", "--stages", "pca", "--out", tmp_path / "results", "--name"]
    assert command(*line, "by-profile", env=env).returncode == 0
    assert command(*line, "ignored", "--no-prefect", env=api.env).returncode == 0
    assert (len(api.flow_runs("by-profile")), len(api.flow_runs("ignored"))) == (1, 0)


def test_a_fault_in_the_input_exits_2_fails_the_flow_run_and_is_not_retried(api, command, tmp_path):
    done = command("run", tmp_path / "absent.csv", "--out", tmp_path / "results", env=api.env)
    assert (done.returncode, done.stdout) == (2, "")
    assert "absent.csv" in done.stderr
    assert "Traceback" not in done.stderr
    (flow_run,) = api.flow_runs("absent")
    assert flow_run["state_type"] == "FAILED"
    (task,) = eventually(lambda: [t for t in api.of(flow_run, "task_runs") if t["state_type"] == "FAILED"], 30)
    assert task["run_count"] == 1


def test_a_sweep_is_one_flow_run_and_outlives_a_failing_member(configured, data, tmp_path):
    sweep = {"kmeans.k": [[2], [5000], [3]]}
    with pytest.raises(SpecError, match=r"1 of the sweep's 3 runs failed(?s:.*)kmeans.k=5000"):
        screeline.analyze(data / "penguins.csv", name="swept", stages=["kmeans"], sweep=sweep, out=tmp_path)
    names = screeline.open_store(tmp_path).sql("select name from runs order by name")["name"]
    assert names.to_list() == ["swept,kmeans.k=2", "swept,kmeans.k=3"]
    (flow_run,) = configured.flow_runs("swept")
    assert flow_run["state_type"] == "FAILED"
    assert [each["type"] for each in configured.of(flow_run, "artifacts")].count("markdown") == 2


def test_a_server_that_cannot_be_reached_is_a_clear_error(data):
    with (
        closed_port() as port,
        temporary_settings({PREFECT_API_URL: f"http://127.0.0.1:{port}/api"}),
        pytest.raises(SpecError, match=f"Cannot use the Prefect server at http://127.0.0.1:{port}"),
    ):
        screeline.analyze(data / "penguins.csv")


@pytest.mark.parametrize("text", ["<b>a</b> &amp;", "![a](b) [c](d)", "*a* _b_ __c__ d_e `f` ~~g~~", "a\\*b | $c$"])
def test_markdown_shows_a_name_as_it_is(text):
    (line,) = MarkdownIt().enable("strikethrough").parseInline(escaped(text))
    assert [(token.type, token.content) for token in line.children] == [("text", text)]
