"""The K-means stage."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import polars as pl

from screeline.core.kmeans import Partition, distinct_rows, kmeans, nearest, refine
from screeline.core.runtime.seeds import generator, sample
from screeline.model.imputer import Filled
from screeline.schemas.notice import Notice
from screeline.schemas.spec import Spec
from screeline.schemas.tables.clusters import KmeansStarts
from screeline.tasks.components import Components, fitted_space
from screeline.tasks.matrix import Clustering
from screeline.tasks.plan import Trims
from screeline.tasks.stage import Outcome, stage

_CELLS_FOR_EVERY_START = 1_000_000
_FEWEST_SAMPLED_ROWS = 10_000


@stage("kmeans")
def fit_kmeans(filled: Filled, components: Components | None, spec: Spec) -> Outcome[list[Clustering]]:
    """The best of many starts for each K. On a large table the starts run on a sample, and the best on every row."""
    settings, trims = spec.kmeans, Trims()
    x = fitted_space(filled, components, settings.components)
    ks = trims.ks("kmeans", settings, distinct_rows(x, settings.k[-1]))  # filling or projecting can merge rows
    most = max(_FEWEST_SAMPLED_ROWS, _CELLS_FOR_EVERY_START // x.shape[1])
    tried = x if settings.exact or len(x) <= most else x[sample(generator(spec.seed, "kmeans rows"), len(x), most)]
    if distinct_rows(tried, ks[-1]) < ks[-1]:
        tried = x
    partitions = kmeans(tried, ks, settings.starts, spec.seed, settings.init)
    if sampled := len(tried) < len(x):
        whole = refine(x, [nearest(x, found.centroids)[0] for found in partitions])
        partitions = [replace(fit, starts=found.starts) for fit, found in zip(whole, partitions, strict=True)]
        message = f"K-means starts ran on {len(tried):,} of {len(x):,} rows, and the best for each K on all of them."
        trims.notices.append(Notice("kmeans_sampled", f"{message} Set kmeans.exact to use every row throughout."))
    clusterings = [
        Clustering(
            "kmeans", p.k, p.labels, components=settings.components, best_starts=p.starts.at_best, approximate=sampled
        )
        for p in partitions
    ]
    return Outcome(clusterings, {KmeansStarts: _starts(partitions, len(tried))}, trims.notices, trims.resolved)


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
