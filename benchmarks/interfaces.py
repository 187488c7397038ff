"""Every way in, as a whole process, on small and large tables. These rows have no peer: they show the worst gap."""

import shutil
import tempfile
from functools import partial
from pathlib import Path

from prefect.settings import get_current_settings

from benchmarks import data
from benchmarks.harness import Case
from benchmarks.processes import PENGUINS, command, peak, python, run, save
from screeline.flows.prefect.server import prefect_server
from screeline.flows.watcher import Watcher

REAL = {
    "diamonds": ("ggplot2", "diamonds"),
    "ames": ("modeldata", "ames"),
    "weather": ("nycflights13", "weather"),
    "bfi": ("psych", "bfi"),
}


def tables(folder, quick):
    yield Path(shutil.copy(PENGUINS, folder))
    if quick:
        return
    yield Path(shutil.copy(data.islp_file("Caravan.csv"), folder))
    for name, source in REAL.items():
        data.r_table(*source).to_csv(folder / f"{name}.csv", index=False)
        yield folder / f"{name}.csv"
    yield save(folder, "wide", data.low_rank(64, 20_000))
    yield save(folder, "tall", data.blobs(1_000_000), 0.05)


def cases(quick):
    with tempfile.TemporaryDirectory() as folder, prefect_server(Watcher(), temporary=True):
        server = get_current_settings().api.url
        for path in tables(Path(folder), quick):
            name, out = path.stem, ("--out", path.with_suffix(""))
            works = {
                "analyze": partial(python, "-c", f"import screeline; screeline.analyze({str(path)!r})"),
                "run on a Prefect server": partial(run, path, PREFECT_API_URL=server),
                "run": partial(run, path),
                "sql": partial(command, "sql", "select k, count(*) from assignments group by k", *out),
                "apply": partial(command, "apply", name, path, "--to", path.with_suffix(".new.csv"), *out),
                "compare": partial(command, "compare", name, name, *out),
                "rerun": partial(command, "rerun", name, *out),
                "report": partial(command, "report", *out),
            }
            for title, work in works.items():
                yield Case(f"{title}, {name}", work, {}, peak, rounds=1, warm_up=False)
