import numpy as np
import pytest

from screeline import core
from screeline.core.completion.lowrank.alternating import suits_alternating
from screeline.core.completion.masks import PATTERNS, hide_in_pattern
from screeline.core.runtime.seeds import generator
from screeline.core.runtime.threads import using
from screeline.errors import InputError, SpecError
from tests.core.completion.lowrank_twins import naive_hard, standardised, with_gaps

TABLE = with_gaps(60, 6) * [1, 10, 100, 0.1, 1, 5]


def records(trials):
    """Each trial as text, which compares floats bit for bit, and NaN as equal."""
    return {repr(trial) for trial in zip(*(column.tolist() for column in vars(trials).values()), strict=True)}


def naive_scaling(x, scale):
    if scale == "robust":
        lower, median, upper = np.nanquantile(x, [0.25, 0.5, 0.75], axis=0)
        return median, upper - lower
    return (np.nanmean(x, axis=0), np.nanstd(x, axis=0)) if scale == "standard" else (0, 1)


@pytest.mark.parametrize("scale", ["standard", "robust", "none"])
@pytest.mark.parametrize("pattern", PATTERNS)
def test_each_trial_equals_hiding_then_scaling_then_filling(scale, pattern):
    trials = core.error_grid(TABLE, ["mean", "hard"], [1, 3], [0.1, 0.3], 2, scale, 5, pattern)
    origin, unit = naive_scaling(TABLE, scale)
    assert len(trials.mse) == 3 * 2 * 2
    for t in range(12):
        hidden = hide_in_pattern(TABLE, pattern, trials.fraction[t], generator(5, "grid", trials.repeat[t]))
        visible = np.where(hidden, np.nan, TABLE)
        center, spread = naive_scaling(visible, scale)
        if trials.method[t] == "mean":
            filled = np.broadcast_to(np.nanmean(visible, axis=0), TABLE.shape)
        else:
            filled, iterations, _ = naive_hard((visible - center) / spread, int(trials.rank[t]))
            filled = filled * spread + center
            assert (trials.iterations[t], trials.converged[t]) == (iterations, iterations < 100)
        fills, truth = (((table - origin) / unit)[hidden] for table in (filled, TABLE))
        assert trials.mse[t] == pytest.approx(np.mean((fills - truth) ** 2), rel=1e-8)
        assert trials.correlation[t] == pytest.approx(np.corrcoef(fills, truth)[0, 1], abs=1e-8)
        assert trials.n_hidden[t] == hidden.sum()


@pytest.mark.parametrize("method", ["soft", "regularized"])
@pytest.mark.parametrize("x", [with_gaps(80, 7), with_gaps(10, 60)], ids=["tall", "wide"])
def test_shrinking_methods_score_as_complete_does_at_the_recorded_penalty(method, x):
    trials = core.error_grid(x, [method], [3], [0.2], 1, "none")
    hidden = hide_in_pattern(x, "random", 0.2, generator(0, "grid", 1))
    filled = core.complete(np.where(hidden, np.nan, x), method, 3, float(trials.penalty[0])).filled
    assert trials.mse[0] == pytest.approx(np.mean((filled - x)[hidden] ** 2), rel=2e-3)


@pytest.mark.parametrize("scale", ["standard", "robust", "none"])
def test_indicators_are_weighted_by_their_visible_shares(scale):
    numbers, groups = TABLE[:, :2], np.array([0, 1, 2, 2, 2])
    x = np.hstack([numbers, np.eye(3)[np.minimum(np.arange(60) % 5, 2)]])

    def scaling(table):
        center, spread = (np.broadcast_to(part, 2) for part in naive_scaling(table[:, :2], scale))
        shares = np.nanmean(table[:, 2:], axis=0)
        return np.append(center, shares), np.append(spread, np.sqrt(shares))

    hidden = hide_in_pattern(x, "random", 0.2, generator(0, "grid", 1), groups)
    visible = np.where(hidden, np.nan, x)
    center, spread = scaling(visible)
    errors = (naive_hard((visible - center) / spread, 1)[0] * spread + center - x) / scaling(x)[1]
    trials = core.error_grid(x, ["hard"], [1], [0.2], 1, scale, groups=groups)
    assert trials.mse[0] == pytest.approx(np.mean(errors[hidden] ** 2))


