"""Trees of the rows and of the features, and the tables from which dendrograms and the heat map are drawn."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from screeline.core.arrays import Array, Floats, Indices
from screeline.core.metrics.distance import ANGULAR, undefined_rows
from screeline.core.runtime.seeds import generator, sample
from screeline.core.runtime.threads import map_threads
from screeline.core.tree import leaf_places, linkage, node_sums
from screeline.model.components import Components, Projection
from screeline.model.imputer import Filled
from screeline.model.points import Coordinates, Points
from screeline.schemas.spec import Spec
from screeline.schemas.tables.base import Content, Table, Tables, in_parts
from screeline.schemas.tables.clusters import HeatmapCells, Leaves, Merges

_MOST_FEATURES = 2_000
_CELLS_FOR_FEATURES = 1_000_000
_HEATMAP_ROWS = 2_000
_HEATMAP_FEATURES = 40
# Two trees this large side by side would double the peak of memory.
_MOST_LEAVES_SIDE_BY_SIDE = 6_000


@dataclass(frozen=True)
class Forest:
    """One tree for each linkage, on the same leaves."""

    axis: str
    trees: dict[str, Floats]
    items: pl.Series
    leaves: Array  # of each item
    approximate: bool


def grow(x: Floats, linkages: Sequence[str], metric: str, weights: Floats | None = None) -> dict[str, Floats]:
    """The tree of each linkage."""

    def grow_one(method: str) -> Floats:
        return linkage(x, method, metric, weights)

    trees = map_threads(grow_one, linkages) if len(x) <= _MOST_LEAVES_SIDE_BY_SIDE else map(grow_one, linkages)
    return dict(zip(linkages, trees, strict=True))


def forest_tables(rows: Forest, points: Points, spec: Spec) -> Tables:
    """The trees of the rows; and where these have features, the trees of those and the heat map."""
    forests = [rows]
    tables: dict[type[Table], Content] = {}
    if isinstance(points, Coordinates) and points.components and points.projection:
        ranked = _ranked_features(points.components, points.projection)
        forests += _feature_forest(points.filled, np.sort(ranked[:_MOST_FEATURES]), spec)
        shown = np.sort(ranked[:_HEATMAP_FEATURES])
        tables[HeatmapCells] = _heatmap(points.filled, points.components.center, shown, spec.seed)
    tables[Merges] = in_parts(Merges, lambda: (part for forest in forests for part in _merges(forest)))
    tables[Leaves] = in_parts(Leaves, lambda: (part for forest in forests for part in _leaves(forest)))
    return tables


def _ranked_features(components: Components, projection: Projection) -> Indices:
    """The features that the leading components explain best come first."""
    leading = slice(max(2, components.retained))
    explained = components.loadings[:, leading] ** 2 @ projection.scores[:, leading].var(axis=0)
    return np.argsort(-explained, kind="stable")


def _heatmap(filled: Filled, center: Floats, features: Indices, seed: int) -> pl.DataFrame:
    rows = sample(generator(seed, "heat map"), len(filled.values), _HEATMAP_ROWS)
    return HeatmapCells.build(
        id=filled.matrix.ids.gather(rows.repeat(len(features))),
        feature=filled.matrix.transform.features.gather(np.tile(features, len(rows))),
        value=(filled.values[np.ix_(rows, features)] - center[features]).ravel(),
    )


def _feature_forest(filled: Filled, chosen: Indices, spec: Spec) -> Iterator[Forest]:
    (n, q), metric = filled.values.shape, spec.hierarchy.metric
    rows = sample(generator(spec.seed, "feature tree"), n, _CELLS_FOR_FEATURES // len(chosen))
    profiles = np.ascontiguousarray(filled.values[np.ix_(rows, chosen)].T)
    if metric in ANGULAR:
        flat = undefined_rows(profiles, metric)
        profiles, chosen = np.delete(profiles, flat, axis=0), np.delete(chosen, flat)
    if len(chosen) > 1:
        names, leaves = filled.matrix.transform.features.gather(chosen), np.arange(len(chosen), dtype=np.int32)
        yield Forest("features", grow(profiles, spec.hierarchy.linkages, metric), names, leaves, profiles.size < n * q)


def _merges(forest: Forest) -> Iterator[dict[str, object]]:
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


def _leaves(forest: Forest) -> Iterator[dict[str, object]]:
    for method, tree in forest.trees.items():
        order = leaf_places(tree)[forest.leaves] + 1
        yield {"method": method, "axis": forest.axis, "node": forest.leaves, "item": forest.items, "leaf_order": order}
