import html
import json
import re

import polars as pl
import pytest
import vl_convert
import yaml

import screeline
from screeline.report import libraries
from screeline.report.facts import Facts
from screeline.report.findings import findings
from screeline.report.page import notebook_html, render
from screeline.report.parts.cards import in_words
from tests.report.samples import blobs


def figures_in(page):
    return set(re.findall(r'<figure [^>]*id="(\w+)"', page))


def sections_in(page):
    return re.findall(r'<section id="([\w-]+)"', page)


def text_of(markup):
    return " ".join(re.sub(r"</?[a-z][^>]*>", " ", markup).split())


def section(page, name):
    return text_of(re.search(f'<section id="{name}".*?</section>', page, re.DOTALL)[0])


def listed_in(page):
    found = json.loads(re.search('id="listed">(.*?)</script>', page)[1])
    return found and pl.DataFrame(
        {
            found["titles"].get(field, field): [one["texts"][at] for at in one["values"]]
            if "texts" in one
            else one["values"]
            for field, one in found["columns"].items()
        }
    )


def test_the_page_opens_with_the_answer_and_closes_with_the_record(penguins):
    page, run = html.unescape(render(penguins.tables)), penguins.table("runs").row(0, named=True)
    opening = text_of(page[page.index("<main>") : page.index("<figure")])
    assert opening.startswith("The 342 rows fall into 3 clusters. High confidence")
    assert sections_in(page)[:3] == ["findings", "clusters", "rows"]
    assert sections_in(page)[-2:] == ["diagnostics", "record"]
    assert "filling" not in sections_in(page)
    published = penguins.table("runs").select(method="cluster_method", k="cluster_k")
    assert all(name in opening for name in penguins.table("clusters").join(published, ["method", "k"])["name"])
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


def test_a_run_of_the_grid_alone_leads_with_it(data):
    page = render(screeline.analyze(data / "airquality.csv", stages=["grid"], grid={"repeats": 1}).tables)
    assert "fills gaps best" in section(page, "findings")
    assert sections_in(page)[1] == "error-grid"


def test_a_mere_candidate_gets_no_cards_and_segments_do():
    table, stages = blobs(200, "abc", 1)[0], ["kmeans", "stability"]
    page = render(screeline.analyze(table, stages=stages).tables)
    assert section(page, "findings").startswith("There are no clear clusters.")
    assert "<article" not in page
    page = render(screeline.analyze(table, stages=stages, segments={"k": 3}).tables)
    assert section(page, "clusters").count("convenient") == 3
    assert "confidence" not in section(page, "findings")


def test_the_second_week_says_who_moved_and_what_drifted(second_week):
    page = second_week.report().read_text(encoding="utf-8")
    assert "1 row (1%) changed cluster, 10 came and 5 left; the mean of spend rose" in section(page, "findings")
    changes = section(page, "changes")
    assert second_week.table("runs")["matched_run_id"].item() in changes
    move = second_week.table("cluster_moves").filter(id="c6").row(0, named=True)
    assert f"{move['previous_cluster']} → {move['cluster']} 1 row c6" in changes


def test_values_are_listed_only_when_asked_for_and_never_those_excluded(second_week, penguins):
    page = render(second_week.tables)
    columns = ["id", "spend", "visits", "age", "basket"]
    assert listed_in(page)[columns].equals(second_week.completed()[columns])
    assert "secret" not in page.partition('<script type="module">')[0]
    assert "body_mass_g" not in listed_in(render(penguins.tables)).columns
    hidden = screeline.analyze(blobs(30, "abc", 2)[0], stages=["pca"], report={"rows": "none"})
    assert listed_in(render(hidden.tables)) is None


def test_a_large_table_lists_its_outliers_and_a_sample_and_says_so():
    table = blobs(7_000, "abcd", 2)[0]
    table[6_500, "a"] += 40
    page = render(screeline.analyze(table, stages=["pca"]).tables)
    assert "Lists 5,000 of the 7,000 rows" in page
    assert listed_in(page).filter(id="6501")["unusual"].item().startswith('high "a"')


def test_a_rule_reads_as_words(penguins):
    rule = """NULLIF("a ""b"" AND c", -999) >= 40 AND "town" <> 'it''s IN >= x' AND "q" IN ('no', 'maybe')"""
    assert (
        in_words(rule, Facts(penguins.tables))
        == """a "b" AND c ≥ 40 and town ≠ it's IN >= x and q is one of (no, maybe)"""
    )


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
