"""Words that were fitted as numbers, and the way back."""

import numpy as np
import polars as pl

from screeline.inputs import Dataset
from screeline.schemas.tables.base import Tables
from screeline.schemas.tables.run import FeatureLevels


def level_table(dataset: Dataset) -> Tables:
    """`feature_levels`."""
    levels = [(name, word, score) for name, scale in dataset.scales.items() for word, score in scale]
    table = FeatureLevels.build(
        feature=[name for name, _, _ in levels],
        value=[str(word).lower() if isinstance(word, bool) else word for _, word, _ in levels],
        score=[float(score) for _, _, score in levels],
        is_boolean=[isinstance(word, bool) for _, word, _ in levels],
    )
    return {FeatureLevels: table}


def in_words(completed: pl.DataFrame, levels: pl.DataFrame) -> pl.DataFrame:
    """With each score, or fill between two scores, as the nearest word."""
    worded = []
    for (name,), own in levels.unique(["feature", "score"], keep="first", maintain_order=True).group_by("feature"):
        scores, words = completed[name], own["value"] == "true" if own["is_boolean"].all() else own["value"]
        nearest = np.abs(scores.fill_null(0).to_numpy()[:, None] - own["score"].to_numpy()).argmin(axis=1)
        worded.append(words.gather(pl.Series(nearest).set(scores.is_null(), None)).alias(name))
    return completed.with_columns(worded)
