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
    if fixed := sweep.keys() & {"name", "sweep", "publish.to"}:
        raise SpecError(f"sweep: {fixed.pop()} cannot be swept.")
    if job.spec.publish.to:
        raise SpecError(
            "The runs of a sweep would overwrite each other in publish.table. Export the one that you choose."
        )
    experiment_id, specs = new_run_id(str(job.spec.name), datetime.now(UTC)), {}
    for values in product(*sweep.values()):
        choice = dict(zip(sweep, values, strict=True))
        name = ",".join(
            [str(job.spec.name), *(f"{key}={_label(key, value, sweep[key])}" for key, value in choice.items())]
        )
        specs[name] = job.spec.updated({**choice, "name": name, "sweep": {}})
    jobs = [replace(job, spec=spec, experiment_id=experiment_id) for spec in specs.values()]
    if job.data is not None or job.spec.input.path != Path("-"):
        return jobs
    # Standard input can be read only once, and each member then drops the columns that it excludes.
    widest = job.spec.updated({"input.exclude": ()}) if "input.exclude" in sweep else job.spec
    piped = inputs.read(None, widest.input)
    return [replace(member, data=piped.without(member.spec.input.exclude)) for member in jobs]


def _label(key: str, value: Any, alternatives: list[Any]) -> str:
    """A name is shown everywhere, so it holds neither a query nor more of a path than tells the members apart."""
    if key == "input.query":
        return str(alternatives.index(value) + 1)
    if key in ("input.path", "input.labels_file") and value:
        shared = set.intersection(*(set(Path(path).parents) for path in alternatives if path))
        nearest = next((folder for folder in Path(value).parents if folder in shared), None)
        return Path(value).relative_to(nearest).as_posix() if nearest else Path(value).name
    return _short(value)


def _short(value: Any) -> str:
    return "+".join(map(_short, value)) if isinstance(value, list | tuple) else str(value)
