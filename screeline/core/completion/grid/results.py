"""What the error grid finds."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from screeline.core.arrays import Floats, Indices, Mask


@dataclass(frozen=True)
class Trials:
    """One entry for each fit, in order of method, rank, fraction and repeat. NaN stands for no value."""

    method: NDArray[np.str_]
    rank: Floats
    penalty: Floats
    fraction: Floats
    repeat: Indices  # from 1
    mse: Floats
    correlation: Floats
    iterations: Floats
    converged: Floats  # 1 or 0; a blend has no one iteration that could fall short
    n_hidden: Indices
    n_rows: Indices
    n_features: Indices
    approximate: Mask
    difficulty: Floats  # where repeats were saved: how hard this mask is for column means, beside the average mask

    def cells(self) -> dict[str, NDArray[Any]]:
        """The means over the repeats, as the columns of `completion_grid`.

        Much of the luck of a mask is shared by all methods, so errors are divided by the difficulty where it is known.
        """
        keys = np.rec.fromarrays([self.method, np.nan_to_num(self.rank), self.fraction])
        first = np.flatnonzero(np.append(True, keys[1:] != keys[:-1]))
        count = np.diff(first, append=len(keys))
        difficulty = np.nan_to_num(self.difficulty, nan=1)
        total = np.add.reduceat(difficulty, first)
        mse = np.add.reduceat(self.mse / total.repeat(count), first)
        deviation = np.hypot.reduceat(np.abs(self.mse - mse.repeat(count) * difficulty), first)
        return {
            **{name: getattr(self, name)[first] for name in ("method", "rank", "fraction", "approximate")},
            **{name: np.maximum.reduceat(getattr(self, name), first) for name in ("n_rows", "n_features")},
            "mse": mse,
            "mse_se": deviation / total * np.sqrt(count / np.where(count > 1, count - 1, np.nan)),
            "converged_share": np.add.reduceat(self.converged, first) / count,
        }
