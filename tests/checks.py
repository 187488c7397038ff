"""Assertions about whole runs."""

import polars.selectors as cs
from polars.testing import assert_frame_equal

from screeline.schemas.tables import TABLES


def assert_finite(run):
    for name in TABLES:
        for column in run.table(name).select(cs.float()):
            assert column.is_finite().all(), f"{name}.{column.name}"


def assert_same_results(one, other):
    """Bit for bit, timings and run ids aside."""
    for name in TABLES.keys() - {"runs", "stage_timings"}:
        assert_frame_equal(one.table(name).drop("run_id"), other.table(name).drop("run_id"), check_exact=True)


def notices(run):
    return "\n".join(run.table("notices")["message"])
