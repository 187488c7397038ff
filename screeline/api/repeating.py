"""Making a stored run again, to see whether it comes out the same."""

import hashlib
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import polars as pl

from screeline import inputs
from screeline.errors import QueryError, ScreelineError
from screeline.flows.execution import Job, execute
from screeline.flows.watcher import Watcher
from screeline.model.history.changes import changes, differing_keys
from screeline.model.stored import StoredRun
from screeline.schemas.tables import TABLES
from screeline.store import RunTables, Store
from screeline.store.layout import INPUT_FILE

# What belongs to the occasion, not to the analysis.
_OCCASION = (
    "started_at",
    "seconds",
    "versions",
    "spec",
    "requested",
    "experiment_id",
    "matched_run_id",
    "format_version",
)

_OF_THE_SERIES = ("cluster_moves", "cluster_events", "publication", "changes")


@dataclass(frozen=True)
class Rerun:
    """How a run compares with its repeat."""

    run_id: str
    compared: int
    differences: dict[str, str]  # by table
    remarks: tuple[str, ...]  # about the input, the versions and the matched run

    @property
    def identical(self) -> bool:
        """Whether every table is, timings and run ids aside."""
        return not self.differences

    def __str__(self) -> str:
        if self.identical:
            return "\n".join([f"All {self.compared} tables of {self.run_id} are identical.", *self.remarks])
        tables = (f"  {name}: {how}" for name, how in self.differences.items())
        heading = f"Values differ in {len(self.differences)} of the {self.compared} tables of {self.run_id}:"
        return "\n".join([heading, *tables, *self.remarks])


def rerun(run: StoredRun, watcher: Watcher) -> Rerun:
    """Repeat the run in memory, from the input that it kept."""
    if run.tables.folder is None:
        raise QueryError("Only a stored run can be run again. Give `out=` to analyze.")
    names, remarks = [name for name in TABLES if name != "stage_timings"], list(_input_remarks(run))
    previous: RunTables | None = None
    if matched := run.facts["matched_run_id"]:
        try:
            previous = Store(run.tables.folder.parents[1]).find(matched)
        except QueryError:
            previous = run.tables  # which has the same numbers and signs
            names = [name for name in names if name not in _OF_THE_SERIES]
            remarks.append(
                f"The run that it matched, {matched}, is gone, so the tables that say what changed are not compared."
            )
    source = inputs.restore(run.tables.folder / INPUT_FILE)
    again = execute(
        Job(run.requested.updated({"publish.to": None, "publish.table": None}), data=source, previous=previous), watcher
    ).run
    for name, before, now in differing_keys(run.facts["versions"], again.facts["versions"]):
        remarks.append(f"The versions differ: {name} was {before}, and is {now}.")
    differences = {}
    for name in names:
        repeat = changes(StoredRun(previous), run).lazy() if name == "changes" and previous else again.tables.scan(name)
        if how := _difference(name, run.tables.scan(name), repeat):
            differences[name] = how
    return Rerun(run.tables.run_id, len(names), differences, tuple(remarks))


def _input_remarks(run: StoredRun) -> Iterator[str]:
    settings = run.spec.input
    if settings.path is None or settings.path == Path("-"):
        return
    try:
        if settings.query:
            sha256 = inputs.read(None, settings).sha256
        else:
            with settings.path.open("rb") as file:
                sha256 = hashlib.file_digest(file, "sha256").hexdigest()
    except (OSError, ScreelineError):
        yield f"The input file {settings.path} is gone or unreadable; the copy kept in the run was used."
    else:
        if sha256 != run.facts["input_sha256"]:
            yield f"The input file {settings.path} has changed since; the copy kept in the run was used."


def _difference(name: str, stored: pl.LazyFrame, repeat: pl.LazyFrame) -> str | None:
    aside = ("run_id", *(_OCCASION if name == "runs" else ()))
    before, after = (table.drop(aside, strict=False) for table in (stored, repeat))
    if name == "notices":  # this one is about the store as it was
        before, after = (table.filter(pl.col("code") != "not_matched") for table in (before, after))
    found = []
    for column in before.collect_schema():  # one at a time, since a table can have tens of millions of rows
        old, new = (table.select(column).collect().to_series() for table in (before, after))
        if len(old) != len(new):
            return f"{len(old):,} rows were stored, and the repeat has {len(new):,}"
        if count := old.ne_missing(new).sum():
            largest = f" by up to {(old - new).abs().max() or 0:.3g}" if old.dtype.is_float() else ""  # type: ignore[str-bytes-safe]
            found.append(f"{column} in {count:,} rows{largest}")
    return ", ".join(found) or None
