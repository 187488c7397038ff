"""What the components are, and which rows lie far from them."""

from screeline.report.facts import Facts
from screeline.report.findings.room import Room
from screeline.report.words import clipped, counted, listed, percent


def retention_finding(facts: Facts) -> str:
    """How many components are stronger than chance."""
    retained = [row for row in facts.variance if row["retained"]]
    if not retained:
        return f"No component is stronger than chance; PC1 explains {percent(facts.variance[0]['pve'])}."
    verb, share = "matters" if len(retained) == 1 else "matter", percent(retained[-1]["cumulative_pve"])
    return f"{counted(len(retained), 'component')} {verb}, with {share} of the variance."


def components(facts: Facts, room: Room) -> str | None:
    """The leading components, each with its strongest features."""
    if not facts.variance:
        return None
    top = facts.rows("from pca_loadings where feature_rank <= 3 and component <= 4 order by component, feature_rank")
    parts = [retention_finding(facts)]
    for row in [row for row in facts.variance if row["retained"]][: min(room.items, 4)]:
        own = [loading for loading in top if loading["component"] == row["component"]]
        strong = [one for one in own if abs(one["loading"]) >= abs(own[0]["loading"]) / 2][: room.items]
        names = ", ".join(room.name(one["feature"]) + " (−)" * (one["loading"] < 0) for one in strong)
        parts.append(f"PC{row['component']} ({percent(row['pve'])}): {names}.")
    return " ".join(parts)


def outliers(facts: Facts, room: Room) -> str | None:
    """How many rows are outliers, and the farthest."""
    if not facts.variance:
        return None
    if not facts.outliers:
        return "None."
    total = facts.outliers[0]["n"]
    ids = listed((clipped(row["id"], room.columns) for row in facts.outliers), room.items, total)
    which = "Its id is" if total == 1 else "Ids, farthest first:"
    return f"{counted(total, 'row')} ({percent(total / facts.run['n_rows'])}). {which} {ids}."
