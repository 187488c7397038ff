import numpy as np
import polars as pl
import pytest

from screeline import inputs
from screeline.errors import InputError, SpecError
from tests.inputs.helpers import column, content, load, notices, roles

X = [1.5, 7, 3, 9, 4, 2]
COUNT = [1, 2, 3, 4, 5, 6]


def test_penguins_have_a_year_for_a_label_and_two_empty_birds(data):
    dataset = load(data / "penguins.csv")
    assert list(dataset.labels) == ["species", "island", "sex", "year"]
    assert dataset.labels["year"][0] == "2007"
    assert dataset.labels["sex"].null_count() == 11
    assert dataset.ids.filter(~dataset.included).to_list() == ["4", "272"]


@pytest.mark.parametrize(
    ("table", "expected"),
    [
        ({"x": X, "ID#": [9, 4, 7, 1, 3, 8]}, ["feature", "id"]),
        ({"CustomerID": [9, 4, 7, 1, 3, 8], "store_id": [1, 1, 2, 2, 3, 3], "x": X}, ["id", "label", "feature"]),
        ({"acid": [9, 4, 7, 1, 3, 8], "id_loss": X}, ["feature", "feature"]),
        ({"plot": COUNT, "x": X}, ["id", "feature"]),
        ({"x": X, "dose": COUNT}, ["feature", "feature"]),
        ({"dose": COUNT}, ["feature"]),
        ({"height": [58, 59, 60, 61, 62, 63], "x": X}, ["feature", "feature"]),
        ({"No.": COUNT, "name": list("abcdef"), "x": X}, ["dropped", "id", "feature"]),
        ({"": [0, 1, 2, 3, 4, 5], "name": list("abcdef"), "x": X}, ["dropped", "id", "feature"]),
        ({"weight": [1950, 2010, 1950, 2005, 1990, 2010], "YearBuilt": [1950, 2010] * 3}, ["feature", "label"]),
        ({"x": X, "when": [f"2020-01-0{day}" for day in COUNT]}, ["feature", "dropped"]),
        ({"x": X, "on": [20200100 + day for day in COUNT]}, ["feature", "dropped"]),
        ({"x": X, "said": [f"it was fine on day {day}" for day in COUNT]}, ["feature", "dropped"]),
        ({"x": X, "area": ["01", "02", "10"] * 2, "ok": [True, False] * 3}, ["feature", "label", "feature"]),
    ],
)
def test_roles_follow_names_and_values_in_frames_and_files(saved, table, expected):
    frame = pl.DataFrame(table, strict=False)
    assert list(roles(load(frame)).values()) == expected
    assert list(roles(load(saved(frame.write_csv()))).values()) == expected


def test_the_spec_wins_over_detection(saved):
    path = saved(
        "plot,year,group,kind,x\n1,2001,1.0,a,5\n2,2002,2.0,a,3\n3,2001,1.0,b,8\n4,2002,2.0,b,1\n5,2003,1.0,b,2\n"
    )
    dataset = load(path, features=["plot", "year"], labels="group")
    assert list(roles(dataset).values()) == ["feature", "feature", "label", "dropped", "dropped"]
    assert dataset.labels["group"].to_list() == ["1", "2", "1", "2", "1"]
    with pytest.raises(InputError, match=r'no column "gruop"\. Did you mean "group"'):
        load(path, labels="gruop")
    with pytest.raises(SpecError, match='"x"'):
        load(path, features="x", labels="x")


def test_text_features_alone_are_enough(saved):
    dataset = load(saved("pet,home\ncat,flat\ndog,NA\nNA,NA\ncat,farm\n"), categorical=["pet", "home"])
    assert dataset.values.shape == (4, 0)
    assert dataset.included.tolist() == [True, True, False, True]


def test_an_id_keeps_its_text(saved):
    ids = ["007", "7", "1e3", "12345678901234567891"]
    assert (
        load(saved("id,x\n" + "".join(f"{name},{x}\n" for name, x in zip(ids, X, strict=False)))).ids.to_list() == ids
    )


def test_na_is_namibia_among_codes_and_a_gap_among_words(saved):
    dataset = load(saved("iso,sex,x\nZA,male,1\nNA,NA,5\nBW,male,2\nAO,female,9\n"))
    assert dataset.ids[1] == "NA"
    assert dataset.labels["sex"][1] is None


def test_a_repeated_id_is_an_error_if_given_and_a_notice_if_detected(saved):
    path = saved("id,x\n7,1.5\n8,5\n7,2\n")
    with pytest.raises(InputError, match='"7" is repeated, in rows 1, 3'):
        load(path, id="id")
    assert "id_not_unique" in notices(load(path))
    assert load(path).numeric.to_list() == ["x"]


@pytest.mark.parametrize(("name", "dropped"), [("all_missing_column", "empty"), ("constant_where_observed", "flag")])
def test_empty_and_constant_columns_are_dropped_and_named(awkward, name, dropped):
    dataset = load(awkward(name))
    assert roles(dataset)[dropped] == "dropped"
    assert f'"{dropped}"' in dataset.notices[0].message


