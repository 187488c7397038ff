"""Whole processes, as a user starts them: against the baseline script, the imports alone, and a tenth of the size."""

import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl

import screeline
from benchmarks import data
from benchmarks.harness import Case
from screeline.core.pca.decomposition import resampled_rows
from screeline.core.recommendation.refits import subset_size
from screeline.model.clusterers.kmeans import REFIT_STARTS

PENGUINS = Path(__file__).parents[1] / "data/penguins.csv"

# A child would inherit this process's peak of memory, so a small process starts it and reports the peak.
_METER = """
import resource, subprocess, sys
subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL)
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss * (1 if sys.platform == "darwin" else 1024))
"""


def python(*arguments, **environment):
    """Run a Python process, and return its peak of memory in bytes."""
    line = [sys.executable, "-S", "-c", _METER, sys.executable, *map(str, arguments)]
    done = subprocess.run(line, capture_output=True, text=True, env=os.environ | environment, check=False)
    if done.returncode:
        raise RuntimeError(done.stderr)
    return int(done.stdout)


command = partial(python, "-m", "screeline")
floor = {"the floor": partial(python, "-c", "import prefect, polars, pandera, duckdb, numba, altair")}


def run(path, *flags, **environment):
    """A default run into a new store, beside the file."""
    shutil.rmtree(out := path.with_suffix(""), ignore_errors=True)
    return command("run", path, "--out", out, *flags, **environment)


def peak(ours, _):
    return True, f"peak {ours / 1e6:,.0f} MB"


def sizes_of(path):
    """The sample sizes that the run on this file used, for the baseline."""
    stored = screeline.open_store(path.with_suffix("")).run(path.stem)
    settings, features = stored.spec.stability, stored.table("fitted_columns")["feature"].to_list()
    n = stored.table("runs")["n_rows"].item()
    judged = min(n, settings.rows)
    return settings.model_dump() | {
        "features": features,
        "grid": stored.sql("select max(n_rows), max(n_features) from completion_grid").row(0),
        "start_rows": stored.table("kmeans_starts")["n_rows"][0],
        "bootstrap_rows": resampled_rows(n, len(features)),
        "silhouette_rows": len(stored.table("row_stability")),
        "judged_rows": judged,
        "subset_rows": subset_size(judged, len(features), settings.rows),
        "starts": REFIT_STARTS,
    }


def against_baseline(name, path, target):
    def baseline():
        sizes = path.with_suffix(".json")
        sizes.write_text(json.dumps(sizes_of(path)))
        return python("-m", "benchmarks.baseline", path, path.with_suffix(".baseline"), sizes, OPENBLAS_NUM_THREADS="1")

    return Case(f"default run, {name}", partial(run, path), {"the baseline script": baseline}, peak, target, rounds=1)


def growth(name, small, large, cells):
    def check(ours, peers):
        [smaller], bound = peers.values(), 48 * cells + 1e9
        return ours <= min(
            12 * smaller, bound
        ), f"peak {ours / 1e6:,.0f} MB, from {smaller / 1e6:,.0f}; bound {bound / 1e6:,.0f}"

    return Case(
        f"default run, {name}", partial(run, large), {"a tenth of it": partial(run, small)}, check, 1 / 12, rounds=1
    )


def save(folder, name, x, gaps=0.0):
    x = np.where(np.random.default_rng(0).random(x.shape) < gaps, np.nan, x.round(4))
    pl.DataFrame(x, [f"x{j}" for j in range(x.shape[1])], orient="row", nan_to_null=True).write_csv(
        folder / f"{name}.csv"
    )
    return folder / f"{name}.csv"


def small_commands(folder):
    penguins = Path(shutil.copy(PENGUINS, folder))
    default, out = partial(run, penguins), ("--out", folder / "penguins")
    yield Case("default run, penguins", default, floor, peak, 1 / 2)
    yield Case(
        "the first run, which compiles",
        lambda: run(penguins, NUMBA_CACHE_DIR=str(folder / f"{time.time()}")),
        floor,
        peak,
        1 / 20,
        rounds=1,
        warm_up=False,
    )
    unreported = partial(run, penguins, "--stages", "grid,pca,kmeans,hierarchy,stability")
    yield Case("default run with its report, penguins", default, {"without the report": unreported}, peak, 1 / 1.25)
    default()
    for line in (["--help"], ["runs", *out], ["sql", "from latest.pca_variance", *out]):
        yield Case(line[0], partial(command, *line), floor, peak, 3)


def cases(quick):
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        yield from small_commands(folder)
        if quick:
            return
        data.r_table("ggplot2", "diamonds").to_csv(folder / "diamonds.csv", index=False)
        wide = save(folder, "wide", data.low_rank(64, 20_000))
        yield against_baseline("Caravan", Path(shutil.copy(data.islp_file("Caravan.csv"), folder)), 10)
        yield against_baseline("diamonds", folder / "diamonds.csv", 10)
        yield against_baseline("64 × 20,000", wide, 10)
        yield growth(
            "64 × 20,000, for its growth", save(folder, "narrower", data.low_rank(64, 2000)), wide, 64 * 20_000
        )
        tall = (save(folder, f"tall{rows}", data.blobs(rows), 0.05) for rows in (100_000, 1_000_000))
        yield growth("1,000,000 × 20 with 5% gaps", *tall, 20_000_000)
