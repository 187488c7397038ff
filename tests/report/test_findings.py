import io
import re
import subprocess
import sys

import numpy as np
import pandas as pd
import polars as pl
import pytest
from rich.console import Console

import screeline
from screeline.report.findings import findings
from screeline.report.page import render
from tests.report.samples import blobs


def said(run):
    return {finding.topic: finding.text for finding in findings(run.tables)}


def test_the_findings_on_the_penguins_agree_with_the_file(penguins, data):
    text, table = said(penguins), pd.read_csv(data / "penguins.csv")
    table["cluster"] = penguins.table("observations").sort("source_row")["cluster"].to_numpy()
    table = table.dropna(subset="cluster")
    measures = table.filter(regex="_(mm|g)$")
    assert text["Read"].startswith("342 rows and 4 features")
    assert "Left out 2 rows" in text["Read"]
    assert "year (a year)" in text["Columns"]
    assert f"PC1 ({np.linalg.eigvalsh(measures.corr())[-1] / 4:.0%}): flipper_length_mm" in text["Components"]
    *sizes, last = table["cluster"].value_counts()
    assert f"sizes {', '.join(map(str, sizes))} and {last}." in text["Clusters"]
    gentoos = table[table["species"] == "Gentoo"]["cluster"]
    assert f"all {len(gentoos)} rows with Gentoo are in cluster {gentoos.unique().item():.0f}" in text["Labels"]
    assert f"({(table['cluster'] == 1).mean():.0%}" in text["Profiles"]
    assert next(iter(text.values())).startswith("Recommended: 3 clusters, with high confidence.")
    assert not re.findall("ARI|MSE|lift|SD", " ".join(text.values()))
    assert (
        f"{penguins.table('completion_grid').filter(method='auto')['mse'].item() ** 0.5:.3g} for auto"
        in text["Error grid"]
    )
    assert "Changes" not in text


def test_fills_are_counted_and_set_against_column_means(awkward):
    text = said(awkward)["Gaps"]
    assert f"Filled {len(awkward.table('imputed_cells'))} cells" in text
    assert "for column means" in text


def test_one_round_cloud_has_no_clear_clusters_and_no_confidence():
    text = said(screeline.analyze(blobs(200, "abc", 1)[0], stages=["kmeans", "stability"]))
    assert "no clear clusters" in text["Clusters"]
    assert "confidence" not in text["Clusters"]
    assert "not recommended" in text["Profiles"]


def test_without_the_stability_stage_no_verdict_is_given(crowded):
    text = said(crowded)["Clusters"]
    assert "None was assessed" in text
    assert "no clear clusters" not in text
    assert "K-means with K = 30" in text


@pytest.mark.parametrize("name", ["penguins", "awkward", "crowded"])
def test_the_findings_fit_one_screen(request, name):
    screen = Console(file=io.StringIO(), width=88, markup=False)
    for text in said(request.getfixturevalue(name)).values():
        screen.print(text)
    assert len(screen.file.getvalue().splitlines()) <= 16


def test_a_later_run_says_what_changed(tmp_path):
    table = blobs(90, "abc", 3)[0].with_columns(id=pl.format("row {}", pl.int_range(90)))

    def run(rows):
        return said(screeline.analyze(rows, name="weekly", out=tmp_path, stages=["kmeans"], kmeans={"k": [3]}))

    run(table[:80])
    assert run(table[:80])["Changes"] == "Nothing since the previous run."
    text = run(table[3:])["Changes"]
    assert "10 new, 3 gone" in text
    assert "rows 80 to 87" in text


def test_the_summary_after_a_report_is_the_same_and_reads_nothing_again(penguins, monkeypatch):
    alone = findings(penguins.tables)
    render(penguins.tables)
    monkeypatch.setattr(type(penguins.tables), "sql", None)
    assert findings(penguins.tables) == alone


def test_neither_the_findings_nor_the_page_import_altair(penguins):
    script = (
        "import sys, pathlib; from screeline.report.page import render; from screeline.store import FolderTables;"
        "render(FolderTables(pathlib.Path(sys.argv[1]))); sys.exit('altair' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", script, penguins.folder], check=False).returncode == 0
