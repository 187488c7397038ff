"""A method of clustering is one entry of the registry, and nothing else knows it by name."""

import numpy as np
import polars as pl
import pytest
from sklearn.metrics import adjusted_rand_score

from screeline import analyze, open_store
from screeline.model.clusterers import METHODS, Clusterer, Found, Method, register
from screeline.model.clusterers.rules import Landmarks, NearestLandmark
from screeline.schemas.tables.base import CLUSTERING_METHODS
from tests.core.recommendation.planted import with_clusters
from tests.model.test_apply_property import assert_applies_to_itself


class WidestGaps(Method):
    """Cuts the first column where its values lie furthest apart."""

    name = "widest_gaps"
    title = "the widest gaps"

    def ks(self, spec):
        return [3]

    def fit(self, points, ks, spec, so_far):
        landmarks = Landmarks.of_rows(points, self.space(spec))
        labelings = self.refit(landmarks.values, ks, "euclidean", spec.seed)
        return Found(
            [Clusterer(self.name, k, NearestLandmark(landmarks, own)) for k, own in zip(ks, labelings, strict=True)]
        )

    def refit(self, x, ks, metric, seed):
        values = np.sort(x[:, 0])
        ends = values[:-1][np.argsort(-np.diff(values))]
        return np.array([np.searchsorted(np.sort(ends[: k - 1]), x[:, 0]) for k in ks], np.int32)


@pytest.fixture
def toy():
    register(method := WidestGaps())
    yield method
    for name in (method.name, f"carried_{method.name}"):
        del METHODS[name]
        CLUSTERING_METHODS.remove(name)


def stripes(seed, reverse=False):
    rng = np.random.default_rng(seed)
    groups = np.arange(150) % 3
    frame = pl.DataFrame({"a": 20 * groups + rng.normal(size=150), "b": 20 * groups + rng.normal(size=150)})
    return frame.with_columns(pl.col("a") * (-1 if reverse else 1), id=pl.format("r{}", pl.int_range(150))), groups


def test_a_new_method_is_assessed_stored_matched_applied_and_drawn(toy, tmp_path):
    (first, groups), (second, _) = stripes(0), stripes(1, reverse=True)
    spec = {"out": tmp_path, "stages": ["pca", "kmeans", "stability", "report"], "kmeans": {"k": [5, 6]}}
    before, after = analyze(first, **spec), analyze(second, **spec)
    run = open_store(tmp_path).run(after.run_id)
    row = run.table("clusterings").filter(method=toy.name).row(0, named=True)
    assert row["stability"] == 1
    assert row["silhouette"] > 0.8
    own = run.table("assignments").filter(method=toy.name)["cluster"]
    assert adjusted_rand_score(groups, own) == 1
    assert own.equals(before.table("assignments").filter(method=toy.name)["cluster"])  # though `a` was reversed
    assert_applies_to_itself(run, second)
    new = pl.DataFrame({"id": ["n1"], "a": [-39.0], "b": [41.0]})
    assert run.apply(new, method=toy.name).table()["cluster"].item() == own[2]
    assert "the widest gaps with K = 3" in run.chart("biplot", method=toy.name, colour="cluster").to_json(
        indent=None
    ).replace('", "', " ")
    assert toy.name in run.report().read_text(encoding="utf-8")


def test_trimmed_kmeans_is_no_tree():
    frame = pl.DataFrame(with_clusters(5, 150, 30, np.random.default_rng(0), unequal=True, outliers=5)[0])
    new = frame.select(pl.all().shuffle(0) / 2 + pl.all() / 2)
    runs = [
        analyze(frame, stages=["kmeans", "stability"], hierarchy={"metric": one}) for one in ("euclidean", "cosine")
    ]
    assert "trimmed K-means" in runs[0].chart("profiles", method="trimmed").to_json()
    assert runs[0].apply(new, method="trimmed").table().equals(runs[1].apply(new, method="trimmed").table())


@pytest.mark.parametrize(
    ("settings", "expected"),
    [
        ({"hierarchy": {"k": 3, "linkages": "complete"}}, ("complete", 3)),
        ({"hierarchy": {"k": 3, "linkages": "complete"}, "kmeans": {"k": 4}}, ("kmeans", 4)),
        ({"hierarchy": {"k": 12}, "stages": ["kmeans"]}, (None, None)),
    ],
)
def test_the_clustering_whose_single_k_was_asked_for_is_published(data, settings, expected):
    run = analyze(data / "usarrests.csv", **{"stages": ["kmeans", "hierarchy"]} | settings)
    assert run.table("runs").select("cluster_method", "cluster_k").row(0) == expected
