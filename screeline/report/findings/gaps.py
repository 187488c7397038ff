"""How gaps were filled, and how well each method fills them."""

from screeline.model.imputer.quoted import Cell, Quoted
from screeline.report.facts import CANDIDATES, GRID, Facts
from screeline.report.findings.room import Room
from screeline.report.words import counted, listed, number, percent

# The numeric columns that have gaps, those with the most first.
COLUMN_ERRORS = (
    "select feature, n_gaps, rmse, rmse_of_mean from fill_errors join fitted_columns using (feature)\n"
    "where candidate = '{candidate}' and n_gaps > 0 and category is null order by n_gaps desc, position"
)
_UNDER_AUTOS_MASKS = (
    "select method, rank, avg(mse) as mse from completion_trials where abs(fraction - {}) < 1e-12\n"
    "and repeat in (select repeat from completion_trials where method = 'auto') group by all"
)
_PATTERNS = {
    "random": "at random",
    "column": "where another column is high",
    "value": "among high values",
    "blocks": "in blocks",
    "own": "like the real gaps",
}
_CLEARLY_BETTER = 0.8  # as a share of auto's squared error
_NOTABLE_GAIN = 0.02  # as a share of the error of column means


def gaps(facts: Facts, room: Room) -> str | None:
    """How many cells were filled, and the error to expect."""
    if not facts.run["n_missing"]:
        return None if facts.spec["input"]["dissimilarity"] else "None, so nothing was filled."
    text = f"Filled {_how_many(facts)} {_way(facts)}"
    if not (fill := facts.fill) or fill["mse"] is None:
        return f"{text}; too few cells to test it."
    text += f"; expect to miss by {number(fill['mse'] ** 0.5)} standard deviations"
    mean = _error_of_means(facts)
    text += f", against {number(mean)} for column means." if mean and room.items > 1 else "."
    columns = facts.rows(COLUMN_ERRORS.format(candidate=fill["candidate"])) if room.items > 3 else []
    if shown := [column for column in columns if column["rmse_of_mean"] is not None][: room.items // 2]:
        errors = (
            f"{room.name(c['feature'])} ±{number(c['rmse'])} (its mean: ±{number(c['rmse_of_mean'])})" for c in shown
        )
        text += f" By column: {listed(errors, len(shown), len(columns))}."
    return text


def how_filled(facts: Facts) -> str | None:
    """The same for a reader who has no use for standard deviations."""
    if not facts.run["n_missing"]:
        return None
    text = f"{_how_many(facts)} {'was' if facts.run['n_missing'] == 1 else 'were'} empty, and filled in {_way(facts)}."
    if not (fill := facts.fill) or fill["mse"] is None or not (mean := _error_of_means(facts)):
        return text
    gain = 1 - fill["mse"] ** 0.5 / mean
    result = f"misses by {percent(gain)} less than" if gain >= _NOTABLE_GAIN else "does no better than"
    return f"{text} Tested on known cells, that {result} each column's mean."


def _how_many(facts: Facts) -> str:
    run = facts.run
    return f"{counted(run['n_missing'], 'cell')} ({percent(run['n_missing'] / (run['n_rows'] * run['n_features']))})"


def _way(facts: Facts) -> str:
    """The candidates' own names are left to the figure that compares them."""
    fill, method = facts.fill, facts.spec["impute"]["method"]
    if method == "mean" or (fill and fill["candidate"] == "mean"):
        return "with each column's mean"
    if method == "auto":
        return "from the rest of each row"
    return f"from the rest of each row, by the method {method}" + (
        f" at rank {fill['rank']}" if fill and fill["rank"] else ""
    )


def _error_of_means(facts: Facts) -> float | None:
    """In standard deviations, unless means made the fills."""
    means = (row for row in facts.rows(CANDIDATES) if row["candidate"] == "mean" and row != facts.fill)
    return next((float(row["mse"] ** 0.5) for row in means if row["mse"]), None)


def best_way_to_fill(facts: Facts) -> str:
    """The best method of an error grid that has cells, against column means."""
    quoted = Quoted.of(facts.frame(GRID))
    best, mean = next(iter(quoted.best.values())), quoted.best.get("mean")
    if best is mean:
        return "No method fills gaps better than each column's mean."
    gain = (
        f", with {percent(1 - (best['mse'] / mean['mse']) ** 0.5)} less error than column means"
        if mean and mean["mse"]
        else ""
    )
    return f"The method {_named(best, quoted)} fills gaps best{gain}."


def grid_finding(facts: Facts) -> str | None:
    """Each method's least error at one fraction, and which method to use."""
    if (grid := facts.frame(GRID)).is_empty():
        return None
    quoted = Quoted.of(grid)
    errors = [f"{number(cell['mse'] ** 0.5)} for {_named(cell, quoted)}" for cell in quoted.best.values()]
    hidden = f"{percent(quoted.fraction)} hidden {_PATTERNS[grid['pattern'][0]]}"
    text = f"With {hidden}, the error in {grid_unit(facts)} is {listed(errors, len(errors))}."
    return f"{text} {_advice(facts, quoted)}".rstrip()


def grid_unit(facts: Facts) -> str:
    """What the root of the grid's `mse` is measured in."""
    return "standard deviations" if facts.spec["scale"] == "standard" else "the units of the scaled columns"


def _named(cell: Cell, quoted: Quoted) -> str:
    if not cell["rank"]:
        return "column means" if cell["method"] == "mean" else str(cell["method"])
    last = quoted.at_last_rank and cell["rank"] == max(other["rank"] or 0 for other in quoted.best.values())
    notes = ["the last tried"] * last + ["not converged"] * (cell["converged_share"] < 1)
    return f"{cell['method']} at rank {cell['rank']}" + (f" ({', '.join(notes)})" if notes else "")


def _advice(facts: Facts, quoted: Quoted) -> str:
    """`auto` blends the others, so one of them has to beat it clearly, under the masks that both were tried on."""
    if "auto" not in quoted.best:
        return ""
    paired = {
        (row["method"], row["rank"]): row["mse"] for row in facts.rows(_UNDER_AUTOS_MASKS.format(quoted.fraction))
    }
    method, cell = next(iter(quoted.best.items()))
    if paired[method, cell["rank"]] < _CLEARLY_BETTER * paired["auto", None]:
        return f"Try impute.method {method}" + (f" with impute.rank {cell['rank']}." if cell["rank"] else ".")
    verb = "Keep" if facts.spec["impute"]["method"] == "auto" else "Use impute.method"
    return f"{verb} auto." if method == "auto" else f"{verb} auto: the difference is within the luck of the masks."
