"""What a user should know about the fills."""

from collections.abc import Iterator

import numpy as np

from screeline.core.arrays import Indices
from screeline.core.completion.ensemble.learn import Learned
from screeline.core.completion.lowrank.fitting import LOW_RANK_METHODS
from screeline.core.completion.own_gaps import never_together
from screeline.model.transform import Matrix
from screeline.schemas.notice import Notice
from screeline.schemas.spec.completion import ImputeSpec

_USED_BY = {
    "rank": (*LOW_RANK_METHODS, "auto"),
    "penalty": ("soft", "regularized"),
    "max_iter": tuple(LOW_RANK_METHODS),
    "tol": tuple(LOW_RANK_METHODS),
}
_MOST_COLUMNS_COMPARED = 1000  # those with the most gaps; the work grows with the square


def fill_notices(learned: Learned, matrix: Matrix, impute: ImputeSpec) -> Iterator[Notice]:
    """Settings with no effect, fills that did not settle, and gaps that the table cannot inform."""
    for key, methods in _USED_BY.items():
        if getattr(impute, key) is not None and impute.method not in methods:
            message = f"impute.{key} has no effect on the method {impute.method}; it is for {', '.join(methods)}."
            yield Notice("impute_setting_unused", message)
    if not learned.gaps.any():
        return
    if learned.low_rank and not learned.low_rank.converged:
        message = (
            f"The {impute.method} fills were still changing after {learned.low_rank.iterations:,} iterations. "
            "Lower impute.rank, raise impute.max_iter, or use the method auto."
        )
        yield Notice("fills_not_converged", message)
    yield from _never_together(matrix, learned.gaps)


def _never_together(matrix: Matrix, gaps: Indices) -> Iterator[Notice]:
    firsts = np.unique(matrix.transform.groups, return_index=True)[1]
    gaps = gaps[firsts]
    suspects = np.argsort(-gaps, kind="stable")[:_MOST_COLUMNS_COMPARED]
    suspects = suspects[gaps[suspects] + gaps.max() >= len(matrix.values)]  # otherwise some row must have both
    if len(pairs := never_together(matrix.values, np.sort(firsts[suspects]))):
        one, other = matrix.transform.sources.gather(pairs[0])
        more = f", and neither are {len(pairs) - 1:,} other pairs of columns" if len(pairs) > 1 else ""
        message = (
            f'"{one}" and "{other}" are never observed together{more}. How they relate is inferred from the other '
            "columns and cannot be checked, so do not trust components or clusters that depend on it."
        )
        yield Notice("never_observed_together", message)
