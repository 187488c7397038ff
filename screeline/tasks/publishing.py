"""The stage that writes a finished run's rows to the database that the spec names."""

import shlex

from screeline.errors import ScreelineError, SpecError
from screeline.model.augmenting import for_a_database
from screeline.model.stored import StoredRun
from screeline.schemas.spec.publish import PublishSpec
from screeline.schemas.urls import without_password
from screeline.tasks.stage import Outcome, stage


def check_destination(settings: PublishSpec) -> None:
    """Refuse now, and not after the analysis, what could never be published to."""
    if (settings.to is None) != (settings.table is None):
        raise SpecError("publish needs both publish.to, the database, and publish.table.")
    if settings.to and settings.table:
        from screeline.store.destinations import destination

        destination(settings.to, settings.table)


@stage("publish")
def publish(run: StoredRun, settings: PublishSpec) -> Outcome[None]:
    """A run with no published clustering would wipe out the clusters that readers rely on, and is refused."""
    from screeline.store.destinations import export_rows

    assert settings.to
    assert settings.table
    try:
        if run.clusterings and not run.published:
            raise SpecError(f"Nothing was written to {settings.table}: {run.why_unpublished}")
        export_rows(for_a_database(run, run.published), settings.to, settings.table)
    except ScreelineError as fault:
        if not run.tables.folder:
            raise
        flags = [
            "--to",
            without_password(settings.to),
            "--table",
            settings.table,
            "--out",
            str(run.tables.folder.parents[1]),
        ]
        again = shlex.join(["screeline", "export", run.tables.run_id, *flags])
        raise type(fault)(f"{fault}\nThe run is stored. To publish it: {again}") from None
    return Outcome(None)
