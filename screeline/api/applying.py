"""New rows, placed by a finished run with no refit."""

from collections.abc import Callable, Iterator
from functools import cache, cached_property
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from screeline import inputs
from screeline.core.arrays import Floats, Indices, Labels
from screeline.core.kmeans import nearest
from screeline.core.labels import cluster_means
from screeline.core.metrics.distance import nearest_rows, undefined_rows
from screeline.core.runtime.threads import one_blas_thread
from screeline.errors import InputError, QueryError
from screeline.model.imputer import Imputer
from screeline.model.rows import Rows
from screeline.schemas.notice import Notice
from screeline.schemas.spec.input import InputSpec
from screeline.schemas.tables.clusters import Assignments
from screeline.schemas.tables.completion import ImputedCells
from screeline.tasks.components import Projection, project_new_rows
from screeline.tasks.membership import gaps_by_row
from screeline.tasks.stored import StoredRun, with_fills

_TABLES = ("rows", "assignments", "pca_scores", "imputed_cells", "completed", "notices")
_RULE = (
    "K-means gives a row its nearest centroid. A tree gives it the cluster of the nearest fitted row, by the run's "
    "metric; a tree that was built on centres, the cluster of the nearest centre."
)


class Applied:
    """The tables of `Run.apply`. Each is worked out when it is asked for."""

    def __init__(self, run: StoredRun, data: Any) -> None:
        if run.spec.input.dissimilarity:
            raise QueryError(
                "This run was made from a dissimilarity matrix, so it has no features to place new rows by."
            )
        transform, self._run = run.transform, run
        self._stored = cache(run.tables.table)
        self._dataset = inputs.read_new_rows(
            data,
            _layout(run.requested.input, data),
            transform.numeric_features,
            transform.text_features,
            run.facts["id_column"],
        )
        rows = Rows.of(self._dataset)
        self._matrix = transform.encode(rows)
        values, notices = self._matrix.values, self._matrix.notices
        if (far := np.abs(values) > 1e100).any():
            raise InputError(f"Row {rows.ids[int(far.any(axis=1).argmax())]} is too far from the fitted rows to place.")
        self._notices = [*self._dataset.notices, *notices, *[Notice("assignment_rule", _RULE)] * bool(run.clusterings)]
        with one_blas_thread():
            self._fills = Imputer.from_tables(self._stored).fill(self._matrix)

    def table(self, name: str = "rows") -> pl.DataFrame:
        """`rows`, `assignments`, `pca_scores`, `imputed_cells`, `completed` or `notices`."""
        if name not in _TABLES:
            raise QueryError(f'New rows have no table "{name}". They have: {", ".join(_TABLES)}.')
        make: Callable[[], pl.DataFrame] = getattr(self, f"_{name}_table")
        with one_blas_thread():
            return make()

    def __repr__(self) -> str:
        return f"<{len(self._dataset.ids):,} rows applied to {self._run.tables.run_id}; tables: {', '.join(_TABLES)}>"

    def _rows_table(self) -> pl.DataFrame:
        """One row for each new row: what the run makes of it, then its features with their gaps filled."""
        dataset, facts, projection = self._dataset, self._run.facts, self._projection
        placed: dict[str, Any] = {"cluster": pl.Series([None] * len(self._matrix.ids), dtype=pl.Int32)}
        if facts["cluster_method"]:
            placed["cluster"] = self._clusters(facts["cluster_method"], facts["cluster_k"])
        placed["outlier"] = self._beyond_range | (projection.outliers if projection else False)
        if projection:
            placed |= {
                "score_distance": projection.score_distance,
                "orthogonal_distance": projection.orthogonal_distance,
            }
            placed |= {f"pc{m}": scores for m, scores in enumerate(projection.scores.T, 1)}
        front = pl.DataFrame({"id": dataset.ids, "included": dataset.included, "n_missing": gaps_by_row(dataset)})
        frame = front.join(pl.DataFrame({"id": self._matrix.ids, **placed}), "id", "left", maintain_order="left")
        completed, taken = self._completed_table().to_dict(), set(frame.columns)
        features = []
        for name in self._run.transform.sources.unique(maintain_order=True):
            shown = name
            while shown in taken or (shown != name and shown in completed):
                shown += "_value"
            features.append(completed[name].alias(shown))
        return frame.hstack(features)

    def _assignments_table(self) -> pl.DataFrame:
        ids = self._matrix.ids
        parts = (
            Assignments.build(method=m, k=k, id=ids, cluster=self._clusters(m, k))
            for m, k in sorted(self._run.clusterings)
        )
        return pl.concat([Assignments.empty(), *parts])

    def _pca_scores_table(self) -> pl.DataFrame:
        ids = self._matrix.ids
        scores = self._projection.scores if self._projection else np.empty((len(ids), 0))
        rows, components = np.indices(scores.shape).reshape(2, -1)
        return pl.DataFrame(
            {"id": ids.gather(rows), "component": (components + 1).astype(np.int32), "score": scores.ravel()}
        )

    def _imputed_cells_table(self) -> pl.DataFrame:
        return self._fills.cells.table() if self._fills.cells else ImputedCells.empty()

    def _completed_table(self) -> pl.DataFrame:
        return with_fills(self._dataset, self._imputed_cells_table().lazy())

    def _notices_table(self) -> pl.DataFrame:
        rows = [(notice.code, notice.message) for notice in self._notices]
        return pl.DataFrame(rows, {"code": pl.String, "message": pl.String}, orient="row")

    @cached_property
    def _projection(self) -> Projection | None:
        return project_new_rows(self._stored, self._fills.values) if len(self._stored("pca_limits")) else None

    @cached_property
    def _beyond_range(self) -> Any:
        """Rows with a value that is further outside a feature's fitted range than that range is wide."""
        values = Rows.of(self._dataset).values
        lowest, highest = (
            ends[: values.shape[1]] for ends in (self._matrix.transform.lowest, self._matrix.transform.highest)
        )
        return ((values < 2 * lowest - highest) | (values > 2 * highest - lowest)).any(axis=1)

    def _clusters(self, method: str, k: int) -> Labels:
        if method == "kmeans":
            centroids = self._stored("kmeans_centroids").filter(k=k)["value"].to_numpy().reshape(k, -1)
            new, centres = self._in_space(self._run.spec.kmeans.components, self._fills.values, centroids)
            return nearest(new, centres)[0] + np.int32(1)
        return self._run.labels(method, k)[self._neighbours] + np.int32(1)

    @cached_property
    def _neighbours(self) -> Indices:
        """For each new row, a fitted row whose cluster it takes."""
        run, settings = self._run, self._run.spec.hierarchy
        new, fitted = self._in_space(
            settings.components, self._fills.values, run.transform.encode(run.rows(run.transform)).values
        )
        if settings.metric in ("cosine", "correlation") and len(flat := undefined_rows(new, settings.metric)):
            raise InputError(
                f"Row {self._matrix.ids[int(flat[0])]} has no direction, so no {settings.metric} distance."
            )
        leaves = run.tables.scan("leaves").filter(axis="rows").select("node").head(len(fitted)).collect().to_series()
        if leaves.n_unique() in (0, len(fitted)):
            return nearest_rows(new, fitted, settings.metric)
        nodes = leaves.to_numpy().astype(np.int32)
        centres, _ = cluster_means(fitted, nodes, int(nodes.max()) + 1)
        first_rows: Indices = np.unique(nodes, return_index=True)[1]
        return first_rows.take(nearest_rows(new, centres, settings.metric))

    def _in_space(self, components: int | None, *tables: Floats) -> Iterator[Floats]:
        """The tables as a clustering saw its rows: on the features, or on the first scores."""
        return (project_new_rows(self._stored, x).scores[:, :components] if components else x for x in tables)


def _layout(fitted: InputSpec, data: Any) -> InputSpec:
    """How the fitted file was laid out holds for new rows only if they come in the same kind of file."""
    if fitted.path and isinstance(data, str | Path) and Path(data).suffix in (fitted.path.suffix, ""):
        return fitted
    return fitted.model_copy(update=dict.fromkeys(("separator", "decimal", "encoding", "sheet", "query")))
