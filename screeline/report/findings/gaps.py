"""How gaps were filled, and how well each method fills them."""

from screeline.report.facts import CANDIDATES, GRID, Facts
from screeline.report.findings.room import Room
from screeline.report.words import counted, listed, number, percent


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
    text += f"; held-out error {number(fill['mse'] ** 0.5)} SD"
    means = [row["mse"] for row in facts.rows(CANDIDATES) if row["candidate"] == "mean" and row != fill]
    return f"{text}, against {number(means[0] ** 0.5)} for column means." if means and room.items > 1 else f"{text}."


def grid_finding(facts: Facts) -> str | None:
    """The cell of the error grid with the least error, beside column means at the same fraction."""
    if not (grid := facts.rows(GRID)):
        return None
    best = min(grid, key=lambda cell: cell["mse"])
    rank = f" at rank {best['rank']}" if best["rank"] else ""
    method = "the column mean" if best["method"] == "mean" else best["method"]
    text = f"Best is {method}{rank}: MSE {number(best['mse'])} with {percent(best['fraction'])} hidden"
    means = [cell for cell in grid if cell["method"] == "mean" and cell["fraction"] == best["fraction"]]
    text += f" (column means: {number(means[0]['mse'])})" if means and best["method"] != "mean" else ""
    return text + ("." if best["converged_share"] == 1 else ", not converged.")
