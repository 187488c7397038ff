"""K-means from many starts."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np
import polars as pl

from screeline.core.arrays import Floats, Labels
from screeline.core.kmeans import Partition, distinct_rows, kmeans, nearest, refine
from screeline.core.labels import means_and_sizes
from screeline.core.runtime.seeds import generator, sample
from screeline.model.clusterers.base import Clusterer, Clustering, Found, Method
from screeline.model.clusterers.rules import NearestCentroid
from screeline.model.cutbacks import Cutbacks
from screeline.model.points import Coordinates, Points, Space
from screeline.schemas.notice import Notice
from screeline.schemas.spec import Spec
from screeline.schemas.tables.base import Tables
from screeline.schemas.tables.clusters import KmeansCentroids, KmeansStarts

if TYPE_CHECKING:
    from screeline.model.stored import StoredRun

REFIT_STARTS = 3
_CELLS_FOR_EVERY_START = 1_000_000
_FEWEST_SAMPLED_ROWS = 10_000


class KMeans(Method):
    """The best of many starts for each K. On a large table the starts run on a sample, and the best on every row."""

    name = "kmeans"
    title = "K-means"
    stage = "kmeans"
    on_request = True

    def space(self, spec: Spec) -> Space:
        return Space(components=spec.kmeans.components)

    def fit(self, points: Points, ks: Sequence[int], spec: Spec, so_far: Sequence[Clustering]) -> Found:
        settings, space, cutbacks = spec.kmeans, self.space(spec), Cutbacks()
        x = points.values(space)
        ks = cutbacks.ks("kmeans", ks, distinct_rows(x, ks[-1]))  # filling or projecting can merge rows
        most = max(_FEWEST_SAMPLED_ROWS, _CELLS_FOR_EVERY_START // x.shape[1])
        tried = x if settings.exact or len(x) <= most else x[sample(generator(spec.seed, "kmeans rows"), len(x), most)]
        if distinct_rows(tried, ks[-1]) < ks[-1]:
            tried = x
        partitions = kmeans(tried, ks, settings.starts, spec.seed, settings.init)
        if sampled := len(tried) < len(x):
            whole = refine(x, [nearest(x, found.centroids)[0] for found in partitions])
            partitions = [replace(fit, starts=found.starts) for fit, found in zip(whole, partitions, strict=True)]
            message = (
                f"K-means starts ran on {len(tried):,} of {len(x):,} rows, and the best for each K on all of them. "
                "Set kmeans.exact to use every row throughout."
            )
            cutbacks.notices.append(Notice("kmeans_sampled", message))
        clusterers = [
            Clusterer(
                self.name, p.k, NearestCentroid(p.centroids, space), best_starts=p.starts.at_best, approximate=sampled
            )
            for p in partitions
        ]
        return Found(clusterers, {KmeansStarts: _starts(partitions, len(tried))}, cutbacks.notices, cutbacks.resolved)

    def refit(self, x: Floats, ks: Sequence[int], metric: str, seed: int) -> Labels:
        possible, places = np.unique(np.minimum(ks, distinct_rows(x, max(ks))), return_inverse=True)
        return np.array([fit.labels for fit in kmeans(x, possible.tolist(), REFIT_STARTS, seed)])[places]

    def tables(self, points: Points, clusterings: Sequence[Clustering]) -> Tables:
        """The centroids on the features, whichever space they were found in."""
        assert isinstance(points, Coordinates)
        features, ks = points.filled.matrix.transform.features, [one.k for one in clusterings]
        means = means_and_sizes(points.filled.values, [one.labels for one in clusterings], ks)
        orders = [one.cluster_numbers.argsort() for one in clusterings]
        centroids = KmeansCentroids.build(
            k=np.repeat(ks, ks).repeat(len(features)),
            cluster=np.concatenate([np.sort(one.cluster_numbers) for one in clusterings]).repeat(len(features)),
            feature=pl.concat([features] * sum(ks)),
            value=np.concatenate([own[order] for (own, _), order in zip(means, orders, strict=True)]).ravel(),
        )
        return {KmeansCentroids: centroids}

    def restore(self, run: StoredRun, k: int) -> Clusterer:
        rows, space = run.table("kmeans_centroids").filter(k=k), self.space(run.spec)
        centroids = rows["value"].to_numpy(writable=True).reshape(k, -1)
        if space.components and run.components:
            centroids = np.ascontiguousarray(run.components.project(centroids).scores[:, : space.components])
        numbers = rows["cluster"].unique(maintain_order=True).to_numpy()
        return Clusterer(self.name, k, NearestCentroid(centroids, space), numbers)


def _starts(partitions: Sequence[Partition], n_rows: int) -> pl.DataFrame:
    count = len(partitions[0].starts.wcss)
    return KmeansStarts.build(
        k=np.repeat([p.k for p in partitions], count),
        start=np.tile(np.arange(1, count + 1), len(partitions)),
        wcss=np.concatenate([p.starts.wcss for p in partitions]),
        iterations=np.concatenate([p.starts.iterations for p in partitions]),
        converged=np.concatenate([p.starts.converged for p in partitions]),
        n_rows=n_rows,
    )
