import datetime

import numpy as np
import pandas as pd
import polars as pl
import pytest
import xlsxwriter

from screeline.errors import InputError
from tests.inputs.helpers import column, content, first_share, load, new_rows, notices, roles

X = [1.5, 7, 3, 9, 4, 2]
Y = [2.5, 1, 8, 3, 3, 6]
PETS = ["cat", "dog", "cat", "fish", "dog", "cat"]
HOMES = ["flat", "farm"] * 3


def frame(**columns):
    return pl.DataFrame(columns, strict=False)


def test_agreement_is_scored_in_order(misread):
    dataset = load(misread("likert_words"))
    scale = ["Strongly disagree", "Disagree", "Neutral", "Agree", "Strongly agree"]
    written = pl.read_csv(misread("likert_words"))[:, 1:6].to_numpy()
    assert np.array_equal(dataset.values[:, :5], np.vectorize(scale.index)(written) + 1)
    assert first_share(dataset.values[:, :5]) == pytest.approx(0.73, abs=0.01)


@pytest.mark.parametrize(
    ("words", "scores"),
    [
        (["Never", "Often", "Rarely", "Always", "Sometimes", "Don't know"], [1, 4, 2, 5, 3, None]),
        (["agree", "Agree", "STRONGLY AGREE", "Disagree", "Neither agree nor disagree", None], [4, 4, 5, 2, 3, None]),
        (["Somewhat satisfied", "Very dissatisfied", "Satisfied"] * 2, [4, 1, 5] * 2),
        (["1 - Very unlikely", "4 - Very likely", "3 - Likely"] * 2, [1, 4, 3] * 2),
    ],
)
def test_scales_are_known_in_their_usual_wordings(words, scores):
    assert column(load(frame(key=list("abcdef"), x=X, q=words)), "q") == scores


def test_grades_are_labels_unless_text_is_fitted():
    grades = ["low", "high", "medium"] * 2
    assert roles(load(frame(x=X, risk=grades)))["risk"] == "label"
    assert column(load(frame(x=X, risk=grades), categorical="all"), "risk") == [1, 3, 2] * 2


def test_an_order_may_be_given_or_come_with_the_type(tmp_path):
    levels, sizes = ["S", "M", "L", "XL"], ["L", "S", "XL", "S", "L", None]
    ordered = pd.DataFrame({"x": X, "size": pd.Categorical(sizes, levels, ordered=True)})
    ordered.to_parquet(tmp_path / "sizes.parquet")
    datasets = [
        load(frame(x=X, size=sizes), ordinal={"size": levels}),
        load(frame(x=X, size=pl.Series(sizes, dtype=pl.Enum(levels)))),
        load(ordered),
        load(tmp_path / "sizes.parquet"),
    ]
    assert [column(dataset, "size") for dataset in datasets] == [[3, 1, 4, 1, 3, None]] * 4
    with pytest.raises(InputError, match='"XL" is not among its levels'):
        load(frame(x=X, size=sizes), ordinal={"size": levels[:3]})


def test_levels_may_be_numbers_or_what_yaml_makes_of_no():
    table = frame(dose=[10, 50, 20, 10, 20, 50], again=["No", "Yes", "Maybe"] * 2)
    dataset = load(table, ordinal={"dose": [10, 20, 50], "again": [False, "Maybe", True]})
    assert content(dataset)["numeric"] == {"dose": [1, 3, 2, 1, 2, 3], "again": [1, 3, 2] * 2}


@pytest.mark.parametrize("name", ["smoker", "churn", "sex"])
@pytest.mark.parametrize("words", [("Yes", "No"), ("y", "n"), ("oui", "non")])
def test_yes_and_no_are_1_and_0(name, words):
    answers = [1, 0, 0, None, 1, 0]
    said = load(frame(x=X, pet=PETS, home=HOMES, **{name: [None if a is None else words[1 - a] for a in answers]}))
    counted = load(frame(x=X, pet=PETS, home=HOMES, **{name: answers}))
    assert roles(said) == roles(counted)
    assert content(said)["numeric"] == content(counted)["numeric"]


def test_lists_keep_their_meaning_for_yes_and_no():
    table = frame(x=X, y=Y, smoker=["yes", "no"] * 3, tissue=["T", "N"] * 3)
    assert roles(load(table))["tissue"] == "label"
    assert load(table, features=["x", "y"]).labels["smoker"][0] == "yes"
    assert load(table, labels="smoker").labels["smoker"][0] == "yes"
    assert load(table, categorical="smoker").categorical["smoker"][0] == "yes"


