import numpy as np
import polars as pl
import pytest

from screeline import analyze, core
from screeline.errors import SpecError
from screeline.model.transform import Matrix, Transform
from screeline.schemas.spec import Spec
from screeline.schemas.tables.grid import CompletionGrid, CompletionTrials
from screeline.tasks.grid import error_grid
from tests.core.completion.lowrank_twins import with_gaps


def matrix_of(x):
    n, p = x.shape
    names, center, scale = pl.Series([f"x{j}" for j in range(p)]), np.nanmean(x, axis=0), np.nanstd(x, axis=0)
    transform = Transform(
        names,
        names,
        pl.Series([None] * p, dtype=pl.String),
        np.zeros(p, bool),
        center,
        scale,
        np.nanmin(x, axis=0),
        np.nanmax(x, axis=0),
    )
    return Matrix((x - center) / scale, pl.Series(range(n)).cast(pl.String), transform)


def run(x, **grid):
    return error_grid.fn(matrix_of(x), Spec.of({"grid": grid}))


def codes(outcome):
    return [notice.code for notice in outcome.notices]


def test_the_default_grid_has_every_cell_and_the_errors_of_the_unscaled_table():
    x = with_gaps(40, 9) * np.arange(1, 10)
    outcome = run(x)
    trials, cells = outcome.tables[CompletionTrials], outcome.tables[CompletionGrid]
    auto, trials = trials.filter(method="auto"), trials.filter(pl.col("method") != "auto")
    assert (trials.height, cells.height) == (17 * 6 * 10, 17 * 6 + 1)
    assert auto.select("fraction", "repeat", "iterations", "converged").rows() == [
        (0.2, r, None, None) for r in (1, 2, 3)
    ]
    assert cells.filter(method="auto")["converged_share"].is_null().all()
    assert trials["rank"].is_null().equals(trials["method"] == "mean")
    assert trials["penalty"].is_not_null().equals(trials["method"] == "regularized")
    np.testing.assert_allclose(trials["mse"], core.error_grid(x).mse, rtol=1e-6)
    assert not outcome.notices
    assert not outcome.resolved


def test_one_repeat_has_no_standard_error():
    cells = run(with_gaps(20, 4), repeats=1, pattern="blocks").tables[CompletionGrid]
    assert cells["mse_se"].is_null().all()
    assert set(cells["pattern"]) == {"blocks"}


@pytest.mark.parametrize(
    ("settings", "kept", "notices"), [({}, [1, 2, 3], []), ({"ranks": "2-6"}, [2, 3], ["grid_ranks_trimmed"])]
)
def test_ranks_that_the_table_cannot_support_are_trimmed_with_a_notice_if_asked_for(settings, kept, notices):
    outcome = run(with_gaps(20, 4), repeats=2, **settings)
    assert outcome.resolved == {"grid.ranks": kept}
    assert codes(outcome) == notices


def test_an_impossible_rank_is_refused_unless_no_method_has_a_rank():
    with pytest.raises(SpecError, match="at most 3"):
        run(with_gaps(20, 4), ranks=4)
    assert not run(with_gaps(20, 4), ranks=4, methods="mean").notices


def test_two_rows_and_two_columns_are_enough():
    assert set(run(np.array([[1.0, 5], [2, 3]])).tables[CompletionTrials]["n_hidden"]) == {1}


def test_a_default_grid_with_nothing_to_hide_is_skipped_and_a_requested_one_refused():
    x = np.arange(5.0)[:, None]
    outcome = run(x)
    assert codes(outcome) == ["grid_skipped"]
    assert not outcome.tables
    with pytest.raises(SpecError, match="no cell to hide"):
        run(x, repeats=3)


def test_a_dissimilarity_matrix_has_no_grid():
    stages = analyze(1 - np.eye(4), input={"dissimilarity": True}).spec.stages
    assert "grid" not in stages
    with pytest.raises(SpecError, match="cannot take stages: grid"):
        analyze(1 - np.eye(4), input={"dissimilarity": True}, stages=["grid", "hierarchy"])


@pytest.mark.parametrize("exact", [False, True])
def test_a_large_table_is_sampled_and_says_so_unless_exact(exact):
    outcome = run(with_gaps(20_000, 10), ranks=2, fractions=0.1, repeats=2, exact=exact)
    assert codes(outcome) == ([] if exact else ["grid_sampled", "grid_hard_left_out"])
    for table in outcome.tables.values():
        assert ("hard" in table["method"]) == exact
        assert set(table["approximate"]) == {not exact}
        assert set(table["n_rows"] == 20_000) == {exact}


def test_methods_that_are_asked_for_get_every_mask_even_on_a_large_table():
    trials = run(with_gaps(8000, 6), methods=["hard", "mean"], ranks=1, fractions=0.3, repeats=4).tables[
        CompletionTrials
    ]
    assert trials.select("method", "repeat").rows() == [
        (method, r) for method in ("hard", "mean") for r in (1, 2, 3, 4)
    ]


@pytest.mark.parametrize(("ranks", "said"), [("1-2", True), ("1-6", False)])
def test_the_run_says_when_the_best_rank_is_the_last_one_tried(ranks, said):
    grid = {"methods": ["mean", "regularized"], "ranks": ranks, "repeats": 2}
    result = analyze(with_gaps(100, 12), stages=["grid"], grid=grid)
    assert ("grid_best_rank_is_last" in result.table("notices")["code"]) == said
    assert ("(the last tried)" in result.summary()) == said


def test_the_summary_quotes_auto_beside_the_others_in_one_unit_and_says_what_to_use():
    result = analyze(with_gaps(200, 8), stages=["grid"], impute={"method": "mean"})
    cells = result.table("completion_grid").filter(fraction=0.2)
    for method in ("auto", "regularized"):
        assert f" {cells.filter(method=method)['mse'].min() ** 0.5:.3g} for {method}" in result.summary()
    assert "MSE" not in result.summary()
    assert "Use impute.method auto" in result.summary()


def test_a_grid_that_a_few_cells_sway_says_so():
    x = with_gaps(600, 6)
    x[[5, 50], [0, 1]] = 300
    assert "grid_uncertain" in codes(run(x, methods=["mean", "regularized"], ranks=2, fractions=0.2))


def test_the_tables_own_pattern_shows_that_a_skipped_section_cannot_be_recovered():
    rng = np.random.default_rng(0)
    x = np.repeat(rng.normal(size=(400, 2)), 4, axis=1) + 0.3 * rng.normal(size=(400, 8))
    with pytest.raises(SpecError, match="it has none"):
        run(x, pattern="own")
    x[:80, 4:] = np.nan
    settings = {"methods": "regularized", "ranks": 2, "fractions": 0.2}
    own, random = (run(x, pattern=name, **settings).tables[CompletionGrid]["mse"].item() for name in ("own", "random"))
    assert random < 0.3 < 0.85 < own
