"""Tables of the principal components."""

import polars as pl

from screeline.schemas.tables.base import Table, column


class PcaVariance(Table, key=["component"]):
    """One row for each component. Intervals and stability need the stability stage."""

    component: pl.Int32 = column("The component, from 1.", ge=1)
    variance: float = column("Its variance (divisor n), allowing for the uncertainty of any filled cells.", ge=0)
    pve: float = column("The proportion of variance that it explains.", ge=0, le=1)
    cumulative_pve: float = column("The proportion that it and the earlier components explain.", ge=0, le=1)
    retained: bool = column("Whether it and all before it exceed their null_variance.")
    null_variance: float = column(
        "The variance that it had to exceed to be retained: what chance gives, and at least 0.7 of an average "
        "column's. Null after the first component that fails.",
        nullable=True,
        ge=0,
    )
    pve_low: float = column("The lower end of a 95% interval on pve.", nullable=True, ge=0, le=1)
    pve_high: float = column("The upper end.", nullable=True, ge=0, le=1)
    stability: float = column(
        "The mean absolute cosine between its loadings and their match on resampled rows; 1 is the same direction.",
        nullable=True,
        ge=0,
        le=1,
    )
    approximate: bool = column("Whether resampling and parallel analysis used a sample or summary of the table.")
    total_correlation: float = column(
        "The correlation of its scores with each row's total, or with the log of that if it is closer. "
        "Null unless the features are amounts that can be added up.",
        nullable=True,
        ge=-1,
        le=1,
    )


class PcaLoadings(Table, key=["component", "feature"]):
    """One row for each component and feature."""

    component: pl.Int32 = column("The component, from 1.", ge=1)
    feature: str = column("The feature.")
    loading: float = column("The feature's weight. The squares sum to 1 in each component.")
    loading_low: float = column("The lower end of a 95% interval on the loading.", nullable=True)
    loading_high: float = column("The upper end.", nullable=True)
    correlation: float = column("The correlation of the feature with the component's scores.", nullable=True)
    cos2: float = column("The share of the feature's variance that the component explains.", nullable=True, ge=0)
    contribution: float = column("The feature's share of the component, in percent.", ge=0)
    feature_rank: pl.Int32 = column("1 for the feature that contributes most to the component, and so on.", ge=1)


class PcaScores(Table, key=["id", "component"]):
    """One row for each row and component."""

    _per_row = True

    id: str = column("The row's id.")
    component: pl.Int32 = column("The component, from 1.", ge=1)
    score: float = column("The row's coordinate on the component.")
    cos2: float = column("The share of the row's squared distance from the centre that lies along it.", nullable=True)
    contribution: float = column("The row's share of the component's variance, in percent.", nullable=True)


class PcaDistances(Table, key=["id"]):
    """One row for each row: how far it lies within, and from, the retained components of the ordinary rows."""

    _per_row = True

    id: str = column("The row's id.")
    score_distance: float = column("Its distance from the centre within the subspace, in standard deviations.", ge=0)
    orthogonal_distance: float = column("Its distance from the subspace, with each column in its own spreads.", ge=0)
    outlier: bool = column("Whether either distance is over its limit in pca_limits.")


class PcaLimits(Table):
    """One row for each run: the distances beyond which a row, fitted or new, is an outlier."""

    components: pl.Int32 = column("The components that span the subspace: as many as are retained, at most.", ge=0)
    score_limit: float = column("The limit on score_distance.", ge=0)
    orthogonal_limit: float = column("The limit on orthogonal_distance.", ge=0)


class PcaCenters(Table, key=["feature"]):
    """One row for each feature: the point that scores are measured from."""

    feature: str = column("The feature.")
    center: float = column("Its mean, in scaled units, with gaps filled.")


class OutlierReasons(Table, key=["id", "feature"]):
    """One row for each outlier and each of the cells, at most five, that make it odd."""

    _per_row = True

    id: str = column("The row's id.")
    feature: str = column("The feature.")
    value: float = column("The cell, in your units.")
    expected: float = column("What the row's ordinary cells would lead one to expect there, in your units.")
    share: float = column("The cell's share of the row's squared departures from what is expected.", ge=0, le=1)


class PcaLabels(Table, key=["component", "label", "value"]):
    """One row for each component and numeric label, or each value of another label. Labels take no part in the fit."""

    component: pl.Int32 = column("The component, from 1.", ge=1)
    label: str = column("The label.")
    value: str = column("One of its values; null for a numeric label.", nullable=True)
    correlation: float = column(
        "The correlation of the scores with a numeric label, or with having this value.", nullable=True, ge=-1, le=1
    )
    mean_score: float = column("The mean score of the rows with this value; null for a numeric label.", nullable=True)
    strength: float = column(
        "For the whole label: the size of the correlation, or the correlation ratio (eta).", nullable=True, ge=0, le=1
    )
    n_rows: int = column("The rows that have this value, or any value of a numeric label.", ge=1)


class PcaRotatedVariance(Table, key=["component"]):
    """One row for each rotated component. The rotated tables are empty without pca.rotation."""

    component: pl.Int32 = column("The rotated component, from 1, largest first.", ge=1)
    variance: float = column("The variance that it accounts for. They sum to that of the components that were rotated.")
    pve: float = column("That as a proportion of all the variance.")
    cumulative_pve: float = column("The proportion that it and the earlier ones account for.")


class PcaRotatedLoadings(Table, key=["component", "feature"]):
    """One row for each rotated component and feature."""

    component: pl.Int32 = column("The rotated component, from 1.", ge=1)
    feature: str = column("The feature.")
    loading: float = column(
        "How far the scaled feature moves for one standard deviation of the component. "
        "For varimax on standardised features, their correlation."
    )
    feature_rank: pl.Int32 = column("1 for the feature with the largest loading, and so on.", ge=1)


class PcaRotatedScores(Table, key=["id", "component"]):
    """One row for each row and rotated component."""

    _per_row = True

    id: str = column("The row's id.")
    component: pl.Int32 = column("The rotated component, from 1.", ge=1)
    score: float = column("The row's coordinate on it, in standard deviations.")


class PcaRotatedCorrelations(Table, key=["component", "other_component"]):
    """One row for each pair of rotated components, in both orders. Only promax lets them correlate."""

    component: pl.Int32 = column("A rotated component.", ge=1)
    other_component: pl.Int32 = column("Another, or the same.", ge=1)
    correlation: float = column("The correlation of their scores.", ge=-1, le=1)


class PcaRotatedLabels(PcaLabels):
    """As pca_labels, for the rotated components."""
