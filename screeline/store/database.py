"""results.duckdb: a copy of the runs for SQL clients. It is changed in place, so the user's own tables survive."""

from contextlib import suppress
from pathlib import Path

import duckdb

from screeline.schemas.notice import Notice
from screeline.store.declared import DeclaredTable, declared_tables
from screeline.store.engine import connect, identifier, interruptibly, literal, no_rows, pattern, read_files
from screeline.store.files import lock, move, scratch
from screeline.store.ids import RUN_ID_GLOB, digest
from screeline.store.layout import FAILED_RUNS, Layout, run_ids, table_file, table_files

# Adding rows rewrites a table's last row group, so small groups keep that cost from growing with the store.
_OPTIONS = "storage_version 'v1.0.0', row_group_size 8192"
_NEWEST = "select max(run_id) from main.runs group by name"
_OBJECTS = """
    select schema_name || '.' || lower(table_name), 'table', comment from duckdb_tables() union all
    select schema_name || '.' || lower(view_name), 'view', comment from duckdb_views() where not internal
"""


def catch_up(layout: Layout, patience: float) -> None:
    """Bring the database up to date, waiting only for other screeline processes, and only for `patience` seconds."""
    with lock(database_lock(layout)).acquire(timeout=patience):
        runs, failures = run_ids(layout.runs), run_ids(layout.failed)
        if not layout.database.exists():
            _create(layout)
        with connect() as connection:
            connection.execute(f"attach {literal(str(layout.database))} as results ({_OPTIONS})")
            interruptibly(connection, lambda: _update_at_once(connection, layout, runs, failures))
        _stamp(layout).write_text(_state(layout, runs, failures), encoding="ascii")


def is_current(layout: Layout) -> bool:
    """Whether nothing has changed since the last catching up. This does not open the database."""
    with suppress(OSError):
        return _stamp(layout).read_bytes() == _state(layout, run_ids(layout.runs), run_ids(layout.failed)).encode()
    return False


def database_lock(layout: Layout) -> Path:
    """Held while the database is written, and while a run that it may be reading is taken away."""
    return layout.work / "database.lock"


def _stamp(layout: Layout) -> Path:
    return layout.work / "caught_up"


def _state(layout: Layout, runs: list[str], failures: list[str]) -> str:
    file = layout.database.stat()
    return digest(repr((str(layout.root), file.st_mtime_ns, file.st_size, runs, failures)))


def is_in_use(error: BaseException) -> bool:
    """Whether catching up failed only because someone else has the database."""
    words = str(error).partition("\n")[0].lower().split()
    return isinstance(error, TimeoutError | duckdb.ResourceInUseException) or "lock" in words


def behind(layout: Layout, error: Exception) -> Notice:
    """Why catching up failed, and what happens next."""
    reason = str(error).splitlines()[0].rstrip(".")
    remedy = (
        "another program has it open. The next screeline command after it is closed catches it up"
        if is_in_use(error)
        else f"it could not be updated ({reason}). The next screeline command tries again, and rebuilds it if deleted"
    )
    return Notice("database_behind", f"{layout.database} is behind: {remedy}. `screeline sql` is always current.")


def _create(layout: Layout) -> None:
    """Make the file elsewhere first: one that is cut short before its header is written can never be opened."""
    with scratch(layout) as folder:
        fresh = folder / layout.database.name
        with connect() as connection:
            connection.execute(f"attach {literal(str(fresh))} as results ({_OPTIONS})")
        layout.log.unlink(missing_ok=True)  # the log of a deleted database would corrupt its successor
        move(fresh, layout.database)


def _update_at_once(
    connection: duckdb.DuckDBPyConnection, layout: Layout, runs: list[str], failures: list[str]
) -> None:
    connection.execute("use results; begin")
    try:
        _update(connection, layout, runs, failures)
    except duckdb.BinderException:  # someone altered a table of ours: make them all anew
        connection.execute("rollback; begin; update screeline.definitions set digest = null")
        _update(connection, layout, runs, failures)
    connection.execute("commit; use memory; detach results")


