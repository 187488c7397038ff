"""Small runs for the store to hold, made without any analysis."""

from datetime import datetime, timedelta
from itertools import count

import duckdb

from screeline.schemas.tables import TABLES
from screeline.store import FORMAT_VERSION, Series, new_run_id, write_table

_ticks = count()


def moment():
    """A time later than any before."""
    return datetime(2026, 1, 1) + timedelta(seconds=next(_ticks))


def contents(name, started_at, format_version=FORMAT_VERSION):
    """Every table, empty but for `runs`, two notices and two clusterings of three rows."""
    facts = {
        column: {"String": "{}", "Boolean": True}.get(str(kind), 3) for column, kind in TABLES["runs"].dtypes().items()
    }
    facts |= {"name": name, "started_at": started_at, "format_version": format_version, "spec": '{"seed": 7}'}

    def assignments():
        for k in (2, 3):
            yield TABLES["assignments"].build(method="kmeans", k=k, id=["a", "b", "007"], cluster=[1, 2, k])

    return {table: model.empty() for table, model in TABLES.items()} | {
        "runs": TABLES["runs"].build(**facts),
        "notices": TABLES["notices"].build(code=["x", "y"], message=["first", "second"]),
        "assignments": assignments,
    }


def add_run(store, name, started_at=None, change=lambda tables: tables, **facts):
    started_at = started_at or moment()
    run_id = new_run_id(name, started_at)
    with store.staging(run_id) as folder:
        for table, content in change(contents(name, started_at, **facts)).items():
            write_table(folder, run_id, table, content)
    return run_id


def plain(store, query, read_only=True):
    """What a DuckDB client sees."""
    with duckdb.connect(store.root / "results.duckdb", read_only=read_only) as connection:
        return connection.execute(query).fetchall()


def add_failure(store, name, message="broken"):
    started_at = moment()
    run_id = new_run_id(name, started_at)
    store.record_failure(run_id, Series(name), started_at, message, "{}")
    return run_id


def leftovers(store):
    return list((store.root / ".screeline" / "scratch").iterdir())
