import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy.cluster.hierarchy import linkage
from scipy.spatial.distance import squareform

from tests.inputs.helpers import gaps, load, notices, roles

RNG = np.random.default_rng(0)
N = 120


def whole(low, high):
    return RNG.integers(low, high + 1, N)


def role_of(name, values):
    return roles(load({"key": [f"k{at}" for at in range(N)], "mass": RNG.normal(size=N), name: values}))[name]


@pytest.mark.parametrize(
    ("name", "values", "role"),
    [
        ("schoolid", whole(1000, 9000), "dropped"),
        ("invoice_line_no", whole(1, 900), "dropped"),
        ("Month", whole(5, 9), "label"),
        ("day_of_week", whole(0, 6), "label"),
        ("pickup_hour", whole(0, 23), "label"),
        ("year", whole(81, 87), "label"),
        ("yearborn", whole(1950, 1960), "label"),
        ("created_at", whole(1_600_000_000, 1_700_000_000), "dropped"),
        ("hired", whole(40_000, 45_000) + 0.5, "dropped"),
        ("Region", whole(1, 3), "label"),
        ("Churn", whole(0, 1), "label"),
        ("class", whole(1, 3), "label"),
        ("t", np.arange(N) + 1, "dropped"),
        ("Wafer", np.repeat(np.arange(10) + 1, 12), "label"),
    ],
)
def test_ids_codes_dates_and_outcomes_are_not_fitted(name, values, role):
    assert role_of(name, values) == role


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("Years", whole(1, 30)),
        ("Days", whole(1, 31)),
        ("hours_per_week", whole(1, 50)),
        ("cigsPerDay", whole(0, 40)),
        ("day_calls", whole(1, 31)),
        ("month", whole(1, 60)),
        ("school", whole(8, 18)),
        ("family", RNG.geometric(0.4, N)),
        ("site", RNG.poisson(0.3, N)),
        ("lipid", whole(100, 300)),
        ("paid", whole(100, 300)),
        ("yearly_bonus", whole(1000, 2100)),
        ("salary", whole(40_000, 45_000)),
        ("response", RNG.normal(size=N)),
        ("target", whole(25, 346)),
        ("number_of_region", whole(1, 4)),
        ("dose", np.repeat(np.arange(4) + 1, 30)),
        ("age", np.arange(N)),
    ],
)
def test_a_name_or_a_pattern_alone_does_not_unmake_a_measurement(name, values):
    assert role_of(name, values) == "feature"


def test_ids_and_parts_of_dates_leave_the_measurements(misread, data):
    dataset = load(misread("ids_and_date_parts_fitted"))
    assert (dataset.numeric.to_list(), dataset.id_column) == (["height", "width", "mass"], "idno")
    assert '"Month"' in notices(dataset)["not_measurements"]
    assert roles(load(misread("date_serial")))["joined"] == "dropped"
    assert load(data / "airquality.csv").numeric.to_list() == ["Ozone", "Solar.R", "Wind", "Temp"]


def test_names_in_the_midst_of_a_wide_table_are_not_judged():
    names = [f"g{at}" for at in range(900)]
    names[450], names[-1] = "day", "class"
    dataset = load(pl.DataFrame(RNG.integers(1, 5, (30, 900)), schema=names))
    assert (roles(dataset)["day"], roles(dataset)["class"]) == ("feature", "label")


def test_numbers_that_stand_for_the_words_of_another_column_are_codes():
    code = whole(0, 2)
    makes, ratings = (np.array(words)[code] for words in (["Audi", "Fiat", "Kia"], ["poor", "fair", "good"]))
    assert roles(load({"mass": RNG.normal(size=N), "make": makes, "car": code}))["car"] == "label"
    assert roles(load({"mass": RNG.normal(size=N), "verdict": ratings, "car": code}))["car"] == "feature"


def test_a_list_of_features_wins_over_every_rule(data):
    assert load(data / "airquality.csv", features=["Wind", "Month", "Day"]).values.shape == (153, 3)


def test_a_unique_name_beats_a_counter(misread):
    assert load(misread("rownames_beats_name")).id_column == "state"


def test_options_chosen_together_are_no_decimals(misread, saved):
    assert load(misread("multi_select_codes")).numeric.to_list() == ["q1", "q2", "q3"]
    assert load(saved("x;half\n7;1,5\n3;2,5\n9;5\n4;3,5\n")).numeric.to_list() == ["x", "half"]


def test_a_code_with_a_letter_among_numbers_is_no_stray(saved):
    assert roles(load(saved("x,family\n1.5,1\n2,1\n7,2\n3,2\n4,2A\n9,2A\n")))["family"] == "label"


@pytest.mark.parametrize("name", ["distance_matrix_no_flag", "distance_lower_triangle"])
def test_a_symmetric_matrix_with_a_zero_diagonal_is_a_dissimilarity(misread, name):
    dataset = load(misread(name))
    assert dataset.dissimilarity
    assert dataset.detected == {"input.dissimilarity": True}
    assert "dissimilarity_detected" in notices(dataset)
    assert linkage(squareform(dataset.values), "complete")[:, 2].tolist() == [44, 55, 56, 123, 149, 273, 352]
    assert not load(misread(name), dissimilarity=False).dissimilarity


def test_other_square_tables_are_not():
    x = RNG.uniform(1, 2, (6, 6))
    assert not load(x * (1 - np.eye(6))).dissimilarity
    assert not load(np.corrcoef(x)).dissimilarity


def test_every_level_of_an_index_is_id(tmp_path):
    index = pd.MultiIndex.from_product([[7, 9], [2.5, 5, 10]], names=["farm", "depth"])
    frame = pd.DataFrame({"a": [1.5, 2, 7, 3, 1, 4], "b": [5, 1, 4, 4, 9, 2]}, index=index)
    frame.to_parquet(tmp_path / "soil.parquet")
    for table in (frame, tmp_path / "soil.parquet"):
        dataset = load(table)
        assert dataset.numeric.to_list() == ["a", "b"]
        assert roles(dataset)["farm"] == roles(dataset)["depth"] == "id"
        assert dataset.ids[1] == "7 5.0"
    assert load(frame, features=["depth", "a"]).values[:3, 0].tolist() == [2.5, 5, 10]


@pytest.mark.parametrize(
    ("name", "rows", "numeric", "text", "missing", "labels"),
    [
        ("marketing_campaign.csv", 2240, 21, 0, 24, {"Response"}),
        ("wholesale.csv", 440, 6, 0, 0, {"Channel", "Region"}),
        ("data_MCA_Tea.csv", 300, 1, 35, 0, set()),
        ("diabetesUCI.csv", 768, 8, 0, 0, {"Outcome"}),
        ("seeds_dataset.txt", 210, 7, 0, 0, {"8"}),
        ("SAQ.sav", 2571, 23, 0, 0, set()),
    ],
)
def test_real_files_are_fitted_on_their_measurements(reference, name, rows, numeric, text, missing, labels):
    dataset = load(reference / "inputs" / "real" / name)
    assert (dataset.values.shape, len(dataset.categorical), gaps(dataset)) == ((rows, numeric), text, missing)
    assert labels <= dataset.labels.keys()


def test_a_pinned_label_of_numbers_is_the_same_label():
    table = pl.DataFrame({"x": RNG.normal(size=N), "month": whole(1, 12)})
    assert load(table).labels["month"].equals(load(table, labels="month").labels["month"])


def test_an_outcome_of_truths_is_labelled_true_and_false():
    assert set(load({"x": RNG.normal(size=N), "churn": whole(0, 1) > 0}).labels["churn"]) == {"true", "false"}
