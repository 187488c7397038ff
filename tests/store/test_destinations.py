"""Exports to Postgres, SQLite and DuckDB."""

import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from datetime import date
from uuid import uuid4

import duckdb
import numpy as np
import polars as pl
import pytest
from adbc_driver_postgresql import dbapi

from screeline import analyze, open_store
from screeline.cli import main
from screeline.errors import QueryError, ScreelineError, StoreError
from screeline.schemas.urls import without_password
from screeline.store.destinations import export_rows
from tests.flows.servers import eventually
from tests.postgres import PASSWORD, postgres_server

SETTINGS = {"stages": ["pca", "kmeans"], "kmeans": {"k": 2}}


@pytest.fixture(scope="module")
def postgres():
    with postgres_server() as url:
        yield url


def sql(to, statement):
    if "://" in to:
        with dbapi.connect(to, autocommit=True) as connection, connection.cursor() as cursor:
            cursor.execute(statement)
            return cursor.fetchall() if statement.startswith("select") else None
    with closing(
        duckdb.connect(to) if to.endswith("duckdb") else sqlite3.connect(to, isolation_level=None)
    ) as connection:
        return connection.execute(statement).fetchall()


@pytest.fixture(params=["postgres", "sqlite", "duckdb"])
def to(request, tmp_path):
    return request.getfixturevalue("postgres") if request.param == "postgres" else str(tmp_path / f"x.{request.param}")


@pytest.fixture
def table():
    return f"t{uuid4().hex}"


def customers(seed=0):
    rng = np.random.default_rng(seed)
    return pl.DataFrame(
        {
            "customer_id": pl.Series(range(100, 140), dtype=pl.UInt32),
            'it\'s "spend"': rng.normal(size=40),
            "visits": rng.integers(20, size=40),
            "since": [date(2020, 1, 1 + day % 28) for day in range(40)],
            "town": pl.Series(["x'); drop table t; --", "Gabès"] * 20, dtype=pl.Categorical),
        }
    )


def test_each_export_replaces_the_rows_and_a_view_and_new_columns_survive(to, table):
    first = analyze(customers(), **SETTINGS)
    first.export(to, table)
    sql(to, f"create view v{table} as select customer_id, cluster, visits, town from {table}")
    later = customers(1).tail(30).with_columns(pl.col("visits") + 0.5, age=pl.col("visits") % 7 + 0.25)
    second = analyze(later, **SETTINGS)
    second.export(to, table)
    assert (
        sql(to, f"select * from v{table} order by 1")
        == second.augment()["customer_id", "cluster", "visits", "town"].rows()
    )
    assert sql(to, f"select count(age), count(pc3) from {table}") == [(30, 30)]
    first.export(to, table)
    assert sql(to, f"select count(*), count(pc3) from {table}") == [(40, 0)]


def test_a_table_that_screeline_did_not_make_is_left_alone(to, table):
    sql(to, f"create table {table} as select 1 as cluster")
    with pytest.raises(QueryError, match="not made by screeline"):
        export_rows(pl.DataFrame({"cluster": [2]}), to, table)
    assert sql(to, f"select * from {table}") == [(1,)]


def test_a_failed_export_leaves_the_old_rows(to, table):
    export_rows(pl.DataFrame({"a": [1, 2]}), to, table)
    sql(to, f"create unique index i{table} on {table} (a)")
    with pytest.raises(StoreError, match="as they were"):
        export_rows(pl.DataFrame({"a": [3, 3]}), to, table)
    assert sql(to, f"select a from {table} order by a") == [(1,), (2,)]


