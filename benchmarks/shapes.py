"""The kernels on shapes that they were not tuned on. The target is twice the fastest peer."""

import numpy as np
from scipy.spatial.distance import pdist, squareform

from benchmarks import data
from benchmarks.kernels import kmeans, linkage, pca, silhouettes


def cases(quick):
    rng, n = np.random.default_rng(1), 1000 if quick else 5000
    tables = {
        f"{n:,} × 2": data.blobs(n, 2, seed=1),
        f"{n // 2:,} × 500": data.low_rank(n // 2, 500, seed=1),
        "30 × 5": data.blobs(30, 5, seed=1),
        "60 × 7,000": data.low_rank(60, 7000, seed=1),
    }
    tied = {
        f"{n:,} × 8 with 200 distinct rows": data.blobs(200, 8, seed=1)[rng.integers(200, size=n)],
        f"{n:,} × 30 of 0/1": (rng.random((n, 30)) < 0.2).astype(float),
    }
    for name, x in (tables | tied).items():
        yield kmeans(name, x, 2)
        for method in ("complete", "average", "ward", "centroid", "single"):
            yield linkage(name, x, method, 2, ties=name in tied)
        yield silhouettes(name, x, 2)
        yield pca(name, x, 2)
    x = data.blobs(n, seed=1)
    yield kmeans(f"{n:,} blobs", x, 2, ks=[50])
    for metric in ("manhattan", "cosine"):
        yield linkage(f"{n:,} blobs", x, "average", 2, metric)
        yield linkage(f"{n:,} blobs", x, "single", 2, metric)
        yield silhouettes(f"{n:,} blobs", x, 2, metric)
    for method in ("average", "single"):
        yield linkage(f"{n:,} blobs", squareform(pdist(x)), method, 2, "precomputed")
