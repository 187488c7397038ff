import bz2
import datetime
import decimal
import gzip
import io
import pickle
import zipfile

import duckdb
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pyreadstat
import pytest
import scipy.io
import scipy.sparse

from screeline.errors import InputError, QueryError
from tests.inputs.helpers import column, content, load, notices, roles

X = [1.5, 7, 3, 9]
TEXT = "a,b\n1.5,2\n3,7\n4,1\n"
AGREEMENT = {1: "Agree", 2: "Neutral", 3: "Disagree", 8: "Don't know"}


@pytest.mark.parametrize(
    ("write", "declared"),
    [(pyreadstat.write_sav, {"missing_ranges": {"score": [12]}}), (pyreadstat.write_dta, {})],
)
def test_value_labels_and_declared_gaps_are_used(tmp_path, write, declared):
    table = pd.DataFrame({"score": [10, 12, 11, 14], "q": [1, 3, 8, 2], "job": [1, 2, 3, 1], "ok": [1, 2, 2, 1]})
    labels = {"q": AGREEMENT, "job": {1: "nurse", 2: "cook", 3: "vet"}, "ok": {1: "Yes", 2: "No"}}
    write(table, tmp_path / "survey.bin", variable_value_labels=labels, **declared)
    dataset = load(tmp_path / "survey.bin")
    score = [10, None if declared else 12, 11, 14]
    assert content(dataset)["numeric"] == {"score": score, "q": [1, 3, None, 2], "ok": [1, 0, 0, 1]}
    assert content(dataset)["labels"] == {"job": ["nurse", "cook", "vet", "nurse"]}


def test_a_sas_transport_file_is_read(tmp_path):
    pyreadstat.write_xport(pd.DataFrame({"a": X, "b": [2, None, 1, 5]}), tmp_path / "trial.xpt")
    assert content(load(tmp_path / "trial.xpt"))["numeric"] == {"a": X, "b": [2, None, 1, 5]}


@pytest.mark.parametrize("start", [b"$FL2@(#) SPSS", b"<stata_dta>", b"\0" * 12 + b"\xc2\xea\x81\x60", b"\x93NUMPY"])
def test_a_damaged_file_is_named_for_what_it_was(saved, start):
    with pytest.raises(InputError, match=r"cannot be read as (SPSS|Stata|SAS|a NumPy array)"):
        load(saved(start + b"\0" * 50))


def test_arff_is_read(misread, saved):
    dataset = load(misread("small"))
    assert (dataset.values.shape, list(dataset.labels), dataset.notices) == ((12, 2), ["class"], ())
    head = "@relation r\n@attribute name string\n@attribute 'a b' integer\n@attribute d date 'yyyy'\n@data\n"
    dataset = load(saved(head + "'Zoë',1.5,2001\nAl,?,2001\nBo,3,2001\n"))
    assert (dataset.ids[0], column(dataset, "a b")) == ("Zoë", [1.5, None, 3])


def test_arrays_may_be_saved_or_sparse(tmp_path):
    x = np.array([[0, 1.5, 0], [2, 0, 0], [0, 0, 4], [1, 1, 0]])
    np.save(tmp_path / "x.npy", x)
    for table in (tmp_path / "x.npy", scipy.sparse.csr_array(x), scipy.sparse.coo_matrix(x)):
        assert np.array_equal(load(table).values, x)
    with pytest.raises(InputError, match="500,000,000 cells"):
        load(scipy.sparse.coo_array((100_000, 100_000)))
    np.save(tmp_path / "objects.npy", np.array([[{}]]))
    with pytest.raises(InputError, match="cannot be read"):
        load(tmp_path / "objects.npy")


def zipped(**members):
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w") as archive:
        for name, text in members.items():
            archive.writestr(name, text)
    return content.getvalue()


def test_a_zip_is_read_if_it_holds_one_table(misread, saved):
    assert load(misread("one_csv")).values.shape == (150, 5)
    assert load(saved(zipped(README="Hello", table=TEXT, **{"__MACOSX/._table": "x"}))).values.shape == (3, 2)
    with pytest.raises(InputError, match='"train", "test"'):
        load(saved(zipped(train=TEXT, test=TEXT)))


@pytest.mark.parametrize("level", [1, 5, 9])
def test_bzip2_is_read_at_any_level(saved, level):
    assert load(saved(bz2.compress(TEXT.encode(), level))).values.shape == (3, 2)


