"""The stages that fill a run's folder, while it is still hidden."""

from collections.abc import Mapping
from pathlib import Path

from screeline import inputs
from screeline.core.runtime.threads import map_threads
from screeline.inputs import Dataset, Source
from screeline.schemas.spec import Spec
from screeline.schemas.tables import TABLES
from screeline.schemas.tables.base import Content
from screeline.store import FolderTables, write_table
from screeline.tasks.changes import changes
from screeline.tasks.stage import Outcome, stage
from screeline.tasks.stored import COMPLETED_FILE, INPUT_FILE, REPORT_FILE, SPEC_FILE, StoredRun, with_fills


@stage("store")
def store(folder: Path, tables: Mapping[str, Content], source: Source, dataset: Dataset, spec: Spec) -> Outcome[None]:
    """Write every table, the spec, the input as it was read, and the input with its gaps filled."""

    def write(name: str) -> None:
        write_table(folder, folder.name, name, tables[name] if name in tables else TABLES[name].empty())

    map_threads(write, sorted(TABLES, key=lambda name: not TABLES[name].is_per_row()))  # the long ones first
    (folder / SPEC_FILE).write_text(spec.to_yaml(), encoding="utf-8")
    inputs.keep(source, folder / INPUT_FILE)
    with (folder / COMPLETED_FILE).open("wb") as file:
        completed = with_fills(dataset, FolderTables(folder).scan("imputed_cells"))
        completed.write_parquet(file, compression="lz4", statistics=False)
    return Outcome(None)


@stage("compare")
def compare(folder: Path, earlier: StoredRun) -> Outcome[None]:
    """Write what has changed since the previous run."""
    write_table(folder, folder.name, "changes", changes(earlier, StoredRun(FolderTables(folder))))
    return Outcome(None)


@stage("report")
def report(folder: Path) -> Outcome[None]:
    """Write the report, from the tables just stored."""
    from screeline.report.page import render

    (folder / REPORT_FILE).write_text(render(FolderTables(folder)), encoding="utf-8")
    return Outcome(None)
