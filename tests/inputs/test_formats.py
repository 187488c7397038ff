import datetime
import gzip
import hashlib
import io
import sys

import duckdb
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import xlsxwriter

from screeline import inputs
from screeline.errors import InputError, QueryError
from screeline.inputs import limits
from screeline.schemas.spec.input import InputSpec
from tests.inputs.helpers import column, content, load, notices, roles


@pytest.fixture
def penguins(data):
    return pl.read_csv(data / "penguins.csv", null_values="NA")


@pytest.mark.parametrize("writer", ["parquet", "ipc", "ipc_stream", "ndjson", "json", "excel"])
def test_each_format_gives_what_the_csv_gives(data, penguins, tmp_path, writer):
    path = tmp_path / "penguins [1].bin"
    with path.open("wb") as file:
        getattr(penguins, f"write_{writer}")(file)
    assert content(load(path)) == content(load(data / "penguins.csv"))


@pytest.mark.parametrize(
    "convert", [pl.DataFrame.clone, pl.DataFrame.lazy, pl.DataFrame.to_pandas, pl.DataFrame.to_arrow]
)
def test_each_kind_of_frame_gives_what_the_csv_gives(data, penguins, convert):
    assert content(load(convert(penguins))) == content(load(data / "penguins.csv"))


def test_digest_follows_the_bytes_of_a_file_and_the_content_of_a_frame(data, penguins):
    def digest(table):
        return inputs.read(table, InputSpec()).sha256

    assert digest(data / "penguins.csv") == hashlib.sha256((data / "penguins.csv").read_bytes()).hexdigest()
    assert digest(penguins) == digest(penguins.to_pandas()) != digest(penguins.reverse())
    assert digest(penguins) != digest(penguins.with_columns(pl.col("sex").reverse()))


def test_standard_input_is_read(data, monkeypatch):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO((data / "usarrests.csv").read_bytes())))
    assert load(None, path="-").values.shape == (50, 4)


def test_a_database_is_queried_and_never_changed(data, penguins, tmp_path):
    path = tmp_path / "birds.duckdb"
    with duckdb.connect(path) as database:
        database.execute("create table birds as from penguins")
    with pytest.raises(QueryError):
        load(path, query="delete from birds")
    assert content(load(path)) == content(load(data / "penguins.csv"))
    assert len(load(path, query="from birds where species = 'Gentoo'").ids) == 124


def test_a_pandas_index_is_the_id_if_it_means_anything(tmp_path):
    frame = pd.DataFrame({"a": [1.5, 2, 7], "b": pd.array([3, None, 1], "Int64")})
    assert load(frame).id_column is None
    frame.index = pd.Index([30, 10, 25], name="plot")
    frame.to_parquet(tmp_path / "plots.parquet")
    for table in (frame, pa.table(frame), tmp_path / "plots.parquet"):
        dataset = load(table)
        assert (dataset.id_column, dataset.ids.to_list()) == ("plot", ["30", "10", "25"])
        assert column(dataset, "b") == [3, None, 1]


def test_typed_columns_keep_their_meaning():
    frame = pl.DataFrame(
        {
            "user_id": [2**60 + 1, 2**60 + 2, 2**60 + 3],
            "ok": [True, None, False],
            "price": pl.Series(["1.10", "2.25", "3"]).cast(pl.Decimal(9, 2)),
            "day": [datetime.date(2020, 1, day) for day in (1, 2, 3)],
            "tags": [[1], [2], []],
            "nothing": [None] * 3,
        }
    )
    dataset = load(frame)
    assert dataset.ids[0] == str(2**60 + 1)
    assert content(dataset)["numeric"] == {"ok": [1, None, 0], "price": [1.1, 2.25, 3]}


def test_a_stray_cell_in_a_pandas_column_is_named():
    with pytest.raises(InputError, match='"12k"'):
        load(pd.DataFrame({"a": [1.5, "12k", 3, None], "b": [1, 5, 2, 7]}))


def test_every_column_of_an_array_is_a_feature_and_the_array_is_not_shared():
    x = np.column_stack([np.arange(1.0, 31), np.arange(30.0) % 4])
    dataset = load(x)
    assert np.array_equal(dataset.values, x)
    assert not np.shares_memory(dataset.values, x)
    assert np.array_equal(load(x.T, transpose=True).values, x)


@pytest.mark.parametrize("bad", [np.arange(4), np.ones((3, 2), complex), [[1, 2], [3]], 7, pl.DataFrame()])
def test_what_is_not_a_table_is_refused(bad):
    with pytest.raises(InputError):
        load(bad)


