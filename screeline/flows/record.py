"""Calls the stages, and collects what they add to the run."""

import time
from dataclasses import dataclass, field
from typing import Any, ParamSpec, TypeVar

from prefect import Task

from screeline.flows.watcher import Watcher
from screeline.schemas.notice import Notice
from screeline.schemas.tables.base import Content
from screeline.tasks.stage import Outcome, as_task_run

Value = TypeVar("Value")
Arguments = ParamSpec("Arguments")


@dataclass
class Record:
    """One run so far. Tracked, each stage is a Prefect task run; otherwise its function is called as it is."""

    watcher: Watcher
    tracked: bool
    tables: dict[str, Content] = field(default_factory=dict)
    notices: list[Notice] = field(default_factory=list)
    resolved: dict[str, Any] = field(default_factory=dict)
    seconds: dict[str, float] = field(default_factory=dict)

    def call(
        self, task: Task[Arguments, Outcome[Value]], *arguments: Arguments.args, **keywords: Arguments.kwargs
    ) -> Value:
        """Run one stage, and return what it hands on."""
        self.watcher.stage(task.name)
        started = time.perf_counter()
        outcome = as_task_run(task, *arguments, **keywords) if self.tracked else task.fn(*arguments, **keywords)
        self.seconds[task.name] = time.perf_counter() - started
        self.tables |= {table.table_name(): content for table, content in outcome.tables.items()}
        self.notices += outcome.notices
        self.resolved |= outcome.resolved
        return outcome.value
