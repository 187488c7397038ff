"""The cells that make each outlier odd, in the user's units."""

import numpy as np
import polars as pl

from screeline.core.arrays import Indices
from screeline.core.pca.outliers import Region
from screeline.core.pca.reasons import reasons
from screeline.core.runtime.threads import blocks, map_threads, one_blas_thread
from screeline.inputs.dataset import Dataset
from screeline.model.points import Coordinates
from screeline.model.transform import Matrix
from screeline.schemas.tables.base import Tables
from screeline.schemas.tables.components import OutlierReasons

_CELLS_A_BLOCK = 1 << 18


@one_blas_thread()
def outlier_reasons(dataset: Dataset, points: Coordinates) -> Tables:
    """The table `outlier_reasons`."""
    if not (points.components and points.projection and points.projection.outliers.any()):
        return {}
    matrix, region = points.filled.matrix, points.components.region
    outliers = np.flatnonzero(points.projection.outliers)
    in_dataset = np.flatnonzero(dataset.included)[outliers]
    parts = blocks(len(outliers), max(1, _CELLS_A_BLOCK // matrix.values.shape[1]))
    found = map_threads(lambda part: _explained(dataset, in_dataset[part], matrix, outliers[part], region), parts)
    return {OutlierReasons: OutlierReasons.build(**pl.concat(found).to_dict())}


def _explained(dataset: Dataset, in_dataset: Indices, matrix: Matrix, rows: Indices, region: Region) -> pl.DataFrame:
    transform, found = matrix.transform, reasons(region, matrix.values[rows])
    columns, numeric = found.columns, found.columns < len(dataset.numeric)
    # A number comes from the input, since undoing the scaling would not give it back exactly. An indicator is 0 or 1.
    values = (matrix.values[rows[found.rows], columns] > 0).astype(float)
    values[numeric] = dataset.values[in_dataset[found.rows[numeric]], columns[numeric]]
    with np.errstate(over="ignore"):
        expected = transform.to_user_units(found.expected, columns)
    expected = expected.clip(transform.lowest[columns], transform.highest[columns])
    if matrix.sizes is not None:
        expected[numeric] *= matrix.sizes[rows[found.rows[numeric]]]
    return pl.DataFrame(
        {
            "id": matrix.ids.gather(rows[found.rows]),
            "feature": transform.features.gather(columns),
            "value": values,
            "expected": expected,
            "share": found.shares,
        }
    )
