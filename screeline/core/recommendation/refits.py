"""Stability: find each clustering again on subsets of the rows, and see how much of it comes back (Hennig 2007)."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from screeline.core.arrays import Floats, Indices, Labels
from screeline.core.kmeans import distinct_rows
from screeline.core.metrics.agreement import cross
from screeline.core.metrics.indices import offsets_of
from screeline.core.pca.components import pca
from screeline.core.pca.decomposition import Source
from screeline.core.pca.gram import shrink_columns
from screeline.core.runtime.seeds import generator, sample
from screeline.core.runtime.threads import map_workers

_SHARE = 0.5  # as Hennig takes, so that his thresholds for the Jaccard hold
_SHARE_OF_SAMPLE = 0.25  # of the most rows that are judged: a tree's cost grows with the square
_ROOMY_COLUMNS = 50


@dataclass(frozen=True)
class Recipe:
    """How a clustering was found. One with no `refit` is passed over."""

    refit: Callable[[Floats, Sequence[int], str, int], Labels] | None  # from rows, Ks, a metric and a seed
    k: int
    metric: str = "euclidean"
    components: int | None = None
    by_distance: bool = True  # whether it needs only the distances between rows, and not their columns

    @property
    def can_shrink(self) -> bool:
        """Whether a wide table may give way to a narrower one with the same distances."""
        return self.metric == "euclidean" and self.by_distance


@dataclass(frozen=True)
class Stability:
    """Means over the refits of L labelings; NaN where no refit could tell."""

    ari: Floats
    jaccard: Floats  # for each cluster, numbered through the labelings
    rows: Floats  # L × rows: the share of refits in which a row stayed with its cluster


def subset_size(rows: int, columns: int, most: int) -> int:
    """How many of the rows each refit takes."""
    limit = _SHARE_OF_SAMPLE * most * np.clip(np.sqrt(_ROOMY_COLUMNS / columns), 1 / 3, 1)
    return int(max(2, min(round(_SHARE * rows), limit)))


def stability(
    source: Source, rows: Indices, recipes: Sequence[Recipe], labelings: Labels, size: int, subsets: int, seed: int
) -> Stability:
    """Refit on `subsets` draws of `size` of the rows, to which the labelings (L × rows) belong.

    A refit looks for as many clusters as these rows have, which is under K if some hold only other rows.
    """
    tested = np.array([recipe.refit is not None for recipe in recipes])
    own = [recipe for recipe in recipes if recipe.refit]
    if own[0].metric == "precomputed":
        source, rows = Source(source.values[np.ix_(rows, rows)]), np.arange(len(rows))
    elif source.redraw is None:
        # One reduction of all the rows costs less than one for each refit, unless refits take few of them.
        shrink = all(recipe.can_shrink for recipe in own) and len(rows) ** 3 < subsets * size**3
        source, rows = (
            Source(shrink_columns(source.values[rows]) if shrink else source.values[rows]),
            np.arange(len(rows)),
        )
    ks = np.array([np.count_nonzero(np.bincount(labels)) for labels in labelings[tested]])
    results = map_workers(partial(_refit, source, rows, own, labelings[tested], ks, size, seed), range(subsets))
    clusters = tested.repeat([recipe.k for recipe in recipes])
    found = Stability(*(np.full(shape, np.nan) for shape in (len(tested), len(clusters), labelings.shape)))
    means = (_mean_of_known(np.array(part)) for part in zip(*results, strict=True))
    found.ari[tested], found.jaccard[clusters], found.rows[tested] = means
    return found


def _mean_of_known(values: Floats) -> Floats:
    known = np.count_nonzero(~np.isnan(values), axis=0)
    mean: Floats = np.nansum(values, axis=0, dtype=np.float64) / np.where(known, known, np.nan)
    return mean


def _refit(
    source: Source,
    rows: Indices,
    recipes: Sequence[Recipe],
    labelings: Labels,
    ks: Indices,
    size: int,
    seed: int,
    subset: int,
) -> tuple[Floats, Floats, np.typing.NDArray[np.float16]]:
    rng = generator(seed, "subset", subset)
    chosen = sample(rng, len(rows), size)
    x = source.draw(rng, rows[chosen])
    found = _find(x[:, chosen] if recipes[0].metric == "precomputed" else x, recipes, ks, int(rng.integers(2**31)))
    offsets = offsets_of([recipe.k for recipe in recipes])
    before = labelings[:, chosen]
    crossing = cross(before, found)
    cluster, similarity = offsets[crossing.pair] + crossing.first, crossing.jaccard()
    jaccard, match = np.full(offsets[-1], np.nan), np.zeros(offsets[-1], np.int64)
    np.fmax.at(jaccard, cluster, similarity)
    best = similarity == jaccard[cluster]
    np.maximum.at(match, cluster[best], crossing.second[best])
    stayed = np.full(labelings.shape, np.nan, np.float16)
    stayed[:, chosen] = match[offsets[:-1, None] + before] == found
    return crossing.ari(), jaccard, stayed


def _find(x: Floats, recipes: Sequence[Recipe], wanted: Indices, seed: int) -> Labels:
    """Each recipe's labels. Where the rows cannot make K clusters, they make as many as they can."""
    found = np.zeros((len(recipes), len(x)), np.int32)
    distinct = distinct_rows(x, max(2, int(wanted.max())))
    if distinct == 1:
        return found
    families: dict[Recipe, list[int]] = {}
    for index, recipe in enumerate(recipes):
        families.setdefault(replace(recipe, k=0), []).append(index)
    most = max(recipe.components or 0 for recipe in recipes)
    scores = pca(x, most).scores if most else x
    shrunk = shrink_columns(x) if any(family.can_shrink and not family.components for family in families) else x
    for family, members in families.items():
        points = scores[:, : family.components] if family.components else shrunk if family.can_shrink else x
        assert family.refit
        found[members] = family.refit(points, np.minimum(wanted[members], distinct).tolist(), family.metric, seed)
    return found
