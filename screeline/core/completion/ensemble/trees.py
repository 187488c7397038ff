"""Boosted trees that correct the blend's fills of one input column, from the whole filled row.

LightGBM is slow to import, so that waits until trees are grown or used.
"""

from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import numpy as np

from screeline.core.arrays import Floats
from screeline.core.completion.ensemble.tiers import BOOSTING

# One thread for each model, and none of LightGBM's own choices by timing, so that results are the same everywhere.
_REPEATABLE = {"num_threads": 1, "deterministic": True, "force_col_wise": True, "verbosity": -1}


@dataclass(frozen=True)
class Trees:
    """The correction of a numeric column, or of the indicators of a text column. Rows are standardised and filled."""

    first: int  # of its fitted columns
    absent: Floats  # for each of them, the value that stands for 0
    present: Floats  # and for 1
    model: str  # in LightGBM's text format

    @property
    def columns(self) -> slice:
        return slice(self.first, self.first + len(self.absent))

    def correct(self, rows: Floats) -> Floats:
        """Better values for its columns (rows × columns), where those hold the blend's fills."""
        steps = _booster(self.model).predict(rows, raw_score=True, num_threads=1).reshape(len(rows), -1)
        scores = self._scores(rows) + steps
        if len(self.absent) > 1:
            scores = np.exp(scores - scores.max(axis=1, keepdims=True))
            scores /= scores.sum(axis=1, keepdims=True)
        corrected: Floats = self.absent + scores * (self.present - self.absent)
        return corrected

    def grown(self, training: tuple[Floats, Floats], checking: tuple[Floats, Floats]) -> "Trees":
        """Fit to some (rows, true values of the columns), for as long as that helps on some others."""
        import lightgbm

        def dataset(rows: Floats, truth: Floats, like: Any = None) -> Any:
            labels = truth[:, 0] if truth.shape[1] == 1 else (truth > self.absent).argmax(axis=1)
            return lightgbm.Dataset(rows, labels, init_score=self._scores(rows).ravel("F"), reference=like)

        classes = len(self.absent)
        settings = {
            "objective": "multiclass" if classes > 1 else "regression",
            "num_class": classes,
            "learning_rate": BOOSTING.learning_rate,
            "num_leaves": BOOSTING.leaves,
            "min_data_in_leaf": BOOSTING.leaf_rows,
            "lambda_l2": BOOSTING.ridge,
            "max_bin": BOOSTING.bins,
            "early_stopping_round": BOOSTING.text_patience if classes > 1 else BOOSTING.numeric_patience,
            **_REPEATABLE,
        }
        fitted = dataset(*training)
        booster = lightgbm.train(settings, fitted, BOOSTING.rounds, [dataset(*checking, fitted)])
        return Trees(self.first, self.absent, self.present, booster.model_to_string())

    def _scores(self, rows: Floats) -> Floats:
        """What the trees add to: the fill itself, or the logarithms of the categories' shares."""
        values: Floats = (rows[:, self.columns] - self.absent) / (self.present - self.absent)
        return values if len(self.absent) == 1 else np.log(values.clip(BOOSTING.least_share))


@lru_cache(maxsize=64)
def _booster(model: str) -> Any:
    import lightgbm

    return lightgbm.Booster(model_str=model)
