"""How the components meet the user's labels."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import polars as pl

from screeline.core.arrays import Floats, Mask
from screeline.core.pca.supplementary import categories, correlations
from screeline.core.runtime.threads import one_blas_thread
from screeline.inputs.dataset import Dataset
from screeline.model.description.labels import numeric_label
from screeline.model.points import Coordinates
from screeline.schemas.tables.base import Content, Table, Tables, in_parts, parts_of
from screeline.schemas.tables.components import PcaLabels, PcaRotatedLabels

_MOST_VALUES = 1_000  # a label with more names rows, not groups of them


@one_blas_thread()
def component_label_tables(dataset: Dataset, points: Coordinates) -> Tables:
    """`pca_labels` and, with a rotation, `pca_rotated_labels`."""
    if not (dataset.labels and points.components and points.projection):
        return {}
    labels = {name: values.filter(dataset.included) for name, values in dataset.labels.items()}
    scores = points.projection.scores
    tables: dict[type[Table], Content] = {PcaLabels: _table(PcaLabels, labels, scores)}
    if rotation := points.components.rotation:
        tables[PcaRotatedLabels] = _table(PcaRotatedLabels, labels, rotation.scores(scores))
    return tables


def _table(table: type[Table], labels: dict[str, pl.Series], scores: Floats) -> pl.DataFrame:
    return pl.concat([table.empty(), *parts_of(in_parts(table, lambda: _pieces(labels, scores)))])


def _pieces(labels: dict[str, pl.Series], scores: Floats) -> Iterator[dict[str, Any]]:
    """Each label over the rows that have it."""
    numbers = np.arange(1, scores.shape[1] + 1)
    for name, label in labels.items():
        if (amounts := numeric_label(label)) is not None:
            if np.count_nonzero(known := np.isfinite(amounts)) > 1:
                found = correlations(_rows(scores, known), amounts[known])
                yield {
                    "component": numbers,
                    "label": name,
                    "correlation": found,
                    "strength": np.abs(found),
                    "n_rows": known.sum(),
                }
        elif 1 < len(values := label.drop_nulls().unique()) <= _MOST_VALUES:
            values = values.sort()
            codes = label.drop_nulls().cast(pl.Enum(values)).to_physical().to_numpy().astype(np.int64)
            groups = categories(_rows(scores, label.is_not_null().to_numpy()), codes)
            yield {
                "component": numbers.repeat(len(values)),
                "label": name,
                "value": pl.concat([values] * len(numbers)),
                "correlation": groups.correlations.ravel(),
                "mean_score": groups.means.ravel(),
                "strength": groups.ratios.repeat(len(values)),
                "n_rows": np.tile(groups.sizes, len(numbers)),
            }


def _rows(scores: Floats, known: Mask) -> Floats:
    return scores if known.all() else scores[known]