def test_in_postgres_grants_survive_and_a_connection_killed_in_mid_write_changes_nothing(postgres, table):
    export_rows(pl.DataFrame({"a": [1, 2]}), postgres, table)
    for statement in (
        f"create role r{table}",
        f"grant select on {table} to r{table}",
        f"create function f{table}() returns trigger language plpgsql as 'begin perform pg_sleep(60); end'",
        f"create trigger slow after insert on {table} execute function f{table}()",
    ):
        sql(postgres, statement)
    with ThreadPoolExecutor(1) as pool:
        writing = pool.submit(export_rows, pl.DataFrame({"a": [3]}), postgres, table)
        ((writer,),) = eventually(
            lambda: sql(postgres, "select pid from pg_stat_activity where wait_event = 'PgSleep'"), 30
        )
        assert sql(postgres, f"select a from {table} order by a") == [(1,), (2,)]
        sql(postgres, f"select pg_terminate_backend({writer})")
        with pytest.raises(StoreError, match="as they were"):
            writing.result()
    assert sql(postgres, f"select a from {table} order by a") == [(1,), (2,)]
    sql(postgres, f"drop trigger slow on {table}")
    export_rows(pl.DataFrame({"a": [3]}), postgres, table)
    assert sql(postgres, f"select a, has_table_privilege('r{table}', '{table}', 'select') from {table}") == [(3, True)]


def test_a_failed_publication_keeps_the_run_can_be_repeated_and_stores_no_password(postgres, table, tmp_path, capfd):
    spec = {
        "stages": ["kmeans", "report"],
        "kmeans": {"k": 2},
        "publish": {"to": postgres, "table": f"s{table}.{table}"},
        "out": tmp_path,
    }
    with pytest.raises(ScreelineError, match="screeline export") as fault:
        analyze(customers(), **spec)
    run = open_store(tmp_path).run("table")
    sql(postgres, f"create schema s{table}")
    assert main(["export", run.run_id, "--to", postgres, "--table", f"s{table}.{table}", "--out", str(tmp_path)]) == 0
    assert sql(postgres, f"select count(*) from s{table}.{table}") == [(40,)]
    analyze(customers().head(30), **spec)
    with pytest.raises(ScreelineError, match="distinct rows"):
        analyze(customers().head(20), **spec | {"kmeans": {"k": 25}})
    assert run.rerun().identical
    assert sql(postgres, f"select count(*) from s{table}.{table}") == [(30,)]
    stored = [file for file in tmp_path.rglob("*") if file.is_file()]
    texts = [
        str(pl.read_parquet(file).rows()) if file.suffix == ".parquet" else str(file.read_bytes()) for file in stored
    ]
    assert not [text for text in [*texts, str(fault.value), *capfd.readouterr(), repr(run.spec)] if PASSWORD in text]


def test_a_wrong_or_malformed_password_is_not_quoted(postgres, table):
    for password in ("wrong-marker", "marker%zz"):
        with pytest.raises(StoreError) as fault:
            export_rows(pl.DataFrame({"a": [1]}), postgres.replace(PASSWORD, password), table)
        assert "marker" not in str(fault.value)
        assert fault.value.__context__ is None


@pytest.mark.parametrize(
    ("url", "bare"),
    [
        ("postgresql://me:a@b/c@host/db", "postgresql://me@host/db"),
        ("postgresql://host:5432/db?password=x&user=me", "postgresql://host:5432/db?user=me"),
        ("postgresql://host/db?user=me&password=x", "postgresql://host/db?user=me"),
        ("a:b@c.sqlite", "a:b@c.sqlite"),
    ],
)
def test_a_url_loses_its_password_and_nothing_else(url, bare):
    assert without_password(url) == bare


def test_segment_rules_give_their_precision_and_recall_in_postgres(postgres, table):
    frame = customers().with_columns(member=pl.col("visits") > 9)
    features = ['it\'s "spend"', "visits", "member"]
    run = analyze(frame, stages=[], segments={"k": 4}, input={"features": features, "categorical": ["town"]})
    run.export(postgres, table)
    rules = run.table("cluster_rules")["cluster", "condition", "precision", "recall"].rows()
    assert len(rules) == 4
    for cluster, condition, precision, recall in rules:
        own = f"cluster = {cluster}"
        precise, whole = (
            f"avg(({own})::int) filter (where {condition})",
            f"avg(({condition})::int) filter (where {own})",
        )
        shares = f"({precise})::float, ({whole})::float"
        assert sql(postgres, f"select {shares} from {table}")[0] == pytest.approx((precision, recall))
