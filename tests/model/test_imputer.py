import pickle

import numpy as np
import polars as pl
import pytest

from screeline import core
from screeline.core.runtime.threads import using
from screeline.errors import SpecError
from screeline.model.imputer import Imputer
from screeline.model.imputer import cells as filled_cells
from screeline.model.transform import Matrix, Transform
from screeline.schemas.spec import Spec
from screeline.schemas.tables.base import parts_of
from screeline.tasks.completion import complete
from tests.core.completion.lowrank_twins import naive_hard
from tests.core.completion.made_up import clustered, correlated, hidden

METHODS = ["mean", "hard", "soft", "regularized", "mixture", "auto"]


def encoded(frame, like=None, log=()):
    """The matrix of a frame with an `id` column: standardised, or scaled as an earlier matrix was."""
    columns = []
    for series in frame.drop("id"):
        if series.dtype == pl.String:
            columns += [(series.name, c, (series == c).cast(pl.Float64)) for c in series.drop_nulls().unique().sort()]
        else:
            columns.append((series.name, None, series.cast(pl.Float64)))
    sources, categories, cells = zip(*columns, strict=True)
    raw = np.column_stack([series.to_numpy() for series in cells])
    logged = np.isin(sources, log)
    x = np.log1p(raw, out=raw.copy(), where=logged)
    if like:
        return Matrix((x - like.transform.center) / like.transform.scale, frame["id"], like.transform)
    names = pl.Series([s if c is None else f"{s}={c}" for s, c in zip(sources, categories, strict=True)])
    center, scale = np.nanmean(x, axis=0), np.nanstd(x, axis=0)
    transform = Transform(
        names,
        pl.Series(sources),
        pl.Series(categories, dtype=pl.String),
        logged,
        center,
        scale,
        np.nanmin(raw, axis=0),
        np.nanmax(raw, axis=0),
    )
    return Matrix((x - center) / scale, frame["id"], transform)


def framed(x):
    frame = pl.DataFrame(x, schema=[f"c{j}" for j in range(x.shape[1])], orient="row")
    return frame.with_columns(id=pl.int_range(len(x)).cast(pl.String))


def run(matrix, **impute):
    outcome = complete.fn(matrix, Spec.of({"impute": impute}))
    return outcome, {model.table_name(): pl.concat(parts_of(rows)) for model, rows in outcome.tables.items()}


@pytest.fixture
def awkward(project):
    return lambda name: pl.read_csv(project / "tests" / "data" / "awkward" / f"{name}.csv")


def test_a_rank_one_table_and_its_new_rows_are_filled_exactly(awkward):
    matrix = encoded(awkward("exact_rank1_two_holes"))
    _, tables = run(matrix, method="regularized", rank=1)
    assert tables["imputed_cells"].select("id", "feature").rows() == [("r01", "b"), ("r06", "c")]
    assert tables["imputed_cells"]["value"].to_list() == pytest.approx([14, 24], abs=0.02)
    new = Imputer.from_tables(tables.get).fill(
        encoded(awkward("new_rows_with_holes").select("id", "a", "b", "c"), like=matrix)
    )
    assert new.cells.table().select("id", "feature").rows() == [("n1", "c"), ("n2", "a"), ("n2", "b")]
    assert new.cells.table()["value"].to_list() == pytest.approx([22.5, 9, 18], abs=0.02)


def test_the_default_finds_an_exact_relation_too(awkward):
    _, tables = run(encoded(awkward("exact_rank1_two_holes")))
    assert tables["imputed_cells"]["value"].to_list() == pytest.approx([14, 24], abs=0.5)


def test_a_rank_that_is_too_high_is_refused_with_or_without_gaps(awkward):
    frame = awkward("exact_rank1_two_holes")
    for table in (frame, frame.drop_nulls()):
        with pytest.raises(SpecError, match=r"impute\.rank.*at most 2"):
            run(encoded(table), rank=3)


