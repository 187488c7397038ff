"""What must not be stored, altered or let through."""

import csv
import os

import numpy as np
import pandas as pd
import polars as pl
import pytest
from pandera.config import ValidationDepth, config_context

from screeline import inputs
from screeline.errors import InputError, SpecError
from screeline.inputs.readers import delimited
from screeline.schemas.spec.input import InputSpec
from tests.inputs.helpers import column, content, load, new_rows

X = [1.5, 7, 3, 9]
LONG = [2**53 + 1, None, 2**53 + 7, 2**53 + 1001]


def restored(data, folder, **settings):
    spec = InputSpec(**settings)
    inputs.keep(inputs.read(data, spec), folder / "input.parquet")
    return inputs.validate(inputs.restore(folder / "input.parquet"), spec)


def test_nothing_is_kept_of_an_excluded_column(saved, tmp_path):
    path = saved("ssn,x,pay,y\nSECRET1,1.5,7 SECRET,2\n# SECRET2\n,7,8 SECRET,3\nSECRET3,3,<9 SECRET,1\n")
    source = inputs.read(path, InputSpec(exclude=["ssn", "pay"]))
    assert "SECRET" not in repr(source)
    dataset = restored(path, tmp_path, exclude=["ssn", "pay"])
    assert pl.read_parquet(tmp_path / "input.parquet").columns == ["x", "y"]
    assert inputs.completed(dataset, dataset.values, {}).columns == ["x", "y"]
    assert dataset.columns.equals(load(path, exclude=["ssn", "pay"]).columns)
    assert dataset.columns.row(0) == ("ssn", "dropped", "named in input.exclude", 1)


def test_no_error_quotes_a_row_that_has_an_excluded_column(saved):
    with pytest.raises(InputError, match="line 3: the row has 3 field"):
        load(saved("ssn,x\nSECRET1,1.5\nSECRET2,7,8\nSECRET3,2\n"), exclude="ssn")
    with pytest.raises(SpecError, match="cannot be the id"):
        load(saved("ssn,x\na,1.5\nb,7\n"), id="ssn", exclude="ssn")


@pytest.mark.parametrize("levels", [["ssn"], ["site", "ssn"]])
def test_an_excluded_index_is_not_kept(levels):
    frame = pd.DataFrame({"site": list("abcd"), "ssn": [f"SECRET{at}" for at in range(4)], "x": X}).set_index(levels)
    assert "SECRET" not in repr(inputs.read(frame, InputSpec(exclude="ssn")))


@pytest.mark.parametrize("form", ["polars", "pandas", "text", "large text"])
def test_long_integers_stay_exact_beside_their_gaps(saved, tmp_path, monkeypatch, form):
    table = pl.DataFrame({"x": X, "bytes": LONG})
    data = {"polars": table, "pandas": table.to_pandas(use_pyarrow_extension_array=True)}.get(form)
    if form == "large text":
        monkeypatch.setattr(delimited, "LARGE", 16)
    dataset = restored(saved(table.write_csv()) if data is None else data, tmp_path)
    filled = np.nan_to_num(dataset.values, nan=2.0**53 + 500)
    assert inputs.completed(dataset, filled, {})["bytes"].to_list() == [LONG[0], 2**53 + 500, *LONG[2:]]


@pytest.mark.parametrize(
    "index",
    [
        pd.Index([30, 10, 30, 25]),
        pd.RangeIndex(10, 14),
        pd.Index([" a", "NA", "c", "d"], name="x"),
        pd.date_range("2020-01-01", periods=4, name="when"),
        pd.MultiIndex.from_product([["a", "b"], [1, 2]], names=["site", None]),
    ],
)
def test_a_pandas_index_is_kept_as_it_came(tmp_path, index):
    frame = pd.DataFrame({"x": X}, index=index)
    frame.rename_axis(index=lambda name: name and f"{name}_").to_parquet(tmp_path / "saved.parquet")
    levels = [index.get_level_values(at).to_list() for at in range(index.nlevels)]
    kept = restored(frame, tmp_path).index
    assert [(name, values.to_list()) for name, values in kept] == list(zip(index.names, levels, strict=True))
    assert [values.to_list() for _, values in load(tmp_path / "saved.parquet").index] == levels


@pytest.mark.parametrize(
    "ids",
    [
        pl.Series("plot", [1, 2, 3, 4, 5], pl.Int16),
        pl.Series("id", [9, 4, 6, 1, 2**60], pl.UInt64),
        pl.Series("name", [" a", "b ", "c", "1.0", "e"], pl.Categorical),
    ],
)
def test_the_id_column_is_kept_as_it_came(tmp_path, ids):
    dataset = restored(pl.DataFrame([ids, pl.Series("x", [*X, 2.0], pl.Float64)]), tmp_path)
    for given in (dataset.given_ids, inputs.completed(dataset, dataset.values, {})[ids.name]):
        assert given.equals(ids, check_dtypes=True, check_names=True)


def test_a_long_field_is_read_and_the_callers_limit_stays(saved):
    limit = csv.field_size_limit()
    assert len(load(saved(f"x,note\n1.5,{'a' * (limit + 1)}\n2,b\n")).ids) == 2
    assert csv.field_size_limit() == limit


def test_new_rows_keep_to_the_ranges():
    settings = {"ranges": {"x": [0, 10], "year": [2000, None]}}
    fitted = load({"x": X, "year": [2001, 2002] * 2}, **settings)
    assert column(new_rows({"x": [10]}, fitted, **settings), "x") == [10]
    with pytest.raises(InputError, match="11 is outside the range 0 to 10"):
        new_rows({"x": [11]}, fitted, **settings)


def test_many_new_rows_may_not_all_lack_a_feature():
    fitted = load({"x": X, "y": X[::-1]})
    assert content(new_rows({"x": [1, 2], "y": [None, None]}, fitted))["numeric"]["y"] == [None, None]
    with pytest.raises(InputError, match='no value of "y" in any of its 50 rows'):
        new_rows({"x": list(range(50)), "y": [None] * 50}, fitted)


@pytest.mark.parametrize("settings", [{"validation_enabled": False}, {"validation_depth": ValidationDepth.SCHEMA_ONLY}])
def test_a_caller_cannot_switch_the_checks_off(settings):
    with config_context(**settings), pytest.raises(InputError, match=r"(?s)is repeated.*outside the range"):
        load({"id": list("abca"), "x": X}, id="id", ranges={"x": [0, 5]})


@pytest.mark.parametrize("setting", [("ENABLED", "False"), ("DEPTH", "SCHEMA_ONLY")])
def test_the_environment_cannot_switch_the_checks_off(saved, command, setting):
    environment = os.environ | {f"PANDERA_VALIDATION_{setting[0]}": setting[1]}
    done = command("init", saved("id,x\na,1.5\na,7\n"), "--input.id", "id", env=environment)
    assert (done.returncode, "is repeated" in done.stderr) == (2, True)
