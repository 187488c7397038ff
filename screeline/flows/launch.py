"""Where a job runs: in this process alone, or tracked by Prefect, which is imported only then."""

import os
import sys
import tomllib
from importlib import import_module
from pathlib import Path
from typing import Any

from screeline.flows.batch import run_all
from screeline.flows.execution import Finished, Job
from screeline.flows.forks import refuse_if_forked
from screeline.flows.watcher import Watcher

_SETTING = "PREFECT_API_URL"


def launch(job: Job, watcher: Watcher, *, prefect: bool | None = None, dask: Any = None) -> list[Finished]:
    """Make the job's run, or each run of its sweep. Unless `prefect` says, it is tracked if a server is configured."""
    refuse_if_forked()
    if prefect or (prefect is None and _server_is_configured()):
        import_module("screeline.flows.prefect")  # first, since it shields the caller from what importing Prefect does
        from screeline.flows.tracked import track

        return track(job, watcher, dask)
    return run_all(job, watcher, dask)


def _server_is_configured() -> bool:
    """In the environment or the active profile; or in any way that Prefect knows, if the caller has imported it."""
    if settings := sys.modules.get("prefect.settings"):
        return bool(settings.get_current_settings().api.url)
    if _SETTING in os.environ:
        return bool(os.environ[_SETTING])
    home = Path(os.environ.get("PREFECT_HOME") or "~/.prefect")
    try:
        path = Path(os.environ.get("PREFECT_PROFILES_PATH") or home / "profiles.toml").expanduser()
        profiles = tomllib.loads(path.read_text(encoding="utf-8"))
        return bool(profiles["profiles"][os.environ.get("PREFECT_PROFILE") or profiles["active"]][_SETTING])
    except (OSError, RuntimeError, ValueError, KeyError, TypeError):  # no profile, or none that Prefect would take
        return False
