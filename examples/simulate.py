"""Writes the simulated tables of the examples: `python examples/simulate.py`."""

from pathlib import Path

import numpy as np
import polars as pl


def three_classes():
    """60 rows of 50 noisy columns, in three classes that differ in their mean."""
    noise = np.random.default_rng(42).normal(size=3000, scale=15).reshape(60, 50)
    classes = np.random.default_rng(42).choice(np.arange(3).repeat(20), 60, replace=False)
    return noise + np.array([8, -12, -2])[classes, None], classes


def genes():
    """500 genes in rows and 40 samples. In the last 20 samples, 60 of the genes are raised."""
    rng = np.random.default_rng(7)
    expression = rng.normal(size=(500, 40))
    expression[rng.choice(500, 60, replace=False), 20:] += 2
    return expression.round(3)


def customers():
    """600 customers in three segments, with a few gaps."""
    rng = np.random.default_rng(11)
    segment = rng.choice(3, 600, p=[0.5, 0.3, 0.2])
    typical = np.array([[4, 25, 40, 0.1], [22, 30, 8, 0.35], [9, 140, 18, 0.05]])[segment]
    values = (typical * rng.lognormal(0, 0.2, typical.shape)).round(2)
    values[rng.random(values.shape) < 0.03] = np.nan
    table = pl.DataFrame(values, ["visits", "basket", "days_since_visit", "discount_share"]).fill_nan(None)
    return table.insert_column(0, pl.Series("customer_id", [f"C{number:04}" for number in range(1, 601)]))


if __name__ == "__main__":
    here = Path(__file__).parent
    x, classes = three_classes()
    table = pl.DataFrame(x, [f"x{j}" for j in range(1, 51)]).with_columns(group=classes)
    table.write_csv(here / "three_classes.csv")
    pl.DataFrame(genes()).write_csv(here / "simulated_genes.csv", include_header=False)
    states = {"id": range(1, 41), "state": ["healthy"] * 20 + ["diseased"] * 20}
    pl.DataFrame(states).write_csv(here / "simulated_samples.csv")
    customers().write_csv(here / "simulated_customers.csv")
