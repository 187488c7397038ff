import signal
import threading
from datetime import timedelta

import duckdb
import polars as pl
import pytest

from screeline.errors import QueryError
from screeline.schemas.tables import TABLES
from screeline.store import Store
from tests.store.samples import add_run, plain

GRID = """pivot (select fraction, rank, mse from latest.completion_grid join latest.runs using (run_id)
    where name = 'boston_grid' and method = 'hard') on rank using first(mse) order by fraction"""


@pytest.fixture(scope="module")
def filled(tmp_path_factory):
    store = Store(tmp_path_factory.mktemp("store"))
    return store, [add_run(store, name) for name in ("a", "a", "b")]


def test_latest_is_the_newest_of_each_name_and_run_narrows_both(filled):
    store, (old, new, other) = filled
    seen = "select distinct run_id from {} order by 1".format
    assert store.sql(seen("assignments"))["run_id"].to_list() == [old, new, other]
    assert store.sql(seen('"LATEST" . "Assignments"'))["run_id"].to_list() == [new, other]
    assert store.sql(seen("assignments"), old).item() == store.sql(seen("latest.notices"), old).item() == old


def test_the_grid_pivots_here_and_in_plain_duckdb_from_another_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    store = Store("results")
    for scale in (100, 1):
        cells = {"rank": [1, 2, 1, 2], "fraction": [0.2, 0.2, 0.1, 0.1], "mse": [scale * m for m in (3.0, 4, 1, 2)]}
        grid = pl.concat([TABLES["completion_grid"].empty(), pl.DataFrame(cells)], how="diagonal_relaxed")
        grid = grid.with_columns(method=pl.lit("hard"))
        add_run(store, "boston_grid", change=lambda tables, grid=grid: tables | {"completion_grid": grid})
    assert store.sql(GRID).rows() == [(0.1, 1, 2), (0.2, 3, 4)]
    monkeypatch.chdir(tmp_path.parent)
    assert plain(store, GRID) == [(0.1, 1, 2), (0.2, 3, 4)]
    assert plain(store, "select count(*) from latest.assignments") == [(6,)]


@pytest.mark.parametrize(
    ("query", "rows"),
    [
        ("describe notices", 3),
        ("SUMMARIZE notices;", 3),
        ("-- é\n(from notices) /* copy it to */", 6),
        ("with n as (from notices) select 'copy x to y' as copy from n", 6),
        ("unpivot (select seconds, n_rows from runs) on *", 6),
        ("explain from runs", 1),
        ("from query_table('not' || 'ices')", 6),
        ("from failed_runs", 0),
        ("show tables", len(TABLES) + 1),
        ("from duckdb_columns() where table_name = 'notices' and schema_name = 'main' and comment is not null", 3),
    ],
)
def test_every_form_of_reading_works(filled, query, rows):
    assert filled[0].sql(query).height == rows


@pytest.mark.parametrize(
    "statement",
    [
        "copy runs to {}",
        "copy (pivot notices on code) to {}",
        "explain analyze copy runs to {}",
        "with saved as (copy runs to {}) select 1",
        "select 1; copy runs to {}",
        "export database {}",
        "explain analyze create table mine as from runs",
        "attach {} as other",
        "create table mine as pivot notices on code",
        "delete from runs",
        "with gone as (select 1) delete from runs",
        "drop view runs",
        "set threads = 1",
        "",
    ],
)
def test_a_statement_that_writes_is_refused(filled, tmp_path, statement):
    with pytest.raises(QueryError, match=r"only reads|one query"):
        filled[0].sql(statement.format(f"'{tmp_path / 'written'}'"))
    assert list(tmp_path.iterdir()) == []


def test_extensions_are_not_installed_on_demand(filled):
    assert filled[0].sql("select current_setting('autoinstall_known_extensions')").item() is False


@pytest.mark.parametrize(
    ("query", "message"),
    [("from notice", '"notices"'), ("select mesage from notices", '"message"'), ("selct 1", "syntax error")],
)
def test_a_fault_in_a_query_is_named(filled, query, message):
    with pytest.raises(QueryError, match=message):
        filled[0].sql(query)


def test_a_csv_file_joins_with_the_tables(filled, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "mine.csv").write_text("id,weight\nb,5\n007,2\n")
    total = filled[0].sql("select sum(weight) from assignments join 'mine.csv' using (id) where k = 2", "b")
    assert (total.item(), total.dtypes) == (7, [pl.Int64])


def test_a_sum_past_64_bits_is_exact(filled):
    assert filled[0].sql("select sum(9223372036854775807) from range(2)").item() == 2**64 - 2


def test_the_time_between_runs_is_a_duration(filled):
    assert filled[0].sql("select max(started_at) - min(started_at) from runs").item() == timedelta(seconds=2)


@pytest.mark.skipif(not hasattr(signal, "pthread_kill"), reason="sends Ctrl-C as a POSIX signal")
@pytest.mark.parametrize("query", ["select sum(hash(range)) from {}", "pivot {} on hash(range) % 2"])
def test_ctrl_c_stops_a_long_query(filled, tmp_path, query):
    ctrl_c = threading.Timer(1, signal.pthread_kill, [threading.get_ident(), signal.SIGINT])
    ctrl_c.start()
    with pytest.raises(KeyboardInterrupt):
        filled[0].query(query.format("range(10000000000000)")).write_parquet(tmp_path / "x.parquet")


def test_own_tables_are_read_from_the_database_unless_it_is_in_use(store):
    add_run(store, "a")
    store.catch_up()
    query = "select note from mine join latest.runs using (name)"
    with duckdb.connect(store.root / "results.duckdb") as viewer:
        viewer.execute("create table mine as select 'a' as name, 'good' as note")
        with pytest.raises(QueryError, match="close the program"):
            store.sql(query)
    assert store.sql(query).item() == "good"
    assert store.catch_up() is None
