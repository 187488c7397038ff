"""What makes a function a stage of the flow."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Generic, ParamSpec, TypeVar

from prefect import Task
from prefect.cache_policies import NO_CACHE
from prefect.utilities.annotations import quote

from screeline.schemas.notice import Notice
from screeline.schemas.tables.base import Content, Table

Value = TypeVar("Value", covariant=True)
Arguments = ParamSpec("Arguments")


@dataclass(frozen=True)
class Outcome(Generic[Value]):
    """What a stage hands to the next ones, and what it adds to the run."""

    value: Value
    tables: Mapping[type[Table], Content] = field(default_factory=dict)
    notices: Sequence[Notice] = ()
    resolved: Mapping[str, Any] = field(default_factory=dict)  # dotted spec keys whose defaults the stage trimmed


def stage(
    name: str, **options: Any
) -> Callable[[Callable[Arguments, Outcome[Value]]], Task[Arguments, Outcome[Value]]]:
    """Declare a Prefect task. It has no cache, since hashing a large argument costs more than most stages."""
    return lambda function: Task(function, name=name, cache_policy=NO_CACHE, persist_result=False, **options)


def as_task_run(
    task: Task[Arguments, Outcome[Value]], *arguments: Arguments.args, **keywords: Arguments.kwargs
) -> Outcome[Value]:
    """Call a stage through Prefect. Its arguments are quoted, or Prefect would search all they hold for futures."""
    call: Callable[..., Outcome[Value]] = task
    return call(*map(quote, arguments), **{name: quote(value) for name, value in keywords.items()})
