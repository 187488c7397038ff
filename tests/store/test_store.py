import os
import shutil
import threading

import polars as pl
import pyarrow.parquet as pq
import pytest

import screeline
from screeline.errors import InputError, QueryError, StoreError
from screeline.schemas.tables import TABLES
from screeline.store import FORMAT_VERSION, MemoryTables, Series, Store, new_run_id, write_table
from tests.store.samples import add_failure, add_run, contents, leftovers, moment, plain


def test_a_run_is_invisible_until_its_block_ends(store):
    first = add_run(store, "a")
    run_id = new_run_id("a", moment())
    with store.staging(run_id) as folder:
        write_table(folder, run_id, "runs", contents("a", moment())["runs"])
        assert store.runs()["run_id"].to_list() == [first]
    assert store.runs()["run_id"].to_list() == [first, run_id]


def test_a_fault_in_a_later_part_keeps_its_type_and_leaves_nothing(store):
    def parts():
        yield TABLES["assignments"].build(method="kmeans", k=1, id=["a"], cluster=[1])
        raise InputError("second part")

    with pytest.raises(InputError, match="second part"):
        add_run(store, "a", change=lambda tables: tables | {"assignments": parts})
    assert not (store.root / "runs").exists()
    assert leftovers(store) == []


def test_parts_are_written_in_order_after_run_id(store):
    run_id = add_run(store, "a", change=lambda tables: tables | {"leaves": lambda: iter([])})
    written = pq.read_table(store.root / "runs" / run_id / "assignments.parquet", partitioning=None).to_pydict()
    assert list(written) == ["run_id", "method", "k", "id", "cluster"]
    assert (written["run_id"], written["k"]) == ([run_id] * 6, [2, 2, 2, 3, 3, 3])
    assert pq.read_schema(store.root / "runs" / run_id / "leaves.parquet").names[1:] == list(TABLES["leaves"].dtypes())


def test_tidying_spares_a_run_that_is_being_written(store):
    with store.staging(new_run_id("slow", moment())) as folder:
        (folder / "spec.yaml").write_text("seed: 0")
        add_run(store, "quick")
        assert (folder / "spec.yaml").exists()


def test_checking_and_opening_a_missing_store_create_nothing(store, tmp_path):
    store.check_writable()
    assert store.previous(Series("a")) is None
    assert store.catch_up() is None
    for read in (store.runs, lambda: store.sql("select 1"), lambda: screeline.open_store(store.root)):
        with pytest.raises(QueryError, match="no store"):
            read()
    assert list(tmp_path.iterdir()) == []


def test_a_file_in_the_way_fails_the_early_check(tmp_path):
    (tmp_path / "file").touch()
    with pytest.raises(StoreError, match="--out"):
        Store(tmp_path / "file" / "results").check_writable()


def test_a_read_only_store_refuses_runs_and_answers_queries(store):
    add_run(store, "a")
    paths = [store.root, *store.root.rglob("*")]
    try:
        for path in paths:
            path.chmod(0o555)
        if os.access(store.root, os.W_OK):
            pytest.skip("permissions do not bind this user")
        with pytest.raises(StoreError, match="Permission denied"):
            store.check_writable()
        assert store.runs().height == 1
    finally:
        for path in paths:
            path.chmod(0o755)


@pytest.mark.parametrize("recorded_in", ["the store", "a run"])
def test_a_newer_format_is_refused(store, recorded_in):
    add_run(store, "a", format_version=FORMAT_VERSION + (recorded_in == "a run"))
    (store.root / "results.duckdb").unlink()
    if recorded_in == "the store":
        (store.root / ".screeline" / "format").write_text(str(FORMAT_VERSION + 1))
    for use in (store.check_writable, store.runs, lambda: store.find("a")):
        with pytest.raises(StoreError, match=r"newer.*Upgrade"):
            use()
    assert not (store.root / "results.duckdb").exists()