def test_text_is_fitted_where_it_outnumbers_the_numbers():
    table = frame(x=X, pet=PETS, home=HOMES, **{"class": ["e", "p"] * 3})
    assert (list(load(table).categorical), list(load(table).labels)) == (["pet", "home"], ["class"])
    assert "text_fitted" in notices(load(table))
    assert not load(table.with_columns(y=pl.Series(Y))).categorical
    assert not load(table, categorical=[]).categorical
    assert not load(table, features="x").categorical
    assert list(load(table, categorical="pet").categorical) == ["pet"]


def test_a_table_of_words_alone_is_read_with_or_without_a_header(saved):
    rows = "a,a,x\nb,a,y\na,b,x\nb,b,x\n"
    assert [len(load(saved(text)).ids) for text in (rows, "p,q,r\n" + rows)] == [4, 4]
    assert list(load(saved("p,q,r\n" + rows)).categorical) == ["p", "q", "r"]


def test_all_means_every_category_unless_a_column_has_that_name():
    table = frame(name=list("abcdef"), x=X, y=Y, pet=PETS, region=[1, 2, 3] * 2, home=HOMES)
    assert list(load(table, categorical="all", labels="home").categorical) == ["pet", "region"]
    assert list(load(table.rename({"home": "all"}), categorical="all").categorical) == ["all"]


def test_durations_are_seconds(misread):
    dataset = load(misread("durations"))
    assert dataset.values[0].tolist() == [55, 76, 34 * 60 + 25, 3600 + 13 * 60 + 38, 54 * 60 + 9]


@pytest.mark.parametrize(
    ("cells", "seconds"),
    [
        (["58:12", "1:02:46"], [3492, 3766]),
        (["10:15.5", "12:00.25"], [615.5, 720.25]),
        (["0 days 10:00:00", "1 days 00:00:01"], [36000, 86401]),
        (["1h 20m", "45m"], [4800, 2700]),
        ([datetime.timedelta(hours=10), datetime.timedelta(seconds=1.5)], [36000, 1.5]),
    ],
)
def test_durations_are_known_in_their_usual_forms(cells, seconds):
    assert column(load(frame(took=cells, x=X[:2])), "took") == seconds


def test_a_time_of_day_is_no_duration_unless_it_is_named():
    table = frame(x=X[:2], time=["09:30:00", "17:45:00"], start=["01:00", "02:30"], key=["a", "b"])
    assert load(table).numeric.to_list() == ["x"]
    assert column(load(table, features="time"), "time") == [34200, 63900]


def test_a_workbook_has_durations_too(tmp_path):
    with xlsxwriter.Workbook(tmp_path / "laps.xlsx") as book:
        sheet, hours = book.add_worksheet(), book.add_format({"num_format": "[h]:mm:ss"})
        sheet.write_column(0, 0, ["x", *X[:3]])
        sheet.write_column(0, 1, ["run", *(datetime.timedelta(seconds=s) for s in (2065, 0, 122425))], hours)
    assert column(load(tmp_path / "laps.xlsx"), "run") == [2065, 0, 122425]


def test_one_new_row_is_read_as_the_run_read_its_own():
    answers = ["Strongly disagree", "Neutral", "Agree"] * 2
    fitted = load(frame(x=X, q=answers, ok=["yes", "no"] * 3, lap=["0:10:00", "0:12:30", "0:09:00"] * 2))
    rows = new_rows({"x": ["<2"], "q": ["strongly agree"], "ok": ["No"], "lap": ["10:00:00"]}, fitted)
    assert content(rows)["numeric"] == {"x": [None], "q": [5], "ok": [0], "lap": [36000]}
    assert rows.censored.highest.tolist() == [2]
    rows = new_rows({"x": [1], "q": ["Meh"], "ok": [1], "lap": [600]}, fitted)
    assert content(rows)["numeric"] == {"x": [1], "q": [None], "ok": [1], "lap": [600]}
    assert '"Meh"' in notices(rows)["unseen_category"]


def test_a_slip_that_keeps_answers_from_being_scored_is_named():
    table = frame(x=X * 10, q=["Agre", *(["Agree", "Disagree", "Neutral"] * 20)[1:]])
    assert '"Agre"' in notices(load(table))["almost_ordered"]


def test_a_dataset_says_what_the_input_held_in_place_of_numbers():
    table = frame(
        x=X, ok=["Yes", "no"] * 3, on=[True, False] * 3, lap=["0:10:00", "0:12:30"] * 3, cost=["$1", "$2"] * 3
    )
    dataset = load(table)
    assert dataset.scales == {"ok": [("no", 0), ("Yes", 1)], "on": [(False, 0), (True, 1)]}
    assert dataset.converted == {"lap", "cost"}
