import html
import re

import pytest
import vl_convert
import yaml

import screeline
from screeline.report import libraries
from screeline.report.findings import findings
from screeline.report.page import notebook_html, render


def figures_in(page):
    return set(re.findall(r'<figure [^>]*id="(\w+)"', page))


def test_the_page_opens_with_the_findings_and_closes_with_the_record(penguins):
    page, run = html.unescape(render(penguins.tables)), penguins.table("runs").row(0, named=True)
    assert all(finding.text in page[: page.index("<figure")] for finding in findings(penguins.tables))
    record = page[page.rindex("</figure>") :]
    assert run["input_sha256"] in record
    spec = yaml.safe_load(re.search(r'<pre class="spec">(.*?)</pre>', record, re.DOTALL)[1])
    assert screeline.Spec.of(spec).model_dump() == penguins.spec.updated({"input.path": "penguins.csv"}).model_dump()


def test_the_page_is_rebuilt_the_same(penguins):
    stored = screeline.open_store(penguins.folder.parents[1]).run(penguins.run_id)
    assert render(stored.tables) == render(penguins.tables)


@pytest.mark.parametrize(
    ("stages", "figures"),
    [
        (["report"], set()),
        (["grid"], {"grid", "grid_lines"}),
        (["pca"], {"scree", "cumulative", "biplot", "loadings", "outliers"}),
        (["hierarchy"], {"wcss", "silhouette", "profiles", "dendrogram", "heatmap"}),
    ],
)
def test_a_stage_that_did_not_run_leaves_no_frame(data, stages, figures):
    page = render(screeline.analyze(data / "usarrests.csv", stages=stages, grid={"repeats": 1}).tables)
    assert figures_in(page) == figures
    assert ("<h2>Components</h2>" in page) == ("pca" in stages)


def test_a_crowded_run_stays_under_five_megabytes(crowded):
    assert len(render(crowded.tables).encode()) < 5_000_000


def test_a_notebook_gets_the_findings_as_text_and_no_script(awkward):
    shown = notebook_html(awkward.tables)
    assert all(finding.text in html.unescape(shown) for finding in findings(awkward.tables))
    assert not re.search("</?script|<b>", shown)


def test_the_libraries_are_bundled_once_even_where_the_package_cannot_be_written(tmp_path, monkeypatch):
    bundled = []
    monkeypatch.setattr(vl_convert, "javascript_bundle", lambda: bundled.append("é\r\n") or bundled[-1])
    (tmp_path / "package").touch()  # a file, so that nothing can be made inside it
    monkeypatch.setattr(libraries, "__file__", str(tmp_path / "package" / "libraries.py"))
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    assert [libraries.javascript.__wrapped__() for _ in range(2)] == bundled * 2
