"""Real tables whose rows have known classes. The labels are their authors'."""

import os
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.data import r_table

# Package, table, label, and the numeric columns that are not measurements. No number of the rule was tuned on these.
HELD_OUT = (
    ("carData", "Angell", "region", []),
    ("carData", "Duncan", "type", []),
    ("carData", "Prestige", "type", ["census"]),
    ("carData", "States", "region", []),
    ("carData", "UN", "group", []),
    ("DAAG", "cuckoos", "species", ["id"]),
    ("DAAG", "leafshape", "arch", ["latitude", "logwid", "logpet", "loglen"]),
    ("ggplot2", "mpg", "drv", ["year"]),
    ("heplots", "FootHead", "group", []),
    ("heplots", "RootStock", "rootstock", []),
    ("MASS", "Pima.te", "type", []),
    ("modeldata", "cells", "class", []),
    ("modeldata", "scat", "Species", ["Year"]),
    ("Stat2Data", "Election08", "ObamaWin", []),
    ("Stat2Data", "Hawks", "Species", ["Month", "Day", "Year"]),
)


def held_out():
    """The measurements and labels of each, on its complete rows."""
    for package, name, label, dropped in HELD_OUT:
        table = r_table(package, name).drop(columns=dropped).dropna(subset=label)
        x = table.drop(columns=label).select_dtypes("number")
        x = x.loc[:, x.isna().mean() < 0.2].dropna()
        yield x.loc[:, x.std() > 0].to_numpy(float), pd.factorize(table[label][x.index])[0]


def reference(kind):
    """The real or the synthetic tables of the reference folder, if there is one. −1 labels a row of no class."""
    if not (root := os.environ.get("SCREELINE_REFERENCE_DATA")):
        return
    folder = Path(root) / "reference/clustering"
    for name in pd.read_csv(folder / "index.csv").query("kind == @kind")["name"]:
        table = pd.read_csv(folder / f"{name}.csv.gz")
        labels = table.pop("label").astype(str)
        yield table.loc[:, table.std() > 0].to_numpy(float), np.where(labels == "noise", -1, pd.factorize(labels)[0])
