"""K-means for every K from many starts, keeping the best of each."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import partial

import numpy as np
from numpy.typing import ArrayLike

from screeline.core.arrays import Floats, Indices, Labels, Mask, as_count, as_points, check_choice
from screeline.core.kmeans.descent import descend, workspace
from screeline.core.kmeans.seeding import plus_plus
from screeline.core.labels import by_size, means_and_sizes
from screeline.core.metrics.distance import Sketch, sketch
from screeline.core.pca.gram import shrink_columns
from screeline.core.runtime.seeds import generator
from screeline.core.runtime.threads import blocks, map_threads, map_workers, one_blas_thread, stop_flag
from screeline.errors import InputError, SpecError

MAX_PASSES = 1000
_INITS = ("kmeans++", "random-partition")

# Small fits share a job, so that Python's overhead stays small beside them.
_CELLS_IN_A_JOB = 1 << 17


@dataclass(frozen=True)
class Starts:
    """What each start reached."""

    wcss: Floats
    iterations: Indices
    converged: Mask

    @property
    def at_best(self) -> int:
        """How many reached the lowest WCSS."""
        return int((self.wcss <= self.wcss.min() * (1 + 1e-9)).sum())


@dataclass(frozen=True)
class Partition:
    """The best start for one K. Clusters count from 0, by size and then by first row."""

    labels: Labels  # n
    centroids: Floats  # K × p
    wcss: float
    starts: Starts

    @property
    def k(self) -> int:
        """The number of clusters."""
        return len(self.centroids)


@one_blas_thread()
def kmeans(
    x: ArrayLike,
    ks: Iterable[int] | int,
    starts: int = 20,
    seed: int = 0,
    init: str = "kmeans++",
    max_iter: int = MAX_PASSES,
) -> list[Partition]:
    """Partition the n × p rows into K clusters of least within-cluster sum of squares, for each K in turn."""
    table = as_points(x)
    counts = [as_count("K", k) for k in (ks if isinstance(ks, Iterable) else [ks])]
    starts, max_iter = as_count("starts", starts), as_count("max_iter", max_iter, least=0)
    check_choice("init", init, _INITS)
    if not counts:
        raise SpecError("ks is empty: give at least one K.")
    if (distinct := distinct_rows(table, max(counts))) < max(counts):
        raise InputError(f"K = {max(counts)} is impossible: there are only {distinct} distinct rows.")
    points = sketch(shrink_columns(table))
    fits = np.array([(k, start) for start in range(starts) for k in counts])
    in_a_job = max(1, min(_CELLS_IN_A_JOB // points.rows.size, -(-len(fits) // 4)))
    centres = np.empty((starts, 0), np.int64)
    if init == "kmeans++":
        groups = [range(starts)[part] for part in blocks(starts, min(in_a_job, -(-starts // 2)))]
        centres = np.concatenate(map_workers(partial(plus_plus, points, max(counts), seed), groups))
    jobs = [fits[part] for part in blocks(len(fits), in_a_job)]
    results = map_workers(partial(_fit_several, points, centres, seed, max_iter), jobs)
    labelings = [labels for several, _ in results for labels in several]
    outcomes = np.concatenate([outcome for _, outcome in results]).reshape(starts, len(counts), 3)
    best = outcomes[:, :, 0].argmin(axis=0) * len(counts) + np.arange(len(counts))
    return _partitions(table, [labelings[fit] for fit in best], counts, outcomes)


@one_blas_thread()
def refine(x: ArrayLike, labelings: ArrayLike, max_iter: int = MAX_PASSES) -> list[Partition]:
    """K-means from each given partition, whose labels count from 0. With max_iter 0, only centroids and WCSS."""
    table, fitted = as_points(x), np.array(labelings, np.int32, ndmin=2)
    if fitted.shape[1:] != (len(table),) or fitted.min() < 0 or fitted.max() >= len(table):
        raise InputError(f"A labeling must give each of the {len(table)} rows a cluster, counting from 0.")
    points, ks, no_centres = sketch(table), fitted.max(axis=1).astype(np.int64) + 1, np.empty((1, 0), np.int64)
    outcomes = map_threads(
        lambda fit: _descend(points, no_centres, ks[fit], max_iter, fitted[fit]), blocks(len(ks), 1)[::-1]
    )
    return _partitions(table, list(fitted), ks.tolist(), np.concatenate(outcomes[::-1])[None])


def distinct_rows(x: Floats, most: int) -> int:
    """The number of different rows, counted no further than `most`. Gaps in the same places are equal."""
    seen: set[bytes] = set()
    start, size = 0, most
    while start < len(x) and len(seen) < most:
        rows = np.ascontiguousarray(x[start : start + size] + 0.0)  # adding 0 turns −0 into 0
        seen.update(rows.view(f"V{rows.shape[1] * 8}").ravel().tolist())
        start, size = start + size, min(2 * size, 1 << 16)
    return min(len(seen), most)


def _fit_several(points: Sketch, centres: Indices, seed: int, max_iter: int, fits: Indices) -> tuple[Labels, Floats]:
    """Each row of `fits` is a K and a start."""
    ks, starts = np.ascontiguousarray(fits.T)
    labels = np.empty((len(fits), len(points.rows)), np.int32)
    if centres.shape[1] == 0:
        for row, k, start in zip(labels, ks, starts, strict=True):
            rng = generator(seed, "random-partition", k, start)
            row[:] = rng.integers(k, size=len(row))
            row[rng.choice(len(row), k, replace=False)] = np.arange(k)  # no cluster starts empty
    outcomes = _descend(points, centres[starts], ks, max_iter, labels)
    return labels.astype(np.min_scalar_type(ks.max())), outcomes


def _descend(points: Sketch, centres: Indices, ks: Indices, max_iter: int, labels: Labels) -> Floats:
    outcomes = np.zeros((len(ks), 3))
    work = workspace(points, int(ks.max()))
    descend(points, centres, ks, max_iter, labels, outcomes, work, stop_flag())
    return outcomes


def _partitions(x: Floats, labelings: list[Labels], ks: list[int], outcomes: Floats) -> list[Partition]:
    """`outcomes` is starts × Ks × (WCSS, passes, converged)."""
    numbered = [by_size(labels.astype(np.int32), k) for labels, k in zip(labelings, ks, strict=True)]
    wcss, passes, converged = outcomes.T
    records = map(Starts, wcss, passes.astype(np.int64), converged > 0)
    centroids = [means for means, _ in means_and_sizes(x, numbered, ks)]
    return list(map(Partition, numbered, centroids, wcss.min(axis=1).tolist(), records))
