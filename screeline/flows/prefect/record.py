"""Stages as Prefect tasks."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from prefect import Task
from prefect.cache_policies import NO_CACHE
from prefect.utilities.annotations import opaque

from screeline.flows.prefect.faults import originals, with_stand_ins
from screeline.flows.record import Arguments, Record, Value
from screeline.report.privacy import Privacy
from screeline.tasks.stage import Outcome, Stage

_SECONDS_BEFORE_RETRIES = [2.0, 10.0]


@dataclass
class TrackedRecord(Record):
    """Each stage is a task run, with an edge from each stage whose value it takes."""

    privacy: Privacy = field(kw_only=True)

    def _run(
        self, stage: Stage[Arguments, Value], *arguments: Arguments.args, **keywords: Arguments.kwargs
    ) -> Outcome[Value]:
        task: Callable[..., Outcome[Value]] = Task(
            with_stand_ins(stage.fn, self.privacy),
            name=stage.name,
            cache_policy=NO_CACHE,  # hashing a large argument costs more than most stages
            persist_result=False,
            retries=len(_SECONDS_BEFORE_RETRIES) if stage.reads else 0,
            retry_delay_seconds=_SECONDS_BEFORE_RETRIES,
            retry_condition_fn=is_transient,
        )
        # Prefect knows an opaque argument for an earlier result, but does not search all that it holds for more.
        with originals():
            return task(*map(opaque, arguments), **{name: opaque(value) for name, value in keywords.items()})


def is_transient(task: Any, run: Any, state: Any) -> bool:
    """A fault in the input, a missing file included, is an InputError. What is left of OSError is a disk or network."""
    return isinstance(getattr(state.result(raise_on_failure=False), "original", None), OSError)
