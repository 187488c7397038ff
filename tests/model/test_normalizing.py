import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

import screeline
from screeline.errors import InputError, SpecError
from tests.checks import notices
from tests.core.recommendation.planted import with_gaps
from tests.model.counts import counts

SHARES = {"normalize": "total", "log": "all", "stages": ["pca"]}


def first_scores(run):
    return run.table("pca_scores").filter(component=1)["score"].to_numpy()


def test_the_key_that_the_notice_offers_makes_pc1_the_kind_of_sample_and_not_its_depth():
    x, kinds, _ = counts(np.random.default_rng(0))
    plain, run = screeline.analyze(x, stages=["pca"], log="all"), screeline.analyze(x, **SHARES)
    assert "normalize: total" in notices(plain)
    assert "total" not in notices(run)
    assert abs(np.corrcoef(first_scores(plain), kinds)[0, 1]) < 0.3
    assert abs(np.corrcoef(first_scores(run), kinds)[0, 1]) > 0.95
    totals = x.sum(axis=1, keepdims=True)
    by_hand = screeline.analyze(np.log1p(x / totals * np.median(totals)), stages=["pca"])
    assert first_scores(run) == pytest.approx(first_scores(by_hand))


def test_fills_and_draws_are_counts_at_their_own_rows_depth():
    rng = np.random.default_rng(0)
    x, _, rates = counts(rng)
    holed = with_gaps(x, 0.2, rng)
    gaps = np.isnan(holed)
    run = screeline.analyze(holed, **SHARES, impute={"draws": 1})
    completed, drawn = run.completed().to_numpy(), run.table("imputed_draws")["value"].to_numpy()
    assert (completed[~gaps] == x[~gaps]).all()
    assert np.median(np.abs(completed[gaps] / rates[gaps] - 1)) < 0.05
    assert np.median(np.abs(drawn / rates[gaps] - 1)) < 0.12
    assert (drawn == drawn.round()).all()


def test_a_stored_run_places_a_row_the_same_at_any_depth(tmp_path):
    rng = np.random.default_rng(0)
    x = with_gaps(counts(rng)[0], 0.05, rng)
    x[0] = 0
    table = pl.DataFrame(x).with_columns(batch=pl.Series(rng.choice(["a", "b"], len(x))))
    settings = SHARES | {"input": {"categorical": ["batch"]}, "name": "genes", "out": tmp_path}
    screeline.analyze(table, **settings)
    run = screeline.open_store(tmp_path).run("genes")
    same, deeper = (run.apply(table.with_columns(pl.col(pl.Float64) * times)) for times in (1, 50))
    assert same.table()["pc1"].to_numpy() == pytest.approx(first_scores(run))
    assert_frame_equal(*(one.table().select("outlier", "pc1", "pc2") for one in (same, deeper)))
    fills = [one.table("imputed_cells")["value"].to_numpy() for one in (same, deeper)]
    assert fills[1] == pytest.approx(50 * fills[0])


def test_what_is_expected_of_an_outlier_is_at_its_own_depth():
    x, _, rates = counts(np.random.default_rng(0))
    x[5] = (100 * rates[5]).round()
    x[5, 3] = 0
    reason = screeline.analyze(x, **SHARES).table("outlier_reasons").filter(id="6").row(0, named=True)
    assert reason["value"] == 0
    assert reason["expected"] == pytest.approx(100 * rates[5, 3], rel=0.15)


@pytest.mark.parametrize(
    ("x", "settings", "error", "message"),
    [
        ([[1, 2], [3, -4], [5, 7]], {}, InputError, "Row 2.*0 or more, not -4"),
        ([[1], [3], [6]], {}, SpecError, "at least 2 numeric features"),
        ([[1, 2], [3, 4], [5, 7]], {"impute": {"bounds": {"1": [0, 9]}}}, SpecError, "impute.bounds"),
    ],
)
def test_a_table_that_has_no_shares_is_refused(x, settings, error, message):
    with pytest.raises(error, match=message):
        screeline.analyze(np.array(x, float), normalize="total", **settings)
