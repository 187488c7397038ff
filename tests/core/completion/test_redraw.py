import numpy as np
import pytest

from screeline.core.completion.ensemble.candidates import Request
from screeline.core.completion.ensemble.learn import learn
from screeline.core.completion.ensemble.redraw import predictive_draws
from tests.core.completion.made_up import clustered, correlated, hidden


def redrawn(x, method="auto", rows=None):
    redraw = predictive_draws(x, learn(x, Request(method), 0), 0)
    return redraw(np.random.default_rng(0), np.arange(len(x)) if rows is None else rows)


@pytest.mark.parametrize(
    ("method", "shape"),
    [("auto", (3000, 6)), ("mean", (3000, 6)), ("hard", (3000, 6)), ("auto", (100, 40)), ("mean", (60, 1000))],
)
def test_redrawn_tables_have_the_spread_of_the_complete_one(method, shape):
    truth = correlated(*shape, seed=0, noise=1.0)
    x = hidden(truth, 0.25, seed=1)
    drawn = redrawn(x, method)
    assert np.array_equal(drawn[~np.isnan(x)], x[~np.isnan(x)])
    ours, true = (np.linalg.svd(table - table.mean(axis=0), compute_uv=False) ** 2 for table in (drawn, truth))
    assert [*ours[:2], ours[2:].sum()] == pytest.approx([*true[:2], true[2:].sum()], rel=0.05)


@pytest.mark.parametrize(("columns", "clusters"), [(2, 3), (2, 8), (5, 5)])
def test_draws_land_in_clusters_and_not_between_them(columns, clusters):
    truth, labels = clustered(600, columns, clusters, seed=2)
    centres = np.array([truth[labels == label].mean(axis=0) for label in range(clusters)])
    distances = ((redrawn(hidden(truth, 0.25, seed=3)) - centres[labels]) ** 2).mean(axis=1)
    assert distances.mean() == pytest.approx(1, abs=0.2)


def test_a_row_that_could_be_in_either_cluster_is_drawn_into_both_with_its_gaps_together():
    rng = np.random.default_rng(0)
    x = rng.normal(size=(400, 3)) + np.outer(np.resize([-8, 8], 400), [0, 1, 1])
    x[0] = [0, np.nan, np.nan]
    drawn = redrawn(x, rows=np.zeros(1000, np.int64))
    assert np.abs(drawn[:, 1:]).min() > 3
    assert np.array_equal(drawn[:, 1] > 0, drawn[:, 2] > 0)
    assert 0.35 < np.mean(drawn[:, 1] > 0) < 0.65


@pytest.mark.parametrize("shape", [(200, 10), (40, 300)])
def test_noise_gains_no_components(shape):
    tops = []
    for seed in range(4):
        truth = np.random.default_rng(seed).normal(size=shape)
        tables = redrawn(hidden(truth, 0.2, seed=100 + seed)), truth
        tops.append([np.linalg.eigvalsh(np.corrcoef(table.T))[-1] for table in tables])
    assert np.divide(*np.mean(tops, axis=0)) == pytest.approx(1, abs=0.05)
