"""The user's own table, with what the run makes of each row."""

import numpy as np
import openpyxl
import pandas as pd
import polars as pl
import pytest

from screeline import analyze
from screeline.cli import main
from screeline.errors import QueryError

SETTINGS = {"stages": ["pca", "kmeans"], "kmeans": {"k": [3]}}
ADDED = ["cluster", "cluster_name", "outlier", "pc1", "pc2"]


@pytest.fixture
def frame():
    rng = np.random.default_rng(0)
    table = pl.DataFrame(
        {
            "Customer ID": 2**60 + rng.permutation(60),
            "spend": rng.normal(size=60),
            "visits": rng.integers(30, size=60),
            "cluster": ["=1+1", "{=A1}", "http://example.invalid"] * 20,
        }
    )
    table[3, "spend"] = None
    table[4, "spend"], table[4, "visits"] = None, None
    return table


def test_a_pandas_frame_comes_back_with_its_index_its_types_and_its_gaps_filled(frame):
    given = frame.drop("Customer ID").to_pandas().set_axis(pd.Index(np.arange(60)[::-1] * 10, name="account"))
    run = analyze(given, **SETTINGS)
    table = run.augment()
    assert table.index.equals(given.index)
    assert list(table.columns) == ["spend", "visits", "cluster_value", *ADDED]
    assert given["spend"].isna().sum() == 2
    assert table["spend"].iloc[3] == run.table("imputed_cells")["value"].item()
    assert table["cluster"].iloc[4] is pd.NA
    assert table["cluster"].dropna().tolist() == run.table("observations")["cluster"].drop_nulls().to_list()
    again = run.augment(given.iloc[10:20])
    pd.testing.assert_frame_equal(again, table.iloc[10:20], check_dtype=False)


def test_polars_and_arrow_come_back_in_kind_and_any_stored_clustering_can_be_had(frame):
    run = analyze(frame, stages=["pca", "kmeans"], kmeans={"k": [2, 4]})
    assert "--method" in run.why_unpublished
    table = run.augment(k=4)
    assert table["Customer ID"].equals(frame["Customer ID"])
    assert table["cluster"].drop_nulls().equals(run.table("assignments").filter(k=4)["cluster"])
    assert table["pc2"].drop_nulls().equals(run.table("pca_scores").filter(component=2)["score"], check_names=False)
    names = dict(run.table("clusters").filter(k=4)["cluster", "name"].rows())
    assert dict(table["cluster", "cluster_name"].drop_nulls().rows()) == names
    assert run.augment(frame.to_arrow(), method="kmeans", k=4)["cluster"].to_pylist() == table["cluster"].to_list()
    with pytest.raises(QueryError, match=r"kmeans \(K = 2, 4\)"):
        run.augment(k=7)


@pytest.mark.parametrize("kind", ["csv", "parquet"])
def test_export_keeps_the_id_columns_name_and_type_and_text_stays_text(frame, tmp_path, kind):
    getattr(frame, f"write_{kind}")(source := tmp_path / f"customers.{kind}")
    run = analyze(source, out=tmp_path / "results", **SETTINGS)
    for name in ("out.parquet", "out.csv", "out.xlsx"):
        assert main(["export", "customers", "--to", str(tmp_path / name), "--out", str(tmp_path / "results")]) == 0
    table = pl.read_parquet(tmp_path / "out.parquet")
    assert table.columns == ["Customer ID", "spend", "visits", "cluster_value", *ADDED]
    assert table["Customer ID"].equals(frame["Customer ID"].cast(str if kind == "csv" else int), check_dtypes=True)
    assert table["cluster"].equals(run.table("observations")["cluster"])
    assert pl.read_csv(tmp_path / "out.csv")["cluster_value"][0] == "'=1+1"
    rows = list(openpyxl.load_workbook(tmp_path / "out.xlsx").active.iter_rows(min_row=2, max_row=4))
    assert [(row[3].value, row[3].data_type) for row in rows] == [(text, "s") for text in frame["cluster"][:3]]
    assert [int(row[0].value) for row in rows] == frame["Customer ID"][:3].to_list()
    assert rows[0][4].value == table["cluster"][0]


def test_answers_in_words_come_back_as_words_with_their_gaps_filled(frame, tmp_path):
    answers = pl.Series(["Disagree", "Neutral", "Agree"] * 20).scatter([7], None)
    given = frame.select("spend", "visits", likes=answers, member=pl.col("visits") > 9)
    given.write_parquet(tmp_path / "survey.parquet")
    roles = {"features": given.columns, "ordinal": {"likes": ["Disagree", "Neutral", "Agree"]}}
    for source in (given, given.to_pandas(), tmp_path / "survey.parquet"):
        table = analyze(source, input=roles, **SETTINGS).augment()
        assert list(table["likes"][:7]) == answers[:7].to_list()
        assert table["likes"][7] in answers.drop_nulls()
        assert list(table["member"][:4]) == given["member"][:4].to_list()
