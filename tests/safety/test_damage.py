"""A damaged run is named and set aside, and harms no other."""

import shutil
from pathlib import Path

import pytest

from screeline import analyze, open_store
from screeline.cli import main
from screeline.errors import QueryError
from screeline.store import Store
from screeline.store.files import move
from tests.safety.tables import BARE, people
from tests.store.samples import add_failure, add_run, plain


def cut(file):
    file.write_bytes(file.read_bytes()[: file.stat().st_size // 2])


def scrambled(file):
    content = file.read_bytes()
    file.write_bytes(content[:4] + b"\xff" * (len(content) - 12) + content[-8:])


@pytest.fixture
def store(tmp_path):
    return Store(tmp_path / "results")


@pytest.mark.parametrize(
    ("table", "harm"),
    [
        ("runs", cut),
        ("runs", scrambled),
        ("runs", Path.unlink),
        ("assignments", cut),
        ("notices", lambda file: file.write_bytes(b"")),
    ],
)
def test_runs_and_sql_go_on(store, table, harm, capfd):
    good, bad = add_run(store, "a"), add_run(store, "a")
    store.catch_up()
    harm(store.root / "runs" / bad / f"{table}.parquet")
    assert main(["runs", "--out", str(store.root), "--format", "csv"]) == 0
    printed = capfd.readouterr()
    assert good in printed.out
    assert f"{bad} is damaged: {table}.parquet" in printed.err
    assert store.sql("select distinct run_id from latest.assignments").item() == good
    for name in ("assignments", "runs"):
        assert plain(store, f"select distinct run_id from {name}") == [(good,)]
    with pytest.raises(QueryError, match="is damaged"):
        store.find(bad)
    assert [folder.name for folder in store.damaged()] == [bad]
    assert open_store(store.root).delete(bad) == bad
    assert store.damaged() == []


def test_damage_inside_a_file_is_found_when_a_query_meets_it(store):
    bad, good = add_run(store, "a"), add_run(store, "b")
    scrambled(store.root / "runs" / bad / "assignments.parquet")
    assert store.sql("select run_id, max(id) from assignments group by all").rows() == [(good, "b")]


def test_a_damaged_failure_is_set_aside_too(store):
    add_run(store, "a")
    cut(store.root / "failed" / add_failure(store, "a") / "failed_runs.parquet")
    assert store.history().frame()["status"].to_list() == ["finished"]


def test_a_run_that_cannot_be_moved_is_left_out(store, caplog):
    good, bad = add_run(store, "a"), add_run(store, "a")
    cut(store.root / "runs" / bad / "runs.parquet")
    (store.root / "damaged").touch()
    assert store.runs()["run_id"].to_list() == [good]
    assert f"{bad} is damaged" in caplog.text


@pytest.fixture(scope="module")
def two_weeks(tmp_path_factory):
    out = tmp_path_factory.mktemp("weeks")
    return out, [analyze(people(seed=seed), out=out, **BARE).run_id for seed in range(2)]


@pytest.mark.parametrize(("table", "harm"), [("completed", cut), ("runs", scrambled), ("pca_loadings", scrambled)])
def test_a_new_run_matches_the_newest_sound_one(two_weeks, table, harm, tmp_path, caplog):
    out, (good, bad) = shutil.copytree(two_weeks[0], tmp_path / "copy"), two_weeks[1]
    harm(out / "runs" / bad / f"{table}.parquet")
    run = analyze(people(seed=2), out=out, keep=2, **BARE)
    assert run.table("runs")["matched_run_id"].item() == good
    assert open_store(out).runs()["run_id"].to_list() == [good, run.run_id]
    assert f"{bad} is damaged" in caplog.text


def test_a_rename_outlasts_what_windows_reports_for_an_open_handle(tmp_path, monkeypatch):
    held = PermissionError(13, "The file is being used by another process")
    held.winerror = 32
    refusals, replace = [held] * 3, Path.replace

    def refusing(source, destination):
        if refusals:
            raise refusals.pop()
        return replace(source, destination)

    monkeypatch.setattr(Path, "replace", refusing)
    (tmp_path / "a").write_text("whole")
    move(tmp_path / "a", tmp_path / "b")
    assert (tmp_path / "b").read_text() == "whole"
    refusals.append(PermissionError(13, "Permission denied"))
    with pytest.raises(PermissionError):
        move(tmp_path / "b", tmp_path / "c")
