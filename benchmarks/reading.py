"""Reading, hashing and validating a clean CSV, beside a bare `polars.read_csv`."""

import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import polars as pl

from benchmarks.harness import Case
from screeline import inputs
from screeline.schemas.spec.input import InputSpec


def cases(quick: bool) -> Iterator[Case]:
    """The targets allow 2.5 and 4 times the time of Polars, which checks nothing."""
    with tempfile.TemporaryDirectory() as folder:
        yield _case(Path(folder) / "tall.csv", 200_000 if quick else 1_000_000, 20, slowest=2.5)
        yield _case(Path(folder) / "wide.csv", 64, 20_000, slowest=4)


def _case(path, rows, columns, slowest):
    x = np.random.default_rng(0).normal(size=(rows, columns))
    pl.DataFrame(x, schema=[f"x{at}" for at in range(1, columns + 1)], orient="row").write_csv(path)
    spec = InputSpec(path=path)
    return Case(
        name=f"read and validate a CSV, {rows:,} × {columns:,}",
        ours=lambda: inputs.validate(inputs.read(None, spec), spec),
        peers={"polars.read_csv": lambda: pl.read_csv(path)},
        check=_same_values,
        target=1 / slowest,
    )


def _same_values(dataset, peers):
    same = np.array_equal(dataset.values, peers["polars.read_csv"].to_numpy())
    return same, "the same values" if same else "different values"
