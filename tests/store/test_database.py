import shutil

import duckdb
import pytest

from screeline.schemas.tables import TABLES
from screeline.store import Store, declared_tables
from tests.store.samples import add_run, plain

COUNTS = "select (select count(*) from runs), (select count(*) from notices), (select count(*) from assignments)"


def holds(store, runs):
    return plain(store, COUNTS) == [(runs, 2 * runs, 6 * runs)]


@pytest.fixture
def started(store):
    add_run(store, "a")
    assert store.catch_up() is None
    return store


def test_summaries_are_tables_rows_are_views_and_all_are_described(started):
    kinds = dict(
        plain(started, "select table_name, table_type from information_schema.tables where table_schema='main'")
    )
    assert kinds == {"failed_runs": "BASE TABLE"} | {
        name: "VIEW" if model.is_per_row() else "BASE TABLE" for name, model in TABLES.items()
    }
    comments = plain(started, "select table_name, column_name, comment from duckdb_columns() where schema_name='main'")
    for name, model in TABLES.items():
        assert {(name, c.name, c.description) for c in model.to_schema().columns.values()} <= set(comments)


def test_the_file_is_in_the_format_of_duckdb_1(started):
    assert (started.root / "results.duckdb").read_bytes()[8:20] == b"DUCK" + (64).to_bytes(8, "little")


def test_it_works_attached_under_another_name(started):
    shutil.copy(started.root / "results.duckdb", started.root.parents[1] / "copy.duckdb")
    with duckdb.connect() as client:
        client.execute(f"attach '{started.root.parents[1] / 'copy.duckdb'}' as other (read_only)")
        assert client.execute("select count(*) from other.latest.assignments").fetchall() == [(6,)]


def test_it_follows_runs_as_they_come_and_go(started):
    add_run(started, "a")
    for left in (2, 1, 0):
        assert started.catch_up() is None
        assert holds(started, left)
        if left:
            started.delete(started.find("a").run_id)
    add_run(started, "b")
    assert started.catch_up() is None
    assert holds(started, 1)


def test_a_query_rebuilds_a_deleted_database_despite_its_old_log(started):
    (started.root / "results.duckdb").unlink()
    (started.root / "results.duckdb.wal").write_bytes(b"of another database")
    started.runs()
    assert holds(started, 1)


def test_a_query_mends_the_views_of_a_moved_store_and_own_tables_stay(started, tmp_path):
    plain(started, "create table mine as select 42; create view latest.my_view as from runs", read_only=False)
    moved = Store(started.root.rename(tmp_path / "moved"))
    assert moved.sql("from assignments").height == 6
    assert holds(moved, 1)
    assert plain(moved, "select *, (select count(*) from latest.my_view) from mine") == [(42, 1)]


@pytest.mark.parametrize(
    "damage",
    ["drop table notices", "drop table runs", "alter table notices drop message", "drop schema screeline cascade"],
)
def test_damage_to_our_tables_is_mended(started, damage):
    plain(started, damage, read_only=False)
    add_run(started, "b")
    assert started.catch_up() is None
    assert holds(started, 2)


def test_an_own_table_with_one_of_our_names_is_left_alone(started):
    plain(started, "create or replace table features as select 42", read_only=False)
    add_run(started, "b")
    assert started.catch_up() is None
    assert plain(started, "from features") == [(42,)]
    assert holds(started, 2)


def test_a_corrupt_database_is_reported_and_kept(started):
    (started.root / "results.duckdb").write_bytes(b"not a database" * 1000)
    assert "rebuilds it if deleted" in started.catch_up().message
    assert started.runs().height == 1
    assert (started.root / "results.duckdb").read_bytes().startswith(b"not a database")


def test_a_connection_in_this_process_leaves_it_behind(started):
    with duckdb.connect(started.root / "results.duckdb"):
        add_run(started, "b")
        assert "another program has it open" in started.catch_up().message


def test_old_runs_and_an_old_database_gain_new_tables_and_columns(store, monkeypatch):
    def old_version(tables):
        kept = {name: content for name, content in tables.items() if name not in ("merges", "features")}
        return kept | {
            "notices": tables["notices"].drop("message"),
            "assignments": next(tables["assignments"]()).drop("cluster"),
        }

    with monkeypatch.context() as patch:
        for name in ("merges", "features"):
            patch.delitem(declared_tables(), name)
        for name in ("notices", "assignments"):
            table = declared_tables()[name]
            patch.setitem(declared_tables(), name, type(table)(name, "Old.", table.columns[:-1], table.model))
        old = add_run(store, "old", change=old_version)
        assert store.catch_up() is None
    declared_tables.cache_clear()

    query = """select (select count(message) from notices), (select count(*) from notices),
        (select count(cluster) from latest.assignments), (select count(*) from assignments),
        (select count(*) from merges), (select count(*) from latest.features)"""
    assert store.catch_up() is None
    assert store.sql(query).rows() == store.find(old).sql(query).rows() == plain(store, query) == [(0, 2, 0, 3, 0, 0)]
    assert store.find(old).table("notices")["message"].to_list() == [None, None]
    assert store.find(old).table("merges").columns == ["run_id", *TABLES["merges"].dtypes()]
    add_run(store, "new")
    assert store.sql(query).rows() == plain(store, query) == [(2, 4, 6, 9, 0, 0)]
