"""The stages that read and check the input."""

from typing import Any

from screeline import inputs
from screeline.inputs import Dataset, Source
from screeline.schemas.spec import Spec
from screeline.schemas.tables.base import Parts
from screeline.schemas.tables.run import Labels
from screeline.tasks.stage import Outcome, stage


def _is_transient(task: Any, run: Any, state: Any) -> bool:
    """A fault in the input, a missing file included, is an InputError. What is left of OSError is a disk or network."""
    return isinstance(state.result(raise_on_failure=False), OSError)


@stage("load", retries=2, retry_delay_seconds=[2, 10], retry_condition_fn=_is_transient)
def load(spec: Spec, data: Any = None) -> Outcome[Source]:
    """Read the table. Its notices are handed on by `validate`, which a rerun also goes through."""
    return Outcome(inputs.read(data, spec.input))


@stage("validate")
def validate(source: Source, spec: Spec) -> Outcome[Dataset]:
    """Give the columns their roles, and check the table."""
    dataset = inputs.validate(source, spec.input)
    return Outcome(dataset, {Labels: _labels(dataset) if dataset.labels else Labels.empty()}, dataset.notices)


def _labels(dataset: Dataset) -> Parts:
    return lambda: (Labels.build(id=dataset.ids, label=name, value=value) for name, value in dataset.labels.items())
