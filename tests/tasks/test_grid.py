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
    assert (trials.height, cells.height) == (17 * 6 * 10, 17 * 6)
    assert trials["rank"].is_null().equals(trials["method"] == "mean")
    assert trials["penalty"].is_not_null().equals(trials["method"] == "regularized")
    np.testing.assert_allclose(trials["mse"], core.error_grid(x).mse, rtol=1e-6)
    assert not outcome.notices
    assert not outcome.resolved


def test_one_repeat_has_no_standard_error():
    cells = run(with_gaps(20, 4), repeats=1, pattern="blocks").tables[CompletionGrid]
    assert cells["mse_se"].is_null().all()
    assert set(cells["pattern"]) == {"blocks"}


@pytest.mark.parametrize(("settings", "kept"), [({}, [1, 2, 3]), ({"ranks": "2-6"}, [2, 3])])
def test_ranks_that_the_table_cannot_support_are_trimmed(settings, kept):
    outcome = run(with_gaps(20, 4), repeats=2, **settings)
    assert outcome.resolved == {"grid.ranks": kept}
    assert codes(outcome) == ["grid_ranks_trimmed"]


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
    assert codes(outcome) == ([] if exact else ["grid_sampled"])
    for table in outcome.tables.values():
        assert set(table["approximate"]) == {not exact}
        assert set(table["n_rows"] == 20_000) == {exact}
