"""The evidence that each of many clusterings of the same rows is real."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from screeline.core.arrays import Floats, Indices, Labels
from screeline.core.pca.components import leading_eigenpairs, pca
from screeline.core.pca.decomposition import Source
from screeline.core.recommendation.choice import FAINT_VALLEY, counted
from screeline.core.recommendation.discrete import smoothed
from screeline.core.recommendation.nulls import null_z
from screeline.core.recommendation.separation import Valley, shallowest_valley
from screeline.core.runtime.seeds import generator, sample
from screeline.core.runtime.threads import map_threads, one_blas_thread

MOST_CLUSTERS = 50  # more are stored and measured, but not tested
_DRAWS = 3
_MOST_COORDINATES = 24
_ROWS_A_COORDINATE = 15
_NULL_ROWS = 600
_FINE_STEP = 0.25  # standard deviations; smoothing over less barely changes a view


@dataclass(frozen=True)
class View:
    """The sampled rows on their first components, with fills drawn and discrete columns smoothed."""

    scores: Floats
    values: Floats | None = None  # centred; with the loadings, it lets a column be taken back out
    loadings: Floats | None = None

    def without(self, columns: Indices) -> Floats:
        """The scores as they would be if these columns were constant."""
        if self.values is None or self.loadings is None or not columns.size:
            return self.scores
        return self.scores - self.values[:, columns] @ self.loadings[columns]


def coordinates(rows: int, retained: int) -> int:
    """How many components valleys are sought in: the retained ones, and as many more as the rows can bear.

    Clusters need not give a dominant component, as when they lie in a ring or along a single column.
    """
    return max(retained, int(np.clip(rows // _ROWS_A_COORDINATE, 2, _MOST_COORDINATES)))


def table_views(source: Source, rows: Indices, step: Floats, retained: int, seed: int) -> list[View]:
    """One view, or a few where draws make them differ. `step` is the width to smooth each column over."""

    def view(draw: int) -> View:
        rng = generator(seed, "view", draw)
        x = smoothed(source.draw(rng, rows), step, rng)
        fit = pca(x, coordinates(len(rows), retained))
        return View(fit.scores / np.sqrt(fit.variance[0]), (x - fit.center) / np.sqrt(fit.variance[0]), fit.loadings)

    coarse = step.any() and (step > _FINE_STEP * source.values[rows].std(axis=0)).any()
    return map_threads(view, range(_DRAWS if coarse or source.redraw else 1))


@one_blas_thread()
def dissimilarity_view(matrix: Floats) -> View:
    """Classical scaling: the points whose distances best match the dissimilarities."""
    gram = -((matrix / matrix.max()) ** 2) / 2
    gram -= gram.mean(axis=0)
    gram -= gram.mean(axis=1, keepdims=True)
    n = len(gram)
    values, vectors = leading_eigenpairs(gram, min(coordinates(n, 0), n))
    kept = values > 1e-10 * values[0]
    return View(np.ascontiguousarray(vectors[:, kept] * np.sqrt(values[kept] * n / values[0])))


def valleys(views: list[View], labelings: Labels, left_out: Sequence[Indices]) -> list[Valley | None]:
    """The shallowest valley of each labeling, seen without the columns `left_out` for it; None if it has no pair."""
    keys = [labels.tobytes() for labels in labelings]
    unique = {key: index for index, key in enumerate(keys)}
    found = map_threads(partial(_valley, views), [(labelings[index], left_out[index]) for index in unique.values()])
    by_key = dict(zip(unique, found, strict=True))
    return [by_key[key] for key in keys]


def _valley(views: list[View], job: tuple[Labels, Indices]) -> Valley | None:
    labels, left_out = job
    clusters = np.flatnonzero(counted(np.bincount(labels)))
    if not views or not 2 <= len(clusters) <= MOST_CLUSTERS:
        return None
    return shallowest_valley([view.without(left_out) for view in views], labels, clusters, FAINT_VALLEY)


def null_comparison(view: View, labelings: Labels, retained: int, nulls: int, seed: int) -> Floats:
    """Each labeling's z against the nulls in the retained components, or in all the view's if it is higher there."""
    rows = sample(generator(seed, "null rows"), len(view.scores), _NULL_ROWS)
    scores, dense = view.scores[rows], [np.unique(labels[rows], return_inverse=True)[1] for labels in labelings]
    testable = [index for index, labels in enumerate(dense) if 0 < labels.max() < min(MOST_CLUSTERS, len(scores) // 2)]
    z = np.full(len(labelings), np.nan)
    if testable and np.ptp(scores[:, 0]) > 0:
        for columns in {max(retained, 1), scores.shape[1]}:
            found = null_z(scores[:, :columns], [dense[index].astype(np.int32) for index in testable], nulls, seed)
            z[testable] = np.fmax(z[testable], found)
    return z
