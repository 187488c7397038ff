"""One analysis, as Python users hold it. What only some of them need is imported when they ask for it."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

import polars as pl

from screeline.errors import QueryError
from screeline.flows.watcher import Watcher
from screeline.model.stored import StoredRun
from screeline.schemas.spec import Spec
from screeline.store import RunTables, Store, replacing
from screeline.store.layout import REPORT_FILE

if TYPE_CHECKING:
    from screeline.api.applying import Applied
    from screeline.api.repeating import Rerun


class Run:
    """The results of one analysis, stored or in memory."""

    def __init__(self, run: StoredRun, experiment: Sequence[StoredRun] = (), given: Any = None) -> None:
        """`given` is the frame that was analysed, whose kind and index `augment` keeps."""
        self._given = given
        self._run = run
        self._experiment = experiment

    @property
    def tables(self) -> RunTables:
        """Its tables, which can also be scanned lazily."""
        return self._run.tables

    @property
    def run_id(self) -> str:
        """The id, which is the first column of every table."""
        return self.tables.run_id

    @property
    def name(self) -> str:
        """The name that the runs of its series share."""
        return str(self._run.facts["name"])

    @property
    def folder(self) -> Path | None:
        """Where it is stored, if it is."""
        return self.tables.folder

    @property
    def spec(self) -> Spec:
        """The resolved spec: every key, with defaults trimmed to the table."""
        return self._run.spec

    @property
    def experiment(self) -> list[Run]:
        """Every run of its sweep, or itself alone."""
        runs = self._experiment or [self._run]
        if not self._experiment and self.folder and (experiment_id := self._run.facts["experiment_id"]):
            store = Store(self.folder.parents[1])
            runs = [
                StoredRun(store.find(run_id)) for run_id in store.runs().filter(experiment_id=experiment_id)["run_id"]
            ]
        return [Run(run, runs, self._given) for run in runs]

    @property
    def why_unpublished(self) -> str | None:
        """If `observations.cluster` is empty: why, and how to get clusters."""
        return self._run.why_unpublished

    def table(self, name: str) -> pl.DataFrame:
        """One of the tables that `screeline tables` lists."""
        return self.tables.table(name)

    def sql(self, query: str) -> pl.DataFrame:
        """The rows of a DuckDB query over this run's tables."""
        return self.tables.sql(query)

    def completed(self) -> pl.DataFrame:
        """The input, with its gaps filled."""
        return self._run.completed()

    def augment(self, new: Any = None, *, method: str | None = None, k: int | None = None) -> Any:
        """The input, or new rows, with gaps filled and with cluster, cluster_name, outlier, pc1, pc2 and so on.

        A pandas frame comes back as one, with its index; a file gives a Polars frame. `method` and `k` choose another
        of the run's clusterings than the published one.
        """
        from screeline.api.augmenting import augmented

        return augmented(self._run, self._given, new, self._run.find_clustering(method, k))

    def imputations(self, m: int) -> list[pl.DataFrame]:
        """`m` frames like `completed`, each with its gaps drawn anew. Fit each, and pool by Rubin's rules."""
        return self._run.imputations(m)

    def export(self, to: str | Path, table: str, *, method: str | None = None, k: int | None = None) -> None:
        """Make the rows of `augment()` those of a table in Postgres, SQLite or DuckDB, in one transaction."""
        from screeline.model.augmenting import for_a_database
        from screeline.store.destinations import export_rows

        key = self._run.find_clustering(method, k)
        if key is None and self._run.clusterings:
            raise QueryError(f"Nothing was written to {table}: {self.why_unpublished}")
        export_rows(for_a_database(self._run, key), str(to), table)

    def summary(self) -> str:
        """The findings, in a few sentences under their headings."""
        from screeline.report.findings import findings

        return "\n".join(f"{finding.topic}: {finding.text}" for finding in findings(self.tables))

    def chart(self, name: str, **options: Any) -> Any:
        """One of the report's figures, such as "biplot", as an Altair chart."""
        from screeline.report.figures.charts import chart

        return chart(self.tables, name, **options)

    def save_figures(self, folder: str | Path, format: Literal["svg", "png"] = "svg") -> list[Path]:
        """Save each of the report's figures as a file."""
        from screeline.report.figures.charts import save_figures

        return save_figures(self.tables, Path(folder), format)

    def report(self, path: str | Path | None = None) -> Path:
        """Build the report from the tables: by default, as report.html in the run's folder."""
        from screeline.report.page import render

        if path is None and self.folder is None:
            raise QueryError("This run is only in memory, so give the path to write its report to.")
        destination = Path(self.folder or "") / REPORT_FILE if path is None else Path(path)
        needs_values = self.folder is None and self.spec.report.rows == "values"
        page = render(self.tables, self.completed().lazy() if needs_values else None)
        with replacing(destination) as temporary:
            temporary.write_text(page, encoding="utf-8")
        return destination

    def apply(self, data: Any, *, method: str | None = None, k: int | None = None) -> Applied:
        """Fill, scale, project and assign new rows, with no refit. Columns match by name.

        `method` and `k` choose another of its clusterings than the published one.
        """
        from screeline.api.applying import Applied

        return Applied(self._run, data, method, k)

    def compare(self, later: Run) -> pl.DataFrame:
        """What differs in another run: spec, input, gaps, feature drift, components and clusters."""
        from screeline.model.history.changes import changes

        return changes(self._run, later._run)

    def rerun(self, watcher: Watcher | None = None) -> Rerun:
        """Repeat the run from its stored spec and input, storing nothing, and say whether every table is identical."""
        from screeline.api.repeating import rerun

        return rerun(self._run, watcher or Watcher())

    def __repr__(self) -> str:
        size = "{n_rows:,} rows × {n_features:,} features, {n_missing:,} gaps".format_map(self._run.facts)
        return f"<Run {self.run_id}: {size}, in {self.folder or 'memory'}>"

    def _repr_html_(self) -> str:
        from screeline.report.page import notebook_html

        return notebook_html(self.tables)
