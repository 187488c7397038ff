"""A folder of runs."""

from __future__ import annotations

import logging
import tempfile
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, suppress
from datetime import datetime
from difflib import get_close_matches
from pathlib import Path
from typing import TYPE_CHECKING

import duckdb

from screeline.errors import QueryError, StoreError
from screeline.schemas.notice import Notice
from screeline.store import damage, database
from screeline.store.engine import Value, connect, query_errors, read_file
from screeline.store.files import lock, move, publish, scratch, store_errors, write_table
from screeline.store.ids import digest, in_utc, series_of, series_of_name
from screeline.store.layout import FAILED_RUNS, FORMAT_VERSION, Layout, refuse_newer, run_ids, table_files
from screeline.store.result import Result
from screeline.store.run_tables import FolderTables
from screeline.store.series import Series
from screeline.store.session import StoreSession

if TYPE_CHECKING:
    import polars as pl

_PATIENCE = 60.0  # seconds that a run waits for other runs to finish updating the database


class Store:
    """The runs under a root folder. Nothing is created until a run, or a failure, is stored."""

    def __init__(self, root: str | Path, say: Callable[[str], object] | None = None) -> None:
        """`say` hears of each damaged run. By default that is a logged warning."""
        self.root = Path(root).expanduser().resolve()
        self._layout = Layout(self.root)
        self._say = say or logging.getLogger("screeline").warning
        self._left_out: set[Path] = set()  # damaged runs that could not be moved

    def check_writable(self) -> None:
        """Fail now, and not after the analysis, if a run could not be stored."""
        with store_errors(self.root):
            for folder in (self._layout.runs, self._layout.work):
                nearest = next(path for path in (folder, *folder.parents) if path.exists())
                tempfile.TemporaryFile(dir=nearest, prefix=".").close()
        self._check_format()

    @contextmanager
    def staging(self, run_id: str) -> Iterator[Path]:
        """A hidden folder that becomes `runs/<run_id>` if the block succeeds, and is removed if not."""
        with self._staging(self._layout.runs / run_id) as folder, ThreadPoolExecutor(1) as meanwhile:
            if not self._layout.database.exists():  # declaring its tables takes as long as writing a small run
                meanwhile.submit(database.catch_up, self._layout, patience=0)
            yield folder

    def record_failure(
        self, run_id: str, series: Series, started_at: datetime, message: str, spec_json: str | None
    ) -> None:
        """Add a row to `failed_runs`."""
        from screeline.schemas.tables.failures import FailedRuns

        message = message.encode(errors="replace").decode()  # it may quote a file name that is not UTF-8
        row = FailedRuns.build(name=series.name, started_at=in_utc(started_at), message=message, spec=spec_json)
        with self._staging(self._layout.failed / run_id) as folder:
            write_table(folder, run_id, FAILED_RUNS, row, series.metadata())

    def catch_up(self, patience: float = _PATIENCE) -> Notice | None:
        """Bring results.duckdb up to date, or say why it is behind."""
        try:
            if self._layout.exists():
                self.despite_damage(lambda: database.catch_up(self._layout, patience))
        except (OSError, duckdb.Error) as error:
            return database.behind(self._layout, error)
        return None

    def set_aside_damaged(self) -> None:
        """Move each run with a file that is cut short to `damaged/`, where it harms no other."""
        self._check_marker()
        self._set_aside(self._folders(self._layout.runs, self._layout.failed), damage.at_a_glance)

    def despite_damage(self, work: Callable[[], Value]) -> Value:
        """Do work that reads the runs. If it fails because some are damaged, set those aside and do it again."""
        try:
            return work()
        except (QueryError, duckdb.Error) as fault:
            suspects = self._folders(self._layout.runs, self._layout.failed) if damage.may_explain(fault) else []
            if not self._set_aside(suspects, damage.on_reading):
                raise
        return work()

    def set_aside_if_unreadable(self, run: FolderTables) -> bool:
        """Read the whole of one run, and return whether it had to be set aside."""
        return self._set_aside([run.folder], damage.on_reading)

    def damaged(self) -> list[Path]:
        """The folders of the runs that have been set aside."""
        return self._folders(self._layout.damaged)

    @contextmanager
    def name_lock(self, name: str, on_wait: Callable[[], object] = lambda: None) -> Iterator[None]:
        """Wait until no other process or thread is running this name, and keep them waiting during the block."""
        with ExitStack() as held:
            with store_errors(self.root):
                turn = lock(self._layout.work / "names" / f"{digest(name)[:16]}.lock")
                try:
                    held.enter_context(turn.acquire(timeout=0))
                except TimeoutError:
                    on_wait()
                    held.enter_context(turn)
            yield

    def delete(self, run_id: str) -> None:
        """Remove a run, given its whole id. `catch_up` then removes it from the database."""
        for shelf in (self._layout.runs, self._layout.failed, self._layout.damaged):
            if run_id in run_ids(shelf):
                return self._remove([shelf / run_id])
        raise QueryError(f'There is no run "{run_id}" in {self.root}. `screeline runs` lists them.')

    def keep_newest(
        self, series: Series, n: int, is_alike: Callable[[FolderTables], bool] = lambda _: True
    ) -> list[str]:
        """Remove all but the newest `n` like runs of a series, and likewise its failures. Returns their ids."""
        runs, failures = (
            [folder for folder, its in self._namesakes(shelf, series) if series.includes(its)]
            for shelf in (self._layout.runs, self._layout.failed)
        )
        old = [folder for folder in runs if is_alike(FolderTables(folder))][n:] + failures[n:]
        if old:
            self._remove(old)
        return [folder.name for folder in old]

    def previous(self, series: Series) -> FolderTables | None:
        """The newest run of a series. A new series continues a run of its name, if either was given that name."""
        namesake = None
        for folder, its in self._namesakes(self._layout.runs, series):
            if series.includes(its):
                return FolderTables(_checked(folder))
            if namesake is None and None in (series.named_after, its.named_after):
                namesake = folder
        return FolderTables(_checked(namesake)) if namesake else None

    def has_name(self, name: str) -> bool:
        """Whether any finished run has this name."""
        return bool(self._named(self._layout.runs, name))

    def open(self) -> None:
        """Check that there is a store to read, and catch its database up if that needs no waiting."""
        self._check_exists()
        self.set_aside_damaged()
        self._check_format()
        if not database.is_current(self._layout):
            self.catch_up(patience=0)

    def find(self, run: str) -> FolderTables:
        """The run that an id, a unique prefix of one, or a name (its newest run) stands for."""
        self._check_exists()
        self._check_marker()
        while self._set_aside([folder := self._resolve(run, self._layout.runs)], damage.at_a_glance):
            pass
        return FolderTables(_checked(folder))

    def identify(self, run: str) -> str:
        """The whole id that `run` stands for, as in `find`, or else that of a failed or a damaged run."""
        self._check_exists()
        self._check_marker()
        # Damaged runs are not set aside first: a name would then stand for an older, sound run.
        return self._resolve(run, self._layout.runs, self._layout.failed, self._layout.damaged).name

    def query(self, query: str, run: str | None = None) -> Result:
        """Bind a query over every run, or over one."""
        self.open()
        if run is not None:
            return StoreSession([self.find(run).folder], [], self._layout.database).query(query)
        return self._session().query(query)

    def sql(self, query: str, run: str | None = None) -> pl.DataFrame:
        """The rows of a query over every run, or over one."""
        return self.despite_damage(lambda: self.query(query, run).frame())

    def runs(self) -> pl.DataFrame:
        """The `runs` table, oldest first."""
        return self.sql("from runs order by started_at, run_id")

    def history(self) -> Result:
        """One short row for each run, finished or failed, oldest first."""
        self.open()
        rows = (
            "select run_id, name, 'finished' as status, started_at, seconds, n_rows, n_features, n_missing, "
            "null::varchar as message from runs"
        )
        if self._folders(self._layout.failed):  # a table with no file would need the contracts, which import slowly
            rows += " union all by name select run_id, name, 'failed' as status, started_at, message from failed_runs"
        return self._session().query(
            f"select * replace (date_trunc('second', started_at) as started_at) from ({rows}) as history "
            "order by history.started_at, run_id"
        )

    def _session(self) -> StoreSession:
        return StoreSession(self._folders(self._layout.runs), self._folders(self._layout.failed), self._layout.database)

    def _resolve(self, run: str, *shelves: Path) -> Path:
        for shelf in shelves:
            if named := self._named(shelf, run):
                return named[-1]
        folders = self._folders(*shelves)
        matches = [folder for folder in folders if run and folder.name.startswith(run)]
        if len(matches) == 1:
            return matches[0]
        if matches:
            some = ", ".join(folder.name for folder in matches[-3:])
            raise QueryError(f'"{run}" begins {len(matches)} run ids, such as {some}. Give more of one, or a name.')
        if run and any(run_id.startswith(run) for run_id in run_ids(self._layout.failed)):
            raise QueryError(f'The run "{run}" failed, so it has no tables. `screeline runs` says why.')
        if run and (damaged := [folder for folder in self.damaged() if folder.name.startswith(run)]):
            raise QueryError(f'The run "{run}" is damaged, and was set aside in {damaged[-1]}.')
        nearest = get_close_matches(run, {series_of(folder.name) for folder in folders}, 1)
        hint = f' Did you mean "{nearest[0]}"?' if nearest else ""
        raise QueryError(f'There is no run "{run}" in {self.root}.{hint} `screeline runs` lists them.')

    def _folders(self, *shelves: Path) -> list[Path]:
        folders = (shelf / run_id for shelf in shelves for run_id in run_ids(shelf))
        return [folder for folder in folders if folder not in self._left_out]

    def _named(self, shelf: Path, name: str) -> list[Path]:
        beginning = series_of_name(name)
        return [folder for folder in self._folders(shelf) if series_of(folder.name) == beginning]

    def _namesakes(self, shelf: Path, series: Series) -> Iterator[tuple[Path, Series]]:
        """The readable runs with a series' name, newest first, each with its own series."""
        for folder in reversed(self._named(shelf, series.name)):
            if its := Series.read(damage.main_file(folder)):
                yield folder, its
            else:
                self._set_aside([folder], damage.on_reading)

    def _set_aside(self, folders: Iterable[Path], examine: Callable[[Path], str | None]) -> bool:
        """Returns whether any was damaged."""
        faults = {folder: fault for folder in folders if (fault := examine(folder))}
        for folder, fault in faults.items():
            try:
                self._layout.damaged.mkdir(exist_ok=True)
                move(folder, self._layout.damaged / folder.name)
                outcome = f"It was set aside in {self._layout.damaged}"
            except OSError:  # the store is read-only, or another process has just moved it
                self._left_out.add(folder)
                outcome = "It is left out"
            self._say(f"The run {folder.name} is damaged: {fault}. {outcome}.")
        return bool(faults)

    def _check_exists(self) -> None:
        if not self._layout.exists():
            raise QueryError(f"There is no store in {self.root}. Make one with `screeline run FILE`, or give --out.")

    def _check_format(self) -> None:
        self._check_marker()
        for folder in self._folders(self._layout.runs)[-1:]:  # runs may have been copied in without the marker
            with suppress(QueryError):  # a run that cannot be read says nothing of the format
                _checked(folder)

    def _check_marker(self) -> None:
        marker = self._layout.format
        try:
            if marker.exists():
                refuse_newer(int(marker.read_bytes()), self.root)
        except (OSError, ValueError) as error:
            raise StoreError(f"Cannot read the store's format version from {marker}: {error}.") from error

    @contextmanager
    def _staging(self, destination: Path) -> Iterator[Path]:
        with store_errors(self.root), scratch(self._layout) as home:
            folder = home / destination.name
            folder.mkdir()
            yield folder
            if not self._layout.format.exists():
                (home / "format").write_text(f"{FORMAT_VERSION}\n", encoding="ascii")
                publish(home / "format", self._layout.format)
            publish(folder, destination)

    def _remove(self, folders: list[Path]) -> None:
        """Hide each folder in one step, so that no run is ever seen with some of its files gone."""
        with store_errors(self.root), scratch(self._layout) as trash, lock(database.database_lock(self._layout)):
            for folder in filter(Path.exists, folders):
                move(folder, trash / folder.name)


def _checked(folder: Path) -> Path:
    """The folder, unless a later format is recorded in it."""
    for file in table_files([folder], "runs"):
        with query_errors(), connect() as connection:
            for (version,) in connection.execute(f"{read_file(file)} select format_version").fetchall():
                refuse_newer(version, folder)
    return folder
