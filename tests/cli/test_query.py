import csv
import io
import json
import subprocess
import sys

import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from screeline.cli.output import write_rows
from screeline.cli.query import delete_runs, runs, sql, tables
from screeline.errors import QueryError
from screeline.schemas.tables import TABLES
from screeline.store import Store
from tests.store.samples import add_failure, add_run, plain


@pytest.fixture(scope="module")
def store(tmp_path_factory):
    store = Store(tmp_path_factory.mktemp("store"))
    add_run(store, "a")
    add_failure(store, "b", "no such file")
    store.catch_up()
    return store


@pytest.fixture
def printed(store, capsys):
    def run(query, **options):
        sql(query, out=store.root, **options)
        return capsys.readouterr().out

    return run


@pytest.fixture
def terminal(monkeypatch, capsys):
    def enter():
        monkeypatch.setenv("COLUMNS", "80")
        monkeypatch.setattr(sys.stdout, "isatty", lambda: True)

    return enter


def test_a_table_lines_up_numbers_and_wide_characters(printed):
    query = "from (values ('日本', 1234567.8::double, 1), ('[b]x[/]', 1 / 3, null), (null, -2.5, 30)) as t(name, x, n)"
    assert printed(query).splitlines() == [
        "name                  x   n",
        "-------  --------------  --",
        "日本     1234568          1",
        "[b]x[/]        0.333333",
        "              -2.5       30",
    ]


def test_only_a_terminal_cuts_rows_and_columns(printed, terminal):
    query = "select range as n, repeat('x', 300) as text from range(1200)"
    piped = printed(query).splitlines()
    assert (len(piped), piped[-1].split()) == (1202, ["1199", "x" * 300])
    terminal()
    *shown, note = printed(query).splitlines()
    assert (len(shown), max(map(len, shown)), shown[-1][-1]) == (1002, 80, "…")
    assert "first 1,000 rows" in note
    assert "first" not in printed("from range(1000)")


@pytest.mark.parametrize("format", ["table", "csv", "json"])
def test_no_escape_reaches_a_terminal(printed, terminal, format):
    terminal()
    shown = printed("select chr(27) || '[2J' || chr(155) || chr(127) as \"\x1b]0;x\"", format=format)
    assert "[2J" in shown
    assert shown.replace("\n", "").isprintable()


def test_csv_disarms_formulas_and_keeps_numbers(printed):
    query = (
        "select -1.5 as \"=x\", unnest(['=1+1', '+a', '-2+3', '@x', chr(9) || '1', '-4', 'a=b', '', null]) as \"-1\""
    )
    header, *rows = csv.reader(io.StringIO(printed(query, format="csv")))
    assert header == ["'=x", "-1"]
    assert rows == [["-1.5", text] for text in ("'=1+1", "'+a", "'-2+3", "'@x", "'\t1", "-4", "a=b", "", "")]


texts = st.text(st.characters(codec="utf-8") | st.sampled_from('",\n\r\\')).map("x{}".format)


@given(st.lists(st.tuples(texts, st.floats(allow_nan=False, allow_infinity=False)), max_size=4))
def test_exports_read_back_exactly(tmp_path_factory, rows):
    folder = tmp_path_factory.mktemp("exports")
    frame = pl.DataFrame(rows, {'it\'s, "a"': pl.String, 'IT\'S, "A"': pl.Float64}, orient="row")
    for suffix in ("csv", "json"):
        write_rows(frame, to=folder / f"rows.{suffix}")
    with (folder / "rows.csv").open(encoding="utf-8", newline="") as file:
        header, *read = csv.reader(file)
    assert (header, [(text, float(number)) for text, number in read]) == (frame.columns, rows)
    assert json.loads((folder / "rows.json").read_bytes()) == frame.to_dicts()


def test_json_is_one_strict_array_whatever_the_rows(printed):
    def parsed(query):
        return json.loads(printed(query, format="json"), parse_constant=pytest.fail)

    assert parsed("from failed_runs where false") == []
    assert parsed("select 'nan'::double x, ['-inf'::double] x, 'NaN\"' y, sum(2) n, date '2026-01-02' d") == [
        {"x": None, "x_1": [None], "y": 'NaN"', "n": 2, "d": "2026-01-02"}
    ]
    assert parsed("from range(300000) order by range desc") == [{"range": n} for n in reversed(range(300000))]


