"""Tables of the principal components."""

import polars as pl

from screeline.schemas.tables.base import Table, column


class PcaVariance(Table, key=["component"]):
    """One row for each component. Intervals and stability need the stability stage."""

    component: pl.Int32 = column("The component, from 1.", ge=1)
    variance: float = column("Its variance (divisor n), allowing for the uncertainty of any filled cells.", ge=0)
    pve: float = column("The proportion of variance that it explains.", ge=0, le=1)
    cumulative_pve: float = column("The proportion that it and the earlier components explain.", ge=0, le=1)
    retained: bool = column("Whether parallel analysis finds it stronger than chance.")
    null_variance: float = column("The variance that it had to exceed to be retained.", nullable=True, ge=0)
    pve_low: float = column("The lower end of a 95% interval on pve.", nullable=True, ge=0, le=1)
    pve_high: float = column("The upper end.", nullable=True, ge=0, le=1)
    stability: float = column(
        "The mean absolute cosine between its loadings and their match on resampled rows; 1 is the same direction.",
        nullable=True,
        ge=0,
        le=1,
    )
    approximate: bool = column("Whether resampling and parallel analysis used a sample or summary of the table.")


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
    """One row for each row: how far it lies within, and from, the subspace of the retained components."""

    _per_row = True

    id: str = column("The row's id.")
    score_distance: float = column("Its distance from the centre within the subspace, in standard deviations.", ge=0)
    orthogonal_distance: float = column("Its distance from the subspace, in scaled units.", ge=0)
    outlier: bool = column("Whether either distance is over its limit in pca_limits.")


class PcaLimits(Table):
    """One row for each run: the distances beyond which a row, fitted or new, is an outlier."""

    components: pl.Int32 = column("The components that span the subspace: the retained ones.", ge=0)
    score_limit: float = column("The limit on score_distance.", ge=0)
    orthogonal_limit: float = column("The limit on orthogonal_distance.", ge=0)


class PcaCenters(Table, key=["feature"]):
    """One row for each feature: the point that scores are measured from."""

    feature: str = column("The feature.")
    center: float = column("Its mean, in scaled units, with gaps filled.")
