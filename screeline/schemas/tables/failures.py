"""The table of runs that did not finish. It belongs to the store, not to any run, so it is not in `TABLES`."""

from datetime import datetime

from screeline.schemas.tables.base import Table, column


class FailedRuns(Table):
    """One row for each run that failed. Such a run is in no other table."""

    name: str = column("The name that the runs of one series share.")
    started_at: datetime = column("When the run started, in UTC.")
    message: str = column("Why it failed.")
    spec: str = column("The spec, as JSON.", nullable=True)
