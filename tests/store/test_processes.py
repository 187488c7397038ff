"""Real processes that die, crowd and hold the store."""

import subprocess
import sys
from contextlib import ExitStack, contextmanager
from pathlib import Path

import pytest

from tests.store.samples import add_run, leftovers, plain

WRITER = """
import sys
from samples import add_run
from screeline.store import Store, database, files
store = Store(sys.argv[1])

def pause(*_, **__):
    print("paused", flush=True)
    sys.stdin.readline()

def pausing_after(function):
    return lambda *arguments: (function(*arguments), pause())[0]
"""


@contextmanager
def process(code, store):
    line = [sys.executable, "-B", "-c", code, str(store.root)]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen(line, cwd=Path(__file__).parent, encoding="utf-8", **pipes) as child:
        try:
            yield child
        finally:
            child.kill()


@pytest.mark.parametrize(
    ("moment", "arrived"),
    [
        ("add_run(store, 'b', change=lambda tables: tables | {'assignments': pause})", []),
        ("import shutil; shutil.rmtree = pause; add_run(store, 'b')", ["b"]),
        ("add_run(store, 'b'); database._update = pausing_after(database._update); store.catch_up()", ["b"]),
    ],
    ids=["among the tables", "just after the rename", "inside the transaction"],
)
def test_a_killed_writer_leaves_whole_runs_and_the_next_tidies_up(store, moment, arrived):
    add_run(store, "a")
    store.catch_up()
    with process(f"{WRITER}\nwith store.name_lock('b'):\n    {moment}", store) as child:
        assert child.stdout.readline() == "paused\n"
        assert store.runs()["name"].sort().to_list() == ["a", *arrived]
    with store.name_lock("b", lambda: pytest.fail("the dead hold no lock")):
        add_run(store, "c")
    assert store.catch_up() is None
    counts = "select name, count(*) from runs join notices using (run_id) join assignments using (run_id) group by 1"
    assert sorted(plain(store, counts)) == [(name, 12) for name in ("a", *arrived, "c")]
    assert leftovers(store) == []


def test_eight_runs_at_once_all_arrive(store):
    code = f"{WRITER}\npause(); store.check_writable(); add_run(store, 'same'); print(store.catch_up())"
    with ExitStack() as stack:
        children = [stack.enter_context(process(code, store)) for _ in range(8)]
        assert [child.stdout.readline() for child in children] == ["paused\n"] * 8
        for child in children:
            child.stdin.close()
        assert [child.stdout.read() for child in children] == ["None\n"] * 8
    assert plain(store, "select count(distinct run_id), count(*) from notices") == [(8, 16)]


@pytest.mark.parametrize("read_only", [True, False])
def test_a_viewer_fails_no_run_and_the_next_query_catches_up(store, read_only):
    add_run(store, "a")
    store.catch_up()
    viewer = f"""
import duckdb, sys
connection = duckdb.connect(sys.argv[1] + "/results.duckdb", read_only={read_only})
connection.execute("create {"temp" if read_only else ""} table mine as select 42")
print("open", flush=True)
sys.stdin.readline()
"""
    with process(viewer, store) as child:
        assert child.stdout.readline() == "open\n"
        add_run(store, "b")
        assert "is behind: another program has it open" in store.catch_up().message
        assert store.runs().height == 2
    store.sql("select 1")
    assert plain(store, "select count(*) from runs") == [(2,)]
    assert read_only or plain(store, "from mine") == [(42,)]


@pytest.mark.skipif(sys.platform == "win32", reason="a limit on file size stands in for the full disk")
def test_a_full_disk_fails_the_run_or_leaves_the_database_behind(store):
    add_run(store, "a")
    code = f"""{WRITER}
import polars as pl, resource
resource.setrlimit(resource.RLIMIT_FSIZE, (50_000, 50_000))
big = pl.DataFrame({{"x": pl.Series(range(100_000)).hash()}})
for content in (big, lambda: iter([big, big])):
    try:
        add_run(store, "b", change=lambda tables: tables | {{"assignments": content}})
    except Exception as error:
        print(type(error).__name__, "free space" in str(error))
print(store.catch_up().code)
"""
    with process(code, store) as child:
        assert child.stdout.read().splitlines() == ["StoreError True", "StoreError True", "database_behind"]
    assert leftovers(store) == []
    assert store.catch_up() is None
    assert plain(store, "select name from runs") == [("a",)]
