"""How much to fit on a table. It follows from the shape and the gaps, so the cost is bounded without a clock."""

from dataclasses import dataclass

import numpy as np

from screeline.core.arrays import Floats, Indices
from screeline.core.completion.ensemble.tiers import BRIEF, COSTS, LIMITS, WITH_GAPS, WITHOUT_GAPS, Tier


@dataclass(frozen=True)
class FitPlan:
    """Which candidates are tried, and how hard."""

    rows: int  # in the sample that everything is fitted on
    most_folds: int
    fraction: float  # of the observed cells, held out in each fold
    gaussian: bool
    mixture_sizes: tuple[int, ...]
    mixture_rows: int  # 0 for no mixtures
    trial_members: int  # mixtures of each size, over all folds
    members: int  # mixtures in the final blend
    components: int  # the most that the final blend may have, since each is stored and has to visit every gap
    factors: bool  # beside the Gaussian; without one there is always a factor model
    factor_rank: int
    factor_iterations: int
    kriging: bool
    log_transform: bool
    low_rank: bool


@dataclass(frozen=True)
class _Shape:
    """What the plan depends on."""

    n: int
    p: int
    density: float  # the share of the cells that are observed
    rows_with_gaps: int
    visit: float  # the work for one component to visit one row
    tier: Tier

    @property
    def budget(self) -> float:
        return min(self.tier.budget + self.tier.budget_per_cell * self.n * self.p, self.tier.most_budget)


def plan_fits(x: Floats, *, brief: bool = False) -> FitPlan:
    """The plan for x (n × p)."""
    shape = _shape_of(x, BRIEF if brief else WITH_GAPS)
    n, p, tier = shape.n, shape.p, shape.tier
    gaussian, rows = _base_model(shape)
    components = _affordable_components(shape)
    sizes = _mixture_sizes(shape, components)
    sweep = COSTS.passes_per_component * sum(sizes) * shape.visit  # to fit one mixture of each size, for each row
    mixture_rows = _mixture_rows(shape, sweep) if gaussian else 0
    sweeps = shape.budget / (sweep * mixture_rows if mixture_rows else COSTS.gaussian_passes * shape.visit * n)

    cells = rows * p * shape.density
    folds = int(np.clip(sweeps / LIMITS.sweeps_per_fold, 1, tier.most_folds))
    most_held_out = max(LIMITS.most_held_out, LIMITS.least_held_out_per_column * p)
    most_members = min(tier.most_members, LIMITS.spare_members + LIMITS.members_per_column * p)

    kriging = tier.specialists and not gaussian and _suits_kriging(shape)
    long_and_dense = n >= LIMITS.long_rows_per_column * p and shape.density >= LIMITS.dense_share
    iterations = tier.factor_iterations[shape.density <= LIMITS.mostly_gaps]
    return FitPlan(
        rows=rows,
        most_folds=folds,
        fraction=min(LIMITS.fold_share, most_held_out / cells),
        gaussian=gaussian,
        mixture_sizes=sizes,
        mixture_rows=mixture_rows,
        trial_members=int(min(sweeps / LIMITS.sweeps_per_trial_member, tier.most_trial_members)),
        members=int(np.clip(2 * sweeps, LIMITS.least_members, most_members)),
        components=components,
        factors=tier.specialists and p >= LIMITS.factor_columns and not (long_and_dense and mixture_rows),
        factor_rank=_factor_rank(shape, rows, iterations, beside_kriging=kriging),
        factor_iterations=iterations,
        kriging=kriging,
        log_transform=tier.specialists or mixture_rows > 0,
        low_rank=tier.specialists and rows * p * min(rows, p) < LIMITS.low_rank_work,
    )


def _shape_of(x: Floats, with_gaps: Tier) -> _Shape:
    n, p = x.shape
    gaps = np.count_nonzero(np.isnan(x), axis=1)
    tier = with_gaps if gaps.any() else WITHOUT_GAPS
    return _Shape(n, p, 1 - float(gaps.mean()) / p, int(np.count_nonzero(gaps)), _visit(gaps, p), tier)


def _visit(gaps: Indices, p: int) -> float:
    """Half of the visits are made with a fold's cells hidden too."""
    hidden = gaps + LIMITS.fold_share / 2 * (p - gaps)
    conditioning = hidden * hidden * (COSTS.visit_per_gap_pair + hidden / COSTS.gap_triples_per_unit)
    return COSTS.visit + COSTS.visit_per_column * p + COSTS.visit_per_pair * p**2 + float(conditioning.mean())


def _base_model(shape: _Shape) -> tuple[bool, int]:
    """Whether the base is a Gaussian and not a factor model, and the rows to fit it on."""
    n, p, tier = shape.n, shape.p, shape.tier
    affordable = int(tier.gaussian_budgets * shape.budget / (COSTS.gaussian_passes * shape.visit))
    needed = LIMITS.gaussian_rows_per_column * p
    short = p >= 2 * n and p > LIMITS.short_columns
    if p <= LIMITS.gaussian_columns and affordable >= min(n, needed) and not short:
        return True, min(n, max(needed, min(affordable, tier.most_rows)))
    return False, min(n, max(int(shape.budget / COSTS.factor_fit_per_cell / p), tier.least_factor_rows))


def _affordable_components(shape: _Shape) -> int:
    budget = LIMITS.filling_budget + LIMITS.filling_budget_per_cell * shape.n * shape.p
    return int(min(shape.tier.stored_numbers / shape.p**2, budget / (shape.visit * max(shape.rows_with_gaps, 1))))


def _mixture_sizes(shape: _Shape, components: int) -> tuple[int, ...]:
    sizes = shape.tier.mixture_sizes
    long = shape.n >= max(LIMITS.fine_rows, LIMITS.fine_rows_per_column * shape.p)
    if shape.tier.specialists and long and shape.p <= LIMITS.fine_columns and components >= 2 * LIMITS.fine_size:
        return (*sizes[shape.n >= LIMITS.rows_to_drop_coarsest :], LIMITS.fine_size)
    return sizes


def _mixture_rows(shape: _Shape, sweep: float) -> int:
    """0 where the budget pays for too few rows to learn from."""
    rows = min(shape.n, LIMITS.mixture_rows, int(shape.budget / (shape.tier.least_sweeps * sweep)))
    needed = min(shape.n, max(LIMITS.least_mixture_sample, LIMITS.mixture_rows_per_column * shape.p))
    return rows if shape.p <= LIMITS.mixture_columns and rows >= needed and shape.n >= LIMITS.least_mixture_table else 0


def _suits_kriging(shape: _Shape) -> bool:
    least, most = LIMITS.kriging_rows
    absent = shape.n * (1 - shape.density * (1 - LIMITS.fold_share))  # from a column
    return least <= shape.n <= most and shape.p * absent**3 / COSTS.gap_triples_per_unit < shape.budget


def _factor_rank(shape: _Shape, rows: int, iterations: int, *, beside_kriging: bool) -> int:
    p, tier = shape.p, shape.tier
    budget = shape.budget * (LIMITS.factor_budgets_beside_kriging if beside_kriging else tier.factor_budgets)
    step = COSTS.factor_step_per_cell * rows * p + COSTS.factor_step_per_column * p
    affordable = np.sqrt(budget / iterations / step)
    useful = LIMITS.factors_per_root_column * np.sqrt(p)
    return max(2, int(min(affordable, useful, tier.most_factors, tier.most_loadings / p)))
