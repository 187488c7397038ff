"""One run from start to finish: wait for its turn, analyse, and publish all of it or nothing."""

import json
import platform
from collections.abc import Callable
from contextlib import nullcontext, suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import cache, partial
from importlib.metadata import version
from pathlib import Path
from typing import Any

from polars.exceptions import PanicException

from screeline.core.runtime.kernel_cache import when_compiling
from screeline.core.runtime.threads import one_blas_thread, using
from screeline.errors import InputError, ScreelineError, SpecError
from screeline.flows.analysis import Analysis, analyse
from screeline.flows.record import Record
from screeline.flows.watcher import Watcher
from screeline.inputs import Source
from screeline.model.history.matching import has_real_ids
from screeline.model.rows import gaps_by_row
from screeline.model.stored import StoredRun
from screeline.report.words import counted, listed
from screeline.schemas.notice import Notice
from screeline.schemas.spec import Spec
from screeline.schemas.spec.sources import NAMES_OF_THE_UNNAMED
from screeline.schemas.tables.base import Tables
from screeline.schemas.tables.run import Notices, Runs, StageTimings
from screeline.store import (
    FORMAT_VERSION,
    FolderTables,
    MemoryTables,
    RunTables,
    Series,
    Store,
    new_run_id,
    write_table,
)
from screeline.tasks import storing
from screeline.tasks.load import load
from screeline.tasks.publishing import check_destination, publish
from screeline.tasks.stage import Outcome, tables_of

_COMPILING = "Compiling numerical kernels for this machine, which takes under a minute. They are kept for later runs."
_NEW_SERIES = (
    "The earlier runs of this name are of another table, so this run starts a series of its own. "
    "To keep cluster numbers when the input's path changes, give the runs a --name."
)


@dataclass(frozen=True)
class Job:
    """One run to make."""

    spec: Spec  # with a name, and no sweep
    out: Path | None = None  # None keeps the run in memory
    data: Any = None  # a frame or array to read in place of input.path, or a Source that has been read
    previous: RunTables | None = None  # for a run in memory, the run to match; a stored run matches its store's
    experiment_id: str | None = None
    skip_unchanged: bool = False
    named_after: Path | None = None  # the file that gave the spec its name, unless somebody chose that


@dataclass(frozen=True)
class Finished:
    """A run; or, if it was skipped, the earlier run that it would have repeated."""

    run: StoredRun
    skipped: bool = False


def execute(job: Job, watcher: Watcher, recorder: Callable[[Watcher], Record] = Record) -> Finished:
    """Make the run. A failure is recorded in the store, and raised."""
    name, store = str(job.spec.name), Store(job.out, watcher.say) if job.out else None
    if store:
        store.check_writable()
    check_destination(job.spec.publish)
    waiting = f'Waiting for another run of "{name}" to finish.'
    with (
        store.name_lock(name, lambda: watcher.say(waiting)) if store else nullcontext(),
        using(threads=job.spec.threads, progress=watcher.progress),
        one_blas_thread(),
        when_compiling(lambda: watcher.say(_COMPILING)),
    ):
        started = datetime.now(UTC)
        run_id = new_run_id(name, started)
        try:
            finished = _run(job, store, record := recorder(watcher), run_id, started)
        except (Exception, PanicException) as fault:
            if store:
                _record_failure(store, run_id, job, started, fault)
            if isinstance(fault, PanicException):  # which would get past a caller's `except Exception`
                raise RuntimeError(f"Polars panicked: {fault}") from fault
            raise
        if store and job.spec.keep and not finished.skipped:
            gone = store.keep_newest(_series(job, store), job.spec.keep, partial(_is_alike, job, finished.run))
            if gone:
                watcher.say(f"keep: {job.spec.keep} removed {counted(len(gone), 'run')}: {listed(gone, len(gone))}.")
        if store and (behind := store.catch_up()):
            watcher.say(behind.message)
        if job.spec.publish.to:  # in its turn, so that an older run cannot overwrite a newer one
            record.call(publish, finished.run, job.spec.publish)
    return finished


@cache
def versions() -> str:
    """Of everything that a run's numbers depend on, as JSON."""
    libraries = {name: version(name) for name in ("screeline", "numpy", "scipy", "numba", "polars")}
    return json.dumps({"python": platform.python_version(), **libraries})


