"""For each cluster, a short condition in SQL that picks out most of its rows and few others."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from decimal import Decimal
from functools import cache, partial
from operator import eq, ge, lt, ne
from typing import Any

import numpy as np
import polars as pl

from screeline.core.arrays import Floats, Indices, Mask
from screeline.core.conjunctions import best_conjunction, round_thresholds
from screeline.core.labels import cluster_means
from screeline.core.runtime.seeds import generator, sample
from screeline.inputs import Dataset
from screeline.model.clusterers import Clustering
from screeline.model.clusterers.prototypes import tamed_scale
from screeline.model.points import Coordinates
from screeline.model.rows import Rows
from screeline.schemas.spec import Spec
from screeline.schemas.tables.base import Tables
from screeline.schemas.tables.description import ClusterRules
from screeline.store.engine import identifier, literal

_ROWS_TO_SEARCH = 4_000
_FEATURES_A_CLUSTER = 16
_MOST_CLUSTERS = 50
_MOST_CATEGORIES = 20
_EVERY_ROW = slice(None)


@dataclass(frozen=True)
class _Condition:
    """The same test, as SQL and on the rows. Like SQL's, it fails on a gap."""

    sql: str
    holds: Callable[[Indices | slice], Mask]


def cluster_rules(dataset: Dataset, points: Coordinates, clustering: Clustering, spec: Spec) -> Tables:
    """Rules are sought on a sample, and their precision and recall are those on all the rows, gaps unfilled."""
    # Thresholds on amounts say little of clusters that were found on shares.
    if not 1 < clustering.k <= _MOST_CLUSTERS or spec.normalize != "none":
        return {}
    rows, transform = Rows.of(dataset), points.filled.matrix.transform
    which = sample(generator(0, "rules"), len(points.ids), _ROWS_TO_SEARCH)
    tamed = tamed_scale(points)(transform.to_user_units(points.filled.values[which]))
    effects = np.abs(cluster_means(tamed, clustering.labels[which], clustering.k)[0] - tamed.mean(axis=0))
    numeric, found = {name: at for at, name in enumerate(transform.numeric_features)}, []
    ends_of = cache(lambda name: _ends(rows.values[:, numeric[name]]))
    for label, number in enumerate(clustering.cluster_numbers):
        members = clustering.labels == label
        own = np.flatnonzero(members)
        own = own[sample(generator(0, "rules", label), len(own), _ROWS_TO_SEARCH)]
        features = transform.sources.gather(np.argsort(-effects[label], kind="stable")).unique(maintain_order=True)
        conditions: list[_Condition] = []
        for name in features.head(_FEATURES_A_CLUSTER):
            if name not in numeric:
                conditions += _on_text(name, rows.texts[name], which)
            elif name in dataset.scales:
                conditions += _on_words(name, rows.values[:, numeric[name]], dataset.scales[name])
            elif name not in dataset.converted:
                conditions += _on_numbers(
                    _without_codes(name, dataset, spec), rows.values[:, numeric[name]], ends_of(name), which, own
                )
        searched = which if members[which].any() else np.union1d(which, own)
        holds = np.array([condition.holds(searched) for condition in conditions], np.float32)
        if rule := [conditions[at] for at in best_conjunction(holds, members[searched])]:
            covered = np.logical_and.reduce([condition.holds(_EVERY_ROW) for condition in rule])
            right = int((covered & members).sum())
            sql = " AND ".join(condition.sql for condition in rule)
            found.append((int(number), sql, right / max(int(covered.sum()), 1), right / int(members.sum())))
    if not found:
        return {}
    numbers, sqls, precisions, recalls = zip(*sorted(found), strict=True)
    key = {"method": clustering.method, "k": clustering.k, "cluster": numbers}
    return {ClusterRules: ClusterRules.build(**key, condition=sqls, precision=precisions, recall=recalls)}


def _compared(values: Floats, compare: Callable[[Any, Any], Any], bound: float) -> Callable[[Indices | slice], Mask]:
    return lambda rows: np.asarray(compare(values[rows], bound))


def _without_codes(name: str, dataset: Dataset, spec: Spec) -> str:
    """A numeric column in SQL. The user's own table still holds its gap codes, such as −999."""
    column = identifier(name)
    detected = dataset.detected.get("input.missing", {}).get(name, ())
    codes = pl.Series([*spec.input.missing_in(name), *detected], dtype=pl.String).cast(pl.Float64, strict=False)
    for code in codes.filter(codes.is_finite()).unique().sort():
        column = f"NULLIF({column}, {_number(Decimal(repr(code)))})"
    return column


def _on_words(name: str, scores: Floats, scale: Sequence[tuple[str | bool, float]]) -> Iterator[_Condition]:
    """Answers that were scored in order are listed in their own words."""
    for bound in sorted({score for _, score in scale})[1:]:
        for compare in (ge, lt):
            words = [
                str(word).upper() if isinstance(word, bool) else literal(word)
                for word, score in scale
                if compare(score, bound)
            ]
            test = f"= {words[0]}" if len(words) == 1 else f"IN ({', '.join(words)})"
            yield _Condition(f"{identifier(name)} {test}", _compared(scores, compare, bound))


def _ends(column: Floats) -> Floats:
    """The two lowest and the two highest distinct values."""
    values = np.ascontiguousarray(column)
    lowest, highest = np.fmin.reduce(values), np.fmax.reduce(values)
    inner = values[(values > lowest) & (values < highest)]
    return np.array([lowest, inner.min(initial=highest), inner.max(initial=lowest), highest])


def _on_numbers(column: str, values: Floats, ends: Floats, which: Indices, own: Indices) -> Iterator[_Condition]:
    """Rounder thresholds come first, and so win a tie."""
    lowest, second, last_but_one, highest = ends
    thresholds = {*round_thresholds(values[which]), *round_thresholds(values[own])}
    for threshold in sorted(thresholds, key=lambda number: (-int(number.normalize().as_tuple().exponent), number)):
        bound = float(threshold)
        only_highest = bound > last_but_one and highest.is_integer()
        only_lowest = bound <= second and lowest.is_integer()
        yield _Condition(
            f"{column} = {highest:.0f}" if only_highest else f"{column} >= {_number(threshold)}",
            _compared(values, ge, bound),
        )
        yield _Condition(
            f"{column} = {lowest:.0f}" if only_lowest else f"{column} < {_number(threshold)}",
            _compared(values, lt, bound),
        )


def _on_text(name: str, texts: pl.Series, which: Indices) -> Iterator[_Condition]:
    def test(compare: Callable[[Any, Any], Any], category: str, rows: Indices | slice) -> Mask:
        return np.asarray(compare(texts[rows], category).fill_null(False).to_numpy())

    counts = (
        texts.gather(which).alias("text").drop_nulls().value_counts().sort("count", "text", descending=[True, False])
    )
    common = [category for category in counts["text"].head(_MOST_CATEGORIES) if "\0" not in category]
    for symbol, compare in (("=", eq), ("<>", ne)):
        for category in common:
            yield _Condition(f"{identifier(name)} {symbol} {literal(category)}", partial(test, compare, category))


def _number(threshold: Decimal) -> str:
    plain = threshold.normalize()
    return f"{plain:f}" if abs(plain.adjusted()) < 15 else f"{plain:e}"
