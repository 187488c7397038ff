"""Multiple imputation: how often pooled 95% intervals cover the truth, and the time beside R's mice.

Each sample has 400 rows. Its first two columns lose about 30% of their cells, more often where the third is high. The
slope is that of the first column on the second, with the third held fixed, and the mean is that of the first.
"""

import subprocess
import tempfile
import time
from pathlib import Path

import numpy as np
import polars as pl
from scipy import stats

import screeline
from benchmarks.data import r_table

ROWS, IMPUTATIONS = 400, 10


def populations():
    """Tables so long that their own slope and mean are the truth."""
    rng = np.random.default_rng(0)
    gaussian = rng.multivariate_normal(np.zeros(5), 0.5 + 0.5 * np.eye(5), size=500_000)
    bfi = r_table("psych", "bfi")[["N1", "N2", "N3", "N4", "N5"]].dropna().to_numpy(float)
    return {"bfi": bfi, "Gaussian": gaussian}


def draw_sample(population, rng):
    """The rows whole, and with gaps."""
    whole = population[rng.integers(len(population), size=ROWS)]
    cause = (whole[:, 2] - whole[:, 2].mean()) / whole[:, 2].std()
    holed = whole.copy()
    holed[:, :2][rng.random((ROWS, 2)) < 1 / (1 + np.exp(1 - cause[:, None]))] = np.nan
    return whole, holed


def estimates(table):
    """The slope and the mean, and their variances. The slope's is the sandwich, since answers are not Gaussian."""
    y, design = table[:, 0], np.column_stack([table[:, 1:3], np.ones(len(table))])
    influence = np.linalg.solve(design.T @ design, design.T)
    residuals = y - design @ (influence @ y)
    variance = np.sum((influence[0] * residuals) ** 2) * len(y) / (len(y) - 3)
    return np.array([[influence[0] @ y, y.mean()], [variance, y.var(ddof=1) / len(y)]])


def covers(tables, truth):
    """Whether each interval holds the truth, by Rubin's rules with Barnard and Rubin's degrees of freedom."""
    values, variances = np.stack([estimates(table) for table in tables], axis=1)
    count, whole_freedom = len(tables), ROWS - 3
    between = (1 + 1 / count) * values.var(axis=0, ddof=1) if count > 1 else np.zeros(2)
    total = variances.mean(axis=0) + between
    observed = (whole_freedom + 1) / (whole_freedom + 3) * whole_freedom * (1 - between / total)
    freedom = 1 / ((between / total) ** 2 / max(count - 1, 1) + 1 / observed)
    return np.abs(values.mean(axis=0) - truth) <= stats.t.ppf(0.975, freedom) * np.sqrt(total)


def by_screeline(holed):
    """The completed table, the imputations, and the seconds that drawing those took."""
    frame = pl.DataFrame(holed, schema=list("abcde"), orient="row", nan_to_null=True)
    run = screeline.analyze(frame, stages=["pca"], input={"features": frame.columns})
    start = time.perf_counter()
    frames = run.imputations(IMPUTATIONS)
    seconds = time.perf_counter() - start
    return run.completed().to_numpy(), [frame.to_numpy() for frame in frames], seconds


def by_mice(samples):
    """Each sample's imputations, and the median of the seconds that they took within R."""
    with tempfile.TemporaryDirectory() as folder:
        given, drawn = Path(folder, "given.csv"), Path(folder, "drawn.csv")
        pl.DataFrame(np.vstack(samples), nan_to_null=True).write_csv(given, null_value="NA")
        command = ["Rscript", Path(__file__).with_suffix(".R"), given, drawn, str(ROWS), str(IMPUTATIONS)]
        seconds = float(subprocess.run(command, check=True, capture_output=True, text=True).stdout)
        return np.loadtxt(drawn, delimiter=",", skiprows=1).reshape(len(samples), IMPUTATIONS, ROWS, -1), seconds


def main(samples):
    print("| table | way | slope | mean | seconds |\n| --- | --- | --- | --- | --- |")
    for name, population in populations().items():
        truth = estimates(population)[0]
        whole, holed = zip(*(draw_sample(population, np.random.default_rng(i)) for i in range(samples)), strict=True)
        completed, ours, seconds = zip(*map(by_screeline, holed), strict=True)
        ways = {
            "no gaps": ([[table] for table in whole], None),
            "`completed`, taken as data": ([[table] for table in completed], None),
            "`imputations`": (ours, np.median(seconds)),
            "mice": by_mice(holed),
        }
        for way, (tables, took) in ways.items():
            slope, mean = np.mean([covers(some, truth) for some in tables], axis=0)
            print(f"| {name} | {way} | {slope:.1%} | {mean:.1%} | {f'{took:.3f}' if took else ''} |", flush=True)


if __name__ == "__main__":
    import sys

    main(int(sys.argv[1]) if len(sys.argv) > 1 else 400)