def test_no_hidden_value_informs_the_penalty_or_the_fit():
    hidden = hide_in_pattern(TABLE, "random", 0.2, generator(0, "grid", 1))
    plain, spoilt = (core.error_grid(x, ["soft", "hard"], [2], [0.2], 1) for x in (TABLE, TABLE + 1e4 * hidden))
    np.testing.assert_array_equal(plain.penalty, spoilt.penalty)
    np.testing.assert_array_equal(plain.iterations, spoilt.iterations)


def test_a_given_penalty_is_for_soft_alone():
    trials = core.error_grid(TABLE, ["soft", "regularized", "hard"], [2], [0.2], 1, penalty=3.5)
    np.testing.assert_array_equal(trials.penalty, [3.5, 1, np.nan])


@pytest.mark.parametrize("pattern", PATTERNS)
@pytest.mark.parametrize("x", [TABLE, with_gaps(7000, 8)], ids=["whole", "sampled"])
def test_adding_a_method_rank_fraction_or_repeat_changes_no_other_trial(pattern, x):
    few = core.error_grid(x, ["soft", "hard"], [3], [0.2], 1, pattern=pattern, exact=False)
    many = core.error_grid(
        x, ["regularized", "hard", "mean", "soft"], [1, 3, 4], [0.3, 0.2], 2, pattern=pattern, exact=False
    )
    assert records(few) < records(many)


def test_mixture_and_auto_have_no_rank_beat_the_mean_and_change_with_nothing_else():
    trials = core.error_grid(TABLE, ["mean", "mixture", "auto"], [1, 2], [0.2], 2)
    mean, mixture, auto = trials.cells()["mse"]
    assert np.isnan(trials.rank).all()
    assert np.isnan([trials.iterations, trials.converged]).all(axis=0).tolist() == [False] * 2 + [True] * 4
    assert max(mixture, auto) < 0.7 * mean
    assert records(core.error_grid(TABLE, ["auto"], [3], [0.2], 1)) < records(trials)


def test_the_grid_is_the_same_on_one_thread_as_on_two_and_differs_by_seed_and_repeat():
    with using(threads=1):
        alone = core.error_grid(TABLE, repeats=2)
    assert records(alone) == records(core.error_grid(TABLE, repeats=2))
    assert len({*alone.mse, *core.error_grid(TABLE, repeats=2, seed=1).mse}) == 2 * len(alone.mse)


def test_boston_is_near_the_textbook_means_and_the_best_rank_falls_as_more_is_hidden(data):
    trials = core.error_grid(standardised(data / "boston.csv"), ["hard"], range(1, 6), [0.05, 0.3], 20, exact=False)
    light, heavy = trials.cells()["mse"].reshape(5, 2).T
    assert not trials.approximate.any()
    assert light[:3] == pytest.approx([0.567, 0.532, 0.496], abs=0.06)
    assert heavy[:3] == pytest.approx([0.626, 0.642, 0.726], abs=0.06)
    assert light.argmin() > heavy.argmin()
    assert min(*light[3:], *heavy[3:]) > 1


def test_cells_are_the_mean_and_standard_error_over_repeats():
    trials = core.error_grid(TABLE, ["mean", "hard"], [2, 4], [0.1, 0.2], 5)
    cells, errors = trials.cells(), trials.mse.reshape(6, 5)
    assert cells["method"].tolist() == ["mean"] * 2 + ["hard"] * 4
    np.testing.assert_allclose(cells["mse"], errors.mean(axis=1))
    np.testing.assert_allclose(cells["mse_se"], errors.std(axis=1, ddof=1) / np.sqrt(5))
    np.testing.assert_allclose(cells["converged_share"], trials.converged.reshape(6, 5).mean(axis=1))


@pytest.mark.parametrize("shape", [(30_000, 6), (20, 9000)])
def test_a_long_table_is_sampled_only_on_request_and_keeps_its_short_side(shape):
    x = with_gaps(*shape, fraction=0.05)
    sampled = core.error_grid(x, ["mean", "regularized"], [1, 3], [0.1], 3, exact=False)
    whole = core.error_grid(x, ["mean", "regularized"], [1, 3], [0.1], 3)
    assert sampled.approximate.all()
    assert sorted([sampled.n_rows[0], sampled.n_features[0]]) == [min(shape), 6000]
    assert (whole.n_rows[0], whole.n_features[0], whole.approximate[0]) == (*shape, False)
    assert sampled.cells()["mse"] == pytest.approx(whole.cells()["mse"], rel=0.06)


