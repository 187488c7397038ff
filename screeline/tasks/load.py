"""The stages that read and check the input."""

from typing import Any

from screeline import inputs
from screeline.inputs import Dataset, Source
from screeline.schemas.spec import Spec
from screeline.schemas.tables.base import Parts
from screeline.schemas.tables.run import Labels
from screeline.tasks.stage import Outcome, stage


@stage("load", reads=True)
def load(spec: Spec, data: Any = None) -> Outcome[Source]:
    """Read the table. Its notices are handed on by `validate`, which a rerun also goes through."""
    return Outcome(inputs.read(data, spec.input))


@stage("validate")
def validate(source: Source, spec: Spec) -> Outcome[Dataset]:
    """Give the columns their roles, and check the table."""
    dataset = inputs.validate(source, spec.input)
    labels = _labels(dataset) if dataset.labels else Labels.empty()
    return Outcome(dataset, {Labels: labels}, dataset.notices, dataset.detected)


def _labels(dataset: Dataset) -> Parts:
    return lambda: (Labels.build(id=dataset.ids, label=name, value=value) for name, value in dataset.labels.items())
