"""Runs that the tests of the report share."""

import numpy as np
import polars as pl
import pytest

import screeline
from tests.report.samples import AWKWARD_NAMES, QUICK, blobs


@pytest.fixture(scope="package")
def penguins(data, tmp_path_factory):
    return screeline.analyze(data / "penguins.csv", out=tmp_path_factory.mktemp("store"), **QUICK)


@pytest.fixture(scope="package")
def awkward():
    """Three clear clusters with gaps, in which every name, id and label means something to HTML, Vega or SQL."""
    table, truth = blobs(45, AWKWARD_NAMES, 3, gaps=0.04)
    ids = [*AWKWARD_NAMES, *(f"row {number}" for number in range(len(AWKWARD_NAMES), 45))]
    table = table.with_columns(pl.Series("id", ids), pl.Series("it's a \\ label", np.array(AWKWARD_NAMES[-3:])[truth]))
    return screeline.analyze(table, name="</title><b>it's", **QUICK)


@pytest.fixture(scope="package")
def second_week(tmp_path_factory):
    """Three clusters. Since last week c0 to c4 have left, c80 to c89 have come, c6 has moved, and c10 is odd."""
    table = blobs(90, ["spend", "visits", "age", "basket"], 3)[0].with_columns(id=pl.format("c{}", pl.int_range(90)))
    settings = {"name": "weekly", "out": tmp_path_factory.mktemp("a store"), "report": {"rows": "values"}}
    settings |= {
        "stages": ["pca", "kmeans", "stability", "report"],
        "kmeans": {"k": [3]},
        "input": {"exclude": ["pin"]},
    }
    table = table.with_columns(pin=pl.lit("secret"))
    screeline.analyze(table[:80], **settings)
    for name in ("spend", "visits", "age", "basket"):
        table[6, name] = table[7, name] + 0.1
    table[10, "visits"] += 15
    table[20, "age"] = None
    return screeline.analyze(table[5:].with_columns(pl.col("spend") + 1), **settings)


@pytest.fixture(scope="package")
def crowded():
    """More rows, features, clusters, labels and letters than a page or a screen can hold."""
    rng, rows = np.random.default_rng(1), 2_600
    table, _ = blobs(rows, [f"{'<界' * 100}{number}" for number in range(45)], 30, gaps=0.002)
    labels = {
        f"{'<' * 200}{label}": [f"{'<' * 200}{value}" for value in rng.integers(300, size=rows)] for label in range(7)
    }
    table = table.with_columns(
        *(pl.Series(name, values) for name, values in labels.items()),
        *(pl.lit(1).alias(f"{'c' * 200}{number}") for number in range(30)),
        id=pl.Series([f"{row}{'<' * 200}" for row in range(rows)]),
    )
    return screeline.analyze(
        table,
        input={"id": "id", "labels": list(labels)},
        impute={"method": "mean"},
        kmeans={"k": [30], "starts": 2},
        hierarchy={"linkages": ["ward", "single"], "k": [2, 30]},
        stages=["pca", "kmeans", "hierarchy"],
    )
