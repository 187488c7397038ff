"""A folder of runs."""

from __future__ import annotations

import tempfile
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from datetime import datetime
from difflib import get_close_matches
from pathlib import Path
from typing import TYPE_CHECKING

from screeline.errors import QueryError, StoreError
from screeline.schemas.notice import Notice
from screeline.store import database
from screeline.store.engine import connect, query_errors, read_file
from screeline.store.files import lock, publish, scratch, store_errors, write_table
from screeline.store.ids import digest, in_utc, series_of, series_of_name
from screeline.store.layout import FAILED_RUNS, FORMAT_VERSION, Layout, refuse_newer, run_ids, table_files
from screeline.store.result import Result
from screeline.store.run_tables import FolderTables
from screeline.store.session import StoreSession

if TYPE_CHECKING:
    import polars as pl

_PATIENCE = 60.0  # seconds that a run waits for other runs to finish updating the database


class Store:
    """The runs under a root folder. Nothing is created until a run, or a failure, is stored."""

    def __init__(self, root: str | Path) -> None:
        self.root = Path(root).expanduser().resolve()
        self._layout = Layout(self.root)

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

    def record_failure(self, run_id: str, name: str, started_at: datetime, message: str, spec_json: str | None) -> None:
        """Add a row to `failed_runs`."""
        from screeline.schemas.tables.failures import FailedRuns

        message = message.encode(errors="replace").decode()  # it may quote a file name that is not UTF-8
        row = FailedRuns.build(name=name, started_at=in_utc(started_at), message=message, spec=spec_json)
        with self._staging(self._layout.failed / run_id) as folder:
            write_table(folder, run_id, FAILED_RUNS, row)

    def catch_up(self) -> Notice | None:
        """Bring results.duckdb up to date, or say why it is behind."""
        return database.catch_up(self._layout, _PATIENCE) if self._layout.exists() else None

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
        """Remove a finished or failed run, given its whole id. `catch_up` then removes it from the database."""
        for shelf in (self._layout.runs, self._layout.failed):
            if run_id in run_ids(shelf):
                return self._remove([shelf / run_id])
        raise QueryError(f'There is no run "{run_id}" in {self.root}. `screeline runs` lists them.')

    def keep_newest(self, name: str, n: int) -> list[str]:
        """Remove all but the newest `n` runs of a name, and likewise its failures. Returns the ids removed."""
        old = [folder for shelf in (self._layout.runs, self._layout.failed) for folder in _named(shelf, name)[:-n]]
        if old:
            self._remove(old)
        return [folder.name for folder in old]

    def open(self) -> None:
        """Check that there is a store to read, and catch its database up if that needs no waiting."""
        if not self._layout.exists():
            raise QueryError(f"There is no store in {self.root}. Make one with `screeline run FILE`, or give --out.")
        self._check_format()
        if not database.is_current(self._layout):
            database.catch_up(self._layout, patience=0)

    def newest(self, name: str) -> FolderTables | None:
        """The run of this name that started last."""
        folders = _named(self._layout.runs, name)
        return FolderTables(_checked(folders[-1])) if folders else None

    def find(self, run: str) -> FolderTables:
        """The run that an id, a unique prefix of one, or a name (its newest run) stands for."""
        self.open()
        return FolderTables(_checked(self._resolve(run, self._layout.runs)))

    def identify(self, run: str) -> str:
        """The whole id that `run` stands for, as in `find`, or else that of a failed run."""
        self.open()
        return self._resolve(run, self._layout.runs, self._layout.failed).name

    def query(self, query: str, run: str | None = None) -> Result:
        """Bind a query over every run, or over one."""
        if run is not None:
            return StoreSession([self.find(run).folder], [], self._layout.database).query(query)
        self.open()
        runs, failures = _folders(self._layout.runs), _folders(self._layout.failed)
        return StoreSession(runs, failures, self._layout.database).query(query)

    def sql(self, query: str, run: str | None = None) -> pl.DataFrame:
        """The rows of a query over every run, or over one."""
        return self.query(query, run).frame()

    def runs(self) -> pl.DataFrame:
        """The `runs` table, oldest first."""
        return self.sql("from runs order by started_at, run_id")

    def history(self) -> Result:
        """One short row for each run, finished or failed, oldest first."""
        rows = (
            "select run_id, name, 'finished' as status, started_at, seconds, n_rows, n_features, n_missing, "
            "null::varchar as message from runs"
        )
        if run_ids(self._layout.failed):  # a table with no file yet would need the contracts, which are slow to import
            rows += " union all by name select run_id, name, 'failed' as status, started_at, message from failed_runs"
        return self.query(
            f"select * replace (date_trunc('second', started_at) as started_at) from ({rows}) as history "
            "order by history.started_at, run_id"
        )

    def _resolve(self, run: str, *shelves: Path) -> Path:
        for shelf in shelves:
            if named := _named(shelf, run):
                return named[-1]
        folders = [folder for shelf in shelves for folder in _folders(shelf)]
        matches = [folder for folder in folders if run and folder.name.startswith(run)]
        if len(matches) == 1:
            return matches[0]
        if matches:
            some = ", ".join(folder.name for folder in matches[-3:])
            raise QueryError(f'"{run}" begins {len(matches)} run ids, such as {some}. Give more of one, or a name.')
        if run and any(run_id.startswith(run) for run_id in run_ids(self._layout.failed)):
            raise QueryError(f'The run "{run}" failed, so it has no tables. `screeline runs` says why.')
        nearest = get_close_matches(run, {series_of(folder.name) for folder in folders}, 1)
        hint = f' Did you mean "{nearest[0]}"?' if nearest else ""
        raise QueryError(f'There is no run "{run}" in {self.root}.{hint} `screeline runs` lists them.')

    def _check_format(self) -> None:
        marker = self._layout.format
        try:
            if marker.exists():
                refuse_newer(int(marker.read_bytes()), self.root)
        except (OSError, ValueError) as error:
            raise StoreError(f"Cannot read the store's format version from {marker}: {error}.") from error
        for folder in _folders(self._layout.runs)[-1:]:  # runs may have been copied in without the marker
            _checked(folder)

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
                folder.rename(trash / folder.name)


def _folders(shelf: Path) -> list[Path]:
    return [shelf / run_id for run_id in run_ids(shelf)]


def _named(shelf: Path, name: str) -> list[Path]:
    series = series_of_name(name)
    return [shelf / run_id for run_id in run_ids(shelf) if series_of(run_id) == series]


def _checked(folder: Path) -> Path:
    """The folder, unless a later format is recorded in it."""
    for file in table_files([folder], "runs"):
        with query_errors(), connect() as connection:
            for (version,) in connection.execute(f"{read_file(file)} select format_version").fetchall():
                refuse_newer(version, folder)
    return folder
