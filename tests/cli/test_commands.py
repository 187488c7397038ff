import json
import shutil

import duckdb
import pytest

from screeline import open_store
from screeline.cli import main
from screeline.cli.flags import parse
from screeline.schemas.spec.sources import spec_for


@pytest.fixture
def cli(tmp_path, monkeypatch, capfd):
    """Run a command in this process, from an empty folder."""
    monkeypatch.chdir(tmp_path)

    def run(*arguments):
        return main(list(map(str, arguments))), *capfd.readouterr()

    return run


def test_a_run_prints_one_screen_that_says_what_was_found_and_where(command, data, tmp_path):
    done = command("run", data / "penguins.csv", cwd=tmp_path)
    assert done.returncode == 0, done.stderr
    [folder] = (tmp_path / "results/runs").iterdir()
    assert len(done.stdout.splitlines()) <= 24
    assert all(words in done.stdout for words in ("342 rows", "Recommended", folder.name, "report.html"))
    assert "Notice" in done.stderr
    assert {"spec.yaml", "completed.parquet", "assignments.parquet"} <= {path.name for path in folder.iterdir()}


def test_standard_input(command, data, tmp_path):
    done = command("run", "-", "--stages", "pca", cwd=tmp_path, input=(data / "usarrests.csv").read_text())
    assert done.returncode == 0, done.stderr
    assert open_store(tmp_path / "results").run("stdin").rerun().identical


def test_the_grid_query_works_here_and_in_plain_duckdb_from_elsewhere(cli, project, tmp_path, monkeypatch):
    query = (
        "pivot (select fraction, rank, mse from latest.completion_grid join latest.runs using (run_id) "
        "where name = 'boston_grid' and method = 'hard') on rank using first(mse) order by fraction"
    )
    assert cli("run", project / "examples/boston_grid.yaml")[0] == 0
    rows = json.loads(cli("sql", query, "--format", "json")[1])
    assert [list(row) for row in rows] == [["fraction", *"12345678"]] * 6
    assert rows[0]["3"] < rows[0]["1"] < rows[0]["5"]
    monkeypatch.chdir(project)
    with duckdb.connect(tmp_path / "results/results.duckdb", read_only=True) as database:
        assert database.sql(query).fetchall() == [tuple(row.values()) for row in rows]


@pytest.mark.parametrize(
    ("content", "flags", "cause"),
    [
        (None, [], "table.csv"),
        ("", [], "empty"),
        ("name,town\nann,york\nbob,leeds\n", [], "numeric"),
        ("a,b\n1,2\n3,inf\n2,5\n", [], "inf"),
        ("a,b\n1,2\n3,1\n2,5\n", ["--kmeans.kk", "2"], 'Did you mean "kmeans.k"'),
        ("a,b\n1,2\n3,1\n2,5\n", ["--kmeans.k", "4"], "3 distinct rows"),
        ("a,b\n1,2\n3,1\n2,5\n", ["--kmeans.k", "5-2"], "kmeans.k"),
        ("a,b\n1,2\n3,\n2,5\n", ["--impute.rank", "7"], "rank"),
        ("a,b\n1,2\n3,1\n2,5\n", ["--seed"], "needs a value"),
    ],
)
def test_bad_input_exits_2_with_its_cause_and_publishes_nothing(cli, tmp_path, content, flags, cause):
    if content is not None:
        (tmp_path / "table.csv").write_text(content)
    code, out, err = cli("run", "table.csv", *flags)
    assert (code, out) == (2, "")
    assert cause in err
    assert not list(tmp_path.glob("results/runs/*"))


@pytest.mark.parametrize(
    "arguments", [["frobnicate"], ["run"], ["sql"], ["sql", "from runs"], ["rerun", "x"], ["report"]]
)
def test_a_wrong_command_exits_2(cli, arguments):
    code, out, err = cli(*arguments)
    assert (code, out, err[:6]) == (2, "", "Error:")


def test_a_pinned_spec_passes_its_own_file_and_fails_one_that_breaks_it(cli, data, tmp_path):
    shutil.copyfile(data / "usarrests.csv", tmp_path / "week.csv")
    (tmp_path / "pinned.yaml").write_text(cli("init", "week.csv", "--stages", "pca")[1], encoding="utf-8")
    assert cli("run", "pinned.yaml")[0] == 0
    (tmp_path / "week.csv").write_text("State,Murder,Assault,UrbanPop\nA,1,low,3\nA,2,high,4\nB,4,low,1\n")
    code, _, err = cli("run", "pinned.yaml")
    assert code == 2
    assert all(name in err for name in ("Rape", "Assault", "State"))
    assert [run["status"] for run in json.loads(cli("runs", "--format", "json")[1])] == ["finished", "failed"]


def test_commands_on_a_stored_run(cli, data, tmp_path):
    for seed in (0, 1):
        cli("run", data / "usarrests.csv", "--kmeans.k", "3", "--name", f"seed{seed}", "--seed", seed)
    rows = json.loads(cli("apply", "seed0", data / "usarrests.csv", "--format", "json")[1])
    assert [row["cluster"] for row in rows] == open_store().run("seed0").table("observations")["cluster"].to_list()
    assert "seed" in cli("compare", "seed0", "seed1")[1]
    assert "identical" in cli("rerun", "seed0")[1]
    report = open_store().run("seed1").folder / "report.html"
    report.unlink()
    assert cli("report")[:2] == (0, f"{report}\n")
    assert "Alabama" in report.read_text(encoding="utf-8")


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("f --kmeans.k 2-4", {"kmeans": {"k": [2, 3, 4]}}),
        ("f --kmeans.k 2 5 --kmeans.k=7,8", {"kmeans": {"k": [2, 5, 7, 8]}}),
        ("--stages pca,kmeans f", {"stages": ["pca", "kmeans"]}),
        ("f --stages []", {"stages": []}),
        (
            "--input.transpose f --input.header false --no-match",
            {"input": {"transpose": True, "header": False}, "match": False},
        ),
        (
            "f --input.missing -999 --input.separator , --input.id 007",
            {"input": {"missing": ["-999"], "separator": ",", "id": "007"}},
        ),
        ("f --impute.max-iter 5 --impute.bounds {'a':[0,1]}", {"impute": {"max_iter": 5, "bounds": {"a": [0, 1]}}}),
        ("f --sweep.seed 1-2 --sweep.scale none robust", {"sweep": {"seed": ["1", "2"], "scale": ["none", "robust"]}}),
    ],
)
def test_flags_set_keys_of_the_spec(line, expected):
    requested = spec_for(*parse(line.split(" ")))[0].requested()
    assert requested["input"].pop("path").endswith("f")
    requested["sweep"] = {key: list(map(str, values)) for key, values in requested.get("sweep", {}).items()}
    assert requested == {"name": "f", "input": {}, "sweep": {}} | expected


def test_a_flag_beats_the_file_whose_paths_are_relative_to_it(tmp_path):
    (tmp_path / "study.yaml").write_text("input: {path: data/t.csv}\nkmeans: {k: 3, starts: 7}\n")
    spec, _ = spec_for(*parse([str(tmp_path / "study.yaml"), "--kmeans.k", "4"]))
    assert (spec.name, spec.input.path, spec.kmeans.k, spec.kmeans.starts) == (
        "study",
        tmp_path / "data/t.csv",
        (4,),
        7,
    )
