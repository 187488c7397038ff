"""Finding what is wrong with a run's files."""

import os
from contextlib import suppress
from pathlib import Path

import duckdb

from screeline.store.database import is_in_use
from screeline.store.engine import connect, read_file
from screeline.store.layout import FAILED_RUNS, NOT_TABLES, Layout, table_file

_ENDING = b"PAR1"  # of every whole Parquet file
_NOT_DAMAGE = (
    duckdb.ParserException,
    duckdb.BinderException,
    duckdb.CatalogException,
    duckdb.ConversionException,
    duckdb.OutOfMemoryException,
    duckdb.InterruptException,
)


def main_file(folder: Path) -> Path:
    """The one table that a finished or a failed run must have."""
    return table_file(folder, FAILED_RUNS if folder.parent == Layout(folder.parents[1]).failed else "runs")


def at_a_glance(folder: Path) -> str | None:
    """The fault of a run with a file cut short. It reads four bytes of each, so every command can afford it."""
    with suppress(OSError):  # a run that has just been deleted, or that we may not read, is not damaged
        names = _parquet_files(folder)
        for name in names:
            with open(f"{folder}/{name}", "rb", buffering=0) as file:  # noqa: PTH123  a Path would double the time
                file.seek(max(file.seek(0, os.SEEK_END) - len(_ENDING), 0))
                if file.read(len(_ENDING)) != _ENDING:
                    return f"{name} is cut short"
        if main_file(folder).name not in names and folder.exists():
            return f"{main_file(folder).name} is missing"
    return None


def on_reading(folder: Path) -> str | None:
    """The fault of a run with a file that cannot be read to its end."""
    if fault := at_a_glance(folder):
        return fault
    with suppress(OSError):
        for name in _parquet_files(folder):
            if not _is_readable(folder / name):
                (folder / name).read_bytes()  # if the system refuses this too, the fault is not the file's
                return f"{name} cannot be read"
    return None


def may_explain(fault: BaseException) -> bool:
    """Whether a damaged file could be behind a fault. Reading every run is too dear to do for a misspelt query."""
    cause = fault if isinstance(fault, duckdb.Error) else fault.__context__
    return isinstance(cause, duckdb.Error) and not isinstance(cause, _NOT_DAMAGE) and not is_in_use(cause)


def _parquet_files(folder: Path) -> list[str]:
    """macOS leaves hidden files with the same suffix on some disks."""
    return [name for name in os.listdir(folder) if name.endswith(".parquet") and not name.startswith(".")]  # noqa: PTH208


def _is_readable(file: Path) -> bool:
    if file.stem in NOT_TABLES:  # the user's own columns, which only Polars ever reads
        import polars as pl

        try:
            pl.read_parquet(file.read_bytes())
        except (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError):
            return False
        return True
    try:
        with connect() as connection:
            connection.execute(f"{read_file(file)} select max(hash(columns(*)))").fetchall()
    except duckdb.Error as error:
        return isinstance(error, _NOT_DAMAGE)
    return True