@pytest.mark.parametrize(
    "impute", [{}, {"method": "regularized", "rank": 1}, {"method": "soft", "rank": 1, "penalty": 0.01}]
)
@pytest.mark.parametrize("unit", [1, 0.1, 1e-17, 3e150])
def test_a_column_with_no_negative_value_gets_no_negative_fill(awkward, impute, unit):
    matrix = encoded(awkward("fill_goes_negative").with_columns(pl.col("spend") * unit))
    outcome, tables = run(matrix, **impute)
    assert 0 <= tables["imputed_cells"]["value"].item() < 20 * unit
    assert matrix.transform.to_user_units(outcome.value.values).min() >= 0


def test_hard_is_bounded_only_when_asked(awkward):
    matrix = encoded(awkward("fill_goes_negative"))
    outcome, tables = run(matrix, method="hard", rank=1)
    assert outcome.value.values == pytest.approx(core.complete(matrix.values, "hard", rank=1).filled, abs=1e-10)
    assert tables["imputed_cells"]["value"].item() < 0
    assert run(matrix, method="hard", rank=1, bounds={"spend": [5, None]})[1]["imputed_cells"]["value"].item() == 5


def test_bounds_replace_the_natural_ones_and_hold_through_a_log(awkward):
    frame = awkward("fill_goes_negative")
    _, tables = run(encoded(frame), method="regularized", rank=1, bounds={"spend": [None, None]})
    assert tables["imputed_cells"]["value"].item() < -15
    _, tables = run(encoded(frame, log=["spend"]), bounds={"spend": [33.3, 40]})
    assert tables["imputed_cells"]["value"].item() == 33.3


def test_bad_bounds_are_explained(awkward):
    with pytest.raises(SpecError, match='Did you mean "spend"'):
        run(encoded(awkward("fill_goes_negative")), bounds={"spent": [0, 1]})
    with pytest.raises(SpecError, match="least value comes first"):
        Spec.of({"impute.bounds": {"spend": [2, 1]}})


def test_a_text_gap_gets_shares_that_sum_to_one_and_the_right_category():
    x, labels = clustered(240, 3, 3, seed=1)
    truth = pl.Series(["red", "green", "blue"]).gather(labels)
    gaps = np.arange(0, 240, 6)
    matrix = encoded(framed(x).with_columns(colour=truth.clone().scatter(gaps, None)))
    outcome, tables = run(matrix)
    shares = matrix.transform.to_user_units(outcome.value.values)[gaps, 3:]
    assert shares.sum(axis=1) == pytest.approx(1)
    cells = tables["imputed_cells"]
    assert cells["category"].to_list() == truth.gather(gaps).to_list()
    assert cells["feature"].unique().to_list() == ["colour"]
    assert cells["value"].null_count() == len(gaps)
    assert cells["share"].to_numpy() == pytest.approx(shares.max(axis=1))


@pytest.mark.parametrize(
    ("method", "shape"), [*((method, (120, 6)) for method in METHODS), ("auto", (30, 400)), ("mixture", (250, 320))]
)
@pytest.mark.parametrize("share", [0.1, 0.6])
def test_stored_tables_give_the_fitted_rows_their_fills_again(method, shape, share):
    matrix = encoded(framed(hidden(np.exp(correlated(*shape, seed=2) / 2), share, seed=3)))
    outcome, tables = run(matrix, method=method)
    shuffled = {name: rows.sample(fraction=1, shuffle=True, seed=0) for name, rows in tables.items()}
    again = Imputer.from_tables(shuffled.get).fill(matrix)
    assert again.values == pytest.approx(outcome.value.values, abs=1e-9)
    assert again.cells.table()["std_error"].to_numpy() == pytest.approx(tables["imputed_cells"]["std_error"], rel=1e-7)
    observed = ~np.isnan(matrix.values)
    assert np.array_equal(outcome.value.values[observed], matrix.values[observed])


@pytest.mark.parametrize("shape", [(80, 7), (12, 40)])
def test_the_model_of_hard_stops_where_the_textbook_does_even_for_one_row(shape):
    matrix = encoded(framed(hidden(correlated(*shape, seed=0), 0.3, seed=1)))
    expected, iterations, _ = naive_hard(matrix.values, 5)
    assert iterations == 100
    outcome, tables = run(matrix, method="hard", rank=5)
    assert outcome.value.values == pytest.approx(expected, abs=1e-8)
    one_row = Matrix(matrix.values[3:4], matrix.ids[3:4], matrix.transform)
    assert Imputer.from_tables(tables.get).fill(one_row).values == pytest.approx(expected[3:4], abs=1e-8)


