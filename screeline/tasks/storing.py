"""The stages that fill a run's folder, while it is still hidden."""

from pathlib import Path
from typing import Any

from screeline import inputs
from screeline.core.runtime.threads import map_threads
from screeline.inputs import Dataset, Source
from screeline.model.history.changes import changes
from screeline.model.rows import with_fills
from screeline.model.stored import StoredRun
from screeline.schemas.spec import Spec
from screeline.schemas.tables import TABLES
from screeline.store import FolderTables, write_table
from screeline.store.layout import COMPLETED_FILE, INPUT_FILE, REPORT_FILE, SPEC_FILE
from screeline.tasks.stage import Outcome, stage, tables_of


@stage("store")
def store(folder: Path, source: Source, dataset: Dataset, spec: Spec, *outcomes: Outcome[Any]) -> Outcome[FolderTables]:
    """Write every table, the spec, the input as it was read, and the input with its gaps filled."""
    tables = tables_of(outcomes)

    def write(name: str) -> None:
        write_table(folder, folder.name, name, tables[name] if name in tables else TABLES[name].empty())

    map_threads(write, sorted(TABLES, key=lambda name: not TABLES[name].is_per_row()))  # the long ones first
    (folder / SPEC_FILE).write_text(spec.to_yaml(), encoding="utf-8")
    inputs.keep(source, folder / INPUT_FILE)
    with (folder / COMPLETED_FILE).open("wb") as file:
        completed = with_fills(dataset, FolderTables(folder).scan("imputed_cells"))
        completed.write_parquet(file, compression="lz4", statistics=False)
    return Outcome(FolderTables(folder))


@stage("compare")
def compare(run: FolderTables, earlier: StoredRun) -> Outcome[FolderTables]:
    """Write what has changed since the previous run."""
    write_table(run.folder, run.run_id, "changes", changes(earlier, StoredRun(run)))
    return Outcome(FolderTables(run.folder))


@stage("report")
def report(run: FolderTables) -> Outcome[None]:
    """Write the report, from the tables just stored."""
    from screeline.report.page import render

    (run.folder / REPORT_FILE).write_text(render(run), encoding="utf-8")
    return Outcome(None)
