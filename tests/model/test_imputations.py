import numpy as np
import polars as pl
import pytest

from screeline import analyze, open_store
from screeline.core.runtime.threads import using
from screeline.errors import SpecError


@pytest.fixture(scope="module")
def survey():
    rng = np.random.default_rng(0)
    trait = rng.normal(size=300)
    answers = trait + 0.6 * rng.normal(size=(6, 300))
    columns = {
        "agree": (3 + answers[0]).round().clip(1, 5),
        "stars": (6 + 2 * answers[1]).round().clip(1, 10) / 2,
        "member": (answers[2] > 0.5).astype(float),
        "visits": np.exp(3 + answers[3]).round(),
        "spend": np.maximum(0, 40 * answers[4]),
    }
    frame = pl.DataFrame({name: np.where(rng.random(300) < 0.15, np.nan, v) for name, v in columns.items()})
    plan = pl.Series(np.where(answers[5] > 0, "gold", "basic")).scatter(np.arange(1, 300, 7), None)
    frame = frame.fill_nan(None).with_columns(plan=plan)
    return pl.concat([frame.clear(1), frame])  # a row with no values, which a run leaves out


def analysed(frame, **settings):
    roles = {"features": frame.columns, "categorical": ["plan"]}
    return analyze(frame, input=roles, stages=["pca"], log=["visits"], **settings)


def test_each_draw_is_a_value_that_its_column_can_take_and_observed_cells_never_change(survey):
    frames = analysed(survey).imputations(3)
    assert len(frames) == 3
    assert not frames[0].equals(frames[1])
    for frame in frames:
        assert frame.null_count().row(0) == (1,) * 6
        for name in survey.columns:
            observed = survey[name].is_not_null()
            assert frame[name].filter(observed).to_list() == survey[name].drop_nulls().to_list()
        for name in ("agree", "stars", "member", "plan"):
            assert set(frame[name]) == set(survey[name])
        assert (frame["visits"] % 1 == 0).all()
        assert frame["spend"].min() == 0


def test_stored_draws_equal_those_from_memory_and_from_the_store_whatever_their_number(survey, tmp_path):
    run = analysed(survey, impute={"draws": 2}, out=tmp_path)
    stored = open_store(tmp_path).run(run.run_id)
    with using(threads=1):
        frames = stored.imputations(5)
    assert all(a.equals(b) for a, b in zip(frames, analysed(survey).imputations(2), strict=False))
    draws = stored.table("imputed_draws")
    assert draws.height == 2 * stored.table("imputed_cells").height
    for draw, row, feature, value, category in draws.drop("run_id").iter_rows():
        assert frames[draw - 1][feature][int(row) - 1] == (category or value)


def test_draws_keep_to_the_users_bounds(survey):
    (frame,) = analysed(survey, impute={"bounds": {"visits": [9.5, 30.5]}}).imputations(1)
    drawn = frame["visits"].filter(survey["visits"].is_null())
    assert (drawn.min(), drawn.max()) == (10, 30)


def test_draws_keep_to_a_detection_limit_in_a_run_that_is_read_back(project, tmp_path):
    path = project / "tests/data/misread/below_detection_limit.csv"
    run_id = analyze(path, stages=["pca"], out=tmp_path).run_id
    run = open_store(tmp_path).run(run_id)
    below = pl.read_csv(path)["lead"] == "<1.34"
    drawn = np.concatenate([frame["lead"].filter(below) for frame in run.imputations(4)])
    assert 0 <= drawn.min() < drawn.max() <= 1.34
    assert np.mean(drawn == 1.34) < 0.05


def test_a_table_with_no_gaps_is_its_own_imputation_and_a_bad_count_is_refused(survey):
    run = analysed(survey.drop_nulls(), impute={"draws": 2})
    assert [frame.equals(run.completed()) for frame in run.imputations(2)] == [True, True]
    assert run.table("imputed_draws").is_empty()
    with pytest.raises(SpecError, match="number of imputations"):
        run.imputations(0)
