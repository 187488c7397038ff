"""The part of the error grid that is put into words."""

from dataclasses import dataclass
from typing import Any, Self

import polars as pl

from screeline.core.completion.grid.size import SIZES

Cell = dict[str, Any]  # a row of `completion_grid`

_NOISY = 0.15  # a standard error, as a share of its cell
_ENOUGH_CELLS = 500  # hidden by a mask; with fewer, any table varies


@dataclass(frozen=True)
class Quoted:
    """Each method at its best rank, all at one fraction: the nearest to that at which a run tries `auto`."""

    fraction: float
    best: dict[str, Cell]  # by method, the least error first
    at_last_rank: bool  # whether the best cell that has a rank has the last of several, and higher ones are possible

    @classmethod
    def of(cls, grid: pl.DataFrame) -> Self:
        """From a `completion_grid` that has rows."""
        with_auto = grid.filter(method="auto")["fraction"]
        fractions = sorted(set(with_auto if len(with_auto) else grid["fraction"]))
        fraction = min(fractions, key=lambda fraction: abs(fraction - SIZES.auto_fraction))
        cells = grid.filter(fraction=fraction).sort("mse", "rank", "method")
        best = {cell["method"]: cell for cell in cells.unique("method", keep="first", maintain_order=True).to_dicts()}
        ranks, top = cells["rank"].drop_nulls(), next((cell for cell in best.values() if cell["rank"]), None)
        room = top is not None and top["rank"] + 1 < min(top["n_rows"], top["n_features"])
        return cls(fraction, best, bool(room and ranks.n_unique() > 1 and ranks[0] == ranks.max()))

    @property
    def noisy(self) -> Cell | None:
        """The best cell that has a rank, if it varies much between masks."""
        top = next((cell for cell in self.best.values() if cell["rank"]), None)
        if top is None or self.fraction * top["n_rows"] * top["n_features"] < _ENOUGH_CELLS:
            return None
        return top if (top["mse_se"] or 0) > _NOISY * top["mse"] else None