@pytest.mark.parametrize("shape", [(300, 8), (60, 600)])
def test_a_run_without_gaps_can_still_fill_new_rows(shape):
    x = correlated(shape[0] + 100, shape[1], seed=4)
    matrix = encoded(framed(x[100:]))
    outcome, tables = run(matrix)
    assert outcome.value.values is matrix.values
    assert outcome.value.redraw is None
    assert tables["imputed_cells"].is_empty()
    holed = hidden(x[:100], 0.2, seed=5)
    cells = Imputer.from_tables(tables.get).fill(encoded(framed(holed), like=matrix)).cells.table()
    errors = cells["value"].to_numpy() - x[:100][np.isnan(holed)]
    assert np.mean(errors**2) < 0.5 * x.var(axis=0).mean()
    assert 0.88 < np.mean(np.abs(errors) < 1.96 * cells["std_error"].to_numpy()) < 0.99


def test_held_out_errors_and_standard_errors_are_in_the_users_units():
    x = np.random.default_rng(0).normal(size=(800, 3)) * [1, 1000, 0.2] + [0, 0, 8]
    x[:, 2] = np.expm1(x[:, 2])
    _, tables = run(encoded(framed(hidden(x, 0.1, seed=1)), log=["c2"]))
    assert tables["fill_errors"].filter(candidate="mean")["rmse"].to_numpy() == pytest.approx(x.std(axis=0), rel=0.15)
    typical = tables["imputed_cells"].group_by("feature").agg(pl.median("std_error")).sort("feature")["std_error"]
    assert typical.to_numpy() == pytest.approx(x.std(axis=0), rel=0.2)
    candidates = tables["fill_candidates"]
    assert candidates["weight"].sum() == pytest.approx(1)
    assert {"mean", "gaussian", "mixture_8", "regularized", "soft", "blend"} <= set(candidates["candidate"])
    assert "hard" not in candidates["candidate"]


def test_notices_tell_of_unused_settings_and_unsettled_fills():
    matrix = encoded(framed(hidden(correlated(60, 5, seed=0), 0.2, seed=0)))
    assert [notice.code for notice in run(matrix, method="mixture", rank=2)[0].notices] == ["impute_setting_unused"]
    assert [notice.code for notice in run(matrix, method="hard", max_iter=2)[0].notices] == ["fills_not_converged"]


def test_many_cells_come_in_parts_that_add_up(monkeypatch):
    matrix = encoded(framed(hidden(correlated(60, 5, seed=0), 0.2, seed=0)))
    whole = run(matrix, method="mean")[1]["imputed_cells"]
    monkeypatch.setattr(filled_cells, "_CELLS_IN_A_PART", 7)
    assert run(matrix, method="mean")[1]["imputed_cells"].equals(whole)


@pytest.mark.parametrize("shape", [(400, 6), (40, 5000)])
def test_tables_and_redraws_are_the_same_on_one_thread_and_two(shape):
    matrix, results = encoded(framed(hidden(correlated(*shape, seed=6), 0.2, seed=7))), []
    for threads in (1, 2):
        with using(threads=threads):
            outcome, tables = run(matrix)
        redraw = pickle.loads(pickle.dumps(outcome.value.redraw))
        results.append((tables, redraw(np.random.default_rng(0), np.arange(shape[0]))))
    assert all(rows.equals(results[1][0][name]) for name, rows in results[0][0].items())
    assert np.array_equal(results[0][1], results[1][1])


@pytest.mark.parametrize(
    "rows",
    [
        [[1.0], [2.0]],
        [[1.0, 2.0], [2.0, 1.0]],
        [[1, 2], [2, np.nan], [np.nan, 5]],
        [[1, 2]] * 40 + [[3, 4], [3, np.nan]],
    ],
)
def test_the_smallest_and_flattest_tables_get_finite_fills(rows):
    outcome, tables = run(encoded(framed(np.array(rows, dtype=float))))
    assert np.isfinite(outcome.value.values).all()
    assert tables["imputed_cells"].height == np.isnan(rows).sum()