def test_parquet_keeps_types(printed, tmp_path):
    printed("select id, sum(cluster) as total from assignments group by id order by id", to=tmp_path / "x.parquet")
    read = pl.read_parquet(tmp_path / "x.parquet")
    assert (read.rows(), read.dtypes) == ([("007", 5), ("a", 2), ("b", 4)], [pl.String, pl.Int64])


def test_a_query_that_fails_halfway_prints_nothing_and_keeps_the_old_file(printed, tmp_path, capsys):
    (tmp_path / "x.csv").write_text("old")
    for to in (None, tmp_path / "x.csv"):
        with pytest.raises(QueryError, match="late"):
            printed("select if(range < 9000, 1, error('late')) from range(9001)", format="csv", to=to)
    assert capsys.readouterr().out == ""
    assert [file.read_text() for file in tmp_path.iterdir()] == ["old"]


def test_an_export_cannot_land_on_the_store(printed, store, tmp_path):
    stored = store.find("a").folder / "runs.parquet"
    before = stored.read_bytes()
    (tmp_path / "link").symlink_to(stored)
    for to in (stored, tmp_path / "link", store.root / "results.duckdb", store.root / "failed" / ".." / "runs" / "x"):
        with pytest.raises(QueryError, match="part of the store"):
            printed("select 1", to=to)
    with pytest.raises(QueryError, match="Cannot write"):
        printed("select 1", to=tmp_path / "missing" / "x.csv")
    printed("select 1 as x", to=store.root / "beside.csv")
    assert (stored.read_bytes(), (store.root / "beside.csv").read_text()) == (before, "x\n1\n")


def test_runs_lists_failures_too(store, capsys):
    runs(out=store.root, format="json")
    listed = [
        (run["name"], run["status"], run["n_rows"], run["message"]) for run in json.loads(capsys.readouterr().out)
    ]
    assert listed == [("a", "finished", 3, None), ("b", "failed", None, "no such file")]


def test_delete_removes_all_that_are_named_or_none(tmp_path):
    store = Store(tmp_path)
    old, _, failed = add_run(store, "a"), add_run(store, "a"), add_failure(store, "b")
    with pytest.raises(QueryError, match="no run"):
        delete_runs(old, "typo", out=tmp_path)
    delete_runs("a", "a", failed, out=tmp_path)
    assert plain(store, "select run_id from runs union all select run_id from failed_runs") == [(old,)]


def test_tables_describes_every_column_without_a_store(capsys, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    tables(format="json")
    described = {(row["table"], row["column"], row["description"]) for row in json.loads(capsys.readouterr().out)}
    for name, model in TABLES.items():
        assert {(name, c.name, c.description) for c in model.to_schema().columns.values()} <= described
    tables("notices", format="markdown")
    assert "| `code` | varchar | The kind of notice. |" in capsys.readouterr().out.splitlines()
    with pytest.raises(QueryError, match='"notices"'):
        tables("notice")
    assert list(tmp_path.iterdir()) == []


def test_runs_and_sql_import_nothing_heavy(store):
    code = """
import sys
from screeline.cli.query import runs, sql
runs(out=sys.argv[1])
for format in ("table", "csv", "json"):
    sql("pivot latest.assignments on k using sum(cluster)", out=sys.argv[1], run="a", format=format)
print({"prefect", "pandera", "numba", "numpy", "pandas", "polars", "pyarrow", "pydantic"} & sys.modules.keys())
"""
    done = subprocess.run([sys.executable, "-c", code, store.root], capture_output=True, text=True, check=True)
    assert done.stdout.splitlines()[-1] == "set()"


def test_a_reader_that_stops_early_gets_no_complaint(store):
    code = "import sys; from screeline.cli.query import sql; sql('from range(500000)', out=sys.argv[1], format='csv')"
    line = [sys.executable, "-c", code, store.root]
    with subprocess.Popen(line, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as child:
        assert child.stdout.readline() == b"range\n"
        child.stdout.close()
        assert (child.stderr.read(), child.wait()) == (b"", 0)
