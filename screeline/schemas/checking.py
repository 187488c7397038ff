"""Pandera's checks, whatever some other program has set."""

from typing import Any

import polars as pl
from pandera.config import ValidationDepth, config_context


def validated(schema: Any, frame: pl.DataFrame, **options: Any) -> pl.DataFrame:
    """The frame, if it fits the schema. The environment, or a caller's own settings, could switch checks off."""
    with config_context(validation_enabled=True, validation_depth=ValidationDepth.SCHEMA_AND_DATA):
        schema.validate(frame, **options)
    return frame
