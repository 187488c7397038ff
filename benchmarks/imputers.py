"""The usual imputers. `python -m benchmarks.imputers` adds to `imputers.csv` every error that it lacks.

That takes about twenty minutes from nothing. It needs Rscript on the path, with missMDA and softImpute.
"""

import subprocess
import tempfile
import warnings
from functools import partial
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.ensemble import ExtraTreesRegressor, HistGradientBoostingClassifier, HistGradientBoostingRegressor
from sklearn.exceptions import ConvergenceWarning
from sklearn.experimental import enable_iterative_imputer  # noqa: F401
from sklearn.impute import IterativeImputer, KNNImputer

from benchmarks.gaps import GROUPS

ERRORS = Path(__file__).with_suffix(".csv")
MASKS = 3  # of each case's masks, since the peers are slow
WIDEST_FOR_CHAINS = 100  # chained imputers fit one regression for each column in each round
LONGEST_FOR_ALL = 5000  # on longer tables, only the boosted trees are run
ROUNDS = 3


def chained(x, **options):
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        return IterativeImputer(random_state=0, **options).fit_transform(x)


def forest(x, jobs=None):
    return chained(x, estimator=ExtraTreesRegressor(50, random_state=0, n_jobs=jobs), max_iter=5)


def in_r(peer, x):
    with tempfile.TemporaryDirectory() as folder:
        given, filled = Path(folder, "given.csv"), Path(folder, "filled.csv")
        pd.DataFrame(x).to_csv(given, index=False, na_rep="NA")
        subprocess.run(["Rscript", Path(__file__).with_suffix(".R"), peer, given, filled], check=True)
        return pd.read_csv(filled).to_numpy()


def on_indicators(fill, holed):
    """A numeric imputer on a mixed table: categories become 0/1 columns, and the largest fill wins."""
    numbers = holed.select_dtypes("number")
    texts = holed.columns.drop(numbers.columns)
    flags = [pd.get_dummies(holed[name], dtype=float).mask(holed[name].isna(), axis=0) for name in texts]
    values = fill(np.hstack([numbers, *flags]))
    parts = np.split(values, np.cumsum([part.shape[1] for part in (numbers, *flags)]), axis=1)
    chosen = {
        name: flag.columns[part.argmax(axis=1)] for name, flag, part in zip(texts, flags, parts[1:], strict=False)
    }
    return pd.DataFrame(parts[0], columns=numbers.columns).assign(**chosen)


def as_categories(holed):
    return holed.astype(dict.fromkeys(holed.select_dtypes(exclude="number"), "category"))


def boosted_chain(holed):
    """Chained HistGradientBoosting, which starts from the gaps as they are and stops each fit early."""
    filled, gaps = as_categories(holed), holed.isna()
    for _, name in product(range(ROUNDS), holed.columns[gaps.any()]):
        kind = HistGradientBoostingRegressor if filled[name].dtype == float else HistGradientBoostingClassifier
        others, missing = filled.drop(columns=name), gaps[name]
        model = kind(early_stopping=(~missing).sum() > 200, random_state=0).fit(
            others[~missing], filled[name][~missing]
        )
        filled.loc[missing, name] = model.predict(others[missing])
    return filled


def by_miceforest(holed):
    """With no mean matching, so that it gives its best guess and not a draw."""
    import miceforest

    table = as_categories(holed).set_axis([f"c{j}" for j in range(holed.shape[1])], axis=1)
    kernel = miceforest.ImputationKernel(table, mean_match_candidates=0, random_state=0)
    kernel.mice(ROUNDS)
    return kernel.complete_data().set_axis(holed.columns, axis=1)


def peers_for(truth):
    boosted = {"HistGradientBoosting": boosted_chain, "miceforest": by_miceforest}
    if len(truth) > LONGEST_FOR_ALL:
        return boosted
    numeric = {"KNNImputer": KNNImputer().fit_transform, **{r: partial(in_r, r) for r in ("missMDA", "softImpute")}}
    if truth.shape[1] > WIDEST_FOR_CHAINS:
        boosted = {}
    else:
        numeric |= {"IterativeImputer": chained, "forest": forest}
    return {name: partial(on_indicators, fill) for name, fill in numeric.items()} | boosted


def main():
    if not ERRORS.exists():
        ERRORS.write_text("case,mask,peer,mse,right\n")
    done = set(pd.read_csv(ERRORS).set_index(["case", "mask", "peer"]).index)
    for mask, cases in product(range(1, MASKS + 1), GROUPS.values()):
        for name, gaps in cases.items():
            for peer, fill in peers_for(gaps.truth).items():
                if mask <= gaps.masks and (name, mask, peer) not in done:
                    holed = gaps.holed(mask)
                    row = pd.DataFrame([[name, mask, peer, *gaps.score(fill(holed), holed)]])
                    row.to_csv(ERRORS, mode="a", header=False, index=False, float_format="%.5g")


if __name__ == "__main__":
    main()
