"""The tuned numbers that decide how much is fitted on a table. `plan.py` applies them.

Work is counted in units of roughly a nanosecond of one core.
"""

from dataclasses import dataclass, replace


@dataclass(frozen=True)
class Tier:
    """What one kind of table may spend on its model."""

    budget: float  # of work, for the mixtures
    budget_per_cell: float  # is added to it,
    most_budget: float  # up to this
    gaussian_budgets: float  # how many such budgets the Gaussian may spend
    factor_budgets: float  # and the factor model
    most_rows: int  # that the Gaussian is fitted on
    least_factor_rows: int  # that a factor model is fitted on, whatever they cost
    mixture_sizes: tuple[int, ...]
    least_sweeps: int  # mixtures of each size that the budget must pay for; it is the rows that give way
    most_folds: int
    most_trial_members: int  # mixtures of each size, over all folds
    most_members: int  # mixtures in the final blend
    stored_numbers: float  # in the covariances of the final blend
    most_factors: float
    most_loadings: float
    factor_iterations: tuple[int, int]  # on a dense table, and on one that is mostly gaps
    specialists: bool  # whether the candidates that suit only some tables are tried too


WITH_GAPS = Tier(
    budget=1.1e9,
    budget_per_cell=2500,
    most_budget=2.4e9,
    gaussian_budgets=3,
    factor_budgets=12,
    most_rows=12_000,
    least_factor_rows=1000,
    mixture_sizes=(3, 8, 20),
    least_sweeps=4,
    most_folds=4,
    most_trial_members=3,
    most_members=32,
    stored_numbers=6e5,
    most_factors=40,
    most_loadings=float("inf"),
    factor_iterations=(4, 10),
    specialists=True,
)
# The error grid's `auto`, whose squared error is a few percent higher for a third of the work.
BRIEF = replace(
    WITH_GAPS,
    budget=1.5e8,
    budget_per_cell=300,
    most_budget=4.5e8,
    factor_budgets=4,
    most_rows=2000,
    least_sweeps=2,
    most_folds=1,
    most_trial_members=1,
    most_members=4,
    stored_numbers=1e5,
)
# Only rows that come later can need this model, so it must cost next to nothing.
WITHOUT_GAPS = Tier(
    budget=4e7,
    budget_per_cell=0,
    most_budget=4e7,
    gaussian_budgets=7,
    factor_budgets=2,
    most_rows=2000,
    least_factor_rows=32,
    mixture_sizes=(8,),
    least_sweeps=8,
    most_folds=1,
    most_trial_members=1,
    most_members=4,
    stored_numbers=4e4,
    most_factors=float("inf"),
    most_loadings=6e4,
    factor_iterations=(1, 1),
    specialists=False,
)


@dataclass(frozen=True)
class Limits:
    """The shapes on which each candidate pays, and the sizes of the held-out sets. They hold in every tier."""

    fold_share: float = 0.125  # of the observed cells
    most_held_out: int = 30_000  # cells in a fold,
    least_held_out_per_column: int = 4  # unless a wide table needs more
    sweeps_per_fold: int = 4
    sweeps_per_trial_member: int = 5

    gaussian_columns: int = 300
    gaussian_rows_per_column: int = 3
    short_columns: int = 40  # above which a table with twice as many columns as rows gets no Gaussian

    mixture_columns: int = 128
    mixture_rows: int = 10_000
    least_mixture_table: int = 12  # rows
    least_mixture_sample: int = 100  # rows,
    mixture_rows_per_column: int = 5  # or this many for each column
    least_members: int = 4
    members_per_column: int = 3  # with few columns, random starts soon repeat each other
    spare_members: int = 6
    filling_budget: float = 6e8  # for the final blend to visit every gap,
    filling_budget_per_cell: float = 200  # with this added

    fine_size: int = 50  # components of the mixture that fits families of near repeats
    fine_rows: int = 400
    fine_rows_per_column: int = 40
    fine_columns: int = 16
    rows_to_drop_coarsest: int = 2500  # with so many rows, the smallest mixture never wins

    factor_columns: int = 20  # from which a factor model is tried beside the Gaussian,
    long_rows_per_column: int = 15  # unless the table is this long
    dense_share: float = 0.6  # and has this share of its cells
    mostly_gaps: float = 0.5
    factors_per_root_column: float = 2.5
    factor_budgets_beside_kriging: float = 2  # kriging keeps every component, and needs only a start

    kriging_rows: tuple[int, int] = (4, 200)
    low_rank_work: float = 4e6  # rows × columns × the shorter of them


@dataclass(frozen=True)
class Costs:
    """Measured work of the fits' steps."""

    visit: float = 40  # of one component to one row, and then:
    visit_per_column: float = 2
    visit_per_pair: float = 0.06  # of columns
    visit_per_gap_pair: float = 3
    gap_triples_per_unit: float = 5  # in a Cholesky factorisation
    gaussian_passes: int = 100  # over the rows: every ridge on a fold, and the final fit
    passes_per_component: int = 6  # of a mixture
    factor_fit_per_cell: float = 400
    factor_step_per_cell: float = 2  # for each pair of factors
    factor_step_per_column: float = 800


@dataclass(frozen=True)
class Holding:
    """How cells are held out."""

    enough_scattered: int = 500  # cells, at which no further fold is added
    enough_together: int = 2000  # errors within one row go together, so each cell says less
    receiver_share: float = 0.2  # of the rows, which take another's gaps in a fold
    most_chance: float = 0.4  # of any cell or row, so that some like it are always left to learn from
    least_own: int = 12  # cells in the table's own patterns, with fewer than which cells are drawn at random
    least_per_column: int = 10  # held-out cells, below which a column is topped up,
    least_column_share: float = 0.02  # unless that is over this share of its cells
    top_up_rows: float = 0.3  # the least share of the rows that are open to it: those that have lost fewest cells


@dataclass(frozen=True)
class Boosting:
    """Which columns get trees, and how those grow."""

    least_rows: int = 800  # with fewer, trees find nothing that the blend has not
    least_checked: int = 40  # held-out cells
    text_rows: int = 20_000  # the most that are learned from
    numeric_rows: int = 6000  # the blend has less to gain there
    most_columns: int = 16
    most_work: float = 2.5e7  # rows × fitted columns × categories, over all the columns,
    filling_work: int = 4  # where filling the rows counts as this many more categories
    most_visits: float = 4e6  # gaps × categories, each of which passes through every round's tree
    rounds: int = 60
    text_patience: int = 25  # rounds; trees can be slow to find a pure interaction
    numeric_patience: int = 6
    learning_rate: float = 0.15
    leaves: int = 24
    leaf_rows: int = 20
    ridge: float = 5.0
    bins: int = 255
    least_share: float = 0.03  # the blend's shares can be 0 or negative, and have no logarithm
    clear_gain: float = 1.0  # standard errors by which trees must beat the blend
    least_error_share: float = 0.25  # of the blend's squared error that standard errors take to be left


LIMITS = Limits()
BOOSTING = Boosting()
HOLDING = Holding()
COSTS = Costs()