def test_a_format_that_is_not_read_is_named(saved):
    matlab = io.BytesIO()
    scipy.io.savemat(matlab, {"x": np.eye(3)})
    for kind, file in {
        "MATLAB.*writetable": matlab.getvalue(),
        "pickle.*Export": pickle.dumps(np.eye(3)),
        "R data.*write.csv": gzip.compress(b"X\n\0\0\0\x03\0\x04\x03\x01"),
        "web page": b"<!DOCTYPE html>\n<html><body>Sign in</body></html>",
        "Word": zipped(**{"word/document.xml": ""}),
    }.items():
        with pytest.raises(InputError, match=kind):
            load(saved(file))


@pytest.mark.parametrize(
    ("encoding", "words"),
    [
        ("cp949", ["지역", "인구", "서울", "부산", "대구"]),
        ("cp1253", ["Πόλη", "Πληθυσμός", "Αθήνα", "Πάτρα", "Λάρισα"]),
        ("cp950", ["縣市", "人口", "臺北市", "高雄市", "臺南市"]),
        ("gb18030", ["城市", "人口", "北京", "上海", "广州"]),
    ],
)
def test_korean_greek_and_chinese_are_not_garbled(saved, encoding, words):
    dataset = load(saved("{},{}\n{},1.5\n{},7\n{},3\n".format(*words).encode(encoding)))
    assert [dataset.id_column, *dataset.numeric, *dataset.ids] == words
    assert "encoding_detected" in notices(dataset)


def test_rare_types_beside_the_features_do_no_harm(tmp_path, capfd):
    moments = [datetime.datetime(2020, 1, day) for day in (1, 2, 3, 3)]
    frame = pd.DataFrame({"x": X, "period": pd.period_range("2020-01", periods=4, freq="M"), "bin": pd.cut(X, 2)})
    frame["local"] = pd.Series(moments).dt.tz_localize(datetime.timezone(datetime.timedelta(hours=5.5)))
    table = pa.table(frame.drop(columns="bin"))
    table = table.append_column("wide", pa.array(map(decimal.Decimal, X), pa.decimal256(50, 2)))
    pq.write_table(table, tmp_path / "rare.parquet")
    assert column(load(frame), "x") == X
    for data in (table, tmp_path / "rare.parquet"):
        assert content(load(data))["numeric"] == {"x": X, "wide": X}
        assert load(data).others["period"][0] == "2020-01"
    assert not capfd.readouterr().err


def test_the_rare_types_of_duckdb_do_no_harm(tmp_path, capfd):
    query = """
        select x, to_days(x::int) as waited, union_value(n := 2)::union(n int, s text) as either,
            if(x > 5, 'infinity', '2020-01-01')::date as until, '-infinity'::timestamptz as since,
            ['infinity'::date] as ends, [interval 1 day] as spans, 1::bignum as big, '101'::bit as bits
        from unnest([1.5, 7, 3, 9]::double[]) as t(x)
    """
    with duckdb.connect(tmp_path / "rare.duckdb") as database:
        database.execute(f"create table rare as {query}")
    for data in (tmp_path / "rare.duckdb", duckdb.sql(query)):
        dataset = load(data)
        assert content(dataset)["numeric"] == {"x": X, "waited": [days * 86400 for days in (2, 7, 3, 9)]}
        assert (roles(dataset)["until"], dataset.others["until"].null_count()) == ("dropped", 2)
    assert not capfd.readouterr().err


@pytest.mark.parametrize("read_only", [False, True])
def test_a_database_that_the_caller_has_open_is_read_and_never_changed(tmp_path, read_only):
    path, table = tmp_path / "open.duckdb", pl.DataFrame({"x": X, "kind": ["a", "b"] * 2})
    with duckdb.connect(path) as database:
        database.register("rows", table).execute("create table t as from rows")
    with duckdb.connect(path, read_only=read_only) as database:
        assert column(load(path), "x") == X
        assert len(load(path, query="pivot (select *, x > 5 as high from t) on kind using sum(x)").ids) == 2
        for query in ("delete from t", "commit; delete from t; from t", "create table u as from t; from u"):
            with pytest.raises(QueryError):
                load(path, query=query)
        assert database.sql("show tables").fetchall() == [("t",)]
        assert database.sql("select count(*) from t").fetchall() == [(4,)]
