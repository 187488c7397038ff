"""The program that calls screeline is left as it was, and its settings switch no check off."""

import os
import subprocess
import sys
import tomllib

import polars as pl
import pytest
from pandera.config import ValidationDepth, config_context
from pandera.errors import SchemaError, SchemaErrors

import screeline
from screeline.errors import InputError
from screeline.schemas.tables.run import StageTimings
from tests.safety.tables import BARE, people, saved

HOST = """
import csv, gc, logging, os, random, signal, sys, warnings
import duckdb, numba, numpy, pandera.polars, polars, pyarrow, scipy.linalg, scipy.sparse, scipy.special, scipy.stats
import threadpoolctl

logging.basicConfig(filename="host.log", filemode="w", level=logging.INFO)

def state():
    root = logging.getLogger()
    return {
        "environment": dict(os.environ),
        "logging": (root.level, root.handlers[:], logging.getLoggerClass()),
        "signals": [signal.getsignal(number) for number in (signal.SIGINT, signal.SIGTERM)],
        "warnings": warnings.filters[:],
        "random": (random.getstate(), numpy.random.get_state()[1].tolist()),
        "numpy": (numpy.geterr(), numpy.get_printoptions()),
        "blas": {pool["filepath"]: pool["num_threads"] for pool in threadpoolctl.threadpool_info()},
        "csv": csv.field_size_limit(),
        "polars": polars.Config.state(),
        "python": (os.getcwd(), sys.path[:], sys.excepthook, sys.getrecursionlimit(), gc.get_threshold()),
    }

before = state()
import screeline
screeline.analyze("data.csv", out="results", stages=["pca", "kmeans", "report"], impute={"method": "mean"})
print(*(key for key, value in state().items() if value != before[key]))
logging.info("still heard")
"""

FORKS = """
import multiprocessing, polars

def child():
    import screeline
    try:
        print(screeline.analyze("data.csv", stages=["pca"], impute={"method": "mean"}).name, flush=True)
    except RuntimeError as fault:
        print(fault, flush=True)

for _ in range(2):
    process = multiprocessing.get_context("fork").Process(target=child, daemon=True)
    process.start()
    process.join(300)
    polars.read_csv("data.csv").sort("age")
"""


def python(code, folder):
    saved(people(), folder / "data.csv")
    env = {name: value for name, value in os.environ.items() if not name.startswith(("DO_NOT", "PREFECT_SERVER"))}
    done = subprocess.run([sys.executable, "-c", code], cwd=folder, env=env, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout


def test_an_untracked_run_changes_no_global_state_and_reads_no_settings_file(tmp_path):
    (tmp_path / ".env").write_bytes("NAME=Zoë".encode("latin-1"))
    (tmp_path / "pyproject.toml").write_text("[broken")
    assert python(HOST, tmp_path).split() == []
    assert "still heard" in (tmp_path / "host.log").read_text()


@pytest.mark.skipif(sys.platform != "linux", reason="elsewhere, only a fork after an analysis can be told")
def test_a_child_forked_after_polars_ran_is_told_to_use_spawn_and_one_forked_before_works(tmp_path):
    before, after = python(FORKS, tmp_path).splitlines()
    assert before == "data"
    assert "spawn" in after


def test_dir_lists_the_public_names():
    assert {"analyze", "open_store", "Run", "Spec"} <= {*dir(screeline)}


@pytest.mark.parametrize("switch", [{"validation_enabled": False}, {"validation_depth": ValidationDepth.SCHEMA_ONLY}])
def test_panderas_switches_stop_no_check(switch):
    with config_context(**switch):
        with pytest.raises((SchemaError, SchemaErrors)):
            StageTimings.build(stage=["load"], seconds=[-1.0])
        with pytest.raises(InputError, match="age"):
            screeline.analyze(people(), input={"ranges": {"age": [0, 1]}}, **BARE)
        with pytest.raises(InputError, match="id"):
            screeline.analyze(people(id=["a", "b"] * 20), input={"id": "id"}, **BARE)


def test_apply_says_why_there_is_no_cluster_and_how_to_get_one():
    table = people()
    applied = screeline.analyze(table, stages=["kmeans"], kmeans={"k": [2, 3]}).apply(table)
    assert applied.table()["cluster"].is_null().all()
    assert "--method kmeans --k" in " ".join(applied.table("notices")["message"])


def test_a_panic_in_polars_is_a_failed_run_and_an_ordinary_exception(tmp_path, monkeypatch):
    def panic(*_):
        raise pl.exceptions.PanicException("out of range")

    monkeypatch.setattr("screeline.inputs.validate", panic)
    with pytest.raises(RuntimeError, match="out of range"):
        screeline.analyze(people(), out=tmp_path)
    assert "out of range" in screeline.open_store(tmp_path).sql("select message from failed_runs").item()


def test_time_zones_do_not_depend_on_the_systems(project):
    assert "tzdata" in tomllib.loads((project / "pyproject.toml").read_text())["project"]["dependencies"]
    code = "import zoneinfo; zoneinfo.reset_tzpath([]); zoneinfo.ZoneInfo('Europe/Paris')"  # as on Windows
    subprocess.run([sys.executable, "-c", code], check=True)
