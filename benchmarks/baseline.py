"""A default run's stages, written with pandas, scikit-learn, SciPy and NumPy.

`python -m benchmarks.baseline TABLE OUT SIZES` takes the sample sizes of a screeline run as JSON. It leaves out the
report, the database, the model for new rows and the search for valleys, all of which favours it.
"""

import json
import sys
from functools import partial
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.cluster.hierarchy import fcluster, linkage
from sklearn import metrics
from sklearn.cluster import KMeans
from sklearn.decomposition import PCA
from sklearn.experimental import enable_iterative_imputer  # noqa: F401
from sklearn.impute import IterativeImputer

FRACTIONS = (0.05, 0.1, 0.15, 0.2, 0.25, 0.3)
KS = range(2, 11)
LINKAGES = ("ward", "complete", "average", "single")


def hard(x, gaps, rank):
    first = previous = np.mean(x[~gaps] ** 2)
    for iteration in range(1, 101):
        u, d, vt = np.linalg.svd(x, full_matrices=False)
        fitted = u[:, :rank] * d[:rank] @ vt[:rank]
        np.copyto(x, fitted, where=gaps)
        residual = (x - fitted).ravel()
        mss = residual @ residual / (x.size - np.count_nonzero(gaps))
        if (previous - mss) / first <= 1e-7:
            return iteration
        previous = mss
    return 100


def shrinking(x, gaps, rank, method, most=1000):
    """Soft-impute or regularised PCA, with the grid's penalties and its tolerance on the step of the fills."""
    n, p = x.shape
    penalty = np.sqrt(np.median(np.linalg.svd(x, compute_uv=False) ** 2)) / 2 if method == "soft" else None
    for iteration in range(1, most + 1):
        center = 0 if method == "soft" else x.mean(axis=0)
        u, d, vt = np.linalg.svd(x - center, full_matrices=False)
        if method == "soft":
            shrunk = np.maximum(d[:rank] - penalty, 0)
        else:
            noise = n * p / min(p, n - 1) * np.sum(d[rank:] ** 2) / ((n - 1 - rank) * (p - rank))
            shrunk = d[:rank] - min(noise, d[rank] ** 2) / d[:rank]
        step = (center + u[:, :rank] * shrunk @ vt[:rank] - x)[gaps]
        x[gaps] += step
        if np.mean(step**2) <= 1e-10:
            return iteration
    return most


def some(rng, count, most):
    return np.arange(count) if count <= most else np.sort(rng.choice(count, most, replace=False))


def error_grid(x, rng, rows, columns):
    trials, most = [], 1000 if (rows, columns) == x.shape else 100
    for repeat in range(10):
        table = x[np.ix_(some(rng, len(x), rows), some(rng, x.shape[1], columns))]
        draws = rng.random(table.shape)
        for fraction in FRACTIONS:
            hidden = (draws < fraction) & ~np.isnan(table)
            visible = np.where(hidden, np.nan, table)
            center, scale = np.nanmean(visible, axis=0), np.nanstd(visible, axis=0)
            scale[scale == 0] = 1
            fits = {"hard": hard, "regularized": partial(shrinking, method="regularized", most=most)}
            for method, rank in [("mean", 0), *product(fits, range(1, min(9, *table.shape)))]:
                filled = np.nan_to_num((visible - center) / scale)
                if rank:
                    fits[method](filled, np.isnan(visible), rank)
                trials.append((method, rank, fraction, repeat, np.mean((filled * scale + center - table)[hidden] ** 2)))
    return pd.DataFrame(trials, columns=["method", "rank", "fraction", "repeat", "mse"])


def resample_components(x, rng, bootstraps, nulls):
    """The shares of variance on resampled rows, and on shuffled columns."""
    pca = PCA(min(10, *x.shape), random_state=0)
    resampled = (x[rng.integers(len(x), size=len(x))] for _ in range(bootstraps))
    shares = [
        pca.fit(rows / np.where((sd := rows.std(axis=0)) > 0, sd, 1)).explained_variance_ratio_ for rows in resampled
    ]
    return shares, [pca.fit(rng.permuted(x, axis=0)).explained_variance_ratio_ for _ in range(nulls)]


def cluster_nulls(scores, rng, nulls):
    for _, columns in product(range(nulls), (2, scores.shape[1])):
        null = rng.normal(size=(len(scores), columns)) * scores[:, :columns].std(axis=0)
        for k in KS:
            KMeans(k, n_init=2, random_state=0).fit(null)


