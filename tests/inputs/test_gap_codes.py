import numpy as np
import polars as pl
import pytest

from screeline.errors import InputError
from tests.inputs.helpers import column, content, first_share, gaps, load, new_rows, notices

ITEMS = ["q1", "q2", "q3", "q4", "q5"]
RNG = np.random.default_rng(0)
SCALE = RNG.integers(1, 6, 200)
AGES = RNG.integers(18, 71, 200)
AMOUNTS = RNG.lognormal(5, 1, 200).round()
NOISE = RNG.normal(size=200)


def beside_noise(values, *extras):
    values = np.array(values, float)
    values[: len(extras)] = extras
    return pl.DataFrame({"v": values, "noise": NOISE})


def test_99_on_a_five_point_scale_is_a_gap(misread):
    dataset = load(misread("likert_code_99"))
    assert gaps(dataset) == 24
    assert "99" in notices(dataset)["gap_codes"]
    assert first_share(dataset.values) == pytest.approx(0.72, abs=0.02)


def test_a_real_99_stays_beside_the_code(misread):
    dataset = load(misread("code_99_and_real_99"))
    assert (gaps(dataset), column(dataset, "score_pct").count(99)) == (24, 6)
    assert content(load(misread("code_99_and_real_99"), missing={q: [99] for q in ITEMS})) == content(dataset)


@pytest.mark.parametrize("settings", [{"missing": []}, {"missing": {q: [] for q in ITEMS}}])
def test_the_spec_can_keep_a_code_as_a_value(misread, settings):
    dataset = load(misread("likert_code_99"), **settings)
    assert (gaps(dataset), dataset.notices) == (0, ())


@pytest.mark.parametrize("settings", [{"missing": ["n/d"]}, {"types": dict.fromkeys(ITEMS, "number")}])
def test_a_list_of_gaps_and_a_pinned_column_are_taken_at_their_word(misread, settings):
    dataset = load(misread("likert_code_99"), **settings)
    assert gaps(dataset) == 0
    assert "gap_codes_kept" in notices(dataset)


@pytest.mark.parametrize(
    ("values", "codes"),
    [
        (SCALE, [98, 99, 99, 97]),
        (SCALE % 2, [9, 9, 9]),
        (AGES, [999, 999]),
        (AMOUNTS, [-99, -99]),
        (AMOUNTS, [-9999]),
        (NOISE * 10, [-999.9, -999.9]),
        (NOISE * 10, [-200] * 5),
        (NOISE + 20, [99.9] * 3),
        (NOISE, [np.float32(-999.9)] * 3),
        (NOISE, [9.96921e36] * 3),
    ],
)
def test_codes_far_from_the_rest_are_gaps(values, codes):
    assert column(load(beside_noise(values, *codes)), "v") == [None] * len(codes) + list(values[len(codes) :])


@pytest.mark.parametrize(
    ("values", "extras"),
    [
        (NOISE + 120, [0] * 30),
        (np.minimum(AMOUNTS, 999), [999] * 9),
        ((AMOUNTS / AMOUNTS.max() * 41_000).round(), [99999] * 5),
        (SCALE, [99]),
        (SCALE, [100] * 5),
        (NOISE, [-38, -38, -38]),
        (SCALE % 3 - 1, []),
        (np.array([-2, -1, 1, 2])[SCALE % 4], []),
        (np.array([9, 19, 29, 49, 99])[SCALE % 5], []),
        (np.array([0, 1, 3, 9])[SCALE % 4], []),
        (AMOUNTS, [-1] * 20),
    ],
)
def test_zeros_caps_and_true_extremes_stay_data(values, extras):
    assert gaps(load(beside_noise(values, *extras))) == 0


def test_no_column_of_a_wide_table_of_counts_ends_on_a_code():
    rng = np.random.default_rng(1)
    counts = rng.negative_binomial(0.1, 1 / (1 + rng.lognormal(0.5, 1, 3000)), (60, 3000))
    assert gaps(load(counts)) == 0


def test_a_value_that_could_be_either_stops_the_run_until_the_spec_says_which():
    table = beside_noise(AGES, *[99] * 6)
    with pytest.raises(InputError, match=r'"v": 6 cells hold 99, and the others lie from 18 to 70(?s:.*)"v": \[99\]'):
        load(table)
    assert (gaps(load(table, missing={"v": [99]})), gaps(load(table, missing={"v": []}))) == (6, 0)


def test_a_code_that_one_column_shows_clearly_settles_the_others():
    table = beside_noise(NOISE * 300 + 1200, -200, -200).with_columns(co=beside_noise(NOISE + 5, -200, -200)["v"])
    assert gaps(load(table)) == 4


def test_new_rows_get_the_codes_of_the_run_and_no_others():
    fitted = load(beside_noise(SCALE, 99, 99).with_columns(w=SCALE, age=AGES))
    rows = new_rows({"v": [99, 2], "w": [99, 3], "age": [99, 40], "noise": [-999, -999]}, fitted)
    assert content(rows)["numeric"] == {"v": [None, 2], "noise": [-999, -999], "w": [None, 3], "age": [99, 40]}


def test_gaps_by_column_may_be_words_and_must_name_a_column(saved):
    path = saved("a,b,kind\n1.5,7,x\nlost,3,x\n3,7.0,lost\n2,1,lost\n")
    dataset = load(path, missing={"a": "lost", "b": 7})
    assert content(dataset)["numeric"] == {"a": [1.5, None, 3, 2], "b": [None, 3, None, 1]}
    assert not dataset.labels["kind"].has_nulls()
    with pytest.raises(InputError, match='no column "c"'):
        load(path, missing={"a": "lost", "c": 7})


def test_the_gaps_of_stata_and_eurostat_are_known(misread):
    assert (gaps(stata := load(misread("stata_extended_missing"))), len(stata.numeric)) == (6, 3)
    flagged = load(misread("statistics_flags"))
    assert (flagged.values.shape, gaps(flagged), column(flagged, "2024")[0]) == ((20, 6), 2, 6.8)
    assert "flags_removed" in notices(flagged)


def test_a_limit_is_a_gap_that_remembers_it(saved):
    dataset = load(saved("a;b\n<0,5;-1,5\n2,5;< 2\n>90;3\n4;1\n"))
    assert content(dataset)["numeric"] == {"a": [None, 2.5, None, 4], "b": [-1.5, None, 3, 1]}
    cells = dataset.censored
    assert list(zip(cells.rows, cells.columns, cells.lowest, cells.highest, strict=True)) == [
        (0, 0, 0, 0.5),
        (2, 0, 90, np.inf),
        (1, 1, -np.inf, 2),
    ]


def test_ten_or_more_is_a_limit_too(saved):
    assert load(saved("a,hours\n1.5,7\n2,10+\n7,8\n")).censored.lowest.tolist() == [10]


def test_limits_with_no_plain_number_are_groups_and_a_listed_limit_is_a_plain_gap(saved):
    path = saved("a,b,income\n1.5,<1,<=50\n2,3,>50\n7,4,>50\n3,<1,<=50\n")
    assert list(load(path).labels) == ["income"]
    assert load(path, missing="<1").censored is None
