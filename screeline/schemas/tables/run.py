"""Tables about the run and its input."""

from datetime import datetime

import polars as pl

from screeline.schemas.tables.base import Table, column


class Runs(Table):
    """One row for each run that finished."""

    name: str = column("The name that the runs of one series share.")
    started_at: datetime = column("When the run started, in UTC.")
    seconds: float = column("How long it took.", ge=0)
    n_rows: int = column("Rows that were analysed.", ge=0)
    n_features: int = column("Columns that were fitted on.", ge=0)
    n_missing: int = column("Gaps in those rows and columns.", ge=0)
    input_sha256: str = column("SHA-256 of the input.")
    labels_sha256: str = column("SHA-256 of input.labels_file.", nullable=True)
    spec: str = column("The resolved spec, as JSON: every key, with defaults trimmed to the table.")
    requested: str = column("The keys of the spec that the user gave, as JSON.")
    versions: str = column("Versions of screeline, Python and the numerical libraries, as JSON.")
    format_version: int = column("The version of the store's format.", ge=1)
    cluster_method: str = column("The method of the clustering in `observations.cluster`.", nullable=True)
    cluster_k: pl.Int32 = column("Its K.", nullable=True, ge=1)
    id_column: str = column("The input column that holds the ids.", nullable=True)
    real_ids: bool = column("Whether ids come from the input; otherwise they are positions.")
    matched_run_id: str = column("The earlier run whose cluster numbers and signs this one keeps.", nullable=True)
    experiment_id: str = column("Shared by the runs of one sweep.", nullable=True)


class StageTimings(Table, key=["stage"]):
    """One row for each stage that ran."""

    stage: str = column("The stage.")
    seconds: float = column("How long it took.", ge=0)


class Notices(Table, key=["code", "message"]):
    """One row for each thing that the user should know."""

    code: str = column("The kind of notice.")
    message: str = column("What happened, and what to do if that is not wanted.")


class Features(Table, key=["feature"]):
    """One row for each column of the input."""

    feature: str = column("The column's name.")
    role: str = column("feature, id, label or dropped.", isin=["feature", "id", "label", "dropped"])
    reason: str = column("Why it has that role.")
    n_missing: int = column("Its gaps, in every row of the input.", ge=0)
    mean: float = column("The mean of its observed values, in the user's units.", nullable=True)
    sd: float = column("Their standard deviation (divisor n), in the user's units.", nullable=True, ge=0)
    center: float = column("What scaling subtracts, after any log.", nullable=True)
    scale: float = column("What scaling then divides by.", nullable=True, gt=0)


class FeatureLevels(Table, key=["feature", "value"]):
    """One row for each word that was fitted as a number, such as Agree or yes."""

    feature: str = column("The column.")
    value: str = column("The word, as the input has it.")
    score: float = column("The number that stands for it.")
    is_boolean: bool = column("Whether the input holds it as a boolean, true or false.")


class FittedColumns(Table, key=["position"]):
    """One row for each column of the matrix that is fitted: a numeric feature, or one category of a text feature."""

    position: int = column("Its place in the matrix, from 1.", ge=1)
    feature: str = column("Its name in loadings, centroids and profiles; column=category for a category.")
    source: str = column("The input column that it comes from.")
    category: str = column("The category that it indicates.", nullable=True)
    logged: bool = column("Whether log(1 + x) is taken before scaling.")
    center: float = column("What scaling subtracts.")
    scale: float = column("What scaling then divides by.", gt=0)
    lowest: float = column("Its least observed value, in the user's units.")
    highest: float = column("Its greatest.")
    usual: float = column("With normalize: total, its usual amount in a row of the median total.", nullable=True, ge=0)


class ModelParameters(Table, key=["part", "k", "parameter", "position", "other_position"]):
    """One row for each number that `apply` needs and no other table holds, such as the centres of a large table."""

    _per_row = True  # it can be large, so the database does not copy it

    part: str = column(
        "The part of the model: a method of clustering, a summary of the rows, components, outliers or rotation."
    )
    k: pl.Int32 = column("The number of clusters, for a method of clustering.", nullable=True, ge=1)
    parameter: str = column("The number, vector or matrix that it belongs to.")
    position: pl.Int32 = column("Its place in a vector, or its row in a matrix.", nullable=True, ge=1)
    other_position: pl.Int32 = column("Its column in a matrix.", nullable=True, ge=1)
    value: float = column("The number.")


class Observations(Table, key=["id"]):
    """One row for each row of the input."""

    _per_row = True

    id: str = column("The row's id.")
    source_row: int = column("Its place among the data rows of the input, from 1.", ge=1)
    included: bool = column("Whether it was analysed. A row with no observed feature is not.")
    n_missing: int = column("Its gaps among the features.", ge=0)
    cluster: pl.Int32 = column(
        "Its cluster in the published clustering: the segments, the one K asked for, or else the recommended one.",
        nullable=True,
        ge=1,
    )
    outlier: bool = column("Whether it lies unusually far within or from the retained components.", nullable=True)


class Labels(Table, key=["id", "label"]):
    """One row for each row and label."""

    _per_row = True

    id: str = column("The row's id.")
    label: str = column("The label's column.")
    value: str = column("Its value, as text.", nullable=True)
