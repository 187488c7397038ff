"""Calls the stages, and collects what they add to the run."""

import time
from dataclasses import dataclass, field
from typing import Any, ParamSpec, TypeVar

from screeline.flows.watcher import Watcher
from screeline.schemas.notice import Notice
from screeline.tasks.stage import Outcome, Stage

Value = TypeVar("Value")
Arguments = ParamSpec("Arguments")


@dataclass
class Record:
    """One run so far."""

    watcher: Watcher
    outcomes: list[Outcome[Any]] = field(default_factory=list)
    seconds: dict[str, float] = field(default_factory=dict)

    def call(self, stage: Stage[Arguments, Value], *arguments: Arguments.args, **keywords: Arguments.kwargs) -> Value:
        """Run one stage, and return what it hands on."""
        self.watcher.stage(stage.name)
        started = time.perf_counter()
        outcome = self._run(stage, *arguments, **keywords)
        self.seconds[stage.name] = time.perf_counter() - started
        self.outcomes.append(outcome)
        return outcome.value

    @property
    def notices(self) -> list[Notice]:
        """Each once."""
        return list(dict.fromkeys(notice for outcome in self.outcomes for notice in outcome.notices))

    @property
    def resolved(self) -> dict[str, Any]:
        """The keys of the spec that stages have settled."""
        return {key: value for outcome in self.outcomes for key, value in outcome.resolved.items()}

    def _run(
        self, stage: Stage[Arguments, Value], *arguments: Arguments.args, **keywords: Arguments.kwargs
    ) -> Outcome[Value]:
        return stage.fn(*arguments, **keywords)
