"""From the user's columns to the matrix that is fitted."""

from difflib import get_close_matches

import numpy as np
import polars as pl

from screeline.core.arrays import Floats, Mask, check_magnitude
from screeline.core.runtime.memory import check_memory
from screeline.core.scaling import center_and_scale, extremes, moments
from screeline.errors import InputError, SpecError
from screeline.inputs.dataset import Dataset
from screeline.schemas.spec import Spec
from screeline.schemas.tables.run import Features, FittedColumns
from screeline.tasks.encoding import encode, included_rows, take_logs
from screeline.tasks.matrix import Encoding, Matrix
from screeline.tasks.stage import Outcome, stage

_MOST_CATEGORIES = 1000


@stage("scale")
def scale(dataset: Dataset, spec: Spec) -> Outcome[Matrix]:
    """Take logs, scale the numeric features, and turn text features into weighted indicators."""
    rows = included_rows(dataset)
    ids, raw = rows.ids, rows.values
    if spec.input.dissimilarity:
        none, empty = pl.Series([], dtype=pl.String), np.empty(0)
        matrix = Matrix(dataset.values, ids, Encoding(none, none, none, empty > 0, empty, empty), empty, empty, True)
        return Outcome(matrix, {Features: Features.build(**dataset.columns.to_dict())})
    logged = _logged(dataset, spec)
    mean, sd, low, high = (*moments(raw), *extremes(raw)) if raw.size else np.empty((4, 0))
    if (spec.scale == "standard" and not logged.any()) or not raw.size:
        center, spread = mean, sd
    else:
        center, spread = center_and_scale(take_logs(raw, logged, dataset.numeric, ids), spec.scale)
    encoding = _with_categories(dataset, logged, center, spread)
    indicators = len(encoding.features) - raw.shape[1]
    lowest = np.append(low, np.zeros(indicators))
    highest = np.append(high, np.ones(indicators))
    if spec.scale == "none":
        check_magnitude(np.stack([lowest, highest]))
    numbers = pl.DataFrame({"feature": dataset.numeric, "mean": mean, "sd": sd, "center": center, "scale": spread})
    tables = {
        Features: Features.build(**dataset.columns.join(numbers, "feature", "left", maintain_order="left").to_dict()),
        FittedColumns: FittedColumns.build(
            position=np.arange(len(encoding.features)) + 1,
            feature=encoding.features,
            source=encoding.sources,
            category=encoding.categories,
            logged=encoding.logged,
            center=encoding.center,
            scale=encoding.scale,
            lowest=lowest,
            highest=highest,
        ),
    }
    values, notices = encode(rows, encoding)
    return Outcome(Matrix(values, ids, encoding, lowest, highest), tables, notices)


def _logged(dataset: Dataset, spec: Spec) -> Mask:
    # A column that is constant or empty this time has been dropped, and needs no log.
    dropped = dataset.columns.filter(pl.col("role") == "dropped")["feature"]
    for name in spec.log:
        if name not in dataset.numeric and name not in dropped:
            nearest = get_close_matches(name, dataset.numeric.to_list(), 1, 0)
            raise SpecError(
                f'log: "{name}" is not a numeric feature.' + "".join(f' Did you mean "{n}"?' for n in nearest)
            )
    return dataset.numeric.is_in(spec.log).to_numpy()


def _with_categories(dataset: Dataset, logged: Mask, center: Floats, spread: Floats) -> Encoding:
    """An indicator is divided by the root of its share, as in factor analysis of mixed data (Pagès 2004)."""
    features, sources = dataset.numeric.to_list(), dataset.numeric.to_list()
    categories: list[str | None] = [None] * len(features)
    taken, shares = set(features), []
    for name, texts in dataset.categorical.items():
        counts = texts.alias("category").drop_nulls().value_counts(normalize=True).sort("category")
        if len(counts) > _MOST_CATEGORIES:
            raise InputError(
                f'"{name}" has {len(counts):,} categories, and at most {_MOST_CATEGORIES:,} can be fitted. '
                "Group them, or take the column out of input.categorical."
            )
        for category, share in counts.iter_rows():
            feature = f"{name}={category}"
            while feature in taken:
                feature += "'"
            taken.add(feature)
            features.append(feature)
            sources.append(name)
            categories.append(category)
            shares.append(share)
    cells = len(dataset.ids) * len(features)
    check_memory(
        f"A table with {len(shares):,} categories",
        32 * cells * bool(shares),
        "Group them, or fit on fewer text columns.",
    )
    return Encoding(
        features=pl.Series(features, dtype=pl.String),
        sources=pl.Series(sources, dtype=pl.String),
        categories=pl.Series(categories, dtype=pl.String),
        logged=np.append(logged, np.zeros(len(shares), bool)),
        center=np.append(center, shares),
        scale=np.append(spread, np.sqrt(shares)),
    )
