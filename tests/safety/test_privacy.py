"""What the report, the figures and the summary may show."""

import json
import re

import pytest

from screeline import analyze
from screeline.report.facts import Facts
from screeline.report.privacy import Privacy
from tests.safety.tables import BARE, SMALL, in_duckdb, people, saved

ROWS = range(40)


def shown(run, folder):
    """Everything that a reader gets, less the chart libraries."""
    page = run.report(folder / "page.html").read_text(encoding="utf-8").partition('<script type="module">')[0]
    return "\n".join([page, run.summary(), run._repr_html_()])


@pytest.mark.parametrize(
    "contact",
    [
        "ann.o'neil+x@mail.example.co.uk",
        "józef@przykład.pl",
        "a.very.lo…g@example.com",
        "+44 20 7946 0958",
        "+14155550132",
        "(415) 555-0132",
        "415-555-0132",
        "415.555.0132",
        "1-415-555-0132x204",
        "06 12 34 56 78",
        "07700900123",
        "030/1234 5678",
    ],
)
def test_a_contact_is_hidden_in_any_text(contact):
    privacy = Privacy({})
    assert privacy.text(f"owner={contact}, then {contact}.") == "owner=[hidden 1], then [hidden 1]."
    assert Privacy({"report": {"rows": "values"}}).text(contact) == contact


@pytest.mark.parametrize(
    "text",
    [
        "2027-01-04",
        "2027-01-04 17:45:37",
        "04.01.2027 17:45",
        "penguins-20270102-185837-1240103419",
        "20270102-185837",
        "0.123456789012",
        "1234567.8901",
        "1,234,567,890 rows",
        "100 000 000",
        "1000000012",
        "0000012345",
        "2019-2020",
        "TCGA-02-0001-0123",
        "recall@10",
        "3.11.7",
    ],
)
def test_other_text_is_left_alone(text):
    assert Privacy({}).text(text) == text


def test_a_password_is_hidden_even_with_values():
    privacy = Privacy({"report": {"rows": "values"}})
    assert privacy.text("at postgresql://ann:p@ss/w@db/shop now") == "at postgresql://ann:…@db/shop now"
    assert privacy.text("postgresql://db/shop?password=secret&a=1") == "postgresql://db/shop?password=…&a=1"


@pytest.mark.parametrize(
    ("column", "form", "mark"),
    [
        ("email", "zq{}@example.com", "example"),
        ("id", "+1 415 555 01{:02}", "415 555"),
        ("phone", "41555501{:02}", "41555501"),
    ],
)
def test_private_ids_are_shown_as_row_numbers_and_stay_in_the_tables(column, form, mark, tmp_path):
    ids = [form.format(row) for row in ROWS]
    run = analyze(people(**{column: ids}), input={"id": column}, **SMALL)
    assert mark not in shown(run, tmp_path)
    assert "row 1" in run.summary()
    assert run.table("observations")["id"].to_list() == ids
    assert mark in run.table("notices").write_json()  # so the report had one to hide


def test_labels_and_categories_are_hidden_and_stay_apart(tmp_path):
    table = people(
        owner=[f"zq{row % 2}@example.com" for row in ROWS],
        agent=[f"zq{row % 3}@example.org" for row in ROWS],
        mobile=[f"41555501{row % 2}9" for row in ROWS],
    )
    run = analyze(table, input={"labels": ["owner", "mobile"], "categorical": ["agent"]}, **SMALL)
    figures = "".join(path.read_text(encoding="utf-8") for path in run.save_figures(tmp_path))
    assert not re.findall("zq[0-9]|example|41555501", shown(run, tmp_path) + figures)
    facts = Facts(run.tables)
    counts = facts.rows("select value, count(*) as n from labels where label = 'owner' group by all")
    assert [row["n"] for row in counts] == [20, 20]
    assert len(facts.rows(f"from labels where value = '{counts[0]['value']}'")) == 20


@pytest.mark.parametrize(
    ("rows", "form", "is_shown"), [("ids", "zq{}", True), ("none", "zq{}", False), ("values", "zq{}@a.com", True)]
)
def test_report_rows_decides_whether_ids_are_shown(rows, form, is_shown, tmp_path):
    run = analyze(people(id=[form.format(row) for row in ROWS]), report={"rows": rows}, **SMALL)
    assert bool(re.search("zq[0-9]", shown(run, tmp_path))) == is_shown


def test_neither_the_folder_nor_the_query_is_shown_even_as_a_change(tmp_path):
    for week in (1, 2):
        file = in_duckdb(people(seed=week), tmp_path / f"secret-folder-{week}")
        query = f"select *, if(age > 4, 'a', 'b') || left('secret{week}', 0) from t where 98765{week} > 0"
        run = analyze(file, out=tmp_path / "results", name="weekly", input={"query": query}, **BARE)
    assert {"input.path", "input.query"} <= {*run.table("changes")["item"]}
    text = shown(run, tmp_path)
    assert not re.findall("secret|98765[12] ", text)
    assert "shop.duckdb" in text
    assert json.loads(run.table("runs")["spec"].item())["input"]["query"] == query


def test_a_sweep_of_paths_names_its_runs_without_their_folder(tmp_path):
    files = [str(saved(people(), tmp_path / side / "data.csv")) for side in ("north", "south")]
    run = analyze(files[0], name="both", sweep={"input.path": files}, **BARE)
    assert [one.name for one in run.experiment] == [f"both,input.path={side}/data.csv" for side in ("north", "south")]
