"""The list of rows, and why each outlier is one."""

from dataclasses import dataclass

import polars as pl

from screeline.report.facts import FARTHEST, Facts
from screeline.report.figures.figure import shared
from screeline.report.figures.sample import MOST_LISTED_OUTLIERS, listed_scores, listed_sql
from screeline.report.findings.components import axes_of
from screeline.report.names import distinct
from screeline.report.words import listed, number

_MOST_COLUMNS = 30
_LONGEST_CELL = 80
_CELLS_TOLD = 2


@dataclass(frozen=True)
class RowList:
    """`frame` has source_row and id; where they apply cluster, previous, unusual and scores; and then the values."""

    frame: pl.DataFrame
    titles: dict[str, str]  # of the columns of values
    note: str


@shared
def oddities(facts: Facts) -> dict[str, str]:
    """What is odd about each of the farthest outliers. The cells themselves are values, which may be private."""
    if not facts.variance or not facts.outliers:
        return {}
    cells = facts.rows(
        "select id, feature, value, expected, category from outlier_reasons join fitted_columns using (feature) "
        f"where id in ({FARTHEST} limit {MOST_LISTED_OUTLIERS}) "
        f"qualify row_number() over (partition by id order by share desc, feature) <= {_CELLS_TOLD} "
        "order by share desc, feature"
    )
    told: dict[str, list[str]] = {}
    for cell in cells:
        name, gap = facts.names.quoted(cell["feature"], 40), cell["value"] - cell["expected"]
        if cell["category"] is not None:
            text = name if gap > 0 else f"not {name}"
        elif facts.shows_values:
            text = f"{name} is {number(cell['value'], gap)} (expected {number(cell['expected'], gap)})"
        else:
            text = f"{'high' if gap > 0 else 'low'} {name}"
        told.setdefault(cell["id"], []).append(text)
    return {name: listed(texts) for name, texts in told.items()}


def row_list(facts: Facts, completed: pl.LazyFrame | None, most_bytes: int) -> RowList | None:
    """Every row of a small table. Of a large one, the outliers, the rows that moved, and a sample."""
    is_clustered = facts.subject is not None and facts.subject.is_published
    if not facts.shows_rows or not (is_clustered or facts.variance):
        return None
    wanted = f"select id from ({listed_sql(facts)})"
    rows = facts.frame(listed_sql(facts))
    reasons = oddities(facts)
    why = pl.col("id").replace_strict(reasons, default="far from the other rows", return_dtype=pl.String)
    rows = rows.with_columns(unusual=pl.when("outlier").then(why)).drop("outlier")
    if facts.run["matched_run_id"]:
        moves = facts.frame(f"select id, previous_cluster as previous from cluster_moves where id in ({wanted})")
        rows = rows.join(moves, "id", "left", maintain_order="left")
    if len(axes_of(facts).variance) > 1:
        rows = rows.join(listed_scores(facts), "id", "left", maintain_order="left")
    values, left_out = _values(facts, rows["source_row"], completed)
    titles = {f"value{place}": title for place, title in enumerate(distinct(values, 40).values())}
    if titles:
        rows = rows.join(_filled(facts, wanted, list(values)), "id", "left", maintain_order="left")
        rows = rows.hstack(
            [_as_number_or_text(one).alias(field) for field, one in zip(titles, values.values(), strict=True)]
        )
    rows = _within_bounds(rows.select(column.name for column in rows if column.count()), most_bytes)
    return RowList(rows.sort("source_row"), titles, _note(facts, rows, left_out))


def _values(facts: Facts, source_rows: pl.Series, completed: pl.LazyFrame | None) -> tuple[dict[str, pl.Series], int]:
    """The features and then the labels, and how many of them there was no room for."""
    if not facts.shows_values or facts.spec["input"]["dissimilarity"]:
        return {}, 0
    columns = facts.frame("select feature, role from features where role in ('feature', 'label')")
    names = columns.sort("role", maintain_order=True)["feature"]
    values = facts.values(source_rows, names.head(_MOST_COLUMNS).to_list(), completed)
    return values, len(names) - len(values)


def _as_number_or_text(column: pl.Series) -> pl.Series:
    if column.dtype.is_numeric():
        numbers = column.cast(pl.Float64)
        if not (numbers.abs() >= 2**53).any() or column.dtype.is_float():
            return numbers
    return pl.Series(column.name, [None if cell is None else str(cell) for cell in column], pl.String)


def _filled(facts: Facts, wanted: str, columns: list[str]) -> pl.DataFrame:
    """For each row with gaps, the columns of values in which it has a fill, as `value0 value3`."""
    cells = facts.frame(f"select id, feature from imputed_cells where id in ({wanted}) order by all")
    fields = {name: f"value{place}" for place, name in enumerate(columns)}
    field = pl.col("feature").replace_strict(fields, default=None, return_dtype=pl.String)
    return cells.group_by("id").agg(filled=field.str.join(" "))


def _within_bounds(rows: pl.DataFrame, most_bytes: int) -> pl.DataFrame:
    """With long texts shortened, and without the last rows if the page would grow too large."""
    size = pl.repeat(0, pl.len(), dtype=pl.Int64)
    for column in rows:
        if column.dtype != pl.String:
            size += 20 if column.name.startswith("value") else 9  # a value keeps all its digits
            continue
        if column.name not in ("unusual", "filled"):
            long = column.filter(column.str.len_chars() > _LONGEST_CELL)
            rows = rows.with_columns(column.replace(distinct(long, _LONGEST_CELL)) if len(long) else column)
        text = pl.col(column.name)
        written = text.str.len_bytes() + 5 * text.str.count_matches(r'[<"\\\x00-\x1f]')  # as JSON in HTML escapes it
        size += 5 + pl.when(text.is_first_distinct()).then(written + 3).fill_null(0)
    return rows.filter(size.cum_sum() <= most_bytes)


def _note(facts: Facts, rows: pl.DataFrame, left_out: int) -> str:
    parts = []
    if len(rows) < facts.run["n_rows"]:
        first = ["the farthest outliers"] * ("unusual" in rows.columns) + ["rows that moved"] * (
            "previous" in rows.columns
        )
        parts.append(
            f"Lists {len(rows):,} of the {facts.run['n_rows']:,} rows: {listed([*first, 'a sample'])}. "
            "screeline export writes them all."
        )
    if "filled" in rows.columns:
        parts.append("Values in italics were filled in.")
    if left_out:
        parts.append(f"{left_out:,} more columns are not shown.")
    return " ".join(parts)
