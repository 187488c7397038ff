"""What a large store costs: the same work on a store of 1,000 runs and on one of 10."""

import subprocess
import sys
import tempfile
from collections.abc import Iterator
from datetime import UTC, datetime
from functools import partial
from pathlib import Path

import duckdb
import numpy as np
import polars as pl

from benchmarks.harness import Case
from screeline.schemas.tables import TABLES
from screeline.store import FORMAT_VERSION, Series, Store, new_run_id, write_table

ROWS = 200  # in every table but `runs`: about the mean of a default run's summary tables


def random_table(name: str, rows: int, random: np.random.Generator) -> pl.DataFrame:
    """The table's columns, with values that compress no better than real ones."""
    return pl.DataFrame(
        pl.Series(column, random.random(rows) if dtype.is_float() else random.integers(1, 20, rows)).cast(dtype)
        for column, dtype in TABLES[name].dtypes().items()
    )


def write_run(store: Store, random: np.random.Generator) -> None:
    """Store one run of the series `weekly`."""
    started_at = datetime.now(UTC).replace(tzinfo=None)
    run_id = new_run_id("weekly", started_at)
    with store.staging(run_id) as folder:
        for name in TABLES:
            table = random_table(name, 1 if name == "runs" else ROWS, random)
            if name == "runs":
                table = table.with_columns(
                    name=pl.lit("weekly"),
                    started_at=started_at,
                    spec=pl.lit(random.bytes(600).hex()),
                    format_version=pl.lit(FORMAT_VERSION, pl.Int64),
                )
            write_table(folder, run_id, name, table)


def add_run(store: Store, random: np.random.Generator) -> Store:
    """Everything that a run asks of the store."""
    store.set_aside_damaged()
    store.check_writable()
    with store.name_lock("weekly"):
        store.previous(Series("weekly"))
        write_run(store, random)
    store.catch_up()
    return store


def is_complete(store: Store, _: object) -> tuple[bool, str]:
    """Whether the database has every run that is on disk."""
    with duckdb.connect(store.root / "results.duckdb", read_only=True) as connection:
        [(copied,)] = connection.execute("select count(*) from runs").fetchall()
    return copied == len(list((store.root / "runs").iterdir())), f"{copied:,} runs in the database"


def query(store: Store) -> bytes:
    """A small query, as a whole process."""
    line = [sys.executable, "-m", "screeline", "sql", "select count(*) from latest.pca_variance", "--out", store.root]
    return subprocess.run(line, capture_output=True, check=True).stdout


def cases(quick: bool) -> Iterator[Case]:
    """The small store is the peer, so a ratio of 0.5 means that the large one takes twice as long."""
    random, size = np.random.default_rng(0), 30 if quick else 1000
    with tempfile.TemporaryDirectory() as folder:
        small, large = Store(Path(folder) / "small"), Store(Path(folder) / "large")
        for store, runs in ((small, 10), (large, size)):
            for _ in range(runs):
                write_run(store, random)
            store.catch_up()
        yield Case(
            f"add a run to a store of {size:,}",
            partial(add_run, large, random),
            {"a store of 10": partial(add_run, small, random)},
            is_complete,
            target=0.5,
        )
        yield Case(
            f"a small query on a store of {size:,}",
            partial(query, large),
            {"a store of 10": partial(query, small)},
            lambda ours, peers: (ours == peers["a store of 10"], "the same rows"),
            target=0.5,
        )
