"""K-means, trees, silhouettes and PCA beside their fastest peers."""

import logging
from contextlib import suppress
from functools import partial

import faiss
import fastcluster
import genieclust
import numpy as np
from scipy.cluster import hierarchy
from scipy.spatial.distance import squareform
from sklearn.cluster import KMeans
from sklearn.decomposition import PCA
from sklearn.metrics import pairwise_distances, silhouette_samples
from threadpoolctl import threadpool_limits

from benchmarks import data
from benchmarks.harness import Case, at_its_best
from screeline import core

IntelKMeans = None
with suppress(ImportError):  # it is built for x86 only
    from sklearnex.cluster import KMeans as IntelKMeans

    logging.getLogger("sklearnex").setLevel(logging.ERROR)

KS = range(2, 11)


def cases(quick):
    caravan = data.standardised(data.islp("Caravan"))
    diamonds = data.standardised(data.r_table("ggplot2", "diamonds"))
    wide, blobs = data.low_rank(60, 7000), data.blobs(10_000)
    yield kmeans("Boston", data.standardised(data.islp("Boston")), 10, quick=quick)
    yield kmeans("wide", wide, 40, quick=quick)
    yield kmeans("Caravan", caravan, 4, quick=quick)
    yield kmeans("diamonds", diamonds, 8, quick=quick)
    if not quick:
        yield kmeans("200,000 blobs", data.blobs(200_000), 8, starts=3)
        yield subsampling_kmeans("diamonds", diamonds)
    for method, target in (("complete", 4), ("average", 4), ("ward", 5), ("centroid", 5), ("single", 2.5)):
        yield linkage("10,000 blobs", blobs, method, target, quick=quick)
    yield linkage("7,000 × 60", data.low_rank(7000, 60), "average", 3.5, "correlation", quick=quick)
    yield silhouettes("10,000 blobs", blobs, 50, quick=quick)
    yield pca("1,000,000 × 20", data.blobs(1_000_000), 2)
    yield pca("wide", wide, 20)
    yield pca("10,000 × 1,000", data.low_rank(10_000, 1000, rank=20), 1.5)


def _wcss(x, centroids):
    return (pairwise_distances(x, centroids.astype(float), "sqeuclidean").min(axis=1)).sum()


def _faiss(x, ks, starts, **options):
    """It stops by itself when no row moves. It takes float32 only, which favours it."""
    rows, centroids = x.astype(np.float32), []
    for k in ks:
        model = faiss.Kmeans(x.shape[1], k, nredo=starts, seed=0, min_points_per_centroid=1, **options)
        model.train(rows)
        centroids.append(model.centroids)
    return centroids


def _estimator(kind, x, ks, starts, seed=0):
    return [kind(k, n_init=starts, tol=0, max_iter=1000, random_state=seed).fit(x).cluster_centers_ for k in ks]


def kmeans(name, x, target, ks=KS, starts=10, quick=False):
    def check(ours, peers):
        more = range(1, 1 if quick else 10 if len(x) < 1000 and x.size < 100_000 else 4 if len(x) < 100_000 else 2)
        ours = ours + [found for seed in more for found in core.kmeans(x, ks, starts, seed)]
        with threadpool_limits(1, "blas"):
            theirs = [centroids for seed in more for centroids in _estimator(KMeans, x, ks, starts, seed)]
        theirs += peers["scikit-learn, one BLAS thread"]
        ratio = sum(found.wcss for found in ours) / sum(_wcss(x, centroids) for centroids in theirs)
        return ratio <= 1 + 1e-9, f"WCSS {ratio:.5f} of scikit-learn's, over {len(more) + 1} seed(s)"

    peers = at_its_best("scikit-learn", partial(_estimator, KMeans, x, ks, starts))
    if quick:
        del peers["scikit-learn"]
    if IntelKMeans:
        peers["scikit-learn-intelex"] = partial(_estimator, IntelKMeans, x, ks, starts)
    peers["faiss"] = partial(_faiss, x, ks, starts, niter=1000, max_points_per_centroid=len(x))
    span = f"{ks[0]}–{ks[-1]}" if len(ks) > 1 else ks[0]
    return Case(
        f"K-means, K = {span} × {starts} starts, {name}", partial(core.kmeans, x, ks, starts), peers, check, target
    )