def refit_clusters(x, labelings, rng, subsets, size, starts):
    """The mean ARI of each labeling, K-means and then each linkage at each K, with its refits on subsets."""
    aris = np.empty((subsets, len(labelings)))
    for ari in aris:
        rows = some(rng, len(x), size)
        found = [KMeans(k, n_init=starts, random_state=0).fit_predict(x[rows]) for k in KS]
        found += [fcluster(tree, k, "maxclust") for tree in map(partial(linkage, x[rows]), LINKAGES) for k in KS]
        for index, (labels, again) in enumerate(zip(labelings, found, strict=True)):
            ari[index] = metrics.adjusted_rand_score(labels[rows], again)
            shared = metrics.cluster.contingency_matrix(labels[rows], again)
            (shared / (shared.sum(axis=0) + shared.sum(axis=1, keepdims=True) - shared)).max(axis=1)
    return aris.mean(axis=0)


def cluster(x, rng, start_rows):
    tried, labelings = x[some(rng, len(x), start_rows)], {}
    for k in KS:
        model = KMeans(k, n_init=20, random_state=0).fit(tried)
        labelings["kmeans", k] = (
            model if len(tried) == len(x) else KMeans(k, init=model.cluster_centers_).fit(x)
        ).labels_
    points, leaves = x, np.arange(len(x))
    if len(x) > 10_000:
        centres = KMeans(2000, init="random", n_init=1, max_iter=3, random_state=0).fit(x)
        points, leaves = centres.cluster_centers_, centres.labels_
    features = x[np.ix_(some(rng, len(x), 1_000_000 // min(2000, x.shape[1])), some(rng, x.shape[1], 2000))].T
    for method in LINKAGES:
        tree = linkage(points, method)
        labelings |= {(method, k): fcluster(tree, k, "maxclust")[leaves] for k in KS}
        linkage(features, method)
    return labelings


def index(score, x, labels):
    return score(x, labels) if labels.min() < labels.max() else np.nan


def main(path, out, sizes):
    rng = np.random.default_rng(0)
    table = pd.read_csv(path, usecols=sizes["features"]).dropna(how="all")
    x = ((table - table.mean()) / table.std(ddof=0)).to_numpy()
    tables = {"trials": error_grid(x, rng, *sizes["grid"])}
    if np.isnan(x).any():
        x = IterativeImputer(random_state=0).fit(x[some(rng, len(x), 20_000)]).transform(x)
    scores = PCA(min(10, *x.shape), random_state=0).fit_transform(x)
    shares, _ = resample_components(
        x[some(rng, len(x), sizes["bootstrap_rows"])], rng, sizes["bootstraps"], sizes["nulls"]
    )
    labelings = cluster(x, rng, sizes["start_rows"])

    measured, judged = some(rng, len(x), sizes["silhouette_rows"]), some(rng, len(x), sizes["judged_rows"])
    distances = metrics.pairwise_distances(x[measured])
    figures = pd.DataFrame(list(labelings), columns=["method", "k"])
    silhouette = partial(metrics.silhouette_score, metric="precomputed")
    figures["silhouette"] = [index(silhouette, distances, labels[measured]) for labels in labelings.values()]
    for score in (metrics.calinski_harabasz_score, metrics.davies_bouldin_score):
        figures[score.__name__] = [index(score, x, labels) for labels in labelings.values()]
    cluster_nulls(scores[judged], rng, sizes["nulls"])
    on_judged = [labels[judged] for labels in labelings.values()]
    figures["stability"] = refit_clusters(
        x[judged], on_judged, rng, sizes["subsets"], sizes["subset_rows"], sizes["starts"]
    )

    tables |= {
        "clusterings": figures,
        "intervals": pd.DataFrame(np.quantile(shares, [0.025, 0.975], axis=0).T),
        "scores": pd.DataFrame(scores).melt(ignore_index=False),
        "assignments": pd.concat({key: pd.DataFrame({"cluster": labels}) for key, labels in labelings.items()}),
        "profiles": pd.concat({key: table.groupby(labels).mean().melt() for key, labels in labelings.items()}),
        "completed": pd.DataFrame(x),
    }
    out.mkdir(parents=True, exist_ok=True)
    for name, frame in tables.items():
        frame.rename(columns=str).to_parquet(out / f"{name}.parquet")


if __name__ == "__main__":
    main(sys.argv[1], Path(sys.argv[2]), json.loads(Path(sys.argv[3]).read_text()))
