"""Where things are in a store."""

import os
from dataclasses import dataclass
from pathlib import Path

from screeline.errors import QueryError, StoreError
from screeline.store.ids import RUN_ID, oldest_first

# Raise it only for a change that older versions would misread. New tables and nullable columns are not one.
FORMAT_VERSION = 1

FAILED_RUNS = "failed_runs"
SPEC_FILE = "spec.yaml"
INPUT_FILE = "input.parquet"
COMPLETED_FILE = "completed.parquet"
REPORT_FILE = "report.html"
NOT_TABLES = frozenset({"input", "completed"})  # Parquet files of a run that have the user's own columns


@dataclass(frozen=True)
class Layout:
    """The paths under a store's root."""

    root: Path

    @property
    def runs(self) -> Path:
        """One folder for each finished run."""
        return self.root / "runs"

    @property
    def failed(self) -> Path:
        """One folder for each failed run."""
        return self.root / "failed"

    @property
    def damaged(self) -> Path:
        """One folder for each run that can no longer be read."""
        return self.root / "damaged"

    @property
    def database(self) -> Path:
        """The copy for SQL clients."""
        return self.root / "results.duckdb"

    @property
    def log(self) -> Path:
        """DuckDB's write-ahead log, which belongs with the database."""
        return self.root / "results.duckdb.wal"

    @property
    def work(self) -> Path:
        """The format's version, locks, and folders that are being written."""
        return self.root / ".screeline"

    @property
    def format(self) -> Path:
        """The file that holds the format's version."""
        return self.work / "format"

    def exists(self) -> bool:
        """Whether a run was ever stored here."""
        return self.runs.is_dir() or self.format.is_file()


def run_ids(shelf: Path) -> list[str]:
    """The runs in `runs/`, `failed/` or `damaged/`, oldest first."""
    try:
        return oldest_first(filter(RUN_ID.fullmatch, os.listdir(shelf)))  # noqa: PTH208
    except (FileNotFoundError, NotADirectoryError):
        return []
    except OSError as error:
        raise StoreError(f"Cannot read {shelf}: {error.strerror}.") from error


def table_file(folder: Path, table: str) -> Path:
    """Where a run keeps a table."""
    return folder / f"{table}.parquet"


def table_files(folders: list[Path], table: str) -> list[Path]:
    """A table's file in each of the runs that have one. A run from before the table was added has none."""
    return [file for folder in folders if (file := table_file(folder, table)).exists()]


def refuse_newer(version: int, where: Path) -> None:
    """Stop at something that a later screeline wrote and this one would misread."""
    if version > FORMAT_VERSION:
        raise StoreError(
            f"{where} has format version {version}, which is newer than this screeline can read "
            f"(version {FORMAT_VERSION}). Upgrade screeline, or use another store with --out."
        )


def refuse_if_stored(path: Path) -> None:
    """Stop an export from landing on the runs or the database of any store."""
    target = path.resolve()
    for inner in (target, *target.parents):
        store = Layout(inner.parent)
        ours = (store.runs, store.failed, store.work, store.database, store.log)
        # macOS and Windows ignore case
        if inner.name.lower() in {own.name for own in ours} and (store.format.is_file() or run_ids(store.runs)):
            raise QueryError(
                f"{path} is part of the store {store.root}, which only runs write to. Choose another path."
            )