def subsampling_kmeans(name, x):
    def check(ours, peers):
        ratio = sum(found.wcss for found in ours) / sum(_wcss(x, centroids) for centroids in peers["faiss"])
        return ratio <= 1, f"WCSS {ratio:.5f} of faiss's"

    title = f"K-means against faiss's default, which subsamples, {name}"
    return Case(title, partial(core.kmeans, x, KS, 10), {"faiss": partial(_faiss, x, KS, 10)}, check)


def linkage(name, x, method, target, metric="euclidean", quick=False, ties=False):
    theirs = "cityblock" if metric == "manhattan" else metric

    def given():
        return squareform(x, checks=False) if metric == "precomputed" else x

    options = {} if metric == "precomputed" else {"metric": theirs}
    peers = {"SciPy": lambda: hierarchy.linkage(given(), method, **options)}
    if not quick or method in ("complete", "average"):
        peers["fastcluster"] = lambda: fastcluster.linkage(given(), method, **options)
    if method in ("single", "ward", "centroid") and metric != "precomputed":
        peers["fastcluster, vector"] = partial(fastcluster.linkage_vector, x, method, theirs)
    if method == "single" and metric == "euclidean":
        peers["genieclust"] = lambda: genieclust.Genie(1, gini_threshold=1).fit(x)

    def check(ours, peers):
        expected = peers["SciPy"]
        if ties:  # many trees are right then; they agree on the duplicates, and single linkage on every height
            heights = np.allclose(ours[:, 2], expected[:, 2], rtol=1e-9) or method != "single"
            return heights and (ours[:, 2] < 1e-9).sum() == (expected[:, 2] < 1e-9).sum(), "duplicates fuse at 0"
        error = np.abs(ours[:, 2] - expected[:, 2]).max()
        return (ours[:, :2] == expected[:, :2]).all() and error < 1e-9, f"SciPy's merges, heights to {error:.0e}"

    title = f"{method} linkage, {'' if metric == 'euclidean' else metric + ', '}{name}"
    return Case(title, partial(core.linkage, x, method, metric), peers, check, target)


def silhouettes(name, x, target, metric="euclidean", quick=False):
    labelings = [found.labels for found in core.kmeans(x, KS, starts=1)]

    def check(ours, peers):
        error = np.abs(ours - peers["scikit-learn"]).max()
        return error < 1e-6, f"scikit-learn's widths to {error:.0e}"

    peers = at_its_best("scikit-learn", lambda: [silhouette_samples(x, labels, metric=metric) for labels in labelings])
    if quick:
        del peers["scikit-learn, one BLAS thread"]
    title = f"silhouettes of 9 labelings, {'' if metric == 'euclidean' else metric + ', '}{name}"
    return Case(title, partial(core.silhouettes, x, labelings, metric), peers, check, target, rounds=2)


def pca(name, x, target):
    m = min(10, len(x) - 1, x.shape[1])

    def check(ours, peers):
        _, singular, directions = np.linalg.svd(x - x.mean(axis=0), full_matrices=False)
        error = max(
            np.abs(np.abs(ours.loadings) - np.abs(directions[:m].T)).max(),
            np.abs(ours.variance * len(x) / singular[:m] ** 2 - 1).max(),
        )
        return error < 1e-7, f"LAPACK's SVD to {error:.0e}"

    peers = at_its_best("scikit-learn", lambda: PCA(m, random_state=0).fit_transform(x))
    if x.shape[1] <= 1000:
        peers["scikit-learn, covariance"] = lambda: PCA(m, svd_solver="covariance_eigh").fit_transform(x)
    return Case(f"PCA with scores, first {m}, {name}", partial(core.pca, x, m), peers, check, target)
