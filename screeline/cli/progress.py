"""What a run shows on standard error while it works."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager

from rich.console import Console
from rich.progress import BarColumn, Progress, SpinnerColumn, TextColumn, TimeElapsedColumn

from screeline.cli.output import printable
from screeline.flows.watcher import Watcher


class _Lines(Watcher):
    def say(self, message: str) -> None:
        print(printable(message), file=sys.stderr)


class _Bar(_Lines):
    def __init__(self, progress: Progress) -> None:
        self._progress = progress
        self._task = progress.add_task("starting", total=None)

    def stage(self, name: str) -> None:
        self._progress.reset(self._task, description=name, total=1)

    def progress(self, done: int, total: int) -> None:
        self._progress.update(self._task, completed=done, total=total + 1)  # a full bar would stop the clock


@contextmanager
def watching() -> Iterator[Watcher]:
    """A progress bar on a terminal; anywhere else, only the messages."""
    if not sys.stderr.isatty():
        yield _Lines()
        return
    columns = SpinnerColumn(), TextColumn("{task.description:10}"), BarColumn(), TimeElapsedColumn()
    with Progress(*columns, console=Console(stderr=True), transient=True, redirect_stdout=False) as progress:
        yield _Bar(progress)
