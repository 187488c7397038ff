"""The filling model as tables, and back again."""

from collections.abc import Callable, Iterator
from dataclasses import fields

import numpy as np
import polars as pl
from numpy.typing import NDArray

from screeline.core.arrays import Floats
from screeline.core.completion.bounds import Bounds
from screeline.core.completion.ensemble.factors import Factors
from screeline.core.completion.ensemble.log_transform import LogTransform
from screeline.core.completion.ensemble.mixtures import Mixtures
from screeline.core.completion.ensemble.model import Member, Model, Predictor
from screeline.core.completion.ensemble.trees import Trees
from screeline.core.completion.lowrank.replay import Replay
from screeline.errors import QueryError
from screeline.schemas.tables.base import Table
from screeline.schemas.tables.completion import FillFeatures, FillParameters, FillTrees

# The axes of each parameter's array.
_KEYS = ("component", "position", "other_position")
_AXES = {
    **dict.fromkeys(("order", "warped", "freedom"), ()),
    **dict.fromkeys(("size", "weight"), _KEYS[:1]),
    **dict.fromkeys(("blend_weight", "error_weight", "center", "noise", "start"), _KEYS[1:2]),
    **dict.fromkeys(("mean", "loading"), _KEYS[:2]),
    "covariance": _KEYS,
    "axis": ("other_position", "component", "position"),
}


def model_tables(model: Model, bounds: Bounds, features: pl.Series) -> dict[type[Table], pl.DataFrame]:
    """Everything that `stored_model` needs."""
    log_transform = (
        {f"log_{field.name}": getattr(model.log_transform, field.name) for field in fields(LogTransform)}
        if model.log_transform
        else {}
    )
    columns = FillFeatures.build(
        position=np.arange(1, len(features) + 1),
        feature=features,
        **_bound_columns(bounds, ""),
        **(_bound_columns(model.fences, "trusted_") if model.fences else {}),
        guarded=model.fences is not None,
        center=model.center,
        scale=model.scale,
        calibration=model.calibration,
        **log_transform,
    )
    candidates, parameters, keys, values = zip(*_entries(model), strict=True)
    owners = np.repeat(np.arange(len(values)), [len(part) for part in values])
    numbers = FillParameters.build(
        candidate=pl.Series(candidates).gather(owners),
        parameter=pl.Series(parameters).gather(owners),
        value=np.concatenate(values),
        **{name: pl.Series(key).replace(0, None) for name, key in zip(_KEYS, np.hstack(keys), strict=True)},
    )
    return {FillFeatures: columns, FillParameters: numbers, FillTrees: _trees_table(model.trees)}


def stored_model(table: Callable[[str], pl.DataFrame]) -> tuple[Model, Bounds]:
    """Rebuild the model from a run's tables, in whatever order their rows come."""
    columns = table(FillFeatures.table_name()).sort("position")
    if columns.is_empty():
        raise QueryError("This run has no model of its features, so it cannot fill new rows. Use a run on features.")
    candidates: dict[str, dict[str, Floats]] = {}
    for (name, parameter), rows in table(FillParameters.table_name()).group_by("candidate", "parameter"):
        keys = tuple(rows[axis].to_numpy() - 1 for axis in _AXES[parameter])
        array = np.zeros([key.max() + 1 for key in keys])
        array[keys] = rows["value"].to_numpy() if keys else rows["value"].item()
        candidates.setdefault(name, {})[parameter] = array
    ordered = sorted(candidates.items(), key=lambda item: float(item[1]["order"]))
    center, scale = columns["center"].to_numpy(), columns["scale"].to_numpy()
    members = tuple(Member(name, _predictor(arrays, center, scale), bool(arrays["warped"])) for name, arrays in ordered)
    logged = any(member.logged for member in members)
    model = Model(
        center=center,
        scale=scale,
        log_transform=LogTransform(*(columns[f"log_{field.name}"].to_numpy() for field in fields(LogTransform)))
        if logged
        else None,
        members=members,
        weights=np.array([arrays["blend_weight"] for _, arrays in ordered]),
        error_weights=np.array([arrays["error_weight"] for _, arrays in ordered]),
        calibration=columns["calibration"].to_numpy(),
        fences=_stored_bounds(columns, "trusted_") if columns["guarded"].any() else None,
        trees=_stored_trees(table(FillTrees.table_name())),
    )
    return model, _stored_bounds(columns, "")