def test_a_workbook_gives_exact_values_from_the_sheet_with_the_table(tmp_path):
    with xlsxwriter.Workbook(tmp_path / "book.xlsx") as book:
        book.add_worksheet("Notes").write_row(0, 0, ["Version", 2])
        sheet = book.add_worksheet("Data")
        sheet.write(0, 0, "Results")
        rows = [["id", "tiny", "b"], ["007", 1.25e-17, 1.234], ["008", 3e-17, 2.5], ["009", 7e-17]]
        for at, row in enumerate(rows, 2):
            sheet.write_row(at, 1, row)
        sheet.write_formula(5, 3, "=1/0", None, "#DIV/0!")
    dataset = load(tmp_path / "book.xlsx")
    assert dataset.ids.to_list() == ["007", "008", "009"]
    assert content(dataset)["numeric"] == {"tiny": [1.25e-17, 3e-17, 7e-17], "b": [1.234, 2.5, None]}
    with pytest.raises(InputError, match='"Notes", "Data"'):
        load(tmp_path / "book.xlsx", sheet="data 2")


def test_features_in_rows_are_transposed_with_their_names_and_labels(saved):
    text = "gene,s1,s2,s3,s4\ntissue,lung,lung,skin,skin\ng1,1.5,2,3,9\ng2,4,NA,6,1\n"
    for table in (saved(text), pl.read_csv(text.encode())):
        dataset = load(table, transpose=True)
        assert dataset.ids.to_list() == ["s1", "s2", "s3", "s4"]
        assert content(dataset)["numeric"] == {"g1": [1.5, 2, 3, 9], "g2": [4, None, 6, 1]}
        assert roles(dataset)["tissue"] == "label"


@pytest.mark.parametrize(
    ("labels", "expected", "codes"),
    [
        ("kind,id\nB,r3\nA,r1\nC,r9\n", ["A", None, "B"], {"rows_without_labels", "labels_without_rows"}),
        ("r3,2\nr2,1\nr1,1\n", ["1", "1", "2"], set()),
        ("kind\nA\nA\nB\n", ["A", "A", "B"], set()),
    ],
)
def test_labels_are_joined_by_id_and_strangers_reported(saved, labels, expected, codes):
    dataset = load(saved("id,a\nr1,1.5\nr2,7\nr3,2\n"), labels_file=saved(labels, "labels.csv"))
    assert list(content(dataset)["labels"].values()) == [expected]
    assert notices(dataset).keys() == codes


@pytest.mark.parametrize(
    ("text", "message"),
    [("", "is empty"), ("a,b\n", "no rows"), ("a,b\n1,2\n", "at least 2"), ("a\nx\ny\n", "no numeric")],
)
def test_too_little_data_is_refused(saved, text, message):
    with pytest.raises(InputError, match=message):
        load(saved(text))


def test_a_missing_file_and_a_folder_are_refused(tmp_path):
    with pytest.raises(InputError, match="no such file"):
        load(tmp_path / "absent.csv")
    with pytest.raises(InputError, match="directory"):
        load(tmp_path)


def test_inputs_past_the_limits_are_refused(saved, tmp_path, monkeypatch):
    with pytest.raises(InputError, match="250,000"):
        load(saved("1," * 300_000 + "1\n"))
    with pytest.raises(InputError, match="500,000,000 cells"):
        load(np.broadcast_to(1.0, (100_000, 100_000)))
    with xlsxwriter.Workbook(tmp_path / "far.xlsx") as book:
        sheet = book.add_worksheet()
        sheet.write("A1", 1)
        sheet.write("XFD1048576", 1)
    with pytest.raises(InputError, match="500,000,000 cells"):
        load(tmp_path / "far.xlsx")
    monkeypatch.setattr(limits, "ANY_EXPANSION", 1000)
    with pytest.raises(InputError, match="expands"):
        load(saved(gzip.compress(b"0,0\n" * 500_000)))
    monkeypatch.setattr("screeline.core.runtime.memory.free_memory", lambda: 1000)
    with pytest.raises(InputError, match="memory"):
        load(np.eye(100))


def test_categories_and_an_index_are_not_fitted_on_unless_named():
    frame = pd.DataFrame({"x": [1.5, 2, 7], "group": pd.Categorical([1, 2, 1])}, index=pd.Index([9, 4, 6], name="age"))
    assert list(roles(load(frame)).values()) == ["id", "feature", "label"]
    assert content(load(frame, features=["age", "group"]))["numeric"] == {"age": [9, 4, 6], "group": [1, 2, 1]}
