"""Reads a table from a DuckDB file."""

from pathlib import Path

from screeline.errors import InputError, QueryError
from screeline.inputs.cells import Cells
from screeline.inputs.frames import from_arrow
from screeline.inputs.limits import check_shape
from screeline.inputs.names import listed
from screeline.schemas.spec.input import InputSpec

# The query sees this database and nothing else: no other file, and no download.
_SETTINGS = {"autoinstall_known_extensions": False, "enable_external_access": False}


def read_database(path: Path, spec: InputSpec) -> Cells:
    """The result of `input.query`, or the file's only table. The file is opened read-only."""
    import duckdb
    import pyarrow as pa

    try:
        connection = duckdb.connect(path, read_only=True, config=dict(_SETTINGS))
    except duckdb.Error as error:
        raise InputError(f"{path.name} cannot be opened: {error}. Close any program that is writing to it.") from None
    with connection:
        try:
            query = spec.query or _only_table(path.name, [name for (name,) in connection.sql("show tables").fetchall()])
            result = connection.sql(query)
            if result is None:
                raise QueryError("input.query gives no table. Write a SELECT.")
            reader, batches, rows = result.to_arrow_reader(1 << 16), [], 0
            for batch in reader:
                check_shape(path.name, rows := rows + batch.num_rows, batch.num_columns)
                batches.append(batch)
        except (duckdb.Error, pa.ArrowException, OSError) as error:
            raise QueryError(f"input.query failed on {path.name}: {error}") from None
        return from_arrow(path.name, pa.Table.from_batches(batches, reader.schema), spec)


def _only_table(name: str, tables: list[str]) -> str:
    if len(tables) != 1:
        raise InputError(
            f"{name} holds {len(tables)} tables{': ' if tables else ''}{listed(tables)}. "
            'Say which rows to analyse, with --input.query "select * from TABLE".'
        )
    return 'from "{}"'.format(tables[0].replace('"', '""'))
