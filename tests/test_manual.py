"""The commands, queries and Python in the manual and the examples work as written."""

import re
import shlex
import shutil
from pathlib import Path

import pytest

import screeline
from docs import generate
from screeline.cli import main

PROJECT = Path(__file__).parents[1]

# The commands on scheduling need servers, and run in tests/flows.
PAGES = [
    path for path in (PROJECT / "README.md", *sorted(PROJECT.glob("docs/**/*.md"))) if path.name != "scheduling.md"
]
BLOCK = re.compile(r"^```(sh|sql|python)\n(.*?)^```", re.MULTILINE | re.DOTALL)


@pytest.fixture(scope="module")
def first_run(tmp_path_factory):
    """A clone in which `make demo` has run."""
    folder = tmp_path_factory.mktemp("clone")
    for name in ("data", "examples"):
        shutil.copytree(PROJECT / name, folder / name)
    screeline.analyze(folder / "data/penguins.csv", out=folder / "results")
    return folder


@pytest.fixture
def run_line(first_run, tmp_path, monkeypatch, capfd):
    monkeypatch.chdir(shutil.copytree(first_run, tmp_path / "clone"))

    def run(line):
        words, _, target = line.partition(" > ") if " init " in line else (line, "", "")
        code = main(shlex.split(words, comments=True)[1:])
        out, err = capfd.readouterr()
        assert code == 0, f"{line}\n{err}"
        if target:
            Path(target).write_text(out, encoding="utf-8")
        return out

    return run


@pytest.mark.parametrize(
    "page", [page for page in PAGES if BLOCK.search(page.read_text("utf-8"))], ids=lambda page: page.name
)
def test_a_page_can_be_followed(page, run_line):
    names = {"screeline": screeline}
    for language, code in BLOCK.findall(page.read_text(encoding="utf-8")):
        if language == "python":
            exec(code, names)
        elif language == "sql":
            run_line(f"screeline sql --run penguins {shlex.quote(code)}")
        else:
            for line in code.replace("\\\n", " ").splitlines():
                if line.startswith("make "):
                    assert f"\n{line.split()[1]}:" in (PROJECT / "Makefile").read_text()
                elif line.startswith(("screeline ", ".venv/bin/screeline ")):
                    run_line(line)


@pytest.mark.parametrize("spec", sorted(PROJECT.glob("examples/*.yaml")), ids=lambda spec: spec.stem)
def test_an_example_answers_its_question_and_reruns_identically_when_matched(spec, run_line):
    for _ in range(2):
        run_line(f"screeline run examples/{spec.name}")
    queries = re.findall(r"^# +(screeline sql .*)", spec.read_text(encoding="utf-8"), re.MULTILINE)
    assert queries
    assert all(len(run_line(query).splitlines()) > 3 for query in queries)
    ours = screeline.open_store().sql("select run_id, matched_run_id from runs where name != 'penguins'")
    assert ours["matched_run_id"].null_count() == len(ours) / 2
    assert all("are identical" in run_line(f"screeline rerun {run_id}") for run_id in ours["run_id"])


@pytest.mark.parametrize("name", generate.COMMANDS)
def test_generated_pages_are_current(name):
    page = PROJECT / "docs" / name
    assert page.read_text(encoding="utf-8") == generate.current(page), "run `make docs`"


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!http)([^)#]+)", page.read_text(encoding="utf-8"))
    assert [target for target in targets if not (page.parent / target).exists()] == []
