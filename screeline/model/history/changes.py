"""What differs between two runs, from their stored tables."""

import json
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from screeline.core.arrays import Labels
from screeline.core.lineage import lineage
from screeline.model.clusterers import METHODS
from screeline.model.clusterers.carried import origin_of
from screeline.model.history.pairing import Pairs, by_id, by_likeness, moves, same_features
from screeline.model.stored import StoredRun
from screeline.schemas.tables.history import STATUSES, Changes

_MOST_FEATURES = 10
_SMALLEST_SHIFT = 0.005


class _Change(NamedTuple):
    topic: str
    item: str
    earlier: Any
    later: Any
    change: float | None = None


def changes(earlier: StoredRun, later: StoredRun) -> pl.DataFrame:
    """The table `changes`: only what differs, and of the features only the ten that differ most."""
    parts = (_settings, _input, _features, _components, _clusters)
    found = [change for part in parts for change in part(earlier, later) if change.earlier != change.later]
    return Changes.build(
        topic=[change.topic for change in found],
        item=[change.item for change in found],
        earlier=[_text(change.earlier) for change in found],
        later=[_text(change.later) for change in found],
        change=[change.change for change in found],
    )


def differing_keys(earlier: str, later: str) -> Iterator[tuple[str, Any, Any]]:
    """The dotted keys in which two JSON objects differ, with both values."""
    before, after = dict(_flat(json.loads(earlier))), dict(_flat(json.loads(later)))
    return ((key, before.get(key), after.get(key)) for key in before | after if before.get(key) != after.get(key))


def _flat(settings: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for key, value in settings.items():
        yield from _flat(value, f"{prefix}{key}.") if isinstance(value, dict) else [(prefix + key, value)]


def _text(value: Any) -> str | None:
    if value is None or isinstance(value, str):
        return value
    return f"{value:.6g}" if isinstance(value, float) else json.dumps(value, ensure_ascii=False)


def _count(topic: str, item: str, earlier: float, later: float) -> _Change:
    return _Change(topic, item, earlier, later, later - earlier)


def _settings(earlier: StoredRun, later: StoredRun) -> Iterator[_Change]:
    for topic in ("spec", "versions"):
        for difference in differing_keys(earlier.facts[topic], later.facts[topic]):
            yield _Change(topic, *difference)


def _input(earlier: StoredRun, later: StoredRun) -> Iterator[_Change]:
    before, after = earlier.facts, later.facts
    yield _Change("input", "sha256", before["input_sha256"][:12], after["input_sha256"][:12])
    yield _count("input", "rows", before["n_rows"], after["n_rows"])
    yield _count("input", "features", before["n_features"], after["n_features"])
    yield _count("gaps", "all features", before["n_missing"], after["n_missing"])


def _features(earlier: StoredRun, later: StoredRun) -> Iterator[_Change]:
    both = earlier.tables.table("features").join(
        later.tables.table("features"), "feature", "full", suffix="_later", coalesce=True, maintain_order="left_right"
    )
    roles = both.filter(pl.col("role").ne_missing(pl.col("role_later"))).head(_MOST_FEATURES)
    for feature, before, after in roles.select("feature", "role", "role_later").iter_rows():
        yield _Change("input", f"role of {feature}", before, after)
    both = both.filter(role="feature", role_later="feature")
    for topic, column, unit in (("gaps", "n_missing", pl.lit(1)), ("drift", "mean", pl.col("sd"))):
        shift = ((pl.col(f"{column}_later") - pl.col(column)) / unit).alias("shift")
        shifts = both.select("feature", column, f"{column}_later", shift).filter(
            pl.col("shift").abs() >= _SMALLEST_SHIFT
        )
        largest = shifts.sort(pl.col("shift").abs(), descending=True, maintain_order=True).head(_MOST_FEATURES)
        yield from (_Change(topic, *row) for row in largest.iter_rows())


def _components(earlier: StoredRun, later: StoredRun) -> Iterator[_Change]:
    before, after = (run.tables.table("pca_variance") for run in (earlier, later))
    old, new = (run.loadings(later.transform.features) for run in (earlier, later))
    if old is None or new is None:
        return
    retained = int(before["retained"].sum()), int(after["retained"].sum())
    yield _count("components", "retained", *retained)
    for m in range(min(len(before), len(after), max(2, *retained))):
        yield _count("components", f"PVE of component {m + 1}", round(before["pve"][m], 4), round(after["pve"][m], 4))
        cosine = round(abs(float(old[:, m] @ new[:, m])), 4)
        yield _count("components", f"cosine of component {m + 1} with the earlier one", 1.0, cosine)


def _clusters(earlier: StoredRun, later: StoredRun) -> Iterator[_Change]:
    """Of the two published columns. Runs that were not matched with each other have their numbers matched here."""
    yield _Change("clusters", "chosen clustering", _chosen(earlier), _chosen(later))
    if not (earlier.published or later.published):
        return
    before, after = (
        run.tables.scan("observations").filter("included").select("id", "cluster").collect() for run in (earlier, later)
    )
    real_ids = earlier.facts["real_ids"] and later.facts["real_ids"]
    same_rows = real_ids or earlier.facts["input_sha256"] == later.facts["input_sha256"]
    if earlier.published and later.published and later.facts["matched_run_id"] != earlier.tables.run_id:
        if same_rows:
            pairs = by_id(later.ids, earlier.ids)
        elif len(later.transform.features) and same_features(earlier.transform, later.transform):
            transform = later.transform
            pairs = by_likeness(
                lambda which: transform.encode(later.rows(transform, which)).values, len(after), transform, earlier
            )
        else:
            return
        after = after.with_columns(
            cluster=_renumbered(after["cluster"].to_numpy(), before["cluster"].to_numpy(), pairs)
        )
    was, now = (dict(frame["cluster"].drop_nulls().value_counts().rows()) for frame in (before, after))
    for cluster in sorted(was | now):
        yield _count("clusters", f"size of cluster {cluster}", was.get(cluster, 0), now.get(cluster, 0))
    if same_rows:
        statuses = moves(after, before)["status"]
        for status in STATUSES if (statuses != "stayed").any() else ():
            yield _Change("clusters", f"rows {status}", None, int((statuses == status).sum()))


def _renumbered(after: Labels, before: Labels, pairs: Pairs) -> Labels:
    """The later clusters, with the numbers of the earlier ones that they continue."""
    numbers, earlier_labels = np.unique(before, return_inverse=True)
    labels = np.unique(after, return_inverse=True)[1]
    continues = lineage(labels.astype(np.int32), earlier_labels.astype(np.int32), pairs.later, pairs.earlier).continues
    unused = numbers[-1] + (continues < 0).cumsum()
    return np.where(continues < 0, unused, numbers[continues]).astype(np.int32)[labels]


def _chosen(run: StoredRun) -> str:
    """A clustering that has been carried forward is still the same one."""
    if not run.published:
        return "none"
    method, k = run.published
    return f"{origin_of(METHODS[method]).name if method in METHODS else method}, K = {k}"