def test_a_run_is_found_by_id_prefix_or_name(store):
    early = moment()
    newer, longer, odd = add_run(store, "sales"), add_run(store, "sales-2026"), add_run(store, "../up")
    older = add_run(store, "sales", started_at=early)
    found = {run: store.find(run).run_id for run in ("sales", older, older[:-3], "sales-2026", "../up")}
    assert list(found.values()) == [newer, older, older, longer, odd]
    assert store.find("../up").folder.parent == store.root / "runs"
    with pytest.raises(QueryError, match="begins 3 run ids"):
        store.find("sal")
    with pytest.raises(QueryError, match='Did you mean "sales"'):
        store.find("sails")
    with pytest.raises(QueryError, match="no run"):
        store.find("")


def test_a_failure_is_in_failed_runs_alone(store):
    finished, failed = add_run(store, "a"), add_failure(store, "a", "it's broken")
    assert store.sql("select run_id, message from failed_runs").rows() == [(failed, "it's broken")]
    assert plain(store, "select run_id from failed_runs") == [(failed,)]
    assert (
        store.sql("select run_id from latest.runs").rows() == [(finished,)] == plain(store, "select run_id from runs")
    )
    with pytest.raises(QueryError, match="failed"):
        store.find(failed)


def test_keep_newest_touches_one_name_only(store):
    failures = [add_failure(store, "a") for _ in range(3)]
    runs, other = [add_run(store, "a") for _ in range(3)], add_run(store, "a-b")
    assert store.keep_newest(Series("a"), 5) == []
    assert store.keep_newest(Series("a"), 2) == [runs[0], failures[0]]
    assert store.runs()["run_id"].to_list() == [*runs[1:], other]
    assert leftovers(store) == []


def test_delete_takes_only_a_whole_id(store):
    run_id = add_run(store, "a")
    for wrong in ("..", "", run_id[:-1]):
        with pytest.raises(QueryError):
            store.delete(wrong)
    assert store.runs().height == 1


def test_a_second_run_of_a_name_waits_and_another_name_does_not(store):
    waiting, events = threading.Event(), []

    def second():
        with Store(store.root).name_lock("a", waiting.set):
            events.append("second")

    thread = threading.Thread(target=second)
    with store.name_lock("a"), store.name_lock("A", lambda: pytest.fail("waited")):
        thread.start()
        assert waiting.wait(30)
        events.append("first")
    thread.join()
    assert events == ["first", "second"]


def test_memory_and_disk_give_the_same_tables(store):
    started_at = moment()
    stored = store.find(add_run(store, "a", started_at))
    in_memory = MemoryTables(stored.run_id, {k: v for k, v in contents("a", started_at).items() if k != "merges"})
    for name in TABLES:
        expected = pl.read_parquet(stored.folder / f"{name}.parquet", glob=False, hive_partitioning=False)
        for frame in (stored.table(name), in_memory.table(name), in_memory.sql(f"from latest.{name}")):
            assert frame.schema == expected.schema
            assert frame.equals(expected)
    with pytest.raises(QueryError, match='Did you mean "assignments"'):
        in_memory.table("asignment")
    with pytest.raises(QueryError, match="asignment"):
        in_memory.sql("from asignment")
    assert in_memory.sql("select count(*) from assignments a join assignments b using (id)").item() == 12


def test_open_store_reads_and_deletes_runs(store):
    first, second = add_run(store, "my data"), add_run(store, "my data")
    results = screeline.open_store(store.root)
    run = results.run("my data")
    assert (run.run_id, run.name, run.spec.seed, run.folder.name) == (second, "my data", 7, second)
    assert second in repr(run)
    assert run.sql("select distinct run_id from notices").item() == second
    assert results.delete(run) == second
    assert results.runs()["run_id"].to_list() == [first]
    with pytest.raises(QueryError, match="deleted"):
        run.table("notices")


def test_a_stray_folder_among_the_runs_is_not_a_run(store):
    run_id = add_run(store, "a")
    shutil.copytree(store.root / "runs" / run_id, store.root / "runs" / f"{run_id} copy")
    assert store.sql("select count(*) from assignments").rows() == [(6,)]
    assert plain(store, "select count(*) from assignments") == [(6,)]