def _bound_columns(bounds: Bounds, prefix: str) -> dict[str, Floats]:
    return {prefix + end: np.where(np.isinf(values), np.nan, values) for end, values in vars(bounds).items()}


def _stored_bounds(columns: pl.DataFrame, prefix: str) -> Bounds:
    lowest, highest = columns[f"{prefix}lowest"].fill_null(-np.inf), columns[f"{prefix}highest"].fill_null(np.inf)
    return Bounds(lowest.to_numpy(), highest.to_numpy())


def _trees_table(corrections: tuple[Trees, ...]) -> pl.DataFrame:
    parts = [
        FillTrees.build(
            position=trees.first + 1 + np.arange(len(trees.absent)),
            first_position=trees.first + 1,
            absent=trees.absent,
            present=trees.present,
            model=[trees.model, *[None] * (len(trees.absent) - 1)],
        )
        for trees in corrections
    ]
    return pl.concat(parts or [FillTrees.empty()])


def _stored_trees(rows: pl.DataFrame) -> tuple[Trees, ...]:
    return tuple(
        Trees(own["position"][0] - 1, own["absent"].to_numpy(), own["present"].to_numpy(), own["model"][0])
        for own in rows.sort("position").partition_by("first_position")
    )


def _entries(model: Model) -> Iterator[tuple[str, str, NDArray[np.int32], Floats]]:
    """Each parameter of each member, with the keys of its numbers (3 × numbers, from 1; 0 where a key is unused)."""
    for order, member in enumerate(model.members):
        fit = member.predictor
        arrays = {
            "order": order + 1,
            "warped": member.logged,
            "blend_weight": model.weights[order],
            "error_weight": model.error_weights[order],
        }
        if isinstance(fit, Mixtures):
            arrays |= {"size": np.diff(fit.starts), "freedom": fit.freedom, "weight": fit.weights}
            arrays |= {"mean": fit.means, "covariance": fit.covariances}
        elif isinstance(fit, Replay):
            arrays |= {"start": fit.start, "axis": fit.steps}
        else:
            arrays |= {"center": fit.center, "noise": fit.noise, "loading": fit.loadings.T}
        for parameter, numbers in arrays.items():
            array = np.asarray(numbers, dtype=np.float64)
            keys = np.zeros((len(_KEYS), array.size), np.int32)
            used = [_KEYS.index(axis) for axis in _AXES[parameter]]
            keys[used] = np.indices(array.shape, np.int32).reshape(array.ndim, array.size) + 1
            kept = keys[1] <= keys[2] if parameter == "covariance" else slice(None)
            yield member.name, parameter, keys[:, kept], array.ravel()[kept]


def _predictor(arrays: dict[str, Floats], center: Floats, scale: Floats) -> Predictor:
    if "axis" in arrays:
        return Replay(arrays["start"], arrays["axis"], center, scale)
    if "covariance" not in arrays:
        loadings = arrays.get("loading", np.zeros((0, len(arrays["center"]))))
        return Factors(arrays["center"], np.ascontiguousarray(loadings.T), arrays["noise"])
    covariances = arrays["covariance"] + np.triu(arrays["covariance"], 1).transpose(0, 2, 1)
    starts = np.cumsum([0, *arrays["size"]]).astype(np.int64)
    return Mixtures(starts, arrays["weight"], arrays["mean"], covariances, float(arrays["freedom"]))
