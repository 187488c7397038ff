"""DuckDB connections, and text made safe for SQL."""

import glob
import os
import tempfile
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import contextmanager
from pathlib import Path
from typing import TypeVar

import duckdb

from screeline.errors import QueryError, StoreError

Value = TypeVar("Value")


def connect() -> duckdb.DuckDBPyConnection:
    """An empty database in memory that downloads nothing and leaves nothing in the working directory."""
    spill = Path(tempfile.gettempdir()) / f"screeline-sql-{os.urandom(8).hex()}"  # DuckDB makes it only if needed
    connection = duckdb.connect(config={"autoinstall_known_extensions": False, "temp_directory": str(spill)})
    # The first would let a query read our Python variables; the second would print among the results.
    return connection.execute("set python_enable_replacements = false; set enable_progress_bar = false")


def interruptibly(connection: duckdb.DuckDBPyConnection, work: Callable[[], Value]) -> Value:
    """Use a connection from another thread, since DuckDB may not look for Ctrl-C until a query ends."""
    with ThreadPoolExecutor(1) as pool:
        future = pool.submit(work)
        try:
            while not future.done():
                wait([future], 0.1)  # once Polars is imported, a signal no longer ends an endless wait
        finally:
            while not future.done():
                connection.interrupt()
                wait([future], 0.1)
    return future.result()


@contextmanager
def query_errors() -> Iterator[None]:
    """Report what DuckDB refuses as a fault in the query, unless the machine is at fault."""
    try:
        yield
    except duckdb.Error as error:
        if isinstance(error, duckdb.OutOfMemoryException) or "Could not write" in str(error):
            raise StoreError(f"The query could not finish: {error}") from error
        raise QueryError(str(error)) from None


def literal(text: str) -> str:
    """Text as a SQL string."""
    return "'" + text.replace("'", "''") + "'"


def identifier(name: str) -> str:
    """Text as a SQL name."""
    return '"' + name.replace('"', '""') + '"'


def pattern(path: Path) -> str:
    """A path as the glob that matches it alone: DuckDB reads every path as a glob."""
    return glob.escape(path.as_posix())


def read_file(path: Path) -> str:
    """A query for one Parquet file as it is. A folder called `a=b` must not become a column."""
    return f"from read_parquet({literal(pattern(path))}, hive_partitioning = false)"


def read_files(files: Sequence[Path], types: Mapping[str, str]) -> str:
    """A query for these columns of many files, with nulls where a file lacks one.

    Given the columns, DuckDB opens no file until rows are needed; `union_by_name` would open them all to bind.
    """
    if not files:
        return no_rows(types)
    paths = ", ".join(literal(pattern(file)) for file in files)
    schema = ", ".join(
        f"{literal(name)}: {{name: {literal(name)}, type: {literal(kind)}, default_value: null}}"
        for name, kind in types.items()
    )
    return f"from read_parquet([{paths}], schema = map {{{schema}}}, hive_partitioning = false)"


def no_rows(types: Mapping[str, str]) -> str:
    """A query for an empty table with these columns."""
    return f"select {', '.join(f'null::{kind} as {identifier(name)}' for name, kind in types.items())} where false"
