"""The tuned numbers that decide which clustering is best, and whether there are clusters at all."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Weights:
    """Of the terms of the score."""

    detail: float  # the entropy of the sizes, as far as the weakest border is real
    pieces: float  # that entropy whatever the borders, so that a cut with nothing behind it costs
    apart: float  # the share of the rows in clusters that stand well apart
    fit: float  # how near its Gaussians come to the best fit that any clustering gives
    excused: float  # that fit again, as far as every cluster lies behind a gap and need not be Gaussian
    cut: float  # how much cheaper the cuts between its clusters are than any within them
    balance: float  # how alike its sizes are
    coarse: float  # how surely it joins clusters that a finer one, with deep borders and the best fit, tells apart


@dataclass(frozen=True)
class Policy:
    """The numbers of the rule."""

    # Refitted by `python -m benchmarks.calibration`.
    weights: Weights = Weights(
        detail=5.6, pieces=-1.9, apart=7.0, fit=2.8, excused=-1.2, cut=3.5, balance=21.4, coarse=-3.7
    )
    gate: float = 1.5  # the separation that a table with no clusters seldom reaches at every border
    margin: float = 2.9  # a score this much higher is clearly better, and more than a few changed rows give

    # Where each measure goes from no evidence to all that it can give.
    border_z: tuple[float, float] = (1.0, 3.0)
    border_distance: tuple[float, float] = (3.0, 6.0)  # standard deviations
    gap_share: tuple[float, float] = (0.5, 0.9)  # of a cluster's rows, above the saddle that leads out of it
    deep_border: tuple[float, float] = (2.0, 4.0)  # separation
    better_fit: tuple[float, float] = (0.0, 20.0)  # log likelihood
    fit_scale: float = 5.0  # the loss in log likelihood that starts to matter
    cut_scale: float = 1.5  # the log of the ratio of costs beyond which little more is learned
    flaw: float = 30.0  # what a clustering that cannot be used loses, which puts it under those that can

    # The separation of a border.
    trusted_rows: int = 150  # a distance trusts the clusters' shapes, so more rows add nothing to it
    dip_weight: float = 0.5  # the best of many windows shows some dip by chance
    gap_weight: float = 3.5  # a gap that nearly half of the rows lie behind passes the gate

    # What counts as a cluster.
    least_share: float = 0.02
    least_rows: tuple[int, int] = (5, 20)  # the bounds of that share
    least_outside: float = 0.025  # the share of the rows outside the largest cluster

    # The view in which clusters are sought and measured.
    skewed: float = 0.8  # the skewness over which a column is logged
    untrusted_tail: float = 0.015  # the share of the highest values that the skewness ignores
    log_offset: float = 0.25  # of the median's rise over the least value
    log_pile: float = 0.1  # at most this share of the values lie under the offset, where the log bunches them
    coordinates: int = 30
    rows_a_coordinate: int = 4
    modelled: int = 10  # the coordinates that covariances are found in
    rows_a_modelled: int = 12
    neighbours: int = 10  # of each row, in the graph
    density_rank: int = 7  # the neighbour whose distance tells the density
    thin_gap: float = 2.0  # how much sparser a saddle must be where the rows lie along a line
    most_gini: float = 0.3  # Genie's limit, as its authors advise


POLICY = Policy()
