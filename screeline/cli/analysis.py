"""The commands that start from a table: `run` and `init`."""

from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from screeline.cli.output import print_text
from screeline.cli.query import Out

FileAndFlags = Annotated[
    str,
    Parameter(
        name="FILE [--KEY VALUE]",
        allow_leading_hyphen=True,
        help="A table, a YAML spec, or - for standard input; then any keys of the spec, such as --kmeans.k 2-6.",
    ),
]
Dask = Annotated[str | None, Parameter(help="Send the heavy work to the Dask scheduler at this address.")]


def run(
    *arguments: FileAndFlags,
    out: Out = Path("results"),
    prefect: Annotated[bool | None, Parameter(negative="--no-prefect")] = None,
    dask: Dask = None,
) -> None:
    """Analyse a table, store the results, and print a summary.

    `screeline keys` lists the keys of the spec.

    Parameters
    ----------
    prefect
        Track the run in Prefect even if no server is configured, on a temporary one. --no-prefect ignores a
        server that is configured.
    """
    from screeline.cli.flags import parse
    from screeline.schemas.spec.sources import named_after, spec_for

    file, overrides = parse(arguments)
    spec, _ = spec_for(file, overrides)  # a fault here should not wait for the imports below

    from screeline.cli.progress import watching
    from screeline.cli.summary import print_experiment, print_summary
    from screeline.flows.execution import Job
    from screeline.flows.launch import launch

    job = Job(spec, out, named_after=named_after(file, overrides, spec))
    with watching() as watcher:
        runs = [finished.run.tables for finished in launch(job, watcher, prefect=prefect, dask=dask)]
    if spec.sweep:
        print_experiment(runs, out)
    else:
        print_summary(runs[0], out)


def init(*arguments: FileAndFlags) -> None:
    """Print a spec that pins all that was detected in a table, so that later files must agree with it."""
    import yaml

    from screeline import inputs
    from screeline.cli.flags import parse
    from screeline.schemas.spec.sources import spec_for

    spec, _ = spec_for(*parse(arguments))
    source = inputs.read(None, spec.input)
    pinned = spec.updated({"input": inputs.pinned(source, inputs.validate(source, spec.input), spec.input)})
    # The path stays absolute: a relative one would depend on where the spec is saved.
    print_text(
        yaml.safe_dump(pinned.requested(), sort_keys=False, allow_unicode=True, default_flow_style=None).rstrip()
    )


def keys() -> None:
    """List the keys of the spec, which are also the flags of `run`, as a Markdown table."""
    from screeline.cli.flags import described

    print_text(described())
