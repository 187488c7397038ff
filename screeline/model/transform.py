"""From the user's columns to the matrix that is fitted: logarithms, scaling, and indicators for categories."""

from dataclasses import dataclass, replace
from difflib import get_close_matches
from functools import cached_property
from typing import Self

import numpy as np
import polars as pl

from screeline.core.arrays import Floats, Indices, Mask, check_magnitude
from screeline.core.runtime.memory import check_memory
from screeline.core.scaling import center_and_scale, extremes, indicator_scale, skewed_amounts
from screeline.errors import InputError, SpecError
from screeline.inputs.dataset import Censored, Dataset
from screeline.inputs.limits import MOST_CATEGORIES
from screeline.model.normalizing import normalized, usual_amounts
from screeline.model.rows import Rows
from screeline.schemas.notice import Notice
from screeline.schemas.spec import Spec
from screeline.schemas.tables.base import Reader, Tables
from screeline.schemas.tables.run import FittedColumns

_MANY_CATEGORIES = 20


@dataclass(frozen=True)
class Matrix:
    """Rows as they are fitted."""

    values: Floats  # n × q, scaled, NaN for a gap
    ids: pl.Series
    transform: "Transform"
    notices: tuple[Notice, ...] = ()
    censored: Censored | None = None  # the gaps whose fills have limits
    sizes: Floats | None = None  # with `normalize`, what each row's numbers were divided by


@dataclass(frozen=True)
class Transform:
    """How the user's columns become the q fitted columns: numeric features first, then categories as 0/1.

    With `normalize`, the user's units here are those of a row with the median total.
    """

    features: pl.Series  # the name of each fitted column
    sources: pl.Series  # the input column that it comes from
    categories: pl.Series  # the category that it indicates; null for a numeric feature
    logged: Mask
    center: Floats
    scale: Floats
    lowest: Floats  # its least observed value, in the user's units
    highest: Floats
    usual: Floats | None = None  # with `normalize`, each numeric feature's amount in such a row

    @classmethod
    def fit(cls, dataset: Dataset, spec: Spec) -> Self:
        """Learn the centres, scales and categories of a table."""
        rows, numeric = Rows.of(dataset), dataset.numeric
        logged, usual = _logged(dataset, spec), usual_amounts(rows, numeric, spec)
        rows, _ = normalized(rows, numeric, usual)
        center, scale, lowest, highest = np.empty((4, 0))
        if len(numeric):
            center, scale = center_and_scale(_take_logs(rows, logged, numeric), spec.scale)
            lowest, highest = extremes(rows.values)
            if spec.scale == "none":
                check_magnitude(np.stack([lowest, highest]))
        indicators = _indicators(dataset)
        shares, count = indicators["share"].to_numpy(), len(indicators)
        return cls(
            features=pl.concat([numeric, indicators["feature"]]),
            sources=pl.concat([numeric, indicators["source"]]),
            categories=pl.concat([numeric.clear(len(numeric)), indicators["category"]]),
            logged=np.append(logged, np.zeros(count, bool)),
            center=np.append(center, shares),
            scale=np.append(scale, _category_scale(indicators)),
            lowest=np.append(lowest, np.zeros(count)),
            highest=np.append(highest, np.ones(count)),
            usual=usual,
        )

    def encode(self, rows: Rows) -> Matrix:
        """The rows as they are fitted. A category that was not fitted is a gap."""
        rows, sizes = normalized(rows, self.features, self.usual)
        columns, notices = [_take_logs(rows, self.logged[: rows.values.shape[1]], self.features)], []
        for name in self.text_features:
            known, texts = self.categories.filter(self.sources == name), rows.texts[name]
            codes = texts.replace_strict(known, range(len(known)), default=None, return_dtype=pl.Float64)
            if len(unseen := texts.filter(codes.is_null()).drop_nulls().unique(maintain_order=True)):
                message = f'"{name}" has {len(unseen)} categories that were not fitted, such as "{unseen[0]}".'
                notices.append(Notice("unseen_category", f"{message} They are taken as gaps."))
            code = codes.to_numpy()[:, None]
            columns.append(np.where(np.isnan(code), np.nan, code == np.arange(len(known))))
        values = np.subtract(np.hstack(columns) if len(columns) > 1 else columns[0], self.center, order="C")
        values /= self.scale
        return Matrix(values, rows.ids, self, tuple(notices), rows.censored, sizes)

    def beyond_range(self, rows: Rows) -> Mask:
        """Which rows have a value that is further outside a feature's fitted range than that range is wide."""
        rows, _ = normalized(rows, self.features, self.usual)
        numeric = slice(rows.values.shape[1])
        lowest, highest = self.lowest[numeric], self.highest[numeric]
        return np.asarray(((rows.values < 2 * lowest - highest) | (rows.values > 2 * highest - lowest)).any(axis=1))

    def to_user_units(self, scaled: Floats, columns: Indices | slice = slice(None)) -> Floats:
        """Undo scaling and the log. The last axis of `scaled` runs over `columns`."""
        values: Floats = scaled * self.scale[columns] + self.center[columns]
        return np.expm1(values, out=values, where=self.logged[columns])

    def tables(self) -> Tables:
        """All that `from_tables` needs."""
        columns = FittedColumns.build(
            position=np.arange(len(self.features)) + 1,
            feature=self.features,
            source=self.sources,
            category=self.categories,
            logged=self.logged,
            center=self.center,
            scale=self.scale,
            lowest=self.lowest,
            highest=self.highest,
            usual=None if self.usual is None else np.append(self.usual, [np.nan] * self.categories.count()),
        )
        return {FittedColumns: columns}

    @classmethod
    def from_tables(cls, table: Reader) -> Self:
        """The transform of a run."""
        columns = table("fitted_columns")
        numbers = (columns[name].to_numpy(writable=True) for name in ("logged", "center", "scale", "lowest", "highest"))
        usual = columns["usual"].drop_nulls().to_numpy(writable=True)
        transform = cls(columns["feature"], columns["source"], columns["category"], *numbers)
        return replace(transform, usual=usual) if len(usual) else transform

    @cached_property
    def groups(self) -> Indices:
        """For each fitted column, the number of its input column. The indicators of one text column share one."""
        return self.sources.rle_id().to_numpy().astype(np.int64)

    @cached_property
    def numeric_features(self) -> list[str]:
        """The input's numeric features, in order."""
        return self.sources.filter(self.categories.is_null()).to_list()

    @cached_property
    def text_features(self) -> list[str]:
        """The input's text features, in order."""
        return self.sources.filter(self.categories.is_not_null()).unique(maintain_order=True).to_list()


