"""How the clusters meet the user's labels."""

import numpy as np
import polars as pl

from screeline.core.arrays import Floats, Labels, Mask
from screeline.core.metrics.agreement import Crossing, cross
from screeline.core.metrics.indices import offsets_of
from screeline.core.runtime.threads import blocks, map_threads
from screeline.model.clusterers import Clustering
from screeline.model.clusterers.base import cluster_keys
from screeline.schemas.tables.base import Tables
from screeline.schemas.tables.description import ClusterLabels, LabelAgreement

_MOST_CODES = 12  # whole numbers with no more values than this are taken for codes, such as classes or months
_CELLS_IN_A_JOB = 200_000


def numeric_label(label: pl.Series) -> Floats | None:
    """A label's numbers, with NaN for a gap, if it is a measurement and not a set of codes."""
    numbers = label.cast(pl.Float64, strict=False)
    known = numbers.drop_nulls()
    if len(known) < len(label) - label.null_count() or not known.is_finite().all():
        return None
    return numbers.to_numpy() if known.n_unique() > (_MOST_CODES if (known == known.round()).all() else 2) else None


def label_tables(clusterings: list[Clustering], labels: dict[str, pl.Series]) -> Tables:
    """`labels` holds text, with nulls, for the rows that were fitted. A numeric one is crossed by its quartiles."""
    offsets = offsets_of([clustering.k for clustering in clusterings])
    names, scores, cells, values = list[str](), [], [], []
    for name, label in labels.items():
        if label.null_count() == len(label):
            continue
        known = label.is_not_null().to_numpy()
        numbers = numeric_label(label)
        codes, distinct = _categories(label.drop_nulls()) if numbers is None else _quartiles(numbers[known])
        for part, crossing in _crossings([one.labels for one in clusterings], known, codes):
            if numbers is None:
                strength = _cramers_v(crossing)
            else:
                strength = np.array(
                    [_correlation_ratio(one.labels[known], numbers[known]) for one in clusterings[part]]
                )
            scores.append([crossing.ari(), crossing.nmi(), strength])
            clusters = offsets[part.start + crossing.pair] + crossing.first
            expected = crossing.first_size * crossing.second_size / crossing.rows
            cells.append([clusters, np.full(len(clusters), len(names)), crossing.count, crossing.first_size, expected])
            values.append(distinct.gather(crossing.second))
        names.append(name)
    if not names:
        return {}
    ari, nmi, strength = np.hstack(scores)
    clusters, which, counts, sizes, expected = np.hstack(cells)
    return {
        LabelAgreement: LabelAgreement.build(
            method=[clustering.method for clustering in clusterings] * len(names),
            k=[clustering.k for clustering in clusterings] * len(names),
            label=[name for name in names for _ in clusterings],
            ari=ari,
            nmi=nmi,
            strength=strength.clip(0, 1),
        ),
        ClusterLabels: ClusterLabels.build(
            **cluster_keys(clusterings, clusters.astype(np.int64)),
            label=pl.Series(names).gather(which.astype(np.int64)),
            value=pl.concat(values),
            n_rows=counts,
            share=counts / sizes,
            lift=counts / expected,
        ),
    }


def _categories(texts: pl.Series) -> tuple[Labels, pl.Series]:
    distinct = texts.unique().sort()
    return texts.cast(pl.Enum(distinct)).to_physical().to_numpy().astype(np.int32), distinct


def _quartiles(numbers: Floats) -> tuple[Labels, pl.Series]:
    """Up to four ranges with about as many rows in each, named as in "10 to 25"."""
    ordered = np.sort(numbers)
    ends = np.unique(ordered[(np.array([0.25, 0.5, 0.75, 1]) * (len(ordered) - 1)).astype(int)])
    starts = ordered[np.append(0, np.searchsorted(ordered, ends[:-1], "right"))]
    names = [f"{low:.15g}" + f" to {high:.15g}" * bool(high > low) for low, high in zip(starts, ends, strict=True)]
    distinct = pl.Series(names) if len(set(names)) == len(names) else pl.Series(ends).cast(pl.String)
    return np.searchsorted(ends, numbers).astype(np.int32), distinct


def _crossings(labelings: list[Labels], known: Mask, codes: Labels) -> list[tuple[slice, Crossing]]:
    """The label against a few clusterings at a time, over the rows that have it."""
    rows = slice(None) if known.all() else known
    parts = blocks(len(labelings), max(1, _CELLS_IN_A_JOB // len(codes)))
    found = map_threads(lambda part: cross(np.array([labels[rows] for labels in labelings[part]]), codes), parts)
    return list(zip(parts, found, strict=True))


def _cramers_v(crossing: Crossing) -> Floats:
    """0 where either side has a single value."""
    cells = crossing.count / crossing.first_size * crossing.count / crossing.second_size
    phi_squared = np.bincount(crossing.pair, cells) - 1
    sides = [np.bincount(crossing.pair, crossing.count / size) for size in (crossing.first_size, crossing.second_size)]
    freedom = np.rint(np.minimum(*sides)) - 1
    return np.asarray(np.sqrt(phi_squared.clip(0) / np.where(freedom > 0, freedom, np.inf)))


def _correlation_ratio(labels: Labels, numbers: Floats) -> float:
    """The root of the share of the numbers' variance that lies between the clusters."""
    centred = numbers / np.abs(numbers).max()
    centred -= centred.mean()
    sums, sizes = np.bincount(labels, centred), np.bincount(labels)
    return float(np.sqrt((sums**2 / sizes.clip(1)).sum() / (centred @ centred)))
