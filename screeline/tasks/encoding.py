"""Rows in the user's units, and how they become fitted columns: in a run, and later from what it stored."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from screeline.core.arrays import Floats, Mask
from screeline.errors import InputError
from screeline.inputs.dataset import Dataset
from screeline.schemas.notice import Notice
from screeline.tasks.matrix import Encoding


@dataclass(frozen=True)
class Rows:
    """The features of some rows, in the user's units."""

    ids: pl.Series
    values: Floats  # the numeric features, in the encoding's order
    texts: dict[str, pl.Series]


def included_rows(dataset: Dataset) -> Rows:
    """The rows that have any feature."""
    keep = dataset.included
    texts = {name: column.filter(keep) for name, column in dataset.categorical.items()}
    return Rows(dataset.ids.filter(keep), dataset.values if keep.all() else dataset.values[keep], texts)


def encode(rows: Rows, encoding: Encoding) -> tuple[Floats, list[Notice]]:
    """The rows as they are fitted. A category that the encoding does not know is a gap."""
    columns = [take_logs(rows.values, encoding.logged[: rows.values.shape[1]], encoding.features, rows.ids)]
    notices = []
    for name in encoding.text_features:
        known, texts = encoding.categories.filter(encoding.sources == name), rows.texts[name]
        codes = texts.replace_strict(known, range(len(known)), default=None, return_dtype=pl.Float64)
        if len(unseen := texts.filter(codes.is_null()).drop_nulls().unique(maintain_order=True)):
            message = f'"{name}" has {len(unseen)} categories that were not fitted, such as "{unseen[0]}".'
            notices.append(Notice("unseen_category", f"{message} They are taken as gaps."))
        code = codes.to_numpy()[:, None]
        columns.append(np.where(np.isnan(code), np.nan, code == np.arange(len(known))))
    values = np.subtract(np.hstack(columns) if len(columns) > 1 else columns[0], encoding.center, order="C")
    values /= encoding.scale
    return values, notices


def take_logs(raw: Floats, logged: Mask, names: pl.Series, ids: pl.Series) -> Floats:
    """log(1 + x) of the logged columns. With none, `raw` itself."""
    if not logged.any():
        return raw
    if len(impossible := np.argwhere((raw <= -1) & logged)):
        row, column = map(int, impossible[0])
        raise InputError(
            f'Row {ids[row]}, column "{names[column]}": log(1 + x) needs values above −1, not {raw[row, column]:g}. '
            "Correct the cell, or take the column out of log."
        )
    return np.log1p(raw, out=raw.copy(), where=logged)
