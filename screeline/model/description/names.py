"""A few words for each cluster, such as "high income, no children"."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from screeline.core.arrays import Floats, Indices
from screeline.core.labels import cluster_means
from screeline.core.runtime.seeds import generator, sample
from screeline.model.clusterers import Clustering
from screeline.model.clusterers.prototypes import tamed_scale
from screeline.model.points import Coordinates

_ROWS, _CELLS = 5_000, 1_000_000
_CANDIDATES = 8
_USUAL_TRAITS, _MOST_TRAITS = 2, 3
_NOTABLE = 0.3  # standard deviations, with skewed amounts as logarithms
_NEARLY_ALL = 0.9
_MOST = 0.6
_MOST_NAMED = 50  # clusters of one clustering


class Namer:
    """Names the clusters of any clustering of the same rows."""

    def __init__(self, points: Coordinates) -> None:
        transform = points.filled.matrix.transform
        self._sources = transform.sources.to_list()
        self._categories = transform.categories.to_list()
        self._is_text = transform.categories.is_not_null().to_numpy()
        self._groups = transform.groups
        most = min(_ROWS, max(_ROWS // 10, _CELLS // len(transform.center)))
        self._rows = sample(generator(0, "names"), len(points.ids), most)
        values = transform.to_user_units(points.filled.values[self._rows])
        tamed = tamed_scale(points)(values)
        tamed -= tamed.mean(axis=0)
        deviation = tamed.std(axis=0)
        self._standard = tamed / np.where(deviation > 0, deviation, 1)
        rounding = 1e-9 * (transform.highest - transform.lowest)
        self._at_lowest = (np.abs(values - transform.lowest) <= rounding).astype(float)
        self._at_highest = (np.abs(values - transform.highest) <= rounding).astype(float)
        ends = (self._at_lowest + self._at_highest > 0) | np.isnan(points.filled.matrix.values[self._rows])
        self._flags = ends.all(axis=0) & (transform.lowest == 0) & (transform.highest == 1)
        self._zeros = self._at_lowest.mean(axis=0) * (transform.lowest == 0)

    def named(self, clustering: Clustering) -> Clustering:
        """Each cluster that has no name yet gets one that no other has."""
        names = list(clustering.names or [""] * clustering.k)
        labels = clustering.labels[self._rows]
        effects, sizes = cluster_means(self._standard, labels, clustering.k)
        for label in (label for label, name in enumerate(names) if not name):
            plain = f"cluster {clustering.cluster_numbers[label]}"
            if clustering.k > _MOST_NAMED or not sizes[label]:
                names[label] = plain
                continue
            traits = list(self._traits(effects[label], np.flatnonzero(labels == label))) or ["near the average"]
            choices = [", ".join(traits[:count]) for count in range(_USUAL_TRAITS, _MOST_TRAITS + 1)]
            names[label] = next(name for name in [*choices, f"{choices[0]} ({plain})", plain] if name not in names)
        return replace(clustering, names=names)

    def _traits(self, effects: Floats, members: Indices) -> Iterator[str]:
        """The strongest first. A column counts for less the more it repeats one that has been said."""
        columns = np.argsort(-np.abs(effects).round(9), kind="stable")[:_CANDIDATES]
        columns = columns[np.abs(effects[columns]) >= _NOTABLE]
        lowest, highest = (ends[np.ix_(members, columns)].mean(axis=0) for ends in (self._at_lowest, self._at_highest))
        typical = np.where(effects[columns] > 0, highest, lowest)
        # A flag that most of a cluster lacks does not describe it. To be in a category says more than to be out of it.
        worth = np.abs(effects[columns]) * np.where(self._flags[columns], typical, 1)
        worth *= np.where(self._is_text[columns] & (effects[columns] < 0), 0.9, 1)
        standard, groups = self._standard[:, columns], self._groups[columns]
        for _ in range(_MOST_TRAITS):
            if not worth.any():
                return
            best = int(worth.argmax())
            yield self._phrase(int(columns[best]), effects[columns[best]] > 0, typical[best])
            worth *= (groups != groups[best]) * (1 - (standard[:, best] @ standard / len(standard)) ** 2 / 2)

    def _phrase(self, column: int, is_high: bool, share_at_end: float) -> str:
        name = self._sources[column].replace("_", " ").strip() or self._sources[column]
        category = self._categories[column]
        if category is not None or self._flags[column]:
            often = "" if share_at_end >= _NEARLY_ALL else "mostly " if share_at_end >= _MOST else "often "
            if category is None:
                return f"{often}{'' if is_high else 'no '}{name}"
            return f"{name} {often}{'' if is_high else 'not '}{category}"
        if not is_high and self._zeros[column] and share_at_end >= _NEARLY_ALL:
            return f"no {name}"
        return f"{'high' if is_high else 'low'} {name}"