def _take_logs(rows: Rows, logged: Mask, names: pl.Series) -> Floats:
    """log(1 + x) of the logged columns. With none, the rows' own array."""
    raw = rows.values
    if not logged.any():
        return raw
    if len(impossible := np.argwhere((raw <= -1) & logged)):
        row, column = map(int, impossible[0])
        raise InputError(
            f'Row {rows.ids[row]}, column "{names[column]}": log(1 + x) needs values above −1, '
            f"not {raw[row, column]:g}. Correct the cell, or take the column out of log."
        )
    return np.log1p(raw, out=raw.copy(), where=logged)


def _logged(dataset: Dataset, spec: Spec) -> Mask:
    """A column's own name wins over the words `all` and `skewed`."""
    logged = dataset.numeric.is_in(spec.log).to_numpy(writable=True)
    # A column that is constant or empty this time has been dropped, and needs no log.
    dropped = dataset.columns.filter(pl.col("role") == "dropped")["feature"]
    for name in spec.log:
        if name in dataset.numeric or name in dropped:
            continue
        if name not in ("all", "skewed"):
            nearest = get_close_matches(name, dataset.numeric.to_list(), 1, 0)
            raise SpecError(
                f'log: "{name}" is not a numeric feature.' + "".join(f' Did you mean "{n}"?' for n in nearest)
            )
        logged |= True if name == "all" else skewed_amounts(dataset.values)
    return logged


def _indicators(dataset: Dataset) -> pl.DataFrame:
    """One row for each category of each text feature: its fitted column's name, and its share of the rows."""
    taken, rows = set(dataset.numeric), []
    for name, texts in dataset.categorical.items():
        counts = texts.alias("category").drop_nulls().value_counts(normalize=True).sort("category")
        if len(counts) > MOST_CATEGORIES:
            raise InputError(
                f'"{name}" has {len(counts):,} categories, and at most {MOST_CATEGORIES:,} can be fitted. '
                "Group them, or take the column out of input.categorical."
            )
        for category, share in counts.iter_rows():
            feature = f"{name}={category}"
            while feature in taken:
                feature += "'"
            taken.add(feature)
            rows.append((feature, name, category, share))
    if rows:
        needed = 32 * len(dataset.ids) * len(taken)
        check_memory(f"A table with {len(rows):,} categories", needed, "Group them, or fit on fewer text columns.")
    schema = {"feature": pl.String, "source": pl.String, "category": pl.String, "share": pl.Float64}
    return pl.DataFrame(rows, schema, orient="row")


def _category_scale(indicators: pl.DataFrame) -> Floats:
    """As in the analysis of mixed data, where a column of K categories has a variance of K − 1.

    With many categories that would drown the other columns, and make an outlier of each row in a rare one. So the
    indicators of such a column share one scale, which gives it the variance of one numeric column.
    """
    share = pl.col("share")
    columns = indicators.select(
        many=pl.len().over("source") > _MANY_CATEGORIES, shared=(share * (1 - share)).sum().over("source").sqrt()
    )
    return np.where(columns["many"], columns["shared"], indicator_scale(indicators["share"].to_numpy()))
