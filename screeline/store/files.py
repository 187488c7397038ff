"""Writing files so that they appear whole or not at all."""

from __future__ import annotations

import os
import shutil
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING

from screeline.errors import StoreError
from screeline.store.declared import declared_table
from screeline.store.layout import Layout, table_file

if TYPE_CHECKING:
    import polars as pl
    from filelock import BaseFileLock

    from screeline.schemas.tables.base import Content

_SECONDS_TO_RENAME = 5  # a virus scanner or an indexer lets go of a file well within this
_HELD_OPEN = (5, 32, 33)  # Windows' errors: access denied, sharing violation, lock violation


def write_table(folder: Path, run_id: str, name: str, content: Content, metadata: dict[str, str] | None = None) -> None:
    """Write a table of a run, `run_id` first, without holding all its parts at once."""
    import polars as pl
    from polars.io.plugins import register_io_source

    from screeline.schemas.tables.base import parts_of

    parts = parts_of(content)
    first = next(parts, None)
    if first is None:
        first = declared_table(name).model.empty()
    faults: list[BaseException] = []

    def source(*_: object) -> Iterator[pl.DataFrame]:
        # Polars would wrap a fault in making a part as its own, and it would then pass for a fault of the disk.
        try:
            yield from chain([first], parts)
        except BaseException as fault:
            faults.append(fault)

    rows = first.lazy() if first is content else register_io_source(source, schema=first.schema)
    try:
        with_run_id(rows, run_id).sink_parquet(table_file(folder, name), compression_level=1, metadata=metadata)
    except pl.exceptions.ComputeError as error:  # how Polars reports a write that the system refused
        raise OSError(str(error)) from error
    if faults:
        raise faults[0]


def with_run_id(rows: pl.LazyFrame, run_id: str) -> pl.LazyFrame:
    """The rows with `run_id` as their first column."""
    import polars as pl

    return rows.select(pl.lit(run_id).alias("run_id"), pl.all())


@contextmanager
def store_errors(root: Path) -> Iterator[None]:
    """Report what the system refuses as a fault of the store."""
    try:
        yield
    except OSError as error:
        raise StoreError(
            f"Cannot write to the store {root}: {error.strerror or error}. "
            "Check its permissions and free space, or choose another folder with --out."
        ) from error


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """A temporary path that takes the place of `path` if the block succeeds."""
    temporary = path.with_name(f".screeline-{os.urandom(8).hex()}.tmp")
    try:
        yield temporary
        move(temporary, path)
    finally:
        temporary.unlink(missing_ok=True)


def move(source: Path, destination: Path) -> None:
    """Rename in one step. Windows refuses while another program has the file, or one in the folder, open."""
    deadline = time.monotonic() + _SECONDS_TO_RENAME
    while True:
        try:
            source.replace(destination)
            return
        except PermissionError as error:
            if getattr(error, "winerror", None) not in _HELD_OPEN or time.monotonic() > deadline:
                raise
            time.sleep(0.05)


def lock(path: Path) -> BaseFileLock:
    """A lock between processes and threads, which the system frees if its holder dies."""
    from filelock import FileLock

    return FileLock(path, poll_interval=0.01)


@contextmanager
def scratch(layout: Layout) -> Iterator[Path]:
    """A hidden folder on the store's disk, removed afterwards. Entering also removes those of dead processes.

    A folder is in use for as long as the lock beside it is held.
    """
    home = layout.work / "scratch"
    folder = home / os.urandom(8).hex()
    with ExitStack() as cleanup:
        with lock(layout.work / "scratch.lock"):  # so that nobody tidies between making a lock and taking it
            home.mkdir(exist_ok=True)
            for other in {entry.with_suffix("") for entry in home.iterdir()}:
                _discard_if_free(other)
            cleanup.callback(_discard_if_free, folder)
            cleanup.enter_context(lock(folder.with_suffix(".lock")))
            folder.mkdir()
        yield folder


def _discard_if_free(folder: Path) -> None:
    marker = folder.with_suffix(".lock")
    with suppress(OSError):  # which includes the timeout on a lock that is held
        with lock(marker).acquire(timeout=0):
            shutil.rmtree(folder, ignore_errors=True)
        marker.unlink()


def publish(finished: Path, destination: Path) -> None:
    """Move a file or folder into place in one step, once a power cut can no longer empty it."""
    for path in (*finished.glob("*"), finished):
        _flush(path)
    destination.parent.mkdir(exist_ok=True)
    move(finished, destination)
    _flush(destination.parent)


def _flush(path: Path) -> None:
    is_folder = path.is_dir()
    # Windows and some network drives cannot flush a folder, and Windows flushes only a file that is open for writing.
    with suppress(OSError) if is_folder else ExitStack():
        descriptor = os.open(path, os.O_RDONLY if is_folder else os.O_RDWR)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)
