"""Pruning and matching stay within a series."""

import shutil

import polars as pl
import pytest

from screeline import analyze, open_store
from screeline.errors import InputError
from tests.safety.tables import BARE, people, saved


@pytest.fixture
def sides(tmp_path):
    return [saved(people(seed=seed), tmp_path / side / "data.csv") for seed, side in enumerate(("north", "south"))]


@pytest.fixture
def out(tmp_path):
    return tmp_path / "results"


def stored(out):
    return open_store(out).runs()["run_id"].to_list()


def matched(run):
    return run.table("runs")["matched_run_id"].item()


def test_files_of_one_name_are_two_series_and_pruning_says_what_it_removed(sides, out, caplog):
    north, south = (analyze(file, out=out, keep=1, **BARE) for file in sides)
    assert matched(south) is None
    assert "not_matched" in south.table("notices")["code"]
    again = analyze(sides[0], out=out, keep=1, **BARE)
    assert matched(again) == north.run_id
    assert stored(out) == [south.run_id, again.run_id]
    assert f"removed 1 run: {north.run_id}" in caplog.text


@pytest.mark.parametrize("name", ["", "name: data\n"])  # the second is what `screeline init` writes
def test_spec_files_of_one_name_are_two_series(sides, out, name):
    for file in sides:
        file.with_name("spec.yaml").write_text(name + "input: {path: data.csv}\nkeep: 1")
    runs = [analyze(file.with_name("spec.yaml"), out=out, **BARE).run_id for file in sides]
    assert stored(out) == runs


def test_a_given_name_or_one_spec_file_is_one_series_wherever_the_input_is(sides, out, tmp_path):
    spec = tmp_path / "job.yaml"
    spec.write_text("keep: 1")
    for make in (
        lambda file: analyze(file, out=out, name="data", keep=1, **BARE),
        lambda file: analyze(spec, out=out, input={"path": file}, **BARE),
    ):
        first, second = map(make, sides)
        assert matched(second) == first.run_id
        assert first.run_id not in stored(out)


def test_a_given_name_continues_a_files_series_but_does_not_prune_it(sides, out):
    north = analyze(sides[0], out=out, **BARE)
    assert matched(analyze(sides[1], out=out, name="data", keep=1, **BARE)) == north.run_id
    assert north.run_id in stored(out)


def test_another_series_keeps_its_failures(sides, out):
    for _ in range(2):
        with pytest.raises(InputError):
            analyze(sides[0], out=out, input={"ranges": {"age": [0, 1]}})
    analyze(sides[1], out=out, keep=1, **BARE)
    assert len(open_store(out).sql("from failed_runs")) == 2


def test_a_series_outlives_a_move_of_its_project(tmp_path):
    first = analyze(saved(people(), tmp_path / "old/data.csv"), out=tmp_path / "old/results", **BARE)
    shutil.move(tmp_path / "old", tmp_path / "new")
    assert matched(analyze(tmp_path / "new/data.csv", out=tmp_path / "new/results", **BARE)) == first.run_id


def test_runs_that_do_not_say_where_their_name_came_from_go_by_their_input(sides, out):
    runs = [analyze(file, out=out, **BARE) for file in sides]
    for run in runs:
        pl.read_parquet((run.folder / "runs.parquet").read_bytes()).write_parquet(run.folder / "runs.parquet")
    again = analyze(sides[0], out=out, keep=1, **BARE)
    assert matched(again) == runs[0].run_id
    assert stored(out) == [runs[1].run_id, again.run_id]


def test_unnamed_frames_with_other_columns_are_not_pruned(out):
    ids = [
        analyze(pl.DataFrame({name: [1.5, 2, 4], "b": [3.5, 1, 2]}), out=out, keep=1, **BARE).run_id for name in "acc"
    ]
    assert open_store(out).runs()["run_id"].to_list() == [ids[0], ids[2]]
