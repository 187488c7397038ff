"""Reads a table from a DuckDB file."""

from pathlib import Path
from typing import Any

from screeline.errors import InputError, QueryError
from screeline.inputs.cells import Cells
from screeline.inputs.limits import check_shape
from screeline.inputs.names import listed
from screeline.inputs.readers.arrow import from_arrow
from screeline.inputs.readers.entries import Reader
from screeline.schemas.spec.input import InputSpec

# The query sees this database and nothing else: no other file, and no download.
_SETTINGS = {"autoinstall_known_extensions": False, "enable_external_access": False}
_READING = ("SELECT", "MULTI")  # the second is PIVOT
_NO_TABLE = "input.query gives no table. Write a SELECT."


def _accepts(data: Any) -> bool:
    if not isinstance(data, str | Path) or not (path := Path(data).expanduser()).is_file():
        return False
    if path.suffix in (".duckdb", ".ddb"):  # to open and close the file would release the caller's own lock on it
        return True
    try:
        with path.open("rb") as file:
            return file.read(12)[8:] == b"DUCK" and b"\0" in file.read(8)
    except OSError:  # the reader of files says why
        return False


def _read(data: str | Path, spec: InputSpec) -> Cells:
    """The result of `input.query`, or the file's only table. The file is never changed."""
    import duckdb
    import pyarrow as pa

    path = Path(data).expanduser()
    connection, shared = _connect(path)
    with connection:
        try:
            query = spec.query or _only_table(path.name, [name for (name,) in connection.sql("show tables").fetchall()])
            if shared:
                if any(statement.type.name not in _READING for statement in connection.extract_statements(query)):
                    raise QueryError(_NO_TABLE)
                connection.execute("begin transaction read only")
            if (result := connection.sql(query)) is None:
                raise QueryError(_NO_TABLE)
            reader, batches, rows = result.to_arrow_reader(1 << 16), [], 0
            for batch in reader:
                check_shape(path.name, rows := rows + batch.num_rows, batch.num_columns)
                batches.append(batch)
        except (duckdb.Error, pa.ArrowException, OSError) as error:
            raise QueryError(f"input.query failed on {path.name}: {error}") from None
        return from_arrow(path.name, pa.Table.from_batches(batches, reader.schema), spec)


def _connect(path: Path) -> tuple[Any, bool]:
    """A connection, and whether it is to the caller's instance of the database: a process can have only one."""
    import duckdb

    for read_only, settings in ((True, _SETTINGS), (True, {}), (False, {})):
        try:
            return duckdb.connect(path, read_only=read_only, config=dict(settings)), not settings
        except duckdb.ConnectionException:
            continue
        except duckdb.Error as error:
            remedy = "Close any other program that is writing to it."
            raise InputError(f"{path.name} cannot be opened: {error}. {remedy}") from None
    raise InputError(
        f"{path.name} is open in this program with settings of its own, so DuckDB allows no second connection. "
        'Pass the rows themselves: analyze(connection.sql("select ...")).'
    )


def _only_table(name: str, tables: list[str]) -> str:
    if len(tables) != 1:
        raise InputError(
            f"{name} holds {len(tables)} tables{': ' if tables else ''}{listed(tables)}. "
            'Say which rows to analyse, with --input.query "select * from TABLE".'
        )
    return 'from "{}"'.format(tables[0].replace('"', '""'))


READER = Reader(_accepts, _read)
