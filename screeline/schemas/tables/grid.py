"""The error grid: how well each method recovers cells that were hidden from it."""

import polars as pl

from screeline.schemas.tables.base import Table, column

_METHOD = "The completion method."
_RANK = "Components kept (M); null where the method has no rank."
_FRACTION = "The share of the observed cells that was to be hidden."
_PATTERN = "How the hidden cells were chosen: random, column, value, blocks or own."
_ROWS = "Rows that the grid worked on."
_FEATURES = "Fitted columns that the grid worked on."
_APPROXIMATE = "Whether those are a sample of the table."


class CompletionTrials(Table, key=["method", "rank", "fraction", "repeat"]):
    """One fit of the error grid: a method at one rank, under one mask."""

    method: str = column(_METHOD)
    rank: pl.Int32 = column(_RANK, ge=1, nullable=True)
    penalty: float = column("λ for soft, the ridge coefficient for regularized; else null.", ge=0, nullable=True)
    fraction: float = column(_FRACTION, gt=0, lt=1)
    repeat: pl.Int32 = column("The mask. Those of one repeat are nested across fractions.", ge=1)
    mse: float = column("Mean squared error on the hidden cells, in the scaled units of the whole table.", ge=0)
    correlation: float = column(
        "Of filled with true values, in those units; null where either is constant.", ge=-1, le=1, nullable=True
    )
    iterations: pl.Int32 = column("Iterations of the fit; null for auto and mixture.", ge=0, nullable=True)
    converged: bool = column("Whether the fit met its tolerance before its limit of iterations.", nullable=True)
    n_hidden: int = column("Cells hidden. No row or column is emptied, which can leave fewer than asked for.", ge=1)
    pattern: str = column(_PATTERN)
    n_rows: int = column(_ROWS, ge=1)
    n_features: int = column(_FEATURES, ge=1)
    approximate: bool = column(_APPROXIMATE)
    difficulty: float = column(
        "Where a large table got fewer repeats: the error of column means under this mask, over that under all ten.",
        gt=0,
        nullable=True,
    )


class CompletionGrid(Table, key=["method", "rank", "fraction"]):
    """Error on hidden cells for each method, rank and missing fraction, averaged over the repeats."""

    method: str = column(_METHOD)
    rank: pl.Int32 = column(_RANK, ge=1, nullable=True)
    fraction: float = column(_FRACTION, gt=0, lt=1)
    mse: float = column(
        "Mean squared error in scaled units: the mean of the repeats, over their mean difficulty if they have one.",
        ge=0,
    )
    mse_se: float = column("Standard error of that mean; null with one repeat.", ge=0, nullable=True)
    converged_share: float = column(
        "The share of the repeats that converged; null for auto and mixture.", ge=0, le=1, nullable=True
    )
    pattern: str = column(_PATTERN)
    n_rows: int = column(_ROWS, ge=1)
    n_features: int = column(_FEATURES, ge=1)
    approximate: bool = column(_APPROXIMATE)
