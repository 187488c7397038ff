import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.random import default_rng

from screeline.core.completion.masks import PATTERNS, hide, hide_in_pattern

TABLE = default_rng(0).normal(size=(2000, 8))


@given(
    n=st.integers(1, 30),
    p=st.integers(1, 12),
    gaps=st.floats(0, 0.8),
    pattern=st.sampled_from(PATTERNS),
    seed=st.integers(0, 999),
)
def test_masks_are_nested_and_never_empty_a_row_or_column(n, p, gaps, pattern, seed):
    rng = default_rng(seed)
    observed = rng.random((n, p)) >= gaps
    observed[rng.integers(n, size=p), range(p)] = True
    x = np.where(observed, rng.normal(size=(n, p)), np.nan)
    few, some, most = (hide_in_pattern(x, pattern, fraction, default_rng(seed)) for fraction in (0.1, 0.4, 0.99))
    assert (few <= some).all()
    assert (some <= most).all()
    assert (most <= observed).all()
    for axis in (0, 1):
        np.testing.assert_array_equal((observed & ~most).any(axis=axis), observed.any(axis=axis))


@pytest.mark.parametrize("pattern", [pattern for pattern in PATTERNS if pattern != "own"])
def test_the_fraction_is_a_share_of_the_observed_cells(pattern):
    x = TABLE.copy()
    x[:1000, :2] = np.nan
    assert hide_in_pattern(x, pattern, 0.29, default_rng(1)).sum() == 4060


def test_a_tiny_fraction_still_hides_a_cell():
    assert hide(np.ones((3, 3), bool), 0.01, default_rng(0)).sum() == 1


def test_random_masks_favour_no_cell():
    share = np.mean([hide(np.ones((6, 4), bool), 0.25, default_rng(seed)) for seed in range(2000)], axis=0)
    assert share == pytest.approx(0.25, abs=0.04)


@pytest.mark.parametrize("pattern", [pattern for pattern in PATTERNS if pattern != "own"])
def test_the_indicators_of_a_text_column_hide_together_and_count_once(pattern):
    hidden = hide_in_pattern(TABLE[:, :6], pattern, 0.5, default_rng(4), groups=np.array([0, 1, 2, 2, 2, 5]))
    assert (hidden[:, 2:5] == hidden[:, [2]]).all()
    assert hidden[:, [0, 1, 2, 5]].sum() == 4000
    assert not hidden.all(axis=1).any()


def test_value_pattern_hides_high_values():
    assert TABLE[hide_in_pattern(TABLE, "value", 0.2, default_rng(0))].mean() > 0.4


def test_column_pattern_depends_on_one_visible_column_and_not_on_the_hidden_values():
    hidden = hide_in_pattern(TABLE, "column", 0.2, default_rng(0))
    (cause,) = np.flatnonzero(~hidden.any(axis=0))
    assert TABLE[np.nonzero(hidden)[0], cause].mean() > 0.4
    assert abs(TABLE[hidden].mean()) < 0.06


def test_blocks_pattern_hides_long_runs_of_rows():
    hidden = hide_in_pattern(TABLE, "blocks", 0.2, default_rng(0))
    assert (hidden[1:] & hidden[:-1]).sum() > 0.95 * hidden.sum()


def test_own_pattern_hides_whole_sections_in_rows_like_those_that_skipped_them():
    x, skipped = TABLE.copy(), default_rng(1).random(2000) < 0.4 * (TABLE[:, 0] > 0)
    x[skipped, 5:] = np.nan
    hidden = hide_in_pattern(x, "own", 0.1, default_rng(2), groups=np.array([0, 1, 2, 3, 4, 5, 6, 6]))
    assert not hidden[:, :5].any()
    assert (hidden[:, 5:] == hidden[:, [5]]).all()
    assert hidden[:, 5].sum() == pytest.approx(0.1 * (~skipped).sum(), abs=1)
    assert TABLE[hidden[:, 5], 0].mean() > 0.4


def test_own_pattern_hides_scattered_cells_in_proportion_to_each_columns_gaps():
    x = np.where(default_rng(1).random(TABLE.shape) < [0.3, 0.1, 0.1, 0.1, 0, 0, 0, 0], np.nan, TABLE)
    hidden = hide_in_pattern(x, "own", 0.1, default_rng(2))
    shares = hidden.sum(axis=0) / (~np.isnan(x)).sum(axis=0)
    assert shares[0] / shares[1:4].mean() == pytest.approx(3, abs=0.6)
    assert not shares[4:].any()
