"""Complete tables, and the gaps that are laid on them so that the true values are known.

Numeric columns are standardised. Files that may not be passed on are read from $SCREELINE_REFERENCE_DATA, and their
cases are left out without it.
"""

import os
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.datasets import load_breast_cancer, load_wine

from benchmarks.data import islp, islp_file, r_table

REFERENCE = os.environ.get("SCREELINE_REFERENCE_DATA")


@dataclass(frozen=True)
class Gaps:
    """A table, and a rule(its complete rows, the table as it came, a generator) that gives the cells to hide."""

    load: Callable[[], pd.DataFrame]
    rule: Callable[[pd.DataFrame, pd.DataFrame, np.random.Generator], np.ndarray]
    masks: int = 1

    @cached_property
    def original(self):
        return pd.DataFrame(self.load()).rename(columns=str)

    @cached_property
    def truth(self):
        table = self.original.dropna().reset_index(drop=True)
        numbers = table.select_dtypes("number").astype(float)
        texts = table.drop(columns=numbers.columns).astype(str)
        return pd.concat([(numbers - numbers.mean()) / numbers.std(ddof=0), texts], axis=1)

    def holed(self, mask):
        return self.truth.mask(self.rule(self.truth, self.original, np.random.default_rng(mask)))

    def score(self, filled, holed):
        """The mean squared error on the numeric gaps, and the share of the text gaps that are right."""
        numeric = self.truth.select_dtypes("number").columns
        texts = self.truth.columns.drop(numeric)
        errors = (filled[numeric] - self.truth[numeric]).to_numpy()[holed[numeric].isna()]
        right = (filled[texts].astype(str) == self.truth[texts]).to_numpy()[holed[texts].isna().to_numpy(bool)]
        return float(np.mean(errors**2)), float(right.mean()) if len(right) else np.nan


def at_random(truth, original, rng):
    return rng.random(truth.shape) < 0.2


def own_pattern(truth, original, rng):
    """Each row takes the gaps of a random row of the table as it came."""
    return original[truth.columns].isna().to_numpy()[rng.integers(len(original), size=len(truth))]


def dropping_out(truth, original, rng):
    """A fifth of the rows end somewhere in the second half of the columns."""
    n, p = truth.shape
    return (np.arange(p) >= rng.integers(p // 2, p, size=(n, 1))) & (rng.random((n, 1)) < 0.2)


def few_rows(truth, original, rng):
    return (rng.random(truth.shape).argsort(axis=1) < 3) & (rng.random((len(truth), 1)) < 0.08)


def together(share, *blocks):
    """Each block of columns is missing whole, from its own share of the rows."""

    def rule(truth, original, rng):
        hidden = [truth.columns.isin(block) & (rng.random((len(truth), 1)) < share) for block in blocks]
        return np.any(hidden, axis=0)

    return rule


def where_high(cause, columns):
    def rule(truth, original, rng):
        chance = 1 / (1 + np.exp(1.5 - 2 * truth[[cause]].to_numpy()))
        return truth.columns.isin(columns) & (rng.random((len(truth), 1)) < chance)

    return rule


def numeric(load):
    return lambda: pd.DataFrame(load()).select_dtypes("number")


def saved(name):
    """A file with gaps, beside one with its true values."""
    folder = Path(REFERENCE, "inputs/misread")
    gaps = pd.read_csv(folder / f"{name}.csv", index_col="id").isna().to_numpy
    return Gaps(lambda: pd.read_csv(folder / f"{name}.truth.csv", index_col="id"), lambda *_: gaps())


def fertility():
    years = pd.read_csv(Path(REFERENCE, "inputs/real/world_bank_fertility.csv"), skiprows=4).select_dtypes("number")
    return years.dropna(how="all", axis=1).dropna(how="all")


def water():
    return pd.read_csv(Path(REFERENCE, "inputs/real/water-treatment.data"), header=None, index_col=0, na_values="?")


def weather():
    sensors = ["temp", "dewp", "humid", "wind_dir", "wind_speed", "precip", "pressure", "visib", "month", "hour"]
    return r_table("nycflights13", "weather")[sensors].sample(3000, random_state=0)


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
MIXED = {
    "penguins, with text": SEVEN["penguins"],
    "Carseats, with text": FIVE_MORE["Carseats"],
    "Credit, with text": lambda: islp("Credit").drop(columns="ID", errors="ignore"),
    "Wage, with text": lambda: islp("Wage").drop(columns=["region", "logwage"]),
    "25,000 diamonds": lambda: r_table("ggplot2", "diamonds").sample(25_000, random_state=0),
}
COLLEGE = numeric(SEVEN["College"])

GROUPS = {
    "seven real tables": {name: Gaps(numeric(load), at_random) for name, load in SEVEN.items()},
    "five more": {name: Gaps(numeric(load), at_random) for name, load in FIVE_MORE.items()},
    "mixed tables": {name: Gaps(load, at_random) for name, load in MIXED.items()},
    "real patterns": {
        **(
            {
                "fertility, its own pattern": Gaps(fertility, own_pattern, 6),
                "fertility, rows drop out": Gaps(fertility, dropping_out, 6),
                "water treatment, its own pattern": Gaps(water, own_pattern, 6),
                "a section skipped": saved("section_skipped"),
                "a code and its dummies": saved("together_code_dummies"),
            }
            if REFERENCE
            else {}
        ),
        "Boston, 8% of rows lack three cells": Gaps(SEVEN["Boston"], few_rows, 6),
        "College, two blocks": Gaps(
            COLLEGE, together(0.2, ["Apps", "Accept", "Enroll"], ["PhD", "Terminal", "S.F.Ratio"]), 6
        ),
        "College, where Outstate is high": Gaps(
            COLLEGE, where_high("Outstate", ["Room.Board", "Expend", "Grad.Rate", "perc.alumni"]), 6
        ),
        "weather, sensors out together": Gaps(
            weather, together(0.1, ["temp", "dewp", "humid"], ["wind_dir", "wind_speed"], ["pressure"]), 6
        ),
    },
    # These were set aside before anything was tuned.
    "fresh patterns": {
        "credit data (mixed), its own pattern": Gaps(lambda: r_table("modeldata", "credit_data"), own_pattern, 6),
        "NCI60 (wide), batches lack genes": Gaps(
            lambda: np.load(islp_file("NCI60data.npy"))[:, :1500],
            together(0.2, [*map(str, range(300))], [*map(str, range(300, 450))]),
            6,
        ),
        "Pima, its own pattern": Gaps(numeric(lambda: r_table("MASS", "Pima.tr2")), own_pattern, 6),
        "meat spectra, rows drop out": Gaps(lambda: r_table("modeldata", "meats").iloc[:, :100:3], dropping_out, 6),
        "Hitters, where Years is high": Gaps(
            numeric(lambda: islp("Hitters")), where_high("Years", ["Salary", "CHits", "CRuns", "Walks"]), 6
        ),
    },
    "fresh mixed tables": {
        "CPS 1985, with text": Gaps(lambda: r_table("AER", "CPS1985"), at_random),
        "churn, with text": Gaps(lambda: r_table("modeldata", "mlc_churn").drop(columns="state"), at_random),
    },
}
