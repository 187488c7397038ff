"""A spec with alternatives becomes one job for each combination."""

import math
from dataclasses import replace
from datetime import UTC, datetime
from itertools import product
from pathlib import Path
from typing import Any

from screeline import inputs
from screeline.errors import SpecError
from screeline.flows.execution import Job
from screeline.store import new_run_id

_MOST_MEMBERS = 1000


def members(job: Job) -> list[Job]:
    """The job itself if it has no sweep. Every member is checked before any runs."""
    sweep = job.spec.sweep
    if not sweep:
        return [job]
    if not 0 < (count := math.prod(map(len, sweep.values()))) <= _MOST_MEMBERS:
        raise SpecError(f"The sweep has {count:,} combinations; it needs from 1 to {_MOST_MEMBERS:,}.")
    if fixed := sweep.keys() & {"name", "sweep"}:
        raise SpecError(f"sweep: {fixed.pop()} cannot be swept.")
    experiment_id, specs = new_run_id(str(job.spec.name), datetime.now(UTC)), {}
    for values in product(*sweep.values()):
        choice = dict(zip(sweep, values, strict=True))
        name = ",".join([str(job.spec.name), *(f"{key}={_short(value)}" for key, value in choice.items())])
        specs[name] = job.spec.updated({**choice, "name": name, "sweep": {}})
    piped = job.data is None and job.spec.input.path == Path("-")  # standard input can be read only once
    data = inputs.read(None, job.spec.input) if piped else job.data
    return [replace(job, spec=spec, data=data, experiment_id=experiment_id) for spec in specs.values()]


def _short(value: Any) -> str:
    return "+".join(map(_short, value)) if isinstance(value, list | tuple) else str(value)