def _run(job: Job, store: Store | None, record: Record, run_id: str, started: datetime) -> Finished:
    source = job.data if isinstance(job.data, Source) else record.call(load, job.spec, job.data)
    if store is None:
        return _run_after(job.previous, job, source, None, record, run_id, started)
    loaded = len(record.outcomes)
    while True:  # if the previous run turns out to be damaged, start again from the one before it
        previous = store.previous(_series(job, store))
        if previous is None and job.spec.match and store.has_name(str(job.spec.name)):
            record.outcomes.append(Outcome(None, notices=[Notice("not_matched", _NEW_SERIES)]))
        try:
            return _run_after(previous, job, source, store, record, run_id, started)
        except (InputError, SpecError):
            raise
        except (Exception, PanicException):
            if not (previous and store.set_aside_if_unreadable(previous)):
                raise
        del record.outcomes[loaded:]


def _is_alike(job: Job, run: StoredRun, other: RunTables) -> bool:
    """Frames that nobody named all get one name, so only their columns tell them apart."""
    if job.spec.name not in NAMES_OF_THE_UNNAMED:
        return True
    return set(other.table("features")["feature"]) == set(run.table("features")["feature"])


def _series(job: Job, store: Store) -> Series:
    return Series.of(str(job.spec.name), job.spec.requested().get("input", {}), job.named_after, store.root)


def _run_after(
    previous: RunTables | None,
    job: Job,
    source: Source,
    store: Store | None,
    record: Record,
    run_id: str,
    started: datetime,
) -> Finished:
    spec = job.spec
    if job.skip_unchanged and previous and _repeats(StoredRun(previous), source, spec):
        return Finished(StoredRun(previous), skipped=True)
    analysis = analyse(record, source, spec, previous if spec.match else None)
    resolved = spec.updated(record.resolved)
    facts = _facts(job, source, analysis, resolved)

    def closing_tables() -> Tables:
        seconds = (datetime.now(UTC) - started).total_seconds()
        return {
            Runs: Runs.build(**facts, started_at=started.replace(tzinfo=None), seconds=max(seconds, 0)),
            StageTimings: StageTimings.build(stage=list(record.seconds), seconds=list(record.seconds.values())),
        }

    notices = Notices.build(code=[n.code for n in record.notices], message=[n.message for n in record.notices])
    outcomes = [*record.outcomes, Outcome(None, {Notices: notices, **closing_tables()})]
    if store is None:
        return Finished(StoredRun(MemoryTables(run_id, tables_of(outcomes)), analysis.dataset))
    with store.staging(run_id) as folder:
        stored = record.call(storing.store, folder, source, analysis.dataset, resolved, *outcomes)
        if analysis.earlier:
            stored = record.call(storing.compare, stored, analysis.earlier)
        if "report" in spec.stages:
            record.call(storing.report, stored)
        for table, content in closing_tables().items():  # again, now that they can count the writing
            write_table(folder, run_id, table.table_name(), content, _series(job, store).metadata())
    return Finished(StoredRun(FolderTables(store.root / "runs" / run_id)))


def _identity(source: Source, spec: Spec) -> dict[str, Any]:
    """What decides a run's results."""
    return {
        "input_sha256": source.sha256,
        "labels_sha256": source.labels_sha256,
        "requested": json.dumps(spec.requested()),
        "versions": versions(),
    }


def _repeats(previous: StoredRun, source: Source, spec: Spec) -> bool:
    return all(previous.facts[key] == value for key, value in _identity(source, spec).items())


def _facts(job: Job, source: Source, analysis: Analysis, resolved: Spec) -> dict[str, Any]:
    dataset, published = analysis.dataset, analysis.published
    return _identity(source, job.spec) | {
        "name": job.spec.name,
        "n_rows": int(dataset.included.sum()),
        "n_features": len(dataset.numeric) + len(dataset.categorical),
        "n_missing": int(gaps_by_row(dataset)[dataset.included].sum()),
        "spec": resolved.model_dump_json(),
        "format_version": FORMAT_VERSION,
        "cluster_method": published and published.method,
        "cluster_k": published and published.k,
        "id_column": dataset.id_column,
        "real_ids": has_real_ids(dataset),
        "matched_run_id": analysis.earlier and analysis.earlier.tables.run_id,
        "experiment_id": job.experiment_id,
    }


def _record_failure(store: Store, run_id: str, job: Job, started: datetime, fault: BaseException) -> None:
    message = str(fault) if isinstance(fault, ScreelineError) else f"{type(fault).__name__}: {fault}"
    with suppress(ScreelineError):  # on a full disk this fails too, and the first fault is the one to report
        store.record_failure(run_id, _series(job, store), started, message, job.spec.model_dump_json())
        store.catch_up()
