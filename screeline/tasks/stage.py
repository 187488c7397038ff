"""What makes a function a stage of the flow."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Generic, ParamSpec, TypeVar

from screeline.schemas.notice import Notice
from screeline.schemas.tables.base import Content, Tables, merged

Value = TypeVar("Value", covariant=True)
Arguments = ParamSpec("Arguments")


@dataclass(frozen=True)
class Outcome(Generic[Value]):
    """What a stage hands to the next ones, and what it adds to the run."""

    value: Value
    tables: Tables = field(default_factory=dict)
    notices: Sequence[Notice] = ()
    resolved: Mapping[str, Any] = field(default_factory=dict)  # dotted spec keys that the stage settled


@dataclass(frozen=True)
class Stage(Generic[Arguments, Value]):
    """A plain function with a name. In a tracked run it becomes a Prefect task."""

    name: str
    fn: Callable[Arguments, Outcome[Value]]
    reads: bool = False  # from a disk or a network, whose faults may pass


def stage(
    name: str, *, reads: bool = False
) -> Callable[[Callable[Arguments, Outcome[Value]]], Stage[Arguments, Value]]:
    """Declare a stage."""
    return lambda function: Stage(name, function, reads)


def tables_of(outcomes: Iterable[Outcome[Any]]) -> dict[str, Content]:
    """What some stages add to the run's tables, by name."""
    return {table.table_name(): content for table, content in merged(one.tables for one in outcomes).items()}
