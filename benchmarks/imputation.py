"""Filling gaps: error, time and the coverage of standard errors, beside the usual imputers.

Each table is standardised, and a fifth of its cells are hidden at random.
"""

import warnings
from collections.abc import Iterator
from functools import partial

import numpy as np
from sklearn.datasets import load_breast_cancer, load_wine
from sklearn.ensemble import ExtraTreesRegressor
from sklearn.exceptions import ConvergenceWarning
from sklearn.experimental import enable_iterative_imputer  # noqa: F401
from sklearn.impute import IterativeImputer, KNNImputer

from benchmarks.data import blobs, islp, r_table, standardised
from benchmarks.harness import Case
from screeline import core

SEVEN = {
    "USArrests": lambda: r_table("datasets", "USArrests"),
    "Boston": lambda: islp("Boston"),
    "Auto": lambda: islp("Auto"),
    "wine": lambda: load_wine().data,
    "penguins": lambda: r_table("palmerpenguins", "penguins").drop(columns="year"),
    "College": lambda: islp("College"),
    "breast cancer": lambda: load_breast_cancer().data,
}
FIVE_MORE = {
    "Khan": lambda: islp("Khan_xtrain"),
    "concrete": lambda: r_table("modeldata", "concrete"),
    "crabs": lambda: r_table("MASS", "crabs").drop(columns="index"),
    "athletes": lambda: r_table("DAAG", "ais"),
    "Carseats": lambda: islp("Carseats"),
}
# Errors of two R packages under the same mask, measured once: missMDA (estim_ncpPCA, then imputePCA), and softImpute
# with its penalty chosen on held-out cells.
R_ERRORS = {
    "USArrests": (0.7742, 0.6706),
    "Boston": (0.5043, 0.4656),
    "Auto": (0.3341, 0.3866),
    "wine": (0.6528, 0.6029),
    "penguins": (0.6161, 0.5294),
    "College": (0.5004, 0.4387),
    "breast cancer": (0.2312, 0.2023),
    "Khan": (0.5922, 0.4914),
    "concrete": (1.0047, 0.5296),
    "crabs": (0.0543, 0.0747),
    "athletes": (0.5687, 0.2859),
    "Carseats": (0.9949, 0.8182),
}
WIDEST_FOR_CHAINS = 100  # chained imputers fit one regression for each column in each round


def hide(x, seed=1, share=0.2):
    return np.where(np.random.default_rng(seed).random(x.shape) < share, np.nan, x)


def error(filled, truth, holed):
    return float(np.mean((filled - truth)[np.isnan(holed)] ** 2))


def chained(x, **options):
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        return IterativeImputer(random_state=0, **options).fit_transform(x)


def forest(x):
    return chained(x, estimator=ExtraTreesRegressor(50, random_state=0), max_iter=5)


def peer_errors(name, truth, holed, by_forest):
    fills = {"KNNImputer": KNNImputer().fit_transform(holed)}
    if by_forest is not None:
        fills |= {"IterativeImputer": chained(holed), "forest": by_forest}
    errors = {peer: error(filled, truth, holed) for peer, filled in fills.items()}
    return errors | dict(zip(("missMDA", "softImpute"), R_ERRORS[name], strict=True))


def accuracy(title, loaders, target):
    truths = {name: standardised(load()) for name, load in loaders.items()}
    holed = {name: hide(x) for name, x in truths.items()}

    def check(ours, peers):
        ratios = {}
        for name, truth in truths.items():
            best = min(peer_errors(name, truth, holed[name], peers["forest"].get(name)).values())
            ratios[name] = error(ours[name], truth, holed[name]) / best
        mean = float(np.exp(np.mean(np.log(list(ratios.values())))))
        each = ", ".join(f"{name} {ratio:.2f}" for name, ratio in ratios.items())
        return mean <= 0.87 and max(ratios.values()) <= 1.02, f"error over the best peer's: {mean:.3f} ({each})"

    return Case(
        f"filling, {title}",
        lambda: {name: core.complete(x).filled for name, x in holed.items()},
        {"forest": lambda: {name: forest(x) for name, x in holed.items() if x.shape[1] <= WIDEST_FOR_CHAINS}},
        check,
        target=target,
        rounds=1,
    )


def coverage(loaders, masks):
    """The share of hidden values within 1.96 standard errors of their fills, for each table."""
    shares = {}
    for name, load in loaders.items():
        truth, covered = standardised(load()), []
        for seed in range(1, masks + 1):
            result = core.complete(holed := hide(truth, seed))
            covered.append((np.abs(result.filled - truth) <= 1.96 * result.std_error)[np.isnan(holed)])
        shares[name] = float(np.concatenate(covered).mean())
    return shares


def judge_coverage(shares, peers):
    each = ", ".join(f"{name} {share:.1%}" for name, share in shares.items())
    return all(0.92 <= share <= 0.98 for share in shares.values()), f"covered: {each}"


def long_table(rows):
    truth = blobs(rows)
    holed = hide(truth, share=0.1)

    def check(ours, peers):
        ratio = error(ours, truth, holed) / error(peers["KNNImputer"], truth, holed)
        return ratio <= 1, f"error over KNNImputer's: {ratio:.2f}"

    peers = {"KNNImputer": lambda: KNNImputer().fit_transform(holed)}
    target = 10 if rows >= 50_000 else None
    return Case(f"filling, {rows:,} × 20", lambda: core.complete(holed).filled, peers, check, target=target, rounds=1)


def cases(quick: bool) -> Iterator[Case]:
    yield accuracy("seven real tables", SEVEN, target=10)
    if not quick:
        yield accuracy("five more real tables", FIVE_MORE, target=None)
    yield long_table(5_000 if quick else 50_000)
    tables = {name: SEVEN[name] for name in ("USArrests", "wine")} if quick else SEVEN | FIVE_MORE
    yield Case("standard errors of fills, 20 masks", partial(coverage, tables, 20), {}, judge_coverage, None, 1, False)
