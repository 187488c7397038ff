"""Assertions about whole runs."""

import polars.selectors as cs
from polars.testing import assert_frame_equal

from screeline.schemas.tables import TABLES

# Columns that may hold null for some rows, but not for all.
_FIGURES = {
    "features": ["mean", "sd", "center", "scale"],
    "pca_variance": ["null_variance"],
    "pca_loadings": ["correlation", "cos2"],
    "pca_scores": ["cos2", "contribution"],
    "clusterings": ["wcss"],
}
_RESAMPLED = {
    "pca_variance": ["pve_low", "pve_high", "stability"],
    "pca_loadings": ["loading_low", "loading_high"],
    "clusterings": ["stability"],
    "clusters": ["jaccard"],
    "row_stability": ["stability"],
}
_COMPARED = {"clusterings": ["silhouette", "davies_bouldin"], "clusters": ["silhouette"]}


def assert_finite(run):
    """Tables store NaN as null, so a figure that went wrong everywhere shows as a column of nulls."""
    for name in TABLES:
        for column in run.table(name).select(cs.float()):
            assert column.is_finite().all(), f"{name}.{column.name}"
    has_pairs = run.table("clusterings")["k"].is_between(1, run.table("runs")["n_rows"].item(), "none").any()
    required = [_FIGURES, *[_RESAMPLED] * ("stability" in run.spec.stages), *[_COMPARED] * has_pairs]
    for name, columns in (item for some in required for item in some.items()):
        if name == "features" and run.table("fitted_columns")["category"].is_not_null().all():
            continue
        for column in run.table(name).select(columns):
            assert column.is_empty() or column.is_not_null().any(), f"{name}.{column.name} is all null"
    cells = run.table("imputed_cells")
    assert (cells["value"].is_not_null() | cells["share"].is_not_null()).all()


def assert_same_results(one, other):
    """Bit for bit, timings and run ids aside."""
    for name in TABLES.keys() - {"runs", "stage_timings"}:
        assert_frame_equal(one.table(name).drop("run_id"), other.table(name).drop("run_id"), check_exact=True)


def notices(run):
    return "\n".join(run.table("notices")["message"])
