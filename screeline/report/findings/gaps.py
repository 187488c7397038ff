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


def gaps(facts: Facts, room: Room) -> str | None:
    """How many cells were filled, and the error to expect."""
    run, fill, method = facts.run, facts.fill, facts.spec["impute"]["method"]
    if not run["n_missing"]:
        return None if facts.spec["input"]["dissimilarity"] else "None, so nothing was filled."
    used = sorted((row for row in facts.rows(CANDIDATES) if row["weight"]), key=lambda row: -row["weight"])
    if len(used) > 1 and room.items > 2:
        method += f" (a blend of {listed((row['candidate'] for row in used), min(room.items - 1, 3))})"
    elif len(used) == 1 and used[0]["candidate"] != method:
        method += f" ({used[0]['candidate']})"
    elif fill and fill["rank"]:
        method += f" at rank {fill['rank']}"
    share = percent(run["n_missing"] / (run["n_rows"] * run["n_features"]))
    text = f"Filled {counted(run['n_missing'], 'cell')} ({share}) by {method}"
    if not fill or fill["mse"] is None:
        return f"{text}; too few cells to test it."
    text += f"; expect an error of {number(fill['mse'] ** 0.5)} SD"
    means = [row["mse"] for row in facts.rows(CANDIDATES) if row["candidate"] == "mean" and row != fill]
    text += f", against {number(means[0] ** 0.5)} for column means." if means and room.items > 1 else "."
    columns = facts.rows(COLUMN_ERRORS.format(candidate=fill["candidate"])) if room.items > 3 else []
    if shown := columns[: room.items // 2]:
        errors = (
            f"{room.name(c['feature'])} ±{number(c['rmse'])} (its mean: ±{number(c['rmse_of_mean'])})" for c in shown
        )
        text += f" By column: {listed(errors, len(shown), len(columns))}."
    return text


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
    return "SD" if facts.spec["scale"] == "standard" else "the units of the scaled columns"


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
