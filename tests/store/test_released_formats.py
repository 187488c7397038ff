"""Each folder in tests/data/stores was written by a released format, and is never written again."""

import shutil
from pathlib import Path

import duckdb
import polars as pl
import pytest
from polars.testing import assert_frame_equal

import screeline
from screeline.store import FORMAT_VERSION

STORES = Path(__file__).parents[1] / "data/stores"


@pytest.fixture(params=range(1, FORMAT_VERSION + 1))
def results(request, tmp_path):
    return screeline.open_store(shutil.copytree(STORES / f"format_{request.param}", tmp_path / "results"))


def test_every_stored_value_is_read_by_python_sql_and_a_duckdb_client(results):
    run = results.run("tiny")
    files = [file for file in run.folder.glob("*.parquet") if file.stem not in ("input", "completed")]
    assert len(files) > 30
    with duckdb.connect(results.path / "results.duckdb", read_only=True) as client:
        for file in files:
            stored, query = pl.read_parquet(file), f"from latest.{file.stem}"
            for found in (run.table(file.stem), results.sql(query), client.sql(query).pl()):
                assert_frame_equal(found.select(stored.columns), stored, check_row_order=False)


def test_a_stored_run_still_fills_assigns_reports_and_is_matched(results):
    run = results.run("tiny")
    rows = pl.read_parquet(run.folder / "input.parquet")
    applied = run.apply(rows)
    assert applied.table()["cluster"].to_list() == run.table("observations")["cluster"].to_list()
    assert applied.table("imputed_cells")["value"].item() == pytest.approx(run.table("imputed_cells")["value"].item())
    assert run.run_id in run.report().read_text(encoding="utf-8")
    later = screeline.analyze(rows.reverse(), name="tiny", kmeans={"k": [3]}, stages=["kmeans"], out=results.path)
    assert set(later.table("cluster_moves")["status"]) == {"stayed"}
