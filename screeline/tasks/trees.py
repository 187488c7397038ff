"""The hierarchical clustering stage: trees of the rows and of the features, and their cuts."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from screeline.core.arrays import Floats, Indices, Labels
from screeline.core.labels import by_size
from screeline.core.metrics.distance import directions, undefined_rows
from screeline.core.runtime.seeds import generator, sample
from screeline.core.runtime.threads import map_threads
from screeline.core.tree import clusters_at, cuts, leaf_places, linkage, node_sums
from screeline.core.tree.summary import summarise
from screeline.errors import InputError
from screeline.model.imputer import Filled
from screeline.schemas.notice import Notice
from screeline.schemas.spec import Spec
from screeline.schemas.spec.structure import HierarchySpec
from screeline.schemas.tables.base import Content, Table, in_parts
from screeline.schemas.tables.clusters import HeatmapCells, Leaves, Merges
from screeline.tasks.components import Components, fitted_space
from screeline.tasks.matrix import Clustering
from screeline.tasks.plan import Trims
from screeline.tasks.stage import Outcome, stage

_MOST_EXACT_ROWS = 10_000
_CENTRES = 2_000
_MOST_FEATURES = 2_000
_CELLS_FOR_FEATURES = 1_000_000
_HEATMAP_ROWS, _HEATMAP_FEATURES = 2_000, 40

# Two trees this large side by side would double the peak of memory.
_MOST_LEAVES_SIDE_BY_SIDE = 6_000


@dataclass(frozen=True)
class _Forest:
    """One tree for each linkage, on the same leaves."""

    axis: str
    trees: dict[str, Floats]
    items: pl.Series
    leaves: Labels  # of each item
    approximate: bool


@stage("hierarchy")
def fit_trees(filled: Filled, components: Components | None, spec: Spec) -> Outcome[list[Clustering]]:
    """Build a tree with each linkage, and cut it at each K and height."""
    settings, trims = spec.hierarchy, Trims()
    metric = "precomputed" if filled.matrix.dissimilarity else settings.metric
    rows = _row_forest(fitted_space(filled, components, settings.components), filled.matrix.ids, metric, spec)
    leaf_count = int(rows.leaves.max()) + 1
    if rows.approximate:
        message = f"The trees are built on {leaf_count:,} weighted centres, and each row takes its centre's cluster."
        trims.notices.append(Notice("tree_summarised", f"{message} Set hierarchy.exact to use every row."))
    ks = trims.ks("hierarchy", settings, leaf_count)
    clusterings = [found for method in rows.trees for found in _cut(rows, method, ks, metric, settings)]
    forests = [rows]
    tables: dict[type[Table], Content] = {
        Merges: in_parts(Merges, lambda: (part for forest in forests for part in _merges(forest))),
        Leaves: in_parts(Leaves, lambda: (part for forest in forests for part in _leaves(forest))),
    }
    if components:  # a dissimilarity matrix has none, and no features
        ranked = _ranked_features(components)
        forests += _feature_forest(filled, np.sort(ranked[:_MOST_FEATURES]), spec)
        tables[HeatmapCells] = _heatmap(filled, components.center, np.sort(ranked[:_HEATMAP_FEATURES]), spec.seed)
    return Outcome(clusterings, tables, [*trims.notices, *_cautions(rows, clusterings)], trims.resolved)


def _grow(x: Floats, linkages: Sequence[str], metric: str, weights: Floats | None = None) -> dict[str, Floats]:
    def grow(method: str) -> Floats:
        return linkage(x, method, metric, weights)

    trees = map_threads(grow, linkages) if len(x) <= _MOST_LEAVES_SIDE_BY_SIDE else map(grow, linkages)
    return dict(zip(linkages, trees, strict=True))


def _row_forest(x: Floats, ids: pl.Series, metric: str, spec: Spec) -> _Forest:
    settings, angular = spec.hierarchy, metric in ("cosine", "correlation")
    if angular and len(flat := undefined_rows(x, metric)):
        rows = ", ".join(ids.gather(flat[:5])) + (f" and {len(flat) - 5:,} more" if len(flat) > 5 else "")
        raise InputError(
            f"Row {rows}: its values, as fitted, are all {'equal' if metric == 'correlation' else 'zero'}, so its "
            f"{metric} distance is undefined. Remove the row, or change hierarchy.metric."
        )
    if len(x) <= _MOST_EXACT_ROWS or settings.exact or metric == "precomputed":
        return _Forest("rows", _grow(x, settings.linkages, metric), ids, np.arange(len(x), dtype=np.int32), False)
    count = max(_CENTRES, 2 * settings.k[-1])
    centres, weights, leaves = summarise(
        directions(x, metric) if angular else x, count, generator(spec.seed, "centres")
    )
    return _Forest("rows", _grow(centres, settings.linkages, metric, weights), ids, leaves, True)


def _ranked_features(components: Components) -> Indices:
    """The features that the leading components explain best come first."""
    leading = slice(max(2, components.retained))
    explained = components.loadings[:, leading] ** 2 @ components.scores[:, leading].var(axis=0)
    return np.argsort(-explained, kind="stable")


def _heatmap(filled: Filled, center: Floats, features: Indices, seed: int) -> pl.DataFrame:
    rows = sample(generator(seed, "heat map"), len(filled.values), _HEATMAP_ROWS)
    return HeatmapCells.build(
        id=filled.matrix.ids.gather(rows.repeat(len(features))),
        feature=filled.matrix.transform.features.gather(np.tile(features, len(rows))),
        value=(filled.values[np.ix_(rows, features)] - center[features]).ravel(),
    )


def _feature_forest(filled: Filled, chosen: Indices, spec: Spec) -> Iterator[_Forest]:
    (n, q), metric = filled.values.shape, spec.hierarchy.metric
    rows = sample(generator(spec.seed, "feature tree"), n, _CELLS_FOR_FEATURES // len(chosen))
    profiles = np.ascontiguousarray(filled.values[np.ix_(rows, chosen)].T)
    if metric in ("cosine", "correlation"):
        flat = undefined_rows(profiles, metric)
        profiles, chosen = np.delete(profiles, flat, axis=0), np.delete(chosen, flat)
    if len(chosen) > 1:
        names, leaves = filled.matrix.transform.features.gather(chosen), np.arange(len(chosen), dtype=np.int32)
        yield _Forest(
            "features", _grow(profiles, spec.hierarchy.linkages, metric), names, leaves, profiles.size < n * q
        )


def _cut(forest: _Forest, method: str, ks: Sequence[int], metric: str, settings: HierarchySpec) -> Iterator[Clustering]:
    tree = forest.trees[method]
    # levels[k] is the last fusion that stands with k clusters, and levels[k − 1] the first that is undone.
    levels = np.concatenate([tree[-1:, 2], tree[::-1, 2], [0.0]])
    heights = {k: float(levels[k - 1] + levels[k]) / 2 for k in ks}
    heights |= {clusters_at(tree, height): height for height in reversed(settings.heights)}
    for k, labels in zip(sorted(heights), cuts(tree, sorted(heights)), strict=True):
        of_rows = by_size(labels[forest.leaves], k)
        yield Clustering(method, k, of_rows, metric, settings.components, heights[k], approximate=forest.approximate)


def _cautions(forest: _Forest, clusterings: Sequence[Clustering]) -> Iterator[Notice]:
    for method, tree in forest.trees.items():
        heights = tree[::-1, 2]
        ks = [found.k for found in clusterings if found.method == method and 1 < found.k <= len(tree)]
        if tied := [k for k in ks if np.isclose(heights[k - 2], heights[k - 1], rtol=1e-9, atol=0)]:
            yield Notice(
                "tied_heights",
                f"{method} linkage: fusions tie in height at K = {', '.join(map(str, tied))}. The cut goes by their "
                "order, and another cut would be as good.",
            )
        if inversions := int((np.diff(heights) > 0).sum()):
            message = f"{method} linkage has {inversions:,} inversions, fusions lower than the one before."
            yield Notice("inversions", f"{message} Cuts go by the order of the fusions.")


def _merges(forest: _Forest) -> Iterator[dict[str, object]]:
    weights = np.bincount(forest.leaves).astype(np.float64)
    for method, tree in forest.trees.items():
        steps = np.arange(1, len(tree) + 1)
        yield {
            "method": method,
            "axis": forest.axis,
            "step": steps,
            "left_node": tree[:, 0],
            "right_node": tree[:, 1],
            "node": len(tree) + steps,
            "height": tree[:, 2],
            "size": node_sums(tree, weights),
            "approximate": forest.approximate,
        }


def _leaves(forest: _Forest) -> Iterator[dict[str, object]]:
    for method, tree in forest.trees.items():
        order = leaf_places(tree)[forest.leaves] + 1
        yield {"method": method, "axis": forest.axis, "node": forest.leaves, "item": forest.items, "leaf_order": order}
