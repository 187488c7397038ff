import pickle
import subprocess
import sys

import numpy as np
import polars as pl
import pytest

from screeline import analyze
from screeline.core.runtime.threads import using
from screeline.model.imputer import Imputer
from tests.model.test_imputer import encoded, framed, run


@pytest.fixture(scope="module")
def chequered():
    """A category that follows the squares of a chessboard, with a fifth of it hidden."""
    rng = np.random.default_rng(0)
    x = rng.uniform(0, 5, size=(4000, 2))
    truth = pl.Series(["black", "white"]).gather(x.astype(int).sum(axis=1) % 2)
    gaps = np.arange(0, 4000, 5)
    frame = framed(np.hstack([x, rng.normal(size=(4000, 2))])).with_columns(square=truth.clone().scatter(gaps, None))
    with using(threads=2):
        return encoded(frame), truth.gather(gaps), *run(encoded(frame))


def test_trees_find_categories_that_gaussians_cannot_and_the_reported_error_falls_too(chequered):
    _, truth, _, tables = chequered
    cells = tables["imputed_cells"]
    right = (cells["category"] == truth).to_numpy()
    assert right.mean() > 0.85
    reported = tables["fill_errors"].filter(feature="square=black")
    others = reported.filter(pl.col("candidate") != "blend")["rmse"].min()
    true = np.sqrt(np.mean((cells["share"].to_numpy() - right) ** 2))
    assert 0.8 * true < reported.filter(candidate="blend")["rmse"].item() < 0.7 * others


def test_trees_give_the_same_fills_from_tables_after_pickling_and_on_one_thread(chequered):
    matrix, _, outcome, tables = chequered
    assert not tables["fill_trees"].is_empty()
    shuffled = {name: rows.sample(fraction=1, shuffle=True, seed=0) for name, rows in tables.items()}
    imputer = pickle.loads(pickle.dumps(Imputer.from_tables(shuffled.get)))
    assert imputer.fill(matrix).values == pytest.approx(outcome.value.values, abs=1e-9)
    with using(threads=1):
        assert run(matrix)[1]["imputed_cells"].equals(tables["imputed_cells"])


def test_a_table_with_no_gaps_in_text_does_not_import_the_tree_library():
    script = """
import sys, numpy as np, polars as pl, screeline
x = np.random.default_rng(0).normal(size=(1500, 3))
frame = pl.DataFrame(np.where(x > 1.5, np.nan, x)).with_columns(side=pl.Series(np.where(x[:, 0] > 0, "left", "right")))
screeline.analyze(frame, input={"categorical": ["side"]}, stages=["grid"], grid={"fractions": 0.2, "repeats": 1})
sys.exit("lightgbm" in sys.modules)
"""
    subprocess.run([sys.executable, "-c", script], check=True)


def test_columns_that_are_never_observed_together_are_named():
    x = np.random.default_rng(0).normal(size=(100, 4))
    x[:50, 1], x[51:, 3] = np.nan, np.nan
    assert not run(encoded(framed(x)), method="mean")[0].notices
    x[50, 3] = np.nan
    (notice,) = run(encoded(framed(x)), method="mean")[0].notices
    assert notice.message.startswith('"c1" and "c3" are never observed together.')


def test_each_column_with_gaps_has_its_error_beside_that_of_its_mean(project):
    result = analyze(project / "data" / "airquality.csv", stages=["pca"])
    errors = result.table("fill_errors").filter(pl.col("n_gaps") > 0, candidate="blend")
    assert errors.select("feature", "n_gaps").rows() == [("Ozone", 37), ("Solar.R", 7)]
    ozone = errors.row(0, named=True)
    assert ozone["rmse_of_mean"] == pytest.approx(33, rel=0.25)
    assert f"Ozone ±{ozone['rmse']:.3g} (its mean: ±{ozone['rmse_of_mean']:.3g})" in result.summary()
    assert result.chart("fill_errors").to_dict()
