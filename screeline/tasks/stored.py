"""A finished run, read back from its tables as the arrays that stages work on."""

import json
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from screeline.core.arrays import Floats, Indices, Labels
from screeline.inputs.dataset import Dataset, completed
from screeline.model.rows import Rows
from screeline.model.transform import Transform
from screeline.schemas.spec import Spec
from screeline.store import RunTables

SPEC_FILE, INPUT_FILE, COMPLETED_FILE, REPORT_FILE = "spec.yaml", "input.parquet", "completed.parquet", "report.html"


class StoredRun:
    """Reads each thing once, when it is first needed."""

    def __init__(self, tables: RunTables, dataset: Dataset | None = None) -> None:
        """A run that is only in memory has no completed.parquet, and needs its dataset."""
        self.tables = tables
        self._dataset = dataset

    @cached_property
    def facts(self) -> dict[str, Any]:
        """Its row of `runs`."""
        return self.tables.table("runs").row(0, named=True)

    @cached_property
    def spec(self) -> Spec:
        """The resolved spec."""
        return Spec.of(json.loads(self.facts["spec"]))

    @cached_property
    def requested(self) -> Spec:
        """The spec as the user gave it."""
        return Spec.of(json.loads(self.facts["requested"]))

    @cached_property
    def columns(self) -> pl.DataFrame:
        """The table `fitted_columns`."""
        return self.tables.table("fitted_columns")

    @cached_property
    def transform(self) -> Transform:
        """How it turned rows into fitted columns."""
        return Transform.from_tables(self.tables.table)

    @cached_property
    def ids(self) -> pl.Series:
        """The ids of the rows that it fitted, in order."""
        return self._observations["id"].filter(self._observations["included"])

    @cached_property
    def clusterings(self) -> list[tuple[str, int]]:
        """Each method and K, the best candidate first."""
        return self.tables.scan("clusterings").sort("preference").select("method", "k").collect().rows()

    @property
    def main_clustering(self) -> tuple[str, int] | None:
        """The clustering in `observations.cluster`, or else the best candidate."""
        if self.facts["cluster_method"] is not None:
            return self.facts["cluster_method"], self.facts["cluster_k"]
        return next(iter(self.clusterings), None)

    def labels(self, method: str, k: int) -> Labels:
        """Each fitted row's cluster number, less 1."""
        rows = self.tables.scan("assignments").filter(method=method, k=k)
        return rows.select(pl.col("cluster") - 1).collect().to_series().to_numpy(writable=True)

    def loadings(self, features: pl.Series) -> Floats | None:
        """The loadings of these features, q × M, with 0 for one that it did not fit."""
        stored = self.tables.scan("pca_loadings").select("loading").collect().to_series().to_numpy()
        if not len(stored):
            return None
        places = positions(features, self.transform.features)
        return np.where(places[:, None] < 0, 0.0, stored.reshape(-1, len(self.columns)).T[places])

    def completed(self) -> pl.DataFrame:
        """The input, with its gaps filled."""
        if self._dataset is not None:
            return with_fills(self._dataset, self.tables.scan("imputed_cells"))
        return pl.read_parquet(Path(self.tables.folder or "") / COMPLETED_FILE, glob=False, hive_partitioning=False)

    def rows(self, transform: Transform, which: Indices | None = None) -> Rows:
        """The fitted rows, or some, with their gaps filled and their features in the order of an transform."""
        places = np.flatnonzero(self._observations["included"].to_numpy())
        frame = self.completed()[places if which is None else places[which]]
        columns = frame.to_dict()
        numeric = [columns[name] for name in transform.numeric_features]
        values = pl.DataFrame(numeric).to_numpy(order="c") if numeric else np.empty((len(frame), 0))
        texts = {name: columns[name] for name in transform.text_features}
        return Rows(self.ids if which is None else self.ids.gather(which), values, texts)

    @cached_property
    def _observations(self) -> pl.DataFrame:
        return self.tables.scan("observations").select("id", "included").collect()


def positions(names: pl.Series, among: pl.Series) -> Indices:
    """Where each name stands in a series of distinct names; −1 where it does not."""
    index = among.to_frame("name").with_row_index("place")
    found = names.to_frame("name").join(index, "name", "left", maintain_order="left")["place"]
    return found.cast(pl.Int64).fill_null(-1).to_numpy()


def with_fills(dataset: Dataset, imputed_cells: pl.LazyFrame) -> pl.DataFrame:
    """The input with the cells of `imputed_cells`, which are in row order, in its gaps."""
    cells = imputed_cells.select("feature", "value", "category").collect()
    values, texts = dataset.values, {}
    if len(fills := cells["value"].drop_nulls()):
        values = values.copy()
        values[np.isnan(values) & dataset.included[:, None]] = fills.to_numpy()
    for name, column in dataset.categorical.items():
        gaps = np.flatnonzero(column.is_null().to_numpy() & dataset.included)
        texts[name] = column.clone().scatter(gaps, cells.filter(feature=name)["category"])
    return completed(dataset, values, texts)
