"""Filling gaps: the error, the error that is reported, and the time, beside the usual imputers.

The cases are in `gaps.py`, and the peers' errors come from `imputers.py`.
"""

from collections.abc import Iterator
from functools import partial

import numpy as np
import pandas as pd
from sklearn.impute import KNNImputer

import screeline
from benchmarks.data import blobs
from benchmarks.gaps import GROUPS
from benchmarks.harness import Case
from benchmarks.imputers import ERRORS, forest
from screeline import core

BOOSTED = ["HistGradientBoosting", "miceforest"]


def by_screeline(gaps, mask):
    """The scores of a default run under one mask. Errors are those of the numeric gaps, in the true table's SDs."""
    holed = gaps.holed(mask)
    texts = list(holed.select_dtypes(exclude="number"))
    roles = {"features": list(holed), "categorical": texts, "labels": []}
    run = screeline.analyze(holed, stages=["pca"], input=roles)
    filled = run.completed().to_pandas()
    cells = run.table("imputed_cells").drop_nulls("value").to_pandas()
    true = gaps.truth.drop(columns=texts).to_numpy()[holed.drop(columns=texts).isna()]
    stated = run.table("fill_errors").filter(candidate="blend").to_pandas().query("feature in @holed.columns")
    mse, right = gaps.score(filled.fillna(0), holed)
    return {
        "mask": mask,
        "mse": mse,
        "right": right,
        "reported": np.average(stated["rmse"] ** 2, weights=stated["n_gaps"]),
        "covered": np.mean(np.abs(cells["value"] - true[~_in_empty_rows(holed, texts)]) <= 1.96 * cells["std_error"]),
    }


def _in_empty_rows(holed, texts):
    """For each numeric gap, whether its row has no value at all. A run leaves such rows out; they score as means."""
    return holed.isna().all(axis=1).to_numpy()[np.nonzero(holed.drop(columns=texts).isna())[0]]


def scores(cases):
    """A row for each case. Ratios to the peers are taken under the masks that the peers were run on."""
    peers, rows = pd.read_csv(ERRORS), {}
    for name, gaps in cases.items():
        ours = pd.DataFrame([by_screeline(gaps, mask) for mask in range(1, gaps.masks + 1)])
        theirs = peers[peers["case"] == name]
        shared = ours[ours["mask"].isin(theirs["mask"])].mean()
        theirs = theirs.groupby("peer")[["mse", "right"]].mean()
        boosted = theirs.reindex(BOOSTED)
        rows[name] = {
            "mse": ours["mse"].mean(),
            "reported": np.sqrt(ours["reported"].mean() / ours["mse"].mean()),
            "covered": ours["covered"].mean(),
            "best peer": theirs["mse"].idxmin(),
            "over best": shared["mse"] / theirs["mse"].min(),
            "over boosted": shared["mse"] / boosted["mse"].min(),
            "right": shared["right"],
            "boosted right": boosted["right"].max(),
        }
    return pd.DataFrame.from_dict(rows, orient="index")


def judge(group, found, peers):
    print(found.to_string(float_format="{:.3f}".format))
    mean = float(np.exp(np.log(found["over best"]).mean()))
    if "patterns" in group:
        met = found["reported"].between(0.8, 1.25) & found["covered"].between(0.92, 0.98) & (found["over best"] <= 1)
    else:
        met = ~(found["over boosted"] > 1.05) & ~(found["right"] < found["boosted right"] - 0.01)
    good = met.all() and (group != "seven real tables" or mean <= 0.82)
    missed = "".join(f"; {name} misses" for name in found.index[~met])
    return bool(good), f"error over the best peer's: {mean:.3f}{missed}"


def speed():
    holed = [gaps.holed(1).to_numpy() for gaps in GROUPS["seven real tables"].values()]
    return Case(
        "filling, the time of seven real tables",
        lambda: [core.complete(x).filled for x in holed],
        {"forest": lambda: [forest(x) for x in holed], "forest, both cores": lambda: [forest(x, 2) for x in holed]},
        lambda ours, peers: (all(np.isfinite(filled).all() for filled in ours), "errors are in the next row"),
        target=10,
        rounds=1,
    )


def long_table(rows):
    truth = blobs(rows)
    gaps = np.random.default_rng(1).random(truth.shape) < 0.1
    holed = np.where(gaps, np.nan, truth)

    def check(ours, peers):
        ratio = np.mean((ours - truth)[gaps] ** 2) / np.mean((peers["KNNImputer"] - truth)[gaps] ** 2)
        return ratio <= 1, f"error over KNNImputer's: {ratio:.2f}"

    peers = {"KNNImputer": lambda: KNNImputer().fit_transform(holed)}
    target = 10 if rows >= 50_000 else None
    return Case(f"filling, {rows:,} × 20", lambda: core.complete(holed).filled, peers, check, target=target, rounds=1)


def cases(quick: bool) -> Iterator[Case]:
    yield speed()
    for group in ["seven real tables"] if quick else GROUPS:
        yield Case(f"filling, {group}", partial(scores, GROUPS[group]), {}, partial(judge, group), None, 1, False)
    yield long_table(5_000 if quick else 50_000)
