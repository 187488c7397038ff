"""Tables of the filled gaps, of how the way to fill them was chosen, and of the model that fills new rows."""

import polars as pl

from screeline.schemas.tables.base import Table, column


class ImputedCells(Table, key=["id", "feature"]):
    """One row for each cell that was filled."""

    _per_row = True

    id: str = column("The row's id.")
    feature: str = column("The input column.")
    value: float = column("The fill, in the user's units; null for a text column.", nullable=True)
    category: str = column("The likeliest category, for a text column.", nullable=True)
    share: float = column("That category's share of the fill.", nullable=True, ge=0, le=1)
    std_error: float = column(
        "The fill ± 1.96 of these covers about 95% of true values. For a text column, it is that of the share.", ge=0
    )


class ImputedDraws(Table, key=["draw", "id", "feature"]):
    """One row for each filled cell in each multiple imputation. It is empty unless impute.draws is set."""

    _per_row = True

    draw: pl.Int32 = column("The imputation.", ge=1)
    id: str = column("The row's id.")
    feature: str = column("The input column.")
    value: float = column("The drawn value, in the user's units; null for a text column.", nullable=True)
    category: str = column("The drawn category, for a text column.", nullable=True)


class FillLimits(Table, key=["id", "feature"]):
    """One row for each gap that the input gave a limit, such as <1.34. Its fill and its draws keep to that."""

    _per_row = True

    id: str = column("The row's id.")
    feature: str = column("The input column.")
    lowest: float = column("The least that the value can be; null for no limit.", nullable=True)
    highest: float = column("The most.", nullable=True)


class FillCandidates(Table, key=["candidate"]):
    """One row for each way of filling that was tried on held-out cells, and one for their blend."""

    candidate: str = column("The candidate, or blend. A name that starts with log_ sees skewed columns as logarithms.")
    rank: int = column("Its rank, for a low-rank method.", nullable=True, ge=1)
    penalty: float = column("Its penalty or ridge, where it has one.", nullable=True, ge=0)
    n_cells: int = column("The observed cells that were held out.", ge=0)
    mse: float = column(
        "The mean squared error to expect of it on the table's own gaps, in standard deviations of each column.",
        nullable=True,
        ge=0,
    )
    weight: float = column("Its share in the fills, averaged over the features; null for the blend.", nullable=True)
    chosen: bool = column("Whether the fills use it.")


class FillErrors(Table, key=["candidate", "feature"]):
    """One row for each candidate and each fitted column in which cells were held out."""

    candidate: str = column("The candidate, as in fill_candidates.")
    feature: str = column("The fitted column.")
    n_cells: int = column("Its observed cells that were held out.", ge=1)
    rmse: float = column(
        "The root mean squared error to expect, in the user's units; of the share, for a category.", ge=0
    )
    n_gaps: int = column("The column's own gaps.", ge=0, nullable=True)
    rmse_of_mean: float = column("The same error for the column's mean.", ge=0, nullable=True)


class FillFeatures(Table, key=["position"]):
    """One row for each fitted column: the part of the filling model that all its candidates share."""

    position: int = column("The column's place in the matrix, from 1.", ge=1)
    feature: str = column("The fitted column.")
    lowest: float = column("Its least possible fill, in the user's units; null for no bound.", nullable=True)
    highest: float = column("Its greatest possible fill.", nullable=True)
    guarded: bool = column("Whether stray cells are ignored and wild fills tamed.", nullable=True)
    trusted_lowest: float = column("The scaled value below which a cell is a stray; null for none.", nullable=True)
    trusted_highest: float = column("And that above which it is.", nullable=True)
    center: float = column("What the model subtracts from the scaled column.")
    scale: float = column("What it then divides by, giving z.", gt=0)
    calibration: float = column("The multiple, found on held-out cells, of the model's own standard error.", gt=0)
    log_origin: float = column("log_ candidates see log(1 + t), where t = (z − log_origin) / log_width.", nullable=True)
    log_width: float = column("Negative where the column is skewed to the left.", nullable=True)
    log_center: float = column("What is subtracted from that logarithm.", nullable=True)
    log_scale: float = column("What it is then divided by.", nullable=True, gt=0)
    log_ceiling: float = column("The most that a prediction of the logarithm may be.", nullable=True)


class FillParameters(Table, key=["candidate", "parameter", "component", "position", "other_position"]):
    """One row for each number in the candidates that fill gaps, on the columns that fill_features defines."""

    _per_row = True  # it can be as large as the input, so the database does not copy it

    candidate: str = column("The candidate, as in fill_candidates.")
    parameter: str = column(
        "For every candidate: order, warped, blend_weight, error_weight. For mixtures: size (of each mixture), "
        "freedom, weight, mean, covariance (the upper triangle). For linear models: center, noise, loading. "
        "For hard: start, axis."
    )
    component: pl.Int32 = column("The Gaussian component, mixture or factor that it belongs to.", nullable=True, ge=1)
    position: pl.Int32 = column("The fitted column that it belongs to.", nullable=True, ge=1)
    other_position: pl.Int32 = column(
        "The second column of a covariance, or the iteration of an axis.", nullable=True, ge=1
    )
    value: float = column("The number.")


class FillTrees(Table, key=["position"]):
    """One row for each fitted column whose fills are corrected by boosted trees."""

    position: int = column("The fitted column, as in fill_features.", ge=1)
    first_position: int = column("The first fitted column of the same input column, with which it shares trees.", ge=1)
    absent: float = column("The z that stands for a share of 0; for a numeric column, 0.")
    present: float = column("The z that stands for a share of 1; for a numeric column, 1.")
    model: str = column("The trees, in LightGBM's text format; only in the first column's row.", nullable=True)