def test_a_sample_of_a_sparse_table_has_no_empty_column():
    x = with_gaps(60_000, 8, fraction=0.3)
    x[1:, :4] = np.nan
    x[0] = 1
    trials = core.error_grid(x, ["mean", "regularized"], [2], [0.2], 3, exact=False)
    assert np.isfinite(trials.mse).all()
    assert trials.n_features.min() == 4


def test_fewer_repeats_on_a_large_table_are_corrected_for_the_luck_of_their_masks():
    rng = np.random.default_rng(0)
    x = np.hstack([with_gaps(5000, 10, fraction=0.01), rng.random((5000, 30)) < 0.002])  # rare flags hold the error
    settings = ["mean", "regularized"], [2], [0.15, 0.2, 0.3]
    saved, whole = core.error_grid(x, *settings, exact=False), core.error_grid(x, *settings).cells()["mse"]
    assert saved.repeat.max() == 2
    plain = saved.mse.reshape(-1, 2).mean(axis=1)
    assert np.abs(saved.cells()["mse"] / whole - 1).max() < 0.02 < np.abs(plain / whole - 1).max()


@pytest.mark.parametrize(("shape", "fraction"), [((300, 70), 0.05), ((70, 300), 0.05), ((400, 60), 0.7)])
def test_alternating_regressions_reach_the_fixed_point_of_the_plain_iteration(shape, fraction):
    x = with_gaps(*shape, fraction=fraction)
    assert suits_alternating(x, 4)
    trials = core.error_grid(x, ["regularized"], [1, 3, 4], [0.2], 1, "none")
    hidden = hide_in_pattern(x, "random", 0.2, generator(0, "grid", 1))
    fills = [core.complete(np.where(hidden, np.nan, x), "regularized", rank).filled for rank in (1, 3, 4)]
    assert trials.mse == pytest.approx([np.mean((filled - x)[hidden] ** 2) for filled in fills], rel=0.02)


def test_the_default_grid_of_a_sparse_table_finds_its_rank_and_beats_column_means():
    cells = core.error_grid(with_gaps(700, 200, fraction=0.8), None, range(1, 6), [0.2], exact=False).cells()
    assert cells["method"].tolist() == ["mean", *["regularized"] * 5, "auto"]
    assert cells["rank"][cells["mse"][:-1].argmin()] == 3
    assert max(cells["mse"][3], cells["mse"][-1]) < 0.25 * cells["mse"][0]


def test_a_constant_table_has_no_error_and_no_correlation():
    trials = core.error_grid(np.full((8, 3), 7.0), ["mean", "hard", "soft", "regularized"], repeats=2)
    assert not trials.mse.any()
    assert np.isnan(trials.correlation).all()


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"methods": ["forest"]}, "forest"),
        ({"methods": []}, "at least one"),
        ({"ranks": [6, 7]}, "at most 5"),
        ({"ranks": [0]}, "rank"),
        ({"fractions": [1.0]}, "between 0 and 1"),
        ({"fractions": [np.nan]}, "between 0 and 1"),
        ({"repeats": 0}, "repeats"),
        ({"repeats": 10**9}, "too much work"),
        ({"repeats": 5000, "fractions": np.linspace(0.1, 0.5, 40)}, "too much work"),
        ({"scale": "log"}, "scale"),
        ({"pattern": "stripes"}, "pattern"),
        ({"penalty": -1}, "penalty"),
        ({"groups": [0, 1]}, "groups"),
    ],
)
def test_bad_settings_are_refused(settings, message):
    with pytest.raises(SpecError, match=message):
        core.error_grid(TABLE, **settings)


@pytest.mark.parametrize(
    ("x", "message"),
    [
        ([[1, np.nan], [2, np.nan]], "no observed value"),
        ([[1, np.inf], [2, 3]], "inf"),
        ([[1], [2], [3]], "no cell to hide"),
        ([[1, np.nan], [np.nan, 2]], "no cell to hide"),
        (TABLE * 1e200, "too large"),
    ],
)
def test_bad_tables_are_refused(x, message):
    with pytest.raises(InputError, match=message):
        core.error_grid(x, scale="none", repeats=1)
