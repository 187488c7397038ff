"""The error grid against loops of NumPy SVDs, under the same masks; and the default grid against the whole one."""

from collections.abc import Iterator
from functools import partial
from itertools import product

import numpy as np

from benchmarks.baseline import FRACTIONS, hard, shrinking
from benchmarks.data import blobs, islp, low_rank, r_table, standardised
from benchmarks.harness import Case
from screeline import core
from screeline.core.completion.masks import hide
from screeline.core.runtime.seeds import generator


def svd_grid(table, method, ranks, fractions, repeats):
    """The error and the iterations of each trial, in the order of `core.error_grid`. The table is standardised."""
    fit = hard if method == "hard" else partial(shrinking, method=method)
    results = {}
    for fraction, repeat in product(fractions, range(1, repeats + 1)):
        gaps = hide(np.ones(table.shape, bool), fraction, generator(0, "grid", repeat))
        visible = np.where(gaps, np.nan, table)
        center, scale = np.nanmean(visible, axis=0), np.nanstd(visible, axis=0)
        for rank in ranks:
            x = np.nan_to_num((visible - center) / scale)
            iterations = fit(x, gaps, rank)
            results[rank, fraction, repeat] = np.mean((x * scale + center - table)[gaps] ** 2), iterations
    return np.array([results[trial] for trial in sorted(results)]).T


def same_errors(method, ours, peers):
    errors, iterations = peers["NumPy SVD loop"]
    worst = np.max(np.abs(ours.mse / errors - 1))
    equal = worst < 1e-8 and (ours.iterations == iterations).all() if method == "hard" else worst < 0.01
    return bool(equal), f"errors within {worst:.0e}; {ours.iterations.sum():,} iterations to {iterations.sum():,.0f}"


def case(name, table, method, grid, target):
    ranks, fractions, repeats = grid
    return Case(
        f"error grid, {name}, {method}, {len(ranks)} × {len(fractions)} × {repeats}",
        partial(core.error_grid, table, [method], *grid),
        {"NumPy SVD loop": partial(svd_grid, table, method, *grid)},
        partial(same_errors, method),
        target,
        rounds=1,
    )


def sparse():
    rng = np.random.default_rng(0)
    table = rng.normal(size=(3000, 6)) @ rng.normal(size=(6, 400)) + 1.1 * rng.normal(size=(3000, 400))
    return np.where(rng.random(table.shape) < 0.85, np.nan, table)


LARGE = {
    "bfi": lambda: r_table("psych", "bfi"),
    "Ames": lambda: r_table("modeldata", "ames").select_dtypes("number"),
    "Khan": lambda: islp("Khan_xtrain"),
    "Caravan": lambda: islp("Caravan").select_dtypes("number"),
    "sparse": sparse,
}


def near_the_whole_grid(ours, peers):
    cells = ours.cells()
    found = cells["mse"][cells["method"] == "regularized"].reshape(-1, len(FRACTIONS))
    whole = peers["grid.exact"].cells()["mse"].reshape(found.shape)
    worst = np.abs(found / whole - 1).max()
    regret = (whole[found.argmin(axis=0), range(len(FRACTIONS))] / whole.min(axis=0) - 1).max()
    return worst <= 0.06 and regret <= 0.01, f"cells within {worst:.1%}; its ranks within {regret:.1%} of the best"


def default_grid(name, table):
    whole = {"grid.exact": partial(core.error_grid, table, ["regularized"])}
    ours = partial(core.error_grid, table, None, exact=False)
    return Case(f"default grid, {name}", ours, whole, near_the_whole_grid, rounds=1, warm_up=False)


def cases(quick: bool) -> Iterator[Case]:
    yield case("Boston", standardised(islp("Boston")), "hard", (range(1, 9), FRACTIONS, 10), 15)
    if quick:
        return
    grid = ((2, 5), (0.1, 0.3), 1)
    for table in (blobs(20_000), low_rank(60, 7000)):
        for method in ("soft", "regularized"):
            yield case("{:,} × {:,}".format(*table.shape), table, method, grid, 2)
    for name, load in LARGE.items():
        yield default_grid(name, np.array(load(), dtype=float))
