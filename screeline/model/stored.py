"""A finished run, read back from its tables."""

import json
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from screeline.core.arrays import Floats, Indices, Labels
from screeline.core.runtime.seeds import generator, sample
from screeline.errors import QueryError
from screeline.inputs.dataset import Dataset
from screeline.model.clusterers import METHODS, Clusterer
from screeline.model.clusterers.rules import Landmarks, summary_part
from screeline.model.components import Components
from screeline.model.fitted import Model
from screeline.model.imputer import Imputer
from screeline.model.imputer.draws import imputed_frames
from screeline.model.imputer.limits import with_limits
from screeline.model.parameters import stored_parameters
from screeline.model.points import Space
from screeline.model.rows import Rows, positions, with_fills
from screeline.model.transform import Transform
from screeline.schemas.spec import Spec
from screeline.store import RunTables
from screeline.store.layout import COMPLETED_FILE

_MOST_LANDMARKS = 50_000


class StoredRun:
    """Reads each thing once, when it is first needed."""

    def __init__(self, tables: RunTables, dataset: Dataset | None = None) -> None:
        """A run that is only in memory has no completed.parquet, and needs its dataset."""
        self.tables = tables
        self.dataset = dataset
        self._read: dict[str, pl.DataFrame] = {}
        self._landmarks: dict[tuple[Space, int | None], Landmarks] = {}

    def __reduce__(self) -> tuple[Any, ...]:
        return StoredRun, (self.tables, self.dataset)

    def table(self, name: str) -> pl.DataFrame:
        """A table, which is then kept."""
        if name not in self._read:
            self._read[name] = self.tables.table(name)
        return self._read[name]

    @cached_property
    def facts(self) -> dict[str, Any]:
        """Its row of `runs`."""
        return self.table("runs").row(0, named=True)

    @cached_property
    def spec(self) -> Spec:
        """The resolved spec."""
        return Spec.of(json.loads(self.facts["spec"]))

    @cached_property
    def requested(self) -> Spec:
        """The spec as the user gave it."""
        return Spec.of(json.loads(self.facts["requested"]))

    @cached_property
    def transform(self) -> Transform:
        """How it turned rows into fitted columns. That of a dissimilarity matrix has none."""
        return Transform.from_tables(self.table)

    @cached_property
    def components(self) -> Components | None:
        """Its components, if it fitted any."""
        return Components.from_tables(self.table)

    @cached_property
    def model(self) -> Model:
        """What places rows as the run placed its own."""
        if not len(self.transform.features):
            raise QueryError(
                "This run was made from a dissimilarity matrix, so it has no features to place new rows by."
            )
        return Model(self.transform, Imputer.from_tables(self.table), self.components)

    def clusterer(self, method: str, k: int) -> Clusterer:
        """What gives placed rows their cluster in one of its clusterings."""
        if method not in METHODS:
            raise QueryError(f'This screeline has no method "{method}". Use the version that made the run.')
        return METHODS[method].restore(self, k)

    @cached_property
    def clusterings(self) -> list[tuple[str, int]]:
        """Each method and K, the best candidate first."""
        return self.table("clusterings").sort("preference").select("method", "k").rows()

    @property
    def published(self) -> tuple[str, int] | None:
        """The clustering in `observations.cluster`."""
        return self.facts["cluster_method"] and (self.facts["cluster_method"], self.facts["cluster_k"])

    @property
    def main_clustering(self) -> tuple[str, int] | None:
        """The published clustering, or else the best candidate."""
        return self.published or next(iter(self.clusterings), None)

    @property
    def why_unpublished(self) -> str | None:
        """If it published no clustering: why, and how to get one."""
        if self.published:
            return None
        if not self.clusterings:
            return "cluster is empty: this run's stages had neither kmeans nor hierarchy."
        method, k = self.clusterings[0]
        return (
            "cluster is empty, since this run published no clustering: none was recommended, and no single K was asked "
            f"for. To use its best candidate, give --method {method} --k {k}; or run again with --segments.k 3-6."
        )

    def find_clustering(self, method: str | None, k: int | None) -> tuple[str, int] | None:
        """The published clustering; or, of those with this method or K, the published one or else the best."""
        if method is None and k is None:
            return self.published
        for key in filter(None, [self.published, *self.clusterings]):
            if method in (None, key[0]) and k in (None, key[1]):
                return key
        wanted = " and ".join([f"the method {method}"] * (method is not None) + [f"K = {k}"] * (k is not None))
        methods = dict.fromkeys(name for name, _ in self.clusterings)
        stored = [
            f"{name} (K = {', '.join(str(n) for own, n in sorted(self.clusterings) if own == name)})"
            for name in methods
        ]
        raise QueryError(f"This run has no clustering with {wanted}. It has: {'; '.join(stored) or 'none'}.")

    def clusters(self, method: str, k: int) -> Labels:
        """Each fitted row's cluster number."""
        rows = self.tables.scan("assignments").filter(method=method, k=k)
        return rows.select("cluster").collect().to_series().to_numpy(writable=True)

    def names(self, method: str, k: int) -> dict[int, str | None]:
        """The name of each cluster, by its number."""
        return dict(self.table("clusters").filter(method=method, k=k).select("cluster", "name").rows())

    @property
    def numbers_used(self) -> int:
        """The highest cluster number that its series had published, up to and including it."""
        return max([*self.table("publication")["numbers_used"], self.facts["cluster_k"] or 0])

    def parameters(self, part: str, k: int | None = None) -> dict[str, Floats]:
        """The arrays that it stored for a part of its model."""
        return stored_parameters(self.table("model_parameters"), part, k)

    def summary(self, space: Space) -> Landmarks:
        """The centres that stood in for its rows."""
        if (space, None) not in self._landmarks:
            centres = self.parameters(summary_part(space))["centres"]
            self._landmarks[space, None] = Landmarks(centres, space, are_centres=True)
        return self._landmarks[space, None]

    def landmarks(self, space: Space, method: str, k: int) -> tuple[Indices, Landmarks]:
        """Its own rows, placed anew. A tree on centres that were not stored, as in 0.1.0, makes do with a sample."""
        approximate = self.tables.scan("merges").filter("approximate", method=method, axis="rows").head(1).collect()
        rows = sample(generator(0, "landmarks"), len(self.ids), _MOST_LANDMARKS if len(approximate) else len(self.ids))
        if (space, len(rows)) not in self._landmarks:
            self._landmarks[space, len(rows)] = Landmarks.of_rows(self.model.place(self._with_gaps(rows)), space)
        return rows, self._landmarks[space, len(rows)]

    def loadings(self, features: pl.Series) -> Floats | None:
        """The loadings of these features, q × M, with 0 for one that it did not fit."""
        if self.components is None:
            return None
        places = positions(features, self.transform.features)
        return np.where(places[:, None] < 0, 0.0, self.components.loadings[places])

    @cached_property
    def ids(self) -> pl.Series:
        """The ids of the rows that it fitted, in order."""
        return self._observations["id"].filter(self._observations["included"])

    def completed(self) -> pl.DataFrame:
        """The input, with its gaps filled."""
        if self.dataset is not None:
            return with_fills(self.dataset, self.tables.scan("imputed_cells"))
        return pl.read_parquet(Path(self.tables.folder or "") / COMPLETED_FILE, glob=False, hive_partitioning=False)

    def imputations(self, count: int) -> list[pl.DataFrame]:
        """The input, `count` times, each with its gaps drawn anew."""
        if not len(self.transform.features):
            raise QueryError("This run was made from a dissimilarity matrix, so it has no gaps to draw.")
        places = np.flatnonzero(self._observations["included"].to_numpy())
        matrix = self.transform.encode(self._with_gaps(np.arange(len(places))))
        return imputed_frames(
            with_limits(matrix, self.table("fill_limits")), self.spec, count, self.completed(), places
        )

    def rows(self, transform: Transform, which: Indices) -> Rows:
        """Some of the fitted rows, with their gaps filled and their features in the order of a transform."""
        frame = self.completed()[np.flatnonzero(self._observations["included"].to_numpy())[which]]
        columns = frame.to_dict()
        numeric = [columns[name].cast(pl.Float64) for name in transform.numeric_features]
        values = pl.DataFrame(numeric).to_numpy(order="c", writable=True) if numeric else np.empty((len(frame), 0))
        return Rows(self.ids.gather(which), values, {name: columns[name] for name in transform.text_features})

    def _with_gaps(self, which: Indices) -> Rows:
        """Some of the fitted rows as they came. A filled text cell has lost the shares of its other categories."""
        rows = self.rows(self.transform, which)
        cells = self.tables.scan("imputed_cells").select("id", "feature").collect()
        cells = cells.with_columns(row=positions(cells["id"], rows.ids)).filter(pl.col("row") >= 0)
        columns = positions(cells["feature"], pl.Series(self.transform.numeric_features, dtype=pl.String))
        rows.values[cells["row"].to_numpy()[columns >= 0], columns[columns >= 0]] = np.nan
        texts = {name: text.scatter(cells.filter(feature=name)["row"], None) for name, text in rows.texts.items()}
        return Rows(rows.ids, rows.values, texts)

    @cached_property
    def _observations(self) -> pl.DataFrame:
        return self.tables.scan("observations").select("id", "included").collect()
