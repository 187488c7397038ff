"""What a finished run makes of some rows, as tables."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import polars as pl

from screeline.core.arrays import Labels
from screeline.core.runtime.threads import one_blas_thread
from screeline.inputs.dataset import Dataset
from screeline.model.clusterers.registry import clustering_of, title_of
from screeline.model.rows import Rows, gaps_by_row, with_fills
from screeline.model.stored import StoredRun
from screeline.schemas.notice import Notice
from screeline.schemas.tables.clusters import Assignments
from screeline.schemas.tables.completion import ImputedCells


class Placed:
    """Rows passed through a run's model. Each table is worked out when it is asked for."""

    def __init__(self, run: StoredRun, dataset: Dataset, key: tuple[str, int] | None) -> None:
        """`key` names the clustering for the column `cluster`."""
        self.run = run
        self.dataset = dataset
        self.key = key
        self._rows = Rows.of(dataset)
        self.points = run.model.place(self._rows)

    @one_blas_thread()
    def clusters(self, method: str, k: int) -> Labels:
        """Each included row's cluster number."""
        return clustering_of(self.run.clusterer(method, k), self.points).clusters

    def rows(self) -> pl.DataFrame:
        """One row for each row: what the run makes of it, then its features with their gaps filled."""
        results, completed = self.results(), self.completed().to_dict()
        renamed = yielding(completed, results.columns)
        features = self.run.transform.sources.unique(maintain_order=True)
        return results.hstack([completed[name].alias(renamed.get(name, name)) for name in features])

    def results(self) -> pl.DataFrame:
        """Each row's id, gaps, cluster, outlier flag, distances and scores."""
        dataset, projection, transform = self.dataset, self.points.projection, self.run.transform
        placed: dict[str, Any] = {"cluster": pl.Series([None] * len(self.points.ids), dtype=pl.Int32)}
        if self.key:
            placed["cluster"] = self.clusters(*self.key)
        placed["outlier"] = transform.beyond_range(self._rows) | (projection.outliers if projection else False)
        if projection and "pca" in self.run.spec.stages:
            placed["score_distance"] = projection.distances.score
            placed["orthogonal_distance"] = projection.distances.orthogonal
            placed |= {f"pc{m}": scores for m, scores in enumerate(projection.scores.T, 1)}
            if rotation := self.run.components and self.run.components.rotation:
                placed |= {f"rc{m}": scores for m, scores in enumerate(rotation.scores(projection.scores).T, 1)}
        front = pl.DataFrame({"id": dataset.ids, "included": dataset.included, "n_missing": gaps_by_row(dataset)})
        return front.join(pl.DataFrame({"id": self.points.ids, **placed}), "id", "left", maintain_order="left")

    def assignments(self) -> pl.DataFrame:
        """Each row's cluster in every clustering."""
        parts = (
            Assignments.build(method=method, k=k, id=self.points.ids, cluster=self.clusters(method, k))
            for method, k in sorted(self.run.clusterings)
        )
        return pl.concat([Assignments.empty(), *parts])

    def pca_scores(self) -> pl.DataFrame:
        """Each row's scores."""
        ids, projection = self.points.ids, self.points.projection
        scores = projection.scores if projection and "pca" in self.run.spec.stages else np.empty((len(ids), 0))
        rows, components = np.indices(scores.shape).reshape(2, -1)
        return pl.DataFrame(
            {"id": ids.gather(rows), "component": (components + 1).astype(np.int32), "score": scores.ravel()}
        )

    def imputed_cells(self) -> pl.DataFrame:
        """The fills."""
        cells = self.points.filled.cells
        return cells.table() if cells else ImputedCells.empty()

    def completed(self) -> pl.DataFrame:
        """The rows as they came, with their gaps filled."""
        return with_fills(self.dataset, self.imputed_cells().lazy())

    def notices(self) -> pl.DataFrame:
        """What the user should know about these rows."""
        notices = [*self.dataset.notices, *self.points.filled.matrix.notices, *self._about_clusters()]
        rows = [(notice.code, notice.message) for notice in notices]
        return pl.DataFrame(rows, {"code": pl.String, "message": pl.String}, orient="row")

    def _about_clusters(self) -> list[Notice]:
        if self.key:
            rule = self.run.clusterer(*self.key).rule
            return [Notice("assignment_rule", f"With {title_of(self.key[0])}, a row gets {rule.description}.")]
        return [Notice("no_clustering", str(self.run.why_unpublished))]


def yielding(names: Iterable[str], taken: Iterable[str]) -> dict[str, str]:
    """New names for those of the user's columns that are called like ours: they get the ending `_value`."""
    names, ours = list(names), set(taken)
    renamed = {}
    for name in ours.intersection(names):
        renamed[name] = f"{name}_value"
        while renamed[name] in names:
            renamed[name] += "_value"
    return renamed