def _update(connection: duckdb.DuckDBPyConnection, layout: Layout, runs: list[str], failures: list[str]) -> None:
    tables = declared_tables()
    of_runs = [table for table in tables.values() if table.name != FAILED_RUNS]
    definitions = {f"main.{table.name}": _definition(table, layout, runs) for table in tables.values()}
    definitions |= {f"latest.{table.name}": _latest_definition(table) for table in of_runs}
    is_fresh = _define(connection, definitions)

    copied = {run_id for (run_id,) in connection.execute("from screeline.copied").fetchall()}
    gone = ", ".join(map(literal, copied.difference(runs, failures)))
    new = {run_id for run_id in (*runs, *failures) if run_id not in copied}
    for table in tables.values():
        name = f"main.{table.name}"
        if table.model.is_per_row() or name not in is_fresh:
            continue
        if gone:
            connection.execute(f"delete from {name} where run_id in ({gone})")
        shelf, stored = (layout.failed, failures) if table.name == FAILED_RUNS else (layout.runs, runs)
        if files := table_files([shelf / run for run in stored if is_fresh[name] or run in new], table.name):
            connection.execute(f"insert into {name} by name {read_files(files, table.types)}")
    if gone:
        connection.execute(f"delete from screeline.copied where run_id in ({gone})")
    if new:
        connection.execute(f"insert into screeline.copied select unnest([{', '.join(map(literal, new))}])")


def _define(connection: duckdb.DuckDBPyConnection, definitions: dict[str, str]) -> dict[str, bool]:
    """Make each table or view that is missing or was made differently: by another version, or in another folder.

    Returns whether each was made just now. One of the user's that has the same name stays, and is not returned.
    """
    connection.execute(
        "create schema if not exists latest; create schema if not exists screeline;"
        "create table if not exists screeline.definitions (name varchar, digest varchar);"
        "create table if not exists screeline.copied (run_id varchar)"
    )
    made = dict(connection.execute("from screeline.definitions").fetchall())
    found = connection.execute(_OBJECTS).fetchall()
    # Replacing a table loses its comment, so one of ours that has none is now the user's.
    ours = {name: kind for name, kind, comment in found if comment and name in (made or definitions)}
    theirs = {name.partition(".")[2] for name, _, _ in found if name in definitions and name not in ours}
    wanted = {name: digest(sql) for name, sql in definitions.items() if name.partition(".")[2] not in theirs}
    is_fresh = {name: name not in ours or made.get(name) != wanted[name] for name in wanted}
    for name, kind in ours.items():
        if is_fresh.get(name, True):
            connection.execute(f"drop {kind} {'.'.join(map(identifier, name.split('.')))}")
    for name in filter(is_fresh.get, wanted):
        connection.execute(definitions[name])
    if made != wanted:
        values = ", ".join(f"({literal(name)}, {literal(made_as)})" for name, made_as in wanted.items())
        connection.execute(f"delete from screeline.definitions; insert into screeline.definitions values {values}")
    return is_fresh


def _definition(table: DeclaredTable, layout: Layout, runs: list[str]) -> str:
    """Written in SQL that DuckDB 1.0 can read too."""
    rows = no_rows(table.types)
    if not table.model.is_per_row():
        return f"create table main.{table.name} as {rows};" + table.comments("table", "main")
    # A glob needs no change when a run arrives, but it must match something. Its path is absolute, since DuckDB reads
    # a relative one from the client's working directory.
    if any(table_file(layout.runs / run_id, table.name).exists() for run_id in reversed(runs)):
        files = literal(f"{pattern(layout.runs)}/{RUN_ID_GLOB}/{table.name}.parquet")
        rows += (
            f" union all by name select * from read_parquet({files}, union_by_name = true, hive_partitioning = false)"
        )
    return _view(table, "main", f"({rows})")


def _latest_definition(table: DeclaredTable) -> str:
    return _view(table, "latest", f"main.{table.name} where run_id in ({_NEWEST})")


def _view(table: DeclaredTable, schema: str, source: str) -> str:
    columns = ", ".join(map(identifier, table.types))
    return f"create view {schema}.{table.name} as select {columns} from {source};" + table.comments("view", schema)
