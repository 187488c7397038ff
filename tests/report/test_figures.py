import xml.etree.ElementTree as ET

import altair as alt
import numpy as np
import polars as pl
import pytest
from scipy.cluster import hierarchy

import screeline
from screeline.errors import QueryError
from screeline.report.facts import Facts
from screeline.report.figures.charts import KINDS, chart, save_figures
from screeline.report.figures.style import cluster_colour
from tests.report.samples import AWKWARD_NAMES


def drawn(run, name, **options):
    return KINDS[name].draw(Facts(run.tables), **options)


@pytest.fixture(scope="module")
def arrests(data):
    table = pl.read_csv(data / "usarrests.csv")
    values = table[:, 1:].to_numpy()
    run = screeline.analyze(table, stages=["pca", "kmeans", "hierarchy"], kmeans={"k": [4]})
    return run, table, (values - values.mean(axis=0)) / values.std(axis=0)


@pytest.mark.parametrize("name", KINDS)
def test_every_figure_is_a_valid_altair_chart_with_its_data(awkward, name):
    made = chart(awkward.tables, name)
    assert isinstance(made, alt.LayerChart)
    spec = made.to_dict(validate=True)
    assert spec["datasets"][spec["data"]["name"]]


def test_the_sql_under_a_figure_runs_on_the_store(penguins):
    store = screeline.store.Store(penguins.folder.parents[1])
    figures = filter(None, (drawn(penguins, name) for name in KINDS))
    for query in {query for figure in figures for query in figure.sql}:
        assert len(store.sql(query, penguins.run_id)), query


def test_the_biplot_shows_the_chosen_scores(arrests):
    run, table, scaled = arrests
    figure = drawn(run, "biplot", components=(3, 2))
    points = table.select(id=pl.nth(0)).join(figure.data, on="id", maintain_order="left")
    left, singular, _ = np.linalg.svd(scaled, full_matrices=False)
    fields = [figure.layers[0]["encoding"][axis]["field"] for axis in "xy"]
    np.testing.assert_allclose(np.abs(points[fields].to_numpy()), np.abs(left * singular)[:, [2, 1]], atol=1e-9)


@pytest.mark.parametrize("linkage", ["ward", "complete", "single"])
def test_the_dendrogram_has_scipys_heights_and_a_cut_that_crosses_k_branches(arrests, linkage):
    run, table, scaled = arrests
    figure = drawn(run, "dendrogram", linkage=linkage)
    lines, cut = figure.layers[0]["data"], figure.layers[2]["data"].item()
    np.testing.assert_allclose(lines["high"][::2], hierarchy.linkage(scaled, linkage)[:, 2])
    assert ((lines["low"] < cut) & (lines["high"] > cut)).sum() == 4
    assert sorted(figure.data["name"]) == sorted(table[:, 0])
    assert dict(figure.data["name", "cluster"].rows()) == dict(run.table("observations")["id", "cluster"].rows())


def test_a_truncated_dendrogram_has_the_branches_of_a_cut(penguins, data):
    values = pl.read_csv(data / "penguins.csv", null_values="NA").select("^.*_(mm|g)$").drop_nulls().to_numpy()
    figure = drawn(penguins, "dendrogram", linkage="ward")
    tree = hierarchy.linkage((values - values.mean(axis=0)) / values.std(axis=0), "ward")
    sizes = np.bincount(hierarchy.fcluster(tree, len(figure.data), "maxclust"))[1:]
    assert sorted(figure.data["size"]) == sorted(sizes)
    assert "Truncated" in figure.note


def test_the_heat_map_is_the_scaled_table(arrests):
    run, table, scaled = arrests
    figure, states = drawn(run, "heatmap"), table[:, 0].to_list()
    expected = [
        scaled[states.index(state), table.columns.index(name) - 1]
        for state, name in figure.data["name", "feature"].rows()
    ]
    assert len(expected) == scaled.size
    np.testing.assert_allclose(figure.data["value"], expected, atol=1e-9)


def test_a_cluster_has_one_colour_in_every_figure(penguins):
    for name in ("biplot", "profiles", "crosstab", "dendrogram", "heatmap"):
        figure = drawn(penguins, name)
        frames = [part.get("data", figure.data) for part in figure.layers]
        pairs = {
            pair
            for one in frames
            if {"cluster", "colour"} <= {*one.columns}
            for pair in one["cluster", "colour"].rows()
        }
        assert pairs == {(cluster, cluster_colour(cluster)) for cluster, _ in pairs}, name
        assert len(pairs) == penguins.table("runs")["cluster_k"].item()


def test_a_figure_that_leaves_something_out_says_so(crowded):
    notes = {name: figure.note for name in KINDS if (figure := drawn(crowded, name))}
    assert "sample of 2,000 of the 2,600 rows" in notes["biplot"]
    assert "of the 2,600 rows" in notes["outliers"]
    assert "Binned" in notes["gaps"]
    assert "of the 45 features" in notes["loadings"]
    assert "20 of the 30 clusters" in notes["profiles"]
    assert "40 of the 45 features" in notes["heatmap"]
    assert "100 bins" in notes["heatmap"]


def test_the_score_peaks_at_the_recommended_k(penguins):
    shown = drawn(penguins, "score").data.filter("clear")
    assert shown.sort("value")["k"][-1] == shown.filter("ringed")["k"].item() == 3


def test_the_grid_frames_the_least_error_of_each_fraction(penguins):
    framed = drawn(penguins, "grid").data.filter("best")
    least = penguins.table("completion_grid").group_by("fraction").agg(pl.col("mse").min())
    assert dict(framed["fraction", "mse"].rows()) == dict(least.rows())
    assert "auto" in drawn(penguins, "grid").data["row"]


def test_another_clustering_can_be_drawn(penguins):
    spec = chart(penguins.tables, "biplot", method="average", k=5).to_dict(validate=False)
    expected = penguins.sql("select id, cluster from assignments where method = 'average' and k = 5")
    assert {row["id"]: row["cluster"] for row in spec["datasets"][spec["data"]["name"]]} == dict(expected.rows())


@pytest.mark.parametrize(
    ("name", "options", "message"),
    [
        ("byplot", {}, 'no chart "byplot".* biplot, .* scree'),
        ("gaps", {}, 'nothing to draw for "gaps".* grid, '),
        ("biplot", {"components": (1, 9)}, "cannot be 9.* 1, 2, 3 and 4"),
        ("biplot", {"components": 2}, "two different numbers"),
        ("biplot", {"colour": "specie"}, "'species'"),
        ("scree", {"colour": "species"}, 'no option "colour"'),
        ("profiles", {"k": 99}, "no clustering.*kmeans"),
    ],
)
def test_a_chart_that_cannot_be_drawn_says_what_can(penguins, name, options, message):
    with pytest.raises(QueryError, match=message):
        chart(penguins.tables, name, **options)


def test_figures_are_saved_with_names_as_typed(awkward, tmp_path):
    paths = {path.stem: path for path in save_figures(awkward.tables, tmp_path / "new", "svg")}
    assert paths.keys() == KINDS.keys()
    for name in ("loadings", "biplot", "profiles", "heatmap"):
        assert set(AWKWARD_NAMES) <= set(ET.parse(paths[name]).getroot().itertext()), name


def test_figures_are_saved_as_png(data, tmp_path):
    paths = save_figures(screeline.analyze(data / "usarrests.csv", stages=["kmeans"]).tables, tmp_path, "png")
    assert {path.name for path in paths} == {"wcss.png", "silhouette.png", "starts.png", "profiles.png"}
    assert all(path.read_bytes().startswith(b"\x89PNG") for path in paths)