def test_tiny_values_do_vary(awkward):
    assert load(awkward("tiny_unit_column")).numeric.to_list() == ["a", "b", "mol_per_l"]


def test_a_column_that_varies_in_one_row_of_many_is_kept():
    x = np.zeros((300, 3))
    x[5, 0] = x[299, 1] = 1
    assert load(x).numeric.to_list() == ["1", "2"]


def test_empty_and_nearly_empty_rows_are_named(awkward):
    dataset = load(awkward("empty_and_nearly_empty_rows"))
    assert dataset.ids.filter(~dataset.included).to_list() == ["r04"]
    assert '"r04"' in notices(dataset)["empty_rows"]
    assert '"r07"' in notices(dataset)["nearly_empty_rows"]


def test_infinity_is_named_and_nan_is_a_gap(awkward):
    with pytest.raises(InputError, match=r'id "r4"\), column "b"'):
        load(awkward("nan_null_inf"))
    assert np.isnan(load(awkward("nan_null_inf"), missing="-inf").values).sum() == 3


def test_strays_never_make_a_label_but_may_be_excluded(saved):
    path = saved("x,dose\n1.5,1\n7,2\n3,0.1k\n9,1\n4,2\n")
    with pytest.raises(InputError, match=r'"0\.1k"'):
        load(path)
    assert load(path, exclude="dose").numeric.to_list() == ["x"]


def test_any_name_comes_back_unchanged_and_repeats_are_numbered(saved):
    names = ["a", "A", "*", "^a$", 'say "hi"', "w[kg]", "run_id", "feature", "a", "a_2"]
    header = ",".join('"' + name.replace('"', '""') + '"' for name in names)
    dataset = load(saved(f"{header}\n{'1.5,' * 9}1\n{'4,' * 9}7\n"))
    assert dataset.numeric.to_list() == [*names[:8], "a_3", "a_2"]
    assert '"a_3"' in notices(dataset)["repeated_names"]
    assert inputs.completed(dataset, dataset.values, {}).columns == dataset.numeric.to_list()


def test_completed_is_the_input_with_new_features(saved):
    dataset = load(saved("id,a,pet,flat,b\n01,1.5,cat,3,NA\n02,NA,NA,3,4\n03,2,dog,3,6\n"), categorical="pet")
    dataset.values[1, 0] = 9
    table = inputs.completed(dataset, dataset.values, {"pet": dataset.categorical["pet"].fill_null("cat")})
    assert table.rows() == [("01", 1.5, "cat", 3, None), ("02", 9, "cat", 3, 4), ("03", 2, "dog", 3, 6)]


@pytest.mark.parametrize(
    ("text", "ids"),
    [
        ("0,1,2\n1,0,4\n2,4,0\n", "123"),
        ("p,q,r\n0,1,2\n1,0,4\n2,4,0\n", "pqr"),
        (",p,q,r\np,0,1,2\nq,1,0,4\nr,2,4,0\n", "pqr"),
        ("p,0,1,2\nq,1,0,4\nr,2,4,0\n", "pqr"),
        ("0,1,2\n0,1,2\n1,0,4\n2,4,0\n", "012"),
        (",7,8,9\n7,0,1,2\n8,1,0,4\n9,2,4,0\n", "789"),
        ("site,7,8,9\n7,0,1,2\n8,1,0,4\n9,2,4,0\n", "789"),
    ],
)
def test_a_dissimilarity_matrix_reads_with_or_without_names(saved, text, ids):
    dataset = load(saved(text), dissimilarity=True)
    assert dataset.values.tolist() == [[0, 1, 2], [1, 0, 4], [2, 4, 0]]
    assert dataset.ids.to_list() == list(ids)


@pytest.mark.parametrize(
    ("matrix", "message"),
    [
        ([[0, 1], [1, 0], [2, 3]], "square"),
        ([[0, 1], [2, 0]], "symmetric"),
        ([[0, -1], [-1, 0]], "negative"),
        ([[1, 0.5], [0.5, 1]], "diagonal"),
        ([[0, np.nan, 2], [1, 0, 3], [2, 3, 0]], "missing"),
    ],
)
def test_what_is_no_dissimilarity_is_refused(matrix, message):
    with pytest.raises(InputError, match=message):
        load(np.array(matrix), dissimilarity=True)


def test_rounding_in_a_dissimilarity_is_forgiven():
    dataset = load(np.array([[-1e-16, 1], [1 + 1e-15, 1e-16]]), dissimilarity=True)
    assert column(dataset, "1") == column(dataset, "2")[::-1] == [0, 1 + 1e-15]


def test_labels_that_differ_by_case_are_reported_and_kept_apart():
    dataset = load({"x": X, "site": ["Dream", "dream", "Biscoe"] * 2})
    assert set(content(dataset)["labels"]["site"]) == {"Dream", "dream", "Biscoe"}
    assert '"Dream", "dream"' in notices(dataset)["similar_spellings"]
